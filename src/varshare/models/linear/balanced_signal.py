"""The correction of `balance`, for the signal that a fit adds to its given columns."""

from functools import partial

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.data.batch import Batch
from varshare.inference.variance import estimate_means
from varshare.models.linear.balance import counted_between, is_balanced, shortfalls
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.layout import level_counts
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.matched_sets import (
    LEAST_NULL,
    ChanceFit,
    between_clusters,
    cluster_totals,
)
from varshare.models.linear.rank import REDUNDANT
from varshare.models.linear.within import Base, Within, added_signal
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.totals import Fold


def subject_squares(base: Base, rows: FittedRows) -> InfluenceSums | None:
    """For each added number, the squares that are left of it within each subject."""
    forms = _columns(rows.solution)[:, _are_numbers(rows.solution)]
    if not base.subjects or not forms.size:
        return None
    by_subject = rows.batch.clustered_by(rows.categories[base.subjects[0]])
    squares = np.einsum("kc,kr->cr", forms, rows.own_columns) ** 2
    return InfluenceSums.of(squares, by_subject, covariances=False)


def counted_part(whole: Solution, found: Within, squares: InfluenceSums | None, n: float) -> float:
    """Of the added squares: all, unless the design has balanced some terms within the base."""
    null, effects = (found.base.solution.rank - 1) / (n - 1), whole.effects[whole.is_own, 0]
    if not whole.layout.base or not 0 < null < 1 or not found.added_squares:
        return 1.0
    if sets := found.base.sets:  # They fit nothing within clusters, and the rest is counted apart.
        return 1 - (sets.sets - 1) / (n - 1)
    excess = _of_absorbed(whole, n) * max(found.added_squares - float(effects @ effects), 0.0)
    if len(effects) and (rank := whole.rank - len(effects) - 1) < n - 1:
        excess += _of_columns(whole, found.base, squares, rank, n) * null * (n - 1) / rank
    return float(1 - min(excess / found.added_squares, null))


def lost_between_clusters(
    fold: Fold, whole: Solution, found: Within, largest_cluster: float, n: float
) -> float:
    """What the base took by chance from the signal between clusters, as a part of what it left.

    That is more than its rank suggests if it has matched sets, or columns that describe clusters.
    """
    sets, columns = found.base.sets, int(_in_base(whole).sum())
    if not found.added_squares or not (sets or columns * largest_cluster > LEAST_NULL):
        return 0.0
    weights, totals = cluster_totals(fold, partial(_added, whole, found.base))
    of_base, added = np.hsplit(totals, [columns])
    chance = (sets.chance if sets else ChanceFit()).with_columns(weights, of_base, n)
    if not chance.rank:
        return 0.0
    between, forms = between_clusters(weights, added), _columns(whole)
    effects, own = whole.effects[whole.is_own, 0], between[1:, 1:]
    left = forms.T @ forms
    lost = chance.lost(left, forms.T @ own @ forms, _spread(whole) - left)
    slopes = whole.whitening[np.ix_(whole.is_own, whole.is_own)].T @ effects
    of_absorbed = max(between[0, 0] - effects @ own @ effects, 0.0)
    of_absorbed *= chance.null / (1 - chance.null)
    return float(slopes @ lost @ slopes + of_absorbed) / found.added_squares


def _in_base(whole: Solution) -> Mask:
    fitted: Mask = (whole.whitening.diagonal() != 0) & whole.in_base
    return fitted


def _added(whole: Solution, base: Base, batch: Batch) -> Floats:
    """The base's orthonormal columns, the added signal, and the added orthonormal columns."""
    rows = FittedRows(whole, batch)
    of_base = rows.orthonormal[_in_base(whole)]
    return np.vstack([of_base, added_signal(base, rows)[0], rows.own_columns])


def _spread(whole: Solution) -> Floats:
    """The added columns' products about their means."""
    own = whole.is_own
    totals = whole.gram.totals.sum(axis=0)[: len(own)][own]
    spread: Floats = whole.gram.uncentred[np.ix_(own, own)]
    spread -= np.outer(totals, totals / whole.weight)
    return spread


def _columns(whole: Solution) -> Floats:
    """What the base leaves of each added column, as a form of the added orthonormal ones."""
    forms: Floats = whole.whitening[whole.is_own] @ whole.gram.xx[:, whole.is_own]
    return forms


def _are_numbers(whole: Solution) -> Mask:
    return np.flatnonzero(whole.is_own) >= whole.gram.coding.width


def _of_columns(
    whole: Solution, base: Base, squares: InfluenceSums | None, rank: int, n: float
) -> float:
    forms, own, null = _columns(whole), whole.is_own, rank / (n - 1)
    within, spread = forms.T @ forms, _spread(whole)
    counted, numbers = np.ones(len(forms)), _are_numbers(whole)
    if squares is not None:
        sums, explained = estimate_means(squares), 1 - within.diagonal() / spread.diagonal()
        scatter = sums.effective_n * sums.covariance / sums.means**2
        of_subjects = min((level_counts(whole.products)[base.subjects[0]] - 1) / (n - 1), 0.99)
        counted[numbers] = counted_between(
            explained[numbers], scatter, of_subjects, sums.cluster_size
        )
    between = (spread - within) * np.sqrt(np.outer(counted, counted))
    left, explained = within.diagonal().copy(), between.diagonal().copy()
    for block in whole.gram.coding.blocks:
        # A category is judged by its mean canonical R², which no choice of a reference can move.
        if len(levels := np.cumsum(own)[block][own[block]] - 1):
            among = np.ix_(levels, levels)
            left[levels] = np.trace(np.linalg.solve(spread[among], within[among])) / len(levels)
            explained[levels] = 1 - left[levels]
    balanced = is_balanced(left, explained, null, rank)
    if not balanced.any():
        return 0.0
    square = np.ix_(balanced, balanced)
    canonical, parts = shortfalls(within[square], between[square], null)
    return float(parts @ (canonical @ forms.T[balanced] @ whole.effects[own, 0]) ** 2)


def _of_absorbed(whole: Solution, n: float) -> float:
    """The shortfall of the absorbed categories outside the base, from their levels' mean R²."""
    largest, products, shortfall = whole.layout.base[0], whole.products, 0.0
    sizes, null = products.levels[largest][:, 0], (level_counts(products)[largest] - 1) / (n - 1)
    for j in set(whole.layout.absorbed).difference(whole.layout.base):
        own = products.levels[j][:, 0]
        shared = products.between(largest, j).power(2).sum(axis=1)
        left = whole.weight - np.sum(shared / np.where(sizes, sizes, np.inf))
        left /= whole.weight - own @ own / whole.weight
        shortfall = max(shortfall, 1 - (1 - null) / max(left, REDUNDANT))
    return shortfall
