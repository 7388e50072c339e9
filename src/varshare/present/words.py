"""Figures and lists as a reader expects them in a sentence."""

import math
import re
from collections.abc import Sequence

from varshare.inference.interval import Interval

UNDEFINED = "undefined"
MOST_NAMES = 5
MOST_DECIMALS = 6
SECONDS = {"year": 365.25 * 86_400, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
IN_SECONDS = ("date", "time", "duration")
"""The kinds of column whose numbers are seconds."""


def percent(share: float | None, interval: Interval | None = None) -> str:
    """A share as a percentage, with digits added so that nearly 0 or 100 never reads as it.

    It has as many as tell the ends of its `interval` apart, and so never seems to lie outside.
    """
    if share is None or math.isnan(share):
        return UNDEFINED
    value = round(100 * share, MOST_DECIMALS) + 0.0
    gap = min(abs(value), abs(100 - value))
    width = 0.0 if interval is None else 100 * (interval.high - interval.low)
    decimals = min(math.ceil(-math.log10(width / 2)), MOST_DECIMALS) if 0 < width < 2 else 0
    if gap == 0:
        decimals = 0
    elif gap < 1:
        decimals = max(decimals, math.ceil(-math.log10(gap)))
    elif gap < 9.95 and value < 50:
        decimals = max(decimals, 1)
    return f"{value:,.{decimals}f}%" if abs(value) < 1e12 else f"{value:.3g}%"


def part(share: float, interval: Interval | None = None) -> str:
    return percent(rounded_part(share), interval)


def rounded_part(share: float) -> float:
    """One of many. A slight one is not worth more than one decimal of a percentage."""
    return round(share, 3) if abs(share) < 0.01 else share


def percent_range(interval: Interval | None) -> str:
    """'57% to 66%', with enough digits to tell the two ends apart."""
    if interval is None:
        return UNDEFINED
    low, high = interval
    # Beside a wide interval, the digits of 99.99997% would claim a precision that it lacks.
    high = 1.0 if 0 < 1 - high < (high - low) / 1000 else high
    return f"{percent(low, interval)} to {percent(high, interval)}"


def share_cells(share: float | None, interval: Interval | None) -> tuple[str, str]:
    """For two columns of a table. `interval_heading` heads the second."""
    return percent(share, interval), percent_range(interval)


def interval_heading(confidence_level: float | None) -> str | None:
    return None if confidence_level is None else f"{level(confidence_level)} interval"


def level(confidence_level: float) -> str:
    return f"{100 * confidence_level:g}%"


def with_interval(interval: Interval | None, confidence_level: float | None) -> str:
    """' (95% interval 57% to 66%)', or nothing where there is no interval."""
    if interval is None or confidence_level is None:
        return ""
    return f" ({interval_heading(confidence_level)} {percent_range(interval)})"


def number(value: float | None, digits: int = 3, separator: str = ",") -> str:
    """A figure to `digits` significant digits, in full wherever that stays short."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:{separator}.0f}"
    return f"{value + 0.0:.{digits}g}"


def duration(seconds: float, digits: int = 3) -> str:
    """'90 seconds', '2.5 hours': in the largest unit of which there are two."""
    unit = next((name for name in SECONDS if abs(seconds) >= 2 * SECONDS[name]), "second")
    figure = number(float(f"{seconds / SECONDS[unit]:.{digits}g}"), digits)
    return f"{figure} {unit}{'s' * (figure != '1')}"


def positive_label(read_as: str | None) -> str | None:
    """The label that counts as 1, in a column of two."""
    named = re.fullmatch(r"number \((.*) is 1\)", read_as or "", re.DOTALL)
    return named and named[1]


def outcome(name: str, read_as: str | None) -> str:
    """After 'the variance in'. One of two labels says which of them its rates are of."""
    return name if (label := positive_label(read_as)) is None else f"whether {name} is {label}"


def falling_miss(before: float, after: float, read_as: str | None) -> str:
    """From the standard deviations of an outcome that was `read_as` some kind."""
    start, end = map(duration if read_as in IN_SECONDS else number, (before, after))
    change = f"stays about {start}" if start == end else f"falls from {start} to {end}"
    return f"the typical miss {change}"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else "p > 0.99" if p > 0.99 else f"p = {number(p, 2)}"


def count(amount: int, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listing(names: Sequence[str], most: int = MOST_NAMES) -> str:
    """'a, b and c'. A long list ends in how many more there are."""
    if len(names) > most:
        names = [*names[: most - 2], f"{len(names) - most + 2:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(names: Sequence[str]) -> str:
    """A `listing` for a refusal, where names stand in quotes."""
    return listing([repr(name) for name in names])


def predictors(names: Sequence[str], leading: Sequence[str]) -> str:
    """All of a few. Of many, the `leading` ones are named and the others counted."""
    if len(names) <= MOST_NAMES:
        return listing(names)
    if not (named := leading[: MOST_NAMES - 2]):
        return f"{len(names):,} predictors"
    return listing([*named, f"{len(names) - len(named):,} others"])


def explains(names: Sequence[str], leading: Sequence[str] = ()) -> str:
    """'height explains', 'height and sex explain'."""
    return f"{predictors(names, leading)} {'explains' if len(names) == 1 else 'explain'}"
