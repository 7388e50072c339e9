"""Curves of each predictor, and products of two, on which the fitted mean is projected."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import chdtri

from varshare.arrays import Codes, Floats
from varshare.models.drivers.chance import null_gains, null_variances
from varshare.models.drivers.players import GIVEN, Players
from varshare.models.linear.balance import are_subjects
from varshare.models.linear.matched_sets import MatchedSets
from varshare.models.linear.rank import whitening
from varshare.models.smoother.constants import SURE_SCORE
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.regression.axes import Axes, Coordinates
from varshare.models.smoother.regression.scans import intraclass_scores
from varshare.summaries.totals import add_by_level

# The cost of an order grows with the cube of the columns, and their noise with the square root.
MOST_COLUMNS, ROWS_PER_COLUMN, PART_FOR_PAIRS = 700, 2.5, 0.4
USUAL_COSINES, MOST_COSINES, DEPTH_ROWS = 8, 20, 4000
MOST_PAIRED, PAIR_DEPTH = 10, 4
# A player's curves may fit this part of the variance between clusters by chance.
MOST_CHANCE = 0.2
# Where room is short, a category gets this many levels for each curve that a number gets.
LEVELS_PER_CURVE = 8
# Columns get in if chance would explain as much of the fitted mean less often than this.
LEVEL = 0.01
# A predictor on which this much of the variance turns, in noise per row, gets all its curves.
RELIANCE = 4.0


class Marginal(NamedTuple):
    """What each player's curves show alone, even if they found no room."""

    strengths: Floats
    """What they explain of the fit."""
    missed: Floats
    """The most that the leading ones explain of its residuals, beyond chance."""
    overlooked: Floats
    """The same of the fit, for a player that it was too little to get any curves."""
    design_effects: Floats


@dataclass(frozen=True)
class Dictionary:
    features: Floats
    """A row of ones, and then each player's curves, orthonormal and the smoothest first."""
    owners: Codes
    factors: Codes
    """For each column, the two features whose product it is."""
    marginal: Marginal

    @staticmethod
    def fit(
        data: Observations, axes: Axes, players: Players, fitted: Floats, reliance: Floats
    ) -> "Dictionary":
        """A player gets curves if the fit has a `reliance` on it, or if it may stand in for one."""
        room = int(min(MOST_COLUMNS, data.size / ROWS_PER_COLUMN))
        target, levels = fitted - data.mean(fitted), data.predictors.levels
        sizes = levels.max(axis=1) + 1
        is_large = np.array([n > room / 3 or are_subjects(n, data.rows) for n in sizes], bool)
        matched = (MatchedSets.among(codes, data.cluster, data.weight) for codes in levels)
        is_large |= np.array([sets is not None and sets.are_units for sets in matched], bool)
        is_relied_on = np.append(reliance * data.size > RELIANCE, True)
        owners = np.where(is_large, players.size, players.of_categories)
        kept, marginal = _leading_curves(
            data, axes, players._replace(of_categories=owners), target, reliance, room
        )
        for player, codes in zip(players.of_categories[is_large], levels[is_large], strict=True):
            if player < players.size:
                others = np.vstack([np.ones(data.rows), *(kept[k] for k in kept if k != player)])
                curves = [
                    *kept.get(player, ()),
                    *_level_curves(data, codes, target, others, is_relied_on[player]),
                ]
                kept[player] = _orthonormal(curves, data.weight / data.size, room)
        features = np.vstack([np.ones(data.rows), *kept.values()])
        owners = np.repeat([GIVEN, *kept], [1, *map(len, kept.values())])
        singles = np.column_stack([np.arange(1, len(owners)), np.zeros(len(owners) - 1, np.int64)])
        main = Dictionary(features, owners, singles, marginal)
        pairs = main._pairs([player for player in kept if len(kept[player])], data, target)
        fitting = np.cumsum([len(pair) for pair in pairs]) <= room - len(singles)
        return replace(main, factors=np.vstack([singles, *pairs[: fitting.sum()]]))

    @property
    def members(self) -> Codes:
        """For each column, the two players that it needs."""
        return self.owners[self.factors]

    def columns(self, features: Floats) -> Floats:
        singles = len(features) - 1
        first, second = self.factors[singles:].T
        return np.vstack([features[1:], features[first] * features[second]])

    def _pairs(self, ranked: list[int], data: Observations, target: Floats) -> list[Codes]:
        """The factors of the pairs that add to their own two curves, or to all, the best first."""
        root = np.sqrt(data.weight / data.size)
        target, features = target * root, self.features
        rest = _residual(features * root, target)
        found = []
        for pair in combinations(ranked[:MOST_PAIRED], 2):
            first, second = (np.flatnonzero(self.owners[1:] == player) + 1 for player in pair)
            factors = np.array([(a, b) for a in first[:PAIR_DEPTH] for b in second[:PAIR_DEPTH]])
            own = features[[0, *first[: 4 * PAIR_DEPTH], *second[: 4 * PAIR_DEPTH]]] * root
            columns = np.vstack([own, features[factors[:, 0]] * features[factors[:, 1]] * root])
            forms = whitening(columns @ columns.T)
            is_product = forms[:, len(own) :].any(axis=1)
            best = 0.0
            for values in (target, rest):
                gains = np.square(forms @ (columns @ values))
                chance = (values @ values - gains.sum()) / data.size
                if _stands_out(gains[is_product], chance):
                    best = max(best, gains[is_product].sum())
            if best * data.size > 1:  # Less would be lost in the sampling error.
                found.append((best, factors))
        return [factors for _, factors in sorted(found, key=lambda each: -each[0])]


