"""Weights for uneven noise. Without them the evidence would chase the noisiest rows."""

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.learning.ridge import Fit

FEWEST_ROWS, ROWS_PER_FEATURE, MOST_AXES = 150, 20, 16
# Every row is credited with this part of the mean noise, which bounds its weight.
FLOOR = 0.15
# The mean variance times the mean precision. Below this, weights would change little.
UNEVEN = 1.3
# Rows further out than this many standard deviations are weighted down as well.
WILD = 3.0


def precisions(fit: Fit, axes: list[int]) -> Floats | None:
    """Each row's relative precision. None if all are alike."""
    rows, held = fit.rows, HeldOut(fit, None)
    if rows.size < FEWEST_ROWS:
        return None
    mean = rows.y - held.row_out
    if rows.is_yes_no:
        variance = np.maximum((mean - rows.y.min()) * (rows.y.max() - mean), 0)
    else:
        waves = rows.points.waves[axes[: min(MOST_AXES, int(rows.size / ROWS_PER_FEATURE / 2))]]
        level = np.tanh((mean - mean.mean()) / (2 * mean.std() + 1e-300))[None]
        if held.follows_x:
            waves = np.vstack([waves, level])
        variance = _smoothed(np.abs(held.noise), np.vstack([waves, waves * waves])) ** 2
    variance = variance / max(variance.mean(), 1e-300) + FLOOR
    if variance.mean() * np.mean(1 / variance) < UNEVEN:
        variance = np.ones(len(mean))
    if not rows.is_yes_no:
        squares = held.noise**2 / variance
        variance *= np.maximum(squares / (WILD**2 * squares.mean()), 1) ** 2
    return 1 / variance if variance.max() > 3 * variance.min() else None


def _smoothed(misses: Floats, features: Floats) -> Floats:
    """Leave-one-out fitted values, shrunk to the mean as far as chance could explain them."""
    features = features - features.mean(axis=1, keepdims=True)
    misses = np.minimum(misses, 5 * misses.mean())
    centred = misses - misses.mean()
    solved = (
        np.linalg.inv(features @ features.T + 1e-3 * len(misses) * np.eye(len(features))) @ features
    )
    fitted, leverage = features @ centred @ solved, np.einsum("ki,ki->i", solved, features)
    chance = 2 * leverage.sum() * centred.var() / max(fitted @ centred, 1e-300)
    fitted = (fitted - leverage * centred) / (1 - np.minimum(leverage, 0.5))
    return np.maximum(misses.mean() + max(1 - chance, 0.0) * fitted, 0)  # type: ignore[no-any-return]
