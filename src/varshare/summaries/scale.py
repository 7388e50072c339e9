"""The origin and unit that sums are kept in, so that neither an offset nor a size costs digits."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.scan import unit_for
from varshare.runtime.compiled import subroutine, summing_kernel

# An origin need only lie among the values, so it is the mean of this many rows.
ORIGIN_ROWS = 64
# A row-major matrix is turned in pieces of this many rows, which stay in the nearest cache.
TURNED_ROWS = 64
# A float holds any 15 digits, so two such numbers differ by at least 4.5 ε of their size, and lie
# half that from their mean. A standard deviation below it is the work of arithmetic alone.
ROUNDING = 2 * math.ulp(1.0)


class Scale(NamedTuple):
    """Sums are of z = (value − origin) / unit. Each is a float, or an array for several columns."""

    origin: Any
    """It lies among the values."""
    unit: Any
    """A power of two, which divides exactly, or 0 while every value has been at the origin."""

    @staticmethod
    def unknown(columns: int, origin: Floats | None = None) -> "Scale":
        """For `measure` to fill in."""
        return Scale(np.array([np.nan] * columns) if origin is None else origin, np.zeros(columns))

    @property
    def divisor(self) -> Any:
        return self.unit + (self.unit == 0)

    @property
    def inverse(self) -> Any:
        """1 / unit, and 0 for a constant column."""
        return 1 / np.where(self.unit, self.unit, np.inf)

    def about(self, origin: Any) -> "Scale":
        """The scale that suits the same values from another origin."""
        gap = abs(self.origin - origin)
        if isinstance(gap, np.ndarray):
            return Scale(origin, np.maximum(self.unit, list(map(unit_for, gap.tolist()))))
        return Scale(origin, max(self.unit, unit_for(gap)))

    def shared(self, other: "Scale", part: float) -> "Scale":
        """A scale for both sets of values, of which the other has this `part` of the weight."""
        origin = self.origin + (other.origin - self.origin) * part
        return Scale(origin, np.maximum(self.about(origin).unit, other.about(origin).unit))

    def change_to(self, other: "Scale") -> tuple[Any, Any]:
        """The factor and step with which z there is factor·z + step."""
        divisor = other.divisor
        return self.unit / divisor, self.origin / divisor - other.origin / divisor

    def value(self, z: Any) -> Any:
        """Back in the user's terms."""
        return self.origin + z * self.unit

    def measure(self, blocks: Sequence[Floats], rows: int) -> tuple["Scale", Floats]:
        """A row of ones, then z for each column of the read-only blocks, and the scale of that z.

        Its unit is raised where this one is too small, and an origin of NaN is chosen.
        """
        origin, unit = self.origin.copy(), self.unit.copy()
        out, first = np.empty((1 + len(origin), rows)), 0
        out[0] = 1.0
        for block in blocks:
            if block.ndim == 1:
                width = stride = 1
            else:
                width = block.shape[1]
                stride, block = 1 if block.flags.f_contiguous else width, block.ravel("K")
            _subtract(block, stride, origin, unit, out, first, np.zeros(width))
            first += width
        return Scale(origin, unit), out

    def deviations(self, blocks: Sequence[Floats], rows: int) -> Floats:
        """As `measure`, but in exactly this scale, however far the rows lie from the origin."""
        raised, values = self.measure(blocks, rows)
        if raised.unit.tobytes() != self.unit.tobytes():
            values[1:] *= (raised.unit * self.inverse)[:, None]
        return values


@subroutine
def beyond_rounding(squares: Any, weight: Any, centre: Any) -> Any:
    """An outcome's squares about its mean, or 0 if it is constant but for rounding.

    `centre` is the mean, or any of the values, in the unit of the squares. Every call asks here.
    """
    return squares * (abs(squares) ** 0.5 > ROUNDING * abs(centre) * weight**0.5)


def is_constant(values: Floats) -> bool:
    """`beyond_rounding`, for values in memory."""
    steps = from_first(values.reshape(1, -1))
    first = values.flat[0] / row_units(values.reshape(1, -1))[0]
    return not beyond_rounding(steps.var(), 1.0, first)


def row_units(matrix: Floats) -> Floats:
    """For each row, the power of two at or below its largest size. NaN is passed over."""
    largest = np.fmax(np.fmax.reduce(matrix, axis=1), -np.fmin.reduce(matrix, axis=1))
    units: Floats = np.ldexp(0.5, np.frexp(largest)[1])
    return units


def from_first(matrix: Floats) -> Floats:
    """Each row less its first value, in its `row_units`. A constant row becomes exactly 0."""
    unit = row_units(matrix)[:, None]
    scaled: Floats = matrix / unit - matrix[:, :1] / unit
    return scaled


@summing_kernel
def _subtract(
    values: Floats,
    stride: int,
    origin: Floats,
    unit: Floats,
    out: Floats,
    first: int,
    sizes: Floats,
) -> None:
    """Columns `first` on. `stride` is 1 if they lie one after another, and otherwise the width.

    `sizes` is a zero for each of them.
    """
    rows, width = out.shape[1], len(sizes)
    gap, piece = (rows, rows) if stride == 1 else (1, TURNED_ROWS)
    for j in range(width):
        if math.isnan(origin[first + j]):
            anchor, total, taken = values[j * gap], 0.0, min(rows, ORIGIN_ROWS)
            for i in range(taken):
                total += values[j * gap + i * rows // taken * stride] - anchor
            origin[first + j] = anchor + total / taken
    for start in range(0, rows, piece):
        for j in range(width):
            centre, size = origin[first + j], 0.0
            source, target = values[j * gap + start * stride :], out[1 + first + j, start:]
            for i in range(min(piece, rows - start)):
                target[i] = source[np.uint64(i * stride)] - centre
                size += abs(target[i])
            sizes[j] += size
    for j in range(width):
        if sizes[j] > 0:
            unit[first + j] = max(unit[first + j], unit_for(max(sizes[j] / rows, 5e-324)))
            if unit[first + j] != 1:
                for i in range(rows):
                    out[1 + first + j, i] /= unit[first + j]
