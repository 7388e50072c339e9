"""A simulated population, and the pieces from which one is put together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# A population's variances come from one draw of this size, good to about 0.001 of a share.
CENSUS_ROWS = 400_000
CENSUS_CHUNK = 20_000


def normal_noise(rng, x, mean):
    return rng.standard_normal(len(mean))


def yes_or_no(rng, x, mean):
    return rng.binomial(1, mean) - mean


def poisson(rng, x, mean):
    return rng.poisson(mean) - mean


def student(degrees):
    return lambda rng, x, mean: rng.standard_t(degrees, len(mean))


def skewed(shape):
    return lambda rng, x, mean: rng.gamma(shape, size=len(mean)) - shape


def spread(size):
    """Normal noise whose standard deviation is `size(*x)`."""
    return lambda rng, x, mean: size(*x) * rng.standard_normal(len(mean))


@dataclass(frozen=True)
class Population:
    """Y = mean(*X) + noise. The noise is scaled to give `share`, or left as drawn if that is None.

    `predictors(rng, rows)` lists the columns. The first `categories` of them are group codes.
    """

    name: str
    rows: int
    share: float | None
    predictors: Callable
    mean: Callable
    noise: Callable = normal_noise
    categories: int = 0

    @cached_property
    def _signal_and_noise(self):
        rng = np.random.default_rng(2718)
        means, noises = [], []
        for _ in range(CENSUS_ROWS // CENSUS_CHUNK):
            x = self.predictors(rng, CENSUS_CHUNK)
            means.append(self.mean(*x))
            noises.append(self.noise(rng, x, means[-1]))
        return np.var(means), np.mean(np.square(noises))

    @property
    def truth(self):
        if self.share is not None:
            return self.share
        signal, noise = self._signal_and_noise
        return signal / (signal + noise)

    def sample(self, rng, rows=None):
        """The predictors by name, the outcome, and E[Y|X] at each row."""
        x = self.predictors(rng, rows or self.rows)
        mean = self.mean(*x)
        errors = self.noise(rng, x, mean)
        if self.share:
            signal, noise = self._signal_and_noise
            errors = errors * np.sqrt(signal / noise * (1 - self.share) / self.share)
        columns = {
            f"x{j}": np.char.add("level ", column.astype(str)) if j < self.categories else column
            for j, column in enumerate(x)
        }
        return columns, mean + errors, mean


def uniform(width, low=0.0, high=1.0):
    return lambda rng, rows: list(rng.uniform(low, high, (width, rows)))


def normal(width, correlation=0.0):
    def draw(rng, rows):
        own, shared = rng.standard_normal((width, rows)), rng.standard_normal(rows)
        return list(np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared)

    return draw


def whole_numbers(width, levels, decay=0.0):
    """Values from 0 to levels − 1, where value k is (k + 1)^decay times rarer than 0."""
    odds = np.arange(1.0, levels + 1) ** -decay
    return lambda rng, rows: list(rng.choice(levels, (width, rows), p=odds / odds.sum()))


def drawn(width, distribution, *parameters):
    """Independent columns from the named method of NumPy's generator."""
    return lambda rng, rows: list(getattr(rng, distribution)(*parameters, size=(width, rows)))


def embedding(width, factors, blur):
    """Many columns that mix a few hidden factors."""
    loadings = np.random.default_rng(width).standard_normal((width, factors)) / np.sqrt(factors)
    return lambda rng, rows: list(
        loadings @ rng.standard_normal((factors, rows)) + blur * rng.standard_normal((width, rows))
    )


def together(*parts):
    return lambda rng, rows: [column for part in parts for column in part(rng, rows)]


def effects(count, seed=0):
    """Normal coefficients that are the same in every sample."""
    return np.random.default_rng([count, seed]).standard_normal(count)


def direction(x, seed=0):
    """The columns projected on a fixed, random unit vector."""
    vector = effects(len(x), seed)
    return vector / np.linalg.norm(vector) @ np.array(x)


def nothing(*x):
    return np.zeros(len(x[0]))
