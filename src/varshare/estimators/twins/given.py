"""Take out the given columns by least squares, before the twins are compared."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.levels import read_only
from varshare.data.table import Table
from varshare.estimators import refusals
from varshare.estimators.components.single import all_given
from varshare.estimators.fit.basis import Basis
from varshare.estimators.fit.rows import FittedRows, Projector
from varshare.estimators.fit.solve import Solution, least_squares

BASIS = Basis(x=("given",))
# A residual this small beside the outcome's own spread is rounding.
NOTHING_LEFT = 1e-11


class Adjustment(NamedTuple):
    """For a table with a pair in each row, whose given columns can move only the midpoints."""

    projector: Projector
    stretch: float

    @staticmethod
    def fit(table: Table) -> "Adjustment | None":
        """None where the midpoints are all alike, so that there is nothing to take out."""
        solution = least_squares(lambda step: table.fold(partial(_on_midpoints, step)), BASIS)
        if solution.total[0] == 0:
            return None
        _require_residual(table, solution)
        return Adjustment(Projector(solution), _stretch(table, solution.rank - 1, table.n - 1))

    def apply(self, batch: Batch) -> tuple[Floats, Floats]:
        first, second = batch.columns("y")
        seen, midpoints = _midpoints(batch)
        residual = np.full(batch.rows, np.nan)
        if len(seen):
            residual[seen] = _residual(FittedRows(self.projector, midpoints)) * self.stretch
        half = first / 2 - second / 2
        offset = np.nan_to_num(half)
        return _or_missing(residual + offset, first), _or_missing(residual - offset, second)


def adjust_people(table: Table, batch: Batch, first: Codes, second: Codes) -> tuple[Floats, Floats]:
    """For a person in each row. `first` and `second` are a pair's rows, equal for a lone twin."""
    solution = least_squares(lambda step: step(None, batch), BASIS)
    if solution.total[0] == 0:
        raise refusals.constant_outcome(table.names("y")[0], batch.column("y")[0], batch.n)
    _require_residual(table, solution)
    rows = FittedRows(Projector(solution), batch)
    residual, within = _residual(rows), _leverage_within(solution, rows, first, second)
    middle, half = (
        (residual[first] + residual[second]) / 2,
        (residual[first] - residual[second]) / 2,
    )
    middle *= _stretch(table, solution.rank - 1 - within, len(first) - 1)
    half *= _stretch(table, within, max(int((first != second).sum()), 1))
    return middle + half, middle - half


def _require_residual(table: Table, solution: Solution) -> None:
    if solution.residual[0] <= NOTHING_LEFT * solution.total[0]:
        raise all_given(table)


def _stretch(table: Table, spent: float, degrees: float) -> float:
    """Fitting shrinks the residuals, by the degrees of freedom that it spends. This undoes it."""
    if spent > 0 and degrees - spent < 1:
        raise all_given(table)
    return math.sqrt(degrees / (degrees - spent)) if spent > 0 else 1.0


def _leverage_within(solution: Solution, rows: FittedRows, first: Codes, second: Codes) -> float:
    """The degrees of freedom that the fit spends on differences within pairs."""
    gaps = rows.orthonormal[:, first] - rows.orthonormal[:, second]
    leverage = np.einsum("kr,kr->r", gaps, gaps)
    if rows.level is not None:
        one, other, mass = rows.level[first], rows.level[second], solution.gram.mass
        leverage += (one != other) * (1 / mass[one] + 1 / mass[other])
    if (weights := rows.batch.weights) is not None:
        leverage *= (weights[first] + weights[second]) / 2
    return float(leverage.sum()) / 2


def _residual(rows: FittedRows) -> Floats:
    residual: Floats = rows.residual[0] * rows.solution.outcome_unit[0]
    return residual


def _or_missing(values: Floats, like: Floats) -> Floats:
    values[np.isnan(like)] = np.nan
    return read_only(values)  # type: ignore[no-any-return]


def _midpoints(batch: Batch) -> tuple[Codes, Batch]:
    """The rows that have a value, and those rows with one outcome that weighs as its twins do."""
    first, second = batch.columns("y")
    present = 2.0 - np.isnan(first) - np.isnan(second)
    middle = np.fmin(first, second) / 2 + np.fmax(first, second) / 2
    weights = present if batch.weights is None else present * batch.weights
    numbers = batch.numbers | {"y": [read_only(middle)], "weights": [read_only(weights)]}
    midpoints, seen = (
        Batch(batch.rows, numbers, batch.groups, {}, batch.units),
        np.flatnonzero(present),
    )
    return seen, midpoints if len(seen) == batch.rows else midpoints.take(seen)


def _on_midpoints(step: Callable[..., Any], summary: Any, batch: Batch) -> Any:
    seen, midpoints = _midpoints(batch)
    return step(summary, midpoints) if len(seen) else summary
