"""From a wide or a long table to the sums of each kind of pair."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.data.scan import unit_of
from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.estimators.twins.zygosity import MOST_LABELS, kinds_of, too_many_labels
from varshare.summaries.pair_moments import PairMoments


class Pairs(NamedTuple):
    """A pair in each place, with NaN for a missing twin."""

    first: Floats
    second: Floats
    kinds: Codes | None
    counts: Floats | None
    weights: Floats | None


class Reader(NamedTuple):
    table: Table
    identical: Any
    fraternal: Any

    def moments(self) -> PairMoments:
        """Sums under `MZ` and `DZ`, or under 0 alone without a zygosity."""
        table = self.table
        if table.has("pair"):
            first, second, kinds, counts, weights = self.long(table.collect())
            unit = max(unit_of(first, skip_nan=True), unit_of(second, skip_nan=True))
            labels = np.arange(1 if kinds is None else 2)
            return PairMoments.of(first, second, unit, kinds, labels, counts, weights)
        adjustment = None
        if table.has("given"):
            from varshare.estimators.twins.given import Adjustment

            adjustment = Adjustment.fit(table)
        moments = table.summarise(partial(_wide_moments, adjustment, table.names("zygosity")))
        if table.has("zygosity"):
            by_kind: dict[int, Any] = {}
            for code, kind in self._kinds(list(moments.sums)).items():
                by_kind[kind] = by_kind.get(kind, 0.0) + moments.sums[code]
            moments.sums = by_kind
        return moments

    def wide(self, batch: Batch) -> Pairs:
        first, second = batch.columns("y")
        return Pairs(first, second, self._kind_of_rows(batch), batch.counts, batch.weights)

    def long(self, batch: Batch, adjusted: bool = True) -> Pairs:
        first, second = self._rows_of_pairs(batch.groups["pair"][0])
        if not self.table.has("zygosity") and (lone := first == second).any():
            batch = batch.take(np.concatenate([first[~lone], second[~lone]]))
            first, second = np.arange(batch.rows).reshape(2, -1)
        if adjusted and self.table.has("given") and batch.rows:
            from varshare.estimators.twins.given import adjust_people

            one, other = adjust_people(self.table, batch, first, second)
        else:
            one, other = batch.column("y")[first], batch.column("y")[second]
        other[first == second] = np.nan
        kinds, weights = self._kind_of_rows(batch), batch.weights
        if kinds is not None:
            if (mixed := kinds[first] != kinds[second]).any():
                code = batch.groups["pair"][0].codes[first[mixed.argmax()]]
                raise VarshareError(
                    f"{self._pair_name(code)} is both identical and fraternal. Correct its "
                    f"{self.table.names('zygosity')[0]!r}, or give each pair a label of its own."
                )
            kinds = read_only(kinds[first])
        if weights is not None:
            weights = read_only((weights[first] + weights[second]) / 2)
        return Pairs(read_only(one), read_only(other), kinds, None, weights)

    def _rows_of_pairs(self, pair: Groups) -> tuple[Codes, Codes]:
        """Each pair's two rows. A lone twin's row stands for both."""
        sizes = np.bincount(pair.codes)
        if sizes.max() > 2:
            raise VarshareError(
                f"{self._pair_name(int(sizes.argmax()))} has {sizes.max():,} rows, but a pair has "
                "two. Give each pair a label of its own, or use icc for larger groups."
            )
        rows, one = np.arange(len(pair.codes)), np.zeros(len(sizes), np.int64)
        one[pair.codes] = rows
        other, left = one.copy(), np.flatnonzero(one[pair.codes] != rows)
        other[pair.codes[left]] = left
        return (other, one) if sizes.all() else (other[sizes > 0], one[sizes > 0])

    def _pair_name(self, code: int) -> str:
        return f"{self.table.labels('pair')[code]!r} in {self.table.names('pair')[0]!r}"

    def _kind_of_rows(self, batch: Batch) -> Codes | None:
        if not self.table.has("zygosity"):
            return None
        (codes, _), used = _zygosities(batch, self.table.names("zygosity")[0])
        kinds = self._kinds(used.tolist())
        return np.array([kinds[code] for code in used.tolist()]).take(codes)

    def _kinds(self, codes: list[int]) -> dict[int, int]:
        labels, (name,) = self.table.labels("zygosity"), self.table.names("zygosity")
        return kinds_of(
            name, {code: labels[code] for code in codes}, self.identical, self.fraternal
        )


def _zygosities(batch: Batch, name: str) -> tuple[Groups, Codes]:
    groups, used = batch.groups["zygosity"][0].compact()
    if len(used) > MOST_LABELS:
        raise too_many_labels(name)
    return groups, used


def _wide_moments(adjustment: Any, zygosity: list[str], batch: Batch) -> PairMoments:
    first, second = batch.columns("y") if adjustment is None else adjustment.apply(batch)
    codes, labels = None, np.zeros(1, np.int64)
    if zygosity:
        (codes, _), labels = _zygosities(batch, zygosity[0])
    unit = batch.units["y"]
    if adjustment is not None:
        unit = max(unit_of(first, skip_nan=True), unit_of(second, skip_nan=True))
    return PairMoments.of(first, second, unit, codes, labels, batch.counts, batch.weights)
