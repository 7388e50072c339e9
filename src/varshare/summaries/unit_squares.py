"""The sampling variances of many means that are 0 in the sample, without their covariances."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.summaries.centring import add_by_level, table_sum


@dataclass
class UnitSquares:
    """Sums over v = (1, quantities)."""

    table: Floats
    """One row of Σ squared mass·v² or, where rows are clustered, each cluster's Σ mass·v."""
    clustered: bool
    mass: float = 0.0
    squared_mass: float = 0.0

    @staticmethod
    def add(
        summary: "UnitSquares | None", quantities: Floats, batch: Batch, rows: slice
    ) -> "UnitSquares":
        """`quantities` has one row per quantity, and a column for each of these `rows`."""
        ones = np.ones(quantities.shape[1])
        values = np.vstack([ones, quantities])
        mass, squared = (ones if m is None else m[rows] for m in (batch.mass, batch.squared_mass))
        summary = summary or UnitSquares(np.zeros((1, len(values))), batch.cluster is not None)
        if batch.cluster is None:
            summary.table += np.square(values, out=values) @ squared
        else:
            codes, size = batch.cluster
            summary.table = add_by_level(summary.table, codes[rows], size, values * mass)
        summary.mass += float(mass.sum())
        summary.squared_mass += float(squared.sum())
        return summary

    def merge(self, other: "UnitSquares") -> "UnitSquares":
        masses = self.mass + other.mass, self.squared_mass + other.squared_mass
        return UnitSquares(table_sum(self.table, other.table), self.clustered, *masses)

    @property
    def _squares(self) -> Floats:
        squares = np.einsum("ck,ck->k", *[self.table] * 2) if self.clustered else self.table[0]
        return squares / self.mass**2  # type: ignore[no-any-return]

    @property
    def variances(self) -> Floats:
        """Of each quantity's mean, without a small-sample correction."""
        return self._squares[1:]

    @property
    def units(self) -> float:
        """How many equally weighted, independent rows or clusters the sample is worth."""
        return float(1 / self._squares[0])

    @property
    def rows(self) -> float:
        """How many equally weighted rows it is worth, if they were independent."""
        return self.mass**2 / self.squared_mass
