"""What a sample's fourth moments say of its tails, and guards for the tails that it has missed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.runtime.compiled import subroutine

# Small samples miss the tails, so their fourth moments run low. A variance is never taken below
# its blend with this many normal rows, and is raised by TAIL_ROWS / n. More of either widens the
# intervals; `python -m benchmarks.coverage` shows what they buy.
PRIOR_ROWS = 30.0
TAIL_ROWS = 6.0
# Normal rows spread their squares over a third of the sample. Far fewer, and few in number, is a
# sign that the tails have not been seen.
MOST_CARRIERS, ROWS_PER_CARRIER = 20.0, 7.0
# What a sample misses of a heavy tail is taken as one row, whose square is at most FARTHEST_UNSEEN
# times that of the rows which carry the variance. With under FEW_DRAWS draws it is always that far.
# Both buy coverage on lognormal rows with width on milder ones: `benchmarks.coverage skewed`.
FARTHEST_UNSEEN, FEW_DRAWS = 15.0, 250.0
# The part of the kurtosis that skewness leaves: 0 for two values, 2/3 for normal ones, and about
# this much in a lognormal sample that lacks its tail.
TAIL_BEYOND_SKEW = 0.25


@subroutine
def cautious_variance(measured: float, normal: float, n: float) -> float:
    """A variance that rests on the fourth moments of `n` effective sampling units."""
    blend = (n * measured + PRIOR_ROWS * normal) / (n + PRIOR_ROWS)
    return max(measured, blend) * (1 + TAIL_ROWS / n)


@subroutine
def rare_error_reach(variance: Any, jump: Any, critical: float) -> Any:
    """How far a share may lie below its estimate when the errors are rare events of size `jump`.

    As in Wilson's interval, the variance is taken at the limit, so it holds even if none was seen.
    """
    half = critical * critical * jump / 2
    return half + (half * half + critical * critical * variance) ** 0.5


def unseen_square(kurtosis: Any, n: Any) -> Any:
    """The square of a row too rare for `n` draws to show, as a part of their sum of squares.

    The rows that carry a variance have squares of E v⁴ / E v² = kurtosis, and those that carry its
    sampling error E v⁶ / E v⁴, which is the kurtosis times more for lognormal squares. Only the
    kurtosis beyond 3 + 1.5·√(24/n) counts, which spares normal samples, and at most 2√n: a sample
    with more has drawn an extreme row, not missed one.
    """
    excess = np.fmin(np.fmax(kurtosis - 3 - 1.5 * np.sqrt(24 / n), 0.0), 2 * np.sqrt(n))
    further = np.fmin(np.fmax(kurtosis, FARTHEST_UNSEEN * FEW_DRAWS / n), FARTHEST_UNSEEN)
    return excess * further / n


def unseen_of_mean(mean: float, variance: float, n: float) -> float:
    """`unseen_square` for whole sampling units, from a mean of squares and its variance."""
    return float(unseen_square(1 + n * variance / mean / mean, n)) if mean > 0 else 0.0


def unseen_signal(powers: Sequence[Any], n: Any) -> Any:
    """`unseen_square` for a fitted or predicted value s, from Σ w²·sᵏ for k from 0 to 4.

    A rare dummy has a large kurtosis too, but nothing lies beyond it. So the square fades as the
    kurtosis nears its least value, the squared skewness plus one.
    """
    variance, third, fourth = _central_moments(*powers)
    with np.errstate(all="ignore"):
        kurtosis, skew = np.divide(fourth, variance) / variance, np.divide(third, variance)
        beyond = 1 - (skew * skew / variance + 1) / kurtosis
        return unseen_square(kurtosis, n) * np.fmin(np.fmax(beyond / TAIL_BEYOND_SKEW, 0.0), 1.0)


@subroutine
def with_unseen_row(
    low: float, high: float, estimate: float, alone: float, square: float, critical: float
) -> tuple[float, float]:
    """Limits for a ratio of two sums of squares, which unseen rows would pull towards `alone`.

    `alone` is the ratio of such a row by itself, and `square` is its part of the denominator.
    Rows worth a part a leave the estimate 1 / (1 + a) of its distance from `alone`.
    """
    gap, limit = estimate - alone, low if alone < estimate else high
    if square > 0 and gap * (limit - alone) > 0:
        usual = gap / (limit - alone) - 1
        limit = alone + gap / (1 + rare_error_reach((usual / critical) ** 2, square, critical))
    return min(low, limit), max(high, limit)


def few_rows_carry(squares: Any, fourths: Any, n: Any) -> Any:
    """Whether Σ w·v² rests on a few of `n` effective rows, given Σ w²·v⁴."""
    return squares * squares < fourths * np.minimum(MOST_CARRIERS, n / ROWS_PER_CARRIER)


def few_values_carry(values: Floats, counts: Floats | None) -> Any:
    """`few_rows_carry` for the variance of each column of values. NaN is missing."""
    present = ~np.isnan(values)
    counts = np.ones(len(values)) if counts is None else counts
    n, values = np.maximum(counts @ present, 1), np.where(present, values, 0.0)
    deviations = (values - counts @ values / n) * present
    squares = np.square(deviations / np.abs(deviations).max(axis=0).clip(1e-300))
    return few_rows_carry(counts @ squares, counts @ squares**2, n)


def is_two_valued(values: Floats) -> Any:
    """Along the last axis. A rare "yes" has a large kurtosis, but no tail that could be unseen."""
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    return ((values == low) | (values == high)).all(axis=-1)


@subroutine
def yes_no_jump(
    weight: float, first: float, second: float, third: float, fourth: float, total: float
) -> float:
    """`ShareVariance.jump` if the outcome takes just two values, else 0.

    The first five are Σ w²·dᵏ about any centre, and `total` is the effective n times Var(y). Two
    values are the one case in which kurtosis equals squared skewness plus one.
    """
    variance, third, fourth = _central_moments(weight, first, second, third, fourth)
    if variance <= 0:
        return 0.0
    skew = third / variance
    if fourth / variance > (skew * skew + variance) * (1 + 1e-6):
        return 0.0
    return float((skew * skew + 4 * variance) / total)


@subroutine
def _central_moments(
    weight: Any, first: Any, second: Any, third: Any, fourth: Any
) -> tuple[Any, Any, Any]:
    mean = first / weight
    variance = second / weight - mean * mean
    third = third / weight - mean * (3 * variance + mean * mean)
    fourth = fourth / weight - mean * (4 * third + mean * (6 * variance + mean * mean))
    return variance, third, fourth
