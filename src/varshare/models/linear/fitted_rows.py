"""A least-squares solution applied to the rows of one batch."""

from functools import cached_property
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.inference.design import SamplingDesign
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.leave_out import inflation, kss_multiplier
from varshare.summaries.row_products import own_thread

# An approximate leverage is kept this far from 1, where its error would be magnified.
MOST_OF_ROOM = 0.8
NO_RESIDUAL = 1e-7


def signal_and_residual(solution: Solution, batch: Batch) -> tuple[Floats, Floats]:
    rows = FittedRows(solution, batch)
    return rows.signal, rows.residual


class FittedRows:
    """Matrices have one column per row of the batch. Outcomes are in `Solution.outcome_unit`."""

    def __init__(self, solution: Solution, batch: Batch, values: Floats | None = None) -> None:
        """`values` are those of another fit of the same batch and basis."""
        self.solution, self.batch, self.design = solution, batch, SamplingDesign.of(batch)
        basis, gram, absorbed = solution.basis, solution.gram, solution.layout.absorbed
        if values is None:
            blocks = [*basis.numbers(batch), *batch.numbers[basis.y]]
            values = solution.products.scale.deviations(blocks, batch.rows)
        self.values, categories = values, basis.categories(batch)
        with own_thread(values):
            self.orthonormal = solution.orthonormal_forms.at(values, categories)
            self.signal: Floats = np.dot(solution.effects.T, self.orthonormal)
            """The fitted value less the outcome's mean."""
        self.categories, self.levels = categories, [categories[j].codes for j in absorbed]
        """In each absorbed category."""
        self.level: Codes | None = self.levels[0] if absorbed else None
        for codes, signals in zip(self.levels, solution.level_signals, strict=False):
            self.signal += signals.take(codes, axis=1)
        if not basis.intercept:
            self.signal += solution.level_signals[0]
        self.residual: Floats = values[-len(gram.yy) :] - solution.outcome_mean[:, None]
        self.residual -= self.signal

    @cached_property
    def own_columns(self) -> Floats:
        """The orthonormal columns that were fitted, outside the base."""
        own = self.solution.is_own
        return self.orthonormal if own.all() else self.orthonormal[own]

    @cached_property
    def own_leverage(self) -> Floats:
        """The leverage that a row has beyond its part in a mean."""
        leverage: Floats = np.einsum("kr,kr->r", self.orthonormal, self.orthonormal)
        return leverage if self.batch.weights is None else leverage * self.batch.weights

    @cached_property
    def mean_leverage(self) -> Any:
        """The row's part in the mean of all rows, or of its first absorbed level."""
        weights = 1.0 if self.batch.weights is None else self.batch.weights
        return weights / self.solution.gram.weights[0 if self.level is None else self.level]

    @cached_property
    def leverage(self) -> Floats:
        """How far the row's fitted value follows its own outcome. Each repeat is a row."""
        leverage: Floats = self.own_leverage + self.mean_leverage
        if (absorption := self.solution.absorption) is None:
            return leverage
        further, room = absorption.further_leverage(self.levels), 1 - leverage
        if self.batch.weights is not None:
            further *= self.batch.weights
        # A row that alone connects two sets of levels shows by its residual, which is rounding.
        typical = self.solution.total[0] / self.solution.weight
        fitted = (further > room / 2) & (self.residual[0] ** 2 < NO_RESIDUAL**2 * typical)
        return np.where(fitted, 1.0, leverage + np.minimum(further, MOST_OF_ROOM * room))

    @cached_property
    def inflation(self) -> Floats:
        return inflation(self.leverage)

    @cached_property
    def multiplier(self) -> Floats:
        if self.design.is_simple:
            return self.residual
        total = self.solution.total
        unexplained = self.solution.residual / np.where(total, total, np.inf)
        return kss_multiplier(self.signal, self.residual, unexplained[:, None])
