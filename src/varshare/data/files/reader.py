"""What is asked of each format's reader, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.files.locate import File
from varshare.data.names import Names, find_columns
from varshare.data.source import Kind, Reading, Role, as_list
from varshare.errors import VarshareError

MOST_COLUMNS, MOST_ROWS_NAMED = 200_000, 3
# Totals are checked in the first columns of a file, and in the first of those that are used.
FIRST_COLUMNS_CHECKED, USED_COLUMNS_CHECKED = 48, 16


class Used(NamedTuple):
    """A column that a call reads."""

    role: str
    name: str
    position: int
    kind: Kind


class Request(NamedTuple):
    """The columns that a call names. Without roles, it asks for all of them."""

    roles: Sequence[tuple[str, Role]]
    reading: Reading

    @staticmethod
    def of(roles: Mapping[str, Role], reading: Reading) -> "Request":
        for name, role in roles.items():
            given = as_list(role.given)
            if not given or not all(isinstance(item, str | int) for item in given):
                raise VarshareError(f"With a file, {name} must be given by column names.")
        try:
            "".encode(encoding := reading.get("encoding") or "ascii")
        except (LookupError, ValueError, TypeError):
            raise VarshareError(
                f"There is no text encoding {encoding!r}. Try utf-8, utf-16 or cp1252."
            ) from None
        return Request(list(roles.items()), reading)

    def like(self, used: Sequence[Used]) -> "Request":
        """The same columns, in a further file of the table."""
        roles = [(column.role, Role(column.name, column.kind)) for column in used]
        return Request(roles, {**self.reading, "categorical": None})

    def found_among(self, names: Sequence[str]) -> float:
        """The fraction of the named columns that are there."""
        index = Names(names)
        wanted = [(name, role.many) for _, role in self.roles for name in as_list(role.given)]
        return sum(bool(index.matches(*each)) for each in wanted) / len(wanted) if wanted else 0.0

    def pick(self, file: File, names: Sequence[str]) -> list[Used]:
        if len(names) > MOST_COLUMNS:
            raise VarshareError(
                f"{file.name} has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}. "
                "Split it by columns, or pass the values as an array."
            )
        index = Names(names, [as_list(role.given) for _, role in self.roles])
        grouped = set(find_columns(as_list(self.reading.get("categorical")), names, True))
        used = [] if self.roles else [Used("", name, at, "either") for at, name in enumerate(names)]
        for role_name, role in self.roles:
            found = [at for name in as_list(role.given) for at in index.find(name, role.many)]
            if len(found) > 1 and not role.many:
                raise VarshareError(
                    f"{role_name} has {len(found)} columns, but this call needs exactly one."
                )
            used += [Used(role_name, names[at], at, role.kind) for at in found]
        return as_groups(used, lambda column: column.position in grouped)


def as_groups(used: Sequence[Used], is_categorical: Callable[[Used], bool]) -> list[Used]:
    return [
        c._replace(kind="group") if c.kind != "number" and is_categorical(c) else c for c in used
    ]


class Grid(Protocol):
    """All the cells of a run, used or not."""

    def columns(self, records: Codes, positions: Sequence[int]) -> list[Any]:
        """An Arrow array for each position."""

    def flags(self, records: Codes, positions: Sequence[int], ignored: Codes) -> Mask:
        """As `total_labels.flag_cells`."""


class Run(NamedTuple):
    """Successive rows of one file."""

    columns: list[Any]
    """An Arrow array for each column that was asked for."""
    records: int
    """The rows that were read, with those that were left out."""
    done: float = 1.0
    kept: Codes | None = None
    """Which of the records the columns hold, unless they hold all."""
    left_out: Sequence[tuple[Codes, str]] = ()
    """Records to mention in a note, with the reason, in which {} stands for the rows."""
    one_line_each: bool = True
    fault: str | None = None
    """What is wrong with the record that follows these. A run does not know its own row number."""
    last: bool = True
    """Whether it ends the file."""
    grid: Grid | None = None
    """Where the other columns had to be parsed anyway."""

    def kept_records(self) -> Codes:
        return np.arange(self.records) if self.kept is None else self.kept

    def without(self, rows: Mask, reason: str | None = None) -> "Run":
        if not rows.any():
            return self
        records, keep = self.kept_records(), arrow.from_mask(~rows)
        left_out = [*self.left_out, (records[rows], reason)] if reason else self.left_out
        columns = [column.filter(keep) for column in self.columns]
        return self._replace(columns=columns, kept=records[~rows], left_out=left_out)


Job = Callable[[], Run]
Stream = Callable[[int], Iterator[list[Any]]]
"""Decodes a run's columns so many rows at a time, as they are asked for."""


@dataclass(frozen=True)
class Listed:
    """A job whose rows the file lists, so that a pass can put off decoding them."""

    read: Job
    stream: Stream
    records: int
    done: float

    def __call__(self) -> Run:
        return self.read()


class Reader(ABC):
    """One open file. Making it finds the header and the used columns."""

    used: list[Used]
    """A reader turns `either` into `group` where the file declares the column categorical."""
    names: Sequence[str]
    """Of all the columns."""
    has_types = True
    likely_marks = "."
    first_line: int | None = None
    """The line of the first record, where the format has lines."""
    line_name = "line {:,}"
    rows_before = 0
    notes: Sequence[str] = ()

    def __init__(self, file: File) -> None:
        self.file = file

    @property
    def positions(self) -> list[int]:
        return [column.position for column in self.used]

    @cached_property
    def checked(self) -> list[int]:
        """The positions of the columns that can show a row to be a total."""
        first = range(min(len(self.names), FIRST_COLUMNS_CHECKED))
        return sorted({*first, *(used.position for used in self.used[:USED_COLUMNS_CHECKED])})

    @abstractmethod
    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        """One for each run, in order, and at least one. They are done on several threads."""

    def labels_at_ends(self, rows: int) -> Iterator[tuple[int, Any]]:
        """For runs without a grid: the checked columns of text that may hold a total's label, by
        position, each with no more than its first and its last `rows` cells."""
        return iter(())

    def parts(self) -> list[File]:
        """Pieces of the file that can be read on their own."""
        return [self.file]


class Where(NamedTuple):
    """Names the rows of a run: their number, counted from below the header, and their line."""

    reader: Reader
    before: int = 0
    with_file: bool = False
    by_line: bool = True
    kept: Codes | None = None
    start: int = 0
    """Of a slice of the run."""

    def checked(self, run: Run) -> "Where":
        where = self._replace(kept=run.kept, by_line=self.by_line and run.one_line_each)
        if run.fault:
            raise where.refusal(run.records, run.fault)
        return where

    def row(self, row: int) -> str:
        return self.record(self.start + row if self.kept is None else self.kept[self.start + row])

    def record(self, record: int) -> str:
        place, reader = f"row {self.before + record + 1:,}", self.reader
        if self.by_line and reader.first_line:
            place += f" ({reader.line_name.format(reader.first_line + self.before + record)})"
        return f"{place} of {reader.file.name}" if self.with_file else place

    def refusal(self, record: int, problem: str) -> VarshareError:
        place = self._replace(with_file=False).record(record)
        return VarshareError(f"In {self.reader.file.name}, {place} {problem}.")

    def notes(self, left_out: Sequence[tuple[Codes, str]]) -> Iterator[str]:
        for records, reason in left_out:
            places = ", ".join(map(self.record, records[:MOST_ROWS_NAMED]))
            more = len(records) - MOST_ROWS_NAMED
            yield f"Left out {reason.format(places + f' and {more:,} more' * (more > 0))}."
