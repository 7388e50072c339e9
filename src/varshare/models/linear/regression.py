"""Everything about the fit of one outcome, at one degree or at several that share their passes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.design import SamplingDesign, effective_n
from varshare.inference.interval import Interval
from varshare.inference.ratio import LossRatio, score_interval
from varshare.inference.variance import estimate_means
from varshare.models.linear.balanced_signal import (
    counted_part,
    lost_between_clusters,
    subject_squares,
)
from varshare.models.linear.cluster_press import ClusterProducts
from varshare.models.linear.curve import Curve, polished
from varshare.models.linear.diagnostics import Diagnostics, diagnose
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.least_squares import SOUND, Solution
from varshare.models.linear.probes import ProbeSums, furthest_row
from varshare.models.linear.share import LinearShares, ResidualSums, linear_shares
from varshare.models.linear.standard_errors import ScoreSums, StandardErrors, standard_errors
from varshare.models.linear.within import (
    Base,
    Draws,
    Within,
    WithinSums,
    adjusted_under_design,
    within_fit,
)
from varshare.summaries.extreme_row import ExtremeRow
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.row_products import row_products
from varshare.summaries.totals import Fold, total

# Up to this many cells, the last few digits are worth further passes. In a larger table they lie
# far below the noise.
SMALL_CELLS = 1 << 16
# Coefficients lose such digits once the others explain a predictor but for one part in this many.
CORRELATED = 100
# Residuals this small beside the outcome's own size are the rounding of its values.
EXACT = 4e-16
# So is a share this small: the square of a correlation of 1e-15.
NO_SHARE = 1e-30


class Wanted(NamedTuple):
    degrees: Sequence[int]
    """Rising to the basis's own."""
    confidence_level: float | None
    """None skips the interval and the diagnostics."""
    leave_out: bool
    base: Base | None = None
    """Where the share within it is wanted."""
    checks: bool = True
    """Whether to look for what R² hides, along with an interval."""
    fills_clusters: bool = False
    """Whether a category is known to be the clusters, so that they cannot be left out."""


class Regression(NamedTuple):
    """Sums of squares are in the square of `solution.outcome_unit`."""

    degree: int
    solution: Solution
    curve: Curve
    shares: LinearShares
    r_squared: float
    adjusted: float | None
    uncentered: float
    interval: Interval | None = None
    leave_one_out: float | None = None
    diagnostics: Diagnostics | None = None
    effective_clusters: float = math.inf
    left_out: bool = False
    """Whether `leave_one_out` was asked for."""
    too_large_to_leave_out: bool = False
    exposures: Floats | None = None
    """Among several fits: Σ w·r², then Σ w·r²·h for each one's leverages h. r² = e²/(1 − h)."""
    errors: StandardErrors | None = None
    within: Within | None = None

    @property
    def is_yes_no(self) -> bool:
        """Whether the outcome takes two values. Only a fit with an interval can tell."""
        return self.shares.variance is not None and bool(np.any(self.shares.variance.jump))

    @property
    def unexplained(self) -> float:
        return float(self.solution.residual[0] / self.solution.total[0])


class _SecondPass(NamedTuple):
    """What one fit needs of the rows once its coefficients are known."""

    sums: ResidualSums
    probes: ProbeSums | None
    furthest: ExtremeRow | None
    losses: InfluenceSums | None
    """Of the squared residual and the squared gap to the mean, for a fit through the origin."""
    cluster_products: ClusterProducts | None
    batches_too_large: int
    """For `cluster_products`."""
    scores: ScoreSums | None
    within: WithinSums | None
    subject_squares: InfluenceSums | None
    exposures: Floats | None = None


