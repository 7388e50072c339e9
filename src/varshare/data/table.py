"""The table that estimators read: any source, as batches that can be read again."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.batcher import Batcher, Tally
from varshare.data.levels import label_text
from varshare.data.memory import MemorySource
from varshare.data.source import Chunk, Reading, Role, Source
from varshare.errors import VarshareError
from varshare.runtime.lanes import InOrder, fold_in_lanes
from varshare.runtime.progress import Progress

# A batch should stay in cache from its check to its summary, yet dwarf the Python work around it.
BATCH_CELLS = 1 << 19
FEWEST_BATCH_ROWS = 512


class Mergeable(Protocol):
    def merge(self, other: Self) -> Self:
        """The summary of both sets of rows. It may reuse the memory of `self`."""


Summary = TypeVar("Summary", bound=Mergeable)
Step = Callable[[Any, int, Batch], Any]


def open_table(
    data: Any,
    roles: Mapping[str, Role],
    reading: Reading,
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    crossings: Mapping[str, Sequence[str]] | None = None,
) -> "Table":
    """Find and type the columns of a call, without reading every row.

    `crossings` adds group roles with one code for each combination of other roles' labels.
    """
    for name in reading.keys() - Reading.__optional_keys__:
        raise VarshareError(f"This call has no option {name!r}. Its help lists those that it has.")
    roles = dict(roles)
    for name, role in roles.items():
        if role.given is None:
            raise VarshareError(
                f"{name} was not given. Pass a table and column names, or pass arrays by "
                f"keyword: {', '.join(f'{role}=...' for role in roles)}."
            )
    if weights is not None:
        roles["weights"] = Role(weights, "number")
    if counts is not None:
        roles["counts"] = Role(counts, "number")
    if cluster is not None:
        roles["cluster"] = Role(cluster, "group")
    return Table(_open_source(data, roles, reading), roles, reading, crossings or {})


def _open_source(data: Any, roles: Mapping[str, Role], reading: Reading) -> Source:
    first = data[0] if isinstance(data, list | tuple) and data else data
    if isinstance(first, str | os.PathLike):
        from varshare.data.files import open_files

        return open_files(data, roles, reading)
    return MemorySource(data, roles, reading)


class Table:
    """Every pass reads the source anew, on all cores, and leaves out the incomplete rows."""

    def __init__(
        self,
        source: Source,
        roles: Mapping[str, Role],
        reading: Reading,
        crossings: Mapping[str, Sequence[str]],
    ) -> None:
        self.source, self.reading, self.fields = source, reading, source.fields
        self.batcher = Batcher(
            self.fields, {n: role.missing for n, role in roles.items()}, crossings
        )
        self.tally = Tally()
        width = sum(len(field.names) for field in self.fields)
        self.batch_rows = max(FEWEST_BATCH_ROWS, BATCH_CELLS // width)

    def has(self, role: str) -> bool:
        return role in self.batcher.on_missing

    def names(self, role: str, kind: str | None = None) -> list[str]:
        """The role's columns as given, or those of one kind in the order that a batch has them."""
        fields = (f for f in self.fields if f.role == role and kind in (None, f.kind))
        return [name for field in fields for name in field.names]

    def labels(self, role: str, column: int = 0) -> list[str]:
        """The label of each code of one of the role's group columns, once a pass has seen them."""
        positions = [p for p, f in enumerate(self.fields) if f.role == role and f.kind == "group"]
        labels: Any = self.fields[positions[column]].labels
        if labels is None:
            labels = self.batcher.levels[positions[column]].labels()
        elif hasattr(labels, "to_pylist"):
            labels = labels.to_pylist()
        return [label_text(label) for label in labels]

    @property
    def n(self) -> int:
        """The rows used, with their repeats. Known after a pass."""
        return self.tally.used

    @property
    def n_dropped(self) -> int:
        return self.tally.missing

    def read_as(self) -> dict[str, str]:
        return {name: field.read_as for field in self.fields for name in field.names}

    def notes(self) -> list[str]:
        notes = list(self.source.notes())
        if self.tally.weightless:
            notes.append(
                f"Rows with a weight or count of 0 take no part: {self.tally.weightless:,}."
            )
        return notes

    def summarise(self, build: Callable[[Batch], Summary]) -> Summary:
        """Build a summary of each batch, and merge them. `build` runs on threads or workers."""
        summary: Summary = self._pass(partial(_build_and_merge, build))
        return summary

    def summarise_if_any(self, build: Callable[[Batch], Summary]) -> Summary | None:
        """As `summarise`, but with None in place of a refusal where no row is complete."""
        self.tally, summary = self._run(partial(_build_and_merge, build))
        return summary  # type: ignore[no-any-return]

    def fold(self, step: Callable[[Summary | None, Batch], Summary]) -> Summary:
        """As `summarise`, for a summary so large that each thread should add to one of its own."""
        summary: Summary = self._pass(lambda state, _, batch: step(state, batch))
        return summary

    def collect(self) -> Batch:
        """Every row in one batch, in order."""
        if isinstance(self.source, MemorySource):  # One chunk, so that nothing is copied.
            rows, self.batch_rows = self.batch_rows, max(1, self.source.rows)
            try:
                return self._gather(None, 0)
            finally:
                self.batch_rows = rows
        return self._gather(None, 0)

    def sample(self, rows: int, seed: int = 0) -> Batch:
        """At most `rows` rows, drawn evenly from the whole source and left in order."""
        return self._gather(rows, seed)

    def _gather(self, most: int | None, seed: int) -> Batch:
        def step(gathered: _Gathered | None, index: int, batch: Batch) -> _Gathered:
            lots = None if most is None else np.random.default_rng([seed, index]).random(batch.rows)
            piece = _Gathered(most, [(index, batch, lots)])
            return piece if gathered is None else gathered.merge(piece)

        gathered: _Gathered = self._pass(step)
        pieces = sorted(gathered.thinned().pieces, key=lambda piece: piece[0])
        return Batch.join([batch for _, batch, _ in pieces])

    def _pass(self, step: Step) -> Any:
        self.tally, summary = self._run(step)
        if summary is None:
            raise VarshareError(self._why_empty())
        return summary

    def _run(self, step: Step) -> tuple[Tally, Any]:
        with Progress("Reading") as progress:

            def advance(lane: Lane | None, index: int, chunk: Chunk, in_order: InOrder) -> Lane:
                tally, summary = lane or (None, None)
                batch, more = self.batcher.build(chunk, in_order)
                if batch.rows:
                    summary = step(summary, index, batch)
                progress.update(chunk.done)
                return more if tally is None else tally.merge(more), summary

            lanes = fold_in_lanes(self.source.chunks(self.batch_rows), advance)
        return reduce(merge_lanes, lanes) if lanes else (Tally(), None)

    def _why_empty(self) -> str:
        if self.tally.weightless:
            return "Every complete row has a weight or count of 0. Give some a positive one."
        if self.tally.missing:
            names = ", ".join(map(repr, list(self.read_as())[:12]))
            return (
                f"No row is complete: all {self.tally.missing:,} lack a value in one of {names}. "
                "Leave out the column that is empty, or fill it in."
            )
        return "The data has no rows. Check that it is the table that you meant."


