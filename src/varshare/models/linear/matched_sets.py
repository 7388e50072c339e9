"""Levels that hold whole clusters, as districts or the pairs of a trial hold schools.

Between clusters, such sets fit far more of a column by chance than their number of rows suggests,
and within clusters nothing. So `balance` is applied to the clusters' means.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.inference.design import SamplingDesign
from varshare.models.linear.balance import is_balanced, shortfalls
from varshare.models.linear.basis import Basis
from varshare.models.linear.rank import REDUNDANT
from varshare.summaries.by_cluster import LevelUnits
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.totals import Fold, LevelTotals, in_memory, total

# Below the first null share, the sets move a gain by under a hundredth of itself. Above the second,
# nearly every set is one cluster.
LEAST_NULL, MOST_NULL = 0.01, 0.9
# The residuals of a set's clusters add up to 0. With fewer than this many, taking them for
# independent narrows an interval by over 5%. So the sets become the units, if there are enough.
MANY_CLUSTERS, FEWEST_UNITS = 10, 4
# A few clusters may straddle two sets, as when a pupil has moved.
MOST_STRADDLING = 0.1


class _Clusters(NamedTuple):
    in_sets: LevelUnits
    """Which of them lie within one set."""
    weights: LevelTotals
    """The weight of each, and its part of its set's."""

    @staticmethod
    def of(category: int, set_weights: Floats, batch: Batch) -> "_Clusters":
        assert batch.cluster is not None
        sets, weights = _category(category, batch), batch.weighing[1]
        parts = weights / np.where(set_weights, set_weights, np.inf)[sets.codes]
        in_sets = LevelUnits.of(batch.cluster, batch.clustered_by(sets))
        return _Clusters(in_sets, LevelTotals(*batch.cluster, np.array([weights, parts])))


class ChanceFit(NamedTuple):
    """What some terms would fit of a random trait of the clusters."""

    null: float = 0.0
    rank: int = 0

    def with_columns(self, weights: Floats, totals: Floats, n: float) -> "ChanceFit":
        """From the `cluster_totals` of further columns, orthonormal and apart from the terms."""
        weight, columns = weights.sum(), totals.shape[1]
        null = float(np.sum(totals**2) / (weight - weights @ weights / weight))
        null -= columns / (n - 1)  # The adjustment for rows allows for this much.
        if null < LEAST_NULL:
            return self
        return ChanceFit(min(self.null + null, MOST_NULL), self.rank + columns)

    def balance(self, between: Floats, explained: Floats) -> Mask:
        """A false alarm lowers a share, so the more terms there are to tell, the rarer it is."""
        return is_balanced(between, explained, self.null, self.rank, 1 / (self.rank + 1))

    def lost(self, left: Floats, between: Floats, explained: Floats) -> Floats:
        """The covariance that the terms took from some columns by chance.

        They `explained` a part and `left` the rest, of which `between` lies between clusters.
        """
        null, own = self.null, between.diagonal()
        balanced = self.balance(own, explained.diagonal()) & (own > REDUNDANT * left.diagonal())
        square, spared = np.ix_(balanced, balanced), np.zeros_like(between)
        if balanced.any():
            canonical, parts = shortfalls(between[square], explained[square], null)
            loadings = canonical @ between[balanced]
            spared = loadings.T * parts @ loadings
        return (null * between - spared) / (1 - null)


class MatchedSets(NamedTuple):
    category: int
    """Its place among the categories, of which the given ones come first."""
    sets: int
    chance: ChanceFit
    are_units: bool
    """Whether they take the clusters' place as the sampling units."""

    @staticmethod
    def of(
        fold: Fold, set_weights: Sequence[Floats], design: SamplingDesign
    ) -> "MatchedSets | None":
        """From the weights of each category's levels. Only the largest category is tried."""
        counts = [int(np.count_nonzero(each)) for each in set_weights]
        if not design.clustered or design.blocked or (sets := max(counts, default=0)) < 2:
            return None
        category = counts.index(sets)
        clusters = total(fold, partial(_Clusters.of, category, set_weights[category]))
        weights, parts = clusters.weights.table.T
        count = np.count_nonzero(weights)
        if sets >= count or clusters.in_sets.lone.sum() < (1 - MOST_STRADDLING) * count:
            return None
        weights = weights / weights.sum()
        null = float(weights @ (parts - weights) / (1 - weights @ weights))
        are_small = sets >= FEWEST_UNITS and count < MANY_CLUSTERS * sets
        found = MatchedSets(category, sets, ChanceFit(null, sets - 1), bool(are_small))
        return found if LEAST_NULL <= null <= MOST_NULL else None

    @staticmethod
    def among(codes: Codes, cluster: Codes | None, weight: Floats) -> "MatchedSets | None":
        """For one category of rows in memory."""
        if cluster is None:
            return None
        sets, clusters = ([Groups(each, int(each.max()) + 1)] for each in (codes, cluster))
        groups = {"x": sets, "cluster": clusters}
        batch = Batch(len(codes), {"weights": [read_only(weight.copy())]}, groups, {}, {})
        by_set = np.bincount(codes, batch.weighing[1]).astype(float)
        return MatchedSets.of(in_memory(batch), [by_set], SamplingDesign.of(batch))

    def as_clusters(self, batch: Batch) -> Batch:
        return batch.clustered_by(_category(self.category, batch))


def cluster_totals(fold: Fold, columns_of: Callable[[Batch], Floats]) -> tuple[Floats, Floats]:
    """The weight of each cluster, and its weighted totals of the columns."""
    clusters = total(fold, partial(_cluster_totals, columns_of)).clusters
    assert clusters is not None
    table = clusters.table[clusters.table[:, 0] > 0]
    return table[:, 0], table[:, 1:]


def between_clusters(weights: Floats, totals: Floats) -> Floats:
    """Σ w·m·m′ over the rows, where m has the columns' means in the row's cluster."""
    return (totals.T / weights) @ totals


def _cluster_totals(columns_of: Callable[[Batch], Floats], batch: Batch) -> InfluenceSums:
    return InfluenceSums.of(columns_of(batch), batch)


def _category(place: int, batch: Batch) -> Groups:
    return Basis(("given", "x")).categories(batch)[place]
