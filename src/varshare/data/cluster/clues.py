"""The few cells of each partition that bear on how a whole column of text is read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.data import arrow
from varshare.data.cells.judge import look_of
from varshare.data.cells.missing import missing_numbers
from varshare.data.cells.stored import from_objects, holds_text, is_scalar, spelled
from varshare.data.cells.text import sample, trimmed
from varshare.data.containers import as_array
from varshare.data.source import Kind, Reading

MOST_SHAPES = 1_000
# Digits matter only as a leading 0, or as a number that is too high for a month.
_SHAPE = ((r"\b(?:1[3-9]|[2-9][0-9])\b", "D"), (r"\b0\b", "Z"), ("[0-9]", "9"))
_SHORT_YEAR = ((r"^.*?([0-9]{2})(?:[ T,]+[0-9]+:.*)?$", r"\1"),)


def _as_arrow(column: Any) -> Any:
    values = as_array(column, str(column.name))
    if not isinstance(values, np.ndarray):
        return arrow.plain(values)
    if values.dtype.kind in "fiubmM":
        return (arrow.from_times if values.dtype.kind in "mM" else arrow.from_numbers)(values)
    return spelled(values) if (array := from_objects(values)) is None else array


def type_if_enough(column: Any, wanted: Kind, reading: Reading) -> Any:
    """An empty array of the column's type; None if it may be numbers or dates written as text."""
    values = _as_arrow(column)
    is_text = holds_text(values.type) or pa.types.is_null(values.type)
    if is_text and wanted != "group":
        missing = missing_numbers(reading)
        cells = {cell.strip().lower() for cell in sample(values)} - missing
        are_words = cells and all(c[0].isalpha() and look_of(c) == "labels" for c in cells)
        if wanted == "number" or not (are_words or pa.types.is_dictionary(values.type)):
            return None
    return pa.nulls(0, values.type if is_scalar(values.type) else pa.large_string())


def look_at(column: Any) -> tuple[list[str], list[str]]:
    """An even sample of a partition's column, and its telling cells."""
    values = _as_arrow(column)
    return sample(values), _telling(values)


def clues_from(looks: Sequence[tuple[list[str], list[str]]]) -> Any:
    samples, telling = (
        arrow.from_strings([cell for cells in part for cell in cells])
        for part in zip(*looks, strict=True)
    )
    even = sample(samples)
    return arrow.from_strings([*even, *sorted({*_telling(telling)} - {*even})])


def _telling(values: Any) -> list[str]:
    """One cell of each shape, which shows the decimal mark, the order of a date or a second label,
    and one with each ending, which shows the years."""
    text, rows = pc.unique(trimmed(arrow.as_text(values))).drop_null(), []
    for rules in (_SHAPE, _SHORT_YEAR):
        keys = text
        for pattern, replacement in rules:
            keys = pc.replace_substring_regex(keys, pattern, replacement)
        codes = arrow.primitives(keys.dictionary_encode().indices)
        rows.append(np.unique(codes, return_index=True)[1][:MOST_SHAPES])
    return list(arrow.take(text, np.union1d(*rows).astype(np.int64)).to_pylist())
