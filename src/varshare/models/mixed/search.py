"""The one search for a likelihood's peak: damped steps, each outcome at its own pace, in bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.models.mixed.covariances import Chart
from varshare.models.mixed.sweep import sweep

# A step of this many squared standard errors is the last: Newton's method then squares the error.
SETTLED = 1e-9
# Where rounding stops the steps from shrinking, this many will do.
STALLED = 1e-2
ROUNDING = 16 * np.finfo(np.float64).eps


class Objective(Protocol):
    def at(self, outcomes: Codes, parameters: Floats, /) -> tuple[Any, Floats, Floats]:
        """A record of arrays with a `criterion`, the next step, and the fall that it promises."""

    def noise(self, parameters: Floats, /) -> tuple[Floats, Floats]:
        """How far rounding may move the criterion, and a promised fall."""

    @property
    def project(self) -> Callable[[Floats], Floats]:
        """To the nearest parameters that are allowed."""


class Peak(NamedTuple):
    parameters: Floats
    evaluated: Floats
    """The parameters at `point`, a negligible step away."""
    point: Any
    converged: Mask


def climb(objective: Objective, start: Floats, outcomes: int, most_evaluations: int) -> Peak:
    point, step, gain = objective.at(np.arange(outcomes), start[None])
    parameters = np.tile(start, (outcomes, 1))
    earlier_gain, damping = np.full(outcomes, np.inf), np.ones(outcomes)
    for _ in range(most_evaluations):
        noise, idle_gain = objective.noise(parameters)
        stalled = (gain < np.minimum(idle_gain, STALLED)) & (gain > earlier_gain / 4)
        converged = (gain < SETTLED) | stalled
        moving = np.flatnonzero(~converged & np.isfinite(gain) & (damping > ROUNDING))
        if not len(moving):
            break
        trial = objective.project(parameters[moving] + damping[moving, None] * step[moving])
        reached, next_step, next_gain = objective.at(moving, trial)
        slack = noise[moving] + ROUNDING * np.abs(point.criterion[moving])
        better = reached.criterion <= point.criterion[moving] + slack
        damping[moving] = np.where(better, 1.0, damping[moving] / 2)
        earlier_gain[moving] = gain[moving]
        for held, new in zip(
            (*point, parameters, step, gain), (*reached, trial, next_step, next_gain), strict=True
        ):
            held[moving[better]] = new[better]
    return Peak(objective.project(parameters + step), parameters, point, converged)


def inside(chart: Chart, gradient: Floats, step_of: Callable[[Mask], Floats]) -> Mask:
    """The coordinates that are free to move, which a variance of 0 is only upwards."""
    bound = (chart.origin == 0) & chart.is_variance
    free: Mask = chart.movable & (~bound | (gradient < 0))
    while (bound & free).any() and (blocked := bound & (step_of(free) < 0)).any():
        free &= ~blocked
    return free


def within_bounds(chart: Chart, step: Floats) -> Floats:
    """Stop at the first bound: clipping one variance alone could turn the step uphill."""
    room = np.where(chart.is_variance & (chart.origin + step < 0), chart.origin / -step, 1.0)
    reach = room.min(axis=1, keepdims=True)
    return np.where((room == reach) & (room < 1), -chart.origin, reach * step)


def solve_free(matrix: Floats, vector: Floats, free: Mask) -> Floats:
    """matrix⁻¹·vector over the free coordinates; NaN unless that part is positive definite."""
    swept, pivots = sweep(matrix, free)
    solution = free * (swept @ (free * -vector)[:, :, None])[:, :, 0]
    return np.where((pivots > 0).all(axis=1, keepdims=True), solution, np.nan)
