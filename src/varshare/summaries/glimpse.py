"""What a call's first pass notes on the side, to check the sampling design against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch
from varshare.data.merging import merged
from varshare.data.views import BatchSizes
from varshare.summaries.strata import ClusterStrata
from varshare.summaries.time_cells import TIME, Moments, Order
from varshare.summaries.totals import LevelTotals

HANDFUL = 10
"""Clusters. The coverage benchmark starts at 15."""


class Wanted(NamedTuple):
    rows: int
    """The length of a window. 0 keeps none."""
    dates: Sequence[Order] = ()


class _Piece(NamedTuple):
    place: int
    rows: Codes
    """Their numbers within their batch."""
    batch: Batch


@dataclass
class _Earliest:
    """The rows of the earliest dates: all the rows of each, and no more than `most` in all."""

    most: int
    order: Order
    pieces: list[_Piece] = field(default_factory=list)
    before: float = np.inf

    def add(self, place: int, batch: Batch) -> None:
        dates = self.order.of(batch)
        rows = np.flatnonzero(dates < self.before)
        if len(rows) > self.most:
            self.before = np.partition(dates[rows], self.most)[self.most]
            rows = np.flatnonzero(dates < self.before)
        elif not len(rows):
            return
        self._keep([*self.pieces, _Piece(place, rows, batch.take(rows))])

    def merge(self, other: "_Earliest") -> "_Earliest":
        self.before = min(self.before, other.before)
        self._keep(self.pieces + other.pieces)
        return self

    def _keep(self, pieces: list[_Piece]) -> None:
        dates = [self.order.of(piece.batch) for piece in pieces]
        if sum(map(len, dates)) > self.most:
            self.before = min(self.before, np.partition(np.hstack(dates), self.most)[self.most])
        self.pieces = [
            _Piece(place, rows[kept], batch if len(kept) == len(rows) else batch.take(kept))
            for (place, rows, batch), own in zip(pieces, dates, strict=True)
            if len(kept := np.flatnonzero(own < self.before))
        ]


@dataclass
class Glimpse:
    """Its size does not grow with the rows, and its windows do not depend on how they were cut."""

    wanted: Wanted
    earliest: list[_Earliest]
    sizes: BatchSizes = field(default_factory=BatchSizes)
    first: dict[int, Batch] = field(default_factory=dict)
    """By place, enough of the first batches to fill a window."""
    first_rows: int = 0
    clusters: set[int] = field(default_factory=set)
    """Their codes, until there are more than a handful."""
    strata: ClusterStrata | LevelTotals | None = None
    moments: Moments | None = None

    @staticmethod
    def add(wanted: Wanted, seen: "Glimpse | None", place: int, batch: Batch) -> "Glimpse":
        seen = seen or Glimpse(wanted, [_Earliest(wanted.rows, each) for each in wanted.dates])
        seen.sizes[place] = batch.rows
        if (room := wanted.rows - seen.first_rows) > 0:  # Each thread meets its batches in order.
            seen.first[place], seen.first_rows = _head(batch, room), seen.first_rows + batch.rows
        for earliest in seen.earliest:
            earliest.add(place, batch)
        if batch.cluster is not None and len(seen.clusters) <= HANDFUL:
            present = np.flatnonzero(np.bincount(batch.cluster.codes))
            seen.clusters.update(present[: HANDFUL + 1].tolist())
        if batch.strata is not None:
            units = ClusterStrata.of(batch) or LevelTotals(
                *batch.strata, np.array(batch.weighing[:1])
            )
            seen.strata = merged(seen.strata, units)
        if batch.has("time"):
            seen.moments = Moments.add(TIME, seen.moments, batch)
        return seen

    def merge(self, other: "Glimpse") -> "Glimpse":
        self.sizes.update(other.sizes)
        self.first |= other.first
        self.clusters |= other.clusters
        self.earliest = merged(self.earliest, other.earliest)
        self.strata = merged(self.strata, other.strata)
        self.moments = merged(self.moments, other.moments)
        return self

    @property
    def lone_units(self) -> int:
        """How many strata have a single sampling unit."""
        if self.strata is None:
            return 0
        if isinstance(self.strata, ClusterStrata):
            return int(np.count_nonzero(np.bincount(self.strata.codes) == 1))
        return int(np.count_nonzero(self.strata.table == 1))

    def first_window(self) -> Batch:
        """The first rows, numbered in the role `row`."""
        batches, room = [], self.wanted.rows
        for place in sorted(self.first):
            batches.append(_head(self.first[place], room))
            if (room := room - batches[-1].rows) <= 0:
                break
        window = Batch.join(batches)
        return window.with_column("row", np.arange(window.rows, dtype=float))

    def date_window(self, which: int) -> Batch | None:
        """The earliest rows by one of the dates, likewise. None where one date has too many."""
        pieces, starts = self.earliest[which].pieces, self.sizes.starts()
        if not pieces:
            return None
        numbers = np.hstack([piece.rows + float(starts[piece.place]) for piece in pieces])
        return Batch.join([piece.batch for piece in pieces]).with_column("row", numbers)


def _head(batch: Batch, rows: int) -> Batch:
    return batch if batch.rows <= rows else batch.take(np.arange(rows))
