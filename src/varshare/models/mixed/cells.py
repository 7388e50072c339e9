"""Yes/no rows in cells, and the normal curve that stands in for each cell's likelihood.

The rows of a cell have the same sampled effects, so their likelihood L is a function of one number:
the sum η of those effects. Its derivative d log L / dη is the score.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Groups
from varshare.data.levels import row_codes
from varshare.models.mixed.layout import Layout
from varshare.runtime.compiled import subroutine, summing_kernel

# Nodes lie at most this many standard deviations apart, and this many log odds, since the logistic
# curve has poles π away. Either way the trapezoidal rule errs by less than 1e-5.
STRIDE, LONGEST_STRIDE = 1.25, 1.0
# A node with less than this part of the centre's density is left out.
LEAST_DENSITY = 3e-6
# Beyond this a chance is 0 or 1, and products of such odds do not overflow.
MOST_LOG_ODDS = 200.0
NO_VARIANCE = 1e-8


class Rows(NamedTuple):
    """What the kernels need of the rows, which are in the order of their cells."""

    starts: Codes
    successes: Floats
    """By cell."""
    trials: Floats
    odds: Floats
    """exp(Xβ)."""
    chances: Floats
    """Each row's mean chance of a yes, as the last integral over its cell found it."""
    scratch: Floats


class Cells:
    """`successes` and `trials` include the rows' repeats."""

    def __init__(self, layout: Layout, successes: Floats, trials: Floats) -> None:
        slopes = [z for term in layout.terms for z in term.columns if z is not None]
        codes = row_codes([*(term.groups.codes for term in layout.terms), *slopes])
        order, self.sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        self.starts = np.append(0, self.sizes.cumsum())
        self.fixed = layout.fixed.take(order, axis=1)
        self.successes, self.trials = successes[order], trials[order]
        first = order[self.starts[:-1]]
        terms = [
            term._replace(
                groups=Groups(term.groups.codes[first], term.groups.size),
                columns=[z if z is None else z[first] for z in term.columns],
            )
            for term in layout.terms
        ]
        self.layout = Layout(terms, self.totals(self.fixed) / self.sizes, None, bordered=False)
        """With a cell in place of each row."""

    def totals(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row, self.starts[:-1], axis=-1)

    def rows(self, coefficients: Floats) -> Rows:
        odds = np.exp(np.clip(coefficients @ self.fixed, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        scratch = np.empty((2, len(odds)))
        return Rows(self.starts, self.totals(self.successes), self.trials, odds, *scratch)


def score_lines(rows: Rows, at: Floats, means: Floats, variances: Floats) -> Floats:
    """For each cell, the `score_line`'s value at `at`, and how steeply it falls."""
    lines = np.empty((2, len(at)))
    _score_lines(rows, at, means, variances, lines)
    return lines


@summing_kernel
def _score_lines(rows: Any, at: Floats, means: Floats, variances: Floats, lines: Floats) -> None:
    for cell in range(len(at)):
        _, mean, score, weight = score_line(rows, cell, at[cell], means[cell], variances[cell])
        lines[0, cell], lines[1, cell] = score + weight * (mean - at[cell]), weight


@subroutine
def score_line(
    rows: Any, cell: int, centre: float, mean: float, variance: float
) -> tuple[float, float, float, float]:
    """The regression of a cell's score on η, where η has the density L times a normal one.

    A likelihood with that line for its score would give η the same mean and variance as L does.
    Returns the logarithm of the density's integral, the means of η and of the score, and minus the
    slope. Without a variance the line is the tangent. `centre` is a guess at the mean of η.
    """
    starts, successes, trials, odds, chances, scratch = rows
    own = range(np.uint64(starts[cell]), np.uint64(starts[cell + 1]))
    step = stride = top = mass = first = second = scores = products = last = 0.0
    while True:
        # L is exp(height) / product, which saves most logarithms.
        at = min(max(centre + step, -MOST_LOG_ODDS), MOST_LOG_ODDS)
        growth, height, score = math.exp(at), successes[cell] * at, successes[cell]
        weight, product = 0.0, 1.0
        for row in own:
            whole = 1 + odds[row] * growth
            rest = 1 / whole
            scratch[row] = chance = odds[row] * growth * rest
            score -= trials[row] * chance
            weight += trials[row] * chance * rest
            if trials[row] != 1:
                height -= trials[row] * math.log(whole)
            elif (product := product * whole) > 1e100:
                height, product = height - math.log(product), 1.0
        if variance < NO_VARIANCE:
            for row in own:
                chances[row] = scratch[row]
            return height - math.log(product), centre, score, weight
        height -= (centre + step - mean) ** 2 / (2 * variance)
        if step == 0:  # Newton's method, until the mode is near.
            spread = 1 / math.sqrt(weight + 1 / variance)
            distance = (score - (centre - mean) / variance) * spread
            if abs(distance) > 2 and abs(centre) < MOST_LOG_ODDS:
                centre += math.copysign(min(abs(distance) * spread, 1.0), distance)
                continue
            top, stride = height - math.log(product), min(STRIDE * spread, LONGEST_STRIDE)
        density = math.exp(height - top) / product
        mass, first, second = mass + density, first + density * step, second + density * step**2
        scores, products = scores + density * score, products + density * score * step
        for row in own:
            chances[row] = (chances[row] if step else 0.0) + density * scratch[row]
        # The density is log-concave, so the next node's is at most density² / last.
        if density**2 > LEAST_DENSITY * last:
            step, last = step + stride, density
        elif stride > 0:
            step, stride, last = -stride, -stride, 1.0
        else:
            break
    for row in own:
        chances[row] /= mass
    first, score = first / mass, scores / mass
    weight = (first * scores - products) / (second - first * first * mass)
    return top + math.log(-stride * mass), centre + first, score, weight
