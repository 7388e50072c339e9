"""Runs a call's analysis under its design, and again on blocks of time where the rows are serial.

A block is a cluster to every model, so none has a method of its own for series.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import SEGMENT, Batch
from varshare.data.table import Table
from varshare.data.views import DerivedTable, WatchedTable
from varshare.errors import VarshareError
from varshare.inference.blocks import Memory, cuts_for, memory_of
from varshare.inference.runs import are_strata, few_runs
from varshare.inference.serial import MOST_FITS, WINDOW_ROWS, is_serial_along, is_serial_in_order
from varshare.results import design, group_codes
from varshare.results.base import Result
from varshare.summaries.cell_sums import ROUNDING, CellSums, Fitted
from varshare.summaries.glimpse import HANDFUL, Glimpse, Wanted
from varshare.summaries.time_cells import (
    MOST_CELLS,
    MOST_ROW_CELLS,
    ROW_ORDER,
    TIME,
    Blocks,
    Moments,
    Order,
)
from varshare.summaries.totals import total

Kind = TypeVar("Kind", bound=Result)
Found = TypeVar("Found")

# A wide table gets a shorter window.
WINDOW_CELLS, FEWEST_WINDOW_ROWS, MOST_DATES = 1 << 19, 256, 4
# A flexible model that is held out in this many blocks cannot learn much of its neighbours' noise.
PILOT_BLOCKS = 20


class Analysis(NamedTuple, Generic[Kind]):
    result: Kind
    fitted: Fitted
    again: "Callable[[Table, CellSums], Analysis[Kind]] | None" = None
    """The same analysis of these rows in blocks, without the passes that it can spare. It is given
    the sums of `fitted` in each block."""


def under_design(
    table: Table,
    analyse: Callable[[Table], Analysis[Kind]],
    confidence_level: float | None,
    pilot: Callable[[Table], Fitted] | None = None,
) -> Kind:
    """`analyse` must be able to run twice.

    One that can learn noise through neighbours brings a `pilot`: a fit that holds out the clusters.
    """
    learns = pilot is not None
    is_stated = table.has("cluster") or table.has("strata") or table.stated.get("time") is False
    checks = confidence_level is not None and not is_stated and not table.has("counts")
    dates = _dates(table) if checks and not table.has("time") else {}
    rows = min(max(WINDOW_CELLS // table.width, FEWEST_WINDOW_ROWS), WINDOW_ROWS)
    orders = [TIME] if learns and table.has("time") else list(dates)
    wanted = Wanted(rows if confidence_level is not None or orders else 0, orders)
    watched = WatchedTable(table, partial(Glimpse.add, Wanted(0) if table.on_cluster else wanted))
    first = analyse(watched)
    result = design.with_design_notes(first.result, watched, watched.seen)
    series = _Series(watched, wanted, analyse, first, pilot)

    if table.has("time"):
        if (found := series.along(TIME)) is not None:
            result = design.of_series(result, *found, table)
        # Rows of one moment can still come in runs from one subject, as those of a panel do.
        checks = checks and series.has_ties
    suspects = series.suspects(first.fitted, learns) if checks else _Suspects([])
    for order in suspects.orders:
        if order == ROW_ORDER and (runs := few_runs(series.first_look(order).sums)):
            result = design.in_few_runs(result, runs)
        elif order != TIME and (found := series.along(order)) is not None:
            result = design.of_both_readings(result, *found, table, dates.get(order))
            break
    if suspects.sorted_segments > HANDFUL and not table.has("time"):
        result = design.in_few_runs(result, suspects.sorted_segments)
    if confidence_level is None or not any(names := group_codes.candidates(table)):
        return result
    suspected = _judged(watched, wanted, partial(_suspected_codes, names))
    return group_codes.with_codes_note(result, table, suspected)


def _judged(table: WatchedTable, wanted: Wanted, check: Callable[[Glimpse], Found]) -> Found:
    """What `check` finds in the windows."""
    if not table.on_cluster:
        return check(table.seen)
    # The windows are gathered again among the workers, since no row may leave those.
    starts = table.seen.sizes.starts()
    last = max(place for place, row in starts.items() if wanted.dates or row < wanted.rows)
    source: Any = table.source
    found: Found = source.judge(
        table.batcher.marking_segments(),
        table.batch_rows,
        partial(Glimpse.add, wanted),
        check,
        last,
    )
    return found


def _suspected_codes(names: Sequence[str], seen: Glimpse) -> list[str]:
    return group_codes.suspected_codes(names, seen.first_window())


def _dates(table: Table) -> dict[Order, str]:
    read_as = table.read_as()
    dates = [
        (Order(role, place), name)
        for role in ("x", "given")
        for place, name in enumerate(table.names(role, "number"))
        if read_as.get(name) == "date"
    ]
    return dict(dates[:MOST_DATES])


class _Suspects(NamedTuple):
    orders: list[Order]
    """Those along which a window of rows looks serial."""
    sorted_segments: int = 0
    """Their number, if the rows look serial only for being sorted by them."""


class _Look(NamedTuple):
    """The residuals of one analysis, in cells of time."""

    cells: Blocks
    sums: CellSums
    memory: Memory | None
    has_trend: bool
    """Whether some predictor follows the clock."""


class _Series(Generic[Kind]):
    """A table that has been analysed once, read as a series."""

    def __init__(
        self,
        table: WatchedTable,
        wanted: Wanted,
        analyse: Callable[[Table], Analysis[Kind]],
        first: Analysis[Kind],
        pilot: Callable[[Table], Fitted] | None,
    ) -> None:
        self.table, self.wanted, self.analyse, self.first = table, wanted, analyse, first
        self.pilot, self.has_ties = pilot, False
        self._last: Table = table  # Each view takes over the last one's numbering of the rows.
        self._looks: dict[Order, _Look] = {}

    def suspects(self, fitted: Fitted, with_outcome: bool) -> _Suspects:
        return _judged(self.table, self.wanted, partial(_suspects, fitted, with_outcome))

    def first_look(self, order: Order) -> _Look:
        if order not in self._looks:
            cells = Blocks(order, self._cell_cuts(order))
            self._looks[order] = self._look(cells, self.first.fitted)
        return self._looks[order]

    def along(self, order: Order) -> tuple[Kind | None, Memory] | None:
        """None where the rows have no memory. The result is None where blocks allow none."""
        fitted, (cells, sums, memory, has_trend) = self.first.fitted, self.first_look(order)
        rows = sums.rows
        self.has_ties = len(cells.cuts) + 1 < min(sum(self.table.seen.sizes.values()), MOST_CELLS)
        if self.pilot and (memory or self._look(cells, partial(_outcome, fitted)).memory):
            blocks = Blocks(order, cuts_for(PILOT_BLOCKS, cells.cuts, rows))
            if held_out := self._in_blocks(self.pilot, blocks):
                fitted = partial(_in_own_blocks, blocks, held_out)
            # A held-out block also misses a smooth part of any trend, which is not the noise's.
            if (order == TIME and not has_trend) or order in self.suspects(fitted, False).orders:
                memory = self._look(cells, fitted).memory
            elif order != TIME:
                return None
        if memory is None:
            return None
        blocks = Blocks(order, cuts_for(memory.blocks, cells.cuts, rows))
        known = sums.in_blocks(np.append(0, cells.cuts.searchsorted(blocks.cuts) + 1))
        again = self.first.again or (lambda table, _: self.analyse(table))
        blocked = self._in_blocks(
            lambda table: again(table, known), blocks, rows.sum() / memory.effective_n
        )
        return blocked.result if blocked else None, memory._replace(blocks=len(blocks.cuts) + 1)

    def _cell_cuts(self, order: Order) -> Floats:
        if order != ROW_ORDER:
            seen = self.table.seen.moments if order == TIME else None
            moments: Moments = seen or self.table.fold(partial(Moments.add, order))
            return moments.times[1:]
        rows = sum(self.table.seen.sizes.values())
        return np.arange(0.0, rows, -(-rows // MOST_ROW_CELLS))[1:]

    def _look(self, cells: Blocks, fitted: Fitted) -> _Look:
        build = partial(_cell_sums, fitted, cells.order == TIME)
        sums, unlike_time = total(self._view(cells).fold, build)
        has_trend = bool(_dates(self.table)) or not unlike_time.all()
        return _Look(cells, sums, memory_of(sums, has_trend), has_trend)

    def _in_blocks(
        self, run: Callable[[Table], Found], blocks: Blocks, effect: float = 1.0
    ) -> Found | None:
        table = self._view(blocks)
        table.design_effect = float(effect)
        try:
            return run(table)
        except VarshareError:  # The same rows passed before, so it is the blocks that are too few.
            return None

    def _view(self, blocks: Blocks) -> Table:
        # A learner's predictions go by the rows' numbers.
        numbered = ["row"] * (self.pilot is not None or blocks.order == ROW_ORDER)
        self._last = DerivedTable(
            self._last, blocks.added_to, "time", "block", "cluster", *numbered
        )
        return self._last


def _in_own_blocks(blocks: Blocks, fitted: Fitted, batch: Batch) -> tuple[Floats, Floats]:
    return fitted(blocks.added_to(batch))


def _cell_sums(fitted: Fitted, is_time: bool, batch: Batch) -> list[Any]:
    """With the number of batches in which each numeric predictor differs from the time."""
    time = batch.column("time")
    predictors = batch.columns("x") + batch.columns("given") if is_time else []
    unlike = np.array([not np.array_equal(column, time) for column in predictors], int)
    signal, residual = fitted(batch)
    return [CellSums.of(signal[:MOST_FITS], residual[:MOST_FITS], batch), unlike]


def _outcome(fitted: Fitted, batch: Batch) -> tuple[Floats, Floats]:
    signal, residual = fitted(batch)
    return 0 * signal, signal + residual


def _suspects(fitted: Fitted, with_outcome: bool, seen: Glimpse) -> _Suspects:
    def series(window: Batch) -> Floats:
        signal, residual = (each[:MOST_FITS] for each in fitted(window))
        is_real = np.abs(residual).max(axis=1) > ROUNDING * np.abs(signal).max(axis=1)
        residual = residual * is_real[:, None]
        return np.vstack([residual, signal + residual]) if with_outcome else residual

    orders = []
    for which, order in enumerate(seen.wanted.dates):
        window = seen.date_window(which)
        if window and is_serial_along(order.of(window), window.column("y"), series(window)):
            orders.append(order)
    window = seen.first_window()
    if not is_serial_in_order(window, values := series(window)):
        return _Suspects(orders)
    for marks in window.objects.get(SEGMENT, ()):
        run = np.append(0, np.cumsum(marks[1:] != marks[:-1]))
        is_sorted = run[-1] + 1 == len(np.unique(marks)) and are_strata(run, values)
        if is_sorted and not is_serial_in_order(window.with_column(SEGMENT, 1.0 * run), values):
            return _Suspects(orders, int(run[-1]) + 1)
    return _Suspects([*orders, ROW_ORDER])
