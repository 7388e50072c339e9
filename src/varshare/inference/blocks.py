"""How long the memory of a series is, and into how many blocks it can be cut.

Blocks of L rows miss the covariance across their edges, which is about Γ / L of the variance for
Γ = Σ |k|·ρ_k / Σ ρ_k. Longer blocks are fewer, so their variance is noisier. The two errors balance
at L ∝ (n·Γ²)^⅓.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.inference.quantiles import student
from varshare.inference.serial import LEAST_CORRELATION, serial_score
from varshare.summaries.cell_sums import ERROR, FIT, NOISE, OUTCOME, PRODUCT, SIGNAL, CellSums

# An interval needs longer blocks than the best estimate of a variance does. These constants are
# what `python -m benchmarks.coverage series` needs, from AR(0.5) up to random walks.
LENGTHENING = 1.5
# The slow part of the noise most often comes from sorting by a column that is not used. Fewer
# blocks are for noise that is smooth, or that could be mistaken for a signal which drifts too.
FEWEST_BLOCKS, FEWEST_IF_DRIFTING = 6, 4
# A fit takes the slowest drift out of a random walk, which leaves residuals that seem to allow
# up to the first of these many blocks. The walk itself seldom allows the second.
DRIFT_BLOCKS, WALK_BLOCKS = 10, 5
# Neighbours in a walk are correlated more than this, unless its errors of measurement are large.
SMOOTH = 0.75
# A drifting spread, or a drifting predictor, would otherwise leave no degrees of freedom.
FEWEST_FOR_SQUARES = 10
# More would cost time, and narrow the interval by under 1%.
MOST_BLOCKS = 500
# The levels at which memory is believed: between neighbouring cells, and between runs of them.
NEAR_LEVEL, FAR_LEVEL, RUN_CELLS, FEWEST_RUNS = 0.02, 0.001, 4, 24


class Memory(NamedTuple):
    blocks: int
    effective_n: float
    """The independent rows that would fix the residuals' mean as well as these do."""
    wanders: bool
    """Whether the outcome and the residuals both look like random walks."""


def memory_of(sums: CellSums, has_trend: bool) -> Memory | None:
    """None where the rows behave as independent ones.

    A signal that `has_trend` follows the clock, so its drift is no sampling error.
    """
    rows, series, squares = sums.centred()

    def cuts(kind: int, level: float) -> list[_Cut]:
        fits = zip(series[kind], squares[kind], strict=True)
        return [cut for totals, own in fits if own for cut in _cuts(totals, own, rows.sum(), level)]

    def drifts(kind: int, blocks: int) -> bool:
        return any(cut.blocks < blocks for cut in cuts(kind, NEAR_LEVEL))

    errors = cuts(ERROR, NEAR_LEVEL)
    of_squares = cuts(NOISE, FAR_LEVEL) + ([] if has_trend else cuts(SIGNAL, FAR_LEVEL))
    if not (linear := errors + cuts(PRODUCT, FAR_LEVEL)) and not of_squares:
        return None
    is_smooth = any(map(_is_smooth, series[ERROR]))
    is_slow = any(cut.blocks < DRIFT_BLOCKS for cut in errors)
    may_drift = is_slow and (is_smooth or drifts(FIT, DRIFT_BLOCKS))
    fewest = FEWEST_IF_DRIFTING if may_drift else FEWEST_BLOCKS
    counts = [max(cut.blocks, fewest) for cut in linear]
    counts += [max(cut.blocks, FEWEST_FOR_SQUARES) for cut in of_squares]
    blocks = min(round(min(counts)), len(rows), MOST_BLOCKS)
    may_be_unrelated = is_smooth or not all(map(_explains_steps, series[FIT], series[ERROR]))
    if wanders := may_drift and may_be_unrelated and drifts(OUTCOME, WALK_BLOCKS):
        blocks = 2  # No blocks of a walk are independent. Two leave the least to lean on.
    effect = max((cut.design_effect for cut in errors), default=1.0)
    return Memory(blocks, max(float(rows.sum()) / effect, 2.0), wanders)


def _is_smooth(values: Floats) -> bool:
    return bool(values[1:] @ values[:-1] > SMOOTH * (values @ values))


def _explains_steps(signal: Floats, residual: Floats) -> bool:
    """Whether the signal clearly explains the outcome's steps, as no unrelated walk does."""
    products = np.diff(signal) * np.diff(signal + residual)
    # Errors of measurement enter two steps each, which raises this variance by up to a half.
    spread = np.sqrt(1.5 * products @ products)
    return bool(products.sum() > student(1 - FAR_LEVEL, np.inf) * spread)


class _Cut(NamedTuple):
    blocks: float
    design_effect: float


def _cuts(totals: Floats, squares: float, rows: float, level: float) -> Iterator[_Cut]:
    """What one quantity's totals in the cells call for, given its rows' own `squares`."""
    # The rows of one cell can be alike even if the cells are not.
    within, scatter = float(totals @ totals / squares), float(np.linalg.norm(totals**2) / squares)
    if within - 1 > max(2 * LEAST_CORRELATION, student(1 - level, np.inf) * scatter / 2):
        yield _Cut(len(totals), within)
    while True:
        if serial_score(totals, level, least=0.0) > 1:
            span, reach = _autocorrelation_time(totals)
            length = max(LENGTHENING * (len(totals) * reach**2) ** (1 / 3), 1.0)
            if (effect := span * float(totals @ totals) / squares) > 1 + 2 * LEAST_CORRELATION:
                yield _Cut(len(totals) / length, effect)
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
