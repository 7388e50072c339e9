"""The errors of predicting each cluster from the others, without fitting again. One outcome."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.fitted_rows import FittedRows
from varshare.models.linear.leave_out import inflation
from varshare.summaries.level_products import LevelProducts
from varshare.summaries.totals import LevelTotals, with_rows

# These many sums take 64 MB a thread. And each row costs the square of the columns in time.
MOST_SUMS, MOST_COLUMNS = 1 << 23, 256


class ClusterProducts(NamedTuple):
    """Of v = (the orthonormal columns, the residual)."""

    products: LevelProducts
    """Σ w·v v′ in each cluster."""
    cells: LevelTotals
    """Σ w·(1, v) in each cluster and absorbed level."""

    @staticmethod
    def of(rows: FittedRows) -> "ClusterProducts | None":
        """None where they would be too many."""
        batch, levels, columns = (
            rows.batch,
            len(rows.solution.gram.weights),
            len(rows.orthonormal) + 1,
        )
        assert batch.cluster is not None
        codes, size = batch.cluster
        if (
            rows.solution.absorption
            or columns > MOST_COLUMNS
            or size * columns * (columns + levels) > MOST_SUMS
        ):
            return None
        weighed = np.vstack([rows.values[0], rows.orthonormal, rows.residual])
        rooted = weighed[1:]
        if batch.case_weights is not None:
            rooted, weighed = rooted * np.sqrt(batch.case_weights), weighed * batch.case_weights
        cells = codes if rows.level is None else codes * levels + rows.level
        return ClusterProducts(
            LevelProducts(codes, size, rooted), LevelTotals(cells, size * levels, weighed)
        )

    def press(self, level_weights: Floats) -> float | None:
        """The squared errors. None where the others cannot predict a cluster.

        Leaving a cluster out moves the coefficients by x = (I − H)⁻¹g, for its scores g and its
        products H, which adds g·x + x·x to its squares. The levels' part of H is diagonal, so they
        are eliminated first.
        """
        products, used = self.products.matrices, level_weights > 0
        size = len(products) * len(used)
        cells = with_rows(self.cells.table, size)[:size].reshape(len(products), len(used), -1)
        if not (factor := inflation(cells[:, used, 0] / level_weights[used])).all():
            return None
        beside = cells[:, used, 1:] / np.sqrt(level_weights[used, None])
        reduced = products + beside.mT @ (beside * factor[:, :, None])
        leverages, directions = np.linalg.eigh(reduced[:, :-1, :-1])
        if not (inflated := inflation(leverages)).all():
            return None
        slopes = np.einsum("ck,ckd,cd->cd", reduced[:, -1, :-1], directions, inflated)
        slopes = np.einsum("ckd,cd->ck", directions, slopes)
        means = factor * (beside[:, :, -1] + np.einsum("clk,ck->cl", beside[:, :, :-1], slopes))
        of_slopes = np.sum(slopes * (slopes + products[:, -1, :-1]))
        of_means = np.sum(means * (means + beside[:, :, -1]))
        return float(products[:, -1, -1].sum() + of_slopes + of_means)
