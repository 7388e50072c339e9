"""The gradient of a logistic mixed model's −2 log likelihood, on the linear model's algebra.

Each cell's score is replaced by a straight line, so that the effects are those of a weighted linear
model for a working outcome z. The lines and the effects are then improved in turn.

- Laplace's approximation takes the tangent at the effects' mode. It is poor where a level has few
  answers.
- Expectation propagation (Minka 2001) takes the `score_line`, given what all other cells say of the
  cell's effects. It is exact for a level that is one cell. For the others, `LevelIntegrals` follow.

The parameters are γ and then the coefficients β.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logit

from varshare.arrays import Floats
from varshare.models.mixed.blocks import BlockTerms, Inverse, ReducedColumns
from varshare.models.mixed.cells import Cells, Rows, score_lines
from varshare.models.mixed.levels import Cavities, LevelIntegrals
from varshare.models.mixed.weighted import WeightedDesign

LOGISTIC_VARIANCE = np.pi**2 / 3
# The lines are found once their squared changes, in standard errors, add up to less than this.
STILL, MOST_STEPS = 1e-7, 100
# The least weight of a cell. Rounding leaves none where a chance is 0 or 1.
LEAST_WEIGHT = 1e-9


class Unsettled(Exception):
    """The lines have not come to rest."""


class Gradient(NamedTuple):
    values: Floats
    terms: BlockTerms
    """Of the linear model. F is z, the pull of Laplace's approximation, and the fixed columns."""
    level_weights: Floats
    row_weights: Floats

    @property
    def information(self) -> Floats:
        """The expected Hessian of the linear model."""
        return np.asarray(block_diag(self.terms.expected[0], 2 * self.terms.products[0, 2:, 2:]))


class LogisticModel:
    def __init__(self, cells: Cells) -> None:
        self.cells, self.layout = cells, cells.layout
        successes, trials = cells.totals(cells.successes), cells.totals(cells.trials)
        chances = (successes + 0.5) / (trials + 1)
        self._lines = trials * chances * (1 - chances), logit(chances)
        """The last weights, and working outcomes with Xβ: the best start for the next."""

    def start(self, coefficients: Floats) -> Floats:
        """Variances of 1, with β near its best for them. With many trials, it lies far off."""
        size = self.layout.covariances.size
        parameters = np.append(self.layout.covariances.start, coefficients)
        for _ in range(MOST_STEPS):
            found = self.gradient(parameters, 0)
            step = np.linalg.solve(found.information[size:, size:], found.values[size:])
            parameters[size:] -= step / max(abs(step).max(), 1.0)
            if step @ found.values[size:] < self.layout.rows:
                break
        return parameters

    def gradient(self, parameters: Floats, fineness: int) -> Gradient:
        """A `fineness` of 0 means Laplace's approximation."""
        cells, size = self.cells, self.layout.covariances.size
        ratios, rows = parameters[None, :size], cells.rows(parameters[size:])
        design, inverse, cavities = self._settled(parameters, rows, fineness > 0)
        weights = cells.trials * rows.chances * (1 - rows.chances)
        means = cells.totals(cells.fixed * weights) / cells.totals(weights).clip(1e-300)
        # The linear model sees the fixed columns' means by cell. The rest is added by row.
        rest = cells.fixed - means.repeat(cells.sizes, axis=1)
        pull, by_ratios = np.zeros(len(cells.sizes)), np.zeros(size)
        by_coefficients = -2 * rest @ (cells.successes - cells.trials * rows.chances)
        if fineness:
            several, single = self._factors
            for factor in several:
                in_ratios, in_chances, by_cell = factor.correction(
                    rows, cavities, ratios[0], fineness
                )
                by_ratios += in_ratios + sum(each.from_cells(by_cell) for each in single)
                by_coefficients += 2 * cells.fixed @ (cells.trials * in_chances)
        else:  # The weights in log det H change with the rows' log odds.
            skews = weights * (1 - 2 * rows.chances) * design.leverages(inverse).repeat(cells.sizes)
            pull = cells.totals(skews) / cavities.weights
            by_coefficients += rest @ skews

        working = cavities.means + cavities.scores / cavities.weights
        sums = design.sums(np.vstack([working, pull, means])[None])
        within = design.counted(sums.deviations) @ sums.deviations.mT
        within[0, 2:, 2:] += rest * weights @ rest.T
        terms = inverse.terms(ReducedColumns(sums.means, sums.totals, within))
        by_ratios += terms.traces[0] - terms.once[0, :, 0, 0] + terms.once[0, :, 0, 1]
        by_coefficients += terms.products[0, 2:, 1] - 2 * terms.products[0, 2:, 0]
        values = np.append(by_ratios, by_coefficients)
        return Gradient(values, terms, inverse.weights, weights)

    def _settled(
        self, parameters: Floats, rows: Rows, propagated: bool
    ) -> tuple[WeightedDesign, Inverse, Cavities]:
        """All lines change at once, by less where that has overshot."""
        size, (weights, working) = self.layout.covariances.size, self._lines
        ratios, offsets = parameters[None, :size], parameters[size:] @ self.layout.fixed
        working, variances = working - offsets, np.zeros(len(working))
        damping, last = 1.0, np.inf
        for _ in range(MOST_STEPS):
            inverse = Inverse(design := WeightedDesign(self.layout, weights), ratios)
            means, _, totals = design.sums(working[None, None])
            fitted = design.fitted(ratios, inverse.scores(means, totals))[0]
            scores = weights * (working - fitted)
            if propagated:
                leverages = design.leverages(inverse)
                variances = leverages / np.maximum(1 - weights * leverages, 1e-6)
            new_scores, new = score_lines(rows, fitted, fitted - variances * scores, variances)
            new = np.maximum(new, LEAST_WEIGHT)
            change = np.sum(
                (new_scores - scores) ** 2 / (new + weights)
                + ((new - weights) / (new + weights + 1e-4)) ** 2
            )
            if change < STILL:
                self._lines = new, fitted + new_scores / new + offsets
                return design, inverse, Cavities(weights, scores, fitted, variances)
            if not np.isfinite(change):
                break
            damping, last = damping / 2 if change > last / 2 else damping * 1.5, change
            damping = min(max(damping, 0.25), 1.0)
            weights = weights + damping * (new - weights)
            working = fitted + (scores + damping * (new_scores - scores)) / weights
        raise Unsettled

    @cached_property
    def _factors(self) -> tuple[list[LevelIntegrals], list[LevelIntegrals]]:
        """Those with several cells in a level, and those with one."""
        found: tuple[list[LevelIntegrals], list[LevelIntegrals]] = [], []
        for factor, levels in enumerate(self.layout.levels):
            found[levels == self.layout.rows].append(LevelIntegrals(self.layout, factor))
        return found
