"""The used columns of several files, as one stream of pieces that know where their rows are."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from varshare.arrays import Codes
from varshare.data import arrow
from varshare.data.cells.text import Cells, Place
from varshare.data.columns import Column, choose_stored
from varshare.data.files.compact import Compactor
from varshare.data.files.locate import File, find_files
from varshare.data.files.reader import Job, Listed, Reader, Request, Run, Where
from varshare.data.files.search import KEEP, settle
from varshare.data.files.suspects import Lookout
from varshare.data.source import Reading, Role, as_list
from varshare.data.spill import Spill, bytes_held
from varshare.errors import VarshareError
from varshare.runtime.progress import Progress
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
# The other formats cost too much to read twice, so their used columns are kept.
READ_ANEW = ("parquet", "arrow", "arrow stream")
# Files this small are held, even by a result. Wide files get more, as each piece of them is dear.
HELD_FILE_BYTES, HELD_BYTES, HELD_BYTES_PER_COLUMN = 16 << 20, 48 << 20, 12 << 10

Fetch = Callable[[], list[Any]]
Task = tuple[int, int, Job]
"""A job with its file, and its place there."""


class Piece(NamedTuple):
    columns: list[Any]
    where: Where
    done: float
    again: Fetch | None = None
    """Gives these same columns from the spill."""
    listed: Listed | None = None
    """In place of `columns` that have not been decoded."""


class _Read(NamedTuple):
    file: int
    run: Run
    near_labels: Run | None = None
    kept: Fetch | None = None
    """The run's columns, once it is held."""
    listed: Listed | None = None

    def fetched(self) -> "_Read":
        return self._replace(run=self.run._replace(columns=self.kept())) if self.kept else self


def _first_abreast(
    count: int, read: Callable[[Task], _Read], tasks: Iterator[Task]
) -> Iterator[_Read]:
    """So many side by side, and the others only once they are asked for."""
    yield from ordered_map(read, list(islice(tasks, count)))
    yield from map(read, tasks)


def _put_off(task: Task) -> _Read:
    file, _, job = task
    listed = cast(Listed, job)
    return _Read(file, Run([], listed.records, listed.done), listed=listed)


