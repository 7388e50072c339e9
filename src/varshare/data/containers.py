"""Get NumPy or Arrow arrays out of whatever holds them, without a copy where the layout allows."""

import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from varshare.data.names import Names
from varshare.errors import VarshareError

# Longer columns cost more to copy into a matrix than to take one by one.
MOST_COPIED_ROWS = 10_000
# Shorter ones stay in the cache anyway.
FEWEST_INTERLEAVED_ROWS = 20_000
_CLASSES = {
    "pandas table": ("DataFrame",),
    "pandas column": ("Series", "Index", "Categorical"),
    "polars table": ("DataFrame",),
    "polars column": ("Series",),
    "pyarrow table": ("Table", "RecordBatch"),
    "pyarrow column": ("Array", "ChunkedArray"),
}


@lru_cache(maxsize=256)
def _family(kind: type) -> str:
    for family, classes in _CLASSES.items():
        # A library that was never imported cannot have made the value.
        library = sys.modules.get(family.split()[0])
        if any(issubclass(kind, getattr(library, name, ())) for name in classes):
            return family
    return "mapping" if issubclass(kind, Mapping) else ""


def column_names(table: Any) -> Sequence[Any] | None:
    """The names of a table that gives its columns as `table[name]`; None for anything else."""
    names: Sequence[Any] | None = None
    match _family(table.__class__):
        case "mapping":
            names = list(table)
        case "pandas table":
            names = table.columns.tolist()
        case "polars table":
            names = table.columns
        case "pyarrow table":
            names = table.schema.names
        case "" if isinstance(table, np.ndarray):
            names = table.dtype.names
    return names


def schema_names(data: Any) -> Sequence[Any]:
    """The columns of what `as_table` takes, with none of them computed."""
    return list(as_table(data, None))


def as_table(data: Any, wanted: Sequence[str] | None) -> Any:
    """Records, lazy frames and other libraries' frames, as a table that `column_names` knows.

    Of a frame, only the columns that fit the `wanted` names or patterns are computed.
    """
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return {name: [row.get(name) for row in data] for name in names}
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame | nw.DataFrame):
        available = frame.collect_schema().names()
        if wanted is None:
            return dict.fromkeys(available)
        index = Names(available)
        used = {available[at] for name in wanted for at in index.matches(name, True)}
        frame = frame.select(sorted(used))
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        table = frame.to_native() if frame.implementation.is_polars() else frame.to_arrow()
        return {name: table[name] if name in used else None for name in available}
    raise VarshareError(
        f"The data is of type {type(data).__name__}, not a path, a dataframe or a dict of "
        "columns. To pass arrays, leave the data out and name them, as in y=..., x=...."
    )


def plain_matrix(table: Any, positions: Sequence[int]) -> Any:
    """Many columns of a frame at once, if all are plain numbers: one by one they are slow."""
    first, last = positions[0], positions[-1]
    span = slice(first, last + 1) if list(positions) == list(range(first, last + 1)) else positions
    match _family(table.__class__):
        case "pandas table":
            frame = table.iloc[:, span]
            if all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(frame.dtypes)):
                return frame.to_numpy()
        case "polars table" if len(table) <= MOST_COPIED_ROWS:
            frame = table[:, span]
            kinds = set(frame.dtypes)
            if all(k.is_float() or (k.is_integer() and not _is_128_bits(k)) for k in kinds):
                return frame.to_numpy()
        case "pyarrow table" if 0 < len(table) <= MOST_COPIED_ROWS:
            frame = table.select(positions)
            if all(str(kind) in _PLAIN_ARROW for kind in set(frame.schema.types)):
                batch = (
                    frame.combine_chunks().to_batches()[0]
                    if hasattr(frame, "to_batches")
                    else frame
                )
                return batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    return None


def interleaved(columns: Sequence[Any]) -> Any:
    """The row-major matrix whose neighbouring columns these are, if so: one by one, each would
    drag all the others through the cache."""
    first = columns[0] if len(columns) > 2 else None
    if type(first) is not np.ndarray or first.ndim != 1 or first.dtype.kind != "f":
        return None
    if first.flags.contiguous or len(first) < FEWEST_INTERLEAVED_ROWS:
        return None
    start, layout = first.ctypes.data, (first.dtype, first.shape, first.strides)
    for place, column in enumerate(columns):
        if type(column) is not np.ndarray or (column.dtype, column.shape, column.strides) != layout:
            return None
        if column.ctypes.data != start + place * first.itemsize or column.base is not first.base:
            return None
    shape, strides = (len(first), len(columns)), (first.strides[0], first.itemsize)
    return np.lib.stride_tricks.as_strided(first, shape, strides, writeable=False)


