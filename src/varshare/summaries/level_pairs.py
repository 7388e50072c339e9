"""The weight in each pair of levels of several categories: Z′WZ, for the pairs that occur."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from operator import add
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Groups
from varshare.data.merging import merged
from varshare.summaries.dummy_coding import indicators
from varshare.summaries.totals import SparseTotals

# Adding to a sparse table copies all of it. So rows wait until they hold this many codes, and a
# quarter as many as the table has entries.
MOST_WAITING = 1 << 22
# Beyond this many categories, one product of them all beats a table for each two.
MOST_PAIRED = 4


@dataclass
class LevelPairs:
    sizes: list[int]
    """For each category, a number above every code."""
    waiting: list[tuple[list[Codes], Floats]]
    """The codes and weights of rows that are not yet in `summed`."""
    summed: SparseTotals | None = None
    """Level l of category j of c is at l·c + j."""

    @staticmethod
    def of(categories: Sequence[Groups], weights: Floats) -> "LevelPairs":
        codes = [each.codes for each in categories]
        return LevelPairs([each.size for each in categories], [(codes, weights.copy())])

    def merge(self, other: "LevelPairs") -> "LevelPairs":
        sizes, waiting = list(map(max, self.sizes, other.sizes)), self.waiting + other.waiting
        both = LevelPairs(sizes, waiting, merged(self.summed, other.summed))
        codes = sum(len(weights) for _, weights in waiting) * len(sizes)
        held = both.summed.table.nnz if both.summed else 0
        return both._all_summed() if codes > max(MOST_WAITING, held // 4) else both

    def between(self, first: int, second: int, shape: tuple[int, int]) -> Any:
        """The levels of one category by those of another, as a sparse array with sorted rows."""
        from scipy.sparse import csr_array

        table, count = csr_array(shape), len(self.sizes)
        if self.waiting:
            places = self._codes(first), self._codes(second)
            table = csr_array((self._weights(), places), shape)
        if self.summed is not None:
            earlier = self.summed.table[first::count][:, second::count]
            earlier.resize(shape)
            table = table + earlier
        table.sum_duplicates()
        return table

    def among(self, levels: Sequence[Codes]) -> Floats:
        """The square matrix of these codes of each category. Its diagonal means nothing."""
        places = np.concatenate([used * len(levels) + j for j, used in enumerate(levels)])
        wanted = [j for j, used in enumerate(levels) if len(used)]
        both = merged(self._product(wanted), self.summed)
        return both.table[places][:, places].toarray()  # type: ignore[no-any-return]

    def _codes(self, category: int) -> Any:
        kind = np.int32 if max(self.sizes) * len(self.sizes) < 1 << 31 else np.int64
        return np.concatenate([codes[category] for codes, _ in self.waiting], dtype=kind)

    def _weights(self) -> Floats:
        return np.concatenate([weights for _, weights in self.waiting])

    def _product(self, categories: Sequence[int]) -> SparseTotals | None:
        from scipy.sparse import csr_array

        if not self.waiting:
            return None
        count, weights = len(self.sizes), self._weights()
        places = [self._codes(j) * count + j for j in categories]
        size = count * max(self.sizes)
        if len(places) <= MOST_PAIRED:
            pairs = (csr_array((weights, pair), (size, size)) for pair in combinations(places, 2))
            above = reduce(add, pairs)
            return SparseTotals(above + above.T)
        marks = indicators(places, size, len(weights))
        repeated = np.repeat(weights, len(categories))
        weighed = csr_array((repeated, marks.indices, marks.indptr), marks.shape)
        return SparseTotals(marks.T.tocsr() @ weighed)

    def _all_summed(self) -> "LevelPairs":
        summed = merged(self.summed, self._product(range(len(self.sizes))))
        return LevelPairs(self.sizes, [], summed)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self._all_summed())  # Only sums leave a worker.
