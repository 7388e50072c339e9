"""A fit's signal s and residual e, summed within short stretches of time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.runtime.compiled import summing_kernel

Fitted = Callable[[Batch], tuple[Floats, Floats]]
"""A batch's centred signal and its residual, in one unit of order 1, with a row for each fit."""

# The quantities v are e, s·e, e², s², s + e, s and 1.
ERROR, PRODUCT, NOISE, SIGNAL, OUTCOME, FIT, ONE = range(7)
# Residuals this small beside the signal are rounding.
ROUNDING = 1e-6


class CellSums(NamedTuple):
    rows: Floats
    """In each cell, with their repeats."""
    totals: Floats
    """Σ w·v: fits by cells by quantities."""
    powers: Floats
    """Fits by (Σ w²·v, Σ w²·v²) by quantities."""

    @staticmethod
    def of(signal: Floats, residual: Floats, batch: Batch) -> "CellSums":
        """The batch's clusters are the cells."""
        assert batch.cluster is not None
        (codes, cells), fits, weights = batch.cluster, len(signal), batch.weighing
        sums = CellSums(
            np.zeros(cells), np.zeros((fits, cells, ONE + 1)), np.zeros((fits, 2, ONE + 1))
        )
        for s, e, totals, powers in zip(signal, residual, *sums[1:], strict=True):
            sums.rows[:] = 0.0
            _add(
                codes,
                np.ascontiguousarray(s),
                np.ascontiguousarray(e),
                weights,
                sums.rows,
                totals,
                powers,
            )
        return sums

    def in_blocks(self, starts: Codes) -> "CellSums":
        """With the cells joined, from each of these on."""
        rows, totals = np.add.reduceat(self.rows, starts), np.add.reduceat(self.totals, starts, 1)
        return CellSums(rows, totals, self.powers)

    def centred(self) -> tuple[Floats, Floats, Floats]:
        """For the cells that have any: the rows, and by quantity and fit, Σ w·(v − v̄) in each cell
        and Σ w²·(v − v̄)² over all. That is 0 where the quantity is constant or only rounding."""
        totals = self.totals[:, self.rows > 0].transpose(2, 0, 1).copy()
        (firsts, seconds), whole = self.powers.transpose(1, 2, 0), totals.sum(axis=2)
        means = whole / whole[ONE]
        squares = seconds - means * (2 * firsts - means * firsts[ONE])
        squares *= squares > 1e-12 * seconds
        squares[: NOISE + 1] *= whole[NOISE] > ROUNDING**2 * whole[SIGNAL]
        return self.rows[self.rows > 0], totals - means[:, :, None] * totals[ONE], squares

    @property
    def squared_weight(self) -> float:
        return float(self.powers[0, 0, ONE])

    @property
    def weights(self) -> Floats:
        """Of the cells that have rows."""
        return self.totals[0, self.rows > 0, ONE]


@summing_kernel
def _add(
    codes: Codes,
    signal: Floats,
    residual: Floats,
    weights: tuple[Floats, ...],
    rows: Floats,
    totals: Floats,
    powers: Floats,
) -> None:
    """A run of rows in one cell is summed at once."""
    (counts, case, squared), start = weights, 0
    for end in range(1, len(codes) + 1):
        if end < len(codes) and codes[end] == codes[start]:
            continue
        n = w1 = we = wse = wee = wss = ws = q1 = qe = qse = qee = qss = qs = 0.0
        qsese = qeeee = qssss = 0.0
        for i in range(np.uint64(start), np.uint64(end)):
            s, e, w, q = signal[i], residual[i], case[i], squared[i]
            se, ee, ss = s * e, e * e, s * s
            n, w1, ws, we = n + counts[i], w1 + w, ws + w * s, we + w * e
            wse, wee, wss = wse + w * se, wee + w * ee, wss + w * ss
            q1, qs, qe = q1 + q, qs + q * s, qe + q * e
            qse, qee, qss = qse + q * se, qee + q * ee, qss + q * ss
            qsese, qeeee, qssss = qsese + q * se * se, qeeee + q * ee * ee, qssss + q * ss * ss
        own, firsts = (we, wse, wee, wss, ws + we, ws, w1), (qe, qse, qee, qss, qs + qe, qs, q1)
        seconds = (qee, qsese, qeeee, qssss, qss + 2 * qse + qee, qss, q1)
        rows[codes[start]] += n
        for k in range(ONE + 1):
            totals[codes[start], k] += own[k]
            powers[0, k] += firsts[k]
            powers[1, k] += seconds[k]
        start = end
