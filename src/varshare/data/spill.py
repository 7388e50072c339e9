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
from typing import IO, Any, NamedTuple

import numpy as np

from varshare.errors import VarshareError

MOST_BYTES = 1 << 28

_of_this_call: ContextVar[weakref.WeakSet["Spill"]] = ContextVar("spills")


@contextmanager
def closing_spills() -> Iterator[None]:
    """Close those that are made meanwhile, which a result or a traceback could keep for long."""
    token = _of_this_call.set(spills := weakref.WeakSet["Spill"]())
    try:
        yield
    finally:
        _of_this_call.reset(token)
        for spill in spills:
            spill.close()


class Spill:
    """Any thread may use it."""

    def __init__(self) -> None:
        self.in_memory, self.closed = 0, False
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.on_close: Callable[[], object] = lambda: None
        """Lets its owner drop what was kept in memory."""
        if (spills := _of_this_call.get(None)) is not None:
            spills.add(self)

    def keep(self, array: Any) -> Any:
        """A NumPy array, or what stands for it: `kept[start:stop]` gives those rows."""
        if array.dtype.hasobject or not array.size or self._fits(array.nbytes):
            return array
        return _OnDisk(
            self, self._write(np.ascontiguousarray(array).data), array.dtype, array.shape
        )

    def keep_columns(self, columns: Sequence[Any]) -> Callable[[], list[Any]]:
        """NumPy and Arrow arrays of one length. Calling the answer gives them back."""
        import pyarrow as pa

        in_arrow = [isinstance(column, pa.Array) for column in columns]
        kept = [self.keep(c) for c, is_arrow in zip(columns, in_arrow, strict=True) if not is_arrow]
        others = [c for c, is_arrow in zip(columns, in_arrow, strict=True) if is_arrow]
        batch = pa.record_batch(others, [""] * len(others))
        if not self._fits(batch.nbytes):
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as stream:
                stream.write(batch)
            batch = _ArrowOnDisk(self, self._write(data := sink.getvalue()), len(data))

        def fetch() -> list[Any]:
            sorts = (each[:] for each in kept), iter(batch.columns)
            return [next(sorts[is_arrow]) for is_arrow in in_arrow]

        return fetch

    def close(self) -> None:
        with self._lock:
            self.closed = True
            _close(self._file)
        self.on_close()

    def read(self, start: int, size: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def _fits(self, size: int) -> bool:
        with self._lock:
            if fits := not size or self.in_memory + size <= MOST_BYTES:
                self.in_memory += size
            return fits

    def _write(self, data: Any) -> int:
        with self._lock:
            if self.closed:  # A thread may still be at work after an interrupt.
                return 0
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, _close, self._file)
                start = self._file.seek(0, 2)
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise VarshareError(
                    "The rows are too many to hold in memory, and the temporary folder cannot "
                    f"take them: {error.strerror}. Set TMPDIR to a folder with more room."
                ) from None
            return start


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


class _ArrowOnDisk(NamedTuple):
    spill: Spill
    start: int
    size: int

    @property
    def columns(self) -> list[Any]:
        import pyarrow as pa

        stream = pa.ipc.open_stream(self.spill.read(self.start, self.size))
        return stream.read_next_batch().columns  # type: ignore[no-any-return]
