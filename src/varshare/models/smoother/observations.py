"""The rows that are learned from, their folds, and predictions made fold by fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.smoother.predictors import Predictors

FOLDS = 5
"""Model k of a cross-fit lacks fold k. One more, the last, has all the rows."""


@dataclass(frozen=True, eq=False)
class Observations:
    """Independent rows, or rows in independent clusters, in random order."""

    predictors: Predictors
    y: Floats
    """With a variance of about 1."""
    survey_weight: Floats
    cluster: Codes | None
    design_effect: float = 1.0
    """Of a series. Its rows count for this much less, or their shared noise would be learned."""

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached_property
    def weight(self) -> Floats:
        """Scaled so that a weighted sum varies as much as a plain sum of that many rows."""
        weight = self.survey_weight
        return weight * (weight.sum() / (weight @ weight) / self.design_effect)  # type: ignore[no-any-return]

    @cached_property
    def size(self) -> float:
        """Kish's effective number of rows."""
        return float(self.weight.sum())

    @cached_property
    def fold(self) -> Codes:
        return (np.arange(self.rows) if self.cluster is None else self.cluster) % FOLDS

    def training_weights(self) -> Iterator[Floats]:
        """For each model of a cross-fit."""
        return (self.weight * (self.fold != model) for model in range(FOLDS + 1))

    @property
    def means(self) -> Floats:
        """The cross-fit of a model that knows nothing."""
        means = [each @ self.y / (each.sum() + 1e-300) for each in self.training_weights()]
        return np.repeat(np.array(means)[:, None], self.rows, axis=1)

    def first(self, count: int) -> "Observations":
        if count >= self.rows:
            return self
        rows = slice(count)
        cluster = None if self.cluster is None else self.cluster[rows]
        predictors, weight = self.predictors.take(rows), self.survey_weight[rows]
        return Observations(predictors, self.y[rows], weight, cluster, self.design_effect)

    def mean(self, values: Floats) -> float:
        return float(self.weight @ values) / self.size

    def cell_means(self, codes: Codes, values: Floats) -> Floats:
        """For each row, the mean of `values` in the rows that share its code."""
        sizes = np.bincount(codes, self.weight) + 1e-300
        return (np.bincount(codes, self.weight * values) / sizes)[codes]

    def out_of_fold(self, cross_fit: Floats) -> Floats:
        """Each row's prediction by the model that lacked it."""
        return cross_fit[self.fold, np.arange(self.rows)]

    def residuals(self, cross_fit: Floats) -> tuple[Floats, Floats]:
        """From the model that has all the rows, and from the model that lacked each."""
        return self.y - cross_fit[-1], self.y - self.out_of_fold(cross_fit)

    def normal_score(self, terms: Floats) -> float:
        """The weighted sum of `terms` over its standard error, if their mean were 0."""
        terms = self.weight * terms
        totals = terms if self.cluster is None else np.bincount(self.cluster, terms)
        return float(totals.sum() / np.sqrt(totals @ totals + 1e-300))

    def score(self, cross_fit: Floats, rival: Floats) -> float:
        """A normal score for the rival cross-fit's having anything to add, out of fold."""
        out_of_fold = self.out_of_fold(cross_fit)
        return self.normal_score((self.out_of_fold(rival) - out_of_fold) * (self.y - out_of_fold))

    def best_step(self, cross_fit: Floats, rival: Floats) -> tuple[float, float]:
        """How far toward the rival the out-of-fold error is least, and the part of it saved."""
        out_of_fold = self.out_of_fold(cross_fit)
        step, residual = self.out_of_fold(rival) - out_of_fold, self.y - out_of_fold
        slope, curvature = self.mean(step * residual), self.mean(step**2) + 1e-300
        weight = min(max(slope / curvature, 0.0), 1.0)
        return weight, weight * (2 * slope - weight * curvature) / (self.mean(residual**2) + 1e-300)
