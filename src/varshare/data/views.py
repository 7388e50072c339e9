"""Other ways to read an open table: with something else watching a pass, or with further roles."""

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from varshare.data.batch import Batch
from varshare.data.passes import Pass, Step
from varshare.data.table import Table
from varshare.data.terms.recipe import Recipe, TermBatcher

# What a view adds is kept in slots. A result copies a table's `vars`, and must not get rows.


class WatchedTable(Table):
    """Its first pass also builds `seen`, which so costs no reading of its own."""

    __slots__ = ("_starts", "_watch", "seen")

    def __init__(self, table: Table, watch: Step) -> None:
        vars(self).update(vars(table))
        self._watch = watch
        self._starts: dict[int, Mapping[int, int]] = {}
        """For each length of chunk that was read, the number of each batch's first row."""
        self.seen: Any = None

    def _run(self, step: Step, rows: int) -> Pass:
        if rows in self._starts:
            return super()._run(step, rows)
        batcher, is_first = self.batcher, self.seen is None
        if is_first:
            step, self.batcher = partial(_both, step, self._watch), batcher.marking_segments()
        try:
            tally, both = super()._run(partial(_both, step, BatchSizes.add), rows)
        finally:
            self.batcher = batcher
        summary, sizes = both or (None, BatchSizes())
        self._starts[rows] = sizes.starts()
        if is_first:
            summary, self.seen = summary or (None, None)
        return Pass(tally, summary)


def _both(step: Step, watch: Step, both: list[Any] | None, place: int, batch: Batch) -> list[Any]:
    summary, seen = both or (None, None)
    return [step(summary, place, batch), watch(seen, place, batch)]


class BatchSizes(dict[int, int]):
    """The complete rows of the batch at each place in the source."""

    @staticmethod
    def add(sizes: "BatchSizes | None", place: int, batch: Batch) -> "BatchSizes":
        sizes = BatchSizes() if sizes is None else sizes
        sizes[place] = batch.rows
        return sizes

    def merge(self, other: "BatchSizes") -> "BatchSizes":
        self.update(other)
        return self

    def starts(self) -> dict[int, int]:
        """The number of each batch's first row."""
        starts, row = {}, 0
        for place in sorted(self):
            starts[place], row = row, row + self[place]
        return starts


class DerivedTable(Table):
    """`derive` gives each batch these further `roles`. If `row` is one, it is there before, and
    numbers the complete rows."""

    __slots__ = ("_derive", "_starts")

    def __init__(self, table: Table, derive: Callable[[Batch], Batch], *roles: str) -> None:
        vars(self).update(vars(table))
        self.roles, self._derive = tuple(dict.fromkeys([*table.roles, *roles])), derive
        self._starts: dict[int, Mapping[int, int]] = {}
        if isinstance(table, DerivedTable | WatchedTable):
            self._starts = table._starts  # noqa: SLF001

    def _run(self, step: Step, rows: int) -> Pass:
        if self.has("row") and rows not in self._starts:
            self._starts[rows] = super()._run(BatchSizes.add, rows).summary.starts()
        return super()._run(partial(_derived, step, self._derive, self._starts.get(rows)), rows)


def _derived(
    step: Step,
    derive: Callable[[Batch], Batch],
    starts: Mapping[int, int] | None,
    summary: Any,
    place: int,
    batch: Batch,
) -> Any:
    if starts is not None:
        batch = batch.with_column(
            "row", np.arange(float(starts[place]), starts[place] + batch.rows)
        )
    return step(summary, place, derive(batch))


def with_inputs(table: Table) -> Table:
    """Its batches hold the columns that its terms are made from, in place of the terms."""
    plain = type(table).__new__(type(table))
    vars(plain).update(vars(table))
    if table.batcher is not None:  # A pickled table has none.
        plain.batcher = TermBatcher(table.batcher, Recipe(), is_new=False)
    return plain


def with_incomplete_rows(table: Table) -> Table:
    """No row is left out for a gap: a number is then NaN, and a group's code negative."""
    whole = Table.__new__(Table)
    vars(whole).update(vars(table))
    whole.batcher = copy(table.batcher)
    whole.batcher.on_missing = dict.fromkeys(table.batcher.on_missing, "keep")
    whole.batcher.crossings = {}
    return whole
