"""From the first lines of a text file: what separates its cells, and its columns' names."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise, tee
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.data.cells.judge import look_of
from varshare.data.cells.numbers import is_number
from varshare.data.cells.text import shortened
from varshare.data.files.header import ROWS_COMPARED, Row, as_names, find_header
from varshare.data.files.reader import Request
from varshare.data.files.records import TextFile
from varshare.data.source import as_list
from varshare.errors import VarshareError, option

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", r"\s+": " "}
MOST_LINES, LONGEST_LINED_UP = 2_000, 5_000
ROW_NAMES = f"If each row starts with a name that has no heading, pass {option('row_names', True)}"
_IDENTIFIER = re.compile(
    r"(?i).*(?:id|name|index|key|code|label|n[or]\.?|num|number|#)|row|case|obs|sample|subject|item"
    "|student|patient|person|gene|country|state|city|region|day|month|time|"
)


class Layout(NamedTuple):
    separator: str
    runs: bool = False
    """Whether a run of spaces and tabs is one separator."""
    cuts: Sequence[int] = ()
    """Or the places in each line at which a space is one."""
    names: Sequence[str] = ()
    nameless: Sequence[int] = ()
    """Columns past the header's end, which must stay empty."""
    rows: Sequence[Row] = ()
    """The first few below the header."""
    lines_above: int = 0
    in_doubt: bool = False
    """Whether the rows may as well start with R's row names as end in a spare separator."""
    score: tuple[float, float] = (-1, 0)
    """The fractions of the names asked for that are found, and of the rows that fit them."""

    @property
    def delimiter(self) -> str:
        return "\t" if self.runs or self.cuts else self.separator

    def separated(self, text: Any) -> Any:
        """The bytes with the `delimiter` between their cells, or with `runs` after each."""
        if self.cuts:
            letters = np.frombuffer(bytearray(str(text, "utf-8").encode("utf-32-le")), "<u4")
            ends = np.flatnonzero((letters == ord("\n")) | (letters == ord("\r")))[:, None]
            at = np.vstack([[0], ends + 1])[:-1] + self.cuts
            at = at[at < ends]
            letters[at[letters[at] == ord(" ")]] = ord("\t")
            return letters.tobytes().decode("utf-32-le").encode()
        if self.separator == " ":  # R's way with a quote in a cell.
            text = bytes(text).replace(b'\\"', b'""')
        if not self.runs:
            return text
        cell = '[ \t]*((?:"[^"]*")+|\\S+)[ \t]*'
        return pc.replace_substring_regex(pa.scalar(text, pa.large_binary()), cell, "\\1\t").as_py()


def lines_of(text: str) -> Iterator[str]:
    return islice(io.StringIO(text, newline=""), MOST_LINES)


def find_layout(head: str, text: TextFile, request: Request) -> Layout:
    """The first layout with the names asked for, and rows that fit them; or else the nearest."""
    best = Layout(",")
    for layout in _layouts(head.removeprefix("\ufeff") + "\n", request):
        found, fit = (best := max(best, layout, key=lambda each: each.score)).score
        if (found == 1 or not request.roles) and (
            fit == 1 or (fit > 0.5 and best.separator != " ")
        ):
            break
    if not any(best.names):
        raise VarshareError(f"{text.file.name} is empty. Check that it was saved in full.")
    if "\0" in "".join(best.names):
        raise text.not_text("in UTF-8, Windows-1252 or UTF-16 with a byte-order mark")
    if len(best.names) == 1 < len(request.roles) and found < 1:
        raise VarshareError(
            f"{text.file.name} seems to have one column, {shortened(best.names[0])!r}. "
            f"If something else separates its cells, pass {option('sep')}."
        )
    if best.in_doubt:
        raise VarshareError(
            f"The rows of {text.file.name} have one cell more than the header, and it is not clear "
            f"which. {ROW_NAMES}; if each ends in a spare separator, {option('row_names', False)}."
        )
    return best


def _layouts(head: str, request: Request) -> Iterator[Layout]:
    given = request.reading.get("sep")
    if given is not None and not re.fullmatch(
        "[\t !#-~]", given := SEPARATOR_NAMES.get(given, str(given))
    ):
        raise VarshareError(f"{option('sep')} is {given!r}. Pass one character, 'tab' or 'space'.")
    # Commas come late, since they also stand in names and numbers.
    for separator in given or dict.fromkeys([*filter(head.__contains__, "\t;,|"), *", ;"]):
        # A space at the end of every row may stand before an empty cell.
        uneven = re.search(r" \r?\n", head) and len(re.findall(r"\S\r?\n", head)) > 1
        if separator == " " and (uneven or re.search("(?m)^ |  |\t", head)):
            yield (by_runs := _with_header(Layout(" ", runs=True), head, request))
            if cuts := _cuts(list(lines_of(head))[by_runs.lines_above - 1 :]):
                yield _with_header(Layout(" ", cuts=cuts), head, request)
        yield _with_header(Layout(separator), head, request)


