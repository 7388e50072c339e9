"""Where the cells of delimited text lie. Only a quote at the start of a cell opens anything."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.files.total_labels import Cells, flag_cells
from varshare.data.hashing import u64
from varshare.runtime.compiled import kernel
from varshare.runtime.intrinsics import copy_32_bytes, places_of, trailing_zeros

QUOTE, LINE_FEED, RETURN, SPACE = b'"\n\r '
STRIDE = 64
# Shorter columns are copied into one array, since there may be thousands of them.
ROWS_WORTH_AN_ARRAY = 1000


class Tokens(NamedTuple):
    """The whole records of some text."""

    text: NDArray[np.uint8]
    starts: NDArray[np.int32]
    """Of every cell, and then of what follows the records. Each cell ends in its separator."""
    firsts: NDArray[np.int32]
    """The first cell of each record, and then the number of cells."""
    one_line_each: bool
    has_stray_quote: bool
    """Whether the next record has a quote that spans lines and is closed amid other text."""

    @staticmethod
    def of(text: Any, separator: str) -> "Tokens":
        size = len(text)
        text = bytes(text).ljust(STRIDE, b"\0") if size < STRIDE else text
        data = np.frombuffer(memoryview(text).toreadonly(), np.uint8)
        for cells, rows in ((size // 3, size // 12), (size, size)):  # What is usual, and the most.
            starts, firsts = (arrow.empty(room + 2 * STRIDE, np.int32) for room in (cells, rows))
            records, breaks, stray = _find_cells(data, ord(separator), starts, firsts)
            if records >= 0:
                break
        return Tokens(data, starts[: firsts[records] + 1], firsts[: records + 1], not breaks, stray)

    def record(self, record: int) -> str:
        start, stop = self.starts[self.firsts[record : record + 2]]
        return self.text[start:stop].tobytes().decode().rstrip("\r\n")

    def columns(self, records: Codes, positions: Sequence[int]) -> list[Any]:
        """Text without its quotes. The records must all reach these positions."""
        firsts, rows = self._firsts_of(records), len(records)
        if rows >= ROWS_WORTH_AN_ARRAY:
            return [self._joined(firsts, [position]) for position in positions]
        joined = self._joined(firsts, positions)
        return [joined.slice(at * rows, rows) for at in range(len(positions))]

    def flags(self, records: Codes, positions: Sequence[int], ignored: Codes) -> Mask:
        cells = Cells(self.text, self.starts, self._firsts_of(records), 1)
        return flag_cells(cells, positions, ignored)

    def _firsts_of(self, records: Codes) -> NDArray[np.int32]:
        """The records rise, so as many as there are must be all."""
        return self.firsts[:-1] if len(records) == len(self.firsts) - 1 else self.firsts[records]

    def _joined(self, firsts: Any, positions: Sequence[int]) -> Any:
        cells = self.text, self.starts, firsts, np.array(positions, np.int64)
        offsets = arrow.empty(len(firsts) * len(positions) + 1, np.int32)
        data = arrow.empty(_count_bytes(*cells[1:]) + STRIDE, np.uint8)
        _copy_cells(*cells, offsets, data)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


@kernel
def _find_cells(text: Any, separator: int, starts: Any, firsts: Any) -> tuple[int, bool, bool]:
    size, cell, record, start, closed = len(text), 0, 0, 0, -2
    quoted = breaks = any_breaks = False
    starts[0] = firsts[0] = 0
    for base in range(0, size, STRIDE):
        if cell + STRIDE >= len(starts) or record + STRIDE >= len(firsts):
            return -1, False, False
        loaded = base if base + STRIDE <= size else size - STRIDE
        signs = places_of(text, loaded, np.uint8(separator)) | places_of(text, loaded, QUOTE)
        signs |= places_of(text, loaded, LINE_FEED) | places_of(text, loaded, RETURN)
        signs >>= u64(base - loaded)
        while signs:
            at = base + trailing_zeros(signs)
            signs &= signs - u64(1)
            byte = text[u64(at)]
            if byte == QUOTE:
                breaks &= at != start
                if quoted and breaks and at + 1 < size:
                    following = text[u64(at + 1)]
                    if following > SPACE and following != QUOTE and following != separator:
                        return record, True, True
                closed = at if quoted else closed
                quoted = not quoted and (at == start or at == closed + 1)
            elif quoted:
                breaks |= byte != separator
                any_breaks |= breaks
            elif byte != RETURN or at + 1 == size or text[u64(at + 1)] != LINE_FEED:
                cell, start = cell + 1, at + 1
                starts[u64(cell)] = start
                if byte != separator:
                    record += 1
                    firsts[u64(record)] = cell
    return record, any_breaks, False


@kernel
def _count_bytes(starts: Any, firsts: Any, positions: Codes) -> int:
    size = 0
    for position in positions:
        for first in firsts:
            size += starts[u64(first + position + 1)] - starts[u64(first + position)] - 1
    return size


@kernel
def _copy_cells(
    text: Any, starts: Any, firsts: Any, positions: Codes, offsets: Any, data: Any
) -> None:
    cell = size = offsets[0] = 0
    for position in positions:
        for first in firsts:
            start, stop = starts[u64(first + position)], starts[u64(first + position + 1)] - 1
            stop -= stop > start and text[u64(stop - 1)] == RETURN
            quoted = text[u64(start)] == QUOTE
            if not quoted and stop - start <= 32 and start + 32 <= len(text):
                copy_32_bytes(data, size, text, start)
                size += stop - start
            else:
                at = start + quoted
                while at < stop:
                    byte, at = text[u64(at)], at + 1
                    if quoted and byte == QUOTE:
                        quoted = text[u64(at)] == QUOTE
                        if not quoted:
                            continue
                        at += 1
                    data[u64(size)], size = byte, size + 1
            cell += 1
            offsets[u64(cell)] = size
