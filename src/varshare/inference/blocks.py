"""How long the memory of a series is, and into how many blocks it can be cut.

Blocks of L rows miss the covariance across their edges, which is about Γ / L of the variance for
Γ = Σ |k|·ρ_k / Σ ρ_k. Longer blocks are fewer, so their variance is noisier. The two errors balance
at L ∝ (n·Γ²)^⅓.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.inference.quantiles import student
from varshare.inference.serial import LEAST_CORRELATION, serial_score
from varshare.summaries.totals import LevelTotals

Fitted = Callable[[Batch], tuple[Floats, Floats]]
"""A batch's centred signal and its residual, in one unit of order 1, with a row for each fit."""

# An interval needs longer blocks than the best estimate of a variance does. These constants are
# what `python -m benchmarks.coverage series` needs, from AR(0.5) up to random walks.
LENGTHENING, FEWEST_BLOCKS = 1.5, 3
# A fit takes the slowest drift out of a random walk, which leaves residuals that seem to allow
# up to the first of these many blocks. The walk itself seldom allows the second.
WALK_RESIDUAL_BLOCKS, WALK_BLOCKS = 10, 5
# In a walk of n rows, neighbours' correlation seldom falls short of 1 by more than this over n, or
# by the next with errors of measurement. Rougher noise gets more blocks: its slow part most often
# comes from sorting by a column that is not used.
WALK_ROUGHNESS, MEASUREMENT, FEWEST_FOR_ROUGH = 30, 0.2, 6
# A drifting spread, or a drifting predictor, would otherwise leave no degrees of freedom.
FEWEST_FOR_SQUARES = 10
# More would cost memory, and leave the interval as it is.
MOST_BLOCKS = 2_000
# The levels at which memory is believed: between neighbouring cells, and between runs of them.
NEAR_LEVEL, FAR_LEVEL, RUN_CELLS, FEWEST_RUNS = 0.02, 0.001, 4, 24
ERROR, PRODUCT, NOISE, SIGNAL, OUTCOME = range(5)


class CellSums(NamedTuple):
    """Of v = (1, e, s·e, e², s², s + e) for the signal s and the residual e of each fit."""

    totals: LevelTotals
    """Of the rows, and then of w·v, within each cell."""
    firsts: Floats
    seconds: Floats
    """Σ w²·v and Σ w²·v²."""

    @staticmethod
    def of(fitted: Fitted, batch: Batch) -> "CellSums":
        assert batch.cluster is not None
        (s, e), ones = fitted(batch), np.ones(batch.rows)
        v = np.vstack([ones, e, s * e, e * e, s * s, s + e])
        counts, weights, squared = (
            ones if w is None else w
            for w in (batch.counts, batch.case_weights, batch.squared_weights)
        )
        totals = LevelTotals(*batch.cluster, np.vstack([counts, v * weights]))
        return CellSums(totals, v @ squared, (v * v) @ squared)

    def means(self, kind: int) -> Floats:
        """Of one quantity, such as `ERROR`: a row for each fit, and a column for each cell."""
        _, weights, *totals = self.totals.table[self.totals.table[:, 0] > 0].T
        return np.reshape(totals, (OUTCOME + 1, -1, len(weights)))[kind] / weights  # type: ignore[no-any-return]


class Memory(NamedTuple):
    blocks: int
    effective_n: float
    """The independent rows that would fix the residuals' mean as well as these do."""
    wanders: bool
    """Whether the outcome and the residuals both look like random walks."""


