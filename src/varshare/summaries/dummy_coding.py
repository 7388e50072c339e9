"""Categories as 0/1 columns: which levels get one, and the sparse matrix of them all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats


class DummyCoding(NamedTuple):
    """Treatment coding against each category's heaviest level, which conditions it best.

    The columns run category by category, and any numeric ones follow. They are never written out:
    a linear form of them is a table of values by level.
    """

    levels: list[Codes]
    """For each category, the codes that have a column."""
    sizes: list[int]
    """For each category, a number above every code."""
    absorbed: Sequence[int]
    """The categories with no columns, whose levels' effects are taken out instead."""

    @staticmethod
    def of(level_weights: Sequence[Floats], absorbed: Sequence[int] = ()) -> "DummyCoding":
        levels = []
        for j, weights in enumerate(level_weights):
            used = np.flatnonzero(weights[:0] if j in absorbed else weights)
            levels.append(used[used != weights.argmax()])
        return DummyCoding(levels, list(map(len, level_weights)), absorbed)

    @property
    def width(self) -> int:
        return sum(map(len, self.levels))

    @property
    def blocks(self) -> list[slice]:
        """Each category's columns."""
        blocks, start = [], 0
        for used in self.levels:
            blocks.append(slice(start, start := start + len(used)))
        return blocks

    def by_level(self, coefficients: Floats, absorbed: Sequence[Floats]) -> list[Floats]:
        """Each category's table of forms by level, from forms by columns.

        `absorbed` has the tables of the categories that have no columns.
        """
        tables = []
        for j, (used, block) in enumerate(zip(self.levels, self.blocks, strict=True)):
            if j in self.absorbed:
                tables.append(absorbed[self.absorbed.index(j)])
            else:
                tables.append(np.zeros((*coefficients.shape[:-1], self.sizes[j])))
                tables[-1][..., used] = coefficients[..., block]
        return tables


def indicators(codes: Sequence[Codes], size: int, rows: int) -> Any:
    """Rows by levels, sparse, with 1 under each row's level in each column of codes."""
    from scipy.sparse import csr_array

    width = len(codes)
    places = codes[0] if width == 1 else np.column_stack(codes or [np.zeros(0, np.int64)]).ravel()
    return csr_array((np.ones(rows * width), places, width * np.arange(rows + 1)), (rows, size))
