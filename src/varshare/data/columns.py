"""Decide whether a column holds numbers or groups. Files and dataframes both come through here.

NumPy's numbers and dates are settled on the spot. All else needs Arrow, which loads on demand.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from varshare.data.cells.codes import CodeWatch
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


class Notes:
    """What turns up while a column is converted."""

    def __init__(self, watch: CodeWatch | None) -> None:
        self.said: list[str] = []
        self.watch = watch

    def __iter__(self) -> Iterator[str]:
        return iter([*sorted(set(self.said)), *(self.watch or ())])


def choose_column(
    names: Sequence[str], values: Any, wanted: Kind, reading: Reading, in_table: bool = False
) -> Column:
    """Read a column, or a matrix of numbers, as the kind that is wanted or that it looks like.

    The columns of a table are also watched for numbers that look like codes.
    """
    name = names[0]
    if not isinstance(values, np.ndarray):
        return _choose_arrow(name, values, wanted, reading, in_table)
    letter = values.dtype.kind
    if letter in "fiub":
        codes = missing_codes(reading) if reading else []
        if wanted == "group" or (letter == "b" and wanted != "number"):
            if codes and letter in "iu":  # As floats, long identifiers would run together.
                return _choose_arrow(name, values, "group", reading, in_table)
            return Column(without_codes(values, codes), "group", "groups")
        may_be_groups = wanted != "number" and values.ndim == 1
        watch = CodeWatch(names, may_be_groups) if in_table and letter != "b" else None
        convert = partial(_watched, codes, watch) if codes or watch else None
        return Column(values, "number", "number", convert, watch or ())
    if letter in "mM":
        return _choose_arrow(name, values, wanted, reading, in_table)
    if letter == "c":
        raise VarshareError(f"{name!r} holds complex numbers. Pass their real part or their size.")
    return _choose_objects(name, values, wanted, reading, in_table)


def choose_stored(cells: "Cells", stored: Any, wanted: Kind, watched: bool = True) -> Column:
    """Read a column that comes in pieces of the Arrow type `stored`. It has no `values`."""
    from varshare.data.cells.stored import read_stored

    notes = Notes(CodeWatch([cells.name], wanted != "number") if watched else None)
    kind, read_as, convert = read_stored(cells, stored, wanted, notes.said, notes.watch)
    assert kind != "either"
    return Column(None, kind, read_as, convert, notes)


def _watched(codes: list[float], watch: CodeWatch | None, values: Any, place: Any) -> Raw:
    values = without_codes(values, codes)
    if watch:
        watch.see(values)
    return values


def _choose_objects(
    name: str, values: Any, wanted: Kind, reading: Reading, in_table: bool
) -> Column:
    from varshare.data.cells import stored

    if (array := stored.from_objects(values)) is not None:
        return _choose_arrow(name, array, wanted, reading, in_table)
    if wanted == "any" and not all(np.isscalar(value) or value is None for value in values):
        objects = values.astype(object)
        objects[stored.absent_objects(objects)] = None
        return Column(objects, "any", "objects")
    return _choose_arrow(name, stored.spelled(values), wanted, reading, in_table, has_types=False)


def _choose_arrow(
    name: str, values: Any, wanted: Kind, reading: Reading, in_table: bool, has_types: bool = True
) -> Column:
    from varshare.data import arrow
    from varshare.data.cells import stored
    from varshare.data.cells.text import Cells

    if isinstance(values, np.ndarray):
        values = (arrow.from_times if values.dtype.kind in "mM" else arrow.from_integers)(values)
    if not stored.is_scalar(values.type) and wanted in ("any", "group"):
        objects = np.fromiter(values.to_pylist(), object, len(values))
        return _choose_objects(name, objects, wanted, reading, in_table)
    cells = Cells(
        name, partial(_one_piece, values), reading, wanted != "number", has_types=has_types
    )
    return choose_stored(cells, values.type, wanted, in_table)._replace(values=values)


def _one_piece(values: Any) -> list[tuple[Any, Callable[[int], str]]]:
    return [(values, _row)]


def _row(row: int) -> str:
    return f"row {row + 1:,}"
