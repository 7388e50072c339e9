"""A date is several predictors at once: the trend, and its place in each cycle of the calendar."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from varshare.arrays import Codes, Floats

Cycle: TypeAlias = Callable[[Floats], Floats]
"""From seconds since 1970 to a number. NaN stays NaN."""

DAY = 86_400.0
WEEK, MONTH, YEAR = 7 * DAY, 31 * DAY, 366 * DAY


def weekday(seconds: Floats) -> Codes:
    """1 to 7, and 0 for a gap."""
    return np.nan_to_num(seconds // DAY % 7 + 1).astype(np.int64)


def has_weekdays(seconds: Floats) -> bool:
    return _span(seconds) > WEEK


def cycles(seconds: Floats) -> list[Cycle]:
    """Those that come round within these dates. The others would only repeat the trend."""
    span, has_times = _span(seconds), _span(time_of_day(seconds)) > 0
    wanted: dict[Cycle, bool] = {
        time_of_day: has_times and span > DAY,
        # The rows of one day may share its weather, or its news.
        calendar_day: has_times and span > DAY,
        time_of_week: has_times and span > WEEK,
        day_of_month: span > MONTH,
        days_left_in_month: span > MONTH,
        time_of_year: span > YEAR,
    }
    return [cycle for cycle, is_wanted in wanted.items() if is_wanted]


def dials(seconds: Floats) -> dict[str, Cycle]:
    """The cycles that come round, each with a date's place in it as people count that."""
    found = cycles(seconds)
    places: dict[str, tuple[bool, Cycle]] = {
        "week": (has_weekdays(seconds), lambda s: (calendar_day(s) + 3) % 7),  # From a Thursday.
        "day": (time_of_day in found, lambda s: time_of_day(s) / 3600),
        "month": (day_of_month in found, lambda s: day_of_month(s) + 1),
        "year": (time_of_year in found, lambda s: time_of_year(s) + 1),
    }
    return {name: place for name, (comes_round, place) in places.items() if comes_round}


def time_of_day(seconds: Floats) -> Floats:
    return seconds % DAY


def calendar_day(seconds: Floats) -> Floats:
    return seconds // DAY


def time_of_week(seconds: Floats) -> Floats:
    return seconds % WEEK


def day_of_month(seconds: Floats) -> Floats:
    return _days_into_month(seconds, 0)


def days_left_in_month(seconds: Floats) -> Floats:
    return -_days_into_month(seconds, 1)


def time_of_year(seconds: Floats) -> Floats:
    """In months, so that a holiday falls in the same place in a leap year."""
    return _months(seconds).astype(np.int64) % 12 + day_of_month(seconds) / 31


def _months(seconds: Floats) -> Codes:
    days = np.nan_to_num(calendar_day(seconds)).astype(np.int64)
    return days.astype("datetime64[D]").astype("datetime64[M]")


def _days_into_month(seconds: Floats, later: int) -> Floats:
    first = (_months(seconds) + later).astype("datetime64[D]").astype(np.int64)
    return calendar_day(seconds) - first


def _span(values: Floats) -> float:
    return float(np.fmax.reduce(values) - np.fmin.reduce(values))
