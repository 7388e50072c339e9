"""Typed, complete rows: the only form in which a summary meets data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.levels import read_only

_ONES: Floats = read_only(np.ones(1 << 17))
SEGMENT = "segment"
"""The role, among a batch's objects, of a number that stands for each row's `by` labels."""


class Groups(NamedTuple):
    """A group column. A code means the same in every batch of a table."""

    codes: Codes
    size: int
    """Above every code. A later batch may have more levels, and a level may have no rows."""

    def compact(self) -> tuple["Groups", Codes]:
        """The same groups without empty levels, and the former code of each level."""
        used = np.flatnonzero(np.bincount(self.codes, minlength=self.size))
        if len(used) == self.size:
            return self, used
        renumbered = np.zeros(self.size, np.int64)
        renumbered[used] = np.arange(len(used))
        return Groups(read_only(renumbered[self.codes]), len(used)), used


@dataclass
class Batch:
    """Columns by role. Numbers are float64, codes are int64, and all are read-only."""

    rows: int
    numbers: dict[str, list[Floats]]
    """Contiguous columns, or contiguous matrices of several columns."""
    groups: dict[str, list[Groups]]
    objects: dict[str, list[Any]]
    """Columns of kind `any`, as NumPy arrays of objects."""
    units: dict[str, float]
    """For each role with numbers, the largest `scan.unit_of` among its columns."""

    def has(self, role: str) -> bool:
        return role in self.numbers or role in self.groups or role in self.objects

    def column(self, role: str) -> Floats:
        """The role's one numeric column."""
        return self.numbers[role][0]

    def columns(self, role: str) -> list[Floats]:
        """The role's numeric columns, each contiguous."""
        blocks = [block.T if block.ndim == 2 else [block] for block in self.numbers.get(role, ())]
        return [read_only(np.ascontiguousarray(column)) for block in blocks for column in block]

    def column_at(self, role: str, place: int) -> Floats:
        """One of the role's numeric columns, as it lies."""
        for block in self.numbers[role]:
            if place < (width := block.shape[1] if block.ndim == 2 else 1):
                return block[:, place] if block.ndim == 2 else block
            place -= width
        raise IndexError(place)

    def with_column(self, role: str, values: Floats) -> "Batch":
        return replace(self, numbers=self.numbers | {role: [read_only(values)]})

    def matrix(self, role: str) -> Floats:
        """The role's numeric columns, rows by columns, in C or Fortran order as they came."""
        blocks = self.numbers.get(role, [])
        if len(blocks) == 1:
            return blocks[0] if blocks[0].ndim == 2 else blocks[0][:, None]
        stacked = np.vstack([block.T for block in blocks]) if blocks else np.empty((0, self.rows))
        return read_only(stacked.T)  # type: ignore[no-any-return]

    @property
    def weights(self) -> Floats | None:
        """Survey weights, all positive."""
        return self.numbers["weights"][0] if "weights" in self.numbers else None

    @property
    def counts(self) -> Floats | None:
        """How often each row occurred, at least once."""
        return self.numbers["counts"][0] if "counts" in self.numbers else None

    @property
    def cluster(self) -> Groups | None:
        return self.groups["cluster"][0] if "cluster" in self.groups else None

    @property
    def strata(self) -> Groups | None:
        return self.groups["strata"][0] if "strata" in self.groups else None

    @cached_property
    def case_weights(self) -> Floats | None:
        """count × weight, the row's part in any mean. None where both are absent."""
        return _product(self.counts, self.weights)

    @cached_property
    def squared_weights(self) -> Floats | None:
        """count × weight², the row's part in the sampling variance of a mean."""
        return _product(self.case_weights, self.weights)

    @property
    def weighing(self) -> tuple[Floats, Floats, Floats]:
        """The counts, the case weights and the squared weights, with ones for those absent."""
        counts = unit_weights(self.rows) if self.counts is None else self.counts
        if self.case_weights is None or self.squared_weights is None:
            return counts, counts, counts
        return counts, self.case_weights, self.squared_weights

    @property
    def n(self) -> int:
        """Rows, with their repeats."""
        return self.rows if self.counts is None else int(self.counts.sum())

    def clustered_by(self, units: Groups) -> "Batch":
        """Without strata, which the new units may fill or straddle. That only widens intervals."""
        others = {role: each for role, each in self.groups.items() if role != "strata"}
        return replace(self, groups=others | {"cluster": [units]})

    def take(self, rows: Codes) -> "Batch":
        def pick(values: Any) -> Any:
            # `take` is much faster than indexing, but would first copy a Fortran-ordered matrix.
            fortran = values.ndim == 2 and not values.flags.c_contiguous
            return read_only(values.T.take(rows, 1).T if fortran else values.take(rows, 0))

        return Batch(
            len(rows),
            {role: [pick(block) for block in blocks] for role, blocks in self.numbers.items()},
            {
                role: [Groups(pick(codes), size) for codes, size in columns]
                for role, columns in self.groups.items()
            },
            {role: [pick(column) for column in columns] for role, columns in self.objects.items()},
            self.units,
        )

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        first = batches[0]
        if len(batches) == 1:
            return first

        def alike(part: str, role: str) -> Any:
            return zip(*(getattr(batch, part)[role] for batch in batches), strict=True)

        def joined(pieces: Sequence[Any]) -> Any:
            return read_only(np.concatenate(pieces))

        def joined_groups(pieces: Sequence[Groups]) -> Groups:
            return Groups(joined([p.codes for p in pieces]), max(p.size for p in pieces))

        return Batch(
            sum(batch.rows for batch in batches),
            {role: list(map(joined, alike("numbers", role))) for role in first.numbers},
            {role: list(map(joined_groups, alike("groups", role))) for role in first.groups},
            {role: list(map(joined, alike("objects", role))) for role in first.objects},
            {role: max(batch.units[role] for batch in batches) for role in first.units},
        )


def unit_weights(rows: int) -> Floats:
    """Read-only, so that the batches of a pass can share them."""
    return _ONES[:rows] if rows <= len(_ONES) else read_only(np.ones(rows))


def _product(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    return read_only(first * second)  # type: ignore[no-any-return]
