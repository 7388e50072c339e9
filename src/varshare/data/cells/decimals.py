"""Decimal numbers without an exponent, to the nearest float, in a third of the time of a cast."""

from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data import arrow
from varshare.data.hashing import u64
from varshare.runtime.compiled import kernel, subroutine
from varshare.runtime.intrinsics import load_word, multiply_add

# So many digits fit in an integer, and 10 to so many decimals is exact as a float.
MOST_DIGITS, MOST_DECIMALS = 18, 22
TENS = 10 ** np.arange(MOST_DIGITS + 1)
SCALES = np.array([float(10**power) for power in range(MOST_DECIMALS + 1)])
ZEROS, UP_TO_NINE, TOPS = (u64(0x0101010101010101 * byte) for byte in (ord("0"), 127 - 9, 128))
# Far more than the relative error of a correction, which has had three roundings.
DOUBT = 1e-9


def short_decimals(text: Any, mark: str) -> Floats:
    """NaN for a cell that is anything else, or that lies too near the middle of two floats."""
    (data, offsets, _), numbers = arrow.strings(text), arrow.empty(len(text), np.float64)
    _read(data, offsets, ord(mark), TENS, SCALES, numbers)
    if (absent := arrow.nulls(text)) is not None:
        numbers[absent] = np.nan
    return numbers


@subroutine
def _value(digits: Any) -> int:
    """Of eight digits, the first in the lowest byte."""
    pairs = (digits * u64(1 + (10 << 8)) >> u64(8)) & u64(0x00FF00FF00FF00FF)
    fours = (pairs * u64(1 + (100 << 16)) >> u64(16)) & u64(0x0000FFFF0000FFFF)
    return np.int64(fours * u64(1 + (10_000 << 32)) >> u64(32))  # type: ignore[return-value]


@kernel
def _read(text: Any, offsets: Any, mark: int, tens: Any, scales: Floats, numbers: Floats) -> None:
    for row in range(len(numbers)):
        at, stop = np.int64(offsets[u64(row)]), np.int64(offsets[u64(row + 1)])
        is_negative = text[u64(at)] == ord("-")
        start = at = at + is_negative
        digits = 0
        while at < stop and at < start + MOST_DIGITS and u64(text[u64(at)] - ord("0")) <= u64(9):
            digits, at = 10 * digits + (text[u64(at)] - ord("0")), at + 1
        decimals, wrong = 0, u64(at == start)
        if at != stop:
            decimals, at = stop - at - 1, at + 1
            wrong |= u64((text[u64(at - 1)] != mark) | (decimals < 1) | (decimals > MOST_DECIMALS))
            count = ((decimals - 1) & 7) + 1
            while at < stop and not wrong:  # The odd digits first, and then eight at a time.
                word = (load_word(text, at) ^ ZEROS) << u64(64 - 8 * count)
                wrong = ((word + UP_TO_NINE) | word) & TOPS
                wrong |= u64(digits >= tens[u64(MOST_DIGITS - count)])
                digits, at, count = digits * tens[u64(count)] + _value(word), at + count, 8
        numbers[row] = np.nan
        if not wrong:
            # A quotient's remainder is exact, and corrects it for the digits that a float lacks.
            scale, rounded = scales[u64(decimals)], np.float64(digits)
            quotient = rounded / scale
            step = (multiply_add(-quotient, scale, rounded) + (digits - np.int64(rounded))) / scale
            value = quotient + step * (1 - DOUBT)
            if value == quotient + step * (1 + DOUBT):
                numbers[row] = value * (1 - 2 * is_negative)
