"""The peak of a logistic mixed model's likelihood, and its curvature there.

The search runs in standardised parameters: γ over the latent value's variance about Xβ, and β over
the root of that. In these the likelihood is nearly quadratic, and an infinite variance lies at a
finite distance, where the shares add up to 1.
"""

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from varshare.arrays import Codes, Floats
from varshare.models.mixed.covariances import Chart
from varshare.models.mixed.logistic import LOGISTIC_VARIANCE, Gradient, LogisticModel, Unsettled
from varshare.models.mixed.search import climb, inside, solve_free, within_bounds

# Levels with this many answers fix β by themselves, so it does not grow with the variances.
MANY_ANSWERS = 100
# The last steps, whose changes of gradient correct the working model's information.
REMEMBERED = 12
# The Hessian comes from changes of the gradient over this many standard errors.
NUDGE = 0.03
# Those differences cannot show a smaller part of the working model's curvature.
FLATTEST = 0.01
# No step cuts the logistic noise's share to less than this part of itself.
LEAST_NOISE_STEP = 0.3
# A search whose noise falls below the first share is on its way to none. Below the second,
# Laplace's approximation has false peaks, and a level's effects are far from normal given its rows.
NO_NOISE, LITTLE_NOISE = 1e-3, 0.1
# A fall this small is a step of 0.007 standard errors. It is the last, as the gradient is rough.
ROUGHNESS = 1e-4
MOST_EVALUATIONS = 80


class NoPeak(Exception):
    def __init__(self, unbounded: bool) -> None:
        self.unbounded = unbounded
        """Whether the variances were running away."""


class Slope(NamedTuple):
    """The likelihood at some γ and β."""

    parameters: Floats
    found: Gradient
    chart: Chart
    working: Floats
    """The Hessian of the weighted linear model, in the chart."""

    @property
    def traces(self) -> Floats:
        """tr H⁻¹Vₖ of that model, in the chart."""
        traces = self.found.terms.traces[0]
        return self.chart.slope(np.pad(traces, (0, len(self.parameters) - len(traces))))

    def newton(self, hessian: Floats) -> tuple[Floats, Floats]:
        return newton_step(self.chart, self.found.values, hessian)


class _Point(NamedTuple):
    criterion: Floats


