"""Rows sorted by segment, and kept in a spill."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.spill import Spill


class _Run(NamedTuple):
    """One chunk of the source."""

    ends: Codes
    """Segment s has the rows from ends[s] to ends[s + 1]."""
    columns: Sequence[Any]


class SegmentStore:
    def __init__(self) -> None:
        self._runs: dict[int, _Run] = {}
        self._spill = Spill()

    def add(self, place: int, segments: Codes, columns: Sequence[Any]) -> None:
        """Keep the rows of the chunk at this place, but for those whose segment is negative."""
        shifted = (segments + 1).astype(np.uint16)  # NumPy sorts these in linear time.
        ends = np.bincount(shifted, minlength=1).cumsum()
        order = np.argsort(shifted, kind="stable")[ends[0] :]
        kept = [self._spill.keep(np.ascontiguousarray(column[order])) for column in columns]
        self._runs[place] = _Run((ends - ends[0]).astype(np.int32), kept)

    def pieces(self, segment: int) -> Iterator[list[Any]]:
        """The segment's columns, in runs of rows that keep the source's order."""
        for place in sorted(self._runs):
            ends, columns = self._runs[place]
            if segment + 1 < len(ends) and (start := ends[segment]) < (stop := ends[segment + 1]):
                yield [column[int(start) : int(stop)] for column in columns]

    def close(self) -> None:
        self._runs = {}
        self._spill.close()
