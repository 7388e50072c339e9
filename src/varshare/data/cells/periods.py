"""Quarters, months and weeks as labels, such as 1970 Q1 or 2002 Jan, which order a series.

They are read only for `time`. As predictors they stay groups.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data import arrow
from varshare.data.cells.dates import MONTH_NAME, MONTHS
from varshare.data.cells.text import Cells, Place, read_distinct
from varshare.errors import VarshareError, option

_YEAR, _GAP = "(?P<year>[12][0-9]{3})", "[-/:. ]{0,3}"
_PART = f"(?:{MONTH_NAME}|[qmwh](?P<lettered>[0-9]{{1,2}}))"
_LAYOUTS = [
    re.compile(layout, re.IGNORECASE | re.ASCII)
    for layout in (
        f"{_YEAR}{_GAP}{_PART}",
        f"{_PART}(?:{_GAP}{_YEAR})?",
        f"{_YEAR}[-/:](?P<number>[0-9]{{1,2}})",
        f"(?P<number>[0-9]{{1,2}})[-/]{_YEAR}",
    )
]


def period_rank(cell: str | None) -> float:
    """A whole number that rises with the period, or NaN. Without a year, it is the month's own."""
    found = next(filter(None, (layout.fullmatch(cell or "") for layout in _LAYOUTS)), None)
    if found is None:
        return np.nan
    parts = found.groupdict()
    name, number = parts.get("name"), parts.get("lettered") or parts.get("number")
    place = MONTHS.index(name.lower()) + 1 if name else int(number or 0)
    return 100.0 * int(parts["year"] or 0) + place


def are_periods(counts: Mapping[str, int]) -> bool:
    return 2 * sum(not np.isnan(period_rank(cell)) for cell in counts) > len(counts)


def period_ranks(cells: Cells, values: Any, place: Place) -> Floats:
    return read_distinct(cells, arrow.as_text(values), place, _ranks, "periods")


def _ranks(text: Any) -> Floats:
    return np.array([period_rank(cell) for cell in text.to_pylist()])


def no_time(cells: Cells, cell: str, where: str) -> VarshareError:
    return VarshareError(
        f"{cells.name!r} must order the rows, but {where} has {cell!r}, which is no date, period "
        f"or number. If it is a date, pass {option('date_format')}, such as %m/%y for 1/86."
    )
