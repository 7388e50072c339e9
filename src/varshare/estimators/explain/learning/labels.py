"""Finds groupings that were not given as one category, but act as one."""

from collections.abc import Iterator

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.points import Cells, Points

FEWEST_VALUES, FEWEST_CROSSED = 30, 200
# A grouping needs this many rows per cell, on average.
ROWS_PER_VALUE, ROWS_PER_CROSSING = 1.2, 2.5
# The normal score at which equal values count as more alike than adjacent ones.
SURE = 3.0
# One common value among many single ones, such as a pile of zeros, is no set of labels.
FEWEST_REPEATED = 0.25


def further_categories(points: Points, y: Floats, distinct: Codes) -> Iterator[Cells]:
    """Numbers that are really labels, such as a subject's code, and all categories crossed."""
    for axis in np.flatnonzero((distinct >= FEWEST_VALUES) & (distinct <= len(y) / ROWS_PER_VALUE)):
        cells = Cells.common(points, (), (int(axis),))
        if len(cells.keys) >= FEWEST_VALUES and _jumps_between_values(y, cells.codes(points)):
            yield cells
    if len(points.levels) > 1:
        cells = Cells.common(points, tuple(range(len(points.levels))), ())
        fewest = max(FEWEST_CROSSED, 1.5 * points.levels.max())
        if fewest <= len(cells.keys) <= len(y) / ROWS_PER_CROSSING:
            yield cells


def _jumps_between_values(y: Floats, codes: Codes) -> bool:
    """Whether Y changes more from one value to the next than between rows of the same value."""
    order = np.argsort(codes, kind="stable")
    if np.mean(np.bincount(codes) > 1) < FEWEST_REPEATED:
        return False
    steps, is_tied = np.abs(np.diff(y[order])), np.diff(codes[order]) == 0
    within, across = steps[is_tied], steps[~is_tied]
    firsts = y[order][np.append(True, ~is_tied)]
    error = np.sqrt(1.4 * steps.var() * (1 / len(within) + 1 / len(across)))
    jump, drift = (
        across.mean() - within.mean(),
        np.abs(firsts[6:] - firsts[:-6]).mean() - within.mean(),
    )
    # A steep curve also changes between values, but more so over several of them.
    return bool(jump > SURE * error and jump > 0.7 * drift)
