"""Climb the restricted likelihood, each outcome at its own pace, keeping every γ at 0 or more."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.estimators.components.design import Design
from varshare.estimators.components.likelihood import Columns, Point, evaluate, outer, sweep

MOST_EVALUATIONS = 200
# A step of this many squared standard errors is the last: Newton's method then squares the error.
SETTLED = 1e-9
# Scoring is exact in a balanced design and safe from afar. Newton's method takes over this close.
NEAR = 1.0
# No step cuts the residual variance to less than this part, since it cannot come back from 0.
LEAST_RESIDUAL_STEP = 0.01
ROUNDING = 16 * np.finfo(np.float64).eps


class Peak(NamedTuple):
    ratios: Floats
    squares: Floats
    """y′Py at `ratios`."""
    evaluated: Floats
    """The ratios at `point`, a negligible step from `ratios`."""
    point: Point
    converged: Mask


def climb(design: Design, columns: Columns) -> Peak:
    outcomes = len(columns.means)
    ratios = np.ones((outcomes, len(design.names)))
    point = evaluate(design, columns, ratios[:1])
    converged, stride = np.zeros(outcomes, bool), np.ones(outcomes)
    step, gain = _step(design, ratios, point)
    for _ in range(MOST_EVALUATIONS):
        # Large ratios mean that y′Py is a small difference of large sums.
        noise = ROUNDING * design.degrees * (1 + ratios.max(axis=1) * design.class_sizes[-1])
        converged = gain < SETTLED + noise**2 / design.degrees
        moving = np.flatnonzero(~converged & np.isfinite(gain) & (stride > ROUNDING))
        if not len(moving):
            break
        trial = np.maximum(ratios[moving] + stride[moving, None] * step[moving], 0.0)
        some = columns if len(moving) == outcomes else Columns(*(a[moving] for a in columns))
        reached = evaluate(design, some, trial)
        slack = noise[moving] + ROUNDING * np.abs(point.criterion[moving])
        better = reached.criterion <= point.criterion[moving] + slack
        stride[moving] = np.where(better, 1.0, stride[moving] / 2)
        moved = moving[better]
        ratios[moved] = trial[better]
        for held, new in zip(point, reached, strict=True):
            held[moved] = new[better]
        step[moved], gain[moved] = (part[better] for part in _step(design, trial, reached))
    last = np.maximum(ratios + step, 0.0)
    change = np.vecdot(point.gradient - point.traces, last - ratios) / design.degrees
    return Peak(last, point.squares * (1 + change), ratios, point, converged)


def scoring_step(design: Design, point: Point, free: Mask) -> tuple[Floats, Floats]:
    """The change in γ that Fisher scoring asks for, and the factor on the residual variance."""
    step = _descend(point.expected - outer(point.traces) / design.degrees, point.gradient, free)
    return step, 1 - np.vecdot(point.traces, step) / design.degrees


def _step(design: Design, ratios: Floats, point: Point) -> tuple[Floats, Floats]:
    """The next change in γ, and the fall in the criterion that a scoring step would promise."""
    free = (ratios > 0) | (point.gradient < 0)
    while True:
        scoring, residual = scoring_step(design, point, free)
        blocked = (ratios == 0) & (scoring < 0)
        if not blocked.any():
            break
        free &= ~blocked
    gain = -np.vecdot(point.gradient, scoring)
    scoring /= np.maximum(residual, LEAST_RESIDUAL_STEP)[:, None]
    newton = _descend(point.hessian, point.gradient, free)
    trusted = (gain < NEAR) & ((newton >= 0) | (ratios > 0)).all(axis=1)
    step = np.where((trusted & np.isfinite(newton).all(axis=1))[:, None], newton, scoring)
    # Stop at the first bound: clipping one ratio alone could turn the step uphill.
    room = np.where(ratios + step < 0, ratios / -step, 1.0)
    reach = room.min(axis=1, keepdims=True)
    return np.where((room == reach) & (room < 1), -ratios, reach * step), gain


def _descend(curvature: Floats, gradient: Floats, free: Mask) -> Floats:
    """−curvature⁻¹·gradient over the free ratios; NaN unless that part is positive definite."""
    swept, pivots = sweep(curvature, free)
    step = free * (swept @ (free * gradient)[:, :, None])[:, :, 0]
    return np.where((pivots > 0).all(axis=1, keepdims=True), step, np.nan)
