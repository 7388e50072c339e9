"""Variance components of a yes/no or binomial outcome, on the scale of its log odds.

A row is yes where a latent value lies above 0: the fixed and sampled effects, plus logistic noise.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from varshare.arrays import Floats
from varshare.inference.mean_squares import MeanSquares, Tails, measure_tails
from varshare.models.linear.binary import binary_coefficients
from varshare.models.mixed.cells import Cells
from varshare.models.mixed.covariances import Chart
from varshare.models.mixed.fixed_parts import Coefficients
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.logistic import LOGISTIC_VARIANCE, Gradient, LogisticModel, Unsettled
from varshare.models.mixed.marginal import MarginalLikelihood, NoPeak, Slope
from varshare.models.mixed.outcomes import RemlStatus
from varshare.models.mixed.shares import Estimate, MixedFits, Wanted, level_scores, shares_of
from varshare.models.mixed.spent import corrected_peak, correction
from varshare.models.mixed.sweep import sweep
from varshare.runtime.threads import single_threaded_blas

# Laplace's estimate, which other programs give, stands unless quadrature would move it by this many
# standard errors. Such a bias costs a 95% interval one point of coverage.
HARMLESS_BIAS = 0.3
# So does maximum likelihood's, unless the fitted coefficients bias it by this many. That is where
# correcting it halves the squared error. Below it, only the limits are corrected.
GROSS_BIAS = 1.0
# Where quadrature moves each variance by less than this part of itself, Laplace's curvature is
# about as close, and far quicker. Near a variance of 0 the peaks agree, but the curvatures do not.
CLOSE = 0.05
# Of the quadrature. Up to a share of 90%, the finer one moves no share by 0.001.
COARSE, FINE = 2, 8
KNOWN = 1e12
"""The degrees of freedom of the logistic variance, which is not estimated."""


class LatentFit(NamedTuple):
    fits: MixedFits
    by_quadrature: bool
    corrected: bool
    """Whether the estimates, and not only their limits, allow for the fitted coefficients."""


class _Peak(NamedTuple):
    likelihood: MarginalLikelihood
    slope: Slope
    hessian: Floats
    by_quadrature: bool


def fit_latent(layout: Layout, successes: Floats, trials: Floats, wanted: Wanted) -> LatentFit:
    """`successes` and `trials` include the rows' repeats. Raises `Separation` or `NoPeak`."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        coefficients = binary_coefficients(layout.fixed, successes, trials)
        model = LogisticModel(Cells(layout, successes, trials))
        try:
            return _fit(layout, _best_peak(model, model.start(coefficients)), wanted)
        except Unsettled:
            raise NoPeak(unbounded=False) from None


def _fit(layout: Layout, peak: _Peak, wanted: Wanted) -> LatentFit:
    likelihood, slope, hessian, by_quadrature = peak

    def shares(slope: Slope, hessian: Floats) -> MixedFits:
        return shares_of(layout, _estimate(likelihood.model.layout, slope, hessian), wanted)

    corrected = correction(likelihood.model, slope)
    given = len(layout.fixed) - (wanted.fixed.width if wanted.fixed else 0)
    bias = _standard_errors_to(corrected.parameters, peak, given)
    if bias < (GROSS_BIAS if wanted.confidence_level is None else HARMLESS_BIAS):
        return LatentFit(shares(slope, hessian), by_quadrature, False)
    unbiased = shares(*corrected_peak(likelihood, slope, hessian, corrected))
    if bias >= GROSS_BIAS or unbiased.status[0] != RemlStatus.FITTED:
        return LatentFit(unbiased, by_quadrature, True)
    usual = shares(slope, hessian)
    usual.limits[..., 0] = np.minimum(unbiased.limits[..., 0], usual.shares)
    usual.limits[..., 1] = np.maximum(unbiased.limits[..., 1], usual.shares)
    usual.effects[:, -1] = unbiased.effects[:, -1]
    return LatentFit(usual, by_quadrature, False)


def _standard_errors_to(parameters: Floats, peak: _Peak, given: int) -> float:
    """The Mahalanobis distance, in all but the coefficients of the first `given` columns."""
    slope, size = peak.slope, len(peak.likelihood.covariances.is_variance)
    step = slope.chart.coordinates(parameters - slope.parameters)
    unseen = np.isin(np.arange(len(step)), range(size, size + given))
    information, step = sweep(peak.hessian[None] / 2, unseen)[0][0], step * ~unseen
    return float(np.sqrt(step @ information @ step))


