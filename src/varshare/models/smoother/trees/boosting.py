"""Least-squares gradient boosting on all folds in step, stopped by the out-of-fold error."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.smoother import constants
from varshare.models.smoother.observations import FOLDS, Observations
from varshare.models.smoother.predictors import Predictors, Scope
from varshare.models.smoother.trees import kernels
from varshare.runtime.threads import ordered_map

TREES_PER_STEP, MOST_STEPS, PATIENCE, TRIAL_FOLDS = 10, 50, 2, 2
MOST_COLUMNS_PER_TREE = 100


def _edges(values: Floats, bins: int) -> Floats:
    """Cuts midway between different values, at about equal counts."""
    ordered = np.sort(values[: 64 * bins]).astype(float)
    rises = np.flatnonzero(np.diff(ordered))
    if len(rises) >= bins:
        wanted = rises.searchsorted(np.arange(1, bins) * len(ordered) / bins)
        rises = rises[np.unique(np.minimum(wanted, len(rises) - 1))]
    return (ordered[rises] + ordered[rises + 1]) / 2 if len(rises) else np.array([np.inf])


@dataclass(frozen=True)
class Binning:
    """Turns predictors into the small whole numbers on which trees split."""

    edges: dict[int, Floats]
    level_bins: dict[int, Any]
    """For each model of the cross-fit, each level's bin, by its mean in the training rows."""
    start_edges: Floats | None
    """For the fit that the trees start from, which lets them bend it or vary its size."""

    @staticmethod
    def fit(data: Observations, scope: Scope, start: Floats | None, bins: int) -> "Binning":
        numbers, levels = data.predictors
        edges = {axis: _edges(numbers[axis], bins) for axis in scope.axes}
        level_bins, centred = {}, data.y - data.mean(data.y)
        for category in scope.categories:
            codes, size = levels[category], levels[category].max() + 2
            by_model = []
            for weight in data.training_weights():
                totals, weights = (np.bincount(codes, w, size) for w in (weight * centred, weight))
                means = totals / (weights + constants.LEAF_RIDGE)
                by_model.append(_edges(means[codes], bins).searchsorted(means))
            level_bins[category] = np.array(by_model, np.uint8)
        return Binning(edges, level_bins, None if start is None else _edges(start, bins))

    def shared(self, predictors: Predictors) -> Any:
        """The columns that are the same for every model, and room for the others."""
        width = len(self.edges) + len(self.level_bins) + (self.start_edges is not None)
        bins = np.zeros((predictors.rows, width), np.uint8)
        for place, (axis, edges) in enumerate(self.edges.items()):
            kernels.fill_bins(predictors.numbers[axis], edges, bins, place)
        return bins

    def of_model(self, shared: Any, predictors: Predictors, start: Floats, model: int) -> Any:
        bins = shared.copy() if shared.shape[1] > len(self.edges) else shared
        for place, (category, by_model) in enumerate(self.level_bins.items(), len(self.edges)):
            bins[:, place] = by_model[model].take(predictors.levels[category], mode="wrap")
        if self.start_edges is not None:
            kernels.fill_bins(start.astype(np.float32), self.start_edges, bins, bins.shape[1] - 1)
        return bins


class Trees(NamedTuple):
    nodes: Any
    values: Floats


@dataclass(frozen=True)
class BoostedTrees:
    binning: Binning
    depth: int
    origin: Floats | None
    """Each model's mean outcome, for trees that start afresh."""
    steps: list[list[Trees]]
    """For each step of the boosting, the trees of each model of the cross-fit."""

    def __call__(self, predictors: Predictors, start: Floats, model: int) -> Floats:
        bins = self.binning.of_model(self.binning.shared(predictors), predictors, start, model)
        out = start.copy() if self.origin is None else np.full(len(start), self.origin[model])
        at = np.empty(kernels.STRIP, np.uint32)
        for step in self.steps:
            kernels.add_trees(bins, *step[model], self.depth, at, out)
        return out


