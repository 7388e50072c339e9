"""A layout with its rows counted: once for all outcomes, or for each outcome with its own gaps.

The first axis of every array runs over outcomes, and has length 1 where they all share it.
"""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from varshare.arrays import Codes, Floats, Mask
from varshare.models.mixed.border import SparseBorder
from varshare.models.mixed.layout import Layout
from varshare.summaries.dummy_coding import indicators

# Below this many cells, a dense product beats a sparse one.
DENSE_CELLS = 1 << 16
# This part of the variance is lent to the residual during the fit, so that a perfect fit has a
# finite maximum. Rounding grows with the rows in a slot, so from RIDGE_ROWS on the ridge does too.
RIDGE, RIDGE_ROWS = 1e-11, 10


class LevelSums(NamedTuple):
    """Some columns, reduced to what the likelihood needs. The second axis runs over them."""

    means: Floats
    """By absorbed level."""
    deviations: Floats
    """From those means, by row."""
    totals: Floats
    """Of those deviations, by slot."""


class MixedDesign:
    """For outcomes that have every row. M holds the part of each absorbed level in each slot."""

    mean_noise = 1.0
    """The rows' mean residual variance, over that of a row of weight 1."""
    least_ridge = RIDGE
    border: SparseBorder | None = None

    def __init__(self, layout: Layout) -> None:
        self._count(layout, None if layout.counts is None else layout.counts[None])
        sizes, cross_counts = self.sizes[0], layout.cross_counts
        level = layout.cross_levels
        part = cross_counts.data / sizes[level]
        proportions = sparse.csr_array(
            (part, cross_counts.indices, cross_counts.indptr), cross_counts.shape
        )
        self._proportions: Any = _dense_if_small(proportions)

        # Levels of one size get one weight, so their outer products are added up once.
        self._class_sizes = np.unique(sizes)
        places = (
            np.searchsorted(self._class_sizes, sizes)[level] * layout.slots + cross_counts.indices
        )
        shape = (len(self._class_sizes) * layout.slots, len(sizes))
        stacked = (
            sparse.csc_array((part, places, cross_counts.indptr), shape) @ proportions
        ).tocoo()
        size_class, slot = np.divmod(stacked.row.astype(np.int64), layout.slots)
        cells = (stacked.data, (size_class, slot * layout.width + stacked.col % layout.width))
        shape = (len(self._class_sizes), layout.slots * layout.width)
        self._outer = _dense_if_small(sparse.coo_array(cells, shape))
        if layout.sparse_columns is not None:
            self.border = SparseBorder(layout, sizes, proportions)
        self._reduce(layout.slot_products(layout.counts))

    def _count(self, layout: Layout, counts: Floats | None) -> None:
        self.layout, self.counts = layout, counts
        self.sizes: Floats = self.counted(np.ones((1, 1, layout.rows)))[:, 0] @ layout.by_level
        self.n: Floats = np.full(1, float(layout.rows)) if counts is None else counts.sum(axis=1)
        self.degrees: Floats = self.n - len(layout.fixed)

    def _reduce(self, together: Floats) -> None:
        self.within = self.layout.as_blocks(together) - self.gram(np.zeros((1, 1)), 1)
        """The slots' cross-products within absorbed levels."""
        self.column_sums = sums = self.sums(self.layout.columns[None])
        """A sparse border is among the totals, but has no means or deviations here."""
        self.column_within = self.within_products(sums.deviations)
        if self.border is not None:
            self.column_sums = sums._replace(totals=np.hstack([self.border.totals, sums.totals]))
            self.column_within = bordered(self.border.within, self.column_within)

    def within_products(self, deviations: Floats) -> Floats:
        """Of some columns with the border and the fixed columns, within absorbed levels."""
        counted = self.counted(deviations)
        products = counted @ self.column_sums.deviations.mT
        if self.border is None:
            return products
        return np.concatenate([product(counted, self.border.columns), products], axis=2)

    @property
    def ridge(self) -> Floats:
        """What is added to the sum of squares of an outcome of variance 1."""
        levels = self.layout.levels
        rows = self.degrees / min(levels) if len(levels) > 1 else 0.0
        ridge: Floats = self.least_ridge * np.maximum(rows / RIDGE_ROWS, 1.0) * self.degrees
        return ridge

    def counted(self, columns: Floats) -> Floats:
        return columns if self.counts is None else columns * self.counts[:, None]

    def sums(self, columns: Floats) -> LevelSums:
        layout = self.layout
        if not layout.absorbs:
            totals = product(self.counted(columns), layout.by_slot)
            return LevelSums(np.zeros((*totals.shape[:2], 1)), columns, totals)
        sizes = self.sizes + (self.sizes == 0)
        means = product(self.counted(columns), layout.by_level) / sizes[:, None]
        deviations = columns - means.take(layout.codes, axis=2)
        counted = self.counted(deviations)
        totals = product(counted, layout.by_slot)
        if layout.slot_codes:  # Rounding in the means would pass for signal where γ is large.
            totals -= self.to_slots(product(counted, layout.by_level))
        return LevelSums(means, deviations, totals)

    def gram(self, ratios: Floats, power: int) -> Floats:
        """M′·diag(level weights ** power)·M, as blocks."""
        return self.layout.as_blocks(
            level_weights(self._class_sizes, ratios) ** power @ self._outer
        )

    def to_slots(self, by_level: Floats) -> Floats:
        return product(by_level, self._proportions)

    def to_levels(self, by_slot: Floats) -> Floats:
        return product(by_slot, self._proportions.T)

    def take(self, outcomes: Codes) -> Self:
        """What the likelihood needs for some of the outcomes."""
        return self


