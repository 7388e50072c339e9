"""The columns of one term: a product of its numbers, within each cell of its categories."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.data.terms.expression import Expression
from varshare.data.terms.variables import Variables
from varshare.errors import VarshareError

NO_CELL = -1
# Up to this many possible cells are looked up in a table, which is faster than a search.
MOST_TABLED = 1 << 20


@dataclass
class Cells:
    """The combinations of some categories' levels that have rows."""

    levels: list[list[str]]
    """For each category, in order."""
    ranks: Codes
    """Cells by categories: the place of each level in that order. The first varies fastest."""
    _rank_of: list[Codes] = field(default_factory=list)

    def bind(self, labels: Sequence[Sequence[str]]) -> None:
        """Take codes to stand for these labels, for each category."""
        self._rank_of = []
        for levels, own in zip(self.levels, labels, strict=True):
            rank = {level: place for place, level in enumerate(levels)}
            # One more level stands for a gap, and for any label that is not known.
            self._rank_of.append(
                np.array([*(rank.get(label, len(rank)) for label in own), len(rank)])
            )
        self._shape = [len(levels) + 1 for levels in self.levels]
        self._keys = np.ravel_multi_index(tuple(self.ranks.T), self._shape, order="F")
        self._table: Codes | None = None
        if (size := math.prod(self._shape)) <= MOST_TABLED:
            self._table = np.full(size, NO_CELL)
            self._table[self._keys] = np.arange(len(self._keys))

    def of(self, categories: Sequence[Groups]) -> Codes:
        keys: Any = None
        for place, (rank_of, (codes, _)) in enumerate(zip(self._rank_of, categories, strict=True)):
            steps = (rank_of * math.prod(self._shape[:place])).take(codes, mode="wrap")
            keys = steps if keys is None else np.add(keys, steps, out=keys)
        if self._table is not None:
            return self._table.take(keys)  # type: ignore[no-any-return]
        found = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[found] == keys, found, NO_CELL)

    def labels(self) -> list[str]:
        return [":".join(map(list.__getitem__, self.levels, cell)) for cell in self.ranks.tolist()]

    @property
    def empty(self) -> int:
        return math.prod(map(len, self.levels)) - len(self.ranks)


@dataclass
class Coding:
    term: str
    factors: Sequence[Expression]
    categories: list[Expression]
    numbers: list[Expression]
    names: list[str]
    """Of its columns."""
    cells: Cells | None = None
    slots: Codes | None = None
    """Products of the numbers by cells: the column that each fills, or one past the last. Without
    these, a term of categories is one column of groups."""
    origins: Mapping[Expression, float] = field(default_factory=dict)
    """What is taken from a number before it is multiplied."""
    margins: Sequence[tuple[str, str]] = ()
    """The role and name of each other term whose variables are all among its own."""

    @property
    def is_group(self) -> bool:
        return bool(self.categories) and self.slots is None

    def groups(self, variables: Variables, batch: Batch) -> Groups:
        """A row has a negative code where it has no cell."""
        categories = [variables.groups(category, batch) for category in self.categories]
        if self.cells is None:
            return categories[0]
        return Groups(read_only(self.cells.of(categories)), len(self.cells.ranks))

    def block(self, variables: Variables, batch: Batch) -> Floats:
        """One column, or a matrix of rows by columns. A row has NaN where it has no cell."""
        factors = [variables.numbers(number, batch) for number in self.numbers]
        with np.errstate(all="ignore"):
            for place, number in enumerate(self.numbers):
                if number in self.origins:
                    factors[place] = factors[place] - self.origins[number]
            products = reduce(_products, factors) if factors else np.ones(batch.rows)
        if self.slots is None:
            return read_only(np.ascontiguousarray(products).T)  # type: ignore[no-any-return]
        cells, rows = self.groups(variables, batch).codes, np.arange(batch.rows)
        columns = np.zeros((len(self.names) + 1, batch.rows))
        for slots, values in zip(self.slots * batch.rows, np.atleast_2d(products), strict=True):
            columns.reshape(-1)[slots.take(cells) + rows] = values
            if batch.rows and (cells.min() < 0 or not np.isfinite(values).all()):
                columns[:, (cells < 0) | ~np.isfinite(values)] = np.nan
        return read_only(columns[:-1].T)  # type: ignore[no-any-return]

    def unseen_cell(self, variables: Variables, batch: Batch) -> VarshareError:
        """For a batch of one row."""
        codes = (variables.groups(category, batch).codes[0] for category in self.categories)
        cell = " and ".join(
            f"{category} is {[*variables.labels_of(category), '?'][code]!r}"
            for category, code in zip(self.categories, codes, strict=True)
        )
        return VarshareError(
            f"The fit saw no row where {cell}, so {self.term} has no effect for it. Leave such "
            "rows out, or fit without that term."
        )


def _products(first: Floats, second: Floats) -> Floats:
    """Of every column of one with every column of the other. The first varies fastest."""
    if first.ndim == 1 or second.ndim == 1:
        return first * second
    return (second[:, None] * first).reshape(-1, first.shape[1])
