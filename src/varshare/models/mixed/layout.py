"""Where each sampled factor goes, so that the work follows the design's structure.

The factor with most levels is absorbed: it enters only through its levels' means. The levels of
the next ones get slots in blocks that no row links, so nested factors cost little however many
they are. Small factors that would link the blocks form a border, beside the fixed columns.
A level has a slot, or a column of the border, for its intercept and for each slope. An intercept
that is correlated with slopes cannot be absorbed, so such a factor goes in the blocks.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from varshare.arrays import Codes, Floats
from varshare.data.levels import varies_within
from varshare.models.mixed.covariances import Covariances
from varshare.models.mixed.patterns import Patterns
from varshare.models.mixed.terms import Term
from varshare.summaries.dummy_coding import indicators

# A block's time grows with the cube of its levels, and its memory with their square.
MOST_LINKED_LEVELS = 5_000
# The border's products with the slots are held dense, several times over.
MOST_BORDER_CELLS = 50_000_000
# Up to this many cells the border itself is dense too, which is quicker.
DENSE_BORDER_CELLS = 1 << 18
# A block this narrow is not worth splitting.
NARROW = 48
# What one cell of a column of the border costs, in the multiplications of a matrix product.
CELL_COST = 100

_Packing: TypeAlias = tuple[int, Any, Codes, int, int]


class TooManyLevels(Exception):
    """Its arguments are the levels that are linked, and the positions of their factors."""


class Layout:
    """`terms` are the `random_terms`. `fixed` is an orthonormal basis, one row per column."""

    def __init__(
        self, terms: Sequence[Term], fixed: Floats, counts: Floats | None, bordered: bool = True
    ) -> None:
        levels = {term.factor: term.groups.size for term in terms}
        self.terms, self.levels = terms, [levels[factor] for factor in range(len(levels))]
        self.order = np.array([term.factor for term in self.terms])
        """The factor of each term."""
        widths, self.leading = [len(term.columns) for term in self.terms], self.terms[0].groups
        self.absorbs = widths[0] == 1 and terms[0].columns[0] is None
        self.covariances = Covariances(widths, self.absorbs)
        self.rows, self.fixed, self.counts = len(self.leading.codes), fixed, counts
        # Where nothing is absorbed, one level without rows stands in.
        self.codes = self.leading.codes if self.absorbs else np.zeros(self.rows, np.int64)
        absorbed = self.leading.size if self.absorbs else 1
        self.by_level = indicators([self.codes] * self.absorbs, absorbed, self.rows)

        others = self.terms[self.absorbs :]
        starts = np.cumsum([0, *(term.groups.size * len(term.columns) for term in others)])
        numbered = [
            np.arange(start, end).reshape(term.groups.size, -1)
            for term, start, end in zip(others, starts, starts[1:], strict=False)
        ]
        codes = [
            each.take(term.groups.codes)
            for term, numbers in zip(others, numbered, strict=True)
            for each in numbers.T
        ]
        values = [column for term in others for column in term.columns]
        met = _cross_counts(*self.leading, codes, int(starts[-1]), counts)
        inner, met, slots, self.blocks, self.width = self._split(met, starts, bordered)
        self.slots, effects = self.blocks * self.width, sum(widths[self.absorbs :][:inner])
        self.slot_codes = [slots[column] for column in codes[:effects]]
        self.slot_values = values[:effects]
        """For each effect in the blocks, its column of Z. None stands for ones."""
        self.by_slot = _design_matrix(self.slot_codes, self.slot_values, self.slots, self.rows)
        self.cross_counts = sparse.csr_array((absorbed, self.slots))
        """Z₀′Z: what each absorbed level has in each slot. A slope's entry may be a stored 0."""
        if self.absorbs:
            cells = (met.data, slots[met.indices], met.indptr)
            self.cross_counts = sparse.csr_array(cells, (absorbed, self.slots))
            if any(column is not None for column in self.slot_values):
                self.cross_counts.data = self.cross_sums(counts)

        edge = int(starts[-1]) - len(slots)
        self.slot_places = [slots[numbers] for numbers in numbered[:inner]]
        """For each term in the blocks, the slot of each level (row) and effect (column)."""
        self.border_places = [numbers - len(slots) for numbers in numbered[inner:]]
        self.columns = fixed
        self.sparse_columns: Any = None
        """Any border's part of Z comes before the fixed columns or, if it is large, apart."""
        if edge:
            border_codes = [code - len(slots) for code in codes[effects:]]
            border = _design_matrix(border_codes, values[effects:], edge, self.rows)
            if edge * self.rows > DENSE_BORDER_CELLS:
                self.sparse_columns = border
            else:
                self.columns = np.vstack([border.T.toarray(), fixed])
        self.patterns = Patterns(self.slots, self.slot_places)
        self.border = Patterns(edge + len(fixed) + 1, self.border_places)
        """The last column is the outcome."""

    def _split(self, cross_counts: Any, starts: Codes, bordered: bool) -> _Packing:
        """How many terms go in the blocks, with their cross counts and their packing."""
        choices: list[tuple[float, _Packing]] = []
        for inner in range(len(starts) - 1, -1, -1):
            columns = int(starts[-1] - starts[inner]) + len(self.fixed)
            if choices and (inner == 0 or columns * starts[inner] > MOST_BORDER_CELLS):
                break
            kept = cross_counts[:, : starts[inner]] if choices else cross_counts
            slots, blocks, width = _pack(kept)
            cells = (
                cross_counts.shape[0] * len(self.fixed)
                + (inner**2 * len(slots) + columns) * columns
            )
            cost: float = blocks * width**3 + cells * (columns + CELL_COST)
            allowed = max(width, columns) <= MOST_LINKED_LEVELS
            choices.append((cost if allowed else np.inf, (inner, kept, slots, blocks, width)))
            if width <= NARROW or not bordered:
                break
        cost, best = min(choices, key=lambda choice: choice[0])
        if cost == np.inf:
            raise TooManyLevels(best[-1], list(dict.fromkeys(self.order[self.absorbs :].tolist())))
        return best

    def as_blocks(self, cells: Floats) -> Floats:
        return cells.reshape(-1, self.blocks, self.width, self.width)

    def slot_products(self, weights: Floats | None) -> Floats:
        """Z′·diag(weights)·Z over the slots, as the cells of the blocks."""
        cells = np.zeros(self.slots * self.width)
        for a, (codes, column) in enumerate(zip(self.slot_codes, self.slot_values, strict=True)):
            first, row = _times(weights, column), codes * self.width
            for place, second in zip(self.slot_places_in_block[:a], self.slot_values, strict=False):
                cells += np.bincount(row + place, _times(first, second), len(cells))
            cells += (
                np.bincount(row + self.slot_places_in_block[a], _times(first, column), len(cells))
                / 2
            )
        blocks = self.as_blocks(cells)
        return (blocks + blocks.mT).ravel()

    def cross_sums(self, weights: Floats | None) -> Floats:
        """The stored entries of `cross_counts`, for rows with these weights."""
        sums = np.zeros(self.cross_counts.nnz)
        for entries, column in zip(self.cross_entries, self.slot_values, strict=False):
            sums += np.bincount(entries, _times(weights, column), len(sums))
        return sums

    @cached_property
    def by_cluster(self) -> Any:
        """Rows by the levels of the factor that all others are nested in. None if some cross."""
        codes, size = outer = self.terms[-1].groups
        inner = (term.groups for term in self.terms if term.groups is not outer)
        nested = not any(varies_within(groups.codes, codes).any() for groups in inner)
        return indicators([codes], size, self.rows) if nested else None

    @cached_property
    def cross_levels(self) -> Codes:
        """The absorbed level of each stored entry of `cross_counts`."""
        return np.repeat(np.arange(self.cross_counts.shape[0]), np.diff(self.cross_counts.indptr))

    @cached_property
    def cross_entries(self) -> list[Codes]:
        """For each effect in the blocks, the stored entry of `cross_counts` that each row is in."""
        keys = self.cross_levels * self.slots + self.cross_counts.indices
        order = np.argsort(keys, kind="stable")
        return [
            order[np.searchsorted(keys[order], self.codes * self.slots + codes)]
            for codes in self.slot_codes * self.absorbs
        ]

    @cached_property
    def slot_places_in_block(self) -> list[Codes]:
        within = np.arange(self.slots) % self.width
        return [within.take(codes) for codes in self.slot_codes]

    def slot_pairs(self) -> list[Codes]:
        """For each two effects in the blocks, the cell of the blocks that each row falls in."""
        return [a * self.width + b % self.width for a in self.slot_codes for b in self.slot_codes]


