"""Intervals for ratios of variance components, such as one component over their sum.

The components are rewritten as uncorrelated mean squares, which in a balanced design are those of
the analysis of variance. Each gets chi-square limits, on fewer degrees of freedom where its tails
are heavy. A ratio ρ is kept if the limits of numerator − ρ·denominator hold 0, and those come from
adding the mean squares' margins in quadrature (the method of variance estimates recovery).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from varshare.arrays import Floats
from varshare.inference.roots import find_root_in_kernel
from varshare.inference.tails import FEW_DRAWS, rare_error_reach, unseen_square
from varshare.runtime.compiled import kernel, subroutine

# A small sample seldom shows its tails. Until there are about PRIOR_LEVELS levels, a mean square is
# taken to vary PRIOR_INFLATION times as much as a normal one. More of either widens the intervals.
PRIOR_LEVELS = 60.0
PRIOR_INFLATION = 1.25
# Lognormal residuals have at least this part of their kurtosis as squared skewness, even once the
# means of small levels are taken out.
ONE_SIDED = 0.25


class MeanSquares(NamedTuple):
    """One row per outcome. Components run from the residual to the factor with fewest levels."""

    values: Floats
    degrees: Floats
    """Under normality."""
    to_variances: Floats
    """A unit lower triangle that turns the mean squares into the components."""

    @staticmethod
    def balanced(
        squares: Sequence[float], degrees: Sequence[float], rows: Sequence[int]
    ) -> "MeanSquares":
        """From one analysis of variance, whose factors have so many `rows` in each level."""
        per_level, to_variances = np.array([1, *rows]), np.eye(len(squares))
        to_variances[1:, 0] = -1 / per_level[1:]
        # An estimate below 0 counts as 0, so that a freak sample cannot shrink the interval.
        values = np.array([squares[0], max(squares[:2]), *squares[2:]]) / per_level
        return MeanSquares(values[None], np.array([degrees], np.float64), to_variances[None])

    @staticmethod
    def from_information(variances: Floats, information: Floats) -> "MeanSquares":
        """Factor the information as L′DL. Then L·variances are uncorrelated, with precisions D."""
        left, lower = information.copy(), np.zeros_like(information)
        precisions = np.empty_like(variances)
        for k in reversed(range(variances.shape[1])):
            precisions[:, k] = left[:, k, k]
            lower[:, k, : k + 1] = left[:, k, : k + 1] / left[:, k, k, None]
            left -= left[:, :, k, None] * lower[:, k, None, :]
        values = (lower @ variances[:, :, None])[:, :, 0]
        to_variances = np.zeros_like(lower)
        for k in range(variances.shape[1]):
            to_variances[:, k] = -(lower[:, k, None] @ to_variances)[:, 0]
            to_variances[:, k, k] = 1.0
        return MeanSquares(values, 2 * values**2 * precisions, to_variances)


class Tails(NamedTuple):
    """How the mean squares vary, as the sample's fourth moments show it. One row per outcome."""

    inflation: Floats
    """Each mean square's variance over what it would be for normal effects."""
    effective_n: Floats
    """The levels that `inflation` was measured on."""
    correlation: Floats
    """Between the first two mean squares, which share the residual's large values."""
    two_valued: Any = False
    """Whether the outcome is yes/no, and so has no tail beyond what was seen."""
    lopsided: Any = 1.0
    """The residuals' `lopsidedness`, where it was measured."""


class Bounded(NamedTuple):
    """Variances that are independent of the mean squares, and have limits of their own."""

    values: Floats
    lows: Floats
    highs: Floats


