"""Files as a source: decide how each used column is read, and then stream the rows."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from varshare.data import arrow
from varshare.data.cells.text import Cells, Place
from varshare.data.columns import Column, choose_stored
from varshare.data.files.locate import find_files
from varshare.data.files.pieces import Piece, Pieces
from varshare.data.files.reader import Request
from varshare.data.files.wide import WIDE, Matrix, plain_spans
from varshare.data.source import Chunk, Field, Raw
from varshare.runtime.threads import ordered_map

# The cells of each column that decide whether a wide file's columns can go as one matrix.
ROWS_TRIED = 16


def open_pieces(typed: Sequence[str], request: Request) -> Pieces:
    files = find_files(typed)
    pieces = Pieces(files, request, several=len(files) > 1)
    pieces.hold()
    return pieces


def cells_of(pieces: Pieces, index: int) -> Cells:
    reader = pieces.reader(0)
    used = reader.used[index]
    return Cells(
        used.name,
        partial(pieces.column, index),
        pieces.request.reading,
        may_be_groups=used.kind != "number",
        in_file=True,
        has_types=reader.has_types,
        usual_mark=reader.usual_mark,
    )


def choose(pieces: Pieces, index: int) -> Column:
    # A file in which the column is empty says nothing of its type.
    known = (values for values, _ in pieces.column(index) if values.null_count < len(values))
    values = next(known, None) or next(pieces.column(index))[0]
    stored = arrow.value_type(values.type)
    return choose_stored(cells_of(pieces, index), stored, pieces.reader(0).used[index].kind)


class FileSource:
    def __init__(self, typed: list[str], request: Request) -> None:
        self.typed = typed
        """The paths and patterns as the user gave them."""
        self._pieces = pieces = open_pieces(typed, request)
        self.paths: Sequence[Path] = [file.as_typed for file in pieces.files if file.as_typed]
        self.fields: list[Field] = []
        self._columns: list[tuple[int | slice, Column]] = []
        self._converted: list[Piece] | None = None
        with pieces.files[0].reading():
            for span in self._spans():
                self._add(span)
        if pieces.all_held:
            self._converted = list(ordered_map(self._convert, pieces))
            pieces.release()

    def _spans(self) -> Iterator[range]:
        """The used columns of each field."""
        start = 0
        for (_, kind), alike in groupby(self._pieces.reader(0).used, lambda c: (c.role, c.kind)):
            span = range(start, start := start + len(list(alike)))
            if len(span) < WIDE or kind == "group":
                yield from (range(at, at + 1) for at in span)
            else:
                yield from plain_spans(span, self._plainness(span.start))

    def _plainness(self, first: int) -> Any:
        piece = next((p for p in self._pieces if len(p.columns[0])), next(iter(self._pieces)))
        head = [column.slice(0, ROWS_TRIED) for column in piece.columns]
        matrix = Matrix([], cells_of(self._pieces, first))
        return lambda span: matrix.plain(head[span.start : span.stop]) is not None

    def _add(self, span: range) -> None:
        used = self._pieces.reader(0).used[span.start : span.stop]
        names = [column.name for column in used]
        if len(span) == 1:
            self._columns.append((span.start, choose(self._pieces, span.start)))
        else:
            matrix = Matrix(names, cells_of(self._pieces, span.start))
            column = Column(None, "number", "number", matrix, matrix.notes)
            self._columns.append((slice(span.start, span.stop), column))
        _, column = self._columns[-1]
        self.fields.append(Field(used[0].role, names, column.kind, column.read_as))

    def _convert(self, piece: Piece) -> Piece:
        with piece.file.reading():
            raws = [
                column.convert(piece.columns[at], piece.place)
                if column.convert
                else piece.columns[at]
                for at, column in self._columns
            ]
        return piece._replace(columns=raws)

    def _load(self, piece: Piece, rows: slice, place: Place) -> Sequence[Raw]:
        if rows != slice(0, len(piece.columns[0])):
            piece = piece._replace(columns=[column[rows] for column in piece.columns], place=place)
        return (piece if self._converted else self._convert(piece)).columns

    def chunks(self, rows: int) -> Iterator[Chunk]:
        for piece in self._converted or self._pieces:
            length = len(piece.columns[0])
            count = -(-length // rows)
            for index in range(count):
                start, stop = index * length // count, (index + 1) * length // count
                place = partial(_from_row, piece.place, start)
                yield Chunk(
                    partial(self._load, piece, slice(start, stop), place), place, piece.done
                )

    def notes(self) -> Sequence[str]:
        of_columns = (note for _, column in self._columns for note in column.notes)
        return list(dict.fromkeys([*self._pieces.notes, *of_columns]))

    def parts(self) -> list["FileSource"]:
        """A source for each file or run of row groups, with the columns read as they are here."""
        whole, parts = self._pieces, []
        request = whole.request.like(whole.reader(0).used)
        for index, file in enumerate(whole.files):
            for piece in whole.reader(index).parts() if file.form == "parquet" else [file]:
                parts.append(part := copy.copy(self))
                part._pieces, part._converted = Pieces([piece], request, whole.several), None
        return parts


def _from_row(place: Place, start: int, row: int) -> str:
    return place(start + row)
