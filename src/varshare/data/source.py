"""What an estimator asks of a source, and what every source gives back."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypedDict

Kind: TypeAlias = Literal["number", "group", "either", "any"]
"""`either` lets the column decide. `any` does too, but keeps text and other objects as they are."""

Raw: TypeAlias = Any
"""One field of one chunk, as a NumPy or Arrow array.

Numbers: any NumPy real type, NaN for missing; 2-D for a field of several columns.
Groups: NumPy integers or floats, or Arrow strings, integers or a dictionary; null for missing.
Or their `Keys`, where those are known.
Groups whose field lists its `labels`: NumPy positions in that list, negative for missing.
"""


class Reading(TypedDict, total=False):
    """The options on how to read the data, which every data call accepts."""

    categorical: str | Sequence[str] | None
    missing: Any
    keep: str | Sequence[str] | None
    positive: Any
    sep: str | None
    row_names: bool | None
    decimal: str | None
    encoding: str | None
    date_format: str | None
    sheet: str | int | None
    scheduler: str | None


class Role(NamedTuple):
    """One argument of a call, such as `y` or `x`."""

    given: Any
    """A column name, several names, or the values themselves."""
    kind: Kind
    many: bool = False
    """Whether it may hold several columns."""
    missing: Literal["drop", "keep", "refuse"] = "drop"
    """`keep` leaves NaN, or a negative code, in place. `refuse` spares rows that are dropped."""


class Field(NamedTuple):
    """One column as it will be read, or several numeric columns that arrive as one matrix."""

    role: str
    names: Sequence[str]
    kind: Literal["number", "group", "any"]
    read_as: str
    """For the account that ends every answer: 'number', 'groups', 'date' and so on."""
    labels: Sequence[Any] | None = None
    """Every possible label, where the source has coded the groups already."""
    gaps: bool = True
    """False where those codes are known to have no missing value."""
    checksum: int | None = None
    """Of the whole column, where the source has taken one, so that its batches need none."""


class Chunk(NamedTuple):
    """A run of rows that has not been read yet."""

    load: Callable[[], Sequence[Raw]]
    """One array per field. It runs on a worker thread, so the slow work belongs here.

    A source that `by` divides ends with a function that marks each row's segment.
    """
    place: Callable[[int], str]
    """Where the user finds this chunk's row i, such as 'row 29,001'."""
    done: float
    """The part of the source that is read after this chunk, from 0 to 1."""
    continues: bool = False
    """Whether the next chunk is decoded from the same stream, and so is loaded after this one."""


Strand: TypeAlias = list[tuple[int, Chunk]]
"""Chunks that one thread loads, once each and in order, with their places in the source."""


def strands(chunks: Iterable[Chunk]) -> Iterable[Strand]:
    """A list stays a list, for which lanes need not take turns."""
    return list(_strands(chunks)) if isinstance(chunks, list) else _strands(chunks)


def _strands(chunks: Iterable[Chunk]) -> Iterator[Strand]:
    strand = []
    for place, chunk in enumerate(chunks):
        strand.append((place, chunk))
        if not chunk.continues:
            yield strand
            strand = []


class Source(Protocol):
    """Rows that can be read any number of times, in the same order. It must pickle."""

    @property
    def fields(self) -> Sequence[Field]:
        """In the order of the roles, and of the columns within each."""

    @property
    def paths(self) -> Sequence[Path]:
        """The files that are read, if any, wherever the current folder is."""

    def chunks(self, rows: int) -> Iterable[Chunk]:
        """Every row once, in chunks of about `rows` rows."""

    def notes(self) -> Sequence[str]:
        """What a reader should know about how the rows were read. Asked after a full pass."""


def are_paths(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, str | os.PathLike)


def is_dask(data: Any) -> bool:
    return hasattr(data, "to_delayed") and hasattr(data, "columns")


def as_list(given: Any) -> list[Any]:
    """An option that takes one value or several, as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str) or not hasattr(given, "__iter__") else list(given)
