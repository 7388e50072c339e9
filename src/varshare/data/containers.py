"""Get NumPy or Arrow arrays out of whatever holds them, without a copy where the layout allows."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from varshare.errors import VarshareError


def _is(value: Any, library: str, *classes: str) -> bool:
    # A library that was never imported cannot have made the value.
    module = sys.modules.get(library)
    return module is not None and any(isinstance(value, getattr(module, c, ())) for c in classes)


def is_pandas(value: Any) -> bool:
    return _is(value, "pandas", "Series", "DataFrame")


def column_names(table: Any) -> Sequence[Any] | None:
    """The names of a table that gives its columns as `table[name]`; None for anything else."""
    if isinstance(table, np.ndarray):
        names: Sequence[str] | None = table.dtype.names
        return names
    if isinstance(table, Mapping):
        return list(table)
    if _is(table, "pandas", "DataFrame"):
        return table.columns.tolist()  # type: ignore[no-any-return]
    if _is(table, "polars", "DataFrame"):
        return table.columns  # type: ignore[no-any-return]
    if _is(table, "pyarrow", "Table", "RecordBatch"):
        return table.schema.names  # type: ignore[no-any-return]
    return None


def as_table(data: Any) -> Any:
    """Records, lazy frames and other libraries' frames, as a table that `column_names` knows."""
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return {name: [row.get(name) for row in data] for name in names}
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return frame.to_arrow()
    raise VarshareError(
        f"The data is of type {type(data).__name__}, not a path, a dataframe or a dict of "
        "columns. To pass arrays, leave the data out and name them, as in y=..., x=...."
    )


def plain_matrix(table: Any, positions: Sequence[int]) -> Any:
    """Many pandas columns at once, if all are plain numbers: one by one they are slow to get."""
    if not is_pandas(table):
        return None
    first, last = positions[0], positions[-1]
    adjacent = list(positions) == list(range(first, last + 1))
    frame = table.iloc[:, slice(first, last + 1) if adjacent else positions]
    plain = all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(frame.dtypes))
    return frame.to_numpy() if plain else None


def as_array(values: Any, name: str) -> Any:
    """A NumPy array of any type and shape, or an Arrow array."""
    if type(values) is np.ndarray:
        return values
    if isinstance(values, list | tuple):
        return _from_sequence(values, name)
    if _is(values, "pandas", "Series", "Index", "Categorical"):
        if isinstance(values.dtype, np.dtype):
            return values.to_numpy()
        return _from_pandas_extension(getattr(values, "array", values))
    if _is(values, "pyarrow", "Array", "ChunkedArray"):
        return values
    if _is(values, "polars", "Series"):
        plain = values.dtype.is_float() or (values.dtype.is_integer() and not values.has_nulls())
        if plain and values.n_chunks() == 1:
            return values.to_numpy()
        if values.dtype.is_object():
            return _from_sequence(values.to_list(), name)
    if hasattr(values, "__arrow_c_stream__"):
        import pyarrow as pa

        return pa.chunked_array(values)
    if isinstance(values, np.ma.MaskedArray):
        if values.dtype.kind in "fiu":
            return np.ma.filled(values.astype(np.float64), np.nan)
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    if hasattr(values, "toarray"):
        raise VarshareError(f"{name} is a sparse matrix. Pass {name}.toarray() instead.")
    return np.asarray(values)


def _from_pandas_extension(values: Any) -> Any:
    import pyarrow as pa

    if values.dtype.kind == "f":
        return values.to_numpy(np.float64, na_value=np.nan)
    if values.dtype.name == "category" and values.categories.inferred_type not in _ARROW_LABELS:
        labels = pa.array(values.categories.map(str), pa.string())
        return pa.DictionaryArray.from_arrays(values.codes, labels, mask=values.codes < 0)
    if values.dtype.name.startswith("period"):
        return values.to_timestamp().to_numpy()
    if getattr(values.dtype, "storage", None) == "python" or hasattr(values.dtype, "subtype"):
        return np.asarray(values)
    return pa.array(values)


_ARROW_LABELS = ("string", "integer", "floating", "boolean")


def _from_sequence(values: Sequence[Any], name: str) -> Any:
    if not values or not isinstance(values[0], str):
        try:
            array = np.asarray(values)
        except ValueError:
            raise VarshareError(
                f"The rows of {name} differ in length. Give every row the same columns."
            ) from None
        if array.dtype.kind not in "US":
            return array
    # NumPy would turn numbers and NaN that stand among text into text.
    return np.array(values, dtype=object)


def require_one_index(given: Sequence[tuple[str, Any]]) -> None:
    """Rows are paired by position, which pandas users would not expect of unequal indexes."""
    indexed = [(name, value.index) for name, value in given if is_pandas(value)]
    for name, index in indexed[1:]:
        first, first_index = indexed[0]
        if len(index) == len(first_index) and not index.equals(first_index):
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
