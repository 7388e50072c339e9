"""The population's linear share, for every outcome of a solution: its estimate and interval."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.inference.design import SamplingDesign, effective_n
from varshare.inference.share import ShareVariance, adjusted_share, share_limits
from varshare.inference.tails import few_rows_carry, unseen_signal, yes_no_jump
from varshare.inference.variance import estimate_means
from varshare.models.linear.basis import Basis
from varshare.models.linear.clustered import ClusterScores, leave_clusters_out
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.least_squares import Solution, least_squares
from varshare.models.linear.leave_out import INTERPOLATED
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.residual_moments import LeverageSums, ResidualMoments, residual_moments
from varshare.summaries.totals import Fold, total

# A measured null R² is noisy. It is never taken below this part of what equal noise would give.
LEAST_OF_NULL = 0.1
# A higher power takes out more of the bias of informative weights, and leaves the textbook sooner.
FADING = 6
# Undoing more of a blend than this would magnify the sample's luck, not the tails.
LEAST_OWN = 0.5


class Bridges(NamedTuple):
    """Rows that alone connect the levels of two large categories, and so show no noise.

    They borrow that of the other rows which connect levels, as those of workers who move do.
    """

    weight: float
    lent: Floats
    """Σ w·g·σ² over the other rows, where g is a row's leverage beyond its level's mean."""
    inflated: Floats
    """The same over 1 − h: what a leverage that was taken too low hides of the noise."""
    lending: float
    """Σ w·g."""

    @staticmethod
    def of(rows: FittedRows) -> "Bridges":
        weights = rows.batch.weighing[1]
        beyond, is_seen = rows.leverage - rows.mean_leverage, rows.inflation > 0
        lending = weights * beyond * is_seen
        noise = rows.residual * rows.multiplier * (lending * rows.inflation)
        weight = np.sum(weights * (~is_seen & (beyond > INTERPOLATED)))
        return Bridges(weight, noise.sum(axis=1), np.vecdot(noise, rows.inflation), lending.sum())


class ResidualSums(NamedTuple):
    """What a second pass over the rows adds to a solution."""

    leverages: LeverageSums
    moments: ResidualMoments
    clusters: ClusterScores | None
    strata: InfluenceSums | None
    """Of (s², s·r, r²) for one outcome, where the rows were drawn one by one within strata."""
    bridges: Bridges | None = None

    @staticmethod
    def of(rows: FittedRows, under_design: bool = True) -> "ResidualSums":
        """Otherwise the rows are taken as independent."""
        leverages, moments = residual_moments(
            rows.signal, rows.residual, rows.multiplier, rows.leverage, rows.inflation, rows.batch
        )
        if not under_design:
            return ResidualSums(leverages, moments, None, None)
        clusters = ClusterScores.of(rows) if rows.design.clustered else None
        strata = None
        if rows.design.stratified and not rows.design.clustered:
            s, r = rows.signal, rows.residual * np.sqrt(rows.inflation)
            strata = InfluenceSums.of([s * s, s * r, r * r], rows.batch)
        bridges = Bridges.of(rows) if len(rows.solution.layout.base) > 1 else None
        return ResidualSums(leverages, moments, clusters, strata, bridges)


class LinearShares(NamedTuple):
    """One figure per outcome, or NaN for a constant outcome or a fit with no rows to spare."""

    r_squared: Floats
    null_r_squared: Floats
    """What R² would average on pure noise."""
    model_df: int
    """The coefficients that were fitted, beyond the mean."""
    residual_df: float
    limits: Floats | None = None
    """Outcomes by (low, high)."""
    variance: ShareVariance | None = None
    """What the limits rest on."""
    few_rows_carry: Any = False
    """Whether each outcome's variance rests on a few rows. Found only along with limits."""

    @property
    def adjusted(self) -> Floats:
        """Not clipped, so it averages 0 on pure noise."""
        adjusted: Floats = adjusted_share(self.r_squared, self.null_r_squared)
        return adjusted

    def p_values(self) -> Floats:
        """Of the F test that nothing is explained. With weights or clusters it is approximate."""
        null = self.null_r_squared
        with np.errstate(divide="ignore", invalid="ignore"):
            f = self.r_squared / (1 - self.r_squared) * (1 - null) / null
        p_values: Floats = fdtrc(self.model_df, self.residual_df, f)
        return p_values


