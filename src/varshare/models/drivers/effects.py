"""Shapley effects (Owen, 2014) of a fitted mean, scaled to add up to the share, with their limits.

The value of a set S of predictors is Var(E[Y | X_S]) / Var(Y). Limits rest on the influence
function of Williamson and Feng (2020).
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.merging import merged
from varshare.inference.design import degrees_of_freedom
from varshare.inference.interval import Interval
from varshare.inference.quantiles import student
from varshare.inference.variance import estimate_means
from varshare.models.drivers.chance import null_variances
from varshare.models.drivers.dictionary import PAIR_DEPTH, RELIANCE, Dictionary
from varshare.models.drivers.players import GIVEN, Players
from varshare.models.drivers.projection import Gains, Projection
from varshare.models.drivers.substitution import Remainder, reliance, remainder_gains
from varshare.models.linear.balance import are_subjects
from varshare.models.linear.matched_sets import MatchedSets
from varshare.models.smoother.constants import SURE_SCORE
from varshare.models.smoother.estimate import Estimate
from varshare.models.smoother.observations import Observations
from varshare.runtime.progress import Progress
from varshare.summaries.influence_sums import InfluenceSums

# The parts are found on this many of the sample's rows, which leaves them within about 0.005.
MOST_ROWS = 20_000
# The part of the share that was not traced to any predictor, by which each part may be out.
UNTRACED_DOUBT = 0.5


class Effects(NamedTuple):
    """Shares of the outcome's variance, with an entry for each player."""

    shapley: Floats
    alone: Floats
    unique: Floats
    variance: Floats
    """Of `shapley`."""
    reliance: Floats
    """How much of the fit turns on it."""
    null_scale: Floats
    """About what chance would give it if it had no part."""
    missed: Floats
    """What was too weak to admit, as a cause or as a stand-in. Only upper limits count that."""
    missed_variance: Floats
    unsearched: float
    """The most that interactions which were not searched could add to any one part."""
    untraced: float
    effective_n: float
    error_of_mean: float
    interactions: dict[tuple[int, int], float]
    likeness: Floats
    """Players by players: the most of one's leading curves that the other's curves explain."""
    curves: Floats
    """Players by rows: how each moves the standardised outcome, with any player that it fixes."""
    leftover: Floats
    """What the sum of the curves leaves of the fit."""

    def limits(self, shares: Floats, confidence_level: float, whole: Interval | None) -> Floats:
        """A row of (low, high) for each. A share's square root has about a constant variance."""
        critical = student(confidence_level, max(degrees_of_freedom(self.effective_n), 1))
        is_used = self.reliance * self.effective_n > 1
        variance = self.variance + is_used * (UNTRACED_DOUBT * self.untraced / 2) ** 2
        variance += self.null_scale**2
        roots = np.sqrt(np.array([shares, shares + self.missed]) + self.null_scale)
        reaches = critical * np.sqrt([variance, variance + self.missed_variance]) / (2 * roots)
        ends = np.maximum(roots + [[-1], [1]] * reaches, 0) ** 2 - self.null_scale
        ends[1] += self.unsearched
        most = (np.inf, np.inf) if whole is None else (whole.low, whole.high)
        return np.clip(ends.T, 0.0, most)  # type: ignore[no-any-return]


def shapley_effects(found: Estimate, batch: Batch, players: Players) -> Effects:
    """`batch` holds the rows that were learned from."""
    full, base = found.full, found.base
    data = full.data.first(MOST_ROWS)
    rows = slice(data.rows)
    with Progress("Dividing") as progress:
        relied_on = reliance(Remainder(data, full.mean, players), np.arange(players.size))
        progress.update(0.1)
        start = base.cross_fit[-1, rows] if base else 0.0
        projection, dictionary = project(found, players, start, relied_on)
        gains = projection.gains()
        progress.update(0.5)
        coefficients = projection.coefficients(projection.centred(full.cross_fit[:, rows]))
        remainder = Remainder(data, full.mean, players, dictionary, coefficients)
        left = reliance(remainder, np.flatnonzero(relied_on * data.size > 1))
        # What turns on a player is lost in the sampling error, unless it passes this.
        if (used := left > max(RELIANCE / data.size, left.sum() / 200)).any():
            further = remainder_gains(remainder, projection.residual, used, *projection.likeness)
            gains = merged(gains, further)
    levels = full.data.predictors.levels
    largest = int(levels.max(axis=1).argmax()) if len(levels) else None
    sets = (
        None
        if largest is None
        else MatchedSets.among(levels[largest], full.data.cluster, full.data.weight)
    )
    if sets and sets.are_units:
        batch = batch.clustered_by(Groups(levels[largest], sets.sets))
    effects = summarised(found, batch, projection, dictionary, gains, relied_on)
    if sets and 0 <= (player := int(players.of_categories[largest])) < players.size:
        return _unshrunk(effects, found, projection, player)
    return effects


