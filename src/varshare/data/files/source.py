"""Files as a source: decide how each used column is read, and then stream the rows."""

import copy
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from varshare.data import arrow
from varshare.data.columns import Column, require_one_pair_of_labels
from varshare.data.files.pieces import Fetch, Piece, Pieces, open_pieces
from varshare.data.files.reader import Reader, Where
from varshare.data.files.search import refuse_bare_total
from varshare.data.files.totals import extents
from varshare.data.files.wide import Matrix
from varshare.data.source import Chunk, Field, Raw, Reading, Role, as_list
from varshare.data.spill import Spill
from varshare.runtime.threads import ordered_map

# This many columns go as one matrix, if their first cells are plainly numbers.
WIDE = 64


class _Converted(NamedTuple):
    fetch: Fetch
    rows: int
    where: Where
    done: float


class FileSource:
    def __init__(self, given: Any, roles: Mapping[str, Role], reading: Reading) -> None:
        self._pieces = pieces = open_pieces(given, roles, reading)
        self.typed = list(map(os.fsdecode, as_list(given)))
        """The paths and patterns as the user gave them."""
        self.paths: Sequence[Path] = [file.unpacked_from or file.path for file in pieces.files]
        self.fields: list[Field] = []
        self._columns: list[tuple[int | slice, Column]] = []
        self._extents: dict[Reader, list[Any]] | None = defaultdict(list)
        """Of each run, until they have been checked for a total without a label."""
        self._converted: list[_Converted] = []
        self._spills: list[Spill] = []
        self._is_part = False
        start = 0
        for (_, kind), alike in groupby(pieces.reader(0).used, lambda c: (c.role, c.kind)):
            span = range(start, start := start + len(list(alike)))
            wide = len(span) >= WIDE and kind != "group" and reading.get("positive") is None
            for each in [span] if wide else (range(at, at + 1) for at in span):
                self._add(each)
        require_one_pair_of_labels(column for _, column in self._columns)
        self._convert_held()

    def _add(self, span: range) -> None:
        """One field, or else runs of plain columns around those that need a closer look."""
        pieces, some = self._pieces, slice(span.start, span.stop)
        names = [column.name for column in pieces.reader(0).used[some]]
        if len(span) == 1:
            self._columns.append((span.start, column := pieces.choose(span.start)))
        else:
            matrix = Matrix(names, pieces.cells(span.start))
            first = next((piece for piece in pieces if len(piece.columns[0])), next(iter(pieces)))
            if not matrix.suits(first.columns[some]):
                self._add(span[: len(span) // 2])
                self._add(span[len(span) // 2 :])
                return
            column = Column(None, "number", "number", matrix, matrix.notes)
            self._columns.append((some, column))
        role = pieces.reader(0).used[span.start].role
        self.fields.append(Field(role, names, column.kind, column.read_as))

    def _convert(self, columns: list[Any], where: Where) -> list[Raw]:
        raws: list[Raw] = []
        with where.reader.file.reading():
            for at, column in self._columns:
                raws.append(
                    column.convert(columns[at], where.row) if column.convert else columns[at]
                )
        if len(raws[0]) and self._extents is not None and not self._pieces.keeps_totals:
            numbers = [raw for raw, f in zip(raws, self.fields, strict=True) if f.kind == "number"]
            self._extents[where.reader].append(extents(numbers))
        return raws

    def _convert_held(self) -> None:
        if not (pieces := self._pieces).all_held:
            return
        self._spills = spills = [Spill(lasting=pieces.room)]

        def convert(piece: Piece) -> _Converted:
            raws = self._convert(piece.columns, piece.where)
            if (
                piece.again
                and len(raws) == len(piece.columns)
                and all(map(_is_same, raws, piece.columns))
            ):
                spills[1:] = [pieces.spill]
                fetch: Fetch = partial(_as_raws, piece.again, self.fields)
            else:
                fetch = spills[0].keep_columns(raws)
            return _Converted(fetch, len(raws[0]), piece.where, piece.done)

        self._converted = list(ordered_map(convert, pieces))
        pieces.release()
        self._refuse_bare_total()

    def chunks(self, rows: int) -> Iterator[Chunk]:
        if any(spill.is_emptied for spill in self._spills):  # The call is over.
            self._converted, self._spills = [], []
        if not self._converted:
            self._extents = None if self._extents is None else defaultdict(list)
            self._pieces.prepare()
            self._convert_held()
        for fetch, length, where, done in self._converted:
            shared = cache(fetch)
            for some, part in _slices(length, rows, where):
                yield Chunk(partial(_sliced, shared, some), part.row, done)
        for piece in () if self._converted else self._pieces.for_a_pass():
            yield from self._chunks_of(piece, rows)
        if self._is_part:  # A table can have any number of them.
            self._converted, self._spills = [], []

    def _chunks_of(self, piece: Piece, rows: int) -> Iterator[Chunk]:
        length = piece.listed.records if piece.listed else len(piece.columns[0])
        stream = piece.listed and piece.listed.stream(_step(length, rows))
        for some, part in _slices(length, rows, piece.where):
            fetch = stream.__next__ if stream else partial(_sliced, piece.columns.copy, some)
            continues = bool(stream) and some.stop < length
            yield Chunk(partial(self._load, fetch, part), part.row, piece.done, continues)

    def _load(self, fetch: Fetch, where: Where) -> list[Raw]:
        return self._convert(fetch(), where)

    def notes(self) -> Sequence[str]:
        self._refuse_bare_total()
        of_columns = (note for _, column in self._columns for note in column.notes)
        return list(dict.fromkeys([*self._pieces.notes, *of_columns]))

    def _refuse_bare_total(self) -> None:
        """Only with every row read can a total without a label be seen."""
        if runs := self._extents:
            lookouts = map(self._pieces.lookout, range(len(self._pieces.files)))
            refuse_bare_total({each: runs[each.reader] for each in lookouts if each.reader in runs})
            self._extents = None

    def parts(self) -> list["FileSource"]:
        """A source for each file or run of row groups, with the columns read as they are here."""
        whole, parts = self._pieces, list[FileSource]()
        request = whole.request.like(whole.reader(0).used)
        for index, file in enumerate(whole.files):
            known = None if whole.totals is None else {0: whole.lookout(index).found}
            for piece in whole.reader(index).parts() if file.form == "parquet" else [file]:
                parts.append(copy.copy(self))
                parts[-1].narrow_to(Pieces([piece], request, whole.several, known))
        return parts

    def narrow_to(self, pieces: Pieces) -> None:
        self._pieces, self._converted, self._spills, self._is_part = pieces, [], [], True
        self._extents = defaultdict(list)


def _step(length: int, rows: int) -> int:
    """About `rows`, so that the slices of a piece are about equal."""
    return math.ceil(length / max(round(length / rows), 1)) or 1


def _slices(length: int, rows: int, where: Where) -> Iterator[tuple[slice, Where]]:
    for start, stop in pairwise([*range(0, length, _step(length, rows)), length]):
        yield slice(start, stop), where._replace(start=start)


def _sliced(fetch: Fetch, rows: slice) -> list[Any]:
    columns = fetch()
    return columns if rows == slice(0, len(columns[0])) else [column[rows] for column in columns]


def _is_same(raw: Raw, stored: Any) -> bool:
    if raw is stored or not (isinstance(raw, np.ndarray) and arrow.is_number(stored.type)):
        return raw is stored
    return bool(np.may_share_memory(raw, arrow.primitives(stored)))


def _as_raws(fetch: Fetch, fields: Sequence[Field]) -> list[Raw]:
    pairs = zip(fields, fetch(), strict=True)
    return [arrow.numbers(column) if field.kind == "number" else column for field, column in pairs]
