"""The leave-out estimate: 1 − Σ (n_g/n)·s_g² / s², unbiased for groups of any size and noise."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.groups.pooling import Pooled, SizeClasses
from varshare.intervals.share import Sampling
from varshare.intervals.tails import yes_no_jump

# Single groups borrow their variance from the smallest of the others, as the likeliest to resemble
# them. More donors would steady the figure, at the price of that likeness.
DONOR_DEGREES = 50


class LeaveOut(NamedTuple):
    remaining: float
    """The average variance within a group."""
    total: float
    singles: int
    """The groups that had to borrow a variance."""
    sampling: Sampling


def borrowing(mass: Floats, degrees: Floats) -> Floats:
    """How much each size class counts, once the smallest also stand in for the single groups."""
    factors = np.ones(len(mass))
    if mass[0]:
        last = 1 + np.searchsorted(np.cumsum(degrees[1:]), min(degrees[0], DONOR_DEGREES))
        factors[1 : last + 1] += mass[0] / mass[1 : last + 1].sum()
    return factors


def outcome_jump(pooled: Pooled, units: float) -> float:
    variance = (pooled.between + pooled.within) / pooled.mass
    return yes_no_jump(pooled.squared_mass, *pooled.outcome, units * variance)


def leave_out(pooled: Pooled, classes: SizeClasses) -> LeaveOut:
    units = pooled.mass**2 / pooled.squared_mass
    total = units / (units - 1) * (pooled.between + pooled.within) / pooled.mass
    factors = borrowing(classes.mass, classes.degrees)
    remaining = float(factors @ classes.remaining) / pooled.mass
    fitted = (pooled.leverage / pooled.mass * units - 1) / (units - 1)
    sampling = Sampling.normal(units, fitted, outcome_jump(pooled, units))
    if remaining > 0:
        sampling = _measured(sampling, pooled, classes, factors, remaining)
    return LeaveOut(remaining, total, int(classes.degrees[0]), sampling)


def _measured(
    normal: Sampling, pooled: Pooled, classes: SizeClasses, factors: Floats, remaining: float
) -> Sampling:
    """Replace the normal-theory terms by the sample's own."""
    mass, units = pooled.mass, normal.units
    # Single groups have no residuals, so the sums over the others are scaled up to all the mass.
    singles = float(classes.mass[0]) / mass
    noise = float(classes.remaining.sum()) / (1 - singles)
    noise_fourths = pooled.noise_fourths / noise / noise / (1 - singles)

    # On pure noise the estimate is a quadratic form in the rows, with one coefficient for the
    # pairs within a group and another for all pairs.
    all_pairs = units / (units - 1) / mass
    every_square = (
        float(factors @ classes.noise) ** 2 - (pooled.squared_mass * remaining) ** 2 / units
    )
    coefficients = float(factors**2 @ classes.pairs - 2 * all_pairs * (factors @ classes.diagonal))
    null_variance = 2 * (coefficients + all_pairs**2 * every_square) / (remaining * mass) ** 2
    # Borrowing lets a few squares stand for many, which adds their scatter.
    lent = singles + float((factors - 1) ** 2 @ classes.mass) / mass
    null_variance += lent * max(noise_fourths - 1 / units, 0.0)
    # Where the donors are unlike the rest, the single groups may differ as much again.
    null_variance += (1 - noise / mass / remaining) ** 2
    # Both figures are differences, which the luck of a sample can take far below the truth.
    null_mean = max(1 - all_pairs * pooled.within / remaining, normal.null_mean / 2)
    null_variance = max(null_variance, normal.null_variance * (null_mean / normal.null_mean) ** 2)

    sampling = normal._replace(null_mean=null_mean, null_variance=null_variance)
    if not (signal := pooled.between):
        return sampling
    cross = pooled.mixed / signal / noise / (1 - singles)
    return sampling._replace(
        squares=max(pooled.signal_fourths / signal / signal - 2 * cross + noise_fourths, 0.0),
        cross=cross,
        covariance=-pooled.skewed / math.sqrt(signal * noise) / noise / (1 - singles),
    )
