"""Rows sorted by segment, and kept in a spill."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.spill import Spill


class SortedRun(NamedTuple):
    """One chunk of rows."""

    ends: Codes
    """Segment s has the rows from ends[s] to ends[s + 1]."""
    columns: Sequence[Any]

    @staticmethod
    def of(segments: Codes, columns: Sequence[Any], spill: Spill) -> "SortedRun":
        """Without the rows whose segment is negative."""
        shifted = (segments + 1).astype(np.uint16)  # NumPy sorts these in linear time.
        ends = np.bincount(shifted, minlength=1).cumsum()
        order = np.argsort(shifted, kind="stable")[ends[0] :]
        kept = [spill.keep(column.take(order, axis=0)) for column in columns]
        return SortedRun((ends - ends[0]).astype(np.int32), kept)


def pieces_of(runs: Iterable[SortedRun], segment: int) -> Iterator[list[Any]]:
    """The segment's columns, from each run that has any of its rows."""
    for ends, columns in runs:
        if segment + 1 < len(ends) and (start := ends[segment]) < (stop := ends[segment + 1]):
            yield [column[int(start) : int(stop)] for column in columns]


class SegmentStore:
    def __init__(self) -> None:
        self._runs: dict[int, SortedRun] = {}
        self._spill = Spill()

    def add(self, place: int, segments: Codes, columns: Sequence[Any]) -> None:
        """Keep the rows of the chunk at this place in the source."""
        self._runs[place] = SortedRun.of(segments, columns, self._spill)

    def pieces(self, segment: int) -> Iterator[list[Any]]:
        """The segment's columns, in runs of rows that keep the source's order."""
        return pieces_of([self._runs[place] for place in sorted(self._runs)], segment)

    def close(self) -> None:
        self._runs = {}
        self._spill.close()
