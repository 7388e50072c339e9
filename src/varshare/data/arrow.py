"""NumPy views of Arrow's buffers. PyArrow's own conversions import pandas, which is slow."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from varshare.arrays import Floats, Mask

TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
SECONDS_PER_DAY = 86_400


def whole(values: Any) -> Any:
    """One array in place of a chunked one."""
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def buffer_view(array: Any, dtype: Any, extra: int = 0) -> NDArray[Any]:
    """The array's values, or its offsets with `extra=1`. Null places hold anything."""
    if not len(array):
        return np.zeros(extra, dtype)
    size = np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, array.offset * size)


def _bits(buffer: Any, array: Any) -> Mask:
    start, skipped = divmod(array.offset, 8)
    bits = np.frombuffer(buffer, np.uint8, offset=start)
    return np.unpackbits(bits, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def nulls(array: Any) -> Mask | None:
    if not array.null_count:
        return None
    if pa.types.is_null(array.type):
        return np.ones(len(array), bool)
    return ~_bits(array.buffers()[0], array)


def primitives(array: Any) -> NDArray[Any]:
    """Booleans, integers, floats or the ticks of times, without regard to nulls."""
    kind = array.type
    if pa.types.is_boolean(kind):
        return _bits(array.buffers()[1], array) if len(array) else np.zeros(0, bool)
    letter = (
        "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    )
    return buffer_view(array, f"{letter}{kind.bit_width // 8}")


def numbers(values: Any) -> NDArray[Any]:
    """Any numeric or temporal array as NumPy numbers: NaN for null, and times in seconds."""
    array = whole(values)
    if pa.types.is_decimal(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    result = primitives(array)
    if pa.types.is_temporal(array.type):
        result = _seconds(result, array.type)
    absent = nulls(array)
    return result if absent is None else np.where(absent, np.nan, result)


def _seconds(ticks: NDArray[Any], kind: Any) -> Floats:
    if pa.types.is_date32(kind):
        return ticks.astype(np.float64) * SECONDS_PER_DAY
    unit = "ms" if pa.types.is_date64(kind) else kind.unit
    return ticks.astype(np.float64) / TICKS_PER_SECOND[unit]


def from_integers(values: NDArray[Any]) -> Any:
    values = np.ascontiguousarray(values, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def is_text(kind: Any) -> bool:
    return bool(
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    )
