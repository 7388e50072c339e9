"""The independent units of a design, as a batch with the roles `cell`, `given` and `y`."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only, row_codes
from varshare.summaries.group_moments import COUNT, Q1, Q2, Q3, Q4, GroupMoments
from varshare.summaries.powers import recentre
from varshare.summaries.scale import from_first, row_units


def equivalent_rows(moments: GroupMoments) -> Batch:
    """Three rows for each cell, with fractional counts, that have its first four moments.

    No figure needs more of the rows than those. One lies at the mean. With the central moments m,
    the other two are the roots of e² − (m₃/m₂)·e + (m₃/m₂)² − m₄/m₂.
    """
    count, _, means, squares = moments.per_group()
    cells = np.flatnonzero(count)
    count, squares = count[cells], squares[cells]
    powers = moments.sums[cells][:, [COUNT, Q1, Q2, Q3, Q4]].tolist()
    third, fourth = np.transpose([recentre(n, a, b, c, d, a / n)[2:] for n, a, b, c, d in powers])
    # A cell whose fourth powers have left the range of a float has no spread that could matter.
    spread = (squares > 0) & (fourth > 0)
    divisor = np.where(spread, squares, 1.0)
    centre = third * spread / divisor
    reach = np.sqrt(np.where(spread, np.maximum(fourth / divisor - centre**2, squares / count), 1))
    half_gap = np.sqrt(reach**2 + centre**2 / 4)
    points = centre / 2 + np.array([-half_gap, half_gap])
    counts = squares * spread / (2 * half_gap * abs(points))
    values = means[cells] + np.vstack([points * spread, np.zeros(len(cells))])
    counts = np.vstack([counts, count - counts.sum(axis=0)])
    numbers = {"y": [read_only(values.ravel())], "counts": [read_only(counts.ravel())]}
    groups = {"cell": [Groups(read_only(np.tile(cells, 3)), len(moments.sums))]}
    return Batch(3 * len(cells), numbers, groups, {}, {"y": 1.0})


def stacked(wide: Batch) -> Batch:
    """A row for each value of the outcome's columns, whose place is a last factor in `x`.

    The role `row` has the row that it came from, which is the subject unless one is named.
    """
    values = wide.matrix("y")
    row, column = np.nonzero(~np.isnan(values))
    others = {role: blocks for role, blocks in wide.numbers.items() if role != "y"}
    long = replace(wide, numbers=others).take(row).with_column("y", values[row, column])
    long.groups["x"] = [*long.groups.get("x", ()), Groups(column, values.shape[1])]
    long.groups["row"] = [Groups(row, wide.rows)]
    long.groups.setdefault("unit", long.groups["row"])
    return long


class Subjects(NamedTuple):
    """Rows in memory, by the subject that they belong to."""

    batch: Batch
    codes: Codes
    member: Codes
    """One row of each subject."""

    @staticmethod
    def of(batch: Batch) -> "Subjects":
        subjects, _ = batch.groups["unit"][0].compact()
        member = np.empty(subjects.size, np.int64)
        member[subjects.codes] = np.arange(batch.rows)
        return Subjects(batch, subjects.codes, member)

    def cell_means(self, within: list[Groups]) -> "CellMeans":
        cells, place = math.prod(factor.size for factor in within), self.codes
        for factor in within:
            place = place * factor.size + factor.codes
        values, counts = self.batch.column("y")[None], self.batch.counts
        y, size = from_first(values)[0], len(self.member) * cells
        rows = np.bincount(place, counts, size).astype(float)
        divisor = np.where(rows, rows, np.nan)
        means = np.bincount(place, y if counts is None else y * counts, size) / divisor
        scatter = None
        if rows.max() > 1:
            squares = (y - means[place]) ** 2 * (1.0 if counts is None else counts)
            variances = np.bincount(place, squares, size) / divisor
            scatter = np.nanmean(variances.reshape(-1, cells), axis=1) * cells
        shape = (len(self.member), cells)
        return CellMeans(
            means.reshape(shape), rows.reshape(shape), scatter, float(row_units(values)[0])
        )

    def units(self, between: dict[int, Groups]) -> tuple[Batch, dict[int, Codes]]:
        """A row for each subject, with no outcome yet, and each factor's level in each cell."""
        levels = {j: factor.codes[self.member] for j, factor in between.items()}
        cell = row_codes(list(levels.values())) if levels else np.zeros(len(self.member), np.int64)
        example = np.empty(cell.max() + 1, np.int64)
        example[cell] = np.arange(len(cell))
        numbers, groups = (
            {"given": roles["given"]} if "given" in roles else {}
            for roles in (self.batch.numbers, self.batch.groups)
        )
        units = Batch(self.batch.rows, numbers, groups, {}, self.batch.units).take(self.member)  # type: ignore[arg-type]
        units.groups["cell"] = [Groups(read_only(cell), len(example))]
        return units, {j: codes[example] for j, codes in levels.items()}


class CellMeans(NamedTuple):
    means: Floats
    """Subjects by cells, in `unit` and from any origin. NaN where a subject has no row."""
    rows: Floats
    scatter: Floats | None
    """Each subject's variance of the rows about their cells' means, summed over the cells."""
    unit: float
