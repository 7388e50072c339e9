"""Populations that must be integrated: a distribution of X, or a joint density."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy.integrate import quad

from varshare.errors import VarshareError
from varshare.estimators.exact.population import Diverges, Given, number_from

# The relative error aimed at, and the most that is accepted where a jump keeps it out of reach.
AIM, ACCEPTED = 1e-11, 1e-4
MOST_PIECES = 100
# Tails are followed outwards in stretches of a thousandth the probability, at most down to 1e-90.
STRETCH, MOST_STRETCHES, FEWEST_STRETCHES = math.log(1000), 30, 4
# A discrete tail is summed in stretches that double, up to this many values in one.
LONGEST_RUN = 1 << 18
# Stretches of a tail that shrink more slowly than this are taken to have no finite sum.
SLOWEST_DECAY = 0.98
DENSITY_TOLERANCE = 1e-4


def _integral(function: Callable[[float], float], low: float, high: float, size: float) -> float:
    value, error, _, *trouble = quad(
        function, low, high, epsabs=AIM * size, epsrel=AIM, limit=MOST_PIECES, full_output=True
    )
    # QUADPACK's extrapolation gives a divergent integral a finite value, of the wrong sign.
    doubtful = trouble and error > ACCEPTED * max(abs(value), size)
    if doubtful or not math.isfinite(value) or (value < 0 and not size):
        raise Diverges
    return float(value)


def _sum_outwards(stretches: Iterator[tuple[float, bool]], size: float) -> float:
    """Each stretch comes with whether so little probability lies beyond that it may be the last."""
    total = last = before = 0.0
    for stretch, far in stretches:
        total, last, before = total + stretch, stretch, last
        if not math.isfinite(total):
            raise Diverges
        if far and abs(last) <= AIM * max(abs(total), size):
            return total
    if not abs(last) < SLOWEST_DECAY * abs(before):
        raise Diverges
    return total + last * last / (before - last)


class Conditional:
    """A SciPy distribution for X, with Y's mean and variance at each x."""

    method = "Integration over the distribution of X, with Y's mean and variance at each x."

    def __init__(self, distribution: Any, mean: Any, variance: Any) -> None:
        self.distribution, self.mean, self.variance = distribution, mean, variance
        names = ("icdf", "iccdf") if hasattr(distribution, "icdf") else ("ppf", "isf")
        try:
            self.quantiles = [getattr(distribution, name) for name in names]
            self.median = float(self.quantiles[0](0.5))
        except (AttributeError, TypeError):
            self.median = math.nan
        if math.isnan(self.median):
            raise VarshareError(
                "x must be a SciPy distribution of one variable with valid parameters, such as "
                "scipy.stats.uniform(0, 10). For a joint density, pass density= too."
            )
        self.discrete = hasattr(distribution, "pmf") and distribution.pmf(self.median) > 0
        self._at: dict[tuple[int, float], Given] = {}

    def given(self, x: float) -> Given:
        variance = number_from(self.variance, x, "variance")
        if variance < 0:
            raise VarshareError(f"variance gives {variance:g} at x = {x:g}, but none is negative.")
        return Given(x, number_from(self.mean, x, "mean"), variance)

    def average(self, quantity: Callable[[Given], float], size: float = 0.0) -> float:
        stretches = self._runs if self.discrete else self._stretches
        return sum(_sum_outwards(stretches(quantity, side, size), size) for side in (0, 1))

    def _stretches(
        self, quantity: Callable[[Given], float], side: int, size: float
    ) -> Iterator[tuple[float, bool]]:
        """Integrate over the log of the tail's probability, so that X's scale does not matter."""

        def integrand(depth: float) -> float:
            chance = math.exp(-depth) / 2
            if (side, depth) not in self._at:
                self._at[side, depth] = self.given(float(self.quantiles[side](chance)))
            return chance * quantity(self._at[side, depth])

        reached = size
        for index in range(MOST_STRETCHES):
            if not math.isfinite(self.quantiles[side](math.exp(-(index + 1) * STRETCH) / 2)):
                return  # The distribution knows its tail no further.
            stretch = _integral(integrand, index * STRETCH, (index + 1) * STRETCH, reached)
            reached += abs(stretch)
            yield stretch, index + 1 >= FEWEST_STRETCHES

    def _runs(
        self, quantity: Callable[[Given], float], side: int, size: float
    ) -> Iterator[tuple[float, bool]]:
        distribution, sign = self.distribution, 2 * side - 1
        listed = getattr(getattr(distribution, "dist", distribution), "xk", None)
        if listed is not None:  # Made from its values, which need not be whole numbers.
            listed = listed + (distribution.support()[0] - listed[0])
        start, length, seen = side, 16, 0.0
        while length <= LONGEST_RUN:
            x = self.median + sign * np.arange(start, start + length)
            if listed is not None:
                x = listed[(listed > self.median) == side]
            chances = distribution.pmf(x)
            values = zip(x[chances > 0].tolist(), chances[chances > 0].tolist(), strict=True)
            run = math.fsum(chance * quantity(self.given(value)) for value, chance in values)
            seen += chances.sum()
            far = listed is not None or chances.sum() <= AIM * seen
            yield run, far
            if listed is not None:
                yield 0.0, True
            start, length = start + length, start + length
        if chances.sum() > ACCEPTED:
            raise VarshareError(
                f"X spreads over more than {2 * LONGEST_RUN:,} whole numbers, too many to sum. "
                "Use a continuous distribution, or simulate."
            )

    def typical(self, count: int) -> Sequence[Given]:
        values = np.unique(self.quantiles[0]((np.arange(count) + 0.5) / count))
        return [self.given(x) for x in values.tolist()]


