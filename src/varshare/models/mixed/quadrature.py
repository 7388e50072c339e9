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
from varshare.models.mixed.factor_rows import FactorRows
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
    by_blur: Floats


class LevelIntegrals:
    """About the modes at which the rows have these `chances`. `ratios` is γ.

    With d effects in a level, there are `fineness`·d² lines.
    """

    def __init__(self, rows: FactorRows, chances: Floats, ratios: Floats, fineness: int) -> None:
        self.rows, self.chances, self.ratios, self.fineness = rows, chances, ratios, fineness
        self.weights = rows.trials * chances * (1 - chances)
        self.skews = self.weights * (1 - 2 * chances)
        self.levels = rows.normal(self.weights, ratios)

    def correction(self, blur: Floats | None = None) -> Correction:
        """`blur` is the variance that other effects add to each row's predictor.

        It costs the log likelihood half of itself times the row's weight, which changes with δ.
        """
        rows, (roots, variances, shrink, _) = self.rows, self.levels
        (levels, effects, _), size = roots.shape, len(rows.codes)
        halves = np.zeros(size) if blur is None else blur / 2
        sums, work = np.zeros((levels, effects + 1, effects + 1)), np.empty((6, size + effects))
        in_order, by_row = np.zeros((2, 3, size))
        given = np.vstack([self.chances, rows.trials, halves, rows.columns]).take(
            rows.order, axis=1
        )
        lines = _directions(effects, self.fineness) @ roots
        _integrate(rows.starts, given, lines, work, sums, in_order)
        by_row[:, rows.order] = in_order

        # The mode takes the weight that the nodes leave of the normal density.
        centre, scores = 1 - sums[:, 0, -1], sums[:, :-1, :-1]
        means = sums[:, -1, -1] + centre
        if blur is not None:
            pulls = rows.totals(halves * self.skews)
            scores += centre[:, None, None] * pulls * pulls.mT
            bends = self.weights * (1 - 6 * self.chances * (1 - self.chances))
            by_row[1] += centre[rows.codes] * halves * bends
        slopes, curvatures, by_blur = by_row / means[rows.codes]
        # The derivative of a normal mean in its covariance is half the mean of the Hessian.
        by_variances = rows.products(curvatures) - scores / means[:, None, None]
        return Correction(
            -2 * float(np.log(means).sum()),
            2 * slopes - self.skews * rows.forms(variances @ by_variances @ variances),
            rows.in_ratios(shrink.mT @ by_variances @ shrink),
            by_blur,
        )

    @cached_property
    def profiled(self) -> tuple[Floats, Floats]:
        """The derivatives of the correction and the levels' log determinants, as the modes follow.

        In what the other effects add to each row's predictor, and in γ.
        """
        rows, (_, variances, shrink, traces), more = self.rows, self.levels, self.correction()
        by_predictor = more.by_predictor + self.skews * rows.forms(variances)
        totals, errors = rows.totals(by_predictor), rows.successes - rows.trials * self.chances
        return (
            by_predictor - self.weights * rows.by_row(variances @ totals),
            more.by_ratios + traces + rows.in_ratios(shrink.mT @ totals @ rows.totals(errors).mT),
        )

    def net_of_modes(self, offsets: Floats) -> Floats:
        """What small offsets add to the predictors, once the modes have given way."""
        totals = self.rows.totals(self.weights * offsets)
        return offsets - self.rows.by_row(self.levels.variances @ totals)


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
    """`given` has the rows' chances, trials, half blurs and columns. `lines` are one standard
    deviation long.

    Over all nodes but the mode, it adds up exp(−R) times: by level, ∇R·∇R′, with 1 and exp(R) in a
    last column; by row, ∂R/∂predictor, ∂²R/∂δ² and the change in weight.
    """
    levels, count, effects = lines.shape
    sphere = count * 2 ** (effects / 2) * math.gamma(effects / 2)
    chances, trials, halves, columns = given[0], given[1], given[2], given[3:]
    along, growth, odds, moved, bent, score = work[0], work[1], work[2], work[3], work[4], work[5]
    for level in range(levels):
        rows = range(np.uint64(starts[level]), np.uint64(starts[level + 1]))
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
                    spread = moved[row] * (1 - moved[row]) - chances[row] * (1 - chances[row])
                    height -= halves[row] * trials[row] * spread
                    if trials[row] == 1 and 1e-200 < product < 1e200:  # To save logarithms.
                        product *= whole
                    else:
                        height -= trials[row] * math.log(whole)
                height -= math.log(product)
                size = stride / sphere * radius ** (effects - 1)
                density = size * math.exp(height)
                by_level[level, effects, effects] += density
                by_level[level, 0, effects] += size * math.exp(-(radius**2) / 2)
                for row in rows:
                    chance, there, shift = chances[row], moved[row], radius * along[row]
                    weight, new = (
                        trials[row] * chance * (1 - chance),
                        trials[row] * there * (1 - there),
                    )
                    bent[row] = trials[row] * (there - chance) - weight * shift
                    bent[row] += halves[row] * new * (1 - 2 * there)
                    skew = weight * (1 - 2 * chance) * (shift**2 / 2 + halves[row])
                    blurred = halves[row] * new * (1 - 6 * there * (1 - there))
                    by_row[0, row] += density * (bent[row] - skew)
                    by_row[1, row] += density * (new - weight + blurred)
                    by_row[2, row] += density * (new - weight)
                for a in range(effects):
                    total = 0.0
                    for row in rows:
                        total += bent[row] * columns[a, row]
                    score[a] = total
                for a in range(effects):
                    for b in range(effects):
                        by_level[level, a, b] += density * score[a] * score[b]
