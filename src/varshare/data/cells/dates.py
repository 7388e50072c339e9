"""Dates and times as people write them, in seconds since 1970 or since midnight."""

import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from varshare.arrays import Floats
from varshare.data import arrow
from varshare.data.cells.missing import given_spellings, missing_numbers
from varshare.data.cells.text import (
    Cells,
    Place,
    among,
    cast_or_none,
    first_marked,
    matching,
    read_distinct,
    trimmed,
)
from varshare.errors import VarshareError, option

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Dates with two-digit years are taken to centre on no later than this many years from now.
YEARS_AHEAD = 10

MONTH_NAME = f"(?P<name>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[.]?"
_DAY, _MONTH = "(?P<day>[0-9]{1,2})", "(?P<month>[0-9]{1,2})"
_YEAR, _NTH = "(?P<year>[0-9]{4}|[0-9]{2})", "(?:st|nd|rd|th|[.])?"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = (
    "(?P<hour>[0-9]{1,3}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:[.][0-9]+)?))?"
    "(?:[ \u202f]?(?P<half>[ap])[.]?m[.]?)? ?(?:z|utc|gmt)?"
    "(?:(?P<side>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?"
)
_TIME = f"(?:(?:t|,? +){_CLOCK})?"
EITHER_ORDER = f"(?P<first>[0-9]{{1,2}})[-/](?P<other>[0-9]{{1,2}})[-/]{_YEAR}{_TIME}"
# For lower-case cells, in the syntax that Python and Arrow share.
LAYOUTS = (
    f"(?P<year>[0-9]{{4}})[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    EITHER_ORDER,
    f"{_DAY}[.] ?{_MONTH}[.] ?(?P<year>[0-9]{{4}}){_TIME}",
    f"(?P<day>[0-3][0-9])[.](?P<month>[01][0-9])[.](?P<year>[0-9]{{2}}){_TIME}",
    f"{_WEEKDAY}{_DAY}{_NTH}[-/ ]?{MONTH_NAME},?[-/ ]?{_YEAR}{_TIME}",
    f"{_WEEKDAY}{MONTH_NAME}[-/ ]{_DAY}{_NTH},?[-/ ]{_YEAR}{_TIME}",
    "(?P<year>[12][0-9]{3})-(?P<month>0[1-9]|1[0-2])",
    f"{MONTH_NAME}[- ](?P<year>[12][0-9]{{3}})",
)
TIME_LAYOUTS = (
    f"(?:(?P<days>-?[0-9]+) days?,? [+]?)?{_CLOCK}",
    "pt(?P<hour>[0-9]+)h(?P<minute>[0-9]+)m(?P<second>[0-9]+(?:[.][0-9]+)?)s",
)
_PERHAPS_DATE = re.compile(f"(?i)-?[0-9]|pt|{'|'.join(MONTHS)}|mon|tue|wed|thu|fri|sat|sun")


