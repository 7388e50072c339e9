"""Columns by the type that they are stored in: Arrow's types, and Python objects."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from varshare.data import arrow
from varshare.data.cells.codes import CodeWatch, watched
from varshare.data.cells.dates import DateText, is_date
from varshare.data.cells.judge import read_text
from varshare.data.cells.labels import LabelText
from varshare.data.cells.missing import given_spellings, missing_codes, without_codes
from varshare.data.cells.numbers import NumberText
from varshare.data.cells.text import Cells, Chosen, Place, cast_or_none, sample
from varshare.data.cells.two_labels import TwoLabels
from varshare.data.levels import Coded, Keys, Levels, keys_of, label_text
from varshare.data.source import Raw
from varshare.errors import VarshareError, option
from varshare.runtime.threads import ordered_map

ADDRESSES_AT_ONCE = 1 << 16


def holds_text(kind: Any) -> bool:
    return arrow.is_text(arrow.value_type(kind))


def is_scalar(kind: Any) -> bool:
    kind = arrow.value_type(kind)
    simple = pa.types.is_primitive(kind) and not pa.types.is_interval(kind)
    return bool(simple or pa.types.is_decimal(kind) or pa.types.is_null(kind) or holds_text(kind))


def from_objects(values: NDArray[Any]) -> Any:
    """An Arrow array, or None if the objects are not all of one simple type."""
    try:
        array = pa.array(
            values if values.dtype.kind in "OUS" else values.astype(object), from_pandas=True
        )
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return None
    if pa.types.is_temporal(array.type) and len({*map(type, values[~absent_objects(values)])}) > 1:
        return None  # Arrow would cut a datetime among dates to its day, or take 5 for a date.
    return array if is_scalar(array.type) else None


def from_shared_strings(values: NDArray[Any]) -> Any:
    """A dictionary, where many rows refer to few string objects, as pandas' readers leave them."""
    if values.dtype != object or len(values) < ADDRESSES_AT_ONCE:
        return None
    levels, codes = Levels(), np.empty(len(values), np.int32)

    def known(start: int) -> Coded | Keys:
        some = values[start : start + ADDRESSES_AT_ONCE]
        return levels.known(keys_of(np.frombuffer(some.tobytes(), np.intp))._replace(labels=some))

    starts = range(0, len(values), ADDRESSES_AT_ONCE)
    for start, found in zip(starts, ordered_map(known, starts), strict=True):
        codes[start : start + ADDRESSES_AT_ONCE] = levels.coded(found).codes
        if 2 * levels.size > start + ADDRESSES_AT_ONCE:
            return None
    distinct = from_objects(np.fromiter(levels.labels(), object, levels.size))
    if distinct is None or not arrow.is_text(distinct.type):
        return None
    absent = arrow.nulls(distinct := arrow.whole(distinct))
    indices = arrow.from_numbers(codes, None if absent is None else absent[codes])
    return pa.DictionaryArray.from_arrays(indices, distinct, safe=False)


