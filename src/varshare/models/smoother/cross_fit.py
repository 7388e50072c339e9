"""Refits the chosen regression and the random effects to all the rows, and without each fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from varshare.arrays import Codes, Floats
from varshare.models.smoother.observations import FOLDS, Observations
from varshare.models.smoother.predictors import Predictors
from varshare.models.smoother.random_effects import LevelEffects, RandomEffect
from varshare.models.smoother.regression.axes import Axes
from varshare.models.smoother.regression.bases import Basis
from varshare.runtime.threads import Outcome, ordered_map

# Columns are made for this many cells at a time, and up to so many cells are kept between passes.
STRIP_CELLS, KEPT_CELLS = 1 << 19, 1 << 24
MOST_ITERATIONS, TOLERANCE = 30, 3e-3


@dataclass(frozen=True)
class Regression:
    """The fitted regression, free of the sample. Arrays have a row per model of the cross-fit."""

    axes: Axes
    bases: list[Basis]
    coefficients: Floats
    effects: LevelEffects

    def __call__(self, predictors: Predictors, model: int) -> Floats:
        step = max(STRIP_CELLS // self.coefficients.shape[1], 256)
        strips = (predictors.take(slice(i, i + step)) for i in range(0, predictors.rows, step))
        parts = [
            self.coefficients[model] @ _columns(self.axes, self.bases, each) for each in strips
        ]
        return self.effects(predictors, np.concatenate(parts), model)


def _columns(axes: Axes, bases: list[Basis], predictors: Predictors) -> Floats:
    at = axes.coordinates(predictors)
    return np.vstack([basis.columns(at) for basis in bases])


class CrossFitter:
    """Solves Henderson's mixed-model equations for every model of the cross-fit at once."""

    def __init__(self, data: Observations, axes: Axes, bases: list[Basis], prior: Floats) -> None:
        self.data, self.axes, self.bases, self.prior = data, axes, bases, prior
        step = max(STRIP_CELLS // len(prior), 256)
        self._strips = [
            (fold, rows[start : start + step])
            for fold in range(FOLDS)
            for rows in [np.flatnonzero(data.fold == fold)]
            for start in range(0, len(rows), step)
        ]
        self._kept: dict[int, Floats] = {}
        grams, scores = (
            np.zeros((FOLDS + 1, len(prior), len(prior))),
            np.zeros((FOLDS + 1, len(prior))),
        )
        for (fold, _), (gram, score) in zip(
            self._strips, self._over_strips(self._products), strict=True
        ):
            grams[fold] += gram
            scores[fold] += score
        total, self._scores = grams.sum(axis=0), scores.sum(axis=0) - scores
        ridge = np.diag(1 / prior + 1e-12 * total.diagonal())
        self._factors = [cho_factor(total - gram + ridge, check_finite=False) for gram in grams]

    def _products(self, rows: Codes, columns: Floats) -> tuple[Floats, Floats]:
        root = np.sqrt(self.data.weight[rows])
        columns = columns * root
        return columns @ columns.T, columns @ (root * self.data.y[rows])

    def _over_strips(self, function: Callable[[Codes, Floats], Outcome]) -> Iterator[Outcome]:
        def run(place: int) -> Outcome:
            rows = self._strips[place][1]
            if (columns := self._kept.get(place)) is None:
                columns = _columns(self.axes, self.bases, self.data.predictors.take(rows))
                if place * STRIP_CELLS < KEPT_CELLS:
                    self._kept[place] = columns
            return function(rows, columns)

        places = range(len(self._strips))
        return ordered_map(run, places) if len(places) > FOLDS else map(run, places)

    def _solve(self, scores: Floats) -> Floats:
        pairs = zip(self._factors, scores, strict=True)
        return np.array([cho_solve(factor, score, check_finite=False) for factor, score in pairs])

    def _fitted(self, coefficients: Floats) -> Floats:
        fitted = np.empty((FOLDS + 1, self.data.rows))
        for rows, part in self._over_strips(lambda rows, columns: (rows, coefficients @ columns)):
            fitted[:, rows] = part
        return fitted

    def solved(self, effects: list[RandomEffect]) -> tuple[Regression, Floats]:
        """The regression with these random effects, and each model's fit to every row."""
        if effects:
            return self._with_effects(effects)
        coefficients = self._solve(self._scores)
        regression = Regression(self.axes, self.bases, coefficients, LevelEffects([]))
        return regression, self._fitted(coefficients)

    def _with_effects(self, effects: list[RandomEffect]) -> tuple[Regression, Floats]:
        """By conjugate gradients, preconditioned by the columns and by each factor on its own."""
        from scipy.sparse.linalg import LinearOperator, cg

        weights, y = np.array([*self.data.training_weights()]), self.data.y
        edges = np.cumsum([len(self.prior), *(effect.factor.size for effect in effects)])
        precision = np.concatenate(
            [1 / self.prior, *(np.full(e.factor.size, 1 / e.variance) for e in effects)]
        )

        def parts(vector: Floats) -> list[Floats]:
            return np.split(vector.reshape(FOLDS + 1, -1), edges[:-1], axis=1)

        def by_level(values: Floats) -> Iterator[Floats]:
            for effect in effects:
                yield np.array([np.bincount(effect.codes, row) for row in values])

        def of_effects(levels: list[Floats]) -> Floats:
            return sum(each.take(e.codes, axis=1) for each, e in zip(levels, effects, strict=True))  # type: ignore[return-value]

        def times(vector: Floats) -> Floats:
            coefficients, *levels = parts(vector)
            values = of_effects(levels)

            def scores(rows: Codes, columns: Floats) -> Floats:
                values[:, rows] = own = (values[:, rows] + coefficients @ columns) * weights[
                    :, rows
                ]
                return own @ columns.T

            products = np.hstack([sum(self._over_strips(scores)), *by_level(values)])
            return (products + precision * vector.reshape(FOLDS + 1, -1)).ravel()  # type: ignore[no-any-return]

        diagonal = np.hstack(list(by_level(weights))) + precision[edges[0] :]

        def preconditioned(vector: Floats) -> Floats:
            scores, *levels = parts(vector)
            return np.hstack([self._solve(scores), np.hstack(levels) / diagonal]).ravel()

        scores = np.hstack([self._scores, *by_level(weights * y)]).ravel()
        system, inverse = (
            LinearOperator((len(scores),) * 2, f, dtype=float) for f in (times, preconditioned)
        )
        solution = cg(system, scores, rtol=TOLERANCE**2, maxiter=MOST_ITERATIONS, M=inverse)[0]
        coefficients, *levels = parts(solution)
        padded = [
            (e.factor, np.pad(each, ((0, 0), (0, 1))))
            for e, each in zip(effects, levels, strict=True)
        ]
        regression = Regression(self.axes, self.bases, coefficients, LevelEffects(padded))
        return regression, self._fitted(coefficients) + of_effects(levels)
