"""Rows with keys, to be read back a few at a time, and all those of one key together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from varshare.data.segments.store import SortedRun, pieces_of
from varshare.data.spill import Spill

# One bucket of a billion rows fits in a few hundred megabytes.
BUCKET_BITS = 9
# A run's part of a bucket must be worth a read.
RUN_ROWS = 1 << 19
# Multiplying by 2⁶⁴ over the golden ratio spreads any regular keys over the top bits.
SCATTER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Buckets:
    """The first column holds the keys, as rows of integers. Few rows stay together in memory."""

    recent: list[Sequence[Any]] = field(default_factory=list)
    rows: int = 0
    """In `recent`."""
    runs: list[SortedRun] = field(default_factory=list)

    def add(self, columns: Sequence[Any], spill: Spill | None) -> None:
        self.recent.append(columns)
        self.rows += len(columns[0])
        if spill is not None and self.rows >= RUN_ROWS:
            self._flush(spill)

    def merge(self, other: "Buckets") -> "Buckets":
        return Buckets(self.recent + other.recent, self.rows + other.rows, self.runs + other.runs)

    def sealed(self, spill: Spill | None) -> range:
        """The buckets to read, once every row is there."""
        if spill is None or not self.runs:
            return range(1)
        self._flush(spill)
        return range(1 << BUCKET_BITS)

    def read(self, bucket: int) -> list[Any]:
        """Its columns, or none if it is empty."""
        return _joined(list(pieces_of(self.runs, bucket)) if self.runs else self.recent)

    def _flush(self, spill: Spill) -> None:
        if columns := _joined(self.recent):
            buckets = columns[0][:, 0].view(np.uint64) * SCATTER >> np.uint64(64 - BUCKET_BITS)
            self.runs.append(SortedRun.of(buckets.view(np.int64), columns, spill))
        self.recent, self.rows = [], 0


def _joined(pieces: Sequence[Sequence[Any]]) -> list[Any]:
    return [np.concatenate(alike) for alike in zip(*pieces, strict=True)]
