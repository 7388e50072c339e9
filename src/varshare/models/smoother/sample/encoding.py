"""Puts features in an order, units and signs that owe nothing to the input's.

All that follows is deterministic, so the order of rows and columns, units and labels cannot move
the answer.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.levels import varies_within
from varshare.models.smoother.predictors import Predictors
from varshare.models.smoother.sample.columns import Columns

# Standard deviations. Only a row outside the sample can lie further out.
FURTHEST = 1e30


class Standardiser(NamedTuple):
    """Centres each row of a matrix on its median, which a gap gets too, in any units."""

    median: Floats
    sd: Floats

    @staticmethod
    def fit(values: Floats) -> "Standardiser":
        median, sd = np.zeros((len(values), 1)), np.ones((len(values), 1))
        for place, row in enumerate(values):
            halves = np.sort(row / 2)  # Halves cannot overflow, and NaN is sorted last.
            halves = halves[: halves.searchsorted(np.nan)]
            if len(halves):
                median[place] = halves[len(halves) // 2] + halves[(len(halves) - 1) // 2]
            if len(halves) and (reach := halves[-1] - halves[0]) > 0:
                sd[place] = ((halves - median[place] / 2) / reach).std() * 2 * reach
        return Standardiser(median, sd)

    def __call__(self, values: Floats) -> Floats:
        """In single precision, which also drops the digits in which two choices of unit differ."""
        standardised = np.subtract(values, self.median, order="C")
        standardised /= self.sd
        np.clip(standardised, -FURTHEST, FURTHEST, out=standardised)
        standardised[np.isnan(standardised)] = 0.0
        return standardised.astype(np.float32)

    def restored(self, standardised: Floats) -> Floats:
        """The inverse, for a standardiser of one row."""
        return self.median[0, 0] + self.sd[0, 0] * standardised  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Encoding:
    outcome: Standardiser
    numeric: Codes
    """The numbers that vary, the most correlated with the outcome first."""
    numbers: Standardiser
    categorical: Codes
    levels: list[Codes]
    """For each of those categories, the level of each code. The last entry is for new codes."""

    @staticmethod
    def fit(
        features: Columns, outcome: Floats, cluster: Codes | None = None
    ) -> tuple["Encoding", Floats]:
        """Also gives each row a key, by which rows sort in the same way however they came.

        Levels that lie within one cluster are merged, since their effects and its own are one.
        """
        scale, numbers = Standardiser.fit(outcome[None]), Standardiser.fit(features.numbers)
        y, standardised = scale(outcome[None])[0].astype(float), numbers(features.numbers)
        y -= y.mean()
        if np.mean(y * y * y) < -1e-9:
            scale, y = Standardiser(scale.median, -scale.sd), -y
        links, key = np.zeros(len(standardised)), y.copy()
        for place, row in enumerate(standardised):
            values = row.astype(float)
            links[place] = values @ y / len(y)
            key += 1e-3 * values * (links[place] + values / 97)
        numeric = np.argsort(-np.abs(links), kind="stable")
        numeric = numeric[np.ptp(standardised, axis=1)[numeric] > 0]
        signs = np.where(links < -1e-9, -1.0, 1.0)[:, None]

        sizes = [np.bincount(codes) for codes in features.codes]
        pairs = zip(features.codes, sizes, strict=True)
        means = [np.bincount(codes, key) / np.maximum(size, 1) for codes, size in pairs]
        strengths = np.array([size @ mean**2 for size, mean in zip(sizes, means, strict=True)])
        categorical = [c for c in np.argsort(-strengths) if np.count_nonzero(sizes[c]) > 1]
        levels = []
        for c in categorical:
            kept = sizes[c] > 0 if cluster is None else varies_within(features.codes[c], cluster)
            level = np.minimum(np.lexsort([means[c], -sizes[c], ~kept]).argsort(), kept.sum())
            levels.append(np.append(np.where(sizes[c] > 0, level, -1), -1))
            key += 1e-5 * (means[c] + np.sqrt(sizes[c] / len(y)))[features.codes[c]]
        numbers = Standardiser(numbers.median[numeric], (numbers.sd * signs)[numeric])
        return Encoding(scale, numeric, numbers, np.array(categorical, np.int64), levels), key

    def y(self, outcome: Floats) -> Floats:
        return self.outcome(outcome[None])[0].astype(float)  # type: ignore[no-any-return]

    def __call__(self, features: Columns) -> Predictors:
        pairs = zip(self.categorical, self.levels, strict=True)
        levels = [level.take(features.codes[place], mode="clip") for place, level in pairs]
        numbers = self.numbers(features.numbers[self.numeric])
        return Predictors(numbers, np.array(levels, np.int64).reshape(-1, numbers.shape[1]))
