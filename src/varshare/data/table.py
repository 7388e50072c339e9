"""The table that estimators read: any source, as batches that can be read again."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch
from varshare.data.batcher import Batcher, Tally
from varshare.data.gathered import Gathered
from varshare.data.levels import keys_of, label_text, take
from varshare.data.memory import MemorySource
from varshare.data.merging import add_built
from varshare.data.passes import Pass, Step, run_pass
from varshare.data.source import Reading, Role, Source, are_paths, is_dask
from varshare.data.terms.recipe import AS, Recipe, TermBatcher
from varshare.data.terms.variables import TRUTHS
from varshare.errors import VarshareError

# A batch should stay in cache from its check to its summary, yet dwarf the Python work around it.
BATCH_CELLS = 1 << 19
FEWEST_BATCH_ROWS, FEWEST_WIDE_ROWS = 512, 128


Summary = TypeVar("Summary")
"""Anything that can be `merged`."""


def open_table(
    data: Any,
    roles: Mapping[str, Role],
    reading: Reading,
    *,
    crossings: Mapping[str, Sequence[str]] | None = None,
    source: Source | None = None,
) -> "Table":
    """Find and type the columns of a call, without reading every row.

    `crossings` adds group roles with one code for each combination of other roles' labels.
    `source` stands in for that of all the data, as a segment's does.
    """
    table = Table(source or open_source(data, roles, reading), roles, reading, crossings or {})
    if data is not None:
        table.named = {name: role.given for name, role in roles.items() if are_names(role.given)}
    return table


def are_names(given: Any) -> bool:
    first = given[0] if isinstance(given, list | tuple) and given else given
    return isinstance(first, str) or isinstance(given, int)


def is_spread(data: Any, reading: Reading) -> bool:
    """Whether the rows are to be read on Dask."""
    return bool(reading.get("scheduler")) or is_dask(data)


def open_source(data: Any, roles: Mapping[str, Role], reading: Reading) -> Source:
    if is_spread(data, reading):
        from varshare.data.cluster.spread import SpreadSource

        return SpreadSource(data, roles, reading)
    if are_paths(data):
        from varshare.data.files.source import FileSource

        return FileSource(data, roles, reading)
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
        self.roles, self.tally, self.last_chunk_rows = tuple(roles), Tally(), 0
        self.named: dict[str, Any] = {}
        """For each role that was given by column names or patterns, those as they were typed."""
        self.segment = ""
        """Which rows these are, if not all: 'region is North'."""
        self.stated: dict[str, Any] = {}
        """The options that name no column, as a page should repeat them."""
        self.design_effect = 1.0
        """For a series in blocks: how many of its rows are worth one independent row."""
        self.recipe = Recipe()
        """How the roles that hold terms are computed from the columns that are read."""
        self.batch_rows = max(FEWEST_BATCH_ROWS, BATCH_CELLS // self.width)

    def compute(self, recipe: Recipe, is_new: bool = False) -> None:
        """From now on, fields and batches have these terms in place of their inputs."""
        self.recipe, self.batcher = recipe, TermBatcher(self.batcher, recipe, is_new)
        self.fields = list(recipe.fields(self.fields))
        self.roles = tuple(dict.fromkeys(role.split(AS)[0] for role in self.roles))
        self.batch_rows = max(FEWEST_BATCH_ROWS, min(self.batch_rows, BATCH_CELLS // self.width))

    @property
    def width(self) -> int:
        return sum(len(field.names) for field in self.fields)

    def terms(self, role: str) -> list[tuple[str, list[str]]]:
        """Each of the role's terms, with its columns among `names`. A column is a term too."""
        if role in self.recipe:
            return [(coding.term, coding.names) for coding in self.recipe[role].codings]
        return [(name, [name]) for name in self.names(role)]

    def has(self, role: str) -> bool:
        return role in self.roles

    @property
    def on_cluster(self) -> bool:
        """Whether `collect` and `sample` would fetch rows from Dask's workers."""
        return hasattr(self.source, "on_cluster")

    def names(self, role: str, kind: str | None = None) -> list[str]:
        """The role's columns as given, or those of one kind in the order that a batch has them."""
        fields = (f for f in self.fields if f.role == role and kind in (None, f.kind))
        return [name for field in fields for name in field.names]

    def labels(self, role: str, column: int = 0, only: Sequence[int] | None = None) -> list[str]:
        """The label of each code of one of the role's group columns, once a pass has seen them.

        `only` picks some codes of a column that was read.
        """
        if role in self.recipe:
            variables, codings = self.recipe[role]
            coding = [coding for coding in codings if coding.is_group][column]
            if coding.cells is not None:
                return coding.cells.labels()
            if (place := variables.place(coding.categories[0])) is None:
                return TRUTHS
            role, _, column = place
        read = self.batcher.fields
        positions = [p for p, f in enumerate(read) if f.role == role and f.kind == "group"]
        labels: Any = read[positions[column]].labels
        if labels is None:
            labels = self.batcher.levels[positions[column]].labels()
        elif hasattr(labels, "to_pylist"):
            labels = labels.to_pylist()
        return list(map(label_text, labels if only is None else map(labels.__getitem__, only)))

    def crossed_pairs(self, role: str) -> list[Codes]:
        """For each step of a crossing, the two codes that each of its own stands for, as rows."""
        return [np.array(each.keys()).view(np.int64) for each in self.batcher.crossed_levels[role]]

    def read_as_keys(self, role: str) -> None:
        """For one column with a new label every few rows, whose table of codes would keep growing.

        From the first pass on, a batch has each label's key instead, in two columns of size 0.
        Codes stay where the source has made them, and on Dask.
        """
        for position, field in enumerate(self.batcher.fields):
            if field.role == role and field.labels is None and not self.on_cluster:
                del self.batcher.levels[position]
                self.batcher.keyed.add(position)

    def label_of(self, role: str, key: Sequence[int]) -> str:
        """From one row of such a role's columns. It reads the source again."""
        position = [field.role for field in self.batcher.fields].index(role)
        if position not in self.batcher.keyed:
            return self.labels(role)[key[0]]
        for chunk in self.source.chunks(self.last_chunk_rows):
            keys = keys_of(chunk.load()[position])
            found = (keys.low.view("i8") == key[0]) & (keys.high.view("i8") == key[1])
            if keys.labels is not None and found.any():
                return label_text(take(keys.labels, found.nonzero()[0]).tolist()[0])
        raise KeyError(key)

    @property
    def n(self) -> int:
        """The rows used, with their repeats. Known after a pass."""
        return self.tally.used

    @property
    def n_dropped(self) -> int:
        return self.tally.missing

    def read_as(self) -> dict[str, str]:
        """For the columns of the source. A term that is computed from them is not among these."""
        return {name: field.read_as for field in self.source.fields for name in field.names}

    def notes(self) -> list[str]:
        notes = [*self.source.notes(), *self.recipe.notes()]
        if self.tally.weightless:
            notes.append(
                f"Rows with a weight or count of 0 take no part: {self.tally.weightless:,}."
            )
        return notes

    def narrow_batches(self, columns: int) -> None:
        """Make later batches short enough for a summary that works with this many columns."""
        self.batch_rows = min(self.batch_rows, max(BATCH_CELLS // (columns + 1), FEWEST_WIDE_ROWS))

    def release_buffers(self) -> None:
        """Before work that needs much memory: Arrow's pool keeps what a pass over files took."""
        if self.source.paths:
            import pyarrow as pa

            pa.default_memory_pool().release_unused()

    def summarise(self, build: Callable[[Batch], Summary]) -> Summary:
        """Build a summary of each batch, and merge them. `build` runs on threads or workers."""
        summary: Summary = self.fold(partial(add_built, build))
        return summary

    def summarise_if_any(self, build: Callable[[Batch], Summary]) -> Summary | None:
        """As `summarise`, but with None in place of a refusal where no row is complete."""
        summary: Summary | None = self._pass_if_any(partial(_add, partial(add_built, build)))
        return summary

    def fold(self, step: Callable[[Summary | None, Batch], Summary]) -> Summary:
        """As `summarise`, for a summary so large that each thread should add to one of its own."""
        summary: Summary = self._pass(partial(_add, step))
        return summary

    def collect(self) -> Batch:
        """Every row in one batch, in order."""
        # What is in memory already goes as one chunk, so that nothing is copied.
        rows = self.source.rows if isinstance(self.source, MemorySource) else None
        gathered: Gathered = self._pass(partial(Gathered.add, None, 0), rows)
        return gathered.joined()

    def sample(self, rows: int, seed: int = 0) -> Batch:
        """At most `rows` rows, drawn evenly from the whole source and left in order."""
        gathered: Gathered = self._pass(partial(Gathered.add, rows, seed))
        return gathered.joined()

    def _pass(self, step: Step, rows: int | None = None) -> Any:
        if (summary := self._pass_if_any(step, rows)) is None:
            raise VarshareError(self._why_empty())
        return summary

    def _pass_if_any(self, step: Step, rows: int | None = None) -> Any:
        self.last_chunk_rows = rows or self.batch_rows
        self.tally, summary = self._run(step, self.last_chunk_rows)
        return summary

    def _run(self, step: Step, rows: int) -> Pass:
        run = getattr(self.source, "run_pass", None) or partial(run_pass, self.source)
        return run(self.batcher, rows, step)

    def _why_empty(self) -> str:
        if self.tally.weightless or (self.has("counts") and not self.tally.missing):
            return "Every complete row has a weight or count of 0. Give some a positive one."
        if self.tally.missing:
            names = ", ".join(map(repr, list(self.read_as())[:12]))
            return (
                f"No row is complete: all {self.tally.missing:,} lack a value in one of {names}. "
                "Leave out the column that is empty, or fill it in."
            )
        return "The data has no rows. Check that it is the table that you meant."


def _add(step: Callable[[Any, Batch], Any], summary: Any, place: int, batch: Batch) -> Any:
    return step(summary, batch)