def as_array(values: Any, name: str) -> Any:
    """A NumPy array of any type and shape, or an Arrow array."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        return _from_sequence(values, name)
    match _family(values.__class__):
        case "pandas column" if isinstance(values.dtype, np.dtype):
            return values.to_numpy()
        case "pandas column":
            return _from_pandas_extension(getattr(values, "array", values))
        case "pyarrow column":
            return _from_arrow(values)
        case "polars column" if values.dtype.base_type().__name__ == "Object":
            return _from_sequence(values.to_list(), name)
        case "polars column" if _is_128_bits(values.dtype):  # Arrow has no such integers.
            return _from_sequence(values.to_list(), name)
        case "polars column" if values.dtype.is_float() or values.dtype.is_integer():
            if values.n_chunks() == 1 and not values.null_count():
                return values.to_numpy()
        case "polars column" if values.dtype.base_type().__name__ != "String":
            return values.to_arrow()  # Older versions mislabel these types in a stream.
    # The stream of an xarray is a table of its coordinates and values.
    if hasattr(values, "__arrow_c_stream__") and not hasattr(values, "coords"):
        import pyarrow as pa

        return pa.chunked_array(values)
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "iu" and values.ndim == 1:  # Floats would merge long identifiers.
            from varshare.data import arrow

            return arrow.from_numbers(values.data, np.ma.getmaskarray(values))
        if values.dtype.kind in "fiu":
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if hasattr(values, "toarray"):
        raise VarshareError(f"{name} is a sparse matrix. Pass {name}.toarray() instead.")
    return np.asarray(values)


def _is_128_bits(kind: Any) -> bool:
    return str(kind).endswith("Int128")


def _from_arrow(values: Any) -> Any:
    """Plain numbers in one piece are NumPy's as they stand, and much quicker to handle there."""
    piece = values.chunk(0) if getattr(values, "num_chunks", 0) == 1 else values
    plain = str(piece.type) in _PLAIN_ARROW and hasattr(piece, "buffers") and not piece.null_count
    return np.from_dlpack(piece) if plain and len(piece) else values


_PLAIN_ARROW = {
    "double",
    "float",
    *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
}


def _from_pandas_extension(values: Any) -> Any:
    dtype = values.dtype
    masked = hasattr(dtype, "numpy_dtype") and not hasattr(dtype, "pyarrow_dtype")
    if masked and not values.isna().any():
        return values.to_numpy(dtype.numpy_dtype)
    import pyarrow as pa

    if dtype.name == "category":
        codes, labels = np.ascontiguousarray(values.codes), values.categories
        plain = labels.inferred_type in _ARROW_LABELS
        dictionary = pa.array(labels.to_numpy() if plain else labels.map(str).to_numpy())
        # Straight from the buffers: `pa.array` would check and copy every code.
        valid = pa.py_buffer(np.packbits(codes >= 0, bitorder="little"))
        kind = pa.dictionary(pa.from_numpy_dtype(codes.dtype), dictionary.type)
        buffers = [valid, pa.py_buffer(codes)]
        return pa.DictionaryArray.from_buffers(kind, len(codes), buffers, dictionary)
    if values.dtype.name.startswith("period"):
        return values.to_timestamp().to_numpy()
    if getattr(values.dtype, "storage", None) == "python" or hasattr(values.dtype, "subtype"):
        return np.asarray(values)
    return _from_arrow(pa.array(values))


_ARROW_LABELS = ("string", "integer", "floating", "boolean")


def _from_sequence(values: Sequence[Any], name: str) -> Any:
    if not values or not isinstance(values[0], str):
        try:
            array = np.asarray(values)
        except ValueError:
            raise VarshareError(
                f"The rows of {name} differ in length. Give every row the same columns."
            ) from None
        if array.dtype.kind not in "US" and not _has_lost_digits(values, array):
            return array
    # NumPy would turn numbers and NaN that stand among text into text.
    return np.array(values, dtype=object)


def _has_lost_digits(values: Sequence[Any], array: Any) -> bool:
    """One NaN among long identifiers makes floats of them all."""
    if array.dtype != np.float64 or array.ndim != 1 or not (np.abs(array) >= 2.0**53).any():
        return False
    return all(isinstance(value, int | np.integer) or value != value for value in values)


def require_one_index(given: Sequence[tuple[str, Any]]) -> None:
    """Rows are paired by position, which pandas users would not expect of unequal indexes."""
    indexed = [
        (name, value.index)
        for name, value in given
        if _family(value.__class__).startswith("pandas") and hasattr(value, "iloc")
    ]
    for name, index in indexed[1:]:
        first, first_index = indexed[0]
        if (
            index is not first_index
            and len(index) == len(first_index)
            and not index.equals(first_index)
        ):
            raise VarshareError(
                f"{first} and {name} have different pandas indexes, so it is unclear which rows "
                "belong together. Align them with .reindex(), or pass .to_numpy() to pair them "
                "by position."
            )


def require_one_length(lengths: Sequence[tuple[str, int]]) -> None:
    first, rows = lengths[0]
    for name, length in lengths:
        if length != rows:
            raise VarshareError(
                f"{first!r} has {rows:,} rows but {name!r} has {length:,}. Pass the same length "
                "for each: one value per row, and in a matrix one column per variable."
            )
