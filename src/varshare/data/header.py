"""The names of a table's columns, before a call knows which of them it reads."""

from collections.abc import Sequence
from typing import Any

from varshare.data import containers
from varshare.data.source import Reading, are_paths, is_dask


def read_header(data: Any, reading: Reading, expected: Sequence[str]) -> tuple[Any, Sequence[Any]]:
    """The data to open later, and its columns. The `expected` names tell which row has them."""
    if are_paths(data):
        from varshare.data.files.pieces import file_header

        return file_header(data, reading, expected)
    if is_dask(data):
        return data, data.columns.tolist()
    if (names := containers.column_names(data)) is None:
        names = containers.schema_names(data)
    return data, names
