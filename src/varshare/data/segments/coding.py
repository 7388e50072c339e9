"""Codes for a source's labels, and for the segment that each row belongs to."""

import threading
from collections.abc import Sequence
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np

from varshare.arrays import Codes
from varshare.data.levels import Keys, Levels, crossed_codes, label_text, read_only
from varshare.data.source import Field, Raw
from varshare.errors import VarshareError, option

BY = "by"
"""The role of the columns that name the segments."""
Label: TypeAlias = tuple[str, ...]
"""A segment's value in each of those columns."""

# Each segment costs a call of its own, and keeps a result.
MOST_SEGMENTS = 10_000


def require_few_segments(count: int, names: Sequence[str]) -> None:
    if count > MOST_SEGMENTS:
        raise VarshareError(
            f"{option(BY)} divides the rows by {' and '.join(map(repr, names))} into more than "
            f"{MOST_SEGMENTS:,} segments, which is the limit. Choose a column with fewer values, "
            "or put its values in bands."
        )


class ColumnCodes:
    """One group column as plain integers, which can be sorted and stored, and the way back."""

    def __init__(self, field: Field) -> None:
        self._listed: Any = field.labels
        self._levels, self._lock = Levels(), threading.Lock()
        self._known: Keys | None = None

    def encode(self, raw: Raw) -> Codes:
        """Negative for a gap. Threads take turns in any order, so a code's size means nothing."""
        if self._listed is not None:
            return np.ascontiguousarray(raw, np.int64)
        found = self._levels.known(raw)
        with self._lock:
            return self._levels.coded(found).with_gaps()

    def decode(self, codes: Codes) -> Keys:
        """As a batcher takes them, which so numbers a segment's own labels and no others."""
        known, absent = self._dictionary(), codes < 0
        labels: Any = known.labels
        return Keys(
            known.low[codes], known.high[codes], labels[codes], absent if absent.any() else None
        )

    def texts(self, codes: Codes) -> list[str]:
        return list(map(label_text, self.decode(codes).labels))  # type: ignore[arg-type]

    def _dictionary(self) -> Keys:
        """Its last entry stands for a gap, and has a key that no label has."""
        with self._lock:
            size = self._levels.size if self._listed is None else len(self._listed)
            if self._known is None or len(self._known.low) != size + 1:
                if self._listed is None:
                    labels, (low, high) = self._levels.labels(), self._levels.keys()
                else:
                    labels = getattr(self._listed, "to_pylist", lambda: self._listed)()
                    low = high = np.arange(size, dtype=np.uint64)
                self._known = Keys(
                    np.append(low, np.uint64(1)),
                    np.append(high, np.uint64(3)),
                    np.fromiter([*labels, ""], object, size + 1),
                )
            return self._known


class SegmentCodes:
    """Numbers the combinations of labels that occur in the `by` columns."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.names = [name for field in fields for name in field.names]
        self._columns = list(map(ColumnCodes, fields))
        self._pairs, self._lock = [Levels() for _ in fields], threading.Lock()
        self._codes: dict[Label, int] = {}

    def encode(self, raws: Sequence[Raw]) -> Codes:
        """Negative for a row with a gap in any of the columns."""
        columns = [column.encode(raw) for column, raw in zip(self._columns, raws, strict=True)]
        labelled = np.logical_and.reduce([codes >= 0 for codes in columns])
        if has_gaps := not labelled.all():
            columns = [codes[labelled] for codes in columns]
        with self._lock:
            # The first column is paired with itself, since its own codes need not all occur.
            found = crossed_codes([read_only(columns[0]), *columns], self._pairs)
            require_few_segments(self.size, self.names)
        if not has_gaps:
            return found
        codes = np.full(len(labelled), -1)
        codes[labelled] = found
        return codes

    @property
    def size(self) -> int:
        return self._pairs[-1].size

    def marks(self, codes: Codes) -> Codes:
        """For each row, a hash of its labels, which unlike its code is the same on any worker."""
        hashes = [crc32(repr(label).encode()) for label in list(self.by_label())]
        return np.array([*hashes, -1]).take(codes)

    def by_label(self) -> dict[Label, int]:
        """The code of each segment met so far."""
        with self._lock:
            codes, texts = np.arange(len(self._codes), self.size), []
            if len(codes):
                for column, pairs in zip(self._columns[::-1], self._pairs[::-1], strict=True):
                    codes, own = (words.view(np.int64)[codes] for words in pairs.keys())  # noqa: SIM118
                    texts.append(column.texts(own))
            for code, label in enumerate(zip(*texts[::-1], strict=True), len(self._codes)):
                if self._codes.setdefault(label, code) != code:
                    raise VarshareError(
                        f"Two different values of {' and '.join(map(repr, self.names))} are both "
                        f"written {', '.join(label)!r}. Store the column as one type."
                    )
            return self._codes