class JointDensity:
    """density(x, y), within limits for x, and limits for y that may depend on x."""

    method = "Numerical integration of the joint density."

    def __init__(self, density: Callable[[float, float], float], x: Any, y: Any) -> None:
        if not callable(density):
            raise VarshareError("density must be a function of x and y.")
        self.density, self.x, self.y = density, _limits("x", x), _limits("y", y)
        self._at: dict[float, tuple[float, Given]] = {}
        self.whole = 1.0
        self.whole = self.average(lambda given: 1.0)
        if abs(self.whole - 1) > DENSITY_TOLERANCE:
            raise VarshareError(
                f"The density integrates to {self.whole:.6g}, not 1. Check its constant. If it is "
                "narrow, give limits x= and y= that lie close around it, so that it is not missed."
            )

    def _slice(self, x: float) -> tuple[float, Given]:
        @cache
        def density(y: float) -> float:
            value = self.density(x, y)
            if not isinstance(value, float) or not value >= 0:
                value = number_from(value, (x, y), "density")
                if value < 0:
                    raise VarshareError(f"density is negative at ({x:g}, {y:g}). Check its limits.")
            return value

        low, high = (number_from(limit, x, "A limit in y") for limit in self.y)
        integral = partial(_integral, low=low, high=max(low, high))
        if not (mass := integral(density, size=0.0)):
            return 0.0, Given(x, 0.0, 0.0)
        size = math.sqrt(integral(lambda y: y * y * density(y), size=0.0) * mass)
        mean = integral(lambda y: y * density(y), size=size) / mass
        variance = integral(lambda y: (y - mean) ** 2 * density(y), size=0.0) / mass
        return mass, Given(x, mean, variance)

    def average(self, quantity: Callable[[Given], float], size: float = 0.0) -> float:
        def integrand(x: float) -> float:
            if x not in self._at:
                self._at[x] = self._slice(x)
            mass, given = self._at[x]
            return mass and mass * quantity(given)

        return _integral(integrand, *self.x, size) / self.whole

    def typical(self, count: int) -> Sequence[Given]:
        """Chosen among the values that the integration visited."""
        slices = [self._at[x] for x in sorted(self._at) if self._at[x][0]]
        steps = [(b.x - a.x) * min(p, q) for (p, a), (q, b) in pairwise(slices)]
        below = np.cumsum([0.0, *steps])
        chosen = np.searchsorted(below, below[-1] * (np.arange(count) + 0.5) / count)
        return [slices[index][1] for index in np.unique(chosen)]


def _limits(name: str, given: Any) -> tuple[Any, Any]:
    limits = (-math.inf, math.inf) if given is None else given
    if isinstance(limits, tuple | list) and len(limits) == 2:
        fixed = [limit for limit in limits if isinstance(limit, Real)]
        varying = sum(map(callable, limits)) if name == "y" else 0
        if len(fixed) + varying == 2 and (varying or fixed[0] < fixed[1]):
            return limits[0], limits[1]
    raise VarshareError(
        f"With a density, {name} must be a pair of limits (low, high), and may be infinite. "
        "Those of y may be functions of x."
    )
