"""What a twin table's raw values show about its form, gathered on the way through another pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.levels import row_codes
from varshare.data.merging import merged
from varshare.summaries.pair_moments import Pairs

# Most traits show a third value this soon, which spares the search of a whole batch.
FIRST_ROWS = 16
# Each unequal pair of values is as frequent as its mirror image at most half the time, so this many
# different ones are all mirrored by chance in under one table in 60,000.
MIRRORED_BY_DESIGN = 16


@dataclass
class Census:
    values: set[float]
    """The trait's distinct values, or three of them."""
    imbalance: int
    """The first twins' bits less the second's, added up. It is 0 in a table that mirrors itself."""
    beside: Any
    """The summary that the pass was made for."""

    @staticmethod
    def add(step: Callable[[Any, Batch], Any], summary: "Census | None", batch: Batch) -> "Census":
        """With `step` bound, it suits `Table.fold`."""
        columns = batch.columns("y")
        values = _few_values([column[:FIRST_ROWS] for column in columns])
        own = Census(values if len(values) > 2 else _few_values(columns), 0, None)
        if len(columns) == 2:
            gaps = columns[0].view(np.int64) - columns[1].view(np.int64)
            counted = gaps if batch.counts is None else gaps * batch.counts.astype(np.int64)
            own.imbalance = int(counted.sum())
        summary = own if summary is None else summary.merge(own)
        summary.beside = step(summary.beside, batch)
        return summary

    def merge(self, other: "Census") -> "Census":
        values = set(sorted(self.values | other.values)[:3])
        return Census(
            values, (self.imbalance + other.imbalance) % 2**64, merged(self.beside, other.beside)
        )


def _few_values(columns: list[Floats]) -> set[float]:
    values = np.unique(np.concatenate(columns))[:3]
    return set(values[~np.isnan(values)].tolist())


def entered_twice(pairs: Pairs) -> bool | None:
    """Whether each pair is there a second time, swapped. None if chance could make it look so."""
    first, second = (np.nan_to_num(each, nan=np.inf) for each in pairs[:2])
    kinds = np.zeros(len(first)) if pairs.codes is None else pairs.codes
    cell = row_codes([np.minimum(first, second), np.maximum(first, second), kinds])
    counts = np.ones(len(first)) if pairs.counts is None else pairs.counts
    rising, falling, level = (
        np.bincount(cell, counts * rows)
        for rows in (first < second, first > second, (first == second) & np.isfinite(first))
    )
    if (rising != falling).any() or (level % 2).any() or rising.sum() < MIRRORED_BY_DESIGN:
        return False
    # A trait with few values has too few different pairs, but the order of the rows may tell.
    half = len(first) // 2
    in_order = pairs.counts is None and any(
        np.array_equal(first[one], second[other]) and np.array_equal(second[one], first[other])
        for one, other in (np.s_[:half, half:], np.s_[::2, 1::2])
    )
    return True if in_order or np.count_nonzero(rising) >= MIRRORED_BY_DESIGN else None
