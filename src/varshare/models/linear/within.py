"""What a fit adds to its base: the given columns, or its own categories of many levels.

With the base's residual e₀ and the whole fit's e, the added signal is s = e₀ − e, and the within
R² is Σs² / Σe₀². docs/methods.md derives the corrections for chance and both intervals.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.design import effective_n
from varshare.inference.interval import Interval
from varshare.inference.share import ShareVariance, share_interval
from varshare.inference.tails import unseen_signal
from varshare.inference.variance import MeanEstimates, estimate_means
from varshare.models.linear.balance import are_subjects
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.layout import level_counts
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.leave_out import INTERPOLATED, inflation
from varshare.models.linear.matched_sets import MatchedSets
from varshare.models.linear.standard_errors import nested_rank
from varshare.summaries.by_cluster import cell_totals
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.row_products import row_products
from varshare.summaries.totals import SparseTotals

# The quantities of `WithinSums.units`. d is the outcome less its mean, and FREE is 1 − h₀.
SS, SE, EE, DD, D, FREE, ADDED = range(7)
# Normal values spread their squares over a third of the units.
UNITS_PER_CARRIER = 3
MOST_FITTED = 0.999


class Base(NamedTuple):
    solution: Solution
    is_part: bool
    """Whether it is the whole fit without some columns, and so needs no evaluation of its own."""
    subjects: tuple[int, ...]
    """Its categories whose levels are taken for a sample, the largest first."""
    sets: MatchedSets | None = None

    @staticmethod
    def of(whole: Solution, n: int, alone: Solution | None = None) -> "Base":
        """`alone` is needed where the whole fit absorbs a category outside the base."""
        counts = level_counts(whole.products)
        subjects = tuple(j for j in whole.layout.base if are_subjects(counts[j], n))
        return Base(alone or whole.with_only(whole.in_base), alone is None, subjects)


class RowSums(NamedTuple):
    """h is the whole fit's leverage, h₀ the base's, and σ² = e² / (1 − h)."""

    base_leverage: float
    """Σ w·h₀."""
    fitted_noise: float
    """Σ w·(h − h₀)·σ²."""
    absorbed_noise: float
    """The part of it that is owed to absorbed categories outside the base."""
    noise: float
    """Σ w²·e²."""
    signal_powers: Floats
    """Σ w²·sᵏ for k from 0 to 4."""


class WithinSums(NamedTuple):
    rows: RowSums
    units: InfluenceSums
    """Of the quantities named above, then q·e for the added columns q, and in clusters q too."""
    cells: list[SparseTotals]
    """Σ w·e in each cluster and level, for the absorbed categories outside the base."""

    @staticmethod
    def of(base: Base, rows: FittedRows) -> "WithinSums":
        batch, solution, q, (e,) = rows.batch, rows.solution, rows.own_columns, rows.residual
        if base.subjects and rows.design.independent_rows:
            batch = batch.clustered_by(rows.categories[base.subjects[0]])
        added = np.einsum("kr,kr->r", q, q) * (1.0 if batch.weights is None else batch.weights)
        _, w, squared = batch.weighing
        noise, absorbed = e * e * rows.inflation, 0.0
        s, alone = added_signal(base, rows)
        before = rows.leverage - added if alone is None else alone.leverage
        if alone is not None:
            absorbed = np.einsum("r,r,r", w, rows.leverage - before - added, noise)
        d, ss = rows.signal[0] + e, s * s
        powers = row_products(np.array([squared, squared * ss]), np.array([rows.values[0], s, ss]))
        sums = RowSums(
            np.einsum("r,r", w, before),
            np.einsum("r,r,r", w, added, noise) + absorbed,
            absorbed,
            np.einsum("r,r,r", squared, e, e),
            np.append(powers[0], powers[1, 1:]),
        )
        cells = []
        if batch.cluster is not None:
            outside = (j for j in solution.layout.absorbed if j not in solution.layout.base)
            cells = [cell_totals(e[None], *rows.categories[j], batch) for j in outside]
        quantities = [ss, s * e, e * e, d * d, d, 1 - before, added]
        if batch.cluster is not None:
            quantities += [q * e, q]
        return WithinSums(sums, InfluenceSums.of(quantities, batch), cells)


def added_signal(base: Base, rows: FittedRows) -> tuple[Floats, FittedRows | None]:
    """s, and the base's own fit of the rows if that was needed."""
    whole = rows.solution
    if base.is_part:
        return np.einsum("k,kr->r", whole.effects[whole.is_own, 0], rows.own_columns), None
    alone, change = FittedRows(base.solution, rows.batch), base.solution.outcome_unit
    return alone.residual[0] * (change / whole.outcome_unit) - rows.residual[0], alone


