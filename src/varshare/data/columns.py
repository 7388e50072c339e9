"""Decide whether a column holds numbers or groups. Files and dataframes both come through here.

NumPy's numbers and dates are settled on the spot. All else needs Arrow, which loads on demand.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from varshare.data.cells.codes import CodeWatch, watched
from varshare.data.cells.missing import missing_codes, without_codes
from varshare.data.source import Kind, Raw, Reading
from varshare.errors import VarshareError

if TYPE_CHECKING:
    from varshare.data.cells.text import Cells

Convert = Callable[[Any, Callable[[int], str]], Raw]


class Column(NamedTuple):
    """How one column is read."""

    values: Any
    kind: Literal["number", "group", "any"]
    read_as: str
    convert: Convert | None = None
    """Turns a slice of `values` into what a chunk holds, given a way to name its rows."""
    notes: Iterable[str] = ()
    """Complete once every row has been converted."""


class Asked(NamedTuple):
    """What a call wants of a column in memory, or of a matrix of numbers."""

    names: Sequence[str]
    role: str
    kind: Kind
    reading: Reading
    in_table: bool
    """The columns of a table are also watched for numbers that look like codes for a gap."""
    clues: Any = None
    """For a partition: an Arrow array with the type and the telling cells of the whole column."""


class Notes:
    """What turns up while a column is converted."""

    def __init__(self, said: set[str], watch: CodeWatch | None) -> None:
        self.said, self.watch = said, watch

    def __iter__(self) -> Iterator[str]:
        return iter([*sorted(self.said), *(self.watch or ())])


def choose_column(values: Any, asked: Asked) -> Column:
    """Read the values as the kind that is wanted, or that they look like."""
    if not isinstance(values, np.ndarray) or values.dtype.kind in "mM":
        return _choose_arrow(values, asked)
    letter, wanted, reading = values.dtype.kind, asked.kind, asked.reading
    if letter == "c":
        raise VarshareError(
            f"{asked.names[0]!r} holds complex numbers. Pass their real part or their size."
        )
    if letter not in "fiub":
        return _choose_objects(values, asked)
    codes = missing_codes(reading) if reading else []
    if wanted == "group" or (letter == "b" and wanted != "number"):
        # As floats, long identifiers would run together.
        if (codes and letter in "iu") or asked.clues is not None:
            return _choose_arrow(values, asked._replace(kind="group"))
        return Column(without_codes(values, codes), "group", "groups")
    if reading.get("positive") is not None and (asked.role == "y" or letter == "b"):
        return _choose_arrow(values, asked)
    watch = CodeWatch(asked.names) if asked.in_table and letter != "b" else None
    convert = partial(watched, codes, watch) if codes or watch else None
    return Column(values, "number", "number", convert, watch or ())


def choose_stored(cells: "Cells", stored: Any, is_watched: bool = True) -> Column:
    """Read a column that comes in pieces of the Arrow type `stored`. It has no `values`."""
    from varshare.data.cells.stored import read_stored

    watch = CodeWatch([cells.name]) if is_watched else None
    kind, read_as, convert = read_stored(cells, stored, watch)
    assert kind != "either"
    return Column(None, kind, read_as, convert, Notes(cells.notes, watch))


def require_one_pair_of_labels(columns: Iterable[Column]) -> None:
    """Where one rater says a or b and another b or c, b would be both 1 and 0."""
    pairs = {getattr(column.convert, "pair", None) for column in columns} - {None}
    for first, second in combinations(sorted(map(sorted, filter(None, pairs))), 2):
        if len({*first, *second}) == 3:
            raise VarshareError(
                f"One column holds {first[0]!r} and {first[1]!r}, but another {second[0]!r} and "
                f"{second[1]!r}. Only two labels can stand for numbers, so give the three a scale."
            )


def _choose_objects(values: Any, asked: Asked) -> Column:
    from varshare.data.cells import stored

    if (array := stored.from_shared_strings(values)) is not None:
        return _choose_arrow(array, asked, is_declared=False)
    if (array := stored.from_objects(values)) is not None:
        return _choose_arrow(array, asked)
    if asked.kind == "any" and not all(np.isscalar(value) or value is None for value in values):
        objects = values.astype(object)
        objects[stored.absent_objects(objects)] = None
        return Column(objects, "any", "objects")
    return _choose_arrow(stored.spelled(values), asked, has_types=False)


def _choose_arrow(
    values: Any, asked: Asked, has_types: bool = True, is_declared: bool = True
) -> Column:
    """A dictionary that `is_declared` by the user makes the column categorical."""
    from varshare.data import arrow
    from varshare.data.cells import stored
    from varshare.data.cells.text import Cells

    if isinstance(values, np.ndarray):
        values = (arrow.from_times if values.dtype.kind in "mM" else arrow.from_numbers)(values)
    values = arrow.plain(values)
    if not stored.is_scalar(values.type) and asked.kind in ("any", "group"):
        return _choose_objects(np.fromiter(values.to_pylist(), object, len(values)), asked)
    pieces = [(values, _row)]
    if in_parts := asked.clues is not None:
        pieces.insert(0, (asked.clues, _some_row))
    cells = Cells(asked.names[0], pieces.copy, asked.reading, asked.kind, asked.role, set())
    cells = cells._replace(in_parts=in_parts, has_types=has_types)
    kind = pieces[0][0].type if is_declared or in_parts else arrow.value_type(values.type)
    return choose_stored(cells, kind, asked.in_table)._replace(values=values)


def _row(row: int) -> str:
    return f"row {row + 1:,}"


def _some_row(row: int) -> str:
    return "a row"