class Booster:
    """Grows trees on what the cross-fit `start` leaves, or on the outcome, for some models."""

    def __init__(
        self, data: Observations, scope: Scope, start: Floats | None, models: range
    ) -> None:
        self.depth, bin_count, self.rate = constants.tree_shape(data.size)
        self.binning = Binning.fit(data, scope, None if start is None else start[-1], bin_count)
        self.data, self.models, self.rng = data, models, np.random.default_rng(0)
        self.fitted = data.means if start is None else start.copy()
        shared = self.binning.shared(data.predictors)
        self.bins = [
            self.binning.of_model(shared, data.predictors, self.fitted[k], k) for k in models
        ]
        self.sizes = np.max([each.max(axis=0) for each in self.bins], axis=0).astype(np.int64) + 1
        self.training = [np.flatnonzero(data.fold != k).astype(np.uint32) for k in models]
        self.weight = data.weight * (data.rows / data.size)

    def step(self) -> list[Trees]:
        """Adds some trees to each model. The draws are made here, so threads cannot move them."""
        count = len(self.sizes)
        width = min(max(round(constants.COLUMN_FRACTION * count), 3), count, MOST_COLUMNS_PER_TREE)
        work = [
            (
                model,
                np.sort(self.rng.random((TREES_PER_STEP, count)).argsort()[:, :width]),
                self.rng.integers(2**31, size=TREES_PER_STEP) * 2 + 1,
            )
            for model in self.models
        ]
        return list(ordered_map(lambda each: self._grow(*each), work))

    def _grow(self, model: int, columns: Codes, multipliers: Codes) -> Trees:
        rows, depth = self.data.rows, self.depth
        histograms = np.empty((depth + 1, columns.shape[1], self.sizes.max(), 2), np.float32)
        scratch = (
            np.empty(rows, np.uint32),
            np.empty((rows, 2), np.float32),
            histograms,
            histograms.reshape(depth + 1, -1),
            np.empty((depth + 1, 4), np.int64),
            np.empty(kernels.STRIP, np.uint32),
        )
        values = np.zeros((TREES_PER_STEP, min(2 ** (depth + 1), 2 * rows)))
        nodes = np.zeros((*values.shape, 3), np.uint16)
        nodes[..., 1], nodes[..., 2] = kernels.LAST_BIN, np.arange(values.shape[1])
        leaf = float(constants.LEAF_ROWS), float(constants.LEAF_RIDGE)
        settings = (int(constants.ROW_FRACTION * 2**32), depth, *leaf, self.rate)
        used = kernels.boost(
            self.bins[model], self.sizes, columns, multipliers, self.training[model], self.data.y,
            self.weight, settings, scratch, nodes, values, self.fitted[model],
        )  # fmt: skip
        return Trees(nodes[:, :used].copy(), values[:, :used].copy())


def boosted(data: Observations, scope: Scope, start: Floats | None) -> tuple[BoostedTrees, Floats]:
    """Trees on what the cross-fit `start` leaves, or on the outcome, and the new cross-fit."""
    booster = Booster(data, scope, start, range(FOLDS + 1))
    origin = booster.fitted[:, 0].copy() if start is None else None
    before, steps = data.out_of_fold(booster.fitted), list[list[Trees]]()
    least_error, best, best_count = np.inf, booster.fitted, 0
    while len(steps) < min(best_count + PATIENCE, MOST_STEPS):
        steps.append(booster.step())
        after = data.out_of_fold(booster.fitted)
        error = data.mean((data.y - after) ** 2)
        if error < least_error * (1 - constants.LEAST_PROGRESS):
            least_error, best, best_count = error, booster.fitted.copy(), len(steps)
        if data.normal_score((after - before) * (data.y - before)) < constants.TREE_SCORE / 2:
            break
    return BoostedTrees(booster.binning, booster.depth, origin, steps[:best_count]), best


def trees_may_help(data: Observations, scope: Scope, start: Floats) -> bool:
    """A trial of one step on two folds, which spares a large sample that has no more to give."""
    booster = Booster(data, scope, start, range(TRIAL_FOLDS))
    booster.step()
    return (
        data.best_step(start, booster.fitted)[1] * FOLDS / TRIAL_FOLDS
        > constants.LEAST_PROGRESS / 2
    )