def _leading_curves(
    data: Observations, axes: Axes, players: Players, target: Floats, reliance: Floats, room: int
) -> tuple[dict[int, Floats], Marginal]:
    """By player, the strongest first."""
    weight, at = data.weight / data.size, axes.coordinates(data.predictors)
    ranked: list[tuple[float, int, Floats]] = []
    strengths, missed, overlooked = np.zeros((3, players.size + 1))
    design_effects = np.ones(players.size + 1)
    residual = data.y - data.mean(data.y) - target
    if_independent = data.mean(residual**2) / data.size + 1e-300
    # Another player can stand in only if it follows the fit, or a curve that the fit relies on.
    followed = [target]
    for player in (GIVEN, *np.argsort(-reliance, kind="stable").tolist()):
        is_relied_on = player == GIVEN or reliance[player] * data.size > RELIANCE
        own = np.flatnonzero(players.of_axes == player).tolist()
        depths = {axis: _depth(at.cosines[axis], target, data) for axis in own}
        levels = at.levels[players.of_categories == player]
        curves = _orthonormal(_curves(at, axes, depths, levels), weight, room)
        if data.cluster is not None:
            # A few clusters cannot tell apart many curves of their traits.
            between = null_gains(curves, data)[:, 0].cumsum()
            curves = curves[: max(between.searchsorted(MOST_CHANCE), 1)]
        nulls = null_variances(curves, residual, data)
        missed[player] = np.cumsum(np.square(curves @ (weight * residual)) - nulls).max(initial=0)
        if len(curves):
            design_effects[player] = max(nulls[:PAIR_DEPTH].mean() / if_independent, 1.0)
        gains = np.square(curves @ (weight * followed).T)
        chances = (np.square(followed) @ weight - gains.sum(axis=0)) / data.size
        chances *= design_effects[player]
        if is_relied_on or _stands_out(gains, chances) or _stands_out(gains[:1], chances):
            strength = np.inf if player == GIVEN else reliance[player] + gains[:, 0].sum()
            ranked.append((strength, player, curves))
            strengths[player] = max(gains[:, 0].sum() - len(curves) * chances[0], 0.0)
        else:
            overlooked[player] = np.cumsum(gains[:, 0] - chances[0]).max(initial=0)
        if is_relied_on and len(followed) <= 2 * MOST_PAIRED:
            followed += list(curves[:2])
    ranked.sort(key=lambda each: -each[0])
    rates = [LEVELS_PER_CURVE if each[1] in players.of_categories else 1 for each in ranked]
    widths = _allotted([len(each[2]) for each in ranked], rates, room * (1 - PART_FOR_PAIRS))
    kept = {each[1]: each[2][:width] for each, width in zip(ranked, widths, strict=True)}
    return kept, Marginal(
        *(each[:GIVEN] for each in (strengths, missed, overlooked, design_effects))
    )


