"""Kernels that number the distinct values of a column, whatever their type.

Every value becomes a key of two 64-bit words. Numbers, pairs of codes and text of up to 15 bytes
fit exactly. Longer text is hashed to 120 bits, where a billion labels collide once in 10¹⁸ tables.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Codes
from varshare.runtime.compiled import kernel, subroutine
from varshare.runtime.intrinsics import load_word, prefetch

Words = NDArray[np.uint64]
u64: Any = np.uint64

ODD_A, ODD_B, ODD_C = u64(0x9E3779B97F4A7C15), u64(0xBF58476D1CE4E5B9), u64(0x94D049BB133111EB)
LOOK_AHEAD = 24  # Rows between a prefetch and its use: about one trip to memory.


@subroutine
def _mix(word: Any) -> Any:
    word = (word ^ (word >> u64(32))) * ODD_B
    word = (word ^ (word >> u64(29))) * ODD_C
    return word ^ (word >> u64(32))


@kernel
def text_keys(text: NDArray[np.uint8], offsets: Codes, low: Words, high: Words) -> None:
    """Fill the keys of the strings between successive offsets. Reads up to 16 bytes past each."""
    for row in range(len(low)):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        if length < 16:
            # Two half shifts, since a shift by the full 64 bits is undefined.
            first, second = u64(4 * min(length, 8)), u64(4 * max(length - 8, 0))
            low[row] = load_word(text, start) & ~(~u64(0) << first << first)
            tail = load_word(text, start + 8) & ~(~u64(0) << second << second)
            high[row] = tail | u64(length) << u64(56)
        else:
            one, other = u64(length) * ODD_A, u64(length) * ODD_B
            for step in range(0, length, 8):
                word = load_word(text, start + min(step, length - 8))
                one, other = _mix(one ^ word), _mix(other + word * ODD_A)
            low[row], high[row] = one, other | u64(0xFF) << u64(56)


@kernel
def look_up(codes: Codes, indices: Codes, found: Codes) -> None:
    """`found = codes[indices]`, without NumPy's widened copy of the indices."""
    for row in range(len(indices)):
        found[row] = codes[u64(indices[row])]


@subroutine
def _home(low: Any, high: Any, mask: Any) -> Any:
    word = low + high * ODD_A
    return ((word ^ (word >> u64(32))) * ODD_B >> u64(32)) & mask


@kernel
def assign_codes(
    low: Words,
    high: Words,
    start: int,
    slots: Words,
    size: int,
    room: int,
    codes: Codes,
    new: Codes,
) -> tuple[int, int]:
    """Code the keys from `start` on, adding unseen ones, until `room` levels are held.

    A slot holds a key and its code plus one. `new` gets the row of each added key, in order.
    Returns the row that was reached and the number of levels held.
    """
    mask, rows, before = u64(len(slots) - 1), len(low), size
    far = len(slots) > 1 << 15
    for row in range(start, rows):
        if far and row + LOOK_AHEAD < rows:
            prefetch(slots, 3 * _home(low[row + LOOK_AHEAD], high[row + LOOK_AHEAD], mask))
        a, b = low[row], high[row]
        slot = _home(a, b, mask)
        while slots[slot, 2] and (slots[slot, 0] != a or slots[slot, 1] != b):
            slot = (slot + u64(1)) & mask
        if not slots[slot, 2]:
            if size == room:
                return row, size
            new[size - before] = row
            size += 1
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = a, b, size
        codes[row] = slots[slot, 2] - u64(1)
    return rows, size
