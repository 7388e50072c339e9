"""The first four moments of an outcome within each group."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.runtime.compiled import kernel
from varshare.runtime.intrinsics import add_four, prefetch
from varshare.summaries.powers import recentre

# One row per group. d is a value's distance from the group's anchor, which is the first value seen,
# so no digits are lost to an offset. Powers 1 to 4 carry the squared mass, as an interval needs.
# Only weighted tables have the last four columns; elsewhere they would repeat others.
COUNT, ANCHOR, Q1, Q2, Q3, Q4, Q0, M0, M1, M2 = range(10)
PLAIN_POWERS = np.array([0, 1, 1, 2, 3, 4])
WEIGHTED_POWERS = np.array([*PLAIN_POWERS, 0, 0, 1, 2])
LOOK_AHEAD = 32


@kernel
def _add_rows(
    sums: Floats,
    codes: Codes,
    values: Floats,
    scale: float,
    weighing: tuple[Floats, Floats, Floats] | None,
) -> None:
    rows, width = len(codes), sums.shape[1]
    far = len(sums) > 1 << 13
    for row in range(rows):
        if far and row + LOOK_AHEAD < rows:
            prefetch(sums, width * codes[row + LOOK_AHEAD])
            prefetch(sums, width * codes[row + LOOK_AHEAD] + width - 1)
        group, value = np.uint64(codes[row]), values[row] * scale
        if value != value:  # Only a role that keeps its missing values has any.
            continue
        if sums[group, COUNT] == 0:
            sums[group, ANCHOR] = value
        d = value - sums[group, ANCHOR]
        count, term, dd, start = 1.0, d, d * d, width * codes[row]
        if weighing is not None:
            count, mass, squared_mass = weighing[0][row], weighing[1][row], weighing[2][row]
            term = squared_mass * d
            add_four(sums, start + Q0, (squared_mass, mass, mass * d, mass * dd))
        sums[group, COUNT] += count
        add_four(sums, start + Q1, (term, term * d, term * dd, term * d * dd))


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
        codes, size = batch.groups[by][0]
        mass, squared_mass, weighing = batch.mass, batch.squared_mass, None
        if mass is not None and squared_mass is not None:
            counts = np.ones(batch.rows) if batch.counts is None else batch.counts
            counts.flags.writeable = False
            weighing = (counts, mass, squared_mass)
        if summary is None:
            width = len(PLAIN_POWERS if weighing is None else WEIGHTED_POWERS)
            summary = GroupMoments(np.zeros((size, width)), batch.units[y])
        summary._make_room(size, batch.units[y])
        _add_rows(summary.sums, codes, batch.column(y), 1 / (summary.unit or 1.0), weighing)
        return summary

    def merge(self, other: "GroupMoments") -> "GroupMoments":
        self._make_room(len(other.sums), other.unit)
        _add_table(self.sums, other._in_unit(self.unit))
        return self

    def _make_room(self, size: int, unit: float) -> None:
        if unit > self.unit:
            self.sums, self.unit = self._in_unit(unit), unit
        if size > len(self.sums):
            grown = np.zeros((max(size, len(self.sums) * 3 // 2), self.sums.shape[1]))
            grown[: len(self.sums)] = self.sums
            self.sums = grown

    def _in_unit(self, unit: float) -> Floats:
        if unit == self.unit:
            return self.sums
        factors: Floats = (self.unit / unit) ** WEIGHTED_POWERS[: self.sums.shape[1]]
        return self.sums * factors

    def per_group(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each code's count, mass, mean and squared deviations, in `unit`; zeros where empty.

        The means are distances from `origin`, which keeps their digits under a large offset.
        """
        sums = self.sums
        mass, first, second = (M0, M1, M2) if sums.shape[1] > Q0 else (COUNT, Q1, Q2)
        used = sums[:, COUNT] > 0
        step = np.divide(sums[:, first], sums[:, mass], out=np.zeros(len(sums)), where=used)
        means = np.where(used, (sums[:, ANCHOR] - self.origin) + step, 0.0)
        squares = np.maximum(sums[:, second] - step * sums[:, first], 0.0)
        return sums[:, COUNT], sums[:, mass], means, squares

    @property
    def origin(self) -> float:
        """A value of the outcome, in `unit`."""
        counts = self.sums[:, COUNT]
        return float(self.sums[0 if counts[0] else (counts > 0).argmax(), ANCHOR])
