"""The used columns of several files, as one stream of pieces that know where their rows are."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, groupby, islice, tee
from operator import itemgetter
from typing import Any, NamedTuple, NoReturn

from varshare.data import arrow
from varshare.data.cells.text import Cells, Place
from varshare.data.columns import Column, choose_stored
from varshare.data.files.locate import File, find_files
from varshare.data.files.reader import Job, Reader, Request, Run, Where
from varshare.data.source import Reading, Role, as_list
from varshare.errors import VarshareError
from varshare.runtime.threads import ordered_map

# Each format's library is imported only when a file needs it.
READERS = {
    "text": "delimited.DelimitedReader",
    "json": "json_lines.JsonReader",
    "excel": "excel.ExcelReader",
    "parquet": "columnar.ParquetReader",
    **dict.fromkeys(["arrow", "arrow stream"], "columnar.ArrowReader"),
    **dict.fromkeys(["sav", "por", "dta", "sas7bdat", "xport"], "statistical.StatisticalReader"),
}
# Files this small are parsed once and held. Wide files get more, as each piece of them is dear.
HELD_FILE_BYTES, HELD_BYTES, HELD_BYTES_PER_COLUMN = 16 << 20, 48 << 20, 12 << 10


class Piece(NamedTuple):
    columns: list[Any]
    where: Where
    done: float


class Pieces:
    """Iterate over it any number of times. The first file says which columns are used."""

    def __init__(self, files: Sequence[File], request: Request, several: bool) -> None:
        self.files, self.request, self.several = files, request, several
        self.size = sum(file.size for file in files)
        self.notes: dict[str, None] = {}
        self._readers: dict[int, Reader] = {}
        self.held: list[tuple[Reader, Run]] = []
        self.all_held = False

    def __reduce__(self) -> Any:
        return Pieces, (self.files, self.request, self.several)

    def reader(self, index: int) -> Reader:
        if index not in self._readers:
            file = self.files[index]
            request = self.request.like(self.reader(0).used) if index else self.request
            module, _, name = READERS[file.form].partition(".")
            opener = getattr(import_module(f"{__package__}.{module}"), name)
            try:
                self._readers[index] = opener(file, request)
            except VarshareError as refusal:
                if not self.several or file.name in str(refusal):
                    raise
                raise VarshareError(f"In {file.name}: {refusal}") from None
        return self._readers[index]

    def __iter__(self) -> Iterator[Piece]:
        yield from self._placed(chain(self.held, self._after_held()))

    def _after_held(self) -> Iterator[tuple[Reader, Run]]:
        if not self.all_held:
            yield from ordered_map(_do, islice(self._jobs(), len(self.held), None))

    def _column(self, index: int) -> Iterator[tuple[Any, Place]]:
        return ((piece.columns[index], piece.where.row) for piece in self)

    def cells(self, index: int) -> Cells:
        reader, column = self.reader(0), partial(self._column, index)
        role, name, _, kind = reader.used[index]
        origin = (True, self.several, reader.has_types, reader.likely_marks)
        return Cells(name, column, self.request.reading, kind, role, set(), *origin)

    def choose(self, index: int) -> Column:
        # A file in which the column is empty says nothing of its type.
        known = (values for values, _ in self._column(index) if values.null_count < len(values))
        values = next(known, None) or next(self._column(index))[0]
        with self.files[0].reading():
            return choose_stored(self.cells(index), arrow.value_type(values.type))

    def _jobs(self) -> Iterator[tuple[Reader, Job]]:
        for index, file in enumerate(self.files):
            file.require_unchanged()
            reader = self.reader(index)
            yield from ((reader, job) for job in reader.jobs())

    def hold(self) -> None:
        """Every run if they are little, and otherwise up to the first with any rows."""
        extra = HELD_BYTES_PER_COLUMN * len(self.reader(0).used)
        room = HELD_BYTES + extra if self.size <= HELD_FILE_BYTES + extra else 0
        runs, same = tee((ordered_map if room else map)(_do, self._jobs()))
        for piece in self._placed(runs):
            self.held.append(next(same))
            room -= sum(column.get_total_buffer_size() for column in piece.columns)
            if room < 0 and len(piece.columns[0]):
                return
        self.all_held = True

    def _placed(self, done: Iterable[tuple[Reader, Run]]) -> Iterator[Piece]:
        finished = 0
        for reader, runs in groupby(done, itemgetter(0)):
            where, size = Where(reader, reader.rows_before, self.several), reader.file.size
            self.notes.update(dict.fromkeys(reader.notes))
            for _, run in runs:
                where = where.checked(run)
                self.notes.update(dict.fromkeys(where.notes(run.left_out)))
                yield Piece(run.columns, where, (finished + run.done * size) / self.size)
                where = where._replace(before=where.before + run.records)
            finished += size


def _do(task: tuple[Reader, Job]) -> tuple[Reader, Run]:
    reader, job = task
    with reader.file.reading():
        return reader, job()


class FoundFiles(list[Any]):
    """Paths as they were given, with their files. A stream can be found only once."""

    files: Sequence[File]

    @staticmethod
    def of(given: Any) -> "FoundFiles":
        if isinstance(given, FoundFiles):
            return given
        found = FoundFiles(as_list(given))
        if not all(isinstance(path, str | os.PathLike) for path in found):
            raise VarshareError("The data mixes paths with other things. Pass paths alone.")
        found.files = find_files(list(map(os.fsdecode, found)))
        return found


class _Header(BaseException):
    """Stops a reader once it has found the names of the columns."""


class _HeaderRequest(Request):
    def pick(self, file: File, names: Sequence[str]) -> NoReturn:
        raise _Header(*names)


def file_header(given: Any, reading: Reading, expected: Sequence[str]) -> tuple[Any, list[str]]:
    """The files, and the columns of the first."""
    request = Request.of({name: Role(name, "either", True) for name in expected}, reading)
    found, names = FoundFiles.of(given), []
    try:
        Pieces(found.files, _HeaderRequest(*request), several=len(found.files) > 1).reader(0)
    except _Header as header:
        names = list(header.args)
    return found, names


def open_pieces(given: Any, roles: Mapping[str, Role], reading: Reading) -> Pieces:
    """Paths, folders and patterns as one table; '-' is standard input."""
    request, files = Request.of(roles, reading), FoundFiles.of(given).files
    pieces = Pieces(files, request, several=len(files) > 1)
    pieces.hold()
    return pieces