def _depth(cosine: Floats, target: Floats, data: Observations) -> int:
    """An axis gets more cosines than usual where Schwarz's criterion finds finer waves."""
    usual, rows = int(np.clip(np.sqrt(data.size) / 4, 3, USUAL_COSINES)), slice(DEPTH_ROWS)
    weight = data.weight[rows] / data.weight[rows].sum()
    waves = chebvander(cosine[rows], MOST_COSINES).T
    forms = whitening((waves * weight) @ waves.T)
    gains = np.square(forms @ (waves @ (weight * target[rows])))[usual + 1 :]
    size = 1 / (weight @ weight)
    return usual + int(np.append(0, np.cumsum(gains - np.log(size) / size)).argmax())


def _curves(at: Coordinates, axes: Axes, depths: dict[int, int], levels: Codes) -> list[Floats]:
    """The smoothest of each of its columns come first, since products take only the first few."""
    waves: list[tuple[float, Floats]] = []
    for axis, depth in depths.items():
        waves += enumerate(
            chebvander(at.cosines[axis], min(depth, axes.distinct[axis] - 1)).T[1:], 1
        )
        if axes.distinct[axis] > depth + 1:
            waves.append((PAIR_DEPTH + 0.5, at.lines[axis]))
    for codes in levels:
        waves += [(level + 1, codes == level) for level in range(codes.max())]
    return [values for _, values in sorted(waves, key=lambda each: each[0])]


def _level_curves(
    data: Observations, codes: Codes, target: Floats, others: Floats, is_relied_on: bool
) -> Iterator[Floats]:
    """Two columns for a large category: its own effects, and what its levels say of the others'.

    A column for each level would fit so much by chance that a balanced design would mislead it.
    """
    weight, root = data.weight, np.sqrt(data.weight)
    own = _residual(others * root, target * root) / root
    if is_relied_on:
        yield data.cell_means(codes, own)
    # A row is like the rest of its cluster whatever the level, so the whole cluster is left out.
    units = data.cluster if MatchedSets.among(codes, data.cluster, weight) else None
    units, level = np.arange(data.rows) if units is None else units, np.zeros_like(codes)
    totals = np.array([weight * (target - own), weight])
    theirs, weights = add_by_level(None, units, units.max() + 1, totals).T
    level[units] = codes
    if intraclass_scores(theirs[None], level := level[: len(theirs)])[0] > SURE_SCORE:
        rest = np.bincount(level, theirs)[codes] - theirs[units]
        yield rest / (np.bincount(level, weights)[codes] - weights[units] + 1e-9)


def _orthonormal(curves: list[Floats], weight: Floats, most: int) -> Floats:
    columns = np.array(curves[:most], float).reshape(-1, len(weight))
    sizes = np.square(columns) @ weight
    columns -= (columns @ weight)[:, None]
    return whitening((columns * weight) @ columns.T, sizes) @ columns  # type: ignore[no-any-return]


def _stands_out(gains: Floats, chances: Floats | float) -> bool:
    """`gains` has a row for each column, and may have a column for each of several targets."""
    limit = np.maximum(chances, 0.0) * chdtri(max(len(gains), 1), LEVEL / np.size(chances))
    return bool(np.any(gains.sum(axis=0) > limit))


def _allotted(wanted: list[int], rates: list[int], room: float) -> list[int]:
    """One cap for all, as high as the room allows. The weakest go without, if they must."""
    by_cap = np.minimum(np.outer(np.arange(1, max(wanted, default=0) + 2), rates), wanted)
    widths = by_cap[max(np.count_nonzero(by_cap.sum(axis=1) <= room) - 1, 0)]
    return (widths * (widths.cumsum() <= max(room, 2))).tolist()  # type: ignore[no-any-return]


def _residual(columns: Floats, values: Floats) -> Floats:
    forms = whitening(columns @ columns.T)
    return values - (forms @ (columns @ values)) @ forms @ columns