def regressions(
    fold: Fold, whole: Solution, design: SamplingDesign, n: int, wanted: Wanted
) -> list[Regression]:
    """One fit for each degree, from the solution for the highest. Each has its first columns."""
    highest = whole.basis.degree
    solutions = [*map(whole.of_degree, wanted.degrees[:-1]), whole]
    close = _is_close(whole, n)
    passes: Sequence[_SecondPass | None] = [None]
    if (
        wanted.confidence_level
        or wanted.leave_out
        or close
        or not design.is_simple
        or any(whole.basis.given)
    ):
        passes = total(fold, partial(_second_passes, solutions, wanted))
    refinable = _is_small(whole, n) and not whole.products.levels
    if refinable and (close or highest > 1 or _is_correlated(whole)):
        curves = polished(fold, solutions)
    else:
        curves = list(map(Curve.of, solutions))
    finish = partial(_regression, fold, design, n, wanted)
    return list(map(finish, wanted.degrees, solutions, curves, passes))


def _is_small(solution: Solution, n: int) -> bool:
    return n * len(solution.whitening) <= SMALL_CELLS


def _is_close(solution: Solution, n: int) -> bool:
    """Whether the residual squares are too small a difference to take from cross-products."""
    least = SOUND**2
    if _is_small(solution, n):
        least = SOUND if solution.basis.intercept else math.inf
    return bool(solution.residual[0] < least * solution.products.squares[0])


def _is_correlated(solution: Solution) -> bool:
    inflation: list[float] = np.dot(solution.whitening**2, solution.gram.sizes).tolist()
    return solution.basis.preconditioner is not None or max(inflation, default=0.0) > CORRELATED


def _second_passes(solutions: list[Solution], wanted: Wanted, batch: Batch) -> list[_SecondPass]:
    passes, noises, leverages, values = [], [], [], None
    for solution in solutions:
        rows = FittedRows(solution, batch, values)
        passes.append(_second_pass(rows, wanted))
        values = rows.values
        if len(solutions) > 1:
            noises.append(rows.residual[0] ** 2 * rows.inflation)
            leverages.append(rows.leverage)
    if values is None or not noises:
        return passes
    weights = 1.0 if batch.case_weights is None else batch.case_weights
    exposures = row_products(np.array(noises), np.array([values[0], *leverages]) * weights)
    return [each._replace(exposures=row) for each, row in zip(passes, exposures, strict=True)]


def _second_pass(rows: FittedRows, wanted: Wanted) -> _SecondPass:
    probes = furthest = losses = products = None
    base, is_given = wanted.base, any(rows.solution.basis.given)
    has_interval, intercept = wanted.confidence_level is not None, rows.solution.basis.intercept
    if has_interval and intercept and wanted.checks:
        furthest = furthest_row(rows)
        # The probes would have to be absorbed too, and would tell more of the levels than of x.
        probes = None if is_given and rows.solution.absorption else ProbeSums.of(rows)
    elif has_interval and not intercept:
        squares = [rows.residual**2 * rows.inflation, (rows.residual + rows.signal) ** 2]
        losses = InfluenceSums.of(squares, rows.batch)
    if by_cluster := wanted.leave_out and rows.design.clustered and not wanted.fills_clusters:
        products = ClusterProducts.of(rows)
    too_large, units = int(by_cluster and products is None), rows
    if base and base.sets and base.sets.are_units:
        units = FittedRows(rows.solution, base.sets.as_clusters(rows.batch), rows.values)
    return _SecondPass(
        ResidualSums.of(rows, under_design=not (is_given or wanted.fills_clusters)),
        probes,
        furthest,
        losses,
        products,
        too_large,
        ScoreSums.of(units) if wanted.confidence_level or base else None,
        base and WithinSums.of(base, units),
        subject_squares(base, rows) if base and is_given else None,
    )


