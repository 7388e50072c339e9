"""Codes for the labels of a group column that stay the same from batch to batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.hashing import Words, assign_codes, find_text, look_up, text_keys
from varshare.data.scan import scan_integers
from varshare.data.source import Raw

FIRST_SLOTS = 1024
# A small table is kept sparse, so that nearly every probe hits; a large one saves memory instead.
SPARSE_SLOTS = 1 << 15
# Each chunk looks up the whole span, which must cost far less than hashing its rows.
ROWS_WORTH_A_SPAN, WIDEST_SPAN = 1 << 16, 1 << 13


class Keys(NamedTuple):
    """A chunk of labels, ready to be coded."""

    low: Words
    high: Words
    labels: Raw | None
    absent: Mask | None = None
    """The rows without a label."""
    indices: Codes | None = None
    """Each row's position in `labels`, where the chunk came as a dictionary."""

    def words(self) -> list[Codes]:
        """The two halves of each row's key."""
        return [self.by_row(each.view(np.int64)) for each in (self.low, self.high)]

    def by_row(self, codes: Codes) -> Codes:
        """From a code for each key to a code for each row."""
        if self.indices is None:
            return codes
        found = np.empty(len(self.indices), np.int64)
        # An empty dictionary comes with rows that are all absent.
        look_up(codes if len(codes) else np.zeros(1, np.int64), read_only(self.indices), found)
        return found


class Coded(NamedTuple):
    codes: Codes
    """By row. Those of absent rows mean nothing."""
    absent: Mask | None
    size: int
    """Above every code."""

    def with_gaps(self) -> Codes:
        """Negative for a row without a label."""
        if self.absent is not None:
            self.codes[self.absent] = -1
        return self.codes


def keys_of(raw: Raw) -> Keys:
    """The part of coding that needs no shared state, and so runs on any thread."""
    if isinstance(raw, Keys):
        return raw
    if isinstance(raw, np.ndarray):
        if raw.dtype.kind != "f":
            words = np.ascontiguousarray(raw, np.int64).view(np.uint64)
            return Keys(words, words, raw)
        absent = np.isnan(raw)
        return Keys(*_float_words(raw), raw, absent if absent.any() else None)
    return _arrow_keys(raw)


@np.errstate(invalid="ignore")
def _float_words(values: Any) -> tuple[Words, Words]:
    """A whole number has the key of that integer, since a gap turns a part's 1 into 1.0."""
    values = np.ascontiguousarray(values, np.float64)
    integers = values.astype(np.int64)
    words, others = integers.view(np.uint64), integers != values
    if not others.any():
        return words, words
    np.copyto(words, values.view(np.uint64), where=others)
    return words, words - others


def _arrow_keys(raw: Raw) -> Keys:
    import pyarrow as pa

    from varshare.data import arrow

    array = arrow.whole(raw)
    absent = arrow.nulls(array)
    if pa.types.is_dictionary(array.type):
        keys, indices = _arrow_keys(array.dictionary), arrow.primitives(array.indices)
        if absent is not None:
            indices = np.where(absent, 0, indices)
        if keys.absent is not None:
            absent = keys.absent[indices] | (False if absent is None else absent)
        return keys._replace(absent=absent, indices=indices)
    if pa.types.is_floating(array.type):
        return keys_of(arrow.numbers(array))
    if pa.types.is_primitive(array.type) and not pa.types.is_null(array.type):
        values = arrow.primitives(array)
        if absent is None and len(values) >= ROWS_WORTH_A_SPAN and values.dtype.kind == "i":
            lowest, highest, _ = scan_integers(read_only(values))
            if pa.types.is_integer(array.type) and highest - lowest < WIDEST_SPAN:
                # As positions in their span, they need no hashing.
                indices = np.subtract(values, lowest, dtype=np.int64) if lowest else values
                return keys_of(np.arange(lowest, highest + 1))._replace(indices=indices)
        keys = keys_of(values if absent is None else np.where(absent, 0, values))
        # A null gets a key that no value has, or it could lend its label to 0 or False.
        high = keys.high if absent is None else keys.high + absent
        return keys._replace(high=high, labels=array, absent=absent)
    low, high = np.empty((2, len(array)), np.uint64)
    text_keys(*arrow.strings(array), low, high)
    return Keys(low, high, array, absent)


def pair_keys(first: Codes, second: Codes) -> Keys:
    return Keys(first.view(np.uint64), second.view(np.uint64), None)


class Known:
    """The codes that a small table of levels had given out at one time. Any thread may ask."""

    def __init__(self, slots: Words | None = None, size: int = 0) -> None:
        self._slots, self.size = slots, size

    def __call__(self, raw: Raw) -> Coded | Keys:
        """The rows' codes if all have one, and otherwise their keys, for `Levels.coded`."""
        if (slots := self._slots) is None:
            return keys_of(raw)
        if not isinstance(raw, np.ndarray | Keys):
            from varshare.data import arrow

            if arrow.is_text((raw := arrow.whole(raw)).type):
                codes = np.empty(len(raw), np.int64)
                found = find_text(*arrow.strings(raw), slots, codes)
                return Coded(codes, arrow.nulls(raw), self.size) if found else keys_of(raw)
        keys = keys_of(raw)
        codes = np.empty(len(keys.low), np.int64)
        reached, _ = assign_codes(
            read_only(keys.low), read_only(keys.high), 0, slots, 0, 0, codes, codes
        )
        return Coded(keys.by_row(codes), keys.absent, self.size) if reached == len(codes) else keys


