"""What leaving a whole cluster out needs, beyond the totals in `InfluenceSums`."""

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch, Groups
from varshare.summaries.capacity import require_capacity
from varshare.summaries.totals import LevelTotals, SparseTotals, add_by_level

# 2⁶⁴ over the golden ratio, which sends neighbouring codes far apart.
SCATTER = np.int64(-0x61C8864680B583EB)


def require_cluster_room(batch: Batch, columns: int) -> None:
    assert batch.cluster is not None
    require_capacity(columns, batch.cluster.size, "The clusters'")


def cell_totals(values: Floats, levels: Codes, size: int, batch: Batch) -> SparseTotals:
    """Σ w·values in each cluster (a row) and level, with a level's quantities side by side."""
    from scipy.sparse import csr_array

    assert batch.cluster is not None
    count, (codes, clusters) = len(values), batch.cluster
    weighed = values if batch.case_weights is None else values * batch.case_weights
    first = int(codes.min())
    if (cells := (int(codes.max()) + 1 - first) * size) <= batch.rows:  # Too few to need a sort.
        sums = add_by_level(None, (codes - first) * size + levels, cells, weighed).reshape(
            -1, count * size
        )
        near = csr_array(sums)
        starts = np.pad(near.indptr, (first, clusters - first - len(sums)), "edge")
        return SparseTotals(csr_array((near.data, near.indices, starts), (clusters, count * size)))
    places = np.tile(codes, count), (count * levels + np.c_[:count]).ravel()
    return SparseTotals(csr_array((weighed.ravel(), places), (clusters, count * size)))


class LevelUnits(LevelTotals):
    """Each level's rows, and in clusters two moments of a mark that each cluster has."""

    @staticmethod
    def of(levels: Groups, batch: Batch) -> "LevelUnits":
        if batch.cluster is None:
            return LevelUnits(*levels, np.array(batch.weighing[:1]))
        marks = np.ones((3, batch.rows))
        marks[1] = batch.cluster.codes * SCATTER >> 52  # Twelve bits, so that the sums are exact.
        np.square(marks[1], out=marks[2])
        return LevelUnits(*levels, marks)

    @property
    def lone(self) -> Mask:
        """The levels that lie within one sampling unit."""
        rows, *marks = self.table.T
        if not marks:
            return rows == 1  # type: ignore[no-any-return]
        return (rows > 0) & (marks[0] / rows.clip(1) * marks[0] == marks[1])  # type: ignore[no-any-return]