def _regression(
    fold: Fold,
    design: SamplingDesign,
    n: int,
    wanted: Wanted,
    degree: int,
    solution: Solution,
    curve: Curve,
    second: _SecondPass | None,
) -> Regression:
    level, squares = wanted.confidence_level, float(solution.total[0])
    mean = solution.mean / float(solution.outcome_unit[0])
    about_zero = squares + solution.weight * mean * mean
    if second is not None and _is_close(solution, n):
        residual = float(second.sums.moments.squares[0])
        rounding = EXACT**2 * min(about_zero, squares / SOUND**4) * (solution.rank + 1)
        residual *= residual > rounding and n > solution.rank
        solution = replace(solution, measured=np.array([residual]))
    shares = linear_shares(solution, second.sums if second else None, level)
    residual, r_squared = float(solution.residual[0]), float(shares.r_squared[0])
    adjusted = None if math.isnan(value := float(shares.adjusted[0])) else value
    adjusted = None if wanted.fills_clusters else adjusted
    r_squared *= abs(r_squared) > NO_SHARE
    fit = Regression(
        degree, solution, curve, shares, r_squared, adjusted, 1 - residual / about_zero
    )
    if wanted.base is not None:
        fit = fit._replace(within=_within(fold, design, n, wanted, solution, shares, second))
    if second is None:
        return fit

    sums, diagnostics, interval = second.sums, None, None
    if second.furthest is not None and residual > 0:
        diagnostics = diagnose(solution, second.probes, second.furthest, degree, design, n)
    if level is not None and adjusted is not None:
        interval = _interval(shares, adjusted, second.losses, level)
    if fit.within is not None and any(solution.basis.given):
        interval, fit = fit.within.total_interval, fit._replace(adjusted=fit.within.of_total)
    press = _press(second, solution) if wanted.leave_out and not wanted.fills_clusters else None
    clusters = second.scores and second.scores.scores.clusters
    sizes = clusters.table[:, 0] if clusters else sums.clusters and sums.clusters.totals[:, 0]
    return fit._replace(
        interval=interval,
        leave_one_out=None if press is None else 1 - press * (residual > 0) / squares,
        diagnostics=diagnostics,
        effective_clusters=math.inf if sizes is None else effective_n(sizes.sum(), sizes @ sizes),
        left_out=wanted.leave_out,
        too_large_to_leave_out=second.batches_too_large > 0,
        exposures=second.exposures,
        errors=standard_errors(solution, second.scores, n) if level and second.scores else None,
    )


def _within(
    fold: Fold,
    design: SamplingDesign,
    n: int,
    wanted: Wanted,
    solution: Solution,
    shares: LinearShares,
    second: _SecondPass | None,
) -> Within:
    assert wanted.base is not None
    found = within_fit(solution, wanted.base, n)
    if second is None or second.within is None or second.scores is None:
        return found
    rows = effective_n(solution.weight, second.sums.leverages.squared_weight)
    counted = counted_part(solution, found, second.subject_squares, rows)
    if (clusters := second.scores.scores.clusters) and not design.blocked:
        largest = float(clusters.table[:, 0].max()) / solution.weight
        counted *= 1 + lost_between_clusters(fold, solution, found, largest, rows)
    nested = second.scores.nested(solution)
    if design.independent_rows:
        nested = list(wanted.base.subjects[:1])
    draws = Draws(n, design.is_simple, nested, shares.variance, wanted.confidence_level)
    return adjusted_under_design(found, solution, second.within, draws, counted)


def _interval(
    shares: LinearShares, adjusted: float, losses: InfluenceSums | None, level: float
) -> Interval:
    assert shares.limits is not None
    low, high = shares.limits[0].tolist()
    if losses is None:
        return Interval(low, high)
    # Through the origin the share has no floor, so it is treated as that of given predictions.
    ratio = LossRatio.from_means(estimate_means(losses))._replace(ratio=1 - adjusted)
    limits = score_interval(ratio, level)
    # But a fitted share near 0 may hide a real one, which only the usual upper limit allows for.
    return Interval(limits.low, max(limits.high, high + min(adjusted, 0.0)))


def _press(second: _SecondPass, solution: Solution) -> float | None:
    if second.batches_too_large:
        return None
    if second.cluster_products is not None:
        return second.cluster_products.press(solution.gram.weights)
    return None if second.sums.leverages.interpolated_rows else float(second.sums.moments.press[0])
