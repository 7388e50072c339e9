"""An interval for a bias-corrected share, by inverting a test of each possible share.

Write the outcome as signal plus noise, standardised to u and v. The estimate of the odds
θ = share / (1 − share) then has the variance

    θ² Var mean(u² − v²) + 4θ Var mean(uv) + 4θ^1.5 Cov(those two) + (1 + θ)² V₀.

The first three terms are the influence function's, and allow heavy tails and unequal noise. They
vanish at θ = 0, where V₀, the chi-square-like scatter of fitting noise, takes over. A power
transformation that follows the mix of terms takes out the skew. docs/methods.md derives it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.design import degrees_of_freedom
from varshare.inference.interval import Interval
from varshare.inference.quantiles import student
from varshare.inference.roots import find_root_in_kernel
from varshare.inference.tails import (
    PRIOR_ROWS,
    cautious_variance,
    rare_error_reach,
    unseen_of_mean,
    unseen_square,
    with_unseen_row,
)
from varshare.inference.variance import MeanEstimates
from varshare.runtime.compiled import kernel, subroutine

LARGEST_ODDS = 1e15


class ShareVariance(NamedTuple):
    """How an estimate of a share varies from sample to sample. Normal-theory values in brackets.

    Each term is a float, or an array with a value for each of several estimates.
    """

    effective_n: Any
    """Of the sampling units (n)."""
    squares: Any
    """Var mean(u² − v²) (4/n)."""
    product: Any
    """Var mean(uv) (1/n)."""
    covariance: Any
    """Cov(mean(u² − v²), mean(uv)) (0)."""
    null_mean: Any
    """The share that fitting would find in pure noise, and that the estimate took out (K/n)."""
    null_variance: Any
    """V₀, the estimate's variance on pure noise (2K / n(n − K), for K fitted columns)."""
    jump: Any = 0.0
    """For a yes/no outcome, the share that one more wholly wrong row would cost: 1 / n·Var(y)."""
    cluster_size: Any = 1.0
    """Rows in each sampling unit."""
    unseen_noise: Any = 0.0
    """The `unseen_square` of the noise, which would lower the share (0)."""
    unseen_signal: Any = 0.0
    """That of the signal, which would raise it (0)."""

    @staticmethod
    def normal(n: Any, null_mean: Any, jump: Any = 0.0) -> "ShareVariance":
        """For normal noise of one variance, where nothing more is known."""
        null_variance = 2 * null_mean / (n * (1 - null_mean))
        return ShareVariance(n, 4 / n, 1 / n, 0.0, null_mean, null_variance, jump)

    @staticmethod
    def from_means(
        estimates: MeanEstimates, null_mean: float, null_variance: float, jump: float = 0.0
    ) -> "ShareVariance":
        """From the means of (s², s·e, e², ...) for the centred signal s and the residual e."""
        (signal, _, noise), n = estimates.means[:3].tolist(), estimates.effective_n
        if signal <= 0 or noise <= 0:
            return ShareVariance(n, 4 / n, 1 / n, 0.0, null_mean, null_variance, jump)
        contrasts = np.array([[1 / signal, 0, -1 / noise], [0, 1 / math.sqrt(signal * noise), 0]])
        terms = contrasts @ estimates.covariance[:3, :3] @ contrasts.T
        (squares, covariance), (_, product) = terms.tolist()
        size, unseen = estimates.cluster_size, unseen_of_mean(noise, estimates.covariance[2, 2], n)
        return ShareVariance(
            n, squares, product, covariance, null_mean, null_variance, jump, size, unseen
        )

    def with_moments(self, u4: Any, u3v: Any, u2v2: Any, uv3: Any, v4: Any) -> "ShareVariance":
        """What `from_means` gives for independent rows, from Σ w²·uᵃvᵇ / (Σ w)²."""
        squares = np.maximum(u4 - 2 * u2v2 + v4, 0.0)
        unseen = unseen_square(v4 * self.effective_n, self.effective_n)
        return self._replace(
            squares=squares, product=u2v2, covariance=u3v - uv3, unseen_noise=unseen
        )

    def with_tails_of(self, rows: "ShareVariance") -> "ShareVariance":
        """A cluster's total dilutes its rows' tails, but an unseen row counts in full."""
        return self._replace(unseen_noise=np.maximum(self.unseen_noise, rows.unseen_noise))

    def within_strata(self, estimates: MeanEstimates) -> "ShareVariance":
        """These terms of independent rows, with the first-order ones as `from_means` has them."""
        n, squares, product, covariance = self.from_means(estimates, 0.0, 0.0)[:4]
        n = min(n, self.effective_n)
        return self._replace(effective_n=n, squares=squares, product=product, covariance=covariance)

    def or_else(self, other: "ShareVariance", usable: Any) -> "ShareVariance":
        """These terms where `usable`, and the other's elsewhere."""
        if usable.all():
            return self
        return ShareVariance._make(
            np.where(usable, *pair) for pair in zip(self, other, strict=True)
        )


_RECORD = np.dtype([(name, np.float64) for name in ShareVariance._fields])


def adjusted_share(r_squared: Any, null_r_squared: Any) -> Any:
    """Adjusted R², given what R² would average on pure noise. It is not clipped."""
    return (r_squared - null_r_squared) / (1 - null_r_squared)