class Levels:
    """Numbers distinct labels in the order of their first appearance. One thread at a time."""

    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((FIRST_SLOTS, 3), np.uint64)
        self._labels: list[Raw] = []
        self.known = Known()

    def coded(self, found: Coded | Keys) -> Coded:
        """Finish what `known` began."""
        if isinstance(found, Coded):
            return found._replace(size=self.size)
        return Coded(found.by_row(self.encode(found)), found.absent, self.size)

    def encode(self, keys: Keys) -> Codes:
        """A code for every key. Those of absent rows mean nothing."""
        codes, new = self.assign(keys)
        if len(new):  # The copy must cost little beside the rows.
            rows = len(codes if keys.indices is None else keys.indices)
            is_small = len(self._slots) <= 2 * rows
            self.known = Known(self._slots.copy(), self.size) if is_small else Known()
        if len(new) and keys.labels is not None:
            whole = len(new) == len(codes)
            self._labels.append(keys.labels if whole else take(keys.labels, new))
        return codes

    def absorb(self, other: Self) -> Codes:
        """Add another table's levels, and return the code here of each code there."""
        low, high = other.keys()
        codes, start = [np.zeros(0, np.int64)], 0
        for piece in other._labels:
            stop = start + len(piece)
            codes.append(self.encode(Keys(low[start:stop], high[start:stop], piece)))
            start = stop
        return np.concatenate(codes)

    def labels(self) -> list[Any]:
        """The label of each code."""
        return [label for piece in self._labels for label in piece.tolist()]

    def keys(self) -> tuple[Words, Words]:
        """The key of each code."""
        held = self._slots[np.flatnonzero(self._slots[:, 2])]
        words = np.empty((2, self.size), np.uint64)
        words[:, held[:, 2].view(np.int64) - 1] = held[:, :2].T
        return words[0], words[1]

    def assign(self, keys: Keys) -> tuple[Codes, Codes]:
        """A code for every key, and the place of each one that is new. No label is kept."""
        low, high = read_only(keys.low), read_only(keys.high)
        codes, new = np.empty(len(low), np.int64), np.empty(len(low), np.int64)
        row, before = 0, self.size
        while True:
            slots = self._slots
            room = len(slots) // (8 if len(slots) <= SPARSE_SLOTS else 2)
            row, self.size = assign_codes(
                low, high, row, slots, self.size, room, codes, new[self.size - before :]
            )
            if row == len(low):
                return codes, new[: self.size - before]
            known = self.keys()
            growth = 8 if len(slots) < 1 << 21 else 2
            self._slots, self.size = np.zeros((growth * len(slots), 3), np.uint64), 0
            self.assign(Keys(*known, None))


def take(values: Raw, rows: Codes) -> Raw:
    if isinstance(values, np.ndarray):
        return values[rows]
    from varshare.data import arrow

    return arrow.take(values, rows)


def read_only(array: Any) -> Any:
    """A view that protects the caller's data, and gives kernels one array type to compile for."""
    view = array.view()
    view.setflags(write=False)
    return view


def label_text(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def in_label_order(codes: list[int], labels: Sequence[str]) -> list[int]:
    """By value where every label is a number, and otherwise by the alphabet."""
    try:
        return sorted(codes, key=lambda code: float(labels[code]))
    except ValueError:
        return sorted(codes, key=labels.__getitem__)


def crossed_codes(columns: Sequence[Codes], levels: Sequence[Levels]) -> Codes:
    """One code for each combination of the columns' codes, with one `Levels` per further column."""
    codes = columns[0]
    for column, pairs in zip(columns[1:], levels, strict=True):
        codes = pairs.encode(pair_keys(codes, column))
    return codes


def varies_within(codes: Codes, values: Floats | Codes) -> Mask:
    """For each code up to the highest, whether its rows have more than one value."""
    size = codes.max(initial=-1) + 1
    some, varies = np.empty(size, values.dtype), np.zeros(size, bool)
    some[codes] = values
    varies[codes[values != some[codes]]] = True
    return varies


def row_codes(columns: Any) -> Codes:
    """A code for each distinct row of these numeric columns, in the order of first appearance."""
    rows = np.ascontiguousarray(np.transpose(columns) + 0)  # Adding 0 turns −0 into 0.
    text = np.append(rows.view(np.uint8), np.zeros(16, np.uint8))
    kind = np.int32 if len(text) < 2**31 else np.int64  # As a file's are, so it compiles once.
    offsets = read_only(np.arange(len(rows) + 1, dtype=kind) * (rows.shape[1] * rows.itemsize))
    low, high = np.empty((2, len(rows)), np.uint64)
    text_keys(read_only(text), offsets, None, low, high)
    return Levels().encode(Keys(low, high, None))
