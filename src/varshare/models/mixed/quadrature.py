"""What Laplace's approximation misses in the integrals over one factor's effects.

It is poor where a level has few yes/no outcomes. Given the other factors' effects, a level's
integral is Laplace's times E exp(−R(δ)), where δ is normal with Laplace's covariance V, and R is
what −log likelihood has beyond its quadratic at the mode. That mean is taken along lines through
the mode. The integrand is log-concave, so each line is followed just as far as it has any mass.
"""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.ratings import totals_by
from varshare.runtime.compiled import summing_kernel

# Nodes lie this many standard deviations apart, and this many log odds at most, since the logistic
# curve has poles π away. Either way the trapezoidal rule errs by less than 1e-7.
STRIDE, LONGEST_STRIDE = 0.8, 1.0
LEAST_LOG_DENSITY = -16.0


class Correction(NamedTuple):
    deviance: float
    by_predictor: Floats
    """Its derivative in each row's linear predictor."""
    by_ratios: Floats
    """And in γ, at those predictors."""


class FactorRows:
    """The rows by level of one factor, with the columns of its intercept and all its slopes."""

    def __init__(self, layout: Layout, factor: int, successes: Floats, trials: Floats) -> None:
        own, covariances = np.flatnonzero(layout.order == factor).tolist(), layout.covariances
        terms = [layout.terms[k] for k in own]
        self.codes, self.successes, self.trials = terms[0].groups.codes, successes, trials
        self.order = np.argsort(self.codes, kind="stable")
        self.starts = np.append(0, np.bincount(self.codes).cumsum())
        columns = [each for term in terms for each in term.columns]
        self.columns = np.array([np.ones(len(trials)) if z is None else z for z in columns])
        self.cells = np.full((len(columns), len(columns)), covariances.size)
        """The place in γ of each entry of the effects' covariance, or one past its end for a 0."""
        ends = np.cumsum([len(term.columns) for term in terms])
        for k, term, end in zip(own, terms, ends, strict=True):
            block = slice(end - len(term.columns), end)
            self.cells[block, block] = covariances.cells[k]

    def totals(self, values: Floats) -> Floats:
        """Z′·values, as a column for each level."""
        return np.array([totals_by(self.codes, z * values) for z in self.columns]).T[..., None]

    def products(self, weights: Floats) -> Floats:
        """Z′·diag(weights)·Z for each level."""
        return np.concatenate([self.totals(z * weights) for z in self.columns], axis=2)

    def by_row(self, effects: Floats) -> Floats:
        """Z times a column for each level."""
        rows: Floats = (effects[..., 0].T.take(self.codes, axis=1) * self.columns).sum(axis=0)
        return rows

    def forms(self, matrices: Floats) -> Floats:
        """z′Az for each row, with its level's A."""
        each = [z * self.by_row(matrices[..., a, None]) for a, z in enumerate(self.columns)]
        forms: Floats = np.sum(each, axis=0)
        return forms

    def in_ratios(self, matrices: Floats, size: int) -> Floats:
        """From each level's derivative in its covariance matrix to the whole one in γ."""
        cells = np.bincount(self.cells.ravel(), matrices.sum(axis=0).ravel(), size + 1)
        return cells[:-1].astype(np.float64)


class LevelIntegrals:
    """About the modes at which the rows have these `chances`. `ratios` is γ.

    With d effects in a level, there are `fineness`·d² lines.
    """

    def __init__(self, rows: FactorRows, chances: Floats, ratios: Floats, fineness: int) -> None:
        self.rows, self.chances, self.size = rows, chances, len(ratios)
        self.fineness = fineness
        self.weights = rows.trials * chances * (1 - chances)
        self.skews, self.information = self.weights * (1 - 2 * chances), rows.products(self.weights)
        sizes, axes = principal_axes(np.append(ratios, 0.0)[rows.cells])
        root, unit = axes * np.sqrt(sizes) @ axes.T, np.eye(len(sizes))
        roots = np.linalg.inv(np.linalg.cholesky(unit + root @ self.information @ root)) @ root
        self.variances = roots.mT @ roots
        self.shrink = unit - self.variances @ self.information
        self.correction = self._correction(_directions(len(unit), fineness) @ roots)

    def _correction(self, lines: Floats) -> Correction:
        rows, variances = self.rows, self.variances
        (levels, _, effects), size = lines.shape, len(rows.codes)
        by_level, work = np.zeros((levels, effects + 1, effects + 1)), np.empty((6, size + effects))
        in_order, by_row = np.zeros((2, 2, size))
        given = np.vstack([self.chances, rows.trials, rows.columns]).take(rows.order, axis=1)
        _integrate(rows.starts, given, lines, work, by_level, in_order)
        means, scores = by_level[:, -1, -1], by_level[:, :-1, :-1]
        by_row[:, rows.order] = in_order
        slopes, curvatures = by_row / means[rows.codes]
        # The derivative of a normal mean in its covariance is half the mean of the Hessian.
        by_variances = rows.products(curvatures) - scores / means[:, None, None]
        return Correction(
            -2 * float(np.log(means).sum()),
            2 * slopes - self.skews * rows.forms(variances @ by_variances @ variances),
            rows.in_ratios(self.shrink.mT @ by_variances @ self.shrink, self.size),
        )

    @cached_property
    def profiled(self) -> tuple[Floats, Floats]:
        """The derivatives of the correction and the levels' log determinants, as the modes follow.

        In what the other effects add to each row's predictor, and in γ.
        """
        rows, shrink = self.rows, self.shrink
        by_predictor = self.correction.by_predictor + self.skews * rows.forms(self.variances)
        totals, scores = map(
            rows.totals, (by_predictor, rows.successes - rows.trials * self.chances)
        )
        by_cell = self.information @ shrink + shrink.mT @ totals @ scores.mT
        return (
            by_predictor - self.weights * rows.by_row(self.variances @ totals),
            self.correction.by_ratios + rows.in_ratios(by_cell, self.size),
        )

    def net_of_modes(self, offsets: Floats) -> Floats:
        """What small offsets add to the predictors, once the modes have given way."""
        return offsets - self.rows.by_row(self.variances @ self.rows.totals(self.weights * offsets))