def memory_of(sums: CellSums, has_trend: bool, is_fit: bool) -> Memory | None:
    """None where the rows behave as independent ones.

    A signal that `has_trend` follows the clock, so its drift is no sampling error. One that
    `is_fit` to these very rows may have followed the drift of their noise.
    """
    table = sums.totals.table
    rows, weights, *totals = table[table[:, 0] > 0].T
    means = np.sum(totals, axis=1) / weights.sum()
    series = totals - means[:, None] * weights
    squares = sums.seconds[1:] - means * (2 * sums.firsts[1:] - means * sums.firsts[0])
    squares *= squares > 1e-12 * sums.seconds[1:]

    def cuts(kind: int, level: float) -> list[_Cut]:
        places = np.arange(len(series)).reshape(OUTCOME + 1, -1)[kind]
        return [
            cut
            for i in places
            if squares[i]
            for cut in _cuts(series[i], squares[i], rows.sum(), level)
        ]

    errors = cuts(ERROR, NEAR_LEVEL)
    of_squares = cuts(NOISE, FAR_LEVEL) + ([] if has_trend else cuts(SIGNAL, FAR_LEVEL))
    counts = [
        max(cut.blocks, FEWEST_BLOCKS if cut.is_smooth else FEWEST_FOR_ROUGH)
        for cut in errors + cuts(PRODUCT, FAR_LEVEL)
    ]
    counts += [max(cut.blocks, FEWEST_FOR_SQUARES) for cut in of_squares]
    if not counts:
        return None
    blocks = min(round(min(counts)), len(rows), MOST_BLOCKS)
    may_wander = is_fit and any(
        cut.is_smooth and cut.blocks < WALK_RESIDUAL_BLOCKS for cut in errors
    )
    wanders = may_wander and any(cut.blocks < WALK_BLOCKS for cut in cuts(OUTCOME, FAR_LEVEL))
    if wanders:
        blocks = 2  # No blocks of a walk are independent. Two leave the least to lean on.
    effect = max((cut.design_effect for cut in errors), default=1.0)
    return Memory(blocks, max(float(rows.sum()) / effect, 2.0), wanders)


class _Cut(NamedTuple):
    blocks: float
    design_effect: float
    is_smooth: bool = False
    """Whether neighbours are as alike as those of a random walk."""


def _cuts(totals: Floats, squares: float, rows: float, level: float) -> Iterator[_Cut]:
    """What one quantity's totals in the cells call for, given its rows' own `squares`."""
    # The rows of one cell can be alike even if the cells are not.
    within, scatter = float(totals @ totals / squares), float(np.linalg.norm(totals**2) / squares)
    if within - 1 > max(2 * LEAST_CORRELATION, student(1 - level, np.inf) * scatter / 2):
        yield _Cut(len(totals), within)
    correlation = float(totals[1:] @ totals[:-1]) / squares * len(totals) / rows
    is_smooth = 1 - correlation < max(WALK_ROUGHNESS / rows, MEASUREMENT)
    while True:
        if serial_score(totals, level, least=0.0) > 1:
            span, reach = _autocorrelation_time(totals)
            length = max(LENGTHENING * (len(totals) * reach**2) ** (1 / 3), 1.0)
            if (effect := span * float(totals @ totals) / squares) > 1 + 2 * LEAST_CORRELATION:
                yield _Cut(len(totals) / length, effect, is_smooth)
        # Joining cells into runs brings out a memory that is weak but long.
        totals, level = np.add.reduceat(totals, np.arange(0, len(totals), RUN_CELLS)), FAR_LEVEL
        if len(totals) < FEWEST_RUNS:
            return


def _autocorrelation_time(values: Floats) -> tuple[float, float]:
    """Σ ρ_k and Γ, over the initial sequence of pairs of lags that is positive and falling
    (Geyer 1992). The values have a mean of 0."""
    n = len(values)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(values, 2 * n)) ** 2)[: n - n % 2]
    pairs = (covariances / covariances[0]).reshape(-1, 2)
    sums = pairs.sum(axis=1)
    falling = np.minimum.accumulate(sums).clip(0)
    correlations = (pairs * (falling / np.where(sums > 0, sums, 1.0))[:, None]).ravel()
    span = max(2 * correlations.sum() - 1, 1.0)
    return span, max(2 * correlations @ np.arange(len(correlations)), 0.0) / span


def cuts_for(blocks: int, cell_cuts: Floats, rows: Floats) -> Floats:
    """Those of the cuts between cells that make blocks of most nearly equal rows."""
    before = np.cumsum(rows)[: len(cell_cuts)]
    if blocks > len(cell_cuts):
        return cell_cuts
    wanted = np.arange(1, blocks) * (rows.sum() / blocks)
    nearest: Codes = np.searchsorted((before[1:] + before[:-1]) / 2, wanted)
    return np.unique(cell_cuts[nearest])