def _unshrunk(effects: Effects, found: Estimate, projection: Projection, player: int) -> Effects:
    """The fit shrinks the player's matched sets most, so what is untraced is not in proportion.

    Those with a clear part get back their own shrinkage, and the sets the rest.
    """
    if not effects.shapley[player] > 0:
        return effects
    untraced = max(found.raw - effects.shapley.sum(), 0.0)
    is_sure = effects.shapley > SURE_SCORE * np.sqrt(effects.variance + effects.null_scale**2)
    others = effects.shapley * is_sure * (np.arange(len(is_sure)) != player)
    shrunk = np.clip((projection.shrinkage(player) - 1) * others.sum(), 0.0, untraced)
    back = adding_up(others, shrunk)
    back[player] = untraced - shrunk
    return effects._replace(
        shapley=effects.shapley + back, alone=effects.alone + back, unique=effects.unique + back
    )


def project(
    found: Estimate, players: Players, start: Floats | float, relied_on: Floats
) -> tuple[Projection, Dictionary]:
    """Of what the fit adds to `start`."""
    full, data = found.full, found.full.data.first(MOST_ROWS)
    fitted, axes = full.cross_fit[-1, : data.rows] - start, full.first.regression.axes
    absorbed = _largest_given(data, players)
    if absorbed is not None:
        owners = players.of_categories.copy()
        owners[absorbed] = players.size
        players = players._replace(of_categories=owners)
    data = replace(data, y=data.y - start)
    dictionary = Dictionary.fit(data, axes, players, fitted, relied_on)
    codes = None if absorbed is None else data.predictors.levels[absorbed]
    return Projection(dictionary, data, fitted, players.size, codes), dictionary


def _largest_given(data: Observations, players: Players) -> int | None:
    sizes = data.predictors.levels.max(axis=1) * (players.of_categories == GIVEN)
    return int(sizes.argmax()) if are_subjects(sizes.max(initial=0) + 1, data.rows) else None


def summarised(
    found: Estimate,
    batch: Batch,
    projection: Projection,
    dictionary: Dictionary,
    gains: Gains,
    relied_on: Floats,
) -> Effects:
    data, y = projection.data, found.full.data.y[: projection.data.rows]
    squares = (y - data.mean(y)) ** 2
    total = data.mean(squares) if np.ptp(y) else found.total  # These rows may lack a rare event.
    shapley = gains.shapley / total
    sums = InfluenceSums.of(
        (gains.influence - shapley[:, None] * squares) / total, batch, slice(data.rows), False
    )
    means = estimate_means(sums)
    nulls = null_variances(projection.columns, projection.y, data)
    nulls /= data.mean(projection.y**2) or 1.0
    columns = np.bincount(projection.members.ravel() + 1, np.repeat(nulls, 2), len(shapley) + 1)[1:]
    strengths, missed, overlooked, design_effects = dictionary.marginal
    # To a player that varies within clusters, the rows are worth more than their clusters' number.
    rows = np.maximum(data.size / design_effects, means.effective_n)
    chance = np.sqrt(np.maximum(columns, PAIR_DEPTH / rows) / rows)
    pairs = sorted(
        {(min(pair), max(pair)) for pair in projection.members.tolist() if GIVEN not in pair}
    )
    sets: list[Any] = [np.isin(projection.members, pair).all(axis=1) for pair in pairs]
    (likeness, fixes), (curves, leftover) = projection.likeness, projection.additive_curves()
    # Players that found no room get parts by their strengths, which is in doubt by all it moves.
    unheard = strengths * ~np.isin(np.arange(len(shapley)), dictionary.owners)
    shifts = (unheard * shapley.sum() - unheard.sum() * shapley) / (strengths.sum() or 1)
    unexplained = found.after / found.total
    # However much one predictor explains, half of all orders put another before it. So a weak
    # stand-in has up to half of what it explains alone, which the others would lose.
    half, stood_in = max(shapley.sum(), 0.0) / 2, overlooked / total / 2
    stood_in_variance = 4 * stood_in * half / rows
    lost = adding_up(shapley, 1.0) ** 2 * np.sum(stood_in**2 + stood_in_variance)
    return Effects(
        shapley + shifts,
        (gains.alone + unheard) / total,
        gains.unique / total,
        means.covariance / projection.residual_part
        + gains.simulation_variance / total**2
        + shifts**2
        + lost,
        relied_on / total,
        chance * max(unexplained, half, 1 - gains.alone.max(initial=0) / total),
        missed / total + stood_in,
        4 * missed / total * unexplained / rows + stood_in_variance,
        # An interaction is divided among two players or more.
        0.0 if found.full.first.is_complete else unexplained / 2,
        abs(found.raw - shapley.sum()),
        means.effective_n,
        math.sqrt(found.after / data.size),
        dict(zip(pairs, (projection.unique_gains(sets) / total).tolist(), strict=True))
        if pairs
        else {},
        likeness,
        fixes.T @ curves,
        leftover,
    )


def adding_up(parts: Floats, share: float) -> Floats:
    """The parts, none below 0, in their own proportions. Without any, all get the same."""
    sizes: Floats = np.maximum(parts, 0.0) if (parts > 0).any() else np.ones(len(parts))
    return sizes * (share / (sizes.sum() or 1.0))
