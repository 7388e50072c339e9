"""Match the twins of a table that has a person in each row.

Twins who meet within a batch become sums at once. Only those still without their co-twin are kept,
and everyone's key, to find a pair that has a third row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.levels import Keys, Levels
from varshare.data.spill import Spill
from varshare.summaries.buckets import Buckets
from varshare.summaries.pair_moments import PairMoments, Pairs, zygosity_codes
from varshare.summaries.scale import Scale


class People(NamedTuple):
    """A person in each row of each array."""

    pair: Codes
    """A row of integers that stands for the pair's label."""
    values: Floats
    zygosity: Codes | None
    weights: Floats | None
    counts: Floats | None
    columns: Floats | None = None
    """The given columns, made orthonormal."""
    level: Codes | None = None
    """In the given category that is absorbed, and so has no such columns."""
    level_leverage: Floats | None = None

    @staticmethod
    def of(batch: Batch) -> "People":
        pair = np.column_stack([each.codes for each in batch.groups["pair"]])
        return People(pair, batch.column("y"), zygosity_codes(batch), batch.weights, batch.counts)

    def take(self, rows: Codes) -> "People":
        return People._make(None if each is None else each.take(rows, axis=0) for each in self)

    def match(self) -> tuple[Codes, Codes]:
        """The two rows of each pair that has both here."""
        codes, rows = key_codes(self.pair), np.arange(len(self.pair))
        last = np.empty_like(rows)
        last[codes] = rows
        partners = last.take(codes)
        first = np.flatnonzero(partners != rows)
        return first, partners.take(first)

    def without(self, first: Codes, second: Codes) -> "People":
        left = np.ones(len(self.pair), bool)
        left[first] = left[second] = False
        return self.take(np.flatnonzero(left))

    def beside(self, other: "People") -> Pairs:
        weights: Any = self.weights
        if weights is not None:
            weights = (weights + other.weights) / 2
        return Pairs(self.values, other.values, self.zygosity, self.counts, weights)


@dataclass
class Matching:
    moments: PairMoments = field(default_factory=lambda: PairMoments({}, Scale(np.nan, 0.0)))
    keys: Buckets = field(default_factory=Buckets)
    waiting: Buckets = field(default_factory=Buckets)
    fields: Sequence[str] = ()
    """Those of `People` that the waiting have."""
    df_within: float = 0.0
    """The degrees of freedom that the given columns take from differences within pairs."""

    @staticmethod
    def add(
        summary: "Matching | None",
        batch: Batch,
        spill: Spill | None,
        read: Callable[[Batch], People] = People.of,
    ) -> "Matching":
        """Suits `Table.fold`."""
        summary, people = summary or Matching(), read(batch)
        summary.keys.add([people.pair], spill)
        first, second = people.match()
        if people.zygosity is not None:  # Labels that differ wait until their meaning is known.
            alike = people.zygosity[first] == people.zygosity[second]
            first, second = first[alike], second[alike]
        summary.settle(people.take(first), people.take(second))
        left = {k: v for k, v in people.without(first, second)._asdict().items() if v is not None}
        summary.fields = list(left)
        summary.waiting.add(list(left.values()), spill)
        return summary

    def merge(self, other: "Matching") -> "Matching":
        self.moments = self.moments.merge(other.moments)
        self.keys, self.waiting = self.keys.merge(other.keys), self.waiting.merge(other.waiting)
        self.df_within += other.df_within
        return self

    def settle(self, first: People, second: People) -> None:
        pairs = first.beside(second)
        self.moments = self.moments.merge(PairMoments.of(pairs))
        if first.columns is None or second.columns is None:
            return
        leverage = ((first.columns - second.columns) ** 2).sum(axis=1)
        if first.level_leverage is not None and second.level_leverage is not None:
            leverage += (first.level != second.level) * (
                first.level_leverage + second.level_leverage
            )
        for times in (pairs.weights, pairs.counts):
            leverage *= 1 if times is None else times
        self.df_within += float(leverage.sum()) / 2

    def settle_all(self, people: People, pairs: tuple[Codes, Codes] | None = None) -> "Matching":
        """For people whose co-twin is among them or nowhere. `pairs` is their `match`, if known."""
        first, second = pairs or people.match()
        self.settle(people.take(first), people.take(second))
        lone = people.without(first, second)
        self.settle(lone, lone._replace(values=lone.values * np.nan))
        return self

    def left_over(self, bucket: int) -> People | None:
        if not (columns := self.waiting.read(bucket)):
            return None
        found = dict(zip(self.fields, columns, strict=True))
        return People._make(map(found.get, People._fields))


def key_codes(keys: Codes) -> Codes:
    """A code for each distinct row of one or two integers, below the number of rows."""
    if len(keys) and keys.shape[1] == 1 and 0 <= (least := keys.min()) > keys.max() - len(keys):
        codes: Codes = keys[:, 0] - least
        return codes
    low, high = (np.ascontiguousarray(keys[:, k]).view(np.uint64) for k in (0, -1))
    return Levels().encode(Keys(low, high, None))
