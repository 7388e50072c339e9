"""What Laplace's approximation misses in the integrals over the absorbed factor's effects.

It is poor where a level has few yes/no outcomes. Given the other effects, each integral has one
dimension and a smooth, log-concave integrand, on which the trapezoidal rule converges fastest.
"""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.mixed.ratings import totals_by
from varshare.runtime.compiled import kernel

# Nodes lie this many standard deviations apart, and this far at most, since the logistic curve has
# poles π away. Either way the rule errs by less than 1e-7.
STRIDE, LONGEST_STRIDE = 0.8, 0.6
LEAST_LOG_DENSITY = -20.0


class Correction(NamedTuple):
    deviance: float
    by_predictor: Floats
    """Its derivative in each row's linear predictor."""
    by_ratio: float
    """And in the absorbed variance, at those predictors."""


def correction(
    codes: Codes, order: Codes, chances: Floats, successes: Floats, trials: Floats, ratio: float
) -> Correction:
    """`chances` are those at the modes, and `order` sorts the rows by level."""
    weights = trials * chances * (1 - chances)
    skews, errors = weights * (1 - 2 * chances), successes - trials * chances
    sizes, skew, scores = (totals_by(codes, each) for each in (weights, skews, errors))
    shrink = 1 / (1 + ratio * sizes)
    variances, starts = ratio * shrink, np.append(0, np.bincount(codes).cumsum())
    means, (ratios, curvatures) = np.zeros(len(codes)), np.empty((2, len(sizes)))
    rows = (chances[order], successes[order], trials[order])
    _integrate(
        starts, *rows, scores, variances, ratio, ratios, curvatures, means, np.empty(len(codes))
    )
    expected = np.empty(len(codes))
    expected[order] = means

    # The exact derivatives less Laplace's: in the rest of the predictor, and in the variance.
    by_offset = 2 * trials * (expected - chances)
    by_offset -= variances[codes] * (skews - weights * (variances * skew)[codes])
    by_ratio = scores**2 - curvatures - shrink * (sizes + variances * skew * scores)
    totals = totals_by(codes, by_offset)
    return Correction(
        -2 * float(np.log(ratios).sum()),
        by_offset + ratio * weights * totals[codes],
        float((by_ratio - totals * scores).sum()),
    )


@kernel
def _integrate(
    starts: Codes,
    chances: Floats,
    successes: Floats,
    trials: Floats,
    scores: Floats,
    variances: Floats,
    ratio: float,
    ratios: Floats,
    curvatures: Floats,
    means: Floats,
    moved: Floats,
) -> None:
    """By level: the integral over Laplace's, and E(score² − information). By row: E(chance)."""
    for level in range(len(scores)):
        first, last, deviation = starts[level], starts[level + 1], math.sqrt(variances[level])
        stride, total, curvature = min(STRIDE * deviation, LONGEST_STRIDE), 0.0, 0.0
        for side in (-1, 1):
            shift, height = min(side, 0) * stride, 0.0
            while height > LEAST_LOG_DENSITY:
                odds, score, information = math.exp(shift), 0.0, 0.0
                height = -shift * (scores[level] + shift / (2 * ratio))
                for row in range(first, last):
                    whole = 1 - chances[row] + chances[row] * odds
                    moved[row] = chance = chances[row] * odds / whole
                    height += successes[row] * shift - trials[row] * math.log(whole)
                    score += successes[row] - trials[row] * chance
                    information += trials[row] * chance * (1 - chance)
                density = math.exp(height)
                total, curvature = total + density, curvature + density * (score**2 - information)
                for row in range(first, last):
                    means[row] += density * moved[row]
                shift += side * stride
        ratios[level] = total * stride / (deviation * math.sqrt(2 * math.pi))
        curvatures[level] = curvature / total
        for row in range(first, last):
            means[row] /= total