def fit_outcomes(
    fold: Fold, basis: Basis, design: SamplingDesign, confidence_level: float | None
) -> tuple[Solution, LinearShares]:
    solution, sums = least_squares(fold, basis), None
    if confidence_level is not None or not design.is_simple:
        sums = total(fold, partial(_residual_sums, solution))
    return solution, linear_shares(solution, sums, confidence_level)


def _residual_sums(solution: Solution, batch: Batch) -> ResidualSums:
    return ResidualSums.of(FittedRows(solution, batch))


def linear_shares(
    solution: Solution, sums: ResidualSums | None, confidence_level: float | None
) -> LinearShares:
    """Weights, clusters and intervals need `sums`. Clusters allow one outcome only.

    Each sum of squares is divided by what it would average on pure noise, which for equal weights
    is the textbook adjustment.
    """
    weight, model_df = solution.weight, solution.rank - 1
    squares = np.where(solution.total > 0, solution.total, np.nan)
    r_squared = np.minimum(solution.explained / squares, 1.0)
    n, trace = weight, float(solution.rank)
    if sums is not None:
        n, trace = effective_n(weight, sums.leverages.squared_weight), sums.leverages.leverage
        if solution.absorption is not None and math.isclose(n, sums.leverages.rows):
            trace = solution.rank * weight / n  # The leverages are approximate, but not their sum.
    left = 1 - trace / weight
    if left < INTERPOLATED or n < 1 + INTERPOLATED:
        return _undefined(r_squared, model_df, confidence_level)
    equal_noise = max(1 - left * n / (n - 1), 0.0)
    null, residual_df, clustered = np.full(len(squares), equal_noise), left * n, None
    if sums is not None and sums.clusters is not None:
        if (n := sums.clusters.effective_n) > 1 + INTERPOLATED:
            clustered = leave_clusters_out(solution, sums.clusters)
        if clustered is None:
            return _undefined(r_squared, model_df, confidence_level)
        if r_squared[0] < 1 - INTERPOLATED:
            null = 1 - solution.residual / squares * clustered.total / clustered.remaining
        residual_df = min(residual_df, n - 1)
    elif sums is not None and n < sums.leverages.rows * (1 - 1e-12):
        null = np.fmax(_weighted_null(solution, sums, n, squares), equal_noise * LEAST_OF_NULL)
    shares = LinearShares(r_squared, null, model_df, residual_df)
    if confidence_level is None or sums is None:
        return shares

    adjusted = shares.adjusted
    rows = effective_n(weight, sums.leverages.squared_weight)
    raw, variance = _leave_rows_out(solution, sums, rows, equal_noise, squares, trace)
    if clustered is not None:
        raw, variance = adjusted, clustered.variance.with_tails_of(variance)
    if sums.strata is not None:
        variance = variance.within_strata(estimate_means(sums.strata))
    variance = variance._replace(
        jump=_jumps(sums, n * squares / weight), unseen_signal=_unseen_signal(solution, sums, rows)
    )
    limits = share_limits(np.where(np.isnan(raw), 0.0, raw), variance, confidence_level)
    if solution.absorption is not None:
        # The leave-out estimate rests on approximate leverages, and `adjusted` on equal noise.
        limits = np.sort([limits, share_limits(adjusted, variance, confidence_level)], axis=0)
        limits = np.column_stack([limits[0, :, 0], limits[1, :, 1]])
    # Weights can leave so little of a sample that no limit is found.
    limits, inside = np.where(np.isnan(limits), (0.0, 1.0), limits), np.maximum(adjusted, 0.0)
    limits[:, 0], limits[:, 1] = np.minimum(limits[:, 0], inside), np.maximum(limits[:, 1], inside)
    few = few_rows_carry(squares, sums.moments.d4, rows)
    return shares._replace(limits=limits, variance=variance, few_rows_carry=few)


def _undefined(r_squared: Floats, model_df: int, confidence_level: float | None) -> LinearShares:
    limits = None if confidence_level is None else np.full((len(r_squared), 2), np.nan)
    return LinearShares(r_squared, np.nan * r_squared, model_df, 0.0, limits)


def _with_mean_noise(sums: ResidualSums, weight: float, n: float, squares: Floats) -> Floats:
    """The total squares, with those put back that went into the mean."""
    return squares + sums.moments.d2 / weight * n / (n - 1)