class DesignWithGaps(MixedDesign):
    """For outcomes that each lack some rows. Each has its own M, so the design must be small."""

    def __init__(self, layout: Layout, present: Mask) -> None:
        counts = np.where(present, 1.0 if layout.counts is None else layout.counts, 0.0)
        self._count(layout, counts)
        shape = (len(counts), self.sizes.shape[1], layout.slots)
        cells = [layout.codes * layout.slots + slot for slot in layout.slot_codes]
        cross_counts = counts @ indicators(cells, shape[1] * shape[2], layout.rows)
        self._proportions: Floats = np.divide(
            cross_counts.reshape(shape), np.maximum(self.sizes, 1)[..., None], order="C"
        )
        self._reduce(
            counts @ indicators(layout.slot_pairs(), layout.slots * layout.width, layout.rows)
        )

    def gram(self, ratios: Floats, power: int) -> Floats:
        by_block = self._proportions.reshape(*self.sizes.shape, self.layout.blocks, -1).swapaxes(
            1, 2
        )
        weights = level_weights(self.sizes, ratios)[:, None, :, None] ** power
        gram: Floats = (by_block * weights).mT @ by_block
        return gram

    def to_slots(self, by_level: Floats) -> Floats:
        return by_level @ self._proportions

    def to_levels(self, by_slot: Floats) -> Floats:
        return by_slot @ self._proportions.mT

    def take(self, outcomes: Codes) -> Self:
        some: Self = copy(self)
        some.sizes, some.degrees = self.sizes[outcomes], self.degrees[outcomes]
        some.within, some._proportions = self.within[outcomes], self._proportions[outcomes]
        return some


def level_weights(sizes: Floats, ratios: Floats) -> Floats:
    """The precision of each absorbed level's mean, relative to that of one residual."""
    return sizes / (1 + ratios[:, :1] * sizes)


def product(stack: Floats, matrix: Any) -> Floats:
    """A stack of rows times a matrix that may be sparse."""
    rows: Floats = stack.reshape(-1, stack.shape[-1]) @ matrix
    return np.ascontiguousarray(rows).reshape(*stack.shape[:-1], -1)


def bordered(corner: Floats, rows: Floats) -> Floats:
    """A stack of symmetric matrices, from their first square and the whole rows below it."""
    width = corner.shape[-1]
    whole = np.empty((len(rows), rows.shape[2], rows.shape[2]))
    whole[:, :width, :width], whole[:, width:] = corner, rows
    whole[:, :width, width:] = rows[:, :, :width].mT
    return whole


def _dense_if_small(matrix: Any) -> Any:
    cells = matrix.shape[0] * matrix.shape[1]
    return matrix.toarray() if cells < max(DENSE_CELLS, 4 * matrix.nnz) else matrix.tocsr()
