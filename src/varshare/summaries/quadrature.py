"""A few weighted points that have the low moments of a column: its Gauss quadrature rule.

Rules merge by reducing their points together, so one pass gives the orthogonal polynomials of all
the rows, and never forms the sums of powers that would lose their digits.
"""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.terms.functions import Recurrence

# A polynomial this small beside the range of the values is 0 on all of them, but for rounding.
VANISHED = 1e-10


class GaussRule(NamedTuple):
    recurrence: Recurrence
    size: int
    """The points that it keeps, unless the column has fewer distinct values."""

    @staticmethod
    def of(values: Floats, weights: Floats | None, size: int, origin: float = 0.0) -> "GaussRule":
        """By Lanczos's method. The values are distances from the `origin`."""
        x = values - values[0]
        rows = float(len(x) if weights is None else weights.sum())
        reach = max(x.max(), -x.min()) or 1.0
        x /= reach
        basis, diagonal, beside = np.empty((size, len(x))), [], list[float]()
        basis[0] = rows**-0.5 if weights is None else np.sqrt(weights / rows)
        for k in range(1, size + 1):
            following = x * basis[k - 1]
            along = np.einsum("kr,r->k", basis[:k], following)
            diagonal.append(along[-1])
            if k == size:
                break
            following -= np.einsum("k,kr->r", along, basis[:k])
            if (length := float(np.sqrt(np.einsum("r,r", following, following)))) <= VANISHED:
                break
            np.divide(following, length, out=basis[k])
            beside.append(length)
        start = origin + values[0]
        rounding = values[0] - (start - origin)
        found = Recurrence(
            start, np.array(diagonal) * reach + rounding, np.array(beside) * reach, rows
        )
        return GaussRule(found, size)

    def merge(self, other: "GaussRule") -> "GaussRule":
        origin = self.recurrence.origin
        points, weights = np.hstack([self.points(origin), other.points(origin)])
        return GaussRule.of(points, weights, self.size, origin)

    def points(self, origin: float) -> Floats:
        """As distances from the `origin`, above their weights."""
        own, diagonal, beside, rows = self.recurrence
        points, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
        return np.array([points + (own - origin), rows * vectors[0] ** 2])
