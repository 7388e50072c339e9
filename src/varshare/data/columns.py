"""Decide whether a column holds numbers or groups. Files and dataframes both come through here."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from varshare.data.source import Kind, Raw, Reading, as_list
from varshare.errors import VarshareError

Convert = Callable[[Any, Callable[[int], str]], Raw]


class Column(NamedTuple):
    """How one column is read."""

    values: Any
    kind: Literal["number", "group", "any"]
    read_as: str
    convert: Convert | None = None
    """Turns a slice of `values` into what a chunk holds, given a way to name its rows."""
    notes: Sequence[str] = ()


def choose_column(name: str, values: Any, wanted: Kind, reading: Reading) -> Column:
    """Read a NumPy or Arrow array as the kind that is wanted, or as the kind that it looks like."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        grouped = wanted == "group" or (wanted != "number" and values.dtype.kind == "b")
        if codes := [code for code in as_list(reading.get("missing")) if not isinstance(code, str)]:
            values = np.where(np.isin(values, codes), np.nan, values)
        return Column(values, "group", "groups") if grouped else Column(values, "number", "number")
    return _choose_arrow(name, values, wanted, reading)


def _choose_arrow(name: str, values: Any, wanted: Kind, reading: Reading) -> Column:
    import pyarrow as pa

    from varshare.data import arrow

    if isinstance(values, np.ndarray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            if wanted == "any":
                return Column(values, "any", "objects")
            values = pa.array([None if v is None or v != v else str(v) for v in values])
    kind = values.type
    if arrow.is_text(kind) and wanted != "group":
        try:
            values = values.cast(pa.float64())
        except pa.ArrowInvalid:
            if wanted == "number":
                raise VarshareError(f"{name!r} holds text, but numbers are needed.") from None
            if wanted == "any":
                return Column(np.array(values.to_pylist(), object), "any", "text")
        kind = values.type
    labels = arrow.is_text(kind) or pa.types.is_dictionary(kind) or pa.types.is_boolean(kind)
    if wanted == "group" or (labels and wanted != "number"):
        return Column(values, "group", "groups")
    return Column(values, "number", "date" if pa.types.is_temporal(kind) else "number", _numbers)


def _numbers(values: Any, place: Callable[[int], str]) -> Raw:
    from varshare.data import arrow

    return arrow.numbers(values)
