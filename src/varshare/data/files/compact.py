"""Plain numbers as floats from the moment that they are parsed, so that their text is not kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from varshare.data import arrow
from varshare.data.cells.missing import missing_numbers
from varshare.data.cells.numbers import given_mark, plain_numbers, suggested_mark
from varshare.data.cells.text import holds_byte, sample
from varshare.data.files.reader import Reader
from varshare.data.source import Reading

# Shorter runs are those of wide files, whose columns are converted many at a time.
FEWEST_ROWS = 1000
WHOLE_NUMBERS = ""


class Compactor:
    """For the columns whose `first` run, which stays text, leaves no doubt how they are read."""

    def __init__(self, reader: Reader, first: Sequence[Any], reading: Reading) -> None:
        self._missing, self._marks = missing_numbers(reading), dict[int, str]()
        if reader.has_types or reading.get("date_format") or reading.get("positive") is not None:
            return
        for at, (used, text) in enumerate(zip(reader.used, first, strict=True)):
            if used.kind != "group" and len(text) >= FEWEST_ROWS and arrow.is_text(text.type):
                usual = "." if reader.likely_marks == "." and holds_byte(text, ".") else None
                mark = given_mark(reading) or usual or suggested_mark(sample(text)) or WHOLE_NUMBERS
                numbers = self._numbers(text, mark)
                if numbers is not None and np.isfinite(numbers).any():
                    self._marks[at] = mark

    def __call__(self, columns: Sequence[Any]) -> list[Any]:
        columns = list(columns)
        for at, mark in self._marks.items():
            is_text = arrow.is_text(columns[at].type)
            if is_text and (numbers := self._numbers(arrow.as_text(columns[at]), mark)) is not None:
                columns[at] = arrow.from_numbers(numbers)
        return columns

    def _numbers(self, text: Any, mark: str) -> Any:
        if mark == WHOLE_NUMBERS and (holds_byte(text, ".") or holds_byte(text, ",")):
            return None
        return plain_numbers(text, mark or ".", self._missing)
