"""A border too large to hold dense: its columns B enter only through sparse products."""

from typing import Any

import numpy as np
from scipy import sparse

from varshare.arrays import Floats
from varshare.models.mixed.layout import Layout


class SparseBorder:
    """`proportions` is the design's M. Weights are by absorbed level, with a row per outcome."""

    def __init__(self, layout: Layout, sizes: Floats, proportions: Any) -> None:
        self.layout, self.columns = layout, layout.sparse_columns
        self.width = self.columns.shape[1]
        counted = self.columns if layout.counts is None else self.columns * layout.counts[:, None]
        self.means = sparse.csr_array(layout.by_level.T @ counted)
        """Absorbed levels by columns."""
        self.means.data /= np.repeat(sizes, np.diff(self.means.indptr))
        self._beside = sparse.hstack([self.means, sparse.csr_array(proportions)], format="csr")
        whole = (counted.T @ sparse.hstack([self.columns, layout.by_slot])).toarray()
        within, totals = np.split(whole, [self.width], axis=1)
        between, passed = self.products(sizes[None])
        self.within, self.totals = within - between, totals - passed
        """B′B and B′Z within absorbed levels."""

    def products(self, weights: Floats) -> list[Floats]:
        """Of the weighted means: with the means themselves, and with M."""
        each = [((self.means.T * its) @ self._beside).toarray() for its in weights]
        return np.split(np.array(each), [self.width], axis=2)

    def deviations(self, coefficients: Floats) -> Floats:
        """B times a row of coefficients for each outcome, less its means by level."""
        means = (coefficients @ self.means.T).take(self.layout.codes, axis=1)
        deviations: Floats = coefficients @ self.columns.T - means
        return deviations