def _best_peak(model: LogisticModel, start: Floats) -> _Peak:
    """Of the cheapest likelihood that will do."""
    laplace, coarse, fine = (MarginalLikelihood(model, each) for each in (0, COARSE, FINE))
    curvature = coarse
    with suppress(NoPeak, Unsettled):
        if not laplace.is_extreme(peak := laplace.peak(start)):
            slope, start = coarse.slope(peak), peak
            step, gain = slope.newton(slope.working)
            curvature = laplace if _is_close(slope.chart, step) else coarse
            # A promised fall in −2 log likelihood is twice the step's squared standard errors.
            most = 2 * HARMLESS_BIAS**2
            if gain < most and slope.newton(hessian := curvature.observed(slope))[1] < most:
                return _Peak(coarse, slope, hessian, False)
    with suppress(NoPeak, Unsettled):
        if not coarse.is_extreme(peak := coarse.peak(start)):
            # The working model's step falls short where levels have few answers.
            slope = coarse.slope(peak)
            curvature = curvature if _is_close(slope.chart, (peak - start)[None]) else coarse
            return _Peak(coarse, slope, curvature.observed(slope), True)
        start = peak
    return _Peak(fine, slope := fine.slope(fine.peak(start)), fine.observed(slope), True)


def _is_close(chart: Chart, step: Floats) -> bool:
    return bool((abs(chart.coordinates(step)) < CLOSE * chart.origin)[0, chart.is_variance].all())


def _estimate(layout: Layout, slope: Slope, hessian: Floats) -> Estimate:
    parameters, found, chart, working = slope
    size = layout.covariances.size
    # Sweeping the coefficients and covariances leaves what is known of the variances alone.
    kept, columns = chart.is_variance, len(layout.fixed)
    swept, variances = sweep(hessian[None] / 2, ~kept)[0][0], chart.origin[0, kept]
    information, gradient = swept[kept][:, kept], chart.slope(found.values)[kept]
    unbounded = variances - np.linalg.solve(information, gradient / 2) * (variances == 0).any()
    # As in the linear model, a mean square is a variance plus the noise of a level's mean.
    noise = np.maximum(np.linalg.solve(working[kept][:, kept], slope.traces[kept]) - variances, 0.0)

    covariance, relative = (
        np.linalg.inv(found.terms.products[0, 2:, 2:]),
        np.append(1.0, variances)[None],
    )
    slopes = covariance @ found.terms.once[0, :, 2:, 2:] @ covariance
    slopes = np.pad(slopes, ((0, columns), (0, 0), (0, 0)))
    coefficients = Coefficients(
        parameters[None, size:],
        -swept[None, -columns:, -columns:],
        chart.slope(slopes.T).T[None, kept],
        np.linalg.inv(information)[None],
        -swept[-columns:, kept],
    )
    return Estimate(
        np.array([RemlStatus.FITTED]),
        np.ones(1),
        layout.covariances.project(parameters[None, :size]),
        relative,
        np.append(1.0, unbounded)[None],
        _mean_squares(variances, noise, information),
        _tails(layout, parameters[None, :size], found),
        coefficients,
        LOGISTIC_VARIANCE,
    )


def _mean_squares(variances: Floats, noise: Floats, information: Floats) -> MeanSquares:
    """The first is the logistic variance, of which the noise is a multiple."""
    squares = MeanSquares.from_information((variances + noise)[None], information[None])
    # Estimates that share a scale rise together. Taking that out leaves a square no fewer degrees.
    values = np.maximum(squares.values[0], variances + noise)
    to_variances = block_diag(1.0, squares.to_variances[0])
    to_variances[1:, 0] = variances - squares.to_variances[0] @ values
    degrees = squares.degrees[0] * (values / squares.values[0]) ** 2
    return MeanSquares(
        np.append(1.0, values)[None], np.append(KNOWN, degrees)[None], to_variances[None]
    )


def _tails(layout: Layout, ratios: Floats, found: Gradient) -> Tails:
    scores, slot_variances = found.terms.scores, found.terms.slot_variances
    absorbed = scores.levels[:, 0], found.level_weights
    factors = level_scores(layout, ratios, absorbed, (scores.slots[:, 0], slot_variances))
    nothing = np.zeros((1, layout.leading.size))
    return measure_tails(nothing, nothing + 2, factors)._replace(two_valued=True)
