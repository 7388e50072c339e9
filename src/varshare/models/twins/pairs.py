"""Fisher's intraclass correlation, from two independent pieces: a pair's sum and its difference."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.design import effective_n
from varshare.inference.interval import Interval
from varshare.inference.intraclass import f_interval
from varshare.inference.mean_squares import MeanSquares, Tails, ratio_limits
from varshare.inference.tails import few_rows_carry, yes_no_jump
from varshare.summaries.pair_moments import DIFFERENCE, MIDPOINT, ONE, SQUARE, TOTALS, moved

FEWEST_PAIRS = 3


class TwinShare(NamedTuple):
    share: float
    raw: float
    interval: Interval | None
    classical_interval: Interval | None

    def complement(self) -> "TwinShare":
        robust, classical = (i and Interval(1 - i.high, 1 - i.low) for i in self[2:])
        return TwinShare(1 - self.share, 1 - self.raw, robust, classical)


class PairVariances(NamedTuple):
    """Of the complete pairs of one kind, or of the lone twins, in the unit of their sums."""

    weight: float
    effective_n: float
    mean: float
    between: float
    """The mean of 2·(midpoint − mean)², which is Var(y)·(1 + correlation)."""
    within: float
    """The mean of difference² / 2, which is Var(y)·(1 − correlation)."""
    inflation: tuple[float, float]
    """How much the two vary, over what normal values would give."""
    correlation: float
    """Between the two."""
    two_valued: bool = False

    @staticmethod
    def of(sums: Floats, mean: float | None = None) -> "PairVariances":
        """From one table of `PairMoments`, about its own mean unless another is given."""
        weight, squared_weight = float(sums[TOTALS, ONE]), float(sums[ONE, ONE])
        if weight == 0:
            return PairVariances(0.0, 0.0, 0.0, 0.0, 0.0, (1.0, 1.0), 0.0)
        mean = float(sums[TOTALS, MIDPOINT]) / weight if mean is None else mean
        table = moved(sums, -mean)
        square, difference = np.maximum(table[TOTALS, SQUARE:] / weight, 0.0).tolist()
        relative = np.zeros((2, 4))
        for row, (column, size) in enumerate(((SQUARE, square), (DIFFERENCE, difference))):
            relative[row, [ONE, column]] = (-1.0, 1 / size) if size else 0.0
        covariance = relative @ table[:TOTALS] @ relative.T / squared_weight
        (first, both), (_, second) = covariance.tolist()
        # Squares that are all alike leave only rounding, whose correlation means nothing.
        correlation = both / math.sqrt(first * second) if min(first, second) > 1e-9 else 0.0
        n, inflation = effective_n(weight, squared_weight), (first / 2, second / 2)
        between, within, two_valued = 2 * square, difference / 2, _is_two_valued(table)
        return PairVariances(weight, n, mean, between, within, inflation, correlation, two_valued)

    @property
    def variance(self) -> float:
        return (self.between + self.within) / 2

    @property
    def pair_correlation(self) -> float | None:
        """1 − Σ(y − y′)² / Σ[(y − ȳ)² + (y′ − ȳ)²]."""
        return 1 - self.within / self.variance if self.variance else None

    @property
    def few_pairs_carry(self) -> bool:
        n = self.effective_n
        return bool(few_rows_carry(n, n * (2 * max(self.inflation) + 1), n))


def _is_two_valued(table: Floats) -> bool:
    """From the powers of the twins' values, which are the midpoint ± half the difference."""
    one, midpoint, square, difference = table[:TOTALS].tolist()
    second, third = (row[SQUARE] + k * row[DIFFERENCE] / 4 for row, k in ((one, 1), (midpoint, 3)))
    fourth = square[SQUARE] + 1.5 * square[DIFFERENCE] + difference[DIFFERENCE] / 16
    return yes_no_jump(one[ONE], one[MIDPOINT], second, third, fourth, 1.0) > 0


def pair_share(pairs: PairVariances, level: float | None) -> TwinShare:
    """The share that pairs have in common. Its limits are those of a one-way design."""
    raw, n = pairs.pair_correlation, pairs.effective_n
    assert raw is not None
    share, between = max(raw, 0.0), pairs.between * n / (n - 1)
    if level is None:
        return TwinShare(share, raw, None, None)
    squares = MeanSquares.balanced([pairs.within, between], [n, n - 1], [2])
    tails = Tails(
        np.array([pairs.inflation[::-1]]),
        np.array([[n, n]]),
        np.array([pairs.correlation]),
        pairs.two_valued,
    )
    low, high = ratio_limits(squares, tails, np.eye(2)[1:], np.ones((1, 2)), level)[0, 0].tolist()
    classical = f_interval(between, pairs.within, n - 1, n, 2, level)
    return TwinShare(share, raw, Interval(low, high).holding(share), classical)
