"""Whether the cells of two crossed factors differ beyond what a fit has allowed for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Floats
from varshare.data.batch import Groups
from varshare.data.levels import varies_within
from varshare.models.mixed.ratings import cells

# Fewer rows to a cell say little about the cells, and leave no doubt that the factors are crossed.
FEWEST_ROWS_PER_CELL = 2
ALIKE = 1e-9


def replicated_cells(factors: Sequence[Groups], pair: tuple[int, int]) -> Groups | None:
    """The cells of two crossed factors, if they have repeats and are no factor themselves."""
    first, second = (factors[k] for k in pair)
    met = cells(first, second)[0]
    if not first.size + second.size <= met.size <= len(met.codes) / FEWEST_ROWS_PER_CELL:
        return None
    same = (f.size == met.size and not varies_within(met.codes, f.codes).any() for f in factors)
    return None if any(same) else met


class Interaction(NamedTuple):
    """From the analysis of variance of residuals by cell. A row's repeats add no evidence."""

    variance: float
    of_means: float
    """The variance of a cell's mean, with its noise."""
    degrees: int
    p_value: float

    @staticmethod
    def of(residuals: Floats, met: Groups, levels: Sequence[int]) -> "Interaction":
        sizes, degrees, rows = np.bincount(met.codes), met.size - sum(levels) + 1, len(residuals)
        explained = np.sum(np.bincount(met.codes, residuals) ** 2 / sizes)
        between = explained / degrees
        within = max(float(residuals @ residuals - explained), 0.0) / (rows - met.size)
        # Cells whose rows are all alike are the residual itself.
        f = between / within if within > ALIKE * between else 0.0
        return Interaction(
            float((between - within) / sizes.mean()),
            float(between / sizes.mean()),
            degrees,
            float(fdtrc(degrees, rows - met.size, f)),
        )
