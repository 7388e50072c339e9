"""What twin models need from pairs of values: moments of their midpoints and differences."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel

# Sums run over v = (1, m, m², d²), where m is a pair's midpoint less the origin, and d is the
# difference. A lone value is its own midpoint.
ONE, MIDPOINT, SQUARE, DIFFERENCE = range(4)
POWERS = np.array([0, 1, 2, 2])
COMPLETE, LONE, EMPTY = range(3)
# The rows of a table of sums: four of Σ squared mass·v v′, then Σ mass·v, then the count.
TOTALS, COUNT = 4, 5


@kernel
def _add_pairs(
    sums: Floats,
    first: Floats,
    second: Floats,
    codes: Codes,
    scale: float,
    counts: Floats,
    weights: Floats,
) -> float:
    """Returns the origin, which is the first midpoint. An empty array stands for no such column."""
    origin = np.nan
    for row in range(len(first)):
        a, b, kind = first[row] * scale, second[row] * scale, COMPLETE
        if a != a or b != b:
            a = b = b if a != a else a
            kind = LONE if a == a else EMPTY
        if origin != origin:
            origin = (a + b) / 2
        code = np.uint64(codes[row] if len(codes) else 0)
        count = counts[row] if len(counts) else 1.0
        weight = weights[row] if len(weights) else 1.0
        sums[code, kind, COUNT, ONE] += count
        if kind != EMPTY:
            m = ((a - origin) + (b - origin)) / 2
            v = (1.0, m, m * m, (a - b) * (a - b))
            for i in range(4):
                term = count * weight * v[i]
                sums[code, kind, TOTALS, i] += term
                for j in range(4):
                    sums[code, kind, i, j] += term * weight * v[j]
    return origin


@dataclass
class PairMoments:
    """For each code, a table of sums for each of `COMPLETE`, `LONE` and `EMPTY`, in `unit`."""

    sums: dict[int, Floats]
    origin: float
    """In `unit`. NaN while no value has been seen."""
    unit: float

    @staticmethod
    def of(
        first: Floats,
        second: Floats,
        unit: float,
        codes: Codes | None,
        labels: Codes,
        counts: Floats | None,
        weights: Floats | None,
    ) -> "PairMoments":
        """NaN marks a missing twin. `codes` point into `labels`. All arrays are read-only."""
        sums, none = np.zeros((len(labels), 3, 6, 4)), first[:0]
        origin = _add_pairs(
            sums,
            first,
            second,
            np.frombuffer(b"", np.int64) if codes is None else codes,
            1 / (unit or 1.0),
            none if counts is None else counts,
            none if weights is None else weights,
        )
        return PairMoments(dict(zip(labels.tolist(), sums, strict=True)), origin, unit)

    def merge(self, other: "PairMoments") -> "PairMoments":
        unit = max(self.unit, other.unit)
        leader = other if np.isnan(self.origin) else self
        origin = leader.origin * (leader.unit / (unit or 1.0))
        total = self.about(origin, unit)
        for code, sums in other.about(origin, unit).sums.items():
            total.sums[code] = total.sums.get(code, 0.0) + sums
        return total

    def about(self, origin: float, unit: float) -> "PairMoments":
        """The same sums from another origin, in a unit that is no smaller."""
        factor = self.unit / (unit or 1.0)
        step = 0.0 if np.isnan(self.origin) else self.origin * factor - origin
        return PairMoments({c: moved(s, step, factor) for c, s in self.sums.items()}, origin, unit)


def moved(sums: Floats, step: float, factor: float = 1.0) -> Floats:
    """Tables of sums once every value is multiplied by `factor`, and `step` is added."""
    change = np.eye(4)
    change[MIDPOINT, ONE], change[SQUARE, :SQUARE] = step, (step * step, 2 * step)
    change *= factor**POWERS
    result = sums.copy()
    result[..., :COUNT, :] = sums[..., :COUNT, :] @ change.T
    result[..., :TOTALS, :] = change @ result[..., :TOTALS, :]
    return result
