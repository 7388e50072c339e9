"""A source for data that is in memory: frames, dicts, lists and arrays."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from varshare.data import containers
from varshare.data.columns import Asked, Column, choose_column, require_one_pair_of_labels
from varshare.data.names import find_columns
from varshare.data.own_codes import own_codes
from varshare.data.source import Chunk, Field, Raw, Reading, Role, as_list
from varshare.errors import VarshareError

# From here on, taking a frame's columns as one matrix costs less than taking them one by one.
WIDE = 64

Named = tuple[Sequence[str], Any]


class MemorySource:
    paths: Sequence[Path] = ()

    def __init__(
        self,
        data: Any,
        roles: Mapping[str, Role],
        reading: Reading,
        like: Sequence[Field] | None = None,
        whereabouts: str = "",
        clues: Mapping[str, Any] | None = None,
    ) -> None:
        """A part of a larger table is read `like` the other parts, by the `clues` that they all
        have for each column, and names its `whereabouts`."""
        self._clues = clues or {}
        self._kinds = {
            (field.role, name): field.kind for field in like or () for name in field.names
        }
        self._whereabouts, self._is_table = whereabouts, data is not None
        available = containers.column_names(data) if data is not None else None
        if data is not None and available is None:
            available = containers.column_names(data := containers.as_table(data, _names_in(roles)))
        holders = [("data", data), *((name, role.given) for name, role in roles.items())]
        arguments, found, rows = [given for _, given in holders[1:]], {}, None
        for name, role in roles.items():
            given = role.given
            if isinstance(given, list | tuple) and rows is not None:
                given = _fitting(name, given, role.many, rows, data is not None)
            found[name] = _find(name, given, role.many, data, available, holders, arguments)
            rows = len(found[name][0][1]) if rows is None else rows
        containers.require_one_index(holders)
        named = [item for items in found.values() for item in items]
        containers.require_one_length([(names[0], len(values)) for names, values in named])
        self.rows = len(named[0][1])

        as_groups = _categorical(reading, available, named)
        self.fields: list[Field] = []
        self._columns: list[Column] = []
        for name, role in roles.items():
            for names, values in found[name]:
                self._add(name, role, names, values, as_groups, reading)
        require_one_pair_of_labels(self._columns)

    def _add(
        self,
        name: str,
        role: Role,
        names: Sequence[str],
        values: Any,
        as_groups: set[str],
        reading: Reading,
    ) -> None:
        grouped = role.kind == "group" or (
            role.kind != "number" and not as_groups.isdisjoint(names)
        )
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "fiu"
        labelled = grouped or (name == "y" and reading.get("positive") is not None)
        if getattr(values, "ndim", 1) == 2 and (labelled or not numeric):
            for column_name, column in zip(names, values.T, strict=True):
                self._add(name, role, [column_name], column, as_groups, reading)
            return
        wanted = "group" if grouped else self._kinds.get((name, names[0]), role.kind)
        asked = Asked(names, name, wanted, reading, self._is_table, self._clues.get(names[0]))
        column = choose_column(values, asked)
        field = Field(name, names, column.kind, column.read_as)
        alone = column.kind == "group" and column.convert is None and not self._kinds
        if alone and (own := own_codes(column.values)):
            field = field._replace(labels=own.labels, gaps=own.gaps, checksum=own.checksum)
            column = column._replace(convert=own.convert)
        self.fields.append(field)
        self._columns.append(column)

    def chunks(self, rows: int) -> list[Chunk]:
        return [self.chunk(row, min(row + rows, self.rows)) for row in range(0, self.rows, rows)]

    def chunk(self, start: int, stop: int) -> Chunk:
        place = partial(_place, start, self._whereabouts)
        return Chunk(partial(self._load, start, stop, place), place, stop / (self.rows or 1))

    def _load(self, start: int, stop: int, place: Any) -> list[Raw]:
        pieces = ((column.values[start:stop], column.convert) for column in self._columns)
        return [piece if convert is None else convert(piece, place) for piece, convert in pieces]

    def is_unchanged(self) -> bool:
        """Whether the fields that have a checksum still match it."""
        return all(
            (own := own_codes(column.values)) is not None and own.checksum == field.checksum
            for field, column in zip(self.fields, self._columns, strict=True)
            if field.checksum is not None
        )

    def notes(self) -> Sequence[str]:
        return [note for column in self._columns for note in column.notes]


def _names_in(roles: Mapping[str, Role]) -> list[str]:
    named = (r.given for r in roles.values() if _are_names(r.given, ()) or _is_mixed(r.given))
    lists = map(as_list, named)
    return list({name for given in lists for name in given if isinstance(name, str)})


def _place(start: int, whereabouts: str, row: int) -> str:
    return f"row {start + row + 1:,}{whereabouts}"


def _fitting(name: str, given: Sequence[Any], many: bool, rows: int, has_table: bool) -> Any:
    """A list may hold names, labels, rows or columns. The outcome's length settles the doubts."""
    if len(given) == rows:
        text = has_table and rows > 2 and all(isinstance(item, str) for item in given)
        return np.array(given, object) if text and (not many or len(set(given)) < rows) else given
    if many and given and all(_is_column(item, rows) for item in given):
        titles = [getattr(item, "name", None) for item in given]
        if len({title for title in titles if title and isinstance(title, str)}) < len(given):
            titles = [f"{name}{place}" for place in range(len(given))]
        return dict(zip(titles, given, strict=True))
    return given


