"""Numbers as people write them: 1,234.50, 1.234,50 €, (12), 45%."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Floats
from varshare.data import arrow
from varshare.data.cells.decimals import short_decimals
from varshare.data.cells.missing import PERHAPS_ZERO, missing_numbers
from varshare.data.cells.text import (
    Cells,
    Place,
    among,
    cast_or_none,
    first_marked,
    holds_byte,
    matching,
    shortened,
    trimmed,
)
from varshare.data.source import Reading
from varshare.errors import VarshareError, option
from varshare.notes import about

# A small file is spared the wait for it to compile.
CELLS_WORTH_A_KERNEL = 5_000
OTHER_MARK = {".": ",", ",": "."}
UNITS = ("%", *"$€£¥₹₩₽₺₪₫₱฿", "USD", "EUR", "GBP", "CHF", "kr", "zł", "Kč")
_SPACES = " \u00a0\u2009\u202f"
_POINT, _LETTER = "([-+]?[0-9]{1,2})", r"[^\x00-@]"
ANCHORED = (
    rf"[(\[]?{_POINT}(?: ?[=:)\]] ?| [-–(] ?|[-.] |-{_LETTER}{{3}}){_LETTER}.*"
    rf"|\D[^()]* \({_POINT}\)"
)
"""A point of a rating scale: 5 - Strongly agree, or Agree (4). But 2-Mar is Excel's 2.3."""
ABBREVIATED = ".*[0-9] ?(?:[kK]|thousand|[mb]illion)|(?:.*[.,$€£])[0-9]+ ?(?:M|B|bn)"
"""What shows that letters stand for thousands. A bare 12B is as likely a house number."""
EXPONENTS = {"[kK]|thousand": 3, "M|million": 6, "B|bn|billion": 9}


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
    if len(text) < CELLS_WORTH_A_KERNEL:
        return _cast_numbers(text, mark, missing)
    numbers = short_decimals(text, mark)
    if (others := np.isnan(numbers)).any():
        if (cast := _cast_numbers(text.filter(arrow.from_mask(others)), mark, missing)) is None:
            return None
        numbers[others] = cast
    return numbers


def _cast_numbers(text: Any, mark: str, missing: Collection[str]) -> Floats | None:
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


def _before_unit(text: Any) -> Any:
    return pc.replace_substring_regex(text, r"([0-9]) ?[\pL°][^\s\d+-]{0,7}$", r"\1")


def loose_numbers(text: Any, mark: str) -> Floats:
    """Cells under the mark that reads more of them. NaN for all that is not a number."""
    if not (arrow.text_bytes(text) - np.uint8(ord("0")) <= 9).any():
        return np.full(len(text), np.nan)
    if (numbers := plain_numbers(text, mark, [""])) is None:
        coded = pc.dictionary_encode(text, null_encoding="encode")
        distinct = _before_unit(trimmed(coded.dictionary))
        readings = (dressed_numbers(distinct, each) for each in (mark, OTHER_MARK[mark]))
        numbers = min(readings, key=lambda each: np.isnan(each).sum())
        numbers = numbers[arrow.primitives(coded.indices)]
    return np.where(np.isfinite(numbers), numbers, np.nan)