@cache
def _directions(dimensions: int, fineness: int) -> Floats:
    """Unit vectors for lines that are evenly spread, because they have repelled each other."""
    lines = 1 if dimensions == 1 else fineness * dimensions**2
    directions = np.random.default_rng(0).normal(size=(lines, dimensions))
    for step in np.geomspace(0.2, 1e-4, 300):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        cosines = directions @ directions.T - np.eye(lines)
        push = cosines / (1 - cosines**2) @ directions
        push -= np.vecdot(push, directions)[:, None] * directions
        directions -= step * push / (np.linalg.norm(push, axis=1).max() or 1.0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions


@summing_kernel
def _integrate(
    starts: Codes, given: Floats, lines: Floats, work: Floats, by_level: Floats, by_row: Floats
) -> None:
    """`given` has the rows' chances, trials and columns. `lines` are one standard deviation long.

    It finds the means of exp(−R) times: by level, ∇R·∇R′ and, in a last corner, 1; by row,
    ∂R/∂predictor and ∂²R/∂δ².
    """
    levels, count, effects = lines.shape
    sphere = count * 2 ** (effects / 2) * math.gamma(effects / 2)
    chances, trials, columns = given[0], given[1], given[2:]
    along, growth, odds, moved, bent, score = work[0], work[1], work[2], work[3], work[4], work[5]
    for level in range(levels):
        rows = range(np.uint64(starts[level]), np.uint64(starts[level + 1]))
        # Only the departure from the normal density is summed, since that is flat at the mode.
        by_level[level, effects, effects] = 1.0
        for ray in range(2 * count):
            steepest = drift = bend = radius = height = 0.0
            for row in rows:
                along[row] = 0.0
                for a in range(effects):
                    along[row] += (1 - ray % 2 * 2) * lines[level, ray // 2, a] * columns[a, row]
                steepest = max(steepest, abs(along[row]))
                drift += trials[row] * chances[row] * along[row]
                bend += trials[row] * chances[row] * (1 - chances[row]) * along[row] ** 2
            stride = min(STRIDE, LONGEST_STRIDE / steepest)
            for row in rows:
                growth[row], odds[row] = math.exp(stride * along[row]), chances[row]
            while max(height, -(radius**2) / 2) > LEAST_LOG_DENSITY - effects:
                radius += stride
                height, product = radius * (drift + (bend - 1) * radius / 2), 1.0
                for row in rows:
                    odds[row] *= growth[row]
                    if odds[row] > 1e50:  # The chance is 1, and its odds may overflow.
                        whole = moved[row] = 1.0
                        height -= trials[row] * (radius * along[row] + math.log(chances[row]))
                    else:
                        whole = 1 - chances[row] + odds[row]
                        moved[row] = odds[row] / whole
                    if trials[row] == 1 and 1e-200 < product < 1e200:  # To save logarithms.
                        product *= whole
                    else:
                        height -= trials[row] * math.log(whole)
                height -= math.log(product)
                size = stride / sphere * radius ** (effects - 1)
                density = size * math.exp(height)
                by_level[level, effects, effects] += density - size * math.exp(-(radius**2) / 2)
                for row in rows:
                    chance, there, shift = chances[row], moved[row], radius * along[row]
                    weight = trials[row] * chance * (1 - chance)
                    bent[row] = trials[row] * (there - chance) - weight * shift
                    by_row[0, row] += density * (bent[row] - weight * (0.5 - chance) * shift**2)
                    by_row[1, row] += density * (trials[row] * there * (1 - there) - weight)
                for a in range(effects):
                    total = 0.0
                    for row in rows:
                        total += bent[row] * columns[a, row]
                    score[a] = total
                for a in range(effects):
                    for b in range(effects):
                        by_level[level, a, b] += density * score[a] * score[b]
