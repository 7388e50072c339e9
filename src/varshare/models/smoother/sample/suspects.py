"""Columns that should not be scored as signal without a word: identifiers, copies, constants."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.levels import varies_within
from varshare.models.smoother.sample.columns import Columns

IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?([cpsu]?id|idx|rowid|row_?(name|num|number)s?)|id[\W_].*|index|row|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
FEWEST_ROWS, GLANCE = 10, 50
# A category is an identifier if fewer than this part of the rows share their label with another.
FEWEST_REPEATED = 0.02


class Suspects(NamedTuple):
    """Each has an entry for every column."""

    constant: Mask
    unrepeated: Mask
    """Labels that never recur in another sampling unit."""
    named: Mask
    """Distinct whole numbers, under an identifier's name."""
    counting: Mask
    """Other distinct whole numbers that start at 0 or 1, and end before the rows do."""
    in_step: Mask
    """Numbers that put the rows in just the outcome's order."""
    set_aside: Mask
    """By the caller."""

    @staticmethod
    def among(
        columns: Columns, y: Floats, names: Sequence[str], units: Codes | None, rows: int
    ) -> "Suspects":
        """`columns` hold a sample, in random order, from this many independent `rows`."""
        numbers, codes = columns
        found = Suspects(*np.zeros((len(Suspects._fields), len(names)), bool))
        units = np.arange(len(y)) if units is None else units
        low, high = np.fmin.reduce(numbers, axis=1), np.fmax.reduce(numbers, axis=1)
        is_always_or_never = np.isnan(numbers.min(axis=1)) == np.isnan(low)
        found.constant[: len(numbers)] = ~(low < high) & is_always_or_never
        for place, column in enumerate(codes, len(numbers)):
            found.constant[place] = column.min() == column.max()
            found.unrepeated[place] = _repeated(column, units) < FEWEST_REPEATED * len(y) / rows
        found.unrepeated[found.constant] = False
        if len(y) < FEWEST_ROWS:
            return found
        for place in np.flatnonzero((numbers[:, :GLANCE] % 1 == 0).all(axis=1)).tolist():
            if _are_distinct(numbers[place, : GLANCE**2]) and _are_distinct(numbers[place]):
                found.named[place] = bool(IDENTIFIER_NAME.fullmatch(names[place]))
                found.counting[place] = 0 <= low[place] <= 1 and high[place] <= rows
        found.in_step[: len(numbers)] = _in_step(numbers[:, : GLANCE**2], y[: GLANCE**2])
        found.counting[found.named] = found.in_step[found.named] = False
        return found

    def setting_aside(self, columns: Mask) -> "Suspects":
        return Suspects._make(marked & ~columns for marked in self)._replace(set_aside=columns)

    @property
    def identifiers(self) -> Mask:
        return self.unrepeated | self.named

    @property
    def used(self) -> Mask:
        return ~(self.constant | self.identifiers | self.set_aside)


def is_nested(codes: Codes, clusters: Codes) -> bool:
    """Whether the levels recur from row to row, but each within its own cluster."""
    between_rows = _repeated(codes, np.arange(len(codes)))
    return _repeated(codes, clusters) < FEWEST_REPEATED <= between_rows


def _repeated(codes: Codes, units: Codes) -> float:
    return float(varies_within(codes, units)[codes].mean())


def _are_distinct(values: Floats) -> bool:
    return bool(np.diff(np.sort(values)).all() and not (values % 1).any())


def _in_step(numbers: Floats, y: Floats) -> Mask:
    order = np.argsort(y, kind="stable")
    steps, rises = np.sign(np.diff(numbers[:, order] / 2)), np.sign(np.diff(y[order] / 2))
    return ((steps == rises).all(axis=1) | (steps == -rises).all(axis=1)) & rises.any()  # type: ignore[no-any-return]
