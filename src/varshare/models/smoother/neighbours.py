"""A check for patterns too fine to fit: rows next to each other on an axis still agree."""

import numpy as np

from varshare.models.smoother import constants
from varshare.models.smoother.first_stage import FirstStage

MOST_AXES = 4


def neighbour_variance(first: FirstStage, remaining: float) -> float | None:
    """Half the mean squared step between neighbours' residuals (Rice's estimate), if it lies
    clearly below `remaining`. The noise can be no larger, since any signal adds to the steps.
    """
    data, residual = first.data, first.residual
    if data.design_effect > 1:  # In a series, neighbours share their noise across blocks too.
        return None
    # A first stage that leaves less than the final fit is no sign that neighbours agree.
    squares, found, remaining = data.mean(residual**2), [], min(remaining, first.remaining)
    distinct = first.regression.axes.distinct
    for axis in [a for a in first.importance.axes if distinct[a] > 2 * MOST_AXES**2][:MOST_AXES]:
        order = np.argsort(data.predictors.numbers[axis], kind="stable")
        ordered, weight = residual[order], data.weight[order]
        weight = weight[1:] * weight[:-1]
        if data.cluster is not None:  # Rows of one cluster share their noise.
            weight *= np.diff(data.cluster[order]) != 0
        terms, total = weight * ordered[1:] * ordered[:-1], weight.sum() + 1e-300
        # As a part of the residuals' variance, which fitting has shrunk.
        shared, error = np.array([terms.sum(), np.linalg.norm(terms)]) / (total * squares + 1e-300)
        if first.remaining * (1 - shared + constants.SURE_SCORE * error) < remaining:
            found.append(first.remaining * (1 - shared))
    return max(float(min(found)), 0.0) if found else None
