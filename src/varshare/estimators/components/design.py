"""What all outcomes on the same rows share: the sampled factors and the fixed columns.

The factor with most levels is absorbed: it enters only through its groups' means. The levels of
the others fall into blocks that no row links, so nested factors cost little however many they are.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from varshare.arrays import Codes, Floats
from varshare.data.batch import Groups
from varshare.errors import VarshareError
from varshare.present import words

MOST_FACTORS = 20
# A block's time grows with the cube of its levels, and its memory with their square.
MOST_LINKED_LEVELS = 5_000
# Below this many cells, a dense product beats a sparse one.
DENSE_CELLS = 1 << 16


class TooManyLevels(VarshareError):
    """The crossed factors are past the limit."""


class Sums(NamedTuple):
    """Some columns, reduced to what the likelihood needs. The first axis runs over them."""

    means: Floats
    """By absorbed level."""
    deviations: Floats
    """From those means, by row."""
    totals: Floats
    """Of those deviations, by slot."""


class Design:
    """`factors` may have empty levels. `fixed` is an orthonormal basis, one row per column."""

    def __init__(
        self, names: Sequence[str], factors: Sequence[Groups], fixed: Floats, counts: Floats | None
    ) -> None:
        if len(names) > MOST_FACTORS:
            raise VarshareError(
                f"There are {len(names):,} sampled factors, and the limit is {MOST_FACTORS}. "
                "Use fewer, or use apportion."
            )
        factors = [factor.compact()[0] for factor in factors]
        self.names, self.levels = list(names), [factor.size for factor in factors]
        self.order = np.argsort(np.negative(self.levels), kind="stable")
        """The factors as the likelihood has them, most levels first."""
        absorbed, *others = (factors[position] for position in self.order)
        self.codes, self.fixed = absorbed.codes, fixed
        self.counts = np.ones(len(self.codes)) if counts is None else counts
        self.degrees = float(self.counts.sum()) - len(fixed)
        self.sizes = np.bincount(self.codes, self.counts).astype(np.float64, copy=False)
        self.by_level = _indicators([self.codes], absorbed.size, self.counts)
        self._lay_out(others)
        self.fixed_sums = self.sums(fixed)
        self.fixed_within = (self.fixed_sums.deviations * self.counts) @ fixed.T

    def _lay_out(self, others: Sequence[Groups]) -> None:
        """Give each level of the other factors a slot in a block, and find how the slots meet."""
        starts = np.cumsum([0, *(factor.size for factor in others)])
        codes = [factor.codes + start for factor, start in zip(others, starts, strict=False)]
        meetings = (
            self.by_level.T @ _indicators(codes, starts[-1], np.ones_like(self.counts))
        ).tocsr()
        slots, self.blocks, self.width = _pack(meetings)
        if self.width > MOST_LINKED_LEVELS:
            names = words.listing([repr(self.names[position]) for position in self.order[1:]])
            raise TooManyLevels(
                f"{self.width:,} levels of {names} are crossed with one another, and the limit "
                f"beside the largest factor is {MOST_LINKED_LEVELS:,}. Use a sample of the "
                "levels, or leave a factor out."
            )
        size = self.blocks * self.width
        self.members = np.zeros((len(others), size))
        """For each of the other factors, 1 in its slots."""
        self.members[np.repeat(np.arange(len(others)), np.diff(starts)), slots] = 1.0
        self.by_slot = _indicators([slots[column] for column in codes], size, self.counts)
        level = np.repeat(np.arange(len(self.sizes)), np.diff(meetings.indptr))
        slot, mix = slots[meetings.indices], meetings.data / self.sizes[level]
        mixes = sparse.csr_array((mix, slot, meetings.indptr), (len(self.sizes), size))
        self.mixes = _dense_if_small(mixes)
        """The part of each absorbed level's rows that falls in each slot."""

        # Levels of one size get one weight, so their outer products are added up once.
        self.class_sizes, classes, self.class_counts = np.unique(
            self.sizes, return_inverse=True, return_counts=True
        )
        shape = (len(self.sizes), len(self.class_sizes) * size)
        by_class = sparse.csr_array((mix, classes[level] * size + slot, meetings.indptr), shape)
        self.outer = _dense_if_small(self._by_block(by_class.T @ mixes))
        rows = self.by_slot.copy()
        rows.data[:] = 1.0
        together = self._by_block(self.by_slot.T @ rows).toarray()[0]
        self.within = self.as_blocks(together - self.class_sizes @ self.outer)
        """The slots' cross-products within absorbed levels."""

    def _by_block(self, stacked: Any) -> Any:
        """A stack of block-diagonal matrices, as one row of block cells for each."""
        size, cells = self.blocks * self.width, stacked.tocoo()
        matrix, slot = np.divmod(cells.row.astype(np.int64), size)
        places = (matrix, slot * self.width + cells.col % self.width)
        return sparse.coo_array((cells.data, places), (stacked.shape[0] // size, size * self.width))

    def as_blocks(self, cells: Floats) -> Floats:
        return cells.reshape(-1, self.blocks, self.width, self.width)

    def sums(self, columns: Floats) -> Sums:
        means = columns @ self.by_level / self.sizes
        deviations = columns - means.take(self.codes, axis=1)
        totals = deviations @ self.by_slot
        if len(self.members):  # Rounding in the means would pass for signal where γ is large.
            totals -= deviations @ self.by_level @ self.mixes
        return Sums(means, deviations, totals)

    def residuals(self, within: Floats, effects: Floats) -> Floats:
        """Deviations within absorbed levels, less those of each outcome's effects by slot."""
        fitted = (effects @ self.by_slot.T) / self.counts
        residuals: Floats = within - fitted + (effects @ self.mixes.T).take(self.codes, axis=1)
        return residuals

    @cached_property
    def cells_per_outcome(self) -> int:
        """The size of the largest working array."""
        columns = len(self.fixed) + 1
        slots = self.blocks * self.width * max(self.width, columns * len(self.members))
        return max(len(self.codes), slots, len(self.sizes) * columns, columns**2)


def _indicators(codes: Sequence[Codes], size: int, values: Floats) -> Any:
    """Rows by levels, with each row's value under its level in each column of codes."""
    rows, width = len(values), len(codes)
    if width == 0:
        return sparse.csr_array((rows, size))
    if width == 1:
        return sparse.csr_array((values, codes[0], np.arange(rows + 1)), (rows, size))
    cells = (np.repeat(values, width), np.column_stack(codes).ravel(), width * np.arange(rows + 1))
    return sparse.csr_array(cells, (rows, size))


def _dense_if_small(matrix: Any) -> Any:
    cells = matrix.shape[0] * matrix.shape[1]
    return matrix.toarray() if cells < max(DENSE_CELLS, 4 * matrix.nnz) else matrix.tocsr()


def _pack(meetings: Any) -> tuple[Codes, int, int]:
    """Each level's slot, and the number and width of blocks, with linked levels in one block."""
    levels = meetings.shape[1]
    if levels == 0:
        return np.zeros(0, np.int64), 1, 1
    first = np.repeat(meetings.indices[meetings.indptr[:-1]], np.diff(meetings.indptr))
    links = sparse.coo_array((meetings.data, (first, meetings.indices)), (levels, levels))
    _, family = connected_components(links, directed=False)
    family_sizes = np.bincount(family)
    width, size_of = int(family_sizes.max()), family_sizes[family]
    in_order = np.lexsort((family, size_of))
    slots, end = np.empty(levels, np.int64), 0
    for size in np.unique(family_sizes).tolist():
        chosen = in_order[size_of[in_order] == size]
        # Fill the block that is open, then as many whole families to a block as fit.
        room = -end % width // size * size
        slots[chosen[:room]] = end + np.arange(len(chosen[:room]))
        block, place = np.divmod(np.arange(len(chosen[room:])), width // size * size)
        slots[chosen[room:]] = end + -end % width + block * width + place
        end = int(slots[chosen[-1]]) + 1
    return slots, -(-end // width), width