Lane = tuple[Tally, Any]


def _build_and_merge(build: Callable[[Batch], Any], summary: Any, index: int, batch: Batch) -> Any:
    return build(batch) if summary is None else summary.merge(build(batch))


def merge_lanes(first: Lane, second: Lane) -> Lane:
    summaries = [summary for _, summary in (first, second) if summary is not None]
    merged = reduce(lambda a, b: a.merge(b), summaries) if summaries else None
    return first[0].merge(second[0]), merged


class _Gathered:
    """Batches with their places in the source. A sample keeps the rows with the lowest lots."""

    def __init__(self, most: int | None, pieces: list[tuple[int, Batch, Any]]) -> None:
        self.most, self.pieces = most, pieces

    def merge(self, other: "_Gathered") -> "_Gathered":
        return _Gathered(self.most, self.pieces + other.pieces).thinned()

    def thinned(self) -> "_Gathered":
        if self.most is None or sum(batch.rows for _, batch, _ in self.pieces) <= self.most:
            return self
        all_lots: Floats = np.concatenate([lots for *_, lots in self.pieces])
        cut = np.partition(all_lots, self.most)[self.most]
        pieces = []
        for index, batch, lots in self.pieces:
            kept = np.flatnonzero(lots < cut)
            pieces.append(
                (index, batch if len(kept) == batch.rows else batch.take(kept), lots[kept])
            )
        return _Gathered(self.most, pieces)
