"""One fast look at a column: is every value finite, and how large do they get?"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Floats
from varshare.runtime.compiled import kernel

NOT_FINITE = 0x7FF << 52
MAGNITUDE = (1 << 63) - 1


@kernel
def _largest_bits(values: Floats, ceiling: int) -> int:
    # Magnitudes sort as their bits do, with infinity and NaN on top, and integers vectorise.
    largest = 0
    for i in range(len(values)):
        bits: Any = np.float64(values[i]).view(np.int64) & MAGNITUDE
        largest = max(largest, bits if bits <= ceiling else 0)
    return largest


def unit_of(values: Floats, skip_nan: bool = False) -> float:
    """A power of two that brings the values near 1; NaN unless they are all finite.

    Sums are kept in this unit so that fourth powers neither overflow nor vanish. It is 1 for
    ordinary data, and 0 where every value is 0.
    """
    flat = values if values.ndim == 1 else values.ravel(order="K")
    bits = _largest_bits(flat, NOT_FINITE if skip_nan else MAGNITUDE)
    if bits >= NOT_FINITE:
        return math.nan
    steps = max(-15, min(15, ((bits >> 52) - 1023 + 32) >> 6))
    return math.ldexp(1.0, 64 * steps) if bits else 0.0


@kernel
def integer_range(values: NDArray[Any]) -> tuple[int, int]:
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    return low, high
