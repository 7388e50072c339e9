"""What leaving a whole cluster out needs, beyond the totals in `InfluenceSums`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch, Groups
from varshare.data.merging import merged
from varshare.runtime.compiled import kernel
from varshare.summaries.capacity import require_capacity
from varshare.summaries.group_moments import GroupMoments
from varshare.summaries.row_products import own_thread
from varshare.summaries.strata import ClusterStrata
from varshare.summaries.totals import LevelTotals, SparseTotals, add_by_level, with_rows

# Clusters times the square of the columns: 64 MB a thread. And each row costs that square in time.
MOST_PRODUCTS, MOST_PRODUCT_COLUMNS = 1 << 23, 256
# From this many rows on, a run of one cluster is worth a matrix product of its own.
LONG_RUN = 256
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


@kernel
def _add_products(table: Floats, codes: Codes, values: Floats) -> None:
    width = values.shape[1]
    for i in range(len(codes)):
        sums, row = table[codes[i]], values[i]
        for j in range(width):
            for k in range(j + 1):
                sums[j * width + k] += row[j] * row[k]


class ClusterProducts(LevelTotals):
    """Σ w·v v′ within each cluster: laid flat. Only its lower triangle is sure to be there."""

    @staticmethod
    def fits(columns: int, levels: int, batch: Batch) -> bool:
        """Along with the columns' totals in each of so many levels."""
        assert batch.cluster is not None
        size = batch.cluster.size * columns * (columns + levels)
        return columns <= MOST_PRODUCT_COLUMNS and size <= MOST_PRODUCTS

    @staticmethod
    def of(values: Floats, batch: Batch) -> "ClusterProducts":
        assert batch.cluster is not None
        weights = batch.case_weights
        return ClusterProducts(*batch.cluster, values if weights is None else values * weights**0.5)

    @staticmethod
    def width(quantities: int) -> int:
        return quantities * quantities

    @staticmethod
    def add(table: Floats, codes: Codes, size: int, values: Floats) -> Floats:
        table, starts = with_rows(table, size), np.flatnonzero(codes[1:] != codes[:-1]) + 1
        if LONG_RUN * len(starts) >= len(codes):
            _add_products(table, codes, np.ascontiguousarray(values.T))
            return table
        with own_thread(values):
            for start, end in pairwise([0, *starts.tolist(), len(codes)]):
                run = values[:, start:end]
                table[codes[start]] += np.dot(run, run.T).ravel()
        return table


class CellParents(NamedTuple):
    group: Codes
    cluster: Codes


@dataclass
class CellMoments:
    """The moments of `y` in each `group`, and in each `cell`: a group's rows in one cluster."""

    groups: GroupMoments
    cells: GroupMoments
    parents: CellParents
    strata: ClusterStrata | None

    @staticmethod
    def add(summary: "CellMoments | None", batch: Batch) -> "CellMoments":
        assert batch.cluster is not None
        codes, size = batch.groups["cell"][0]
        parents = _widened(summary.parents if summary else NO_CELLS, size)
        parents.group[codes] = batch.groups["group"][0].codes
        parents.cluster[codes] = batch.cluster.codes
        return CellMoments(
            GroupMoments.add(summary.groups if summary else None, batch, "y", "group"),
            GroupMoments.add(summary.cells if summary else None, batch, "y", "cell"),
            parents,
            merged(summary.strata if summary else None, ClusterStrata.of(batch)),
        )

    def merge(self, other: "CellMoments") -> "CellMoments":
        size = max(len(self.parents.group), len(other.parents.group))
        # A cell that one side has not met has the code 0 there.
        parents = map(np.maximum, _widened(self.parents, size), _widened(other.parents, size))
        groups, cells = self.groups.merge(other.groups), self.cells.merge(other.cells)
        return CellMoments(groups, cells, CellParents(*parents), merged(self.strata, other.strata))


NO_CELLS = CellParents(np.zeros(0, np.int64), np.zeros(0, np.int64))


def _widened(parents: CellParents, size: int) -> CellParents:
    extra = np.zeros(max(size - len(parents.group), 0), np.int64)
    return CellParents(*(np.append(codes, extra) for codes in parents)) if len(extra) else parents
