"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import python_calamine as calamine

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.cells.numbers import given_mark, suggested_mark
from varshare.data.files.grid import GridReader
from varshare.data.files.header import MOST_ROWS_ABOVE_HEADER, ROWS_COMPARED, as_names, find_header
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Request, Run
from varshare.data.files.total_labels import flag_columns, mentions_label
from varshare.data.files.workbook import Workbook
from varshare.data.levels import label_text
from varshare.data.names import Names
from varshare.errors import VarshareError, option


class ExcelReader(GridReader):
    def __init__(self, file: File, request: Request) -> None:
        with file.reading(calamine.CalamineError, SyntaxError, NotImplementedError):
            book = Workbook(file)
            sheet, header, cells = _find_sheet(book, request)
        names, *below = (list(map(_spelled, row)) for row in cells[header:][: ROWS_COMPARED + 1])
        super().__init__(file, request, as_names(names, request), below)
        self.cells, self.first_line = cells[header + 1 :], header + 2
        self.given_mark = given_mark(request.reading)
        typed = (cell for cell in self.cells[:ROWS_COMPARED, :50].flat if type(cell) is str)
        self.likely_marks = suggested_mark(typed) or ".,"
        self.line_name = "row {:,} of sheet " + repr(sheet).replace("{", "{{").replace("}", "}}")
        if len(book.sheets) > 1 and request.reading.get("sheet") is None:
            self.notes = [f"Sheet {sheet!r} was read. For another, pass {option('sheet')}."]

    def parses(self) -> Iterator[Job]:
        yield lambda: Run([], len(self.cells), grid=self)

    def columns(self, records: Codes, positions: Sequence[int]) -> list[Any]:
        return [self._column(self.cells[records, at]) for at in positions]

    def flags(self, records: Codes, positions: Sequence[int], ignored: Codes) -> Mask:
        words = {cell for cell in self.cells[:, positions].ravel().tolist() if type(cell) is str}
        if not mentions_label(arrow.from_strings(list(words))):
            return np.zeros(len(records), bool)
        return flag_columns(self.columns(records, positions), ignored)

    def _column(self, cells: Any) -> Any:
        """Numbers if it has nothing else, and otherwise the text that a CSV would hold."""
        if (types := set(map(type, cells))) <= {str}:
            return arrow.from_strings(cells.tolist())
        empty = cells == "" if str in types else np.zeros(len(cells), bool)
        if set(map(type, cells[~empty]) if empty.any() else types) <= {int, float}:
            return arrow.from_numbers(np.where(empty, np.nan, cells).astype(np.float64), empty)
        return arrow.from_strings([_spelled(cell, self.given_mark or ".") for cell in cells])


def _spelled(cell: Any, mark: str = ".") -> str:
    if type(cell) is not float or "." not in (text := label_text(cell)):
        return label_text(cell)
    # Beside cells typed as 2,5, the stored number 1.234 must not pass for a thousand.
    return (text + "0" * (text[-4:-3] == ".")).replace(".", mark)


def _find_sheet(book: Workbook, request: Request) -> tuple[str, int, Any]:
    """The first sheet with the named columns, or else the one that comes nearest."""
    best, most = None, -1.0
    for sheet in _candidates(book, request.reading.get("sheet")):
        cells = book.cells(sheet)
        rows = (list(map(_spelled, row)) for row in cells[: MOST_ROWS_ABOVE_HEADER + 1])
        if (header := find_header(rows, request)) and header[1] > most:
            best, most = (sheet, header[0], cells), header[1]
            if most == 1 or not request.roles:
                break
    if best is None:
        raise VarshareError(f"{book.file.name} is empty there. Check the file and the sheet.")
    return best


def _candidates(book: Workbook, given: str | int | None) -> list[str]:
    """A hidden sheet is often an old copy, so it is read only on request."""
    if given is None:
        return book.visible
    if isinstance(given, str) and (named := Names(book.sheets).matches(given, False)):
        return [book.sheets[named[0]]]
    if str(given).isdecimal() and 1 <= int(given) <= len(book.sheets):
        return [book.sheets[int(given) - 1]]
    raise VarshareError(
        f"{book.file.name} has no sheet {given!r}. Pass one of "
        f"{', '.join(map(repr, book.sheets))}, or its number, counting from 1."
    )
