"""The verdict on a column of text: numbers, dates or labels."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from varshare.data import arrow
from varshare.data.cells.dates import DateText, formatted_seconds, is_date, is_time
from varshare.data.cells.labels import LabelText
from varshare.data.cells.missing import missing_numbers
from varshare.data.cells.numbers import PLAIN, NumberText, is_number, is_yes_or_no, yes_or_no
from varshare.data.cells.text import (
    AROUND_VALUES,
    Cells,
    Place,
    among,
    first_marked,
    sample,
    shortened,
    trimmed,
)
from varshare.data.source import Kind
from varshare.errors import VarshareError, option

Look = Literal["numbers", "dates", "labels"]

# Whole numbers stored as text are labels if they are this few; ages and scores are more.
MOST_NUMBERED_LABELS = 20
# Fewer distinct cells with a unit are labels, even if none repeats.
FEWEST_MEASUREMENTS = 4
# Labels seldom have this many words, and sentences seldom fewer.
WORDS_IN_FREE_TEXT = 3
_DIGIT = re.compile("[0-9]")
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]{0,20}( [^\s\d+-]{1,8}|[a-zµ°][^\s\d+-]{0,3})")
_ZERO_LED = re.compile("0[0-9]+")


def look_of(cell: str) -> Look:
    if not _DIGIT.search(cell):
        return "labels"
    return "numbers" if is_number(cell) else "dates" if is_date(cell) else "labels"


def verdict(counts: Mapping[str, int]) -> Look:
    """Values outweigh text if they fill more rows, or if more of them are distinct.

    The second test keeps a column numeric even where most of it says 'unknown'.
    """
    if counts and all(map(PLAIN.fullmatch, counts)):
        return "numbers"
    rows: Counter[Look] = Counter()
    distinct: Counter[Look] = Counter()
    for cell, count in counts.items():
        rows[look := look_of(cell)] += count
        distinct[look] += 1
    values: Look = "dates" if rows["dates"] > rows["numbers"] else "numbers"
    outweigh = rows[values] > rows["labels"] or distinct[values] > distinct["labels"]
    return values if outweigh else "labels"


def _informative(cells: list[str], missing: Collection[str]) -> Counter[str]:
    stripped = (cell.strip(AROUND_VALUES) for cell in cells)
    return Counter(cell for cell in stripped if cell.lower() not in missing)


def _evidence(cells: Cells) -> tuple[Counter[str], list[str]]:
    """A sample of the first piece that holds any value, without and with its missing cells."""
    missing = missing_numbers(cells.reading) | {"inf", "-inf"}
    seen: list[str] = []
    for values, _ in cells.pieces():
        if counts := _informative(some := sample(values), missing):
            return counts, some
        text = trimmed(arrow.as_text(values))
        if counts := _informative(sample(text.filter(arrow.from_mask(~among(text, missing)))), ()):
            return counts, [*some, *counts]
        seen = list({*seen, *some})
    return Counter(), seen


def read_text(cells: Cells, wanted: Kind, notes: list[str]) -> tuple[Kind, str, Any]:
    """The column's kind, the word for how it is read, and what converts its pieces."""
    counts, seen = _evidence(cells)
    labels = LabelText(cells, notes)
    date_format = cells.reading.get("date_format")
    if date_format and _mostly_fit(counts, date_format):
        return "number", "date", DateText(cells, date_format, times_only=False)
    look = verdict(counts)
    if not counts and (wanted == "number" or not any(map(labels.label, seen))):
        look = "numbers"
    if look == "dates":
        times = all(is_time(cell) for cell in counts if is_date(cell))
        return "number", "time" if times else "date", DateText(cells, date_format, times)
    if look == "numbers" and (wanted == "number" or not _are_codes(cells, counts, seen, notes)):
        return "number", "number", NumberText(cells, notes)
    if look == "labels" and (unit := _shared_unit(counts, wanted)):
        return "number", "number", _measurements(cells, unit, notes)
    if wanted == "number":
        if all(map(is_yes_or_no, counts)):
            return "number", "number (yes is 1)", partial(yes_or_no, cells)
        raise _not_numbers(cells, _first_label(counts))
    if wanted == "any" and _is_free_text(counts):
        return "any", "text", partial(_objects, labels)
    if not cells.in_file:
        return "group", "groups", labels if labels.given else None
    labels.note_twins(seen)
    if look == "labels" and counts:
        return "group", "groups", partial(_labels_unless_values, cells, set(counts), labels)
    return "group", "groups", labels


