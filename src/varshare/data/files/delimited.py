"""CSV, and text with other separators."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from varshare.data import arrow
from varshare.data.cells.numbers import suggested_mark
from varshare.data.cells.text import AROUND_VALUES, shortened
from varshare.data.files.grid import GridReader
from varshare.data.files.layout import ROW_NAMES, find_layout, lines_of
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Request, Run
from varshare.data.files.records import LONGEST_LINE, TOO_LONG, Block, TextFile, whole_records
from varshare.data.files.tokens import Tokens
from varshare.errors import VarshareError, option

HEAD_BYTES, HEAD_ROWS, FOOTER_BYTES = 1 << 18, 20, 4096
# A block should dwarf the Python work on it, which grows with the columns, yet leave enough blocks
# to keep the cores busy.
SMALLEST_BLOCK, LARGEST_BLOCK, BLOCK_BYTES_PER_COLUMN, BLOCKS_WANTED = 1 << 20, 8 << 20, 1500, 24
BLANK = AROUND_VALUES + "\x1a-="
FOOTNOTE = r"(?i)\s*(?:#|```|\*|(?:sources?|notes?)\s*:)"
NAMELESS = f"has a cell to the right of the last name. Give every column a name. {ROW_NAMES}"
# Semicolons are how spreadsheets save where the comma is the decimal mark.
LIKELY_MARKS = {",": ".", " ": ".", ";": ",."}


class DelimitedReader(GridReader):
    def __init__(self, file: File, request: Request) -> None:
        self.text = TextFile(file, request.reading.get("encoding"))
        self.layout = layout = find_layout(head := self._head(), self.text, request)
        super().__init__(file, request, layout.names, layout.rows)
        self.first_line = layout.lines_above + 1
        self.skip = len("".join(islice(lines_of(head), layout.lines_above)).encode())
        if layout.separator != ",":
            suggested = suggested_mark(cell for row in layout.rows[:HEAD_ROWS] for cell in row[:50])
            self.likely_marks = suggested or LIKELY_MARKS.get(layout.separator, ".,")

    def _head(self) -> str:
        """The first lines, whole."""
        head, lines = bytearray(), 0
        for view, _ in self.text.blocks(HEAD_BYTES):
            head += (block := bytes(view))
            lines += block.count(b"\n") or block.count(b"\r")
            if len(head) >= HEAD_BYTES and (lines > HEAD_ROWS or len(head) > LONGEST_LINE):
                del head[max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 :]
                if not head:
                    raise VarshareError(
                        f"The first line of {self.text.file.name} {TOO_LONG}. Is it a table?"
                    )
                break
        return head.decode()

    def parses(self) -> Iterator[Job]:
        # The first block is read alone, since it says how the others are to be read.
        sizes = SMALLEST_BLOCK, min(self.file.size // BLOCKS_WANTED, LARGEST_BLOCK)
        text = self.text.blocks(*(size + BLOCK_BYTES_PER_COLUMN * len(self.used) for size in sizes))
        blocks = whole_records(text, self.skip, self.layout.separator)
        return (partial(self._parse, block) for block in blocks)

    def _parse(self, block: Block) -> Run:
        layout, tokens = self.layout, block.tokens
        if tokens is None or layout.separator == " ":
            tokens = Tokens.of(layout.separated(block.text), layout.delimiter)
        widths = np.diff(tokens.firsts)
        run = Run([], len(widths), block.done, fault=block.fault, last=block.last, grid=tokens)
        run = run._replace(one_line_each=tokens.one_line_each)
        if (misfits := widths != len(self.names)).any():
            run, comments = run._replace(kept=np.flatnonzero(~misfits)), []
            for record in np.flatnonzero(misfits).tolist():
                if not (row := tokens.record(record)).strip(BLANK + layout.delimiter):
                    continue
                if not self._is_footnote(row, widths[record], block):
                    fault = self._ragged(row, widths[record], record)
                    return run._replace(records=record, fault=fault)
                comments.append(record)
            run = run._replace(left_out=[(np.array(comments), "as a comment: {}")][: len(comments)])
        for cells in tokens.columns(run.kept_records(), layout.nameless) if layout.nameless else ():
            if (filled := arrow.edge_bytes(cells, last=True) > ord(" ")).any():
                return run._replace(records=run.kept_records()[filled.argmax()], fault=NAMELESS)
        return run

    def _is_footnote(self, row: str, cells: int, block: Block) -> bool:
        """A marked line of one cell. Below an empty line at the end, either sign is enough."""
        marked, prose = bool(re.match(FOOTNOTE, row)), cells == 1
        if marked and (prose or self.layout.separator == " "):
            return True
        footer = bytes(block.text[-FOOTER_BYTES:]) if block.last else b""
        below = re.split(rb"\n\r?\n", footer, maxsplit=1)[1:]
        closing = any(row.encode() in text.splitlines() for text in below)
        return closing and (marked or (prose and " " in row))

    def _ragged(self, row: str, cells: int, record: int) -> str:
        extra = self.layout.runs  # Such cells each end in a separator.
        cells, names = int(cells) - extra, len(self.names) - extra
        hint = f". {ROW_NAMES}" if not record and cells == names + 1 else ""
        return (
            f"has {cells:,} cell{'s' * (cells != 1)} where the header has {names:,}: "
            f"{shortened(row)!r}. Correct that row, or if {self.layout.separator!r} is not "
            f"the separator, pass {option('sep')}{hint}"
        )
