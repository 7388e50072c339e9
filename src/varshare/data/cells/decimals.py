"""Decimal numbers without an exponent, to the nearest float, several times faster than a cast.

A cell is read eight bytes at a time. No loop has a branch, so each works on several cells at once.
"""

from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data import arrow
from varshare.data.hashing import u64
from varshare.runtime.compiled import kernel, subroutine
from varshare.runtime.intrinsics import load_word, multiply_add, trailing_zeros

# So many digits fit in an integer, and 10 to so many decimals is exact as a float.
MOST_DIGITS, MOST_DECIMALS = 18, 22
LONGEST = len(".") + MOST_DECIMALS
ONES = u64(0x0101010101010101)
ZEROS, UP_TO_NINE, TOPS = (ONES * u64(byte) for byte in (ord("0"), 127 - 9, 128))
# In place of a number of decimals, for a cell that is no such number.
WRONG = MOST_DECIMALS + 1
SCALES = np.array([*(float(10**power) for power in range(WRONG)), np.nan])
# Far more than the relative error of a correction, which has had three roundings.
DOUBT = 1e-9
# The working values of so many cells stay in the nearest cache.
PIECE = 512


def short_decimals(text: Any, mark: str) -> Floats:
    """NaN for a cell that is anything else, or that lies too near the middle of two floats."""
    (data, offsets, _), numbers = arrow.strings(text), arrow.empty(len(text), np.float64)
    marks, work = ONES * u64(ord(mark)) ^ ZEROS, np.empty((5, PIECE), np.int64)
    _read(data, offsets[:-1], offsets[1:], marks, SCALES, work, numbers)
    if (absent := arrow.nulls(text)) is not None:
        numbers[absent] = np.nan
    return numbers


@subroutine
def _value(digits: Any) -> int:
    """Of eight digits, the first in the lowest byte."""
    pairs = (digits * u64(10) + (digits >> u64(8))) & u64(0x00FF00FF00FF00FF)
    fours = (pairs * u64(100) + (pairs >> u64(16))) & u64(0x0000FFFF0000FFFF)
    return np.int64((fours & u64(0xFFFF)) * u64(10_000) + (fours >> u64(32)))  # type: ignore[return-value]


@subroutine
def _with_word(whole: int, decimals: int, word: Any, behind: int, marks: Any) -> tuple[int, int]:
    """A cell's digits and decimals so far, after a word that has so many bytes `behind` it."""
    odd = (((word + UP_TO_NINE) | word) & TOPS) >> u64(7)  # 1 in each byte that is no digit.
    mark, before = odd * u64(255), odd - u64(1) if odd else u64(0)
    after = behind + 7 - (trailing_zeros(odd) >> 3)
    wrong = ((word ^ marks) & mark | odd & before) != 0  # It is not the mark, or not alone.
    wrong |= (odd != 0) & ((decimals > 0) | (after == 0))
    wrong |= whole >= (10 ** (MOST_DIGITS - 7) if odd else 10 ** (MOST_DIGITS - 8))
    digits = (word & before) << u64(8) | word & ~(before | mark)
    whole = whole * (10**7 if odd else 10**8) + _value(digits)
    return whole, WRONG if wrong else after if odd else decimals


@subroutine
def _nearest_quotient(whole: int, scale: float) -> float:
    """Its remainder is exact, and corrects it for the digits that a float lacks."""
    rounded = np.float64(whole)
    quotient = rounded / scale
    step = (multiply_add(-quotient, scale, rounded) + (whole - np.int64(rounded))) / scale
    value: float = quotient + step * (1 - DOUBT)
    return value if value == quotient + step * (1 + DOUBT) else np.nan


@kernel
def _read(
    text: Any, starts: Any, stops: Any, marks: Any, scales: Floats, work: Codes, numbers: Floats
) -> None:
    signs, lengths, words, wholes, decimals = work[0], work[1], work[2], work[3], work[4]
    for first in range(0, len(numbers), PIECE):
        rows, longest = min(PIECE, len(numbers) - first), 0
        for i in range(rows):
            signs[i] = text[u64(starts[u64(first + i)])] == ord("-")
        for i in range(rows):
            lengths[i] = length = max(stops[u64(first + i)] - starts[u64(first + i)] - signs[i], 0)
            wholes[i], decimals[i] = 0, 0 if (length > 0) & (length <= LONGEST) else WRONG
            longest = max(longest, length)
        for behind in range((min(longest, LONGEST) - 1) & -8, -1, -8):
            for i in range(rows):
                words[i] = load_word(text, stops[u64(first + i)] - min(behind + 8, lengths[i]))
            for i in range(rows):
                # A short cell gets zeros in front, by two shifts since one by 64 is undefined.
                half = u64(4 * min(max(behind + 8 - lengths[i], 0), 8))
                word = (u64(words[i]) ^ ZEROS) << half << half
                wholes[i], decimals[i] = _with_word(wholes[i], decimals[i], word, behind, marks)
        for i in range(rows):
            numbers[u64(first + i)] = scales[u64(decimals[i])]
        for i in range(rows):
            whole = wholes[i] if decimals[i] < WRONG else 0
            size = _nearest_quotient(whole, numbers[u64(first + i)])
            numbers[u64(first + i)] = -size if signs[i] else size
