"""The `groups` design. Each pair of an outcome and a group gets a code of its own, so that a tile
of outcomes goes through the kernels of `groups` as one long column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import Levels, crossed_codes, read_only
from varshare.data.table import Table
from varshare.estimators.groups import METHOD, require_groups
from varshare.estimators.groups.classical import classical
from varshare.estimators.groups.leave_out import leave_out, sampling_of
from varshare.estimators.groups.pooling import Pooled, pool_each
from varshare.estimators.screen.figures import Figures, limits_of, problems
from varshare.summaries.group_moments import GroupMoments

# A tile should stay in cache, and take whole cache lines from a matrix that is stored by row.
TILE_CELLS, FEWEST_TILE_OUTCOMES = 1 << 17, 8


class ByGroups:
    method = METHOD
    parts: Sequence[str] = ()

    def __init__(self, table: Table, batch: Batch, confidence_level: float | None) -> None:
        columns = batch.groups["x"]
        levels = [Levels() for _ in columns[1:]]
        codes = crossed_codes([column.codes for column in columns], levels)
        self.groups = Groups(codes, (levels or columns)[-1].size).compact()[0]
        require_groups(table, self.groups.size, has_repeats=self.groups.size < table.n)
        masses = {role: batch.column(role) for role in ("weights", "counts") if table.has(role)}
        self.confidence_level = confidence_level
        self._stacked = lru_cache(4)(partial(_stacked, self.groups, masses))

    def __call__(self, outcomes: Floats) -> Figures:
        pooled = self._pooled(outcomes)
        enough = (pooled.groups > 1) & (pooled.groups > pooled.singles)
        problem = problems(pooled.rows, pooled.between + pooled.within == 0, enough)
        raw, limits = leave_out(pooled).raw, np.empty((0, 1, len(problem)))
        if self.confidence_level is not None:
            limits = limits_of(raw, sampling_of(pooled), problem, self.confidence_level)
        p_value = np.where(pooled.within > 0, classical(pooled).p_value, np.nan)
        return Figures(pooled.rows, problem, p_value, raw[None], raw[None], limits)

    def _pooled(self, outcomes: Floats) -> Pooled:
        width = min(max(TILE_CELLS // len(outcomes), FEWEST_TILE_OUTCOMES), outcomes.shape[1])
        height, by_row = TILE_CELLS // width, outcomes.strides[0] > outcomes.strides[1]
        pooled = []
        for first in range(0, outcomes.shape[1], width):
            moments, columns = None, outcomes[:, first : first + width]
            for top in range(0, len(outcomes), height):
                tile = columns[top : top + height]
                batch = self._stacked(top, tile.shape, by_row)
                values = {"y": [read_only((tile if by_row else tile.T).ravel())]}
                batch = replace(batch, numbers=batch.numbers | values)
                moments = GroupMoments.add(moments, batch, "y", "cell")
            assert moments is not None
            pooled.append(pool_each(moments, columns.shape[1]))
        return Pooled._make(np.concatenate(pooled, axis=1))


def _stacked(
    groups: Groups, masses: Mapping[str, Floats], top: int, shape: tuple[int, int], by_row: bool
) -> Batch:
    """A tile's codes, weights and counts, in the order that its values lie in memory."""
    height, width = shape

    def spread(values: Any, steps: Any) -> Any:
        values = values[top : top + height]
        cells = np.add.outer(values, steps) if by_row else np.add.outer(steps, values)
        return read_only(cells.ravel())

    cells = Groups(spread(groups.codes, groups.size * np.arange(width)), groups.size * width)
    numbers = {role: [spread(values, np.zeros(width))] for role, values in masses.items()}
    return Batch(height * width, numbers, {"cell": [cells]}, {}, {"y": 1.0})