class Within(NamedTuple):
    """Sums of squares are in the square of the whole fit's `outcome_unit`."""

    base: Base
    base_squares: float
    """What the base leaves."""
    added_squares: float
    added_rank: int
    adjusted: float | None = None
    interval: Interval | None = None
    of_total: float | None = None
    """What is added as a share of the total variance, adjusted for chance."""
    total_interval: Interval | None = None

    @property
    def r_squared(self) -> float:
        return self.added_squares / self.base_squares


class Draws(NamedTuple):
    """What the corrections and the limits need to know of the sampling."""

    n: int
    is_simple: bool
    nested: list[int]
    """The categories that lie within the sampling units."""
    of_rows: ShareVariance | None
    """The whole fit's variance as if its rows were independent, which knows their tails."""
    level: float | None


class _Chance(NamedTuple):
    """What the added terms fit of the noise, under the design."""

    squares: float
    share: float
    """Those, out of all the noise."""
    directions: float
    """The degrees of freedom of the chi-square that those squares are most like."""
    units: MeanEstimates


def within_fit(whole: Solution, base: Base, n: int) -> Within:
    """With the textbook adjustment, which holds for equal, independent rows."""
    residual, rank = float(whole.residual[0]), whole.rank - base.solution.rank
    added = float(np.sum(whole.effects[whole.is_own] ** 2))
    if not base.is_part:
        change = float(base.solution.outcome_unit[0] / whole.outcome_unit[0])
        added = max(float(base.solution.residual[0]) * change**2 - residual, 0.0)
    found = Within(base, added + residual, added, rank)
    if n <= whole.rank or not found.base_squares:
        return found
    return found._replace(
        adjusted=(added - residual * rank / (n - whole.rank)) / (added + residual)
    )


def adjusted_under_design(
    found: Within, whole: Solution, sums: WithinSums, draws: Draws, counted: float
) -> Within:
    """`counted` is the part of the added signal that the correction for balance leaves."""
    chance = None if found.adjusted is None else _chance(found, whole, sums, draws)
    if chance is None or found.adjusted is None:
        return found._replace(adjusted=None)
    weight, squares, n = whole.weight, found.base_squares, draws.n
    raw = (found.added_squares - chance.squares) / squares
    # The base's residuals have shrunk by its leverage, and the total by that of the mean.
    spent = found.base.solution.rank if draws.is_simple else sums.rows.base_leverage
    left = squares / max(1 - spent / weight, INTERPOLATED)
    in_mean = weight * chance.units.covariance[D, D] / (1 - 1 / chance.units.effective_n)
    total = float(whole.total[0] + in_mean)
    adjusted, of_total = raw, min(raw * left * counted / total, 1.0)
    if draws.is_simple:
        adjusted = found.adjusted
        of_total = min(adjusted * left * counted / float(whole.total[0]) * (n - 1) / n, 1.0)
    found = found._replace(adjusted=adjusted, of_total=of_total)
    if draws.level is None or draws.of_rows is None:
        return found

    rows = effective_n(weight, sums.units.squared_weight)
    tail = unseen_signal(list(sums.rows.signal_powers), rows) if _adds_numbers(whole) else 0.0
    tails = draws.of_rows._replace(
        unseen_signal=tail, jump=np.max(draws.of_rows.jump) * total / left
    )
    limits = partial(_limits, chance, tails, draws.level)
    residual, means = np.eye(ADDED + 1)[EE], chance.units.means
    within = _holding(limits(raw, residual), adjusted)

    # Of the total, the signal's odds are against all the rest, which is rescaled to the noise.
    raw, rest = min(raw, 1 - INTERPOLATED), np.zeros(ADDED + 1)
    rest[[DD, SS, SE]] = 1.0, -left / squares * counted, -2 * left / squares * counted
    noise = max(means[EE], INTERPOLATED * means[SS])
    rest = rest * (noise / (rest @ means)) if rest @ means > noise else residual
    others = max(total - max(raw, 0.0) * left * counted, (1 - raw) * left)
    crossed = (
        _crossed_variance(whole, set(found.base.subjects) - set(draws.nested))
        * (weight / others) ** 2
    )
    ratio = counted * (1 - raw) * left / others
    ends = Interval(*(ratio * end / (ratio * end + 1 - end) for end in limits(raw, rest, crossed)))
    return found._replace(interval=within, total_interval=_holding(ends, of_total))


