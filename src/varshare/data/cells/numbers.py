"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 45%."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Floats, Mask
from varshare.data import arrow
from varshare.data.cells.missing import PERHAPS_ZERO, missing_numbers
from varshare.data.cells.text import (
    AROUND_VALUES,
    Cells,
    Place,
    among,
    cast_or_none,
    first_marked,
    holds_byte,
    matching,
    trimmed,
)
from varshare.data.source import Reading
from varshare.errors import VarshareError, option

OTHER_MARK = {".": ",", ",": "."}
UNITS = ("%", *"$€£¥₹₩₽₺₪₫₱฿", "USD", "EUR", "GBP", "CHF", "kr", "zł", "Kč")
TRUE, FALSE = ("true", "yes"), ("false", "no")
INFINITY = "[-+]?(?i:inf|infinity)"
_SPACES = " \u00a0\u2009\u202f"


def _pattern(mark: str) -> str:
    """In the syntax that Python and Arrow share."""
    gap, sign, thousands = f"[{_SPACES}]*", "[-+−–]", f"[{OTHER_MARK[mark]}{_SPACES}'’]"
    unit = f"(?:(?:US|AU|CA|NZ|HK|[RAC])[$]|{'|'.join(map(re.escape, UNITS))})"
    grouped = f"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    whole = f"(?:[0-9]+|{grouped}{lakhs})"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    formula = '(?:=")?'  # Exports for Excel write ="12", and trimming takes only the last quote.
    return (
        f"{formula}{sign}?(?:{unit}{gap})?{digits}(?:{gap}{unit})?|{unit}{gap}{sign}{digits}"
        f"|(?:{unit}{gap})?[(](?:{unit}{gap})?{digits}(?:{gap}{unit})?[)]"
        f"|{whole}[{mark}][0-9]+-"
    )


NUMBER = {mark: _pattern(mark) for mark in OTHER_MARK}
PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


@cache
def _compiled(mark: str) -> re.Pattern[str]:
    return re.compile(NUMBER[mark])


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number under either decimal mark."""
    if PLAIN.fullmatch(cell):  # Spares a clean file the milliseconds of compiling the rest.
        return True
    return any(map(str.isdigit, cell)) and any(_compiled(m).fullmatch(cell) for m in OTHER_MARK)


def given_mark(reading: Reading) -> str | None:
    given = reading.get("decimal")
    mark = {"point": ".", "dot": ".", "comma": ","}.get(str(given), given)
    if mark not in (None, ".", ","):
        raise VarshareError(f"{option('decimal')} is {given!r}. Pass a point or a comma.")
    return mark


def suggested_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the cells that could not be showing thousands, if they agree."""
    decimal = r"(?m)^\W*(?:0(?=[.,]\d)|[\d.,]*\d(?![.,]\d{3}\b))([.,])\d+\W*$"
    short = (cell for cell in cells if len(cell) < 30)
    marks = set(re.findall(decimal, "\n".join(filter(is_number, map(str.strip, short)))))
    return None if not marks else "," if marks == {","} else "."


def plain_numbers(text: Any, mark: str, missing: Collection[str]) -> Floats | None:
    """The quick way, for cells that are bare numbers or missing. None if any is neither."""
    odd = arrow.edge_bytes(text, last=True) - np.uint8(ord("0")) > 9
    if odd.any():
        spellings = pc.unique(text.filter(arrow.from_mask(odd)))
        if len(spellings) > len(missing) or not all(
            cell is None or (cell.lower() in missing and cell.lower() not in PERHAPS_ZERO)
            for cell in spellings.to_pylist()
        ):
            return None
        text = arrow.text_without(text, odd)
    if mark == ",":
        if holds_byte(text, "."):
            return None
        text = pc.replace_substring(text, ",", ".")
    values = cast_or_none(text, pa.float64())
    return None if values is None else arrow.numbers(values)


def dressed_numbers(text: Any, mark: str) -> Floats:
    """Trimmed cells with signs, units and thousands separators. NaN where there is no number."""
    text = arrow.text_without(text, ~matching(text, NUMBER[mark]))
    dressing = f"^[^0-9{mark}]+|[^0-9]+$|[{OTHER_MARK[mark]}{_SPACES}'’]"
    bare = pc.replace_substring(pc.replace_substring_regex(text, dressing, ""), mark, ".")
    values = arrow.numbers(bare.cast(pa.float64()))
    return np.where(matching(text, "[^0-9]*[-−–(].*|.*-"), -values, values)


