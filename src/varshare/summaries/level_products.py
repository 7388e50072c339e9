"""Sums of products within each level of a group column, such as each cluster or stratum."""

import math
from itertools import pairwise

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel
from varshare.summaries.row_products import own_thread
from varshare.summaries.totals import LevelTotals, with_rows

# From this many rows on, a run of one level is worth a matrix product of its own.
LONG_RUN = 256


class LevelProducts(LevelTotals):
    """Σ v v′, from the quantities v. The table has the lower triangles, laid flat."""

    @property
    def matrices(self) -> Floats:
        width = math.isqrt(self.table.shape[1])
        lower = np.tril(self.table.reshape(-1, width, width))
        return lower + np.tril(lower, -1).mT

    @staticmethod
    def width(quantities: int) -> int:
        return quantities * quantities

    @staticmethod
    def add(table: Floats, codes: Codes, size: int, values: Floats) -> Floats:
        table, starts = with_rows(table, size), np.flatnonzero(codes[1:] != codes[:-1]) + 1
        if LONG_RUN * len(starts) >= len(codes):
            _add_products(table, codes, np.ascontiguousarray(values.T))
            return table
        with own_thread(values):
            for start, end in pairwise([0, *starts.tolist(), len(codes)]):
                run = values[:, start:end]
                table[codes[start]] += np.dot(run, run.T).ravel()
        return table


@kernel
def _add_products(table: Floats, codes: Codes, values: Floats) -> None:
    width = values.shape[1]
    for i in range(len(codes)):
        sums, row = table[codes[i]], values[i]
        for j in range(width):
            for k in range(j + 1):
                sums[j * width + k] += row[j] * row[k]