class Pieces:
    """Iterate over it any number of times. The first file says which columns are used.

    Going past the first rows of text reads it all, since a total further down must be known.
    """

    def __init__(
        self,
        files: Sequence[File],
        request: Request,
        several: bool,
        totals: Mapping[int, Codes] | None = None,
        is_a_preview: bool = False,
    ) -> None:
        """`totals` are each file's, if known. A preview leaves large text for others to search."""
        self.files, self.request, self.several = files, request, several
        self.size = sum(file.size for file in files)
        kept = {str(label).lower() for label in as_list(request.reading.get("keep"))}
        self.keeps_totals = not kept.isdisjoint(("total", "totals"))
        self.totals = {} if self.keeps_totals else totals
        self.notes: dict[str, None] = {}
        self.all_held, self._is_a_preview = False, is_a_preview
        self.spill = Spill()
        self._is_slow = any(file.form not in READ_ANEW for file in files)
        self._keeps_all = self._is_slow and not is_a_preview
        self._readers: dict[int, Reader] = {}
        self._lookouts: dict[int, Lookout] = {}
        self._held: list[_Read] = []
        self._compact: Callable[[list[Any]], list[Any]] = list

    def __reduce__(self) -> Any:
        return Pieces, (self.files, self.request, self.several, self.totals, self._is_a_preview)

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

    def lookout(self, index: int) -> Lookout:
        if index not in self._lookouts:
            self._lookouts[index] = Lookout(self.reader(index), self.request.reading)
            if self.totals is not None and index in self.totals:
                self._lookouts[index].found = self.totals[index]
        return self._lookouts[index]

    def __iter__(self) -> Iterator[Piece]:
        return self._placed(self._reads())

    def for_a_pass(self) -> Iterator[Piece]:
        """The same, but decoding is left to whoever sums the rows, wherever a file allows it."""
        return self._placed(self._reads(puts_off=True))

    def _reads(self, puts_off: bool = False) -> Iterator[_Read]:
        if self.spill.is_emptied:
            self.release()
        first = len(self._held)
        yield from map(_Read.fetched, self._held[:first])
        self.prepare()
        yield from map(_Read.fetched, self._held[first:])
        if self.all_held:
            return
        lots = groupby(self._jobs(len(self._held)), lambda task: puts_off and self._can_wait(task))
        for can_wait, tasks in lots:
            # Runs are large, and the pass keeps the cores busy meanwhile.
            yield from map(_put_off, tasks) if can_wait else ordered_map(self._read, tasks, spare=0)

    def _can_wait(self, task: Task) -> bool:
        """Leaving out a total would change the number of rows that the file lists."""
        file, _, job = task
        return isinstance(job, Listed) and self.totals is not None and file not in self.totals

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

    @property
    def room(self) -> int:
        return HELD_BYTES + HELD_BYTES_PER_COLUMN * len(self.reader(0).used)

    def hold(self) -> None:
        """Every run if they are little, and otherwise the first ones, until one has any rows."""
        self.spill = Spill(lasting=self.room)
        room = self.room if self.size <= HELD_FILE_BYTES + self.room - HELD_BYTES else 0
        fewest = 1 if self._is_slow else 2  # The second costs only a core that would be idle.
        mapping = ordered_map if room else partial(_first_abreast, fewest)
        for piece in self._placed(self._holding(mapping)):
            room -= bytes_held(piece.columns)
            if room < 0 and len(piece.columns[0]) and len(self._held) >= fewest:
                break
        else:
            self.all_held = True
        if self.all_held or not self._is_slow:
            self._settle()
        elif any(lookout.has_seen_any for lookout in self._lookouts.values()):
            self.prepare()

    def prepare(self) -> None:
        """Read what is left of text, keep its used columns, and find its totals."""
        if self._keeps_all and not self._held:
            self.hold()
        if not self._keeps_all or self.all_held:
            return
        runs = (read.fetched().run.columns for read in self._held)
        first = next(columns for columns in runs if len(columns[0]))
        self._compact = Compactor(self.reader(0), first, self.request.reading)
        with Progress("Reading") as progress:
            before = map(_Read.fetched, self._held[:])
            for piece in self._placed(chain(before, self._holding(ordered_map))):
                progress.update(piece.done)
        self.all_held = True
        self._settle()

    def release(self) -> None:
        """From here on, each pass reads the files."""
        self._held, self.all_held, self._keeps_all, self.spill = [], False, False, Spill()

    def _holding(self, mapping: Any) -> Iterator[_Read]:
        for read in mapping(partial(self._read, holds=True), self._jobs(len(self._held))):
            self.lookout(read.file).add(read.run, read.near_labels)
            self._held.append(_Read(read.file, read.run._replace(columns=[]), None, read.kept))
            yield read

    def _jobs(self, skipped: int) -> Iterator[Task]:
        return islice(
            chain.from_iterable(map(self._jobs_of, range(len(self.files)))), skipped, None
        )

    def _jobs_of(self, file: int) -> Iterator[Task]:
        self.files[file].require_unchanged()
        reader = self.lookout(file).reader
        return ((file, place, job) for place, job in enumerate(reader.jobs(reader.positions)))

    def _read(self, task: Task, holds: bool = False) -> _Read:
        file, place, job = task
        with self.files[file].reading():
            run, searches = job(), holds and self.totals is None
            run = run._replace(columns=[] if run.fault else self._compact(run.columns))
            near = self.lookout(file).inspect(run, not place) if searches else None
        run = run._replace(grid=None)
        return _Read(file, run, near, self.spill.keep_columns(run.columns) if holds else None)

    def _settle(self) -> None:
        if self.totals is None:
            lookouts = list(map(self.lookout, range(len(self.files))))
            settle(lookouts, self._used_runs)
            self.totals = {
                file: each.found for file, each in enumerate(lookouts) if len(each.found)
            }

    def _used_runs(self, reader: Reader) -> Iterator[Run]:
        file = self.files.index(reader.file)
        if self.all_held:
            return (read.fetched().run for read in self._held if read.file == file)
        return (read.run for read in ordered_map(self._read, self._jobs_of(file)))

    def _placed(self, reads: Iterable[_Read]) -> Iterator[Piece]:
        finished = 0
        for file, of_file in groupby(reads, attrgetter("file")):
            reader = self.reader(file)
            where, size = Where(reader, reader.rows_before, self.several), reader.file.size
            self.notes.update(dict.fromkeys(reader.notes))
            for _, whole, _, again, listed in of_file:
                where.checked(run := whole)
                if self.totals and file in self.totals:
                    summing = np.isin(where.before + run.kept_records(), self.totals[file])
                    run = run.without(summing, f"as a total or average: {{}}. {KEEP}")
                where = where.checked(run)
                self.notes.update(dict.fromkeys(where.notes(run.left_out)))
                done = (finished + run.done * size) / self.size
                yield Piece(run.columns, where, done, again if run is whole else None, listed)
                where = where._replace(before=where.before + run.records)
            finished += size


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
    pieces = Pieces(files, request, len(files) > 1, is_a_preview=bool(reading.get("scheduler")))
    pieces.hold()
    return pieces
