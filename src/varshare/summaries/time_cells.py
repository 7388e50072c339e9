"""Short stretches of time, or cells, which later join into blocks. A cell never splits a moment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.data.hashing import ODD_A
from varshare.data.levels import read_only
from varshare.errors import VarshareError, option

MOST_CELLS, MOST_ROW_CELLS = 1 << 13, 1 << 11
PART_VALUES = 1000


class Order(NamedTuple):
    """The column that says when each row came: its role, and its place among the role's numbers."""

    role: str
    place: int = 0

    def of(self, batch: Batch) -> Floats:
        if self.role == "time" and len(parts := batch.columns("time")) > 1:
            return _joined(parts)
        return batch.column_at(self.role, self.place)


def _joined(parts: Sequence[Floats]) -> Floats:
    """One number that sorts as the parts do, such as a year and a month: they are its digits."""
    time = parts[0]
    for part in parts[1:]:
        time = time * PART_VALUES + part
    are_digits = all(((part >= 0) & (part < PART_VALUES)).all() for part in parts[1:])
    if not are_digits or any((part % 1).any() for part in parts) or (np.abs(time) >= 2**53).any():
        raise VarshareError(
            f"Several columns for {option('time')} must hold whole numbers, from the coarsest to "
            f"the finest, and all but the first from 0 to {PART_VALUES - 1}: a year, then a month. "
            "Put them in that order, or join them into one date."
        )
    return time


ROW_ORDER, TIME = Order("row"), Order("time")


class Moments(NamedTuple):
    """The distinct times, or a sample of them that no order or batching of the rows changes."""

    times: Floats
    """Rising."""

    @staticmethod
    def add(order: Order, kept: "Moments | None", batch: Batch) -> "Moments":
        times = order.of(batch) + 0.0  # Adding 0 turns −0 into 0.
        if kept is None:
            return Moments._lowest(times)
        if len(kept.times) == MOST_CELLS:
            times = times[_lots(times) < _lots(kept.times).max()]
        return kept.merge(Moments(times))

    def merge(self, other: "Moments") -> "Moments":
        return Moments._lowest(np.append(self.times, other.times))

    @staticmethod
    def _lowest(times: Floats) -> "Moments":
        times = np.unique(times)
        if len(times) > MOST_CELLS:
            times = np.sort(times[np.argpartition(_lots(times), MOST_CELLS)[:MOST_CELLS]])
        return Moments(times)


def _lots(times: Floats) -> np.typing.NDArray[np.uint64]:
    """A hash that gives different times different lots."""
    words = times.view(np.uint64)
    for _ in range(2):
        words = (words ^ (words >> np.uint64(32))) * ODD_A
    return words


class Blocks(NamedTuple):
    """Gives a batch its `time`, and its stretch of time as both its `block` and its `cluster`."""

    order: Order
    cuts: Floats
    """The time at which each block after the first starts."""

    def added_to(self, batch: Batch) -> Batch:
        time = self.order.of(batch)
        blocks = [Groups(read_only(self._at(time)), len(self.cuts) + 1)]
        groups = batch.groups | {"block": blocks, "cluster": blocks}
        return replace(batch, numbers=batch.numbers | {"time": [time]}, groups=groups)

    def _at(self, time: Floats) -> Codes:
        if self.order != ROW_ORDER and (time[1:] < time[:-1]).any():
            return self.cuts.searchsorted(time, "right")
        # Rows in order need a search for each cut, and not for each row.
        sizes = np.diff(time.searchsorted(self.cuts), prepend=0, append=len(time))
        return np.repeat(np.arange(len(sizes)), sizes)