def _design_matrix(
    codes: Sequence[Codes], values: Sequence[Floats | None], size: int, rows: int
) -> Any:
    matrix = indicators(codes, size, rows)
    for k, column in enumerate(values):
        if column is not None:
            matrix.data[k :: len(codes)] = column
    return matrix


def _times(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    return first * second


def _cross_counts(
    levels: Codes, absorbed: int, codes: Sequence[Codes], size: int, counts: Floats | None
) -> Any:
    places = (np.tile(levels, len(codes)), np.array(codes, np.int64).ravel())
    values = np.ones(len(places[0])) if counts is None else np.tile(counts, len(codes))
    if absorbed * size <= 2 * len(values):  # Counting beats sorting.
        table = np.bincount(places[0] * size + places[1], values, absorbed * size)
        return sparse.csr_array(table.reshape(absorbed, size))
    return sparse.csr_array((values, places), (absorbed, size))


def _pack(cross_counts: Any) -> tuple[Codes, int, int]:
    """Each level's slot, and the number and width of blocks, with linked levels in one block."""
    levels = cross_counts.shape[1]
    if levels == 0:
        return np.zeros(0, np.int64), 1, 1
    first = np.repeat(cross_counts.indices[cross_counts.indptr[:-1]], np.diff(cross_counts.indptr))
    links = sparse.coo_array((cross_counts.data, (first, cross_counts.indices)), (levels, levels))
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
