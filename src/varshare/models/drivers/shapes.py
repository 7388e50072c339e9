"""Which way a predictor moves the outcome, read from its curve in the best additive fit.

Partial dependence would ask the fit about rows that cannot occur, as where two columns are one.
"""

from typing import Literal, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.drivers.effects import Effects
from varshare.models.smoother.sample import calendar
from varshare.models.smoother.sample.columns import Columns
from varshare.models.smoother.sample.drawing import Sample
from varshare.models.smoother.traces import TELLING, Trace

MOST_LEVELS = 30
# A curve turns if it comes back by this part of its range.
TURN = 0.25
# A cycle is named in place of the trend, or of another cycle, if it holds this much more.
FINER = 1.2

Kind = Literal["rises", "falls", "peaks", "dips", "wavers", "levels", "gaps", "cycle"]


class Shape(NamedTuple):
    variance: float
    """The part of the curve's variance that this description speaks of."""
    kind: Kind
    size: float
    highest: float
    lowest: float
    """The values of the column, or its codes, at which the curve is highest and lowest."""
    trace: Trace
    """The curve along whatever the description speaks of."""


def shape_of(sample: Sample, effects: Effects, player: int, columns: Columns, column: int) -> Shape:
    """Along one of the player's columns, in the outcome's units. `columns` are the curve's rows."""
    sd, curve = float(sample.encoder.encoding.outcome.sd[0, 0]), effects.curves[player]
    own, weight = columns.values_of(column), sample.data.weight[: len(curve)]
    curve = curve * np.sign(sd)
    if column >= len(columns.numbers):
        shape = _by_level(Trace.of(column, own, curve, weight))
    else:
        # Alone, the curve would ripple at an edge, or where values have effects of their own.
        partial_residual = curve + effects.leftover * np.sign(sd)
        trace = Trace.of(column, own, partial_residual, weight)
        shape = _along(trace.pooled().smoothed(effects.error_of_mean))
        for cycle, place in calendar.dials(own).items() if sample.columns.is_date[column] else ():
            rival = _along(Trace.of(column, place(own), curve, weight)._replace(cycle=cycle))
            shape = rival if rival.variance > FINER * shape.variance else shape
    trace, unit = shape.trace, abs(sd)
    at_gap = None if trace.at_gap is None else unit * trace.at_gap
    trace = trace._replace(heights=unit * trace.heights, at_gap=at_gap)
    return shape._replace(size=unit * shape.size, trace=trace)


def _by_level(trace: Trace) -> Shape:
    """Rare levels are passed over, since theirs would be the extremes by chance."""
    _, codes, heights, sizes, *_ = trace
    common = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
    common = common[sizes[common] >= min(sizes[common[:2]].min(), 1 / 100)]
    if len(common) > 2:  # A few gaps are no level to speak of.
        common = common[(codes[common] > 0) | (sizes[common] >= 1 / 10)]
    common = np.append(common, np.flatnonzero(sizes * heights**2 > TELLING * trace.variance))
    top, bottom = common[heights[common].argmax()], common[heights[common].argmin()]
    kept = (heights[bottom] <= heights) & (heights <= heights[top])
    shown = trace._replace(values=codes[kept], heights=heights[kept], sizes=sizes[kept])
    size = heights[top] - heights[bottom]
    return Shape(trace.variance, "levels", size, codes[top], codes[bottom], shown)


def _along(trace: Trace) -> Shape:
    heights, known = trace.heights, float(trace.sizes.sum())
    if trace.at_gap is not None:
        step = trace.at_gap - trace.mean
        if (between := known * (1 - known) * step**2) >= trace.variance:
            return Shape(between, "gaps", step, np.nan, np.nan, trace)
    kind, size = "cycle" if trace.cycle else _kind(heights), float(np.ptp(heights))
    if kind in ("rises", "falls"):
        size = abs(_low_end(heights[::-1], trace.sizes[::-1]) - _low_end(heights, trace.sizes))
    highest, lowest = trace.values[[heights.argmax(), heights.argmin()]].tolist()
    return Shape(trace.variance, kind, size, highest, lowest, trace)


def _low_end(heights: Floats, sizes: Floats) -> float:
    """The mean height in the first tenth of the rows. The last value, a flag's other, has none."""
    kept = slice(max(len(sizes) - 1, 1))
    within = np.clip(sizes.sum() / 10 - (sizes.cumsum() - sizes), 0, sizes)
    return float(np.average(heights[kept], weights=within[kept]))


def _kind(curve: Floats) -> Kind:
    slack = TURN * np.ptp(curve)

    def climbs(values: Floats) -> bool:
        return bool((np.maximum.accumulate(values) - values).max() <= slack)

    def has_one_peak(values: Floats) -> bool:
        top = int(values.argmax())
        return climbs(values[: top + 1]) and climbs(-values[top:])

    if climbs(curve) or climbs(-curve):
        return "rises" if curve[-1] >= curve[0] else "falls"
    return "peaks" if has_one_peak(curve) else "dips" if has_one_peak(-curve) else "wavers"
