"""Axes that suit the values on them."""

import math
from dataclasses import replace

import numpy as np

from varshare.arrays import Floats
from varshare.present import words
from varshare.present.charts.description import Axis

# A tail is long if nine rows in ten would crowd into this part of a plain axis.
CROWDED = 1 / 3
# Over less than this ratio, a log scale looks like a plain one, and has too few round ticks.
LEAST_RATIO = 20


def predictor_axis(axis: Axis, values: Floats) -> Axis:
    """On a log scale where a long tail would crowd the other rows into a corner, and with no
    ticks between whole numbers."""
    known = values[~np.isnan(values)]
    if axis.scale == "number" and (known == known.round()).all():
        return _logged(axis, values) or replace(axis, scale="whole")
    return _logged(axis, values) or axis


def _logged(axis: Axis, values: Floats) -> Axis | None:
    positive = values[values > 0]
    if axis.scale != "number" or not len(positive) or (values < 0).any():
        return None
    low, usual, most, high = np.quantile(positive, [0, 0.05, 0.9, 1])
    if most > CROWDED * high or high < LEAST_RATIO * usual:
        return None
    has_zeros = low > np.nanmin(values)
    linear_below = 10.0 ** math.floor(math.log10(usual)) if has_zeros else None
    return replace(axis, scale="log", linear_below=linear_below)


def is_zero_or_one(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def outcome_axis(axis: Axis, read_as: str, values: Floats) -> Axis:
    """The mean of a yes/no outcome is a rate, and is shown as a percentage."""
    if axis.scale != "number" or not is_zero_or_one(values):
        return axis
    return Axis(f"{axis.label} = {words.positive_label(read_as) or 1}", "share")


def is_rate(outcome: Axis) -> bool:
    return outcome.scale == "share"
