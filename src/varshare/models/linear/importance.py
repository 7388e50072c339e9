"""A quick ranking of a fit's predictors, for a headline that can name only a few. One outcome.

A predictor's part is the covariance of its terms with the outcome (Pratt 1987), so the parts add up
to the explained squares. Nearly collinear predictors get large parts of opposite sign, so none gets
more than it explains alone. `apportion` has the careful answer.
"""

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.least_squares import Solution


def importance(whole: Solution, n: int) -> tuple[Floats, Floats]:
    """Of each number and each category in x, beyond any given columns."""
    gram, basis, products = whole.gram, whole.basis, whole.products
    k, width = len(gram.xx), gram.coding.width
    coefficients = whole.effects[:, 0] @ whole.whitening
    if not (any(basis.given) or whole.layout.absorbed):
        moments = np.concatenate([gram.xx, gram.xy], axis=1)
    elif not any(basis.given):
        totals = gram.totals.sum(axis=0)
        moments = gram.uncentred - np.outer(totals[:k], totals / whole.weight)
    else:
        forms = whole.whitening[whole.is_own] @ np.hstack([gram.xx, gram.xy])
        moments = forms[:, :k].T @ forms
    slopes, xx, xy = coefficients[width:], moments[width:, width:k], moments[width:, k]
    if basis.preconditioner is not None:
        matrix = basis.preconditioner.matrix / products.scale.divisor[:-1, None]
        back = np.linalg.inv(matrix + np.diag(matrix.diagonal() == 0))
        slopes, xx, xy = slopes @ matrix, back @ xx @ back.T, back @ xy
    alone = xy**2 / np.where(xx.diagonal() > 0, xx.diagonal(), np.inf)
    by_power = np.array([slopes * xy, alone])[:, basis.given.numbers :].reshape(2, basis.degree, -1)

    categories = []
    noise = whole.residual[0] / max(n - whole.rank, 1)
    for j in range(basis.given.categories, len(products.levels)):
        block, (weights, totals) = gram.coding.blocks[j], products.levels[j][:, [0, -1]].T
        totals = totals - weights * whole.outcome_mean
        part = coefficients[block] @ moments[block, k]
        between = np.sum(totals**2 / np.where(weights, weights, np.inf))
        if j in whole.layout.absorbed:
            effects = gram.effects[whole.layout.absorbed.index(j)]
            part = (effects[:, k] - effects[:, :k] @ coefficients) @ totals
        chance = (np.count_nonzero(weights) - 1) * noise
        categories.append((part if any(basis.given) else min(part, between)) - chance)
    return by_power.sum(axis=1).min(axis=0) - basis.degree * noise, np.array(categories)
