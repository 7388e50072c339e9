"""Which combinations of some categories' levels have rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Groups
from varshare.errors import VarshareError

MOST_KEYS = 1 << 62


class SeenCells(NamedTuple):
    codes: Codes
    """Categories by cells. The first category varies fastest."""

    @staticmethod
    def of(categories: Sequence[Groups]) -> "SeenCells":
        """Rows with a negative code are passed over."""
        sizes = [size for _, size in categories]
        if math.prod(size + 1 for size in sizes) > MOST_KEYS:
            raise VarshareError(
                "An interaction joins categories with too many levels to number its cells. Join "
                "fewer, or make one column that names each cell."
            )
        keys = categories[-1].codes
        for codes, size in categories[-2::-1]:
            keys = keys * size + codes
        if any(codes.min(initial=0) < 0 for codes, _ in categories):
            keys = keys[np.all([codes >= 0 for codes, _ in categories], axis=0)]
        few = math.prod(sizes) <= len(keys)
        seen = np.flatnonzero(np.bincount(keys)) if few else np.unique(keys)
        return SeenCells(np.array(np.unravel_index(seen, sizes, order="F")))

    def merge(self, other: "SeenCells") -> "SeenCells":
        both = np.hstack([self.codes, other.codes])
        return SeenCells.of([Groups(codes, int(codes.max(initial=0)) + 1) for codes in both])
