"""Totals within clusters, for one outcome: a cluster takes the place of a row."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.fit.rows import FittedRows, inflation
from varshare.estimators.fit.solve import Solution, require_size
from varshare.intervals.share import Sampling
from varshare.summaries.centring import add_by_level, table_sum
from varshare.summaries.cross_products import sparse_sum
from varshare.summaries.sampled_means import SampledMeans

# The first columns of the totals, with s the signal and e the residual. Σ mass·q and Σ mass·e·q
# follow, for the orthonormal columns q.
MASS, S2, SE, E2, S, E, FIRST = range(7)


class ClusterEstimate(NamedTuple):
    remaining: float
    """The residual squares, with the noise that went into the fit put back."""
    total: float
    sampling: Sampling


@dataclass
class ClusterSums:
    totals: Floats
    """One row per cluster."""
    cells: Any
    """Clusters by absorbed levels, sparse: Σ mass as the real part, and Σ mass·e as the other."""

    @staticmethod
    def add(summary: "ClusterSums | None", rows: FittedRows, mass: Floats) -> "ClusterSums":
        assert rows.batch.cluster is not None
        codes, size = rows.batch.cluster
        (s,), (e,), q = rows.signal, rows.residual, rows.orthonormal
        require_size(len(q), size, "The clusters'")
        values = np.vstack([rows.values[0], s * s, s * e, e * e, s, e, q, q * e])
        values *= mass
        totals = add_by_level(summary.totals if summary else None, codes, size, values)
        if rows.level is None:
            return ClusterSums(totals, None)
        from scipy.sparse import csr_array

        shape = (size, len(rows.solution.gram.mass))
        cells = csr_array((mass + 1j * values[E], (codes, rows.level)), shape)
        return ClusterSums(totals, sparse_sum(summary.cells if summary else None, cells))

    def merge(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(
            table_sum(self.totals, other.totals), sparse_sum(self.cells, other.cells)
        )

    @property
    def units(self) -> float:
        """How many equally weighted clusters the sample is worth."""
        mass = self.totals[:, MASS]
        return float(mass.sum() ** 2 / (mass @ mass))

    def estimate(self, solution: Solution, squared_mass: float) -> ClusterEstimate | None:
        """None where the fit passes through the mean of every cluster."""
        used = np.flatnonzero(self.totals[:, MASS])
        totals, whole = self.totals[used], solution.products.mass
        mass, k = totals[:, MASS], len(solution.whitening)
        centres, scores = totals[:, FIRST : FIRST + k], totals[:, FIRST + k :]
        together = totals[:, E] ** 2 / whole * solution.basis.intercept
        pull, absorbed = mass**2 / solution.gram.mass[0], together
        if self.cells is not None:
            per_level = 1 / np.where(solution.gram.mass, solution.gram.mass, np.inf)
            cells = self.cells[used]
            cell_squares = cells.imag.power(2)
            pull, absorbed = cells.real.power(2) @ per_level, cell_squares @ per_level
        # A cluster's leverage on its own mean stands for its leverage on the rest too.
        pull = pull + np.vecdot(centres, centres)
        factor = inflation(pull / mass)
        if not factor.any():
            return None
        # Clusters that the fit passes through borrow the noise of the others.
        factor *= pull.sum() / (pull[factor > 0].sum() or 1.0) if pull.any() else 1.0
        own = np.vecdot(scores, scores)
        remaining = float(totals[:, E2].sum() + factor @ (absorbed + own))
        gaps = (totals[:, S] + totals[:, E]) ** 2
        total = float(solution.total[0] + inflation(mass / whole) @ gaps / whole)

        # On pure noise the fit finds a sum of chi-squares, one for each direction that it has.
        products = (scores.T * factor) @ scores
        found, squares = float(factor @ own), float(np.sum(products**2))
        if self.cells is not None:
            by_level = (factor @ cell_squares) * per_level
            found += max(by_level.sum() - factor @ together, 0.0)
            squares += by_level @ by_level * (1 - 1 / np.count_nonzero(per_level))
        terms = max(solution.rank - 1, 1)
        directions = min(max(found**2 / squares, 1.0), terms) if squares else terms
        units = self.units
        fitted = min(max((pull.sum() / whole * units - 1) / (units - 1), 0.0), 1 - 1 / units)
        null_mean = found / remaining if remaining else terms / units
        null_variance = 2 * null_mean**2 / (directions * (1 - fitted))
        root = np.sqrt(factor)
        spread = np.array([mass, totals[:, S2], root * totals[:, SE], totals[:, E2]])
        spread[3] += factor * (absorbed + own)
        means = SampledMeans(spread.sum(axis=1), spread, True, squared_mass)
        return ClusterEstimate(
            remaining, total, Sampling.from_means(means, null_mean, null_variance)
        )
