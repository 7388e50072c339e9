"""Whether the rows of a screen look like a series, going by a few of its outcomes."""

from dataclasses import replace

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.data.levels import read_only, row_codes
from varshare.inference.runs import count_runs
from varshare.inference.serial import (
    FALSE_ALARMS,
    MOST_FITS,
    WINDOW_ROWS,
    centred_within,
    is_serial_in_order,
    serial_score,
)
from varshare.models.linear.orthonormal import orthonormal_columns
from varshare.summaries.scale import from_first

# The rows may be sorted by any outcome, but only so many are looked at.
MOST_SORT_KEYS = 256


def serial_outcome(
    outcomes: Floats, predictors: Batch, usable: Codes, by_groups: bool
) -> int | None:
    """The first of a few `usable` outcomes, taken evenly, whose residuals are serial."""
    chosen = usable[:: -(-len(usable) // MOST_FITS)] if len(usable) else usable
    for column in chosen.tolist():
        rows = np.flatnonzero(~np.isnan(outcomes[:WINDOW_ROWS, column]))
        if not len(rows):
            continue
        (y,) = from_first(outcomes[rows, column][None])
        if serial_score(y, FALSE_ALARMS / len(chosen)) <= 1:
            continue
        window = predictors.take(rows)
        residuals = _residuals(y, window, by_groups)
        keys = [read_only(y), read_only(outcomes[rows, :MOST_SORT_KEYS])]
        window = replace(window, numbers=window.numbers | {"y": keys})
        if is_serial_in_order(window, residuals[None]) and not count_runs(residuals, y):
            return int(column)
    return None


def _residuals(y: Floats, window: Batch, by_groups: bool) -> Floats:
    if by_groups:
        return centred_within(y, row_codes([column.codes for column in window.groups["x"]]))
    numbers = {"x": window.numbers["x"]} if "x" in window.numbers else {}
    columns = orthonormal_columns(replace(window, numbers=numbers), "x")
    residuals: Floats = y - y.mean() - columns @ y @ columns
    return residuals