@cache
def _any_of(layouts: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(re.sub(r"\?P<\w+>", "?:", "|".join(layouts)), re.IGNORECASE | re.ASCII)


def is_date(cell: str) -> bool:
    season = re.fullmatch("[0-9]{2}([0-9]{2})-([0-9]{2})", cell)  # Such as 2010-11.
    if season and int(season[1]) + 1 == int(season[2]):
        return False
    return bool(_PERHAPS_DATE.match(cell) and _any_of(LAYOUTS + TIME_LAYOUTS).fullmatch(cell))


def is_time(cell: str) -> bool:
    return bool(_any_of(TIME_LAYOUTS).fullmatch(cell))


def formatted_seconds(cell: str | None, date_format: str, first_year: int = 1969) -> float:
    """NaN where the cell does not fit the format. Two-digit years count from `first_year`."""
    try:
        moment = datetime.strptime(cell or "", date_format)
        if "%y" in date_format:
            moment = moment.replace(year=first_year + (moment.year - first_year) % 100)
    except (ValueError, re.error):
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _fields(text: Any, layout: str) -> dict[str, Floats]:
    """Each part of the layout as a number, which is 0 where the part is left out."""
    found = pc.extract_regex(text, f"^(?:{layout})$")
    fields = defaultdict(lambda: np.zeros(len(text)), day=np.ones(len(text)))
    for field, part in zip(found.type, found.flatten(), strict=True):
        if spellings := {"name": MONTHS, "half": [*"ap"], "side": [*"+-"]}.get(field.name):
            numbers = pc.index_in(part, value_set=arrow.from_strings(spellings).cast(part.type))
            fields[field.name] = np.nan_to_num(arrow.numbers(numbers) + 1.0)
        else:
            fields[field.name] = arrow.numbers(pc.utf8_lpad(part, 1, "0").cast(pa.float64()))
    return fields


def _seconds(fields: dict[str, Floats]) -> Floats:
    """NaN for a day or an hour that does not exist."""
    hour, half = fields["hour"], fields["half"]
    zone = (60 * fields["zone_hour"] + fields["zone_minute"]) * np.where(fields["side"] == 2, -1, 1)
    exists = (half == 0) | (hour <= 12)
    hour = np.where(half == 0, hour, hour % 12 + 12 * (half == 2))
    seconds = 60 * (60 * hour + fields["minute"] - zone) + fields["second"]
    seconds += fields["days"] * arrow.SECONDS_PER_DAY
    if "year" in fields:
        year, day = fields["year"], fields["day"]
        month = fields["name" if "name" in fields else "month"]
        months = (12 * (year - 1970) + month - 1).astype(np.int64).view("M8[M]")
        first, following = (
            start.astype("M8[D]").view(np.int64)
            for start in (months, months + np.timedelta64(1, "M"))
        )
        exists &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
        exists &= hour <= 24
        seconds += (first + day - 1) * arrow.SECONDS_PER_DAY
    return np.where(exists, seconds, np.nan)


class DateText:
    """Turns a column's text into seconds, and refuses any cell that is no date."""

    def __init__(self, cells: Cells, date_format: str | None, times_only: bool) -> None:
        self.cells, self.date_format = cells, date_format
        self.layouts: tuple[str, ...] = TIME_LAYOUTS if times_only else LAYOUTS
        self.missing = missing_numbers(cells.reading)
        self.day_first: bool | None = None
        self.first_year: int | None = None

    def __call__(self, values: Any, place: Place) -> Floats:
        text = arrow.as_text(values)
        if not self.date_format and not given_spellings(self.cells.reading):
            standard = cast_or_none(text, pa.timestamp("us"))
            if standard is not None and self.layouts == LAYOUTS:
                return arrow.numbers(standard)
        advice = f"If it is written another way, pass {option('date_format')}. "
        seconds = read_distinct(self.cells, text, place, self._read, "dates", advice)
        if self.layouts == TIME_LAYOUTS:
            self._require_one_clock(text, place)
        return seconds

    def _require_one_clock(self, text: Any, place: Place) -> None:
        """Race times drop the hour while it is 0, so 59:30 beside 1:02:03 is not 59 hours."""
        short = matching(text, r"\s*(?:2[5-9]|[3-5][0-9]):[0-9.]+\s*")
        if short.any() and matching(text, ".*:.*:.*").any():
            cell, where = first_marked(text, short, place)
            raise VarshareError(
                f"{self.cells.name!r} has {cell!r} at {where}, among times with seconds, so it may "
                "be hours or minutes. Write every time as hours:minutes:seconds."
            )

    def _read(self, text: Any, first_year: int | None = None) -> Floats:
        seconds, layouts = np.full(len(text), np.nan), self.layouts
        if form := self.date_format:
            first = first_year or (self._find_first_year() if "%y" in form else 0)
            seconds[:] = [formatted_seconds(cell, form, first) for cell in text.to_pylist()]
            layouts = LAYOUTS[:1]  # A workbook's true dates come this way, whatever the format.
        text = pc.utf8_lower(text)
        for layout in layouts:
            if (fits := matching(text, layout) & np.isnan(seconds)).any():
                fields = _fields(text.filter(arrow.from_mask(fits)), layout)
                if layout == EITHER_ORDER:
                    if self.day_first is None:
                        self.day_first = self._find_order()
                    order = ("first", "other") if self.day_first else ("other", "first")
                    fields["day"], fields["month"] = (fields[name] for name in order)
                if "year" in fields and (short := fields["year"] < 100).any():
                    first, year = first_year or self._find_first_year(), fields["year"]
                    fields["year"] = np.where(short, first + (year - first) % 100, year)
                seconds[fits] = _seconds(fields)
        return seconds

    def _find_first_year(self) -> int:
        """Two-digit years lie on a circle, cut at its widest gap: 55 to 03 is 1955 to 2003.

        Most dates are past, so the gap that holds next year counts three times.
        """
        if self.first_year is None:
            seen, now = set(), datetime.now(UTC).year
            for values, _ in self.cells.pieces():
                text = trimmed(pc.unique(arrow.as_text(values)))
                seconds = self._read(arrow.text_without(text, among(text, self.missing)), 2000)
                days = seconds[seconds == seconds].astype(np.int64).view("M8[s]")
                seen |= {*np.unique((days.astype("M8[Y]").view(np.int64) + 1970) % 100).tolist()}
            years = np.array(sorted(seen or [0]))
            gaps = np.diff(years, prepend=years[-1] - 100)
            cut = np.argmax(gaps * (1 + 2 * ((years - now - 1) % 100 < gaps)))
            span = 100 - int(gaps[cut])
            latest_start = now + YEARS_AHEAD - span // 2
            first = latest_start - (latest_start - int(years[cut])) % 100
            if first < 2000 or first + span > now:
                self.cells.notes.add(
                    f"In {self.cells.name!r}, the two-digit years were read as {first} to "
                    f"{first + span}. If that is wrong, write them in full."
                )
            self.first_year = first
        return self.first_year

    def _find_order(self) -> bool:
        """Read on until a day above 12 shows whether days come first."""
        unclear = None
        for values, place in self.cells.pieces():
            text = pc.utf8_lower(trimmed(arrow.as_text(values)))
            fits = matching(text, EITHER_ORDER) & ~among(text, self.missing)
            fields = _fields(text.filter(arrow.from_mask(fits)), EITHER_ORDER)
            first, other = fields["first"], fields["other"]
            if (first > 12).any() or (other > 12).any():
                return bool((first > 12).sum() >= (other > 12).sum())
            fits[fits] = first != other
            if unclear is None and fits.any():
                unclear = first_marked(text, fits, place)
        if unclear is None:
            return True
        cell, where = unclear
        raise VarshareError(
            f"{self.cells.name!r} has {cell!r} at {where}, and no cell shows whether the day or "
            f"the month comes first. Pass {option('date_format', _format_of(cell, '%d', '%m'))} "
            f"or {option('date_format', _format_of(cell, '%m', '%d'))}."
        )


def _format_of(cell: str, first: str, other: str) -> str:
    """The format that would read this cell, for a message."""
    hour = "%I" if cell.endswith("m") else "%H"
    year = "%Y" if re.match(r"\d+\D\d+\D\d{4}", cell) else "%y"
    parts = iter([first, other, year, hour, "%M", "%S", "%f"])
    written = re.sub(r"(?<=:\d\d)[-+]\d\d:?\d\d$", "%z", re.sub("[ap]m$", "%p", cell))
    return re.sub(r"\d+", lambda digits: next(parts, digits[0]), written)
