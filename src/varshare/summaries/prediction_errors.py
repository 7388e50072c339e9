"""The errors of given predictions in a table: for each output, or for two rivals at once."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.levels import read_only
from varshare.data.scan import unit_of
from varshare.summaries.error_moments import ErrorMoments, squared_gains

# These do not share the outcome's unit.
OTHER_ROLES = ("x", "weights", "counts", "time")


class OutputErrors(NamedTuple):
    moments: list[ErrorMoments]
    """One for each column of `y`."""

    @staticmethod
    def of(batch: Batch, role: str, baseline: float | None) -> "OutputErrors":
        """`role` holds the predictions."""
        ys = batch.columns("y")
        unit = max(each for name, each in batch.units.items() if name not in OTHER_ROLES)
        rows = zip(ys, batch.columns(role), baselines(batch, baseline, len(ys)), strict=True)
        weights, squared, moments = batch.case_weights, batch.squared_weights, []
        for y, p, b in rows:
            if len(ys) > 1:  # Outputs share no unit.
                unit = max(unit_of(column) for column in (y, p, b) if column is not None)
            moments.append(
                ErrorMoments.of(
                    y, p, weights, unit, detailed=True, squared_weights=squared, baseline=b
                )
            )
        return OutputErrors(moments)


class PairedErrors(NamedTuple):
    """Of the predictions in the roles `a` and `b`, for one output."""

    a: ErrorMoments
    b: ErrorMoments
    squared_gains: float
    """In the fourth power of their common unit."""

    @staticmethod
    def of(batch: Batch, baseline: float | None) -> "PairedErrors":
        a, b = (OutputErrors.of(batch, role, baseline).moments[0] for role in "ab")
        y, first, second = map(batch.column, "yab")
        gains = squared_gains(y, first, second, batch.squared_weights, 1 / (a.unit or 1.0))
        return PairedErrors(a, b, gains)

    def merge(self, other: "PairedErrors") -> "PairedErrors":
        a, b = self.a.merge(other.a), self.b.merge(other.b)
        gains = (p.squared_gains * (p.a.unit / (a.unit or 1.0)) ** 4 for p in (self, other))
        return PairedErrors(a, b, sum(gains))


def baselines(batch: Batch, constant: float | None, outputs: int) -> list[Floats | None]:
    """For each output: the role `baseline`, or else the constant, or else None for the mean."""
    if "baseline" not in batch.numbers:
        return [None if constant is None else read_only(np.full(batch.rows, constant))] * outputs
    columns: list[Floats | None] = [*batch.columns("baseline")]
    return columns * (outputs // len(columns))
