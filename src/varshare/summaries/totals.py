"""Totals over the rows: of any record of sums, and within the levels of a group column."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.merging import add_built
from varshare.runtime.compiled import summing_kernel

Fold = Callable[[Callable[..., Any]], Any]
"""Rows as a model meets them: `table.fold`, or `in_memory(batch)`."""
Record = TypeVar("Record")

# The rows of a table that this many codes point to stay in the nearest cache.
PIECE_ROWS = 64


def in_memory(batch: Batch) -> Fold:
    return lambda step: step(None, batch)


def total(fold: Fold, build: Callable[[Batch], Record]) -> Record:
    """One pass over the rows: what `build` makes of each batch, `merged`."""
    record: Record = fold(partial(add_built, build))
    return record


@summing_kernel
def _add_values(table: Floats, codes: Codes, values: Floats) -> None:
    for start in range(0, len(codes), PIECE_ROWS):
        # Unsigned places skip the test for negative ones.
        first, end = np.uint64(start), np.uint64(min(start + PIECE_ROWS, len(codes)))
        code, differs = codes[first], 0
        for i in range(first, end):
            differs |= codes[i] ^ code
        for j in range(len(values)):
            if differs:
                for i in range(first, end):
                    table[np.uint64(codes[i]), j] += values[j, i]
            else:  # In a run of one level, each addition to the table would wait for the last.
                run = 0.0
                for i in range(first, end):
                    run += values[j, i]
                table[np.uint64(code), j] += run


def add_by_level(table: Floats | None, codes: Codes, size: int, values: Floats) -> Floats:
    """Add column i of `values` to row codes[i] of the table, which is started or grown to fit."""
    table = np.zeros((size, len(values))) if table is None else with_rows(table, size)
    codes = codes.view()
    codes.flags.writeable = False  # As a batch's are, so that one compilation serves.
    _add_values(table, codes, values)
    return table


def with_rows(table: Floats, size: int) -> Floats:
    if size <= len(table):
        return table
    grown = np.zeros((max(size, len(table) * 5 // 4), table.shape[1]))
    grown[: len(table)] = table
    return grown


def table_sum(first: Floats, second: Floats) -> Floats:
    """The sum of two tables by level, of any lengths. It may reuse the memory of `first`."""
    both = with_rows(first, len(second))
    both[: len(second)] += second
    return both


class LevelTotals:
    """The totals of some quantities within each level of a group column.

    A batch's rows wait until they are merged, and then go straight into the running table. So a
    million levels cost one table a thread, and not one a batch.
    """

    def __init__(self, codes: Codes, size: int, values: Floats) -> None:
        """`values` has a row for each quantity, and a column for each code."""
        self.rows: tuple[Codes, int, Floats] | None = (codes, size, values)
        self._table = np.zeros((0, self.width(len(values))))

    @staticmethod
    def width(quantities: int) -> int:
        return quantities

    @staticmethod
    def add(table: Floats, codes: Codes, size: int, values: Floats) -> Floats:
        return add_by_level(table, codes, size, values)

    @property
    def table(self) -> Floats:
        """Levels by quantities. It may end in further rows of zeros."""
        if self.rows is not None:
            self._table, self.rows = self.add(self._table, *self.rows), None
        return self._table

    def merge(self, other: "LevelTotals") -> "LevelTotals":
        if other.rows is None:
            self._table = table_sum(self.table, other.table)
        else:
            self._table = self.add(self.table, *other.rows)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"_table": self.table, "rows": None}  # Only sums leave a worker.


@dataclass
class SparseTotals:
    """Totals for the pairs of levels that occur, as a SciPy sparse array."""

    table: Any

    def merge(self, other: "SparseTotals") -> "SparseTotals":
        shape = tuple(map(max, self.table.shape, other.table.shape))
        self.table.resize(shape)
        other.table.resize(shape)
        return SparseTotals(self.table + other.table)
