"""The `linear` design: the least squares of `fit`, with many outcomes to one factorisation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.levels import read_only
from varshare.estimators.fit.adjusted import fit_outcomes
from varshare.estimators.fit.basis import Basis
from varshare.estimators.screen.figures import Figures, problems
from varshare.estimators.screen.patterns import blank, by_pattern

# A tile should stay in cache, yet have outcomes enough to pay for factorising X again.
TILE_CELLS, FEWEST_TILE_OUTCOMES = 1 << 17, 64


class ByLinear:
    method = (
        "For each outcome, the adjusted R² of a least-squares fit and its F test, with an interval "
        "from inverting a test that allows unequal variances and heavy tails."
    )
    parts: Sequence[str] = ()

    def __init__(self, predictors: Batch, confidence_level: float | None) -> None:
        self.predictors, self.confidence_level = predictors, confidence_level

    def __call__(self, outcomes: Floats) -> Figures:
        empty = blank(1, self.confidence_level)
        return by_pattern(outcomes, self.predictors.counts, empty, self._fit)

    def _fit(self, rows: Codes | None, outcomes: Floats, figures: Figures) -> None:
        predictors = self.predictors if rows is None else self.predictors.take(rows)
        width = max(TILE_CELLS // len(outcomes), FEWEST_TILE_OUTCOMES)
        for first in range(0, outcomes.shape[1], width):
            tile = slice(first, first + width)
            fold = partial(_fold, predictors, outcomes[:, tile])
            plain = predictors.weights is None
            solution, shares = fit_outcomes(fold, Basis(), plain, self.confidence_level)
            constant, enough = ~(solution.total > 0), ~np.isnan(shares.adjusted)
            figures.problem[tile] = problems(figures.rows[tile], constant, enough)
            figures.p_value[tile] = shares.p_values()
            figures.share[0, tile] = figures.raw[0, tile] = shares.adjusted
            if shares.limits is not None:
                figures.limits[:, 0, tile] = shares.limits.T


def _fold(predictors: Batch, outcomes: Floats, step: Callable[..., Any]) -> Any:
    summary, height = None, TILE_CELLS // min(outcomes.shape[1], FEWEST_TILE_OUTCOMES)
    for top in range(0, predictors.rows, height):
        values = outcomes[top : top + height]
        whole = len(values) == predictors.rows
        batch = predictors if whole else predictors.take(top + np.arange(len(values)))
        values = values if values.flags.forc else values.copy("K")
        summary = step(summary, replace(batch, numbers=batch.numbers | {"y": [read_only(values)]}))
    return summary
