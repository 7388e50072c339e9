"""Rows in the learner's coordinates, and the cells that their levels and tied values form."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats

# Tied values closer than this many standard deviations fall in one cell.
RESOLUTION = 2.0**-24


class Points(NamedTuple):
    """Every array has a row per axis or category, and a column per observation."""

    lines: Floats
    """Standardised values."""
    waves: Floats
    """cos θ, where θ runs evenly through the data from near 0 to near π."""
    levels: Codes
    """Level numbers, and −1 for a level that the sample lacked."""
    guide: Floats
    """The predictions of the user's model, if there is one."""

    @property
    def rows(self) -> int:
        return int(self.lines.shape[1])

    def strip(self, rows: slice) -> "Points":
        return Points._make(np.ascontiguousarray(part[:, rows]) for part in self)


@dataclass(frozen=True, eq=False)
class Cells:
    """The combinations of some categories' levels, and of the values on some tied axes."""

    categories: tuple[int, ...]
    tied: tuple[int, ...]
    keys: Codes
    """The sorted keys of the cells that get a number."""

    @staticmethod
    def common(
        points: Points, categories: tuple[int, ...], tied: tuple[int, ...], most: int | None = None
    ) -> "Cells":
        """The `most` fullest cells. Ties are scrambled, since the levels' order follows Y."""
        cells = Cells(categories, tied, np.empty(0, np.int64))
        keys, sizes = np.unique(cells._keys(points), return_counts=True)
        fullest = np.lexsort([np.arange(len(keys)) * 7919 % 1021, -sizes])[:most]
        return replace(cells, keys=np.sort(keys[fullest]))

    def _keys(self, points: Points) -> Codes:
        keys = np.zeros(points.rows, np.int64)
        values = np.rint(np.clip(points.lines[list(self.tied)], -1e9, 1e9) / RESOLUTION)
        for part in [*points.levels[list(self.categories)], *values.astype(np.int64)]:
            keys = keys * 1_000_003 + part  # Wraps around, as a hash does.
        return keys

    def codes(self, points: Points) -> Codes:
        """Each row's cell, or −1 for a row in none of them."""
        keys = self._keys(points)
        codes = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys[codes] == keys, codes, -1)
