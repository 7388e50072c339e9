"""Before any data: the power of the F test, the interval to expect, and the rows that they need."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from varshare.inference.interval import Interval
from varshare.inference.share import ShareVariance, share_interval

MOST_ROWS = 10**10
# Of Gauss and Hermite's rule. Further ones would lie where a probability rounds to 1.
NODES = 20


class Study(NamedTuple):
    """A linear model with an intercept, on independent rows with normal noise of one variance."""

    share: float
    predictors: int

    @property
    def f_squared(self) -> float:
        """Cohen's effect size."""
        return self.share / (1 - self.share)

    def power(self, n: int, alpha: float) -> float:
        """Of the F test, where the predictors' values are fixed (Cohen 1988)."""
        return float(self._power_at(self.f_squared * n, n, alpha))

    def power_when_sampled(self, n: int, alpha: float) -> float:
        """For normal predictors, under which the noncentrality is f² times a χ² on n − 1."""
        deviates, weights = special.roots_hermitenorm(NODES)
        squares = special.chdtri(n - 1, special.ndtr(deviates))
        return float(
            np.average(self._power_at(self.f_squared * squares, n, alpha), weights=weights)
        )

    def interval(self, n: int, confidence_level: float) -> Interval:
        """What `fit` gives for a sample that has the share, and the moments of normal rows."""
        variance = ShareVariance.normal(float(n), self.predictors / (n - 1))
        return share_interval(self.share, variance, confidence_level)

    def fewest_rows(self, suffice: Callable[[int], bool]) -> int | None:
        """None where even `MOST_ROWS` do not."""
        low = high = self.predictors + 2
        while not suffice(high):
            if high == MOST_ROWS:
                return None
            low, high = high + 1, min(2 * high, MOST_ROWS)
        return low + bisect_left(range(low, high), True, key=suffice)

    def _power_at(self, noncentrality: Any, n: int, alpha: float) -> Any:
        k, rest = self.predictors, n - self.predictors - 1
        critical, mean = special.fdtri(k, rest, 1 - alpha), k + noncentrality
        missed = special.ncfdtr(k, rest, noncentrality, critical)
        # SciPy's series gives NaN where it underflows, or for a vast noncentrality. Patnaik's
        # scaled central χ² is as good as exact in both.
        patnaik = special.fdtr(mean**2 / (mean + noncentrality), rest, critical * k / mean)
        return 1 - np.where(np.isnan(missed), patnaik, missed)
