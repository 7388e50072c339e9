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
from varshare.models.mixed.fixed_parts import Coefficients
from varshare.models.mixed.fixed_point import Unsettled
from varshare.models.mixed.laplace import LOGISTIC_VARIANCE, Approximation, LogisticModel
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.marginal import MarginalLikelihood, NoPeak, Slope
from varshare.models.mixed.outcomes import RemlStatus
from varshare.models.mixed.shares import Estimate, MixedFits, Wanted, level_scores, shares_of
from varshare.models.mixed.sweep import sweep
from varshare.runtime.threads import single_threaded_blas

# Laplace's estimate, which other programs give, stands unless quadrature would move it by this many
# standard errors. Such a bias costs a 95% interval one point of coverage.
HARMLESS_BIAS = 0.3
# Of the quadrature. Up to a share of 90%, the finer one moves no share by 0.001.
COARSE, FINE = 2, 8
# With several factors, the bias that quadrature leaves was at most this part of what it took out,
# in simulated tables with two or three answers to a level.
BIAS_LEFT = 0.5
KNOWN = 1e12
"""The degrees of freedom of the logistic variance, which is not estimated."""


class LatentFit(NamedTuple):
    fits: MixedFits
    by_quadrature: bool


def fit_latent(layout: Layout, successes: Floats, trials: Floats, wanted: Wanted) -> LatentFit:
    """`successes` and `trials` include the rows' repeats. Raises `Separation` or `NoPeak`."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        coefficients = binary_coefficients(layout.fixed, successes, trials)
        start = np.append(layout.covariances.start, coefficients)
        model = LogisticModel(layout, successes, trials)
        laplace = _laplace_peak(model, start)
        estimate, by_quadrature = _best_estimate(model, start, laplace)
        fits = shares_of(layout, estimate, wanted)
        is_biased = by_quadrature and len(layout.levels) > 1
        if is_biased and laplace is not None and wanted.confidence_level is not None:
            fits = _allowing_for_bias(fits, model, laplace, wanted)
        return LatentFit(fits, by_quadrature)


def _laplace_peak(model: LogisticModel, start: Floats) -> Floats | None:
    """None where it is not to be trusted."""
    laplace = MarginalLikelihood(model, 0)
    with suppress(NoPeak, Unsettled):
        if not laplace.is_extreme(peak := laplace.peak(start)):
            return peak
    return None


def _allowing_for_bias(
    fits: MixedFits, model: LogisticModel, laplace: Floats, wanted: Wanted
) -> MixedFits:
    """Quadrature takes one factor at a time, so with several it undoes only part of the bias."""
    slope = MarginalLikelihood(model, 0).slope(laplace)
    estimate = _estimate(model.layout, slope, slope.working)
    before = shares_of(model.layout, estimate, wanted._replace(confidence_level=None)).shares
    shift = BIAS_LEFT * np.nan_to_num(fits.shares - before)
    reach = np.stack([np.minimum(shift, 0.0), np.maximum(shift, 0.0)], axis=-1)
    return fits._replace(limits=np.clip(fits.limits + reach, 0.0, 1.0))


def _best_estimate(
    model: LogisticModel, start: Floats, peak: Floats | None
) -> tuple[Estimate, bool]:
    """From the cheapest likelihood that is good enough, and whether that took quadrature."""
    coarse, fine = (MarginalLikelihood(model, each) for each in (COARSE, FINE))
    with suppress(NoPeak, Unsettled):
        if peak is not None:
            slope, start = coarse.slope(peak), peak
            # The first test is quick, but rests on the curvature of the working model.
            if _is_harmless(slope, slope.working) and _is_harmless(
                slope, hessian := coarse.observed(slope)
            ):
                return _estimate(model.layout, slope, hessian), False
            if not coarse.is_extreme(start := coarse.peak(start)):
                return _estimate(
                    model.layout, slope := coarse.slope(start), coarse.observed(slope)
                ), True
    peak = fine.peak(start)
    try:
        return _estimate(model.layout, slope := fine.slope(peak), fine.observed(slope)), True
    except Unsettled:
        raise NoPeak(fine.is_extreme(peak)) from None


def _is_harmless(slope: Slope, hessian: Floats) -> bool:
    """A step's promised fall in −2 log likelihood is twice its squared standard errors."""
    return bool(slope.newton(hessian)[1] < 2 * HARMLESS_BIAS**2)


def _estimate(layout: Layout, slope: Slope, hessian: Floats) -> Estimate:
    parameters, found, fixed, chart, working = slope
    size = layout.covariances.size
    # Sweeping the coefficients and covariances leaves what is known of the variances alone.
    kept, columns = chart.is_variance, len(layout.fixed)
    swept, variances = sweep(hessian[None] / 2, ~kept)[0][0], chart.origin[0, kept]
    information, gradient = swept[kept][:, kept], chart.slope(found.gradient)[kept]
    unbounded = variances - np.linalg.solve(information, gradient / 2) * (variances == 0).any()
    # As in the linear model, a mean square is a variance plus the noise of a level's mean.
    traces = chart.slope(np.append(found.terms.traces[0], np.zeros(columns)))[kept]
    noise = np.maximum(np.linalg.solve(working[kept][:, kept], traces) - variances, 0.0)

    covariance, relative = np.linalg.inv(fixed.products[0]), np.append(1.0, variances)[None]
    slopes = np.pad(covariance @ fixed.once[0] @ covariance, ((0, columns), (0, 0), (0, 0)))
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


def _tails(layout: Layout, ratios: Floats, found: Approximation) -> Tails:
    scores, slot_variances = found.terms.scores, found.terms.slot_variances
    absorbed = scores.levels[:, 0], found.modes.inverse.weights
    factors = level_scores(layout, ratios, absorbed, (scores.slots[:, 0], slot_variances))
    nothing = np.zeros((1, layout.leading.size))
    return measure_tails(nothing, nothing + 2, factors)._replace(two_valued=True)
