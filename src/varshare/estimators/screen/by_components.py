"""The `components` design: the REML engine of `components`, with many outcomes to one design."""

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.errors import VarshareError
from varshare.estimators.components.design import Design
from varshare.estimators.components.factors import RESIDUAL, Factors
from varshare.estimators.components.reml import Status, design_of, fit_components
from varshare.estimators.components.significance import p_values
from varshare.estimators.screen.figures import Figures, Problem
from varshare.estimators.screen.patterns import blank, by_pattern

PROBLEMS = {
    Status.FITTED: Problem.NONE,
    Status.CONSTANT: Problem.CONSTANT,
    Status.ALL_GIVEN: Problem.ALL_GIVEN,
    Status.NOT_CONVERGED: Problem.NOT_CONVERGED,
}


class ByComponents:
    method = (
        "For each outcome, variance components by restricted maximum likelihood (REML), and the F "
        "test that no factor has any variance."
    )

    def __init__(self, factors: Factors, predictors: Batch, confidence_level: float | None) -> None:
        self.factors, self.predictors, self.confidence_level = factors, predictors, confidence_level
        self.parts = [*factors.names, RESIDUAL]
        self.complete = self._design(predictors)

    def __call__(self, outcomes: Floats) -> Figures:
        empty = blank(1 + len(self.parts), self.confidence_level)
        return by_pattern(outcomes, self.predictors.counts, empty, self._fit)

    def _design(self, predictors: Batch) -> Design:
        return design_of(self.factors.names, self.factors.of(predictors), predictors)

    def _fit(self, rows: Codes | None, outcomes: Floats, figures: Figures) -> None:
        try:
            design = self.complete if rows is None else self._design(self.predictors.take(rows))
        except VarshareError:  # The rows that are left cannot tell the factors apart.
            return
        fits = fit_components(design, outcomes, self.confidence_level)
        total_first = np.arange(-1, len(self.parts))
        for status, problem in PROBLEMS.items():
            figures.problem[fits.status == status] = problem
        figures.p_value[:] = p_values(design, outcomes)
        figures.share[:], figures.raw[:] = fits.shares.T[total_first], fits.raws.T[total_first]
        figures.limits[:] = fits.limits.T[: len(figures.limits), total_first]