def share_interval(raw: float, variance: ShareVariance, confidence_level: float) -> Interval:
    """Limits within 0 to 1 around the unclipped estimate `raw`. Never [0, 0]."""
    return Interval(*share_limits(np.array([raw]), variance, confidence_level)[0].tolist())


def share_limits(raws: Floats, variance: ShareVariance, confidence_level: float) -> Floats:
    """`share_interval` for many estimates: a row of (low, high) for each."""
    terms, critical = np.empty(len(raws), _RECORD), np.empty(len(raws))
    for name, values in zip(variance._fields, variance, strict=True):
        terms[name] = values
    degrees = degrees_of_freedom(variance.effective_n)
    if isinstance(degrees, np.ndarray):
        distinct, which = np.unique(degrees, return_inverse=True)
        critical[:] = np.array([student(confidence_level, each) for each in distinct])[which]
    else:
        critical[:] = student(confidence_level, float(degrees))
    limits = np.empty((len(raws), 2))
    _invert(raws, terms, critical, limits)
    return limits


@kernel
def _invert(raws: Floats, all_terms: Any, critical: Floats, limits: Floats) -> None:
    for i in range(len(raws)):
        terms = all_terms[i]
        _guard(terms)
        share = min(max(raws[i], 0.0), 1.0)
        # An estimate below 0 counts as 0, so that a freak sample cannot shrink the interval.
        estimate = min(share / (1 - share), LARGEST_ODDS)
        for side in range(2):
            odds = _odds_at((1 - 2 * side) * critical[i], estimate, terms)
            limits[i, side] = odds / (1 + odds)
        low, high = limits[i, 0], limits[i, 1]
        if terms.jump > 0:
            # Unseen errors matter in proportion to how much of the outcome looks certain.
            variance = ((share - low) / critical[i]) ** 2
            low = max(share - rare_error_reach(variance, terms.jump * share**4, critical[i]), 0.0)
        else:
            noise, signal = terms.unseen_noise * (1 - share), terms.unseen_signal * share
            low, high = with_unseen_row(low, high, share, 0.0, noise, critical[i])
            low, high = with_unseen_row(low, high, share, 1.0, signal, critical[i])
        limits[i, 0], limits[i, 1] = min(low, share), max(high, share)


@subroutine
def _guard(terms: Any) -> None:
    """Change the terms in place, against a sample that has missed the tails."""
    n, rows = terms.effective_n, terms.effective_n * terms.cluster_size
    terms.squares = cautious_variance(terms.squares, 4 / rows, n)
    terms.product = cautious_variance(terms.product, 1 / rows, n)
    bound, floor = math.sqrt(terms.squares * terms.product), 1e-3 / rows
    terms.covariance = min(max(terms.covariance, -bound), bound) * n / (n + PRIOR_ROWS)
    terms.null_mean = max(terms.null_mean, floor)
    terms.null_variance = max(terms.null_variance, floor * floor)


@subroutine
def _excess(log_odds: float, given: tuple[float, float, float, Any]) -> float:
    """How many standard deviations the estimated odds lie above the supposed, less `deviate`."""
    deviate, estimate, shift, terms = given
    odds = max(math.exp(log_odds) - shift, 0.0)
    mean = odds + terms.null_mean
    fitting = terms.null_variance * max(1 - terms.null_mean, 0.01)
    chi_square = fitting + 4 * odds * terms.product
    first_order = odds * terms.squares + 4 * terms.product + 4 * math.sqrt(odds) * terms.covariance
    variance = odds * first_order + (1 + odds) ** 2 * terms.null_variance
    # A chi-square is near normal at a power of 1/3 (central) to 1/2, a ratio of variances at 0.
    chi_power = 0.5 - fitting / chi_square / 6
    power = chi_power * min(chi_square / variance, 1.0) ** 2
    chi_spread = min(chi_square / mean**2, 2.0)
    logarithm = math.log(max(estimate + terms.null_mean, 0.0) / mean)
    transformed = math.expm1(power * logarithm) / power
    centre = (chi_power - 1) * chi_spread / 2
    narrowing = 1 - (1 - chi_power) * (1 - 3 * chi_power) * chi_spread / 4
    return (transformed - centre) * mean / (math.sqrt(variance) * narrowing) - deviate  # type: ignore[no-any-return]


@subroutine
def _odds_at(deviate: float, estimate: float, terms: Any) -> float:
    """The odds that put the estimate at `deviate`. It is nearly straight in log(odds + shift)."""
    shift: float = terms.null_mean + math.sqrt(terms.null_variance)
    given = (deviate, estimate, shift, terms)
    low, low_gap = math.log(shift), _excess(-math.inf, given)
    if low_gap <= 0:
        return 0.0
    high = math.log(max(estimate, 0.0) + shift)
    stride = 2 * math.sqrt(terms.squares + terms.null_variance)
    for _ in range(64):
        high_gap = _excess(high, given)
        if high_gap <= 0 or high > math.log(LARGEST_ODDS):
            break
        low, low_gap = high, high_gap
        high, stride = min(high + stride, math.log(2 * LARGEST_ODDS)), 2 * stride
    if high_gap < 0:
        high = find_root_in_kernel(_excess, given, (low, low_gap), (high, high_gap), 1e-11)
    return max(math.exp(high) - shift, 0.0)
