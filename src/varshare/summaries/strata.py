"""Which stratum each sampling unit lies in."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.summaries.level_products import LevelProducts
from varshare.summaries.totals import LevelTotals


class ClusterStrata(NamedTuple):
    """For clusters that each lie within one stratum."""

    sums: LevelTotals
    """Of 1 and the stratum's code, within each cluster."""

    @staticmethod
    def of(batch: Batch, rows: slice = slice(None)) -> "ClusterStrata | None":
        if batch.strata is None or batch.cluster is None:
            return None
        strata = batch.strata.codes[rows]
        values = np.array([np.ones(len(strata)), strata])
        return ClusterStrata(LevelTotals(batch.cluster.codes[rows], batch.cluster.size, values))

    @property
    def codes(self) -> Codes:
        """The stratum of each cluster that has rows, in the order of the clusters' codes."""
        rows, totals = self.sums.table.T
        codes: Codes = (totals[rows > 0] / rows[rows > 0]).astype(np.int64)
        return codes


class StratumSums(NamedTuple):
    """For rows that are drawn one by one within their strata."""

    totals: LevelTotals
    """Of the count and of w·v, within each stratum."""
    products: LevelTotals
    """Of w²·v v′, or else of its first row and its diagonal."""

    @staticmethod
    def of(v: Floats, batch: Batch, rows: slice, covariances: bool) -> "StratumSums":
        assert batch.strata is not None
        (counts, weights, squared), (codes, size) = (w[rows] for w in batch.weighing), batch.strata
        totals = LevelTotals(codes[rows], size, np.vstack([counts, v * weights]))
        if covariances:
            return StratumSums(totals, LevelProducts(codes[rows], size, v * np.sqrt(squared)))
        return StratumSums(totals, LevelTotals(codes[rows], size, np.vstack([v, v * v]) * squared))

    def by_stratum(self) -> tuple[Floats, Floats, Floats]:
        """The rows, the totals and the products, each with a stratum along its first axis."""
        table, products = self.totals.table, self.products
        if isinstance(products, LevelProducts):
            return table[:, 0], table[:, 1:], products.matrices
        return table[:, 0], table[:, 1:], products.table.reshape(len(table), 2, -1)
