"""NumPy views of Arrow's buffers. PyArrow's own conversions import pandas, which is slow."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from varshare.arrays import Codes, Floats, Mask
from varshare.data.hashing import Strings

TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
SECONDS_PER_DAY = 86_400
_NUMBER_IDS = {pa.from_numpy_dtype(np.dtype(letter)).id for letter in "bhiqBHIQefd"}


def whole(values: Any) -> Any:
    """One array in place of a chunked one."""
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def plain(values: Any) -> Any:
    """The values themselves in place of a wrapping of them, and bytes as text."""
    kind = values.type
    if is_number(kind):
        return values
    if isinstance(kind, pa.BaseExtensionType):
        storage = whole(values).storage
        return _spelled(storage, _uuid) if kind.extension_name == "arrow.uuid" else plain(storage)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return plain(pc.run_end_decode(values))
    if kind == pa.binary(16):
        return _spelled(whole(values), _text_or_uuid)
    if "binary" in str(kind) and not pa.types.is_nested(value_type(kind)):
        values = decoded(values).cast(pa.large_binary())
        try:
            return values.cast(pa.large_string())
        except pa.ArrowInvalid:
            return _spelled(values, lambda label: label.decode(errors="backslashreplace"))
    return values


def _uuid(label: bytes) -> str:
    from uuid import UUID

    return str(UUID(bytes=label))


def _text_or_uuid(label: bytes) -> str:
    """Many writers store a UUID as 16 bare bytes, whose zeros are no padding."""
    text = label.rstrip(b"\0").decode(errors="replace")
    return text if text and text.isprintable() and "\ufffd" not in text else _uuid(label)


def _spelled(array: Any, spell: Callable[[bytes], str]) -> Any:
    coded = array.dictionary_encode()
    return from_strings(list(map(spell, coded.dictionary.to_pylist()))).take(coded.indices)


def decoded(values: Any) -> Any:
    """One array of the values themselves, in place of a dictionary of them."""
    array = whole(values)
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array


def take(values: Any, rows: Codes) -> Any:
    if not pa.types.is_string_view(values.type):
        return values.take(from_numbers(rows))
    absent = nulls(values)  # Arrow cannot take from views.
    valid = None if absent is None else _packed(~absent[rows])
    buffers = [valid, pa.py_buffer(buffer_view(values, "V16")[rows]), *values.buffers()[2:]]
    return pa.Array.from_buffers(values.type, len(rows), buffers).cast(pa.large_string())


def empty(size: int, dtype: Any) -> NDArray[Any]:
    """From Arrow's pool, which hands back pages that the system has mapped already."""
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)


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
    array = decoded(values)
    if pa.types.is_decimal(array.type):  # Arrow's direct cast does not round correctly.
        array = array.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    elif not pa.types.is_primitive(array.type):
        raise pa.ArrowTypeError(f"a column of type {array.type} stands where numbers are needed")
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


def from_numbers(values: NDArray[Any], absent: Mask | None = None) -> Any:
    """NumPy's booleans, integers or floats, with null where they are `absent`."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = _packed(values) if values.dtype.kind == "b" else pa.py_buffer(values)
    buffers = [None if absent is None else _packed(~absent), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def is_number(kind: Any) -> bool:
    return kind.id in _NUMBER_IDS


def is_text(kind: Any) -> bool:
    return bool(
        pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    )


def from_mask(mask: Mask) -> Any:
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, _packed(mask)])


def _packed(mask: Mask) -> Any:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def from_times(values: NDArray[Any]) -> Any:
    """NumPy's dates or durations, with null for NaT."""
    letter, (unit, step) = values.dtype.kind, np.datetime_data(values.dtype)
    if unit not in TICKS_PER_SECOND or step != 1:
        unit = "ns" if unit in ("ps", "fs", "as") or unit in TICKS_PER_SECOND else "s"
    values = np.ascontiguousarray(values.astype(f"{letter}8[{unit}]", copy=False))
    kind = pa.timestamp(unit) if letter == "M" else pa.duration(unit)
    buffers = [_packed(~np.isnat(values)), pa.py_buffer(values.view(np.int64))]
    return pa.Array.from_buffers(kind, len(values), buffers)


def from_strings(cells: Sequence[str | None]) -> Any:
    if None in cells:
        valid = _packed(np.array([cell is not None for cell in cells], bool))
        cells = [cell or "" for cell in cells]
    else:
        valid = None
    texts = cast(Sequence[str], cells)
    if (joined := "".join(texts)).isascii():
        data, lengths = joined.encode(), map(len, texts)
    else:
        encoded = [cell.encode(errors="backslashreplace") for cell in texts]
        data, lengths = b"".join(encoded), map(len, encoded)
    offsets = np.fromiter(chain([0], lengths), np.int64, len(cells) + 1).cumsum()
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(cells), buffers)


def true_at(flags: Any) -> Mask:
    """Where a boolean array is true, and not null."""
    absent = nulls(flags := whole(flags))
    return primitives(flags) if absent is None else primitives(flags) & ~absent


def value_type(kind: Any) -> Any:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def as_text(values: Any) -> Any:
    """One array of strings with offsets, from any array that Arrow can spell."""
    array = whole(values)
    if pa.types.is_dictionary(array.type):
        return as_text(array.dictionary).take(array.indices)
    if pa.types.is_floating(array.type):
        array = from_numbers(values := numbers(array), np.isnan(values))
        with suppress(pa.ArrowInvalid):  # Arrow would write a long identifier as 1.5e+10.
            array = array.cast(pa.int64())
    return array if array.type in _WITH_OFFSETS else array.cast(pa.large_string())


_WITH_OFFSETS = (pa.string(), pa.large_string())


def _offsets(text: Any) -> NDArray[Any]:
    return buffer_view(text, np.int32 if text.type == _WITH_OFFSETS[0] else np.int64, extra=1)


def strings(text: Any) -> Strings:
    """For the kernels, without a copy."""
    if pa.types.is_string_view(text.type) and len(text):
        views = buffer_view(text, "V16")
        views.flags.writeable = False
        held = [
            (b.address - views.ctypes.data, b.size) if b else (0, 0) for b in text.buffers()[2:]
        ]
        return Strings(views.view(np.uint8), views.view(np.uint32), np.array([*held, (0, 0)]))
    if text.type not in _WITH_OFFSETS:
        text = text.cast(pa.large_string())
    offsets, data = _offsets(text), np.frombuffer(text.buffers()[2] or b"", np.uint8)
    if int(offsets[-1]) + 8 > len(data):
        data, offsets = np.append(text_bytes(text), np.zeros(8, np.uint8)), offsets - offsets[0]
    data.flags.writeable = offsets.flags.writeable = False  # One array type to compile for.
    return Strings(data, offsets)


def text_bytes(text: Any) -> NDArray[np.uint8]:
    """The bytes of all the strings, end to end."""
    offsets = _offsets(text)
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def edge_bytes(text: Any, last: bool) -> NDArray[np.uint8]:
    """The first or last byte of each string; 0 for an empty one."""
    offsets, data = _offsets(text), np.frombuffer(text.buffers()[2] or b"\0", np.uint8)
    edges = data.take(offsets[1:] - 1 if last else offsets[:-1], mode="clip")
    edges *= offsets[1:] != offsets[:-1]
    return edges


def text_without(text: Any, absent: Mask) -> Any:
    """The same strings, with more of them null."""
    if (already := nulls(text)) is not None:
        absent = absent | already
    buffers = [_packed(~absent), pa.py_buffer(_offsets(text)), text.buffers()[2]]
    return pa.Array.from_buffers(text.type, len(text), buffers)