def _cuts(lines: Sequence[str]) -> list[int]:
    """Where lined-up columns part, for cells that are empty or have spaces of their own.

    Between two stretches that each have a name and a value, it is in the widest common gap.
    """
    letters = np.array(
        [line[:LONGEST_LINED_UP] for line in lines if line.strip("-= \t\r\n")] + [" "]
    )
    ink: Any = letters[:, None].view("u4") > ord(" ")
    spans = [match.span() for match in re.finditer(b"\1+", ink.any(0).tobytes())]
    named = [ink[0, start:stop].any() for start, stop in spans]
    if spans:  # Row names need no name, but they all differ.
        named[0] |= len({line[: spans[0][1]] for line in letters[:-1]}) == len(letters) - 1
    full = [i for i, (start, stop) in enumerate(spans) if named[i] and ink[1:, start:stop].any()]
    gaps = [after[0] - before[1] for before, after in pairwise(spans)]
    return [spans[max(range(a, b), key=gaps.__getitem__)][1] for a, b in pairwise(full)]


def _records(lines: Sequence[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row with the line after it. A title's stray quote must not swallow the header."""
    start = 0
    while start < len(lines):
        reader, above = csv.reader(lines[start:], delimiter=delimiter, strict=True), start
        try:
            for row in reader:
                yield row, (start := above + reader.line_num)
        except csv.Error:
            row = []
            with suppress(csv.Error):  # A cell can be too long for Python's reader.
                row = next(csv.reader([lines[start]], delimiter=delimiter))
            yield row, (start := start + 1)


def _with_header(layout: Layout, head: str, request: Request) -> Layout:
    spaced = layout.separator == " "
    lines = list(lines_of(layout.separated(head.encode()).decode() if spaced else head))
    searched, records = tee(_records(lines, layout.delimiter))
    if (header := find_header((row for row, _ in searched), request)) is None:
        return layout
    cells, end = next(islice(records, header[0], None))
    names = as_names(cells[spaced and cells[0] in ("#", "%") :], request)
    rows = [row for row, _ in islice(records, ROWS_COMPARED)]
    if layout.runs or any(len(row) > len(names) for row in rows):
        rows += [row for row, _ in records]
    layout = layout._replace(names=names, rows=rows[:ROWS_COMPARED], lines_above=end)
    layout = _fitted(layout, rows, "".join(lines[end : end + 1]), request)
    rows = rows if layout.runs else rows[:ROWS_COMPARED]
    fitting = [len(row) == len(layout.names) for row in rows if any(map(str.strip, row))]
    fit = sum(fitting) / len(fitting) if 2 * sum(fitting) > len(fitting) else 0.0
    if len(layout.names) == 1 or not any(sum(map(bool, row)) > 1 for row in rows):
        # One column, perhaps of decimal commas.
        fit *= 0.1 * (not re.search("[,;]", layout.names[0]))
    elif spaced:  # Any sentence has spaces, and a label's first word may pass for a row name.
        fit *= any(is_number(cell.strip()) for row in rows for cell in row[:50])
        fit *= 0.99 if layout.runs and not layout.names[0] else 1
    return layout._replace(score=(header[1], fit))


def _fitted(layout: Layout, rows: Sequence[Row], first_line: str, request: Request) -> Layout:
    """With a name, if only an empty one, for each cell that the rows have.

    R writes no name above its row names. Other programs end the header with a separator but not
    the rows, or the other way round.
    """
    names, widths = layout.names, {len(row) for row in layout.rows if len(row) > 1 and any(row)}
    if len(widths) != 1 or (width := widths.pop()) == len(names):
        return layout
    rows = [row for row in rows if len(row) == width and any(row)]
    named = max((at + 1 for at, name in enumerate(names) if name), default=0)
    filled = [any(map(str.strip, row[named:])) for row in rows]
    if width == len(names) + 1:
        if (has_names := request.reading.get("row_names")) is None:
            has_names = _has_row_names(layout, rows, any(filled), first_line, request)
        if has_names or has_names is None:
            return layout._replace(names=["", *names], in_doubt=has_names is None)
    if named > width or any(filled[:ROWS_COMPARED]):
        return layout
    return layout._replace(names=[*names, *[""] * width][:width], nameless=range(named, width))


def _has_row_names(
    layout: Layout, rows: Sequence[Row], last_filled: bool, first_line: str, request: Request
) -> bool | None:
    """Of rows that have one cell more than the header. None where nothing tells."""
    if len({row[0] for row in rows}) < len(rows):
        return False
    # R quotes row names, numbers though they are, and leaves other numbers bare.
    quoted = re.match(rf'".*{re.escape(layout.delimiter)}[-0-9]', first_line)
    if quoted and (rows[0][0].isdecimal() or layout.separator.isspace()):
        return True
    if last_filled:  # Decimal commas without quotes also make a row one cell too long.
        return layout.separator != "," or any("." in c and is_number(c) for r in rows for c in r)
    # Nobody asks for a column that is empty throughout.
    asked = [name for _, role in request.roles for name in as_list(role.given)]
    if layout.names[-1] in asked or not _may_name_rows([row[0] for row in rows]):
        return False
    second = [row[1] for row in rows]
    is_named = _IDENTIFIER.fullmatch(layout.names[0])
    return False if is_named and not (rows[0][0] == "1" and _may_name_rows(second)) else None


def _may_name_rows(cells: Sequence[str]) -> bool:
    """Distinct labels, or the row numbers of a table that was perhaps filtered or sorted."""
    if len(set(cells)) < len(cells) or not all(c.isdecimal() and len(c) < 10 for c in cells):
        return len(set(cells)) == len(cells) and all(look_of(cell) == "labels" for cell in cells)
    numbers = list(map(int, cells))
    rising = numbers == sorted(numbers) and numbers[0] < 1000  # Or else they are years.
    return min(numbers) > 0 and (rising or max(numbers) <= 2 * len(numbers))
