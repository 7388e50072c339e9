"""Numbers as floats and labels as codes, as soon as they are parsed, so that text is not kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from varshare.data import arrow
from varshare.data.cells.missing import missing_numbers
from varshare.data.cells.numbers import given_mark, plain_numbers, suggested_mark
from varshare.data.cells.text import holds_byte, sample
from varshare.data.files.reader import Reader
from varshare.data.levels import Levels, keys_of
from varshare.data.source import Reading

# Shorter runs are those of wide files, whose columns are converted many at a time.
FEWEST_ROWS = 1000
WHOLE_NUMBERS = ""
# Codes take two bytes, and a label must have a few rows for its code to save any.
MOST_LABELS, ROWS_PER_LABEL = 1 << 15, 4


class Compactor:
    """For the columns whose `first` run, which stays text, leaves no doubt how they are read."""

    def __init__(self, reader: Reader, first: Sequence[Any], reading: Reading) -> None:
        self._missing, self._marks = missing_numbers(reading), dict[int, str]()
        self._labelled: list[int] = []
        is_plain = not (reader.has_types or reading.get("date_format"))
        for at, (used, text) in enumerate(zip(reader.used, first, strict=True)):
            if len(text) < FEWEST_ROWS or not arrow.is_text(text.type):
                continue
            if used.kind != "group" and is_plain and reading.get("positive") is None:
                usual = "." if reader.likely_marks == "." and holds_byte(text, ".") else None
                mark = given_mark(reading) or usual or suggested_mark(sample(text)) or WHOLE_NUMBERS
                numbers = self._numbers(text, mark)
                if numbers is not None and np.isfinite(numbers).any():
                    self._marks[at] = mark
            if at not in self._marks and _coded(text) is not text:
                self._labelled.append(at)

    def __call__(self, columns: Sequence[Any]) -> list[Any]:
        columns = list(columns)
        for at, mark in self._marks.items():
            is_text = arrow.is_text(columns[at].type)
            if is_text and (numbers := self._numbers(arrow.as_text(columns[at]), mark)) is not None:
                columns[at] = arrow.from_numbers(numbers)
        for at in self._labelled:
            columns[at] = _coded(columns[at])
        return columns

    def _numbers(self, text: Any, mark: str) -> Any:
        if mark == WHOLE_NUMBERS and (holds_byte(text, ".") or holds_byte(text, ",")):
            return None
        return plain_numbers(text, mark or ".", self._missing)


def _coded(text: Any) -> Any:
    """As a dictionary if its cells repeat. Arrow's own coding takes three times as long."""
    if not arrow.is_text(text.type):
        return text
    codes, firsts = Levels().assign(keys_of(text))
    if not 0 < len(firsts) <= min(MOST_LABELS, len(text) // ROWS_PER_LABEL):
        return text
    indices = arrow.from_numbers(codes.astype(np.int16), arrow.nulls(text))
    return pa.DictionaryArray.from_arrays(indices, arrow.take(text, firsts), safe=False)
