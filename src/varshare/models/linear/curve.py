"""The fitted function of one outcome, in the user's units."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.models.linear.basis import Basis
from varshare.models.linear.least_squares import Solution
from varshare.summaries.totals import Fold, total

# Coefficients of powers, or of columns far from 0, are small differences of large numbers. Where
# the platform has them, eleven more bits keep those differences right.
WIDE = np.longdouble


class Curve(NamedTuple):
    """y = height + slopes · (terms − centres) + the effect of each category's level."""

    basis: Basis
    height: Any
    slopes: Any
    centres: Any
    effects: list[Floats]
    """For each category, by code. NaN for a level without rows."""

    @staticmethod
    def of(solution: Solution) -> "Curve":
        k = len(solution.whitening)
        coefficients = np.dot(solution.effects[:, 0], solution.whitening)
        outcome = [each[:, k] for each in solution.gram.effects]
        return Curve.of_columns(solution, coefficients, outcome, solution.products.scale.origin[-1])

    @staticmethod
    def of_columns(
        solution: Solution, coefficients: Floats, outcome: Sequence[Floats], origin: float
    ) -> "Curve":
        """From the coefficients of the `Gram`'s columns, and the outcome's own absorbed effects.

        Those may have a first axis, for several curves at once.
        """
        products, gram, basis = solution.products, solution.gram, solution.basis
        k, y_unit = len(gram.xx), solution.outcome_unit[0]
        heights = [
            (own - np.dot(coefficients, each[:, :k].T)) * y_unit
            for own, each in zip(outcome, gram.effects, strict=True)
        ]
        slopes = coefficients[..., gram.coding.width :] * products.scale.inverse[:-1] * WIDE(y_unit)
        height: Any = WIDE(origin)
        centres: Any = products.scale.origin[:-1].astype(WIDE)
        if basis.preconditioner is not None:
            scale, matrix = basis.preconditioner
            height = height - np.dot(slopes, centres)
            if slopes.ndim == 1:
                slopes = np.dot(slopes, matrix * scale.inverse)
            else:  # A product of wide matrices would take minutes where this takes a second.
                slopes = (
                    (slopes / y_unit).astype(np.float64) @ matrix * WIDE(y_unit) * scale.inverse
                )
            centres = scale.origin
            basis = replace(basis, preconditioner=None)
        if not gram.coding.absorbed:
            height = height + heights[0][..., 0]
        tables = gram.coding.by_level(coefficients * y_unit, heights) if products.levels else []
        effects = [
            np.where(sums[:, 0], table, np.nan)
            for sums, table in zip(products.levels, tables, strict=True)
        ]
        return Curve(basis, height, slopes, centres, effects)

    def centred_terms(self, rows: Batch, precision: Any) -> Any:
        blocks = [block.T for block in self.basis.terms(rows, precision)]
        terms = np.vstack(blocks or [np.empty((0, rows.rows))], dtype=precision)
        terms -= self.centres.astype(precision)[:, None]
        return terms

    def at(self, rows: Batch, less: Any = 0.0) -> Floats:
        """The predictions less `less`, which goes first so that an offset costs no digits."""
        height = np.float64(self.height)
        values: Floats = np.dot(
            self.slopes.astype(np.float64), self.centred_terms(rows, np.float64)
        )
        for effect, (codes, _) in zip(self.effects, self.basis.categories(rows), strict=True):
            values += np.where(codes < 0, np.nan, effect[codes])
        values += (height - less) + np.float64(self.height - height)
        return values

    def in_powers(self) -> tuple[Any, Any]:
        """The constant, and the coefficients of the numbers in x: powers by predictors."""
        constant = self.height - np.dot(self.slopes, self.centres)
        basis, slopes = self.basis, self.slopes[..., self.basis.given.numbers :]
        slopes = slopes.reshape(*slopes.shape[:-1], basis.degree, slopes.shape[-1] // basis.degree)
        if basis.spans is None:
            return constant, slopes
        middle, half = basis.spans.T.astype(WIDE)
        # The recurrence of `Basis.terms`, on coefficients in place of values.
        terms = np.zeros((basis.degree + 1, basis.degree + 2, len(half)), WIDE)
        terms[0, int(not basis.intercept)] = 1 if basis.intercept else 1 / (abs(middle) + half)
        for power in range(1, basis.degree + 1):
            term, before = terms[power], terms[power - 1]
            term[1:] = before[:-1]
            term[:] = (term - middle * before) / half
            if power > 1:
                term[:] = 2 * term - terms[power - 2]
        used = terms[1:] if basis.intercept else terms[:-1]
        powers = np.sum(used * slopes[..., None, :], axis=-3)
        return constant + powers[..., 0, :].sum(axis=-1), powers[..., 1:-1, :]


def polished(fold: Fold, solutions: list[Solution]) -> list[Curve]:
    """The curves after a step of iterative refinement, in wide numbers. For numeric terms only."""
    curves = list(map(Curve.of, solutions))
    return list(map(_refined, curves, solutions, total(fold, partial(_gradients, curves))))


def _gradients(curves: list[Curve], rows: Batch) -> list[Any]:
    """For each curve, Σ w·(1, terms), and the same times the residual."""
    gradients = []
    for curve in curves:
        terms = np.vstack([np.ones(rows.rows), curve.centred_terms(rows, WIDE)])
        residuals = rows.column(curve.basis.y) - curve.height - np.dot(curve.slopes, terms[1:])
        weights = terms[0] if rows.case_weights is None else rows.case_weights
        gradients.append(np.dot([weights, weights * residuals], terms.T))
    return gradients


def _refined(curve: Curve, solution: Solution, sums: Any) -> Curve:
    (totals, gradient), basis = sums, solution.basis
    whitening = solution.whitening * solution.products.scale.inverse[:-1]
    if basis.preconditioner is not None:
        whitening = whitening @ (basis.preconditioner.matrix * basis.preconditioner.scale.inverse)
    means = totals[1:] / totals[0] * basis.intercept
    step = np.dot(np.dot(whitening, gradient[1:] - means * gradient[0]), whitening)
    rise = gradient[0] / totals[0] * basis.intercept - np.dot(step, means)
    return Curve(curve.basis, curve.height + rise, curve.slopes + step, curve.centres, [])
