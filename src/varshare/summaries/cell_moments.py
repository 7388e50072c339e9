"""The moments of `y` in each `group`, and in each cell: a group's rows in one cluster."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.data.merging import merged
from varshare.summaries.group_moments import GroupMoments
from varshare.summaries.strata import ClusterStrata
from varshare.summaries.totals import Fold, total

# Up to this many pairs of a group and a block each get a code, whether or not they occur.
MOST_PAIRS = 1 << 18


class CellMoments(NamedTuple):
    groups: GroupMoments
    cells: GroupMoments
    strata: ClusterStrata | None = None

    @staticmethod
    def add(summary: "CellMoments | None", batch: Batch) -> "CellMoments":
        """For a table that has the role `cell`."""
        groups, cells, strata = summary or (None, None, None)
        return CellMoments(
            GroupMoments.add(groups, batch, "y", "group"),
            GroupMoments.add(cells, batch, "y", "cell"),
            merged(strata, ClusterStrata.of(batch)),
        )


def cells_in_blocks(fold: Fold, groups: GroupMoments, blocks: int) -> tuple[CellMoments, Codes]:
    """Where the clusters are blocks of time. With each cell's group, and under that its block."""
    size = len(groups.sums)
    keys = (
        np.arange(size * blocks)
        if size * blocks <= MOST_PAIRS
        else total(fold, partial(_Keys.of, size)).keys
    )
    cells = fold(partial(_add_cells, size, keys))
    return CellMoments(groups, cells), np.array(np.divmod(keys, size)[::-1])


def _add_cells(size: int, keys: Codes, summary: GroupMoments | None, batch: Batch) -> GroupMoments:
    own = _keys(size, batch)
    cells = Groups(read_only(own if keys[-1] < len(keys) else keys.searchsorted(own)), len(keys))
    return GroupMoments.add(summary, replace(batch, groups={"cell": [cells]}), "y", "cell")


def _keys(size: int, batch: Batch) -> Codes:
    return batch.groups["block"][0].codes * size + batch.groups["group"][0].codes


class _Keys(NamedTuple):
    """Those that occur."""

    pieces: list[Codes]

    @staticmethod
    def of(size: int, batch: Batch) -> "_Keys":
        return _Keys([_distinct(_keys(size, batch))])

    def merge(self, other: "_Keys") -> "_Keys":
        both = _Keys(self.pieces + other.pieces)
        # Sorting them all only once they have doubled keeps the work near linear.
        doubled = sum(map(len, both.pieces)) > 2 * len(both.pieces[0])
        return _Keys([both.keys]) if doubled else both

    @property
    def keys(self) -> Codes:
        return _distinct(np.hstack(self.pieces))


def _distinct(keys: Codes) -> Codes:
    """`np.unique` hashes whole numbers first, which takes many times as long as this sort."""
    ordered = np.sort(keys)
    return ordered[np.diff(ordered, prepend=-1) > 0]
