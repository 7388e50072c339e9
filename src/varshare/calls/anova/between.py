"""Designs with one row for each subject, which stream."""

from functools import partial

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.calls.anova.model import Request, checked_design, checked_levels
from varshare.calls.common import refusals
from varshare.data.table import Table
from varshare.data.views import WatchedTable
from varshare.inference.serial import WINDOW_ROWS
from varshare.models.anova.contrasts import Strata
from varshare.models.anova.design import BASIS
from varshare.models.anova.squares import Squares
from varshare.models.anova.units import equivalent_rows
from varshare.results.anova.assembly import Analysis
from varshare.summaries.glimpse import Glimpse, Wanted
from varshare.summaries.group_moments import GroupMoments
from varshare.summaries.scale import beyond_rounding
from varshare.summaries.totals import Fold, in_memory


def between_subjects(request: Request) -> Analysis:
    """One pass for the cells' moments, or two over the rows where there are covariates."""
    table, unit, first_rows = request.table, 1.0, None
    fold: Fold = table.fold
    if table.has("given"):
        watched = WatchedTable(table, partial(Glimpse.add, Wanted(WINDOW_ROWS)))
        products, first_rows = watched.fold(BASIS.add), watched.seen.first_window()
        table.tally = watched.tally
        about_mean = products.squares[0] - products.sums[0, -1] ** 2 / table.n
        origin, divisor = products.scale.origin[-1], products.scale.divisor[-1]
        _require_variance(table, about_mean, origin / divisor, divisor)
        levels = _levels(table, products.levels[0][:, 0])
    else:
        moments = table.fold(partial(GroupMoments.add, y="y", by="cell"))
        rows, _, means, within = moments.per_group()
        between = rows @ (means - rows @ means / table.n) ** 2
        _require_variance(table, between + within.sum(), moments.origin, moments.unit)
        levels = checked_levels(request, _levels(table, rows), request.terms, 0)
        fold, unit = in_memory(equivalent_rows(moments)), moments.unit
        products = fold(BASIS.add)
    design = checked_design(request, products, levels, request.terms)
    squares = Squares.of(fold, design, Strata.of({}), None, request.confidence_level is not None)
    return Analysis(squares, unit, request.terms, request.ss_type, levels, first_rows)


def _require_variance(table: Table, squares: float, value: float, unit: float) -> None:
    refusals.require_rows(table, 3)
    if not beyond_rounding(squares, table.n, value):
        raise refusals.constant_outcome(table.names("y")[0], value * unit, table.n)


def _levels(table: Table, rows: Floats) -> dict[int, Codes]:
    """Each factor's code in the cells that have rows. A crossing is undone pair by pair."""
    codes, later = np.flatnonzero(rows), list[Codes]()
    if "cell" in table.recipe:
        cells = table.recipe["cell"].codings[0].cells
        return dict(enumerate([codes] if cells is None else cells.ranks[codes].T))
    for earlier, last in reversed(table.crossed_pairs("cell")):
        codes, later = earlier[codes], [last[codes], *later]
    return dict(enumerate([codes, *later]))
