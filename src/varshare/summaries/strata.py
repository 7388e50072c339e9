"""Which stratum each sampling unit lies in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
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


@dataclass
class StratumSums:
    """For rows that are drawn one by one within their strata."""

    sums: LevelTotals
    """Of the count, of w·v and of w²·v v′ laid flat, within each stratum."""
    quantities: int

    @staticmethod
    def of(v: Floats, batch: Batch, rows: slice, covariances: bool) -> "StratumSums":
        """Without `covariances`, only the first row of v v′ and its diagonal."""
        assert batch.strata is not None
        counts, weights, squared = (each[rows] for each in batch.weighing)
        products = (v[:, None] * v if covariances else np.array([v, v * v])) * squared
        values = np.vstack([counts, v * weights, *products])
        return StratumSums(LevelTotals(batch.strata.codes[rows], batch.strata.size, values), len(v))

    def merge(self, other: "StratumSums") -> "StratumSums":
        return StratumSums(self.sums.merge(other.sums), self.quantities)

    def by_stratum(self) -> tuple[Floats, Floats, Floats]:
        """The rows, the totals and the products, each with a stratum along its first axis."""
        table, width = self.sums.table, self.quantities
        products = table[:, 1 + width :].reshape(len(table), -1, width)
        return table[:, 0], table[:, 1 : 1 + width], products
