"""The sums from which the sampling variance of any mean follows, under any design."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, unit_weights
from varshare.data.merging import merged
from varshare.summaries.capacity import require_cluster_capacity
from varshare.summaries.row_products import row_products
from varshare.summaries.strata import ClusterStrata, StratumSums
from varshare.summaries.totals import LevelTotals


@dataclass
class InfluenceSums:
    """Sums of v = (1, quantities), with the case weights w. Give quantities of order 1.

    Independent rows need only their products. A cluster's rows may come in any batch, so its
    totals are kept until the end.
    """

    squared_weight: float
    """Σ w²."""
    covariances: bool
    """False where variances will do, which spares the products of different quantities."""
    totals: Floats | None = None
    """Σ w·v, for independent rows."""
    products: Floats | None = None
    """Σ w²·v v′ likewise, or without `covariances` its first row and its diagonal."""
    clusters: LevelTotals | None = None
    """Σ w·v within each cluster."""
    cluster_strata: ClusterStrata | None = None
    strata: StratumSums | None = None
    """In place of `totals` and `products`, for rows that were drawn within strata."""

    @staticmethod
    def of(
        quantities: Floats | Sequence[Floats],
        batch: Batch,
        rows: slice = slice(None),
        covariances: bool = True,
    ) -> "InfluenceSums":
        """`quantities` has a row for each, or is several such blocks, over these `rows`."""
        blocks = [quantities] if isinstance(quantities, np.ndarray) else quantities
        length = blocks[0].shape[-1]
        v = np.concatenate([unit_weights(length)[None], *(b.reshape(-1, length) for b in blocks)])
        return InfluenceSums.in_place(v, batch, rows, covariances)

    @staticmethod
    def in_place(
        v: Floats, batch: Batch, rows: slice = slice(None), covariances: bool = True
    ) -> "InfluenceSums":
        """From v itself, which may be overwritten."""
        ones = unit_weights(v.shape[1])
        weights, squared = (
            ones if w is None else w[rows] for w in (batch.case_weights, batch.squared_weights)
        )
        if batch.cluster is not None:
            codes, size = batch.cluster
            require_cluster_capacity(size, len(v))
            if weights is not ones:
                v *= weights
            by_cluster = LevelTotals(codes[rows], size, v)
            strata = ClusterStrata.of(batch, rows)
            return InfluenceSums(float(squared.sum()), covariances, None, None, by_cluster, strata)
        if batch.strata is not None:
            by_stratum = StratumSums.of(v, batch, rows, covariances)
            return InfluenceSums(float(squared.sum()), covariances, strata=by_stratum)
        if covariances:
            products = row_products(v if squared is ones else v * squared, v)
            totals = products[0] if batch.weights is None else np.einsum("qr,r->q", v, weights)
        else:
            totals = v @ weights
            first = totals if batch.weights is None else v @ squared
            products = np.array([first, np.square(v, out=v) @ squared])
        return InfluenceSums(float(products[0, 0]), covariances, totals, products)

    def merge(self, other: "InfluenceSums") -> "InfluenceSums":
        return InfluenceSums(
            self.squared_weight + other.squared_weight,
            self.covariances,
            merged(self.totals, other.totals),
            merged(self.products, other.products),
            merged(self.clusters, other.clusters),
            merged(self.cluster_strata, other.cluster_strata),
            merged(self.strata, other.strata),
        )