class NumberText:
    """Turns a column's text into numbers, and refuses any cell that is not one."""

    def __init__(self, cells: Cells, mark: str | None = None, unit: str = "") -> None:
        """A `unit`, such as kg, stands after every number."""
        self.cells, self.unit, self.mark = cells, unit, mark or given_mark(cells.reading)
        self.missing = missing_numbers(cells.reading)
        self._currency: str | None = None

    def __call__(self, values: Any, place: Place) -> Floats:
        text = arrow.as_text(values)
        # A column of whole numbers may show its first decimal far down, or never.
        if self.mark is None and (holds_byte(text, ".") or holds_byte(text, ",")):
            self.mark = self._find_mark()
            if self.mark == "," and self.cells.likely_marks == ".":  # 4,6 could be a list of two.
                self._note("a comma was read as the decimal mark")
        mark = self.mark or "."
        numbers = None if self.unit else plain_numbers(text, mark, self.missing)
        return self._untidy(trimmed(text), mark, place) if numbers is None else numbers

    def _note(self, what: str) -> None:
        self.cells.notes.add(about("In ", repr(self.cells.name), f", {what}."))

    def _untidy(self, text: Any, mark: str, place: Place) -> Floats:
        absent = among(text, self.missing)
        for cell in pc.unique(text.filter(arrow.from_mask(absent))).to_pylist():
            if cell and cell.lower() in PERHAPS_ZERO:
                self._note(f"{cell!r} was read as missing, not 0")
        text = written = arrow.text_without(text, absent)
        if self.unit:
            text = self._without_unit(text, place)
        if (numbers := plain_numbers(text, mark, self.missing)) is not None:
            return numbers
        numbers = dressed_numbers(text, mark)
        if (wrong := np.isnan(numbers) & ~absent).any():
            numbers[wrong] = dressed_numbers(
                self._in_digits(text.filter(arrow.from_mask(wrong))), mark
            )
            if (wrong := np.isnan(numbers) & ~absent).any():
                raise self._refusal(*first_marked(written, wrong, place), mark)
        self._require_one_currency(text, place)
        return numbers

    def _without_unit(self, text: Any, place: Place) -> Any:
        """A bare number among them may be in a smaller unit, as 850 is beside 1.2 kg."""
        if (bare := matching(text, "[-0-9.,]*[1-9][0-9.,]*")).any():
            cell, where = first_marked(text, bare, place)
            raise VarshareError(
                f"{self.cells.name!r} has the unit {self.unit!r}, but {where} has {cell!r} "
                "without it. Write the unit in every cell or in none."
            )
        return pc.replace_substring_regex(text, f"([0-9]) *{re.escape(self.unit)}$", r"\1")

    def _in_digits(self, text: Any) -> Any:
        """Spell 1.2k, the points of a rating scale and infinity as plain numbers."""
        if (anchored := matching(text, ANCHORED)).any():
            points = sorted(pc.unique(text.filter(arrow.from_mask(anchored))).to_pylist())
            listed = ", ".join(repr(shortened(point)) for point in points[:12])
            self._note(f"these were read as their numbers: {listed}")
            text = pc.replace_substring_regex(text, f"^(?:{ANCHORED})$", r"\1\2")
        if matching(text, ABBREVIATED).any():
            self._note("k, M and B were read as thousands, millions and billions")
            for letters, exponent in EXPONENTS.items():
                text = pc.replace_substring_regex(text, f" ?(?:{letters})$", f"e{exponent}")
        return pc.replace_substring_regex(text, "(?i:inf|infinity)$", "1e999")

    def _refusal(self, cell: str, where: str, mark: str) -> VarshareError:
        if not is_number(cell):
            return self.cells.stray("numbers, but", cell, where)
        return VarshareError(
            f"{self.cells.name!r} is read with {mark!r} as its decimal mark, but {where} has "
            f"{cell!r}. Correct that cell, or pass {option('decimal', OTHER_MARK[mark])}."
        )

    def _require_one_currency(self, text: Any, place: Place) -> None:
        everything = arrow.text_bytes(text).tobytes()
        for unit in (unit for unit in UNITS if unit.encode() in everything):
            marked = arrow.true_at(pc.match_substring(text, unit))
            if not marked.any():
                continue
            if self._currency not in (None, unit):
                cell, where = first_marked(text, marked, place)
                raise VarshareError(
                    f"{self.cells.name!r} mixes {self._currency} with {unit}: {where} has "
                    f"{cell!r}. Bring the column to one unit."
                )
            self._currency = unit
            if unit == "%" and marked.sum() < len(text) - text.null_count:
                self._note("only some cells have a % sign; 12% was read as 12")

    def _find_mark(self) -> str:
        """Read on until a cell fits only one of the two marks."""
        likely, unclear, any_whole = self.cells.likely_marks, None, False
        for values, place in self.cells.pieces():
            if arrow.is_number(values.type):
                continue
            text = arrow.as_text(values)
            plain = likely == "." and not unclear and not holds_byte(text, ",")
            if plain and not holds_byte(text, "."):
                continue
            if plain and plain_numbers(text, ".", self.missing) is not None:
                return "."
            text = arrow.text_without(text := trimmed(text), among(text, self.missing))
            text = _before_unit(text)
            point, comma = matching(text, NUMBER["."]), matching(text, NUMBER[","])
            if (point != comma).any():
                return "," if comma.sum() > point.sum() else "."
            marked = point & matching(text, ".*,.*" if likely == "." else ".*[.,].*")
            any_whole |= bool((point & ~marked).any())
            if unclear is None and marked.any():
                unclear = first_marked(text, marked, place)
        if unclear is None or likely == ",":
            return likely[0]
        cell, where = unclear
        if likely == "." and re.match(r"[-−(]?[$£]", cell):  # $45,000 has no decimals.
            return "."
        # Three decimals in every cell are usual. Beside 850, 1.234 may well be thousands.
        if likely == ".," and "." in cell and not any_whole:
            return "."
        raise VarshareError(
            f"{self.cells.name!r} has {cell!r} at {where}, and no cell shows whether that mark is "
            f"for decimals or thousands. Say which is the decimal mark: {option('decimal', '.')} "
            f"or {option('decimal', ',')}."
        )
