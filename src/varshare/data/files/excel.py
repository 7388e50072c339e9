"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import fastexcel
import numpy as np
import pyarrow.compute as pc

from varshare.arrays import Mask
from varshare.data import arrow
from varshare.data.cells.text import holds_byte, matching
from varshare.data.files.grid import data_rows, keeps_totals
from varshare.data.files.header import MOST_ROWS_ABOVE_HEADER, as_names, find_header
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, Run
from varshare.data.files.totals import TAIL_ROWS, Rows, mentions_summary
from varshare.data.names import Names
from varshare.errors import VarshareError, option
from varshare.runtime.threads import ordered_map

# A sheet is held whole, at 32 bytes for each cell of the rectangle that its values span.
MOST_UNPACKED_BYTES, MOST_CELLS = 1 << 30, 50_000_000
# fastexcel writes a number as text to this many decimals, so 1e-12 becomes 0.
DECIMALS_IN_TEXT = 9


class ExcelReader(Reader):
    has_types = False

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, request)
        with file.reading(fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError):
            _require_within_limits(file)
            book = fastexcel.read_excel(file.path)
            sheet, header, text, numbers = self._find_sheet(book.sheet_names, request)
        self.used = request.pick(file, _row(text, header))
        self.first_line = header + 2
        self.line_name = "row {:,} of sheet " + repr(sheet).replace("{", "{{").replace("}", "}}")
        if len(book.sheet_names) > 1 and request.reading.get("sheet") is None:
            self.notes = [f"Sheet {sheet!r} was read. For another, pass {option('sheet')}."]
        text, numbers = text.slice(header + 1), numbers.slice(header + 1)
        flags = cache(lambda: self._load(sheet, "boolean").slice(header + 1))

        def is_stored(at: int) -> Mask:  # A number converts to a boolean, but its text does not.
            return arrow.true_at(flags()[at].is_valid())

        positions = (used.position for used in self.used)
        columns = [_in_full(text[at], numbers[at], partial(is_stored, at)) for at in positions]
        ending = None if keeps_totals(request.reading) else Rows((), (), ".", None)
        self.run = data_rows(
            Run(columns, len(text), 1.0), lambda: text.columns, ending, _mentions_summary(text)
        )

    def _find_sheet(self, sheets: list[str], request: Request) -> tuple[str, int, Any, Any]:
        """The first sheet with the named columns, or else the one that comes nearest."""
        best, most = None, -1.0
        for sheet in self._candidates(sheets, request.reading.get("sheet")):
            text, numbers = ordered_map(partial(self._load, sheet), ("string", "float"))
            rows = (_row(text, row) for row in range(min(len(text), MOST_ROWS_ABOVE_HEADER + 1)))
            if (header := find_header(rows, request)) is None:
                continue
            if (found := request.found_among(_row(text, header))) > most:
                best, most = (sheet, header, text, numbers), found
            if found == 1 or not request.roles:
                break
        if best is None:
            raise VarshareError(f"{self.file.name} is empty there. Check the file and the sheet.")
        return best

    def _candidates(self, sheets: list[str], given: str | int | None) -> list[str]:
        if given is None:
            return sheets
        if isinstance(given, str) and (named := Names(sheets).matches(given, False)):
            return [sheets[named[0]]]
        if str(given).isdecimal() and 1 <= int(given) <= len(sheets):
            return [sheets[int(given) - 1]]
        raise VarshareError(
            f"{self.file.name} has no sheet {given!r}. Pass one of "
            f"{', '.join(map(repr, sheets))}, or its number, counting from 1."
        )

    def _load(self, sheet: str, dtype: Any) -> Any:
        """Every cell as one type. fastexcel's own guess would turn late text into null."""
        book = fastexcel.read_excel(self.file.path)
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype, eager=True)

    def jobs(self) -> Iterator[Job]:
        yield lambda: self.run


def _row(sheet: Any, row: int) -> list[str]:
    return as_names(column[row].as_py() for column in sheet.columns)


def _mentions_summary(sheet: Any) -> bool:
    whole = (arrow.text_bytes(column).tobytes() for column in sheet.columns)
    tail = sheet.slice(max(0, len(sheet) - TAIL_ROWS)).columns
    return mentions_summary(
        b" ".join(whole), b" ".join(arrow.text_bytes(c).tobytes() for c in tail)
    )


@np.errstate(over="ignore")
def _in_full(text: Any, numbers: Any, is_stored: Callable[[], Mask]) -> Any:
    """The cells as text, with every digit of those that are numbers."""
    values = arrow.numbers(numbers)
    rounded = np.isfinite(values) & (np.round(values, DECIMALS_IN_TEXT) != values)
    if rounded.any():
        text = pc.if_else(arrow.from_mask(rounded), numbers.cast(text.type), text)
    if holds_byte(text, ",") and (unclear := matching(text, r"-?[0-9]{1,3}\.[0-9]{3}")).any():
        # Beside cells typed as 2,5, the stored number 1.234 must not pass for a thousand.
        longer = pc.replace_substring_regex(text, "([0-9])$", r"\10")
        text = pc.if_else(arrow.from_mask(unclear & is_stored()), longer, text)
    return pc.coalesce(text, arrow.from_strings([""]).cast(text.type)[0])


def _require_within_limits(file: File) -> None:
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as package:
        members = package.infolist()
        if not any(m.filename.startswith("xl/") or m.filename == "content.xml" for m in members):
            raise VarshareError(f"{file.name} is a zip archive, not a workbook. Unpack it first.")
        if (unpacked := sum(member.file_size for member in members)) > MOST_UNPACKED_BYTES:
            raise VarshareError(
                f"{file.name} unpacks to {unpacked >> 20:,} MB, and the limit for a workbook is "
                f"{MOST_UNPACKED_BYTES >> 20:,} MB. Save the sheet as CSV."
            )
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                with package.open(member) as sheet:
                    _require_few_cells(file, sheet)


def _require_few_cells(file: File, sheet: Any) -> None:
    """One stray value in a far corner would have the whole rectangle up to it allocated."""
    xml = sheet.read(1 << 12)
    declared = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', xml)
    if declared and _column_number(declared[1]) * int(declared[2]) <= MOST_CELLS:
        return
    # The declared range includes cells that are only formatted, which cost nothing.
    columns = rows = 0
    while xml:
        if cells := re.findall(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*><[^/]', xml):
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            rows = max(rows, int(cells[-1][1]))
        more = sheet.read(1 << 20)
        xml = more and xml[-200:] + more
    if columns * rows > MOST_CELLS:
        raise VarshareError(
            f"A sheet of {file.name} spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MOST_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