def _is_column(item: Any, rows: int) -> bool:
    sized = hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0
    return sized and not isinstance(item, str) and len(item) == rows


def _find(
    name: str,
    given: Any,
    many: bool,
    data: Any,
    available: Sequence[Any] | None,
    holders: list[tuple[str, Any]],
    arguments: Sequence[Any],
) -> list[Named]:
    """The role's columns, each with its name; a matrix stays whole."""
    if available is not None and _are_names(given, available):
        found = _select(
            data, available, find_columns(as_list(given), available, many, arguments), holders
        )
    elif available is not None and _is_mixed(given):
        found, used = [], {item for item in given if isinstance(item, str)}
        for place, item in enumerate(given):
            title = getattr(item, "name", None)
            if isinstance(title, str) and title in used:  # As table["a"] ** 2 is, beside "a".
                found.append(_named(f"{name}{place}", item))
            else:
                found += _find(f"{name}{place}", item, many, data, available, holders, arguments)
            holders.append((f"{name}{place}", item))
            used.update(found[-1][0])
    elif isinstance(given, str):
        raise VarshareError(
            f"{name} is the name {given!r}, but there is no table to find it in. "
            "Pass the table first, or pass the values themselves."
        )
    elif (own := containers.column_names(given)) is not None:
        found = _select(given, own, find_columns(own, own, False), holders)
    else:
        title = getattr(given, "name", None)
        found = [_named(title if title and isinstance(title, str) else name, given)]
    width = sum(len(names) for names, _ in found)
    if width == 0 or (width > 1 and not many):
        needed = "at least one" if many else "exactly one"
        raise VarshareError(f"{name} has {width} columns, but this call needs {needed}.")
    return found


def _is_mixed(given: Any) -> bool:
    """Whether a list has both names and columns of values."""
    if not isinstance(given, list | tuple) or not all(hasattr(item, "__len__") for item in given):
        return False
    return len({isinstance(item, str) for item in given}) == 2


def _are_names(given: Any, available: Sequence[Any]) -> bool:
    if isinstance(given, str | int):
        return True
    if isinstance(given, list | tuple) or type(given).__name__ in ("Index", "dict_keys"):
        return all(
            isinstance(item, str) or (isinstance(item, Hashable) and item in available)
            for item in given
        )
    return False


def _select(
    table: Any, available: Sequence[Any], positions: Sequence[int], holders: list[tuple[str, Any]]
) -> list[Named]:
    if len(positions) >= WIDE and (matrix := containers.plain_matrix(table, positions)) is not None:
        return [([str(available[position]) for position in positions], matrix)]
    columns = [(str(available[position]), table[available[position]]) for position in positions]
    if isinstance(table, Mapping):
        holders += columns
    named = [_named(name, values) for name, values in columns]
    if (matrix := containers.interleaved([values for _, values in named])) is not None:
        return [([name for name, _ in columns], matrix)]
    return named


def _named(name: str, given: Any) -> Named:
    values = containers.as_array(given, name)
    dimensions = getattr(values, "ndim", 1)
    if dimensions == 1:
        return [name], values
    if dimensions != 2:
        found = "a single value" if dimensions == 0 else f"an array of {dimensions} dimensions"
        raise VarshareError(f"{name} is {found}. Pass a list or array with one value per row.")
    if values.shape[1] == 1:
        return ["x0" if name == "x" else name], values[:, 0]
    return [f"{name}{column}" for column in range(values.shape[1])], values


def _categorical(
    reading: Reading, available: Sequence[Any] | None, named: Sequence[Named]
) -> set[str]:
    wanted = as_list(reading.get("categorical"))
    if not wanted:
        return set()
    used = [name for names, _ in named for name in names]
    known = list(dict.fromkeys([*map(str, available or ()), *used]))
    return {known[position] for position in find_columns(wanted, known, True)}
