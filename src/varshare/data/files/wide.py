"""Thousands of numeric columns as one matrix, since one by one they are slow to decide and read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from varshare.arrays import Floats
from varshare.data import arrow
from varshare.data.cells.codes import CodeWatch, watched
from varshare.data.cells.missing import missing_codes, missing_numbers
from varshare.data.cells.numbers import NumberText, given_mark, plain_numbers
from varshare.data.cells.stored import Numbers
from varshare.data.cells.text import Cells, Place
from varshare.data.columns import Notes

# Columns are joined a few at a time, so that their text is converted while it is in cache.
CELLS_AT_ONCE = 1 << 17
ROWS_TRIED = 16


class Matrix:
    """Converts several columns together, and by the usual rules any that turn out untidy."""

    def __init__(self, names: Sequence[str], like: Cells) -> None:
        self.names, self.like = names, like
        self.mark = given_mark(like.reading) or ("," if like.likely_marks == "," else ".")
        self.missing, self.codes = missing_numbers(like.reading), missing_codes(like.reading)
        self.notes = Notes(like.notes, CodeWatch(names))

    def suits(self, columns: Sequence[Any]) -> bool:
        if all(arrow.is_number(each.type) for each in columns):
            return True
        return self._plain([each.slice(0, ROWS_TRIED) for each in columns]) is not None

    def _plain(self, columns: Sequence[Any]) -> Floats | None:
        """The columns end to end, if they are all plainly numbers."""
        try:
            joined = [pa.concat_arrays(columns)]
        except pa.ArrowInvalid:  # They are of several types.
            joined = list(columns)
        if all(arrow.is_number(each.type) for each in joined):
            return np.concatenate([arrow.numbers(each) for each in joined], dtype=np.float64)
        if self.like.has_types or len(joined) > 1 or not arrow.is_text(joined[0].type):
            return None
        return plain_numbers(joined[0], self.mark, self.missing)

    def __call__(self, columns: Sequence[Any], place: Place) -> Floats:
        values = np.empty((len(columns), len(columns[0])))
        step = max(1, CELLS_AT_ONCE // max(1, values.shape[1]))
        for start in range(0, len(columns), step):
            some = slice(start, start + step)
            if (plain := self._plain(columns[some])) is not None:
                values[some] = plain.reshape(values[some].shape)
                continue
            for at in range(len(columns))[some]:
                cells = self.like._replace(name=self.names[at])
                from_text = NumberText(cells, self.mark)
                values[at] = Numbers([], None, from_text)(columns[at], place)
        matrix: Floats = watched(self.codes, self.notes.watch, values.T)
        return matrix