class MarginalLikelihood:
    """The `Objective`: quasi-Newton steps, from the information of the weighted linear model."""

    def __init__(self, model: LogisticModel, fineness: int) -> None:
        self.model, self.fineness, self.covariances = model, fineness, model.layout.covariances
        fixed = np.zeros(len(model.layout.fixed))
        self.summed = np.append(self.covariances.start, fixed)
        """1 for each variance."""
        scales = model.cells.trials.sum() < MANY_ANSWERS * max(model.layout.levels)
        self.powers = np.append(np.ones(self.covariances.size), fixed + 0.5 * scales)
        self.visited: deque[tuple[Floats, Floats]] = deque(maxlen=REMEMBERED + 1)
        """The standardised parameters that were the best so far, and the gradient there."""
        self.least = 0.0

    def peak(self, start: Floats) -> Floats:
        standard = start / (LOGISTIC_VARIANCE + self.summed @ start) ** self.powers
        peak = climb(self, standard, 1, MOST_EVALUATIONS)
        if not peak.converged[0]:
            raise NoPeak(self.is_extreme(self._natural(peak.evaluated[0])))
        return self._natural(peak.parameters[0])

    def is_extreme(self, parameters: Floats) -> bool:
        """Whether the effects all but settle the outcomes."""
        return bool(self.summed @ parameters > LOGISTIC_VARIANCE * (1 / LITTLE_NOISE - 1))

    def slope(self, parameters: Floats) -> Slope:
        return self.charted(parameters, self.model.gradient(parameters, self.fineness))

    def charted(self, parameters: Floats, found: Gradient) -> Slope:
        chart = self._chart(parameters, found.values)
        return Slope(parameters, found, chart, chart.matrix(found.information))

    def observed(self, slope: Slope) -> Floats:
        """The Hessian in the chart. Where it is not positive, its size serves."""
        nudges, chart = NUDGE / np.sqrt(slope.working.diagonal()), slope.chart
        base = slope.parameters
        if chart.basis is not None:  # A covariance needs room to move without crossing the bound.
            base = base + chart.back(3 * nudges * chart.is_variance * (chart.origin[0] < nudges))
        moved = [base, *(base + chart.back(np.diag(nudges)))]
        gradients = np.array([self.model.gradient(p, self.fineness).values for p in moved])
        hessian = chart.slope(gradients[1:] - gradients[0]) / nudges[:, None]
        # A level's mean square that falls short of its noise by the part f stops the variance at 0,
        # and takes 2f of the expected curvature with it. That says nothing of the precision.
        stopped = np.flatnonzero(chart.is_variance & (chart.origin[0] == 0))
        short = chart.slope(slope.found.values)[stopped].clip(0) / slope.traces[stopped]
        hessian[stopped, stopped] += 2 * short * slope.working[stopped, stopped]
        sizes, axes = eigh((hessian + hessian.T) / 2, slope.working)
        axes = slope.working @ axes
        return np.asarray(axes * np.maximum(abs(sizes), FLATTEST) @ axes.T)

    def at(self, outcomes: Codes, parameters: Floats) -> tuple[_Point, Floats, Floats]:
        standard, nothing = parameters[0].copy(), np.full(1, np.nan)
        natural, noise = self._natural(standard), 1 - self.summed @ standard
        try:
            found = self.model.gradient(natural, self.fineness)
        except Unsettled:
            return _Point(nothing.copy()), parameters * np.nan, nothing
        jacobian = np.diag((LOGISTIC_VARIANCE / noise) ** self.powers)
        jacobian += np.outer(self.powers * natural, self.summed) / noise
        gradient, working = found.values @ jacobian, jacobian.T @ found.information @ jacobian
        # Only the gradient is known, so the criterion comes by the trapezoidal rule.
        place, slope = self.visited[-1] if self.visited else (standard, gradient)
        criterion = self.least + (slope + gradient) @ (standard - place) / 2
        if criterion <= self.least + ROUGHNESS:
            self.least = criterion
            self.visited.append((standard, gradient))
        chart = self._chart(standard, gradient)
        step, gain = newton_step(chart, gradient, chart.matrix(self._updated(working)))
        step /= max(self.summed @ step[0] / (noise * (1 - LEAST_NOISE_STEP)), 1.0)
        gain = gain * (gain > ROUGHNESS) if noise > NO_NOISE else nothing
        return _Point(np.array([criterion])), step, gain

    def noise(self, parameters: Floats) -> tuple[Floats, Floats]:
        return np.full(1, ROUGHNESS), np.zeros(1)

    def project(self, parameters: Floats) -> Floats:
        size = self.covariances.size
        shares = self.covariances.project(parameters[:, :size])
        shares /= max(self.summed[:size] @ shares[0] / (1 - NO_NOISE / 2), 1.0)
        return np.hstack([shares, parameters[:, size:]])

    def _natural(self, standard: Floats) -> Floats:
        natural: Floats = (
            standard * (LOGISTIC_VARIANCE / (1 - self.summed @ standard)) ** self.powers
        )
        return natural

    def _updated(self, hessian: Floats) -> Floats:
        """By the rule of Broyden, Fletcher, Goldfarb and Shanno, with Powell's damping."""
        for step, change in np.diff(np.array(self.visited), axis=0):
            along = hessian @ step
            if (expected := step @ along) > 0:
                if (measured := step @ change) < 0.2 * expected:
                    change = along + (change - along) * 0.8 * expected / (expected - measured)
                hessian += np.outer(change, change) / (step @ change)
                hessian -= np.outer(along, along) / expected
        return hessian

    def _chart(self, parameters: Floats, gradient: Floats) -> Chart:
        size = self.covariances.size
        chart = self.covariances.chart(parameters[None, :size], gradient[None, :size])
        return chart.beside(parameters[None, size:])


def newton_step(chart: Chart, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
    """The step, and the fall that it promises. `hessian` is in the chart."""
    slope = chart.slope(gradient[None])
    step_of = partial(solve_free, (hessian + chart.bend)[None], -slope)
    step = step_of(inside(chart, slope, step_of))
    return chart.back(within_bounds(chart, step)), -np.vecdot(slope, step)