def _mostly_fit(counts: Counter[str], date_format: str) -> bool:
    fit = sum(
        n for cell, n in counts.items() if not math.isnan(formatted_seconds(cell, date_format))
    )
    return 2 * fit > counts.total()


def _are_codes(cells: Cells, counts: Counter[str], seen: list[str], notes: list[str]) -> bool:
    """Whether digits were made text on purpose, as with postcodes or `astype(str)`."""
    if not counts or not all(map(str.isdecimal, counts)):
        return False
    zero_led = next(filter(_ZERO_LED.fullmatch, counts), None)
    if cells.has_types:
        few = len(counts) <= min(MOST_NUMBERED_LABELS, counts.total() / 2)
        return bool(zero_led) or (few and counts.total() == len(seen))
    if zero_led:
        notes.append(
            f"{cells.name!r} has cells such as {shortened(zero_led)!r}, and was read as a number. "
            f"If they are codes for groups, pass {option('categorical', cells.name)}."
        )
    return False


def _shared_unit(counts: Counter[str], wanted: Kind) -> str | None:
    """The 'kg' of measurements such as '71.5 kg'. A few doses, each repeated, are labels."""
    many = len(counts) > min(MOST_NUMBERED_LABELS, max(counts.total() / 2, FEWEST_MEASUREMENTS - 1))
    if many or wanted == "number":
        found = filter(None, map(_WITH_UNIT.fullmatch, counts))
        for unit, cells in Counter(each[1].strip() for each in found).most_common(1):
            return unit if 2 * cells > len(counts) else None
    return None


def _measurements(cells: Cells, unit: str, notes: list[str]) -> Any:
    bare = cells._replace(pieces=partial(_pieces_without, unit, cells.pieces))
    return partial(_without_unit, unit, NumberText(bare, notes))


def _pieces_without(unit: str, pieces: Any) -> Any:
    return (_without_unit(unit, lambda *piece: piece, *piece) for piece in pieces())


def _without_unit(unit: str, then: Any, values: Any, place: Place) -> Any:
    ending = rf"([0-9]) *{re.escape(unit)} *$"
    return then(pc.replace_substring_regex(arrow.as_text(values), ending, r"\1"), place)


def _is_free_text(counts: Counter[str]) -> bool:
    words = sum(len(cell.split()) for cell in counts) / max(len(counts), 1)
    return words >= WORDS_IN_FREE_TEXT and 2 * len(counts) > counts.total()


def _objects(labels: LabelText, values: Any, place: Place) -> Any:
    return np.array(arrow.as_text(labels(values, place)).to_pylist(), object)


def _labels_unless_values(
    cells: Cells, first_seen: set[str], labels: LabelText, values: Any, place: Place
) -> Any:
    """A sorted file may open with nothing but its stray text, and show its numbers later."""
    here = _informative(sample(values), missing_numbers(cells.reading)).keys() - first_seen
    if any(look_of(cell) != "labels" for cell in here if not cell[0].isalpha()):
        look = verdict(dict.fromkeys(first_seen | here, 1))
        if look != "labels":
            raise cells.stray(look, *_locate(cells, _first_label(sorted(first_seen))))
    return labels(values, place)


def _first_label(cells: Collection[str]) -> str:
    return next(cell for cell in cells if look_of(cell) == "labels")


def _locate(cells: Cells, cell: str) -> tuple[str, str]:
    for values, place in cells.pieces():
        text = trimmed(arrow.as_text(values))
        wanted = arrow.from_strings([cell]).cast(text.type)
        if (found := arrow.true_at(pc.is_in(text, value_set=wanted))).any():
            return first_marked(text, found, place)
    return cell, "a row"


def _not_numbers(cells: Cells, cell: str) -> VarshareError:
    cell, where = _locate(cells, cell)
    return VarshareError(
        f"{cells.name!r} holds text, but numbers are needed: {where} has {shortened(cell)!r}. "
        f"Choose a column of numbers, or if that text means missing, pass {option('missing')}."
    )
