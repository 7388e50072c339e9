"""The first four moments of an outcome within each group."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.runtime.compiled import kernel
from varshare.runtime.intrinsics import add_four, prefetch
from varshare.summaries.powers import recentre
from varshare.summaries.totals import with_rows

# One row per group. d is a value's distance from the group's anchor, which is the first value seen,
# so no digits are lost to an offset. Powers 1 to 4 carry the squared weight, as an interval needs.
# Only weighted tables have the last four columns; elsewhere they would repeat others.
COUNT, ANCHOR, Q1, Q2, Q3, Q4, Q0, M0, M1, M2 = range(10)
PLAIN_POWERS = np.array([0, 1, 1, 2, 3, 4])
WEIGHTED_POWERS = np.array([*PLAIN_POWERS, 0, 0, 1, 2])
# A table of more cells than this has left the cache, so its rows are fetched ahead.
FAR_CELLS, LOOK_AHEAD = 50_000, 32


Weighing = tuple[Floats, Floats, Floats] | None


@kernel
def _add_rows(
    sums: Floats,
    codes: Codes,
    values: Floats,
    scale: float,
    weighing: Weighing,
    across: tuple[int, int] | None,
) -> None:
    """`across` is the number of outcomes and the distance between their rows; None for one.

    `sums` is the table laid flat.
    """
    rows, u = len(codes), np.uint64  # Unsigned places skip the test for negative ones.
    outcomes, stride = (1, 1) if across is None else across
    width = Q0 if weighing is None else M2 + 1
    far = across is None and len(sums) > FAR_CELLS
    for row in range(rows):
        if far and row + LOOK_AHEAD < rows:
            prefetch(sums, width * codes[row + LOOK_AHEAD])
            prefetch(sums, width * codes[row + LOOK_AHEAD] + width - 1)
        first, count, weight, squared_weight = codes[row] * outcomes, 1.0, 1.0, 1.0
        if weighing is not None:
            count, weight, squared_weight = weighing[0][row], weighing[1][row], weighing[2][row]
        for outcome in range(outcomes):
            start, value = width * (first + outcome), values[u(row * stride + outcome)] * scale
            if across is not None:  # The processor does not foresee the jump to another row.
                prefetch(values, (row + 2) * stride + outcome)
            if value != value:  # Only a role that keeps its missing values has any.
                continue
            if sums[u(start + COUNT)] == 0:
                sums[u(start + ANCHOR)] = value
            d = value - sums[u(start + ANCHOR)]
            term, dd = squared_weight * d, d * d
            sums[u(start + COUNT)] += count
            add_four(sums, start + Q1, (term, term * d, term * dd, term * d * dd))
            if weighing is not None:
                add_four(sums, start + Q0, (squared_weight, weight, weight * d, weight * dd))


def _weighing(batch: Batch) -> Weighing:
    return None if batch.case_weights is None else batch.weighing


def _empty_sums(size: int, weighing: Weighing) -> Floats:
    return np.zeros((size, len(PLAIN_POWERS if weighing is None else WEIGHTED_POWERS)))


@kernel
def _add_table(sums: Floats, other: Floats) -> None:
    weighted = sums.shape[1] > Q0
    for g in range(len(other)):
        if other[g, COUNT] == 0:
            continue
        if sums[g, COUNT] == 0:
            sums[g, ANCHOR] = other[g, ANCHOR]
        step = sums[g, ANCHOR] - other[g, ANCHOR]
        q0 = other[g, Q0 if weighted else COUNT]
        q1, q2, q3, q4 = recentre(q0, other[g, Q1], other[g, Q2], other[g, Q3], other[g, Q4], step)
        sums[g, COUNT] += other[g, COUNT]
        sums[g, Q1] += q1
        sums[g, Q2] += q2
        sums[g, Q3] += q3
        sums[g, Q4] += q4
        if weighted:
            m1, m2, _, _ = recentre(other[g, M0], other[g, M1], other[g, M2], 0.0, 0.0, step)
            sums[g, Q0] += q0
            sums[g, M0] += other[g, M0]
            sums[g, M1] += m1
            sums[g, M2] += m2


@dataclass
class GroupMoments:
    """A table with one row of sums per group code, in multiples of `unit`."""

    sums: Floats
    unit: float

    @staticmethod
    def add(summary: "GroupMoments | None", batch: Batch, y: str, by: str) -> "GroupMoments":
        """Add a batch's role `y`, grouped by its role `by`. Suits `Table.fold`."""
        (codes, size), weighing = batch.groups[by][0], _weighing(batch)
        if summary is None:
            summary = GroupMoments(_empty_sums(size, weighing), batch.units[y])
        summary.make_room(size, batch.units[y])
        scale = 1 / (summary.unit or 1.0)
        _add_rows(summary.sums.reshape(-1), codes, batch.column(y), scale, weighing, None)
        return summary

    @staticmethod
    def of_each(outcomes: Floats, groups: Groups, batch: Batch) -> "GroupMoments":
        """For a matrix of values not far from 1. Each group has a run of rows, one per outcome."""
        weighing, (rows, count) = _weighing(batch), outcomes.shape
        sums = _empty_sums(count * groups.size, weighing)
        if outcomes.strides[1] != outcomes.itemsize:
            outcomes = np.ascontiguousarray(outcomes)
        stride = outcomes.strides[0] // outcomes.itemsize
        span = (rows - 1) * stride + count
        values = as_strided(outcomes, (span,), (outcomes.itemsize,), writeable=False)
        _add_rows(sums.reshape(-1), groups.codes, values, 1.0, weighing, (count, stride))
        return GroupMoments(sums, 1.0)

    def merge(self, other: "GroupMoments") -> "GroupMoments":
        self.make_room(len(other.sums), other.unit)
        _add_table(self.sums, other.in_unit(self.unit))
        return self

    def make_room(self, size: int, unit: float) -> None:
        if unit > self.unit:
            self.sums, self.unit = self.in_unit(unit), unit
        self.sums = with_rows(self.sums, size)

    def in_unit(self, unit: float) -> Floats:
        if unit == self.unit:
            return self.sums
        factors: Floats = (self.unit / unit) ** WEIGHTED_POWERS[: self.sums.shape[1]]
        return self.sums * factors

    def per_group(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each code's count, weight, mean and squared deviations, in `unit`; zeros where empty.

        The means are distances from `origin`, which keeps their digits under a large offset.
        """
        sums = self.sums
        weight, first, second = (M0, M1, M2) if sums.shape[1] > Q0 else (COUNT, Q1, Q2)
        used = sums[:, COUNT] > 0
        step = np.divide(sums[:, first], sums[:, weight], out=np.zeros(len(sums)), where=used)
        means = np.where(used, (sums[:, ANCHOR] - self.origin) + step, 0.0)
        squares = np.maximum(sums[:, second] - step * sums[:, first], 0.0)
        return sums[:, COUNT], sums[:, weight], means, squares

    @property
    def origin(self) -> float:
        """A value of the outcome, in `unit`."""
        counts = self.sums[:, COUNT]
        return float(self.sums[0 if counts[0] else (counts > 0).argmax(), ANCHOR])
