"""Arrays that are needed again: in memory up to a budget, and beyond it in a file without a name.

Only this process can read such a file, and the system removes it however the process ends.
"""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import compress
from typing import IO, Any

import numpy as np

from varshare.errors import VarshareError

MOST_BYTES = 1 << 27

_of_this_call: ContextVar[weakref.WeakSet["Spill"]] = ContextVar("spills")


@contextmanager
def closing_spills() -> Iterator[None]:
    """Close those that are made meanwhile, which a result or a traceback could keep for long.

    The outermost one does so, since a command draws its chart after its call has returned.
    """
    if _of_this_call.get(None) is not None:
        yield
        return
    token = _of_this_call.set(spills := weakref.WeakSet["Spill"]())
    try:
        yield
    finally:
        _of_this_call.reset(token)
        for spill in spills:
            spill.close()


class Spill:
    """Any thread may use it."""

    def __init__(self, lasting: int = 0, budget: float = 1.0) -> None:
        """Columns that come to no more than `lasting` bytes stay available once it is closed.

        `budget` is the part of MOST_BYTES that it may hold in memory.
        """
        self._budget = budget
        self._in_memory, self._lasting, self._closed = 0, lasting, False
        self._lots: list[Any] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        if (spills := _of_this_call.get(None)) is not None:
            spills.add(self)

    def keep(self, array: Any) -> Any:
        """A NumPy array, or what stands for it: `kept[start:stop]` gives those rows."""
        if array.dtype.hasobject or not array.size or self._fits(array.nbytes):
            return array
        start, _ = self._write(lambda file: file.write(np.ascontiguousarray(array).data))
        return _OnDisk(self, start, array.dtype, array.shape)

    def keep_columns(self, columns: Sequence[Any]) -> Callable[[], list[Any]]:
        """NumPy and Arrow arrays of one length. Calling the answer gives them back."""
        in_arrow = [not isinstance(column, np.ndarray) for column in columns]
        kept = [self.keep(column) for column in columns if isinstance(column, np.ndarray)]
        others: Any = list(compress(columns, in_arrow))
        if not self._fits(bytes_held(others)):
            others = _ArrowOnDisk(self, *self._write(partial(_write_arrow, others)))
        with self._lock:
            self._lots.append((in_arrow, kept, others))
            return partial(self._fetch, len(self._lots) - 1)

    @property
    def is_emptied(self) -> bool:
        return self._closed and (self._file is not None or self._in_memory > self._lasting)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            _close(self._file)
            if self.is_emptied:
                self._lots = []

    def _fetch(self, lot: int) -> list[Any]:
        in_arrow, kept, others = self._lots[lot]
        sorts = (each[:] for each in kept), iter(others)
        return [next(sorts[is_arrow]) for is_arrow in in_arrow] if kept else list(sorts[1])

    def read(self, start: int, size: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def _fits(self, size: int) -> bool:
        with self._lock:
            if fits := not size or self._in_memory + size <= MOST_BYTES * self._budget:
                self._in_memory += size
            return fits

    def _write(self, write: Callable[[IO[bytes]], Any]) -> tuple[int, int]:
        """Where it starts, and its size."""
        with self._lock:
            if self._closed:  # A thread may still be at work after an interrupt.
                return 0, 0
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, _close, self._file)
                start = self._file.seek(0, 2)
                write(self._file)
                self._file.flush()
            except OSError as error:
                raise VarshareError(
                    "The rows are too many to hold in memory, and the temporary folder cannot "
                    f"take them: {error.strerror}. Set TMPDIR to a folder with more room."
                ) from None
            return start, self._file.tell() - start


def bytes_held(columns: Sequence[Any]) -> int:
    """By Arrow arrays. Slices of one array share its buffers, so only the first counts them."""
    return sum(c.get_total_buffer_size() for c in columns if not c.offset or c is columns[0])


def _write_arrow(columns: Sequence[Any], file: IO[bytes]) -> None:
    import pyarrow as pa

    batch = pa.record_batch(columns, [""] * len(columns))
    with pa.ipc.new_stream(pa.PythonFile(file, "w"), batch.schema) as stream:
        stream.write(batch)


def _close(file: IO[bytes] | None) -> None:
    if file is not None:
        with suppress(OSError):  # It tries once more to write what a full disk has refused.
            file.close()


class _OnDisk:
    def __init__(self, spill: Spill, start: int, dtype: Any, shape: tuple[int, ...]) -> None:
        self.spill, self.start, self.dtype, self.shape = spill, start, dtype, shape

    def __getitem__(self, rows: slice) -> Any:
        first, stop, _ = rows.indices(self.shape[0])
        width = self.dtype.itemsize * math.prod(self.shape[1:])
        stored = self.spill.read(self.start + first * width, (stop - first) * width)
        return np.frombuffer(stored, self.dtype).reshape(-1, *self.shape[1:])


class _ArrowOnDisk:
    def __init__(self, spill: Spill, start: int, size: int) -> None:
        self.spill, self.start, self.size = spill, start, size

    def __iter__(self) -> Iterator[Any]:
        import pyarrow as pa

        stream = pa.ipc.open_stream(self.spill.read(self.start, self.size))
        yield from stream.read_next_batch().columns
