"""The verdict on a column of text: numbers, dates or labels."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from string import ascii_letters
from typing import Any, Literal

import numpy as np

from varshare.data import arrow
from varshare.data.cells.dates import DateText, formatted_seconds, is_date, is_time
from varshare.data.cells.labels import LabelText
from varshare.data.cells.missing import missing_numbers
from varshare.data.cells.numbers import ABBREVIATED, ANCHORED, PLAIN, NumberText, is_number
from varshare.data.cells.periods import are_periods, no_time, period_ranks
from varshare.data.cells.text import (
    AROUND_VALUES,
    Cells,
    Chosen,
    Place,
    among,
    first_marked,
    sample,
    shortened,
    trimmed,
)
from varshare.data.cells.two_labels import TwoLabels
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


def read_text(cells: Cells) -> Chosen:
    counts, seen = _evidence(cells)
    labels, needs_numbers = LabelText(cells), cells.wanted == "number"
    date_format = cells.reading.get("date_format")
    if date_format and _mostly_fit(counts, date_format):
        return "number", "date", DateText(cells, date_format, times_only=False)
    look = verdict(counts)
    if not counts and (needs_numbers or not any(map(labels.label, seen))):
        look = "numbers"
    if look == "dates":
        times = all(is_time(cell) for cell in counts if is_date(cell))
        return "number", "time" if times else "date", DateText(cells, date_format, times)
    if look == "numbers" and (needs_numbers or not _are_codes(cells, counts, seen)):
        return "number", "number", NumberText(cells)
    if cells.role == "time" and are_periods(counts):
        return "number", "period", partial(period_ranks, cells)
    if look == "labels" and (unit := _suffix_of_numbers(counts, needs_numbers)) is not None:
        return "number", "number", NumberText(cells, unit=unit)
    if needs_numbers:
        two = TwoLabels(cells)
        # A number beside one word or limit is more likely a gap than a pair of labels.
        if two.fits and not any(map(is_number, counts)):
            return "number", two.read_as, two
        if cells.role == "time":
            cell, where = _first_label(cells, counts)
            raise no_time(cells, shortened(cell), where)
        if cells.role == "y" and len(counts) > 2 and not any(map(is_number, counts)):
            raise VarshareError(
                f"{cells.name!r} holds labels such as "
                f"{', '.join(repr(shortened(cell)) for cell, _ in counts.most_common(3))}, but an "
                "outcome needs numbers or just two labels. Make a column that scores them, or sets "
                f"one against the rest. Pass any that mean no answer as {option('missing')}."
            )
        raise cells.stray("text, but numbers are needed:", *_first_label(cells, counts))
    if cells.wanted == "any" and is_free_text(counts):
        return "any", "text", partial(_objects, labels)
    if not cells.in_file:
        return "group", "groups", labels.if_needed()
    labels.compare(seen)
    if look == "labels" and counts:
        return "group", "groups", partial(_labels_unless_values, cells, set(counts), labels)
    return "group", "groups", labels


def _mostly_fit(counts: Counter[str], date_format: str) -> bool:
    fit = sum(
        n for cell, n in counts.items() if not math.isnan(formatted_seconds(cell, date_format))
    )
    return 2 * fit > counts.total()


def _are_codes(cells: Cells, counts: Counter[str], seen: list[str]) -> bool:
    """Whether digits were made text on purpose, as with postcodes or `astype(str)`."""
    if not counts or not all(map(str.isdecimal, counts)):
        return False
    zero_led = next(filter(_ZERO_LED.fullmatch, counts), None)
    if cells.has_types:
        few = len(counts) <= min(MOST_NUMBERED_LABELS, counts.total() / 2)
        return bool(zero_led) or (few and counts.total() == len(seen))
    if zero_led:
        cells.notes.add(
            f"{cells.name!r} has cells such as {shortened(zero_led)!r}, and was read as a number. "
            f"If they are codes for groups, pass {option('categorical', cells.name)}."
        )
    return False


def _suffix_of_numbers(counts: Counter[str], needs_numbers: bool) -> str | None:
    """For numbers with words after them, their shared unit or ''. For labels, None.

    A few doses, each repeated, are labels, and so is a scale whose every point has words.
    """
    bare = sum(map(is_number, counts))
    anchored = sum(bool(re.fullmatch(ANCHORED, cell)) for cell in counts)
    if anchored and (bare or needs_numbers) and 2 * (bare + anchored) > len(counts):
        return ""
    few = len(counts) <= min(MOST_NUMBERED_LABELS, max(counts.total() / 2, FEWEST_MEASUREMENTS - 1))
    if few and not needs_numbers:
        return None
    units = Counter(found[1].strip() for found in map(_WITH_UNIT.fullmatch, counts) if found)
    unit, with_unit = (units.most_common(1) or [("", 0)])[0]
    abbreviated = sum(bool(re.fullmatch(ABBREVIATED, cell)) for cell in counts)
    # On every cell, K and M are kelvins and moles.
    if abbreviated and (unit == "k" or with_unit < len(counts)):
        scaled = sum(is_number(cell.rstrip(ascii_letters + " ")) for cell in counts)
        return "" if 2 * scaled > len(counts) else None
    return unit if 2 * with_unit > len(counts) else None


def is_free_text(counts: Counter[str]) -> bool:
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
            raise cells.stray(f"{look}, but", *_first_label(cells, sorted(first_seen)))
    return labels(values, place)


def _first_label(cells: Cells, among_cells: Collection[str]) -> tuple[str, str]:
    """The first of these cells that is no value, and where it stands."""
    cell = next(cell for cell in among_cells if look_of(cell) == "labels")
    for values, place in cells.pieces():
        text = trimmed(arrow.as_text(values))
        if (found := among(text, [cell.lower()]) & arrow.true_at(text.is_valid())).any():
            return first_marked(text, found, place)
    return cell, "a row"