def _weighted_null(solution: Solution, sums: ResidualSums, n: float, squares: Floats) -> Floats:
    """The null R² from each row's own noise, since survey weights often depend on the outcome.

    A part of every weight is given the average noise instead. It is all of it for equal weights,
    which is the textbook adjustment, and fades fast as they part.
    """
    weight, rows, moments = solution.weight, sums.leverages, sums.moments
    typical = weight / rows.rows * (n / rows.rows) ** FADING
    trace = typical * (solution.rank - rows.interpolated_rows) + rows.interpolated_weight
    fitted_noise = moments.fitted_noise - typical * moments.unweighted_fitted_noise
    remaining = (moments.squares + fitted_noise) / (1 - trace / weight)
    kept = moments.squares / np.where(remaining > 0, remaining, np.nan)
    return 1 - kept * _with_mean_noise(sums, weight, n, squares) / squares


def _jumps(sums: ResidualSums, totals: Floats) -> list[float]:
    moments, weight = sums.moments, sums.leverages.squared_weight
    columns = (moments.d1, moments.d2, moments.d3, moments.d4, totals)
    return list(map(partial(yes_no_jump, weight), *(column.tolist() for column in columns)))


def _unseen_signal(solution: Solution, sums: ResidualSums, n: float) -> Any:
    """Categories alone have no values beyond those of their levels."""
    if not solution.numeric_columns:
        return 0.0
    m = sums.moments
    return unseen_signal((sums.leverages.squared_weight, m.s1, m.s2, m.s3, m.s4), n)


def _leave_rows_out(
    solution: Solution, sums: ResidualSums, n: float, null: float, squares: Floats, trace: float
) -> tuple[Floats, ShareVariance]:
    """The leave-out estimate, which stays unbiased under unequal noise, and how it varies."""
    weight, rows, moments = solution.weight, sums.leverages, sums.moments
    normal = ShareVariance.normal(n, max(null, 1e-3 / n))
    # Interpolated rows borrow the noise of the others.
    lending = max(rows.leverage - rows.interpolated_weight, INTERPOLATED * weight / rows.rows)
    seen = 1 - rows.interpolated_weight / weight
    remaining = moments.squares + np.maximum(moments.fitted_noise, 0.0) * (trace / lending)
    if (bridges := sums.bridges) and bridges.lending > 1:
        usual = np.maximum(moments.fitted_noise, 0.0) / lending
        remaining += bridges.weight * (np.maximum(bridges.lent, 0.0) / bridges.lending - usual)
        # Approximate leverages fall short of the trace, and do so among the same rows.
        remaining += (trace - rows.leverage) * (bridges.inflated / bridges.lending - usual)
    raw = 1 - remaining / _with_mean_noise(sums, weight, n, squares)
    signal, noise = solution.explained, moments.noise / seen
    with np.errstate(divide="ignore", invalid="ignore"):
        both, root = signal * noise, np.sqrt(signal * noise)
        u2v2, v4 = moments.s2r2 / both / seen, moments.r4 / noise / noise / seen
        # A residual blends the noise of many rows, which hides part of its tails and unevenness.
        own = max((1 - rows.leverage / weight) / seen, LEAST_OWN)
        u2v2 += np.maximum(u2v2 - 1 / n, 0.0) * (1 / own - 1)
        v4 += np.maximum(v4 - 3 / n, 0.0) * (1 / own**2 - 1)
        null_mean = np.maximum(1 - moments.squares / remaining * n / (n - 1), normal.null_mean / 2)
        excess = np.maximum(null_mean / normal.null_mean, 1.0) ** 2
        directions = max(normal.null_mean * n / max(solution.rank - 1, 1), 1.0)
        null_variance = normal.null_variance * directions * excess
        null_variance += (1 - seen) * np.maximum(v4 - 3 / n, 0.0)
        measured = normal._replace(null_mean=null_mean, null_variance=null_variance).with_moments(
            u4=moments.s4 / signal / signal,
            u3v=moments.s3r / signal / root,
            u2v2=u2v2,
            uv3=moments.sr3 / noise / seen / root,
            v4=v4,
        )
    # Fourth moments of a signal or residual that is only rounding say nothing.
    return raw, measured.or_else(normal, np.minimum(signal, noise) > INTERPOLATED**2 * squares)
