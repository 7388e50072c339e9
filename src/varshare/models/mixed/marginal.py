"""The peak of a logistic mixed model's likelihood, and its curvature there.

The search runs in standardised parameters: γ over the latent value's variance about Xβ, and β over
the root of that. In these the likelihood is nearly quadratic, and an infinite variance lies at a
finite distance, where the shares add up to 1.
"""

from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from varshare.arrays import Codes, Floats
from varshare.models.mixed.blocks import BlockTerms
from varshare.models.mixed.covariances import Chart
from varshare.models.mixed.fixed_point import Unsettled
from varshare.models.mixed.laplace import LOGISTIC_VARIANCE, Approximation, LogisticModel
from varshare.models.mixed.search import climb, inside, solve_free, within_bounds

# The last steps, whose changes of gradient correct the working model's information.
REMEMBERED = 12
# The Hessian comes from changes of the gradient over this many standard errors.
NUDGE = 0.03
# No step cuts the logistic noise's share to less than this part of itself.
LEAST_NOISE_STEP = 0.3
# A search whose noise falls below the first share is on its way to none. Below the second,
# Laplace's approximation has false peaks, and a level's effects are far from normal given its rows.
NO_NOISE, LITTLE_NOISE = 1e-3, 0.1
# What the modes' tolerance leaves uncertain in the criterion, and in a promised fall.
ROUGHNESS, IDLE_GAIN = 1e-6, 1e-5
# The quadratures of the criterion and of its gradient differ, by as much for each row, and for
# this many more.
SOME_ROWS = 10_000
MOST_EVALUATIONS = 80


class NoPeak(Exception):
    def __init__(self, unbounded: bool) -> None:
        self.unbounded = unbounded
        """Whether the variances were running away."""


class Slope(NamedTuple):
    """The likelihood at some γ and β."""

    parameters: Floats
    found: Approximation
    fixed: BlockTerms
    chart: Chart
    working: Floats
    """The Hessian of the weighted linear model, in the chart."""

    def newton(self, hessian: Floats) -> tuple[Floats, Floats]:
        return _newton(self.chart, self.found.gradient, hessian)


class _Point(NamedTuple):
    criterion: Floats


class MarginalLikelihood:
    """The `Objective`: quasi-Newton steps, from the information of the weighted linear model."""

    def __init__(self, model: LogisticModel, fineness: int) -> None:
        self.model, self.fineness, self.covariances = model, fineness, model.layout.covariances
        fixed = np.zeros(len(model.layout.fixed))
        self.summed = np.append(self.covariances.start, fixed)
        """1 for each variance."""
        self.powers = np.append(np.ones(self.covariances.size), fixed + 0.5)
        self.visited: deque[tuple[Floats, Floats]] = deque(maxlen=REMEMBERED + 1)
        """Standardised parameters, and the gradient there."""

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
        found, fixed, working = self._evaluated(parameters)
        chart = self._chart(parameters, found.gradient)
        return Slope(parameters, found, fixed, chart, chart.matrix(working))

    def observed(self, slope: Slope) -> Floats:
        """The Hessian in the chart. At a bound it need not be positive: the working one serves."""
        nudges, chart = NUDGE / np.sqrt(slope.working.diagonal()), slope.chart
        base, gradient = slope.parameters, slope.found.gradient
        if chart.basis is not None:  # A covariance needs room to move without crossing the bound.
            base = base + chart.back(3 * nudges * chart.is_variance * (chart.origin[0] < nudges))
            gradient = self.model.approximation(base, self.fineness).gradient
        moved = base + chart.back(np.diag(nudges))
        gradients = np.array([self.model.approximation(p, self.fineness).gradient for p in moved])
        hessian: Floats = chart.slope(gradients - gradient) / nudges[:, None]
        hessian = (hessian + hessian.T) / 2
        positive = np.isfinite(solve_free(hessian[None], nudges[None], np.ones(1, bool))).all()
        return hessian if positive else slope.working

    def at(self, outcomes: Codes, parameters: Floats) -> tuple[_Point, Floats, Floats]:
        standard, nothing = parameters[0].copy(), np.full(1, np.nan)
        natural, noise = self._natural(standard), 1 - self.summed @ standard
        try:
            found, _, working = self._evaluated(natural)
        except Unsettled:
            return _Point(nothing.copy()), parameters * np.nan, nothing
        jacobian = np.diag((LOGISTIC_VARIANCE / noise) ** self.powers)
        jacobian += np.outer(self.powers * natural, self.summed) / noise
        self.visited.append((standard, gradient := found.gradient @ jacobian))
        chart, hessian = (
            self._chart(standard, gradient),
            self._updated(jacobian.T @ working @ jacobian),
        )
        step, gain = _newton(chart, gradient, chart.matrix(hessian))
        step /= max(self.summed @ step[0] / (noise * (1 - LEAST_NOISE_STEP)), 1.0)
        return _Point(np.array([found.criterion])), step, gain if noise > NO_NOISE else nothing

    def noise(self, parameters: Floats) -> tuple[Floats, Floats]:
        roughness = ROUGHNESS * (self.model.layout.rows + SOME_ROWS if self.fineness else 1)
        return np.full(1, roughness), np.full(1, IDLE_GAIN)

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

    def _evaluated(self, parameters: Floats) -> tuple[Approximation, BlockTerms, Floats]:
        found = self.model.approximation(parameters, self.fineness)
        fixed = self.model.fixed_terms(found.modes)
        return found, fixed, block_diag(found.terms.expected[0], 2 * fixed.products[0])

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


def _newton(chart: Chart, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
    """The step, and the fall that it promises. `hessian` is in the chart."""
    slope = chart.slope(gradient[None])
    step_of = partial(solve_free, (hessian + chart.bend)[None], -slope)
    step = step_of(inside(chart, slope, step_of))
    return chart.back(within_bounds(chart, step)), -np.vecdot(slope, step)