def measure_tails(within: Floats, sizes: Floats, factors: Sequence[tuple[Floats, Floats]]) -> Tails:
    """Arrays have a row per outcome. `sizes` are the rows in each level of the first factor.

    `within` holds those levels' sums of squared residuals. Each factor has a score for each level,
    and what the scores' variances are proportional to.
    """
    degrees = np.broadcast_to(np.maximum(sizes - 1, 0.0), within.shape)
    # Summing by level first allows for levels that are noisier than others.
    pieces = [(within, degrees, degrees), *((score**2, v, v**2) for score, v in factors)]
    inflation, effective_n = np.empty((2, len(within), len(pieces)))
    excesses = []
    for k, (squares, expected, normal) in enumerate(pieces):
        total, expected_total = squares.sum(axis=1), expected.sum(axis=1)
        excess = squares * (expected_total / np.where(total > 0, total, np.inf))[:, None]
        excess -= expected * (total > 0)[:, None]
        excesses.append(excess)
        inflation[:, k] = np.vecdot(excess, excess) / (2 * normal.sum(axis=1))
        effective_n[:, k] = expected_total**2 / np.vecdot(expected, expected)
    residual, first = excesses[:2]
    scale = np.sqrt(np.vecdot(residual, residual) * np.vecdot(first, first))
    return Tails(
        inflation, effective_n, np.vecdot(residual, first) / np.where(scale > 0, scale, np.inf)
    )


def lopsidedness(residuals: Floats, counts: Floats | None) -> Floats:
    """From 0 for tails that are alike on both sides to 1 for one long tail, along the last axis."""
    squares = residuals**2
    counted = squares if counts is None else squares * counts
    whole = counted.sum(axis=-1) * np.vecdot(counted, squares)
    part: Floats = np.vecdot(counted, residuals) ** 2 / np.where(whole > 0, whole, np.inf)
    return np.minimum(part / ONE_SIDED, 1.0)


def cautious_inflation(measured: Floats, effective_n: Floats, own_part: Floats) -> Floats:
    """`own_part` is how much of the mean square is its own effect: the rest averages out."""
    prior = 1 + (PRIOR_INFLATION - 1) * own_part**2
    # Dividing by the sample's own variance hides part of the scatter, even in normal samples.
    unbiased = np.maximum(measured * (effective_n + 2) / np.maximum(effective_n - 1, 1.0), 1.0)
    blend = (effective_n * unbiased + PRIOR_LEVELS * prior) / (effective_n + PRIOR_LEVELS)
    inflation: Floats = np.maximum(unbiased, blend)
    return inflation


def cautious_correlation(measured: Floats, effective_n: Floats) -> Floats:
    """It narrows an interval, so a small sample's counts for little."""
    return measured * effective_n / (effective_n + PRIOR_LEVELS)


def rise_with_unseen_level(
    rise: Floats, inflation: Floats, degrees: Floats, exposed: Floats, critical: float
) -> Floats:
    """How far a mean square may lie above its estimate, as a part of it, if a tail went unseen.

    Only its own effect is `exposed`. The rest is lower mean squares, which would rise along.
    """
    square = unseen_square(2 * inflation + 1, degrees) * exposed
    reach: Floats = rare_error_reach((rise / critical) ** 2, square, critical)
    return reach


def _residual_exposure(tails: Tails, degrees: Floats) -> Floats:
    """The part of the allowance for an unseen row that the residual's mean square needs.

    Few levels have wide limits already. Unless one tail is long, it is then enough to allow for an
    unseen level, as where outliers lie on both sides or a few levels are noisy.
    """
    inflation, levels = tails.inflation[:, 0], np.minimum(tails.effective_n[:, 0], degrees)
    by_row = unseen_square(2 * inflation + 1, degrees)
    by_level = unseen_square(2 * inflation * levels / degrees + 1, levels)
    spare = np.maximum(by_row - by_level, 0.0) / np.where(by_row > 0, by_row, 1.0)
    part: Floats = 1 - spare * (1 - tails.lopsided) * np.minimum(PRIOR_LEVELS / levels, 1.0)
    return part


