"""The variance of residuals within the levels of a category, over all rows."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.summaries.shape_kernels import add_by_level


@dataclass
class LevelSums:
    sums: Floats
    """A column per level, after one for unknown levels: mass, squared mass, Σ mass·e, Σ mass·e²."""

    @staticmethod
    def add(
        summary: "LevelSums | None", codes: Codes, residual: Floats, batch: Batch
    ) -> "LevelSums":
        summary = (summary or LevelSums(np.zeros((4, 1))))._widened(int(codes.max()) + 2)
        terms = np.ones((4, batch.rows))
        if batch.mass is not None:
            terms[0], terms[1] = batch.mass, batch.squared_mass
        terms[2] = terms[0] * residual
        terms[3] = terms[2] * residual
        add_by_level(terms, codes + 1, summary.sums)
        return summary

    def _widened(self, size: int) -> "LevelSums":
        lacking = size - self.sums.shape[1]
        return (
            LevelSums(np.pad(self.sums, ((0, 0), (0, lacking + size // 4))))
            if lacking > 0
            else self
        )

    def merge(self, other: "LevelSums") -> "LevelSums":
        merged = self._widened(other.sums.shape[1])
        merged.sums[:, : other.sums.shape[1]] += other.sums
        return merged

    @property
    def _repeated(self) -> Floats:
        known = self.sums[:, 1:]
        return known[:, known[0] ** 2 > known[1] * (1 + 1e-6)]

    @property
    def count(self) -> int:
        return int(self._repeated.shape[1])

    @property
    def spare(self) -> float:
        """The degrees of freedom within the levels."""
        mass, squared = self._repeated[:2]
        return float(np.sum(mass * mass / squared - 1))

    @property
    def variance(self) -> float:
        """The size-weighted mean of the levels' unbiased variances."""
        mass, squared, first, second = self._repeated
        return float(np.sum((second - first * first / mass) / (1 - squared / mass**2)) / mass.sum())
