"""What a column explains by chance, in the error strata of a clustered sample.

A trait of the clusters fits the variance between them far more easily than that within them, so the
two are adjusted apart, as in a split-plot analysis of variance. Without clusters there is one.
"""

import numpy as np

from varshare.arrays import Floats
from varshare.models.smoother.observations import Observations
from varshare.summaries.totals import add_by_level


def by_stratum(values: Floats, data: Observations) -> Floats:
    """Strata by rows: the parts of `values` between the clusters and within them."""
    if (cluster := data.cluster) is None:
        return values[None]
    between = data.cell_means(cluster, values)
    return np.array([between, values - between])


def null_gains(columns: Floats, data: Observations) -> Floats:
    """Columns by strata: the part of each stratum's variance that a standardised column fits."""
    if (cluster := data.cluster) is None:
        return np.full((len(columns), 1), 1 / max(data.size - 1, 1.0))
    weight = data.weight / data.size
    sizes = np.bincount(cluster, weight) + 1e-300
    squares = np.square(add_by_level(None, cluster, len(sizes), columns * weight))
    between = squares.sum(axis=0) / max(1 - sizes @ sizes, 0.1)
    within = (1 - (1 / sizes) @ squares).clip(0) / max(data.size - len(sizes), 1.0)
    return np.column_stack([between, within])


def null_variances(columns: Floats, values: Floats, data: Observations) -> Floats:
    """The variance of `values` that each standardised column would fit, if unrelated to them."""
    variances = np.square(by_stratum(values, data)) @ data.weight / data.size
    return null_gains(columns, data) @ variances