def _limits(
    chance: _Chance,
    tails: ShareVariance,
    level: float,
    raw: float,
    noise: Floats,
    more_squares: float = 0.0,
) -> Interval:
    """For the share of the signal beside `noise`, which is a form of the units' quantities."""
    forms, units = np.vstack([np.eye(2, ADDED + 1), noise]), chance.units
    units = units._replace(means=forms @ units.means, covariance=forms @ units.covariance @ forms.T)
    null_variance = 2 * chance.share**2 / (chance.directions * (1 - chance.share))
    variance = ShareVariance.from_means(units, chance.share, null_variance, tails.jump)
    variance = variance._replace(
        squares=variance.squares + more_squares, unseen_signal=tails.unseen_signal
    )
    return share_interval(raw, variance.with_tails_of(tails), level)


def _adds_numbers(whole: Solution) -> bool:
    return bool(whole.is_own[whole.gram.coding.width :].any())


def _holding(interval: Interval, estimate: float) -> Interval:
    low, high = (0.0, 1.0) if math.isnan(interval.low + interval.high) else interval
    return Interval(float(low), float(high)).holding(max(estimate, 0.0))


def _chance(found: Within, whole: Solution, sums: WithinSums, draws: Draws) -> _Chance | None:
    """None where the added terms can match every sampling unit."""
    rank, columns, weight = found.added_rank, int(whole.is_own.sum()), whole.weight
    n, nested = draws.n, nested_rank(whole, draws.nested)
    units, rows, clusters = estimate_means(sums.units), sums.rows, sums.units.clusters
    means, covariance = units.means[: ADDED + 1], units.covariance[: ADDED + 1, : ADDED + 1].copy()
    # Singletons count for nothing, and a few units may hold all that the added terms vary.
    spread = covariance.diagonal() / np.where(means, means, np.inf) ** 2 + 1 / units.effective_n
    count = min(units.effective_n, 1 / spread[FREE])
    squares, directions, shrunk = rows.fitted_noise, float(rank), n / (n - whole.rank)
    if clusters is not None:
        table = clusters.table[clusters.table[:, 0] > 0].T
        size, added, (scores, own) = table[0], table[1 + ADDED], np.split(table[2 + ADDED :], 2)
        count = min(
            units.effective_n, effective_n(table[1 + FREE].sum(), np.sum(table[1 + FREE] ** 2))
        )
        on_mean = np.vecdot(own.T, own.T) / size + whole.basis.given.numbers * size / weight
        leverage = np.maximum(on_mean, added / (added.sum() or 1.0))
        factor = inflation(leverage)
        if columns and not factor @ added > INTERPOLATED * added.sum():
            return None
        if columns:
            count = min(count, UNITS_PER_CARRIER * effective_n(added.sum(), added @ added))
        shrunk = (n - min(nested, whole.rank - columns)) / (n - whole.rank + columns)
        products = (scores * (factor * shrunk)) @ scores.T
        design_effect = max((np.sum(each.table.data**2) for each in sums.cells), default=0.0)
        absorbed = rows.absorbed_noise * max(design_effect / (rows.noise or 1.0), 1.0)
        squares = float(np.trace(products)) + absorbed
        scatter = np.sum(products**2) + absorbed**2 / max(rank - columns, 1) * _uneven(whole, sums)
        directions = min(max(squares**2 / scatter, 1.0), rank) if scatter else rank
        shrunk *= factor @ size / size.sum() if factor.all() else 1.0
    if count < 2:
        return None
    # Residuals vary less than the noise that they stand for.
    for quantity in (SE, EE):
        covariance[quantity, quantity] *= shrunk
    size = units.cluster_size * units.effective_n / count * means[FREE]
    share = min(squares / (float(whole.residual[0]) + squares or 1.0), MOST_FITTED)
    return _Chance(
        squares, share, directions, MeanEstimates(means, covariance, count, max(size, 1.0))
    )


def _uneven(whole: Solution, sums: WithinSums) -> float:
    """E σ⁴ / (E σ²)² over the absorbed levels outside the base. Noisy ones scatter the most."""
    outside, ratios = [j for j in whole.layout.absorbed if j not in whole.layout.base], [1.0]
    for j, cells in zip(outside, sums.cells, strict=True):
        squares = cells.table.power(2).sum(axis=0)
        noise = squares[squares > 0] / whole.products.levels[j][: len(squares), 0][squares > 0]
        ratios += [float(np.mean((noise / noise.mean()) ** 2))] if len(noise) else []
    return max(ratios)


def _crossed_variance(whole: Solution, subjects: set[int]) -> float:
    """What the sampling of crossed subjects adds to the error of the total variance."""
    variance = 0.0
    for j in subjects:
        table = whole.products.levels[j]
        weights, totals = table[table[:, 0] > 0][:, [0, -1]].T
        parts, squares = weights / whole.weight, (totals / weights - whole.outcome_mean) ** 2
        variance += float(np.sum((parts * (squares - parts @ squares)) ** 2))
    return variance
