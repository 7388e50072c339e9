"""Maximise the restricted likelihood: Fisher scoring from afar, and Newton's method close by."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.models.mixed.blocks import ReducedColumns
from varshare.models.mixed.covariances import Chart
from varshare.models.mixed.design import MixedDesign
from varshare.models.mixed.likelihood import Likelihood, evaluate
from varshare.models.mixed.search import ROUNDING, climb, inside, solve_free, within_bounds

MOST_EVALUATIONS = 200
# Scoring is exact in a balanced design and safe from afar. Newton's method takes over this close.
NEAR = 1.0
# No step cuts the residual variance to less than this part, since it cannot come back from 0.
LEAST_RESIDUAL_STEP = 0.01
# Where the factors can fit every row, the maximum may lie at no residual, where γ is infinite. The
# information on the residual's logarithm vanishes on the way, and at this floor the search ends.
LEAST_INFORMATION, UNUSABLE_GAIN = 1e-9, 1e-7


class ScoringStep(NamedTuple):
    step: Floats
    """The new variances are γ·residual + step, in multiples of the present residual variance."""
    residual: Floats
    held: Mask
    """Whether the residual would have fallen further."""
    genuine: Floats
    """The part of the residual variance that is not the ridge's or the floor's doing."""


class Maximum(NamedTuple):
    ratios: Floats
    squares: Floats
    """y′Py at `ratios`."""
    evaluated: Floats
    """The ratios at `point`, a negligible step from `ratios`."""
    point: Likelihood
    converged: Mask


class _Restricted:
    """The `Objective` of REML."""

    def __init__(self, design: MixedDesign, columns: ReducedColumns) -> None:
        self.design, self.columns = design, columns
        self.project = design.layout.covariances.project
        self.largest = design.sizes.max(axis=1) + design.degrees / min(design.layout.levels)

    def at(self, outcomes: Codes, ratios: Floats) -> tuple[Likelihood, Floats, Floats]:
        design, columns = self.design, self.columns
        if len(outcomes) < len(columns.means):
            design = design.take(outcomes)
            columns = ReducedColumns(*(each[outcomes] for each in columns))
        point = evaluate(design, columns, ratios)
        return point, *_step(design, np.broadcast_to(ratios, point.traces.shape), point)

    def noise(self, ratios: Floats) -> tuple[Floats, Floats]:
        # Large ratios mean that y′Py is a small difference of large sums.
        noise = ROUNDING * self.design.degrees * (1 + ratios.max(axis=1) * self.largest)
        return noise, noise**2 / self.design.degrees


def maximise(design: MixedDesign, columns: ReducedColumns) -> Maximum:
    start = design.layout.covariances.start
    objective = _Restricted(design, columns)
    last, ratios, point, converged = climb(objective, start, len(columns.means), MOST_EVALUATIONS)
    change = np.vecdot(point.gradient - point.traces, last - ratios) / design.degrees
    return Maximum(last, point.squares * (1 + change), ratios, point, converged)


def in_chart(point: Likelihood, chart: Chart, bent: bool = False) -> Likelihood:
    """The derivatives in the chart's coordinates."""
    if chart.basis is None:
        return point
    return point._replace(
        traces=chart.slope(point.traces),
        gradient=chart.slope(point.gradient),
        expected=chart.matrix(point.expected) + bent * chart.bend,
        hessian=chart.matrix(point.hessian) + bent * chart.bend,
    )


def without_ridge(design: MixedDesign, maximum: Maximum, chart: Chart) -> Floats:
    """The residual's variance once it has given back what the ridge lent it, then the chart's."""
    free, point = (chart.origin > 0) | ~chart.is_variance, in_chart(maximum.point, chart, True)
    genuine = scoring_step(design, point, free & chart.movable).genuine[:, None]
    # The factors take up what the residual drops. Beside a vanished one, that is mere rounding.
    taken_up = solve_free(point.expected, point.traces, free & chart.movable)
    taken_up -= chart.coordinates(maximum.evaluated)
    ratios = chart.origin + np.where(genuine > 0.5, taken_up * (1 - genuine), 0.0)
    # A variance at its bound stays exactly there, whatever the rounding.
    ratios = np.where(chart.is_variance & (chart.origin > 0), np.maximum(ratios, 0.0), 0.0)
    variances: Floats = np.hstack([genuine, ratios]) * (maximum.squares / design.degrees)[:, None]
    return variances


def scoring_step(design: MixedDesign, point: Likelihood, free: Mask) -> ScoringStep:
    """Fisher scoring in the variances themselves, over the free ratios and the residual."""
    alone, along = (solve_free(point.expected, v, free) for v in (-point.gradient, point.traces))
    information = np.maximum(design.degrees - np.vecdot(point.traces, along), ROUNDING)
    ridge = design.ridge * design.degrees / point.squares
    wanted = 1 - np.vecdot(point.traces, alone) / np.maximum(information, ridge)
    least = np.clip(np.sqrt(LEAST_INFORMATION / information), LEAST_RESIDUAL_STEP, 1.0)
    residual = np.maximum(wanted, least)
    step = alone - along * (residual - 1)[:, None]
    vanished = information < np.maximum(2 * LEAST_INFORMATION, 1.1 * ridge)
    return ScoringStep(
        step, residual, wanted < least, np.where(vanished, 0.0, 1 - ridge / information)
    )


def _step(design: MixedDesign, ratios: Floats, point: Likelihood) -> tuple[Floats, Floats]:
    """The next change in γ, and the fall in the criterion that a scoring step would promise."""
    chart = design.layout.covariances.chart(ratios, point.gradient)
    point = in_chart(point, chart, bent=True)
    free = inside(chart, point.gradient, lambda free: scoring_step(design, point, free).step)
    scoring = scoring_step(design, point, free)
    gain = -np.vecdot(point.gradient, scoring.step)
    newton = solve_free(point.hessian, -point.gradient, free)
    outward = (newton < 0) & (chart.origin == 0) & chart.is_variance
    trusted = (np.isfinite(newton) & ~outward).all(axis=1) & (gain < NEAR) & ~scoring.held
    step = np.where(trusted[:, None], newton, scoring.step / scoring.residual[:, None])
    step = chart.back(within_bounds(chart, step))
    # A residual that is held at its floor keeps a small slope that no step can use.
    return step, np.where(scoring.held & (scoring.genuine == 0) & (gain < UNUSABLE_GAIN), 0.0, gain)
