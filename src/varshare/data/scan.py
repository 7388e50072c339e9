"""One fast look at a column: is it finite, how large does it get, and is it as it was?"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Floats
from varshare.data.hashing import ODD_A, u64
from varshare.runtime.compiled import kernel, subroutine, summing_kernel

INFINITY = 0x7FF << 52
MAGNITUDE = (1 << 63) - 1


@kernel
def unit_for(size: float) -> float:
    """The power of two that brings a number of this size near 1.

    Sums are kept in such a unit so that fourth powers neither overflow nor vanish. It is 1 for
    ordinary data, and 0 for a size of 0.
    """
    if size == 0:
        return 0.0
    return 2.0 ** (64 * min(max((math.log2(size) + 32) // 64, -15.0), 15.0))  # type: ignore[no-any-return]


@subroutine
def _checked(checksum: Any, word: Any, key: Any) -> Any:
    # The NH hash, with a key for each place. Its 32-bit product vectorises, and so hides behind
    # the wait for memory.
    keyed = word ^ key
    return checksum + (keyed & u64(0xFFFFFFFF)) * (keyed >> u64(32))


@kernel
def _scan(values: Floats, ceiling: int) -> tuple[float, int]:
    # Magnitudes sort as their bits do, with infinity and NaN on top, and integers vectorise.
    largest, checksum, key = 0, u64(0), ODD_A
    for i in range(len(values)):
        word: Any = np.float64(values[i]).view(np.int64)
        checksum, key = _checked(checksum, u64(word), key), key + ODD_A
        bits = word & MAGNITUDE
        largest = max(largest, bits if bits <= ceiling else 0)
    size: Any = np.int64(largest).view(np.float64)
    return unit_for(size) if largest < INFINITY else math.nan, checksum


def as_floats(values: NDArray[Any]) -> Floats:
    """Read-only and in one piece. A matrix keeps its order."""
    by_column = values.ndim == 2 and values.strides[0] < values.strides[1]
    floats = np.asarray(values, np.float64, order="F" if by_column else "C").view()
    floats.flags.writeable = False
    return floats


def scan(values: Floats, skip_nan: bool = False) -> tuple[float, int]:
    """`unit_for` the largest value, or NaN unless all are finite; and a checksum of them all."""
    flat = values if values.ndim == 1 else values.ravel(order="K")
    return _scan(flat, INFINITY if skip_nan else MAGNITUDE)


def unit_of(values: Floats, skip_nan: bool = False) -> float:
    return scan(values, skip_nan)[0]


class Extent(NamedTuple):
    """Without the gaps. Where there is nothing else, `low` is above `high`."""

    total: float
    low: float
    high: float


def extent(values: NDArray[Any]) -> Extent:
    return Extent._make(_extent(as_floats(values).ravel(order="K")))


@subroutine
def _in_order(word: Any) -> Any:
    """Turns the bits of floats into integers that sort as they do, and back."""
    return word ^ (word >> 63 & MAGNITUDE)


@summing_kernel
def _extent(values: Floats) -> tuple[float, Any, Any]:
    total, low, high = 0.0, INFINITY, ~INFINITY
    for i in range(len(values)):
        word, is_gap = _in_order(np.float64(values[i]).view(np.int64)), values[i] != values[i]
        total += 0.0 if is_gap else values[i]
        low, high = min(low, INFINITY if is_gap else word), max(high, ~INFINITY if is_gap else word)
    low, high = _in_order(low), _in_order(high)
    return total, np.int64(low).view(np.float64), np.int64(high).view(np.float64)


@kernel
def scan_integers(values: NDArray[Any]) -> tuple[int, int, int]:
    """The lowest, the highest and a checksum."""
    low = high = values[0]
    checksum, key = u64(0), ODD_A
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
        checksum, key = _checked(checksum, u64(values[i]), key), key + ODD_A
    return low, high, checksum
