"""CSV, and text with other separators."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from varshare.data import arrow
from varshare.data.cells.numbers import given_mark, suggested_mark
from varshare.data.cells.text import AROUND_VALUES, shortened
from varshare.data.files.grid import data_rows, keeps_totals
from varshare.data.files.header import MOST_ROWS_ABOVE_HEADER, as_names, find_header
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, RowFault, Run
from varshare.data.files.records import Block, whole_records
from varshare.data.files.stream import LONGEST_LINE, TOO_LONG, TextFile
from varshare.data.files.totals import TAIL_ROWS, Rows, mentions_summary
from varshare.errors import VarshareError, option

# Commas come late, since they also stand in names and numbers.
SEPARATORS = "\t;,|"
HEAD_BYTES, HEAD_ROWS, SNIFFED_CHARACTERS = 1 << 18, 20, 2000
# A block should stay in cache, yet dwarf the Python work on it, which grows with the columns.
SMALLEST_BLOCK, LARGEST_BLOCK, BLOCK_BYTES_PER_COLUMN = 1 << 20, 4 << 20, 1500
FOOTER_BYTES = 4096
FOOTNOTE = r"(?i)\s*(?:#|```|\*|(?:sources?|notes?)\s*:)"


class Header(NamedTuple):
    names: list[str]
    separator: str
    end: int
    """Where the rows start, in characters."""


class DelimitedReader(Reader):
    has_types = False

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, request)
        self.reading = request.reading
        self.text = TextFile(file, request.reading.get("encoding"))
        head = self._head()
        header = self._find_header(head, request)
        above = head[: header.end]
        self.separator, self.skip = header.separator, len(above.encode())
        self.first_line = len(re.findall("\r\n?|\n", above)) + 1
        rows = _rows(io.StringIO(head[header.end :], newline=""), header.separator, HEAD_ROWS)
        rows = [row for row in rows if any(row)]
        names = _fitted(header.names, rows)
        self.width, self.used = len(names), request.pick(file, names)
        if self.separator != ",":
            # Semicolons are how spreadsheets save where the comma is the decimal mark.
            suggested = suggested_mark(cell for row in rows for cell in row[:50])
            self.usual_mark = suggested or (None if self.separator == ";" else ".")
        size = min(max(file.size // 4, SMALLEST_BLOCK), LARGEST_BLOCK)
        self.block_size = size + BLOCK_BYTES_PER_COLUMN * len(self.used)

    def _head(self) -> str:
        """The first lines, whole."""
        head, lines = bytearray(), 0
        for block, _ in self.text.blocks(HEAD_BYTES):
            head += block
            lines += block.count(b"\n") or block.count(b"\r")
            if len(head) >= HEAD_BYTES and (lines > HEAD_ROWS or len(head) > LONGEST_LINE):
                del head[max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 :]
                if not head:
                    raise VarshareError(
                        f"The first line of {self.file.name} {TOO_LONG}. Check that it is a table."
                    )
                break
        return head.decode()

    def _find_header(self, head: str, request: Request) -> Header:
        given = _given_separator(request.reading.get("sep"))
        candidates: list[Header] = []
        lines = io.StringIO(head, newline="")

        def each() -> Iterator[list[str]]:
            start = int(head.startswith("\ufeff"))
            while start < len(head) and len(candidates) <= MOST_ROWS_ABOVE_HEADER:
                separator = given or _sniff(head[start : start + 2 * SNIFFED_CHARACTERS])
                lines.seek(start)
                names = as_names(next(iter(_rows(lines, separator, 1)), []))
                candidates.append(Header(names, separator, lines.tell()))
                yield names
                lines.seek(start)
                # A cell may span lines, but a title's stray quote must not swallow the header.
                if not _rows(lines, separator, 1, strict=True):
                    lines.seek(start)
                    lines.readline()
                start = lines.tell()

        if (index := find_header(each(), request)) is None:
            raise VarshareError(f"{self.file.name} is empty. Check that it was saved in full.")
        header = candidates[index]
        if "\0" in head[: header.end]:
            raise self.text.not_text("in UTF-8, Windows-1252 or UTF-16 with a byte-order mark")
        if len(header.names) == 1 < len(request.roles) and request.found_among(header.names) < 1:
            raise VarshareError(
                f"{self.file.name} seems to have one column, {shortened(header.names[0])!r}. "
                f"If something else separates its cells, pass {option('sep')}."
            )
        return header

    def _blocks(self) -> Iterator[Block]:
        return whole_records(self.text.blocks(self.block_size), self.skip, self.separator)

    def jobs(self) -> Iterator[Job]:
        return (partial(self._read, block) for block in self._blocks())

    def _read(self, block: Block) -> Run:
        positions = [column.position for column in self.used]
        run = self._parse(block, positions)
        if block.fault:
            raise RowFault(run.records, block.fault, block.one_line_each)

        def all_columns() -> list[Any]:
            if len(set(positions)) == self.width:
                return run.columns
            return self._parse(block, range(self.width)).columns

        if not block.last or keeps_totals(self.reading):
            return data_rows(run, all_columns, None, False)
        mark = given_mark(self.reading) or self.usual_mark or ","
        ending = Rows((), (), mark, None if block.first else self._earlier)
        tail = block.text[-TAIL_ROWS * (len(block.text) // max(run.records, 1) + 20) :]
        mentions = mentions_summary(block.text if block.first else b"", tail)
        return data_rows(run, all_columns, ending, mentions)

    def _earlier(self) -> Iterator[list[Any]]:
        return (self._read(block).columns for block in self._blocks() if not block.last)

    def _parse(self, block: Block, positions: Sequence[int]) -> Run:
        if not block.text:
            return Run([arrow.from_strings([])] * len(positions), 0, block.done)
        misfits: list[Any] = []

        def on_misfit(row: Any) -> str:
            misfits.append(row)
            return "skip" if self._is_blank(row) or _is_footnote(row, block) else "error"

        # Cells are read as text. Arrow's own guess would cut or null whatever comes late.
        types = dict.fromkeys(map(str, positions), pa.string())
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block.text),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(block.text) + 1,
                    column_names=list(map(str, range(self.width))),
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_misfit,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=types, include_columns=list(types)
                ),
            )
        except pa.ArrowInvalid:
            if not misfits:
                raise
            raise self._ragged(misfits[-1], block) from None
        columns = dict(zip(types, map(arrow.whole, table.columns), strict=True))
        records = table.num_rows + len(misfits)
        return Run(
            [columns[str(position)] for position in positions],
            records,
            block.done,
            np.delete(np.arange(records), [row.number - 1 for row in misfits]) if misfits else None,
            [(row.number - 1, "as a comment: {}") for row in misfits if not self._is_blank(row)],
            block.one_line_each,
        )

    def _is_blank(self, row: Any) -> bool:
        return not row.text.strip(AROUND_VALUES + self.separator + "\x1a")

    def _ragged(self, row: Any, block: Block) -> RowFault:
        cells = f"{row.actual_columns:,} cell{'s' * (row.actual_columns != 1)}"
        return RowFault(
            row.number - 1,
            f"has {cells} where the header has {self.width:,}: {shortened(row.text)!r}. Correct "
            f"that row, or if {self.separator!r} is not the separator, pass {option('sep')}",
            block.one_line_each,
        )


def _is_footnote(row: Any, block: Block) -> bool:
    """A marked line of one cell. Below an empty line at the file's end, either sign is enough."""
    marked, prose = bool(re.match(FOOTNOTE, row.text)), row.actual_columns == 1
    if marked and prose:
        return True
    below = re.split(rb"\n\r?\n", block.text[-FOOTER_BYTES:], maxsplit=1)[1:] if block.last else []
    closing = any(row.text.encode() in text.splitlines() for text in below)
    return closing and (marked or (prose and " " in row.text))