class NumberText:
    """Turns a column's text into numbers, and refuses any cell that is not one."""

    def __init__(self, cells: Cells, notes: list[str], mark: str | None = None) -> None:
        self.cells, self.notes = cells, notes
        self.missing = missing_numbers(cells.reading)
        self.mark = mark or given_mark(cells.reading)
        self._unit: str | None = None

    def __call__(self, values: Any, place: Place) -> Floats:
        text = arrow.as_text(values)
        # A column of whole numbers may show its first decimal far down, or never.
        if self.mark is None and (holds_byte(text, ".") or holds_byte(text, ",")):
            self.mark = self._find_mark()
            if self.mark == "," and self.cells.usual_mark == ".":  # 4,6 could be a list of two.
                self.notes.append(f"In {self.cells.name!r}, a comma was read as the decimal mark.")
        mark = self.mark or "."
        numbers = plain_numbers(text, mark, self.missing)
        return self._untidy(trimmed(text), mark, place) if numbers is None else numbers

    def _untidy(self, text: Any, mark: str, place: Place) -> Floats:
        absent = among(text, self.missing)
        self._note_perhaps_zero(text, absent)
        text = arrow.text_without(text, absent)
        if (numbers := plain_numbers(text, mark, self.missing)) is not None:
            return numbers
        numbers = dressed_numbers(text, mark)
        if (wrong := np.isnan(numbers) & ~absent).any():
            infinite = matching(text, INFINITY)
            numbers[infinite] = arrow.numbers(text.filter(arrow.from_mask(infinite)).cast("f8"))
            if (wrong := wrong & ~infinite).any():
                raise self._refusal(*first_marked(text, wrong, place), mark)
        self._require_one_unit(text, place)
        return numbers

    def _refusal(self, cell: str, where: str, mark: str) -> VarshareError:
        if not is_number(cell):
            return self.cells.stray("numbers", cell, where)
        return VarshareError(
            f"{self.cells.name!r} is read with {mark!r} as its decimal mark, but {where} has "
            f"{cell!r}. Correct that cell, or pass {option('decimal', OTHER_MARK[mark])}."
        )

    def _note_perhaps_zero(self, text: Any, absent: Mask) -> None:
        for cell in pc.unique(text.filter(arrow.from_mask(absent))).to_pylist():
            if cell and cell.lower() in PERHAPS_ZERO:
                self.notes.append(f"In {self.cells.name!r}, {cell!r} was read as missing, not 0.")

    def _require_one_unit(self, text: Any, place: Place) -> None:
        everything = arrow.text_bytes(text).tobytes()
        for unit in (unit for unit in UNITS if unit.encode() in everything):
            marked = arrow.true_at(pc.match_substring(text, unit))
            if not marked.any():
                continue
            if self._unit not in (None, unit):
                cell, where = first_marked(text, marked, place)
                raise VarshareError(
                    f"{self.cells.name!r} mixes {self._unit} with {unit}: {where} has {cell!r}. "
                    "Bring the column to one unit."
                )
            self._unit = unit
            if unit == "%" and marked.sum() < len(text) - text.null_count:
                self.notes.append(
                    f"Only some cells of {self.cells.name!r} have a % sign; 12% was read as 12."
                )

    def _find_mark(self) -> str:
        """Read on until a cell fits only one of the two marks."""
        usual, unclear = self.cells.usual_mark, None
        for values, place in self.cells.pieces():
            text = arrow.as_text(values)
            if not holds_byte(text, ","):
                if not holds_byte(text, "."):
                    continue
                if (
                    usual == "."
                    and not unclear
                    and plain_numbers(text, ".", self.missing) is not None
                ):
                    return "."
            text = trimmed(text)
            text = arrow.text_without(text, among(text, self.missing))
            point, comma = matching(text, NUMBER["."]), matching(text, NUMBER[","])
            if (point != comma).any():
                return "," if comma.sum() > point.sum() else "."
            doubtful = point & matching(text, ".*,.*" if usual == "." else ".*[.,].*")
            if unclear is None and doubtful.any():
                unclear = first_marked(text, doubtful, place)
        if unclear is None or usual == ",":
            return usual or "."
        cell, where = unclear
        raise VarshareError(
            f"{self.cells.name!r} has {cell!r} at {where}, and no cell shows whether that mark is "
            f"for decimals or thousands. Say which is the decimal mark: {option('decimal', '.')} "
            f"or {option('decimal', ',')}."
        )


def is_yes_or_no(cell: str) -> bool:
    return cell.strip(AROUND_VALUES).lower() in TRUE + FALSE


def yes_or_no(cells: Cells, values: Any, place: Place) -> Floats:
    """1 for true or yes, and 0 for false or no."""
    text = trimmed(arrow.as_text(values))
    absent = among(text, missing_numbers(cells.reading))
    if (wrong := ~(absent | among(text, TRUE + FALSE))).any():
        raise cells.stray("yes or no", *first_marked(text, wrong, place))
    return np.where(absent, np.nan, among(text, TRUE))
