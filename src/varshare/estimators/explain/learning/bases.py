"""Families of columns from which a conditional mean is built."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.points import Cells, Points
from varshare.summaries.shape_kernels import STRIP, fill_products

LINE = -1
"""In place of a frequency: the standardised value itself."""


class Basis(Protocol):
    @property
    def axes(self) -> tuple[int, ...]:
        """The axes that the columns depend on."""

    def columns(self, points: Points) -> Floats:
        """A row per column."""

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        """`coefficients @ columns(points)`."""


@dataclass(frozen=True, eq=False)
class Products:
    """Column c is the product over parts k of cos(frequency[c, k] · θ[axis[c, k]])."""

    axis: Codes
    frequency: Codes

    @staticmethod
    def of_lines(sets: Sequence[Sequence[int]]) -> "Products":
        axis = np.array(sets, np.int64)
        return Products(axis, np.full_like(axis, LINE))

    def times_line(self, axis: int) -> "Products":
        further = np.ones((len(self.axis), 1), np.int64)
        return Products(
            np.hstack([self.axis, axis * further]), np.hstack([self.frequency, LINE * further])
        )

    def __getitem__(self, columns: slice) -> "Products":
        return Products(self.axis[columns], self.frequency[columns])

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.axis[self.frequency != 0].tolist())))

    @property
    def pitch(self) -> Floats:
        """The length of each column's vector of frequencies."""
        lengths: Floats = np.sqrt(np.maximum((np.maximum(self.frequency, 0) ** 2).sum(axis=1), 1))
        return lengths

    def columns(self, points: Points) -> Floats:
        if not self.frequency.any():
            return np.ones((len(self.axis), points.rows))
        axes = np.flatnonzero(np.bincount(self.axis.ravel()))
        depth = max(int(self.frequency.max()), 1) + 2
        slots = axes.searchsorted(self.axis) * depth + self.frequency + 1
        out = np.empty((len(slots), points.rows))
        fill_products(
            points.lines, points.waves, axes, slots, np.empty((len(axes) * depth, STRIP)), out
        )
        return out

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


@dataclass(frozen=True, eq=False)
class Levels:
    """Each of the `inner` columns, separately within each cell."""

    cells: Cells
    inner: Products

    def __getitem__(self, columns: slice) -> "Levels":
        return Levels(self.cells, self.inner[: columns.stop // len(self.cells.keys)])

    @property
    def axes(self) -> tuple[int, ...]:
        return self.inner.axes + self.cells.tied

    @property
    def pitch(self) -> Floats:
        return np.repeat(self.inner.pitch, len(self.cells.keys))

    def columns(self, points: Points) -> Floats:
        inner, codes = self.inner.columns(points), self.cells.codes(points)
        out = np.zeros((len(inner), len(self.cells.keys), points.rows))
        rows = np.flatnonzero(codes >= 0)
        out[:, codes[rows], rows] = inner[:, rows]
        return out.reshape(-1, points.rows)

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        by_cell = np.pad(coefficients.reshape(-1, len(self.cells.keys)), ((0, 0), (0, 1)))
        inner = self.inner.columns(points)
        combined: Floats = np.einsum("ki,ki->i", by_cell[:, self.cells.codes(points)], inner)
        return combined


class Guide:
    """The predictions of the user's model."""

    axes: tuple[int, ...] = ()

    def columns(self, points: Points) -> Floats:
        return points.guide

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ points.guide


CONSTANT = Products(np.zeros((1, 1), np.int64), np.zeros((1, 1), np.int64))


def waves(axes: Sequence[int], highest: Sequence[int], parts: range, count: int) -> Products:
    """The `count` or so slowest products of waves that involve `parts` of the `axes`."""
    place, frequency = _slowest(tuple(min(top, count) for top in highest), parts, count)
    return Products(np.array(axes, np.int64)[place], frequency)


@lru_cache(maxsize=1024)
def _slowest(highest: tuple[int, ...], parts: range, count: int) -> tuple[Codes, Codes]:
    """Walks out from the origin. A wave is a sorted tuple of (place, frequency) pairs."""
    found: list[tuple[tuple[int, int], ...]] = []
    frontier: list[tuple[int, tuple[tuple[int, int], ...]]] = [(0, ())]
    last = 0
    while frontier:
        length, wave = heapq.heappop(frontier)
        if len(found) >= count and length > last:
            break
        if len(wave) in parts:
            found.append(wave)
            last = length
        # Only the last place grows, or a later one starts, so each wave is reached once.
        place, frequency = wave[-1] if wave else (-1, 0)
        if wave and frequency < highest[place]:
            heapq.heappush(
                frontier, (length + 2 * frequency + 1, (*wave[:-1], (place, frequency + 1)))
            )
        if len(wave) < parts[-1]:
            for later in range(place + 1, len(highest) - max(parts[0] - len(wave) - 1, 0)):
                heapq.heappush(frontier, (length + 1, (*wave, (later, 1))))
    width = max(map(len, found))
    table = np.array([wave + ((wave[0][0], 0),) * (width - len(wave)) for wave in found], np.int64)
    return table[..., 0], table[..., 1]