def _given_separator(given: str | None) -> str | None:
    separator = "\t" if given in ("tab", "\\t") else given
    if separator is not None and not re.fullmatch("[\t !#-~]", str(separator)):
        raise VarshareError(f"{option('sep')} is {given!r}. Pass one plain character, or 'tab'.")
    return separator


def _sniff(text: str) -> str:
    """The separator of the text's first line, among those that the next lines have too."""
    # The sniffer would take an apostrophe for a quote, and a decimal comma for a separator.
    line, _, below = re.sub('"[^"]*"|[\'"]', "x", text).replace("\r", "\n").partition("\n")
    present = [separator for separator in SEPARATORS if separator in line]
    if len(present) < 2:
        return present[0] if present else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = [separator for separator in present if separator in below] or present
    return sniffer.sniff(line, "".join(sniffer.preferred)).delimiter


def _rows(lines: io.StringIO, separator: str, most: int, strict: bool = False) -> list[list[str]]:
    """A first look. It stops at a cell that is too long for Python's reader."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += islice(csv.reader(lines, delimiter=separator, strict=strict), most)
    return rows


def _fitted(names: list[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Some programs end the header with a separator but not the rows, or the other way round."""
    if len(widths := {len(row) for row in rows}) != 1:
        return names
    width = widths.pop()
    beyond = [*names[width:], *(cell.strip() for row in rows for cell in row[len(names) :])]
    return names if any(beyond) else (names + [""] * width)[:width]
