"""Simulated outcomes with a known share, for signals that have mean 0 and variance 1."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

SHARES = (0.0, 0.03, 0.3, 0.6, 0.9)
NOISES = ("normal", "unequal variances", "t(6)", "yes/no")


def outcome(levels, chances, share, noise):
    """For a discrete signal: the conditional mean at each level, and a way to draw the outcome."""
    levels = (levels - chances @ levels) / np.sqrt(chances @ (levels - chances @ levels) ** 2)
    if noise == "yes/no":
        means = expit(_steepness(levels, chances, share) * levels)
        return means, lambda rng, level: (rng.random(len(level)) < means[level]).astype(float)
    spread = np.ones(len(levels))
    if noise == "unequal variances":
        spread = np.linspace(1, 3, len(levels))
        spread /= np.sqrt(chances @ spread**2)
    means, spread = np.sqrt(share) * levels, np.sqrt(1 - share) * spread

    def draw(rng, level):
        if noise == "t(6)":
            return means[level] + spread[level] * rng.standard_t(6, len(level)) / np.sqrt(1.5)
        return means[level] + spread[level] * rng.normal(size=len(level))

    return means, draw


def _steepness(levels, chances, share):
    def excess(steepness):
        means = expit(steepness * levels)
        mean = chances @ means
        return chances @ (means - mean) ** 2 / (mean * (1 - mean)) - share

    return brentq(excess, 0, 1e4) if share else 0.0
