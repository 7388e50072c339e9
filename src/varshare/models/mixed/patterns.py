"""The covariance of the effects, Γ = Σ γₖEₖ, and products with its patterns Eₖ.

Eₖ is diagonal for a variance. For a covariance it swaps two effects within each level. Matrices
come as stacks of diagonal blocks, and the first axis of every array runs over outcomes.
"""

from collections.abc import Sequence

import numpy as np

from varshare.arrays import Codes, Floats


class Patterns:
    def __init__(self, size: int, places: Sequence[Codes]) -> None:
        """For each term, `places` says where each level (row) has each effect (column)."""
        cells = [(each, a, b) for each in places for a, b in cell_order(each.shape[1])]
        self.members = np.zeros((len(cells), size))
        """1 in the rows of Eₖ that are not zero."""
        self.partners: Codes | None = None
        """The column of each such row's 1. None where all are diagonal."""
        if len(cells) > len(places):
            self.partners = np.tile(np.arange(size), (len(cells), 1))
        for k, (each, a, b) in enumerate(cells):
            self.members[k, each[:, [a, b]]] = 1.0
            if self.partners is not None:
                self.partners[k, each[:, [a, b]]] = each[:, [b, a]]

    def __len__(self) -> int:
        return len(self.members)

    def each(self, vectors: Floats) -> Floats:
        """Eₖ times a stack of vectors, with k on the second axis."""
        if self.partners is None:
            return self.members[:, None] * vectors[:, None]
        return self.members[:, None] * vectors.take(self.partners, axis=2).swapaxes(1, 2)

    def combined(self, ratios: Floats, vectors: Floats) -> Floats:
        """Γ times a stack of vectors."""
        if self.partners is None:
            return (ratios @ self.members)[:, None] * vectors
        combined: Floats = (ratios[:, :, None, None] * self.each(vectors)).sum(axis=1)
        return combined

    def scaled(self, ratios: Floats, blocks: Floats) -> Floats:
        """Γ times a matrix."""
        product = self.combined(ratios, self._rows(blocks).mT).mT
        return product.reshape(-1, *blocks.shape[1:])

    def entries(self, blocks: Floats) -> Floats:
        """Those that each Eₖ selects, row by row. Diagonal patterns share one row of them."""
        if self.partners is None:
            return blocks.diagonal(axis1=-2, axis2=-1).reshape(len(blocks), 1, -1).copy()
        width = blocks.shape[-1]
        cells = self.partners * width + np.arange(self.partners.shape[1]) % width
        entries: Floats = blocks.reshape(len(blocks), -1).take(cells, axis=1)
        return entries

    def totals(self, entries: Floats) -> Floats:
        """tr EₖA, from the `entries` of A."""
        totals: Floats = np.vecdot(entries, self.members)
        return totals

    def product_traces(self, first: Floats, second: Floats) -> Floats:
        """tr EₖAB′."""
        first, second = self._rows(first), self._rows(second)[:, None]
        first = first[:, None] if self.partners is None else first.take(self.partners, axis=1)
        return self.totals(np.einsum("...i,...i->...", first, second))

    def paired_traces(self, blocks: Floats) -> Floats:
        """tr AEⱼAEₖ, for a symmetric A."""
        if self.partners is None:
            return times(blocks * blocks, self.members[None]) @ self.members.T
        rows = self._rows(blocks).take(self.partners, axis=1) * self.members[:, :, None]
        each = rows.reshape(*rows.shape[:2], -1, *blocks.shape[-2:])
        flat = (*rows.shape[:2], -1)
        return each.reshape(flat) @ each.mT.reshape(flat).mT

    def _rows(self, blocks: Floats) -> Floats:
        return blocks.reshape(len(blocks), self.members.shape[1], -1)


def cell_order(effects: int) -> list[tuple[int, int]]:
    """A term's parameters: its variances, and then its covariances."""
    return [(a, a) for a in range(effects)] + [(a, b) for a in range(effects) for b in range(a)]


def times(blocks: Floats, vectors: Floats) -> Floats:
    """A block-diagonal matrix times a stack of vectors."""
    if blocks.shape[-1] == 1:
        return vectors * blocks.reshape(len(blocks), *[1] * (vectors.ndim - 2), -1)
    stacked = vectors.reshape(len(vectors), -1, *blocks.shape[1:3]).swapaxes(1, 2)
    result = (stacked @ blocks.mT).swapaxes(1, 2)
    return result.reshape(len(result), *vectors.shape[1:])
