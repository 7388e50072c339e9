"""Kernels that number the distinct values of a column, whatever their type.

Every value becomes a key of two 64-bit words. Numbers, pairs of codes and text of up to 15 bytes
fit exactly. Longer text is hashed to 120 bits, where a billion labels collide once in 10¹⁸ tables.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Codes
from varshare.runtime.compiled import kernel, subroutine
from varshare.runtime.intrinsics import folded_product, load_word, prefetch

Words = NDArray[np.uint64]
u64: Any = np.uint64

ODD_A, ODD_B, ODD_C = u64(0x9E3779B97F4A7C15), u64(0xBF58476D1CE4E5B9), u64(0x94D049BB133111EB)
LOOK_AHEAD = 24  # Rows between a prefetch and its use: about one trip to memory.


class Strings(NamedTuple):
    """8 bytes can be read at the start of each, however short it is."""

    text: NDArray[np.uint8]
    places: NDArray[Any]
    """Their offsets. Or Arrow's views, which are then the `text` too, as four integers each."""
    buffers: Codes | None = None
    """For views: where each buffer starts, counted from `text`, and its size. The last is empty."""


@subroutine
def _place(places: Any, buffers: Any, row: int) -> tuple[Any, Any]:
    """A string's start and length."""
    if buffers is None:
        return np.int64(places[u64(row)]), np.int64(places[u64(row + 1)] - places[u64(row)])
    length, which, offset = places[u64(4 * row)], places[u64(4 * row + 2)], places[u64(4 * row + 3)]
    if length <= 12:
        return 16 * row + 4, np.int64(length)
    # A null's view may hold anything.
    buffer = u64(which if which < len(buffers) else len(buffers) - 1)
    if offset + length > buffers[buffer, 1]:
        return 0, 0
    return buffers[buffer, 0] + offset, np.int64(length)


@subroutine
def _absorb(text: Any, start: int, one: Any, other: Any) -> tuple[Any, Any]:
    """Mix 16 bytes into both halves of a hash."""
    a, b = load_word(text, start), load_word(text, start + 8)
    return folded_product(a ^ ODD_B, b ^ one), folded_product(b ^ ODD_C, a ^ other)


@subroutine
def _text_key(text: Any, start: int, length: int) -> tuple[Any, Any]:
    if length < 16:
        # Two half shifts, since a shift by the full 64 bits is undefined.
        inside, beyond = length if length < 8 else 8, length - 8 if length > 8 else 0
        first, second = u64(4 * inside), u64(32 - 4 * beyond)
        tail = load_word(text, start + beyond) >> second >> second
        return load_word(text, start) & ~(~u64(0) << first << first), tail | u64(length) << u64(56)
    one, other, last = u64(length) * ODD_A, u64(length) * ODD_B, start + length - 16
    while True:
        one, other = _absorb(text, start, one, other)
        start += 16
        if start >= last:
            break
    one, other = _absorb(text, last, one, other)
    return one, other | u64(0xFF) << u64(56)


@kernel
def text_keys(text: Any, places: Any, buffers: Any, low: Words, high: Words) -> None:
    """Fill the keys of some `Strings`."""
    for row in range(len(low)):
        start, length = _place(places, buffers, row)
        low[row], high[row] = _text_key(text, start, length)


@kernel
def find_text(text: Any, places: Any, buffers: Any, slots: Words, codes: Codes) -> bool:
    """Fill the codes of some `Strings`, unless one of them is in no slot."""
    for row in range(len(codes)):
        start, length = _place(places, buffers, row)
        low, high = _text_key(text, start, length)
        code = slots[_slot(slots, low, high), 2]
        if not code:
            return False
        codes[row] = code - u64(1)
    return True


@kernel
def look_up(codes: Codes, indices: Codes, found: Codes) -> None:
    """`found = codes[indices]`, without NumPy's widened copy of the indices."""
    for row in range(len(indices)):
        found[row] = codes[u64(indices[row])]


@subroutine
def _home(low: Any, high: Any, mask: Any) -> Any:
    word = low + high * ODD_A
    return ((word ^ (word >> u64(32))) * ODD_B >> u64(32)) & mask


@subroutine
def _slot(slots: Words, low: Any, high: Any) -> Any:
    """The one that holds this key, or else the free one where it belongs."""
    mask = u64(len(slots) - 1)
    slot = _home(low, high, mask)
    while slots[slot, 2] and (slots[slot, 0] != low or slots[slot, 1] != high):
        slot = (slot + u64(1)) & mask
    return slot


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
        slot = _slot(slots, a, b)
        if not slots[slot, 2]:
            if size == room:
                return row, size
            new[size - before] = row
            size += 1
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = a, b, size
        codes[row] = slots[slot, 2] - u64(1)
    return rows, size
