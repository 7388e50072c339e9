"""A faster way for many segments of a plain `fit`: one loop sums them all, and no row is stored.

A segment's result is made by `fit`'s own analysis, from its sums, when it is first asked for.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common.segments.segmenter import Turn
from varshare.data.batch import Batch
from varshare.data.batcher import Tally
from varshare.data.passes import Pass, Step
from varshare.data.sealed import SealedTable
from varshare.data.segments.coding import BY, Label, require_few_segments
from varshare.data.segments.split import Split
from varshare.data.source import Role, Source
from varshare.data.table import Table
from varshare.models.linear.stacked import PlainFits, plain_fits
from varshare.results.base import Result
from varshare.results.segments.answers import Deferred
from varshare.summaries.cross_products import CrossProducts
from varshare.summaries.segment_products import SegmentProducts, StackedProducts

Kind = TypeVar("Kind", bound=Result)

# The loop compiles once for each width, and is no faster than the usual way for wide tables.
MOST_PREDICTORS = 8
# Every possible code has a row of sums, whether or not it occurs.
MOST_CODES = 1 << 16
# The sums have no unit, so their squares must fit in a float as they are.
SMALLEST = 1e-60


class _Unsuited(Exception):
    """The rows turned out to need the usual way."""


def fit_segments(
    reading: Mapping[str, Any], table: Table, analyse: Callable[[Table], Kind]
) -> Kind | None:
    """Answer every segment, and return the whole table's answer; or None where this cannot.

    The first pass of `analyse` must be the one for the `CrossProducts` of x and y as they are.
    """
    turn: Turn | None = reading.get(BY)
    if turn is None or turn.label is not None or not _suits(table, turn.segmenter.split):
        return None
    segmenter, split = turn.segmenter, turn.segmenter.split
    roles = dict.fromkeys(("y", "x", BY), Role(None, "either", missing="keep"))
    whole = Table(split.source, roles, table.reading, {})
    try:
        summary: SegmentProducts = whole.fold(_add)
        stacked, gaps = _centred(summary), summary.gaps
    except _Unsuited:
        return None
    present = np.flatnonzero((stacked.rows + gaps[:, -1])[1:]) + 1
    require_few_segments(len(present), split.names)
    texts, fits = whole.labels(BY), plain_fits(stacked.sums, stacked.origin)
    shares = fits.share.tolist()
    places = {(texts[at - 1],): at for at in present.tolist()}
    if len(places) < len(present):
        return None

    def answer(label: Label | None, sums: StackedProducts, at: int, lost: Floats) -> Kind:
        summed = _SummedTable(table, split.source_of(label), sums.of(at), lost)
        Turn(segmenter, label).mark(summed)
        return analyse(summed)

    # A segment in doubt is analysed now, since it may be refused or need its rows.
    split.wanted = {label for label, at in places.items() if math.isnan(shares[at])}
    split.check_unchanged = partial(SealedTable(whole).fold, _skip)
    segmenter.unlabelled = int(stacked.rows[0] + gaps[0, -1])
    overall = answer(None, stacked.pooled(), 0, gaps.sum(axis=0))
    columns = _columns(overall, fits, stacked.rows, gaps[:, -1])
    for label, at in places.items():
        build = partial(answer, label, stacked, at, gaps[at])
        if label in split.wanted:
            segmenter.attempt(label, build)
        else:
            segmenter.answers[label] = Deferred(shares[at], build, columns, at)
    return overall


def _columns(overall: Any, fits: PlainFits, rows: Floats, dropped: Floats) -> dict[str, Any]:
    """Those of `to_table()` in which a segment can differ from the whole table."""
    columns = fits._asdict() | {"n": rows.astype(np.int64), "n_dropped": dropped.astype(np.int64)}
    coefficients = columns.pop("coefficients").T
    if len(coefficients) == 2:
        columns["r"] = np.copysign(np.sqrt(fits.share), coefficients[1])
    names = (f"coefficients_{name}" for name in overall.coefficients)
    return columns | dict(zip(names, coefficients, strict=True))


def _suits(table: Table, split: Any) -> bool:
    return (
        isinstance(split, Split)
        and len(split.names) == 1
        and table.roles == ("y", "x")
        and not table.recipe
        and len(table.names("x")) == len(table.names("x", "number")) <= MOST_PREDICTORS
    )


def _add(summary: SegmentProducts | None, batch: Batch) -> SegmentProducts:
    if batch.groups[BY][0].size > MOST_CODES or not {0.0, 1.0}.issuperset(batch.units.values()):
        raise _Unsuited
    return SegmentProducts.add(BY, summary, batch)


def _centred(summary: SegmentProducts) -> StackedProducts:
    stacked = summary.stacked()
    stacked = stacked.about(stacked.means)
    sizes = np.maximum(abs(stacked.origin), np.sqrt(abs(stacked.sums.diagonal(0, 1, 2)[:, 1:])))
    if ((sizes > 0) & (sizes < SMALLEST)).any():
        raise _Unsuited
    return stacked


def _skip(summary: Any, batch: Batch) -> Tally:
    return Tally()


class _SummedTable(Table):
    """Its first pass is known already. Any further one reads the rows."""

    __slots__ = ("_first",)

    def __init__(self, like: Table, source: Source, products: CrossProducts, gaps: Floats) -> None:
        super().__init__(source, dict.fromkeys(like.roles, Role(None, "number")), like.reading, {})
        self.named, self.stated = like.named, like.stated
        *by_column, missing = map(int, gaps)
        lost = +Counter(dict(zip([*like.names("x"), *like.names("y")], by_column, strict=True)))
        tally = Tally(int(products.weight), missing, gaps=lost)
        self._first: Pass | None = Pass(tally, products if tally.used else None)

    def _pass_if_any(self, step: Step, rows: int | None = None) -> Any:
        if self._first is None:
            return super()._pass_if_any(step, rows)
        (self.tally, summary), self._first = self._first, None
        return summary