def absent_objects(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.fromiter(map(_is_absent, values), bool, len(values))


def _is_absent(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def spelled(values: Iterable[Any]) -> Any:
    """Objects of mixed types, as the text that a file would hold."""
    return arrow.from_strings([None if _is_absent(v) else label_text(v) for v in values])


def read_stored(cells: Cells, kind: Any, watch: CodeWatch | None) -> Chosen:
    """Choose by the Arrow type of the column, and for text by what the cells say."""
    if not is_scalar(kind):
        raise VarshareError(
            f"{cells.name!r} holds values of type {kind}, which are neither numbers nor labels. "
            "Make a column with one number or label in each row."
        )
    declared = pa.types.is_dictionary(kind) or pa.types.is_boolean(kind)
    kind, from_text = arrow.value_type(kind), None
    if cells.wanted == "group" or (declared and cells.wanted != "number"):
        return "group", "groups", _group_reader(cells, kind)
    if cells.reading.get("positive") is not None and (
        cells.role == "y" or (cells.holds_outcomes and pa.types.is_boolean(kind))
    ):
        if not (two := TwoLabels(cells)).fits:
            raise VarshareError(
                f"{cells.name!r} has more than two values, so leave {option('positive')} out."
            )
        return "number", two.read_as, two
    if arrow.is_text(kind):
        _, read_as, from_text = chosen = read_text(cells)
        if not isinstance(from_text, NumberText | DateText):
            return chosen
    else:
        read_as = _word_for(kind)
    # Another part of the same table may store this column as text.
    if read_as == "number":
        codes = missing_codes(cells.reading)
        return "number", read_as, Numbers(codes, watch, from_text or NumberText(cells))
    from_text = from_text or DateText(cells, cells.reading.get("date_format"), read_as != "date")
    return "number", read_as, Numbers(_missing_dates(cells), None, from_text)


def _word_for(kind: Any) -> str:
    if not pa.types.is_temporal(kind):
        return "number"
    return (
        "time" if pa.types.is_time(kind) else "duration" if pa.types.is_duration(kind) else "date"
    )


def _missing_dates(cells: Cells) -> list[float]:
    """A date such as 1900-01-01 that stands for a missing one, in seconds."""
    dates = [cell for cell in given_spellings(cells.reading) if is_date(cell) and cell[4:5] == "-"]
    reader = DateText(cells._replace(reading={}), None, times_only=False)
    return list(reader(arrow.from_strings(dates), lambda _: "the missing values")) if dates else []


class Numbers:
    """Converts the pieces of a numeric column, whichever way each is stored."""

    def __init__(self, codes: list[float], watch: CodeWatch | None, from_text: Any) -> None:
        self.codes, self.watch, self.from_text = codes, watch, from_text

    def __call__(self, values: Any, place: Place) -> Raw:
        stored = not holds_text(values.type)
        numbers = arrow.numbers(values) if stored else self.from_text(values, place)
        return watched(self.codes, self.watch, numbers)


def _group_reader(cells: Cells, kind: Any) -> Any:
    labels = LabelText(cells)
    if pa.types.is_decimal(kind):
        return partial(_decimal_labels, labels)
    if not (arrow.is_text(kind) or pa.types.is_null(kind)):
        if not (labels.given and pa.types.is_temporal(kind)):
            return labels.if_needed() and partial(_stored_labels, labels, kind)
    elif cells.in_file:
        labels.compare(sample(next(iter(cells.pieces()))[0]))
    return labels.if_needed()


def _decimal_labels(labels: LabelText, values: Any, place: Place) -> Raw:
    """As floats, long identifiers would run together. As text, 1.50 must be 1.5."""
    text = pc.replace_substring_regex(arrow.as_text(values), r"\.0+$|(\.[0-9]*[1-9])0+$", r"\1")
    return labels(text, place)


def _stored_labels(labels: LabelText, kind: Any, values: Any, place: Place) -> Raw:
    """Labels that are numbers, flags or dates, however each part of the table stores them."""
    stored = arrow.value_type(values.type)
    if stored != kind and not (arrow.is_number(stored) and arrow.is_number(kind)):
        values = arrow.decoded(labels(values, place) if arrow.is_text(stored) else values)
        kinds = (pa.int64(), pa.float64()) if arrow.is_number(kind) else (kind,)
        casts = (cast_or_none(values, each) for each in kinds)
        if (values := next((cast for cast in casts if cast is not None), None)) is None:
            raise VarshareError(
                f"{labels.cells.name!r} changes its type from {kind} to {stored} at {place(0)}. "
                "Save it with the same type throughout."
            )
    if codes := missing_codes(labels.cells.reading):
        array = arrow.decoded(values)
        numbers = without_codes(arrow.numbers(array), codes)
        return pc.if_else(arrow.from_mask(numbers == numbers), array, pa.nulls(1, array.type)[0])
    return values