def _with_residual_tail(tails: Tails, own_part: Floats) -> Floats:
    """The inflations, where few levels are taken to have any one long tail of the residuals.

    A skewed outcome skews its effects too, but under FEW_DRAWS levels seldom show it. Excess
    kurtosis enters a sum with the square of its part of the variance.
    """
    borrowed = 1 + (tails.inflation[:, :1] - 1) * np.reshape(tails.lopsided, (-1, 1)) * own_part**2
    part = np.minimum(FEW_DRAWS / tails.effective_n, 1.0)
    raised: Floats = tails.inflation + part * np.maximum(borrowed - tails.inflation, 0.0)
    return raised


def ratio_limits(
    squares: MeanSquares,
    tails: Tails,
    numerators: Floats,
    denominators: Floats,
    confidence_level: float,
    further: Bounded | None = None,
) -> Floats:
    """Outcomes by ratios by (low, high), within 0 to 1. A ratio is a row of weights in each.

    The weights run over the components, and then over any `further` variances.
    """
    terms = squares.to_variances * squares.values[:, None, :]
    own_part = np.clip(terms.sum(axis=2) / np.where(squares.values > 0, squares.values, 1.0), 0, 1)
    degrees = np.maximum(squares.degrees, 1.0)
    # A square on one degree of freedom is as skewed as heavy tails could make it look.
    half = (
        np.maximum(degrees / cautious_inflation(tails.inflation, tails.effective_n, own_part), 1.0)
        / 2
    )
    tail = (1 - confidence_level) / 2
    falls, rises = 1 - half / gammaincinv(half, 1 - tail), half / gammaincinv(half, tail) - 1
    exposed = own_part * ~np.reshape(tails.two_valued, (-1, 1))
    exposed[:, 0] *= _residual_exposure(tails, degrees[:, 0])
    suspected = _with_residual_tail(tails, own_part)
    rises = rise_with_unseen_level(rises, suspected, degrees, exposed, -float(ndtri(tail)))
    correlation = cautious_correlation(tails.correlation, tails.effective_n[:, 1])
    limits = np.empty((len(terms), len(numerators), 2))
    size = terms.shape[1]
    above, below = numerators[:, :size] @ terms, denominators[:, :size] @ terms
    if further is not None:
        # Margins are relative, so an estimate of 0 is raised by a negligible part of its limit.
        values = np.maximum(further.values, 1e-12 * further.highs + 1e-300)
        above = np.concatenate([above, numerators[:, size:] * values[:, None]], axis=2)
        below = np.concatenate([below, denominators[:, size:] * values[:, None]], axis=2)
        falls = np.hstack([falls, 1 - further.lows / values])
        rises = np.hstack([rises, further.highs / values - 1])
    _invert(above, below, falls, rises, correlation, limits)
    return limits


@kernel
def _invert(
    above: Floats, below: Floats, falls: Floats, rises: Floats, correlation: Floats, limits: Floats
) -> None:
    for i in range(len(above)):
        for r in range(above.shape[1]):
            part = whole = 0.0
            for k in range(above.shape[2]):
                part, whole = part + above[i, r, k], whole + below[i, r, k]
            estimate = min(max(part / whole, 0.0), 1.0)
            for side in range(2):
                given = (above[i, r], below[i, r], falls[i], rises[i], correlation[i], 1 - 2 * side)
                kept = (estimate, _excess(estimate, given))
                bound = (float(side), _excess(float(side), given))
                if not bound[1] > 0:
                    limits[i, r, side] = side
                elif kept[1] >= 0:
                    limits[i, r, side] = estimate
                else:
                    limits[i, r, side] = find_root_in_kernel(
                        _excess, given, kept, bound, 1e-15 * whole
                    )


@subroutine
def _excess(ratio: float, given: Any) -> float:
    """The lower limit of ±(numerator − ratio·denominator). Above 0, it refutes the ratio."""
    above, below, falls, rises, correlation, sign = given
    total = spread = previous = 0.0
    for k in range(len(above)):
        term = (above[k] - ratio * below[k]) * sign
        margin = term * (falls[k] if term > 0 else rises[k])
        total += term
        spread += margin * (margin + (k == 1) * 2 * correlation * previous)
        previous = margin
    return total - math.sqrt(max(spread, 0.0))
