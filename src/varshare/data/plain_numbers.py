"""Numbers for a caller that has no use for batches, and no time for them."""

from typing import Any

import numpy as np

from varshare.data import containers
from varshare.data.memory import MemorySource
from varshare.data.source import Role

KERNEL_TYPES = {np.dtype(letter) for letter in "dfbhilqBHILQ?"}
# A longer column that needs converting is converted a slice at a time, to keep memory flat.
MOST_ROWS_AT_ONCE = 1 << 18


class SlicedColumn:
    """Stands in for a long 1-D array: `column[start:stop]` gives NumPy numbers."""

    ndim = 1

    def __init__(self, source: MemorySource) -> None:
        self._source, self.size, self.shape = source, source.rows, (source.rows,)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, span: slice) -> Any:
        return _for_kernels(self._source.chunk(*span.indices(self.size)[:2]).load()[0])


def numeric_array(given: Any, name: str) -> Any:
    """A column or matrix of a type that kernels take, or else a `SlicedColumn`."""
    values = given
    if type(given) is not np.ndarray and containers.column_names(given) is None:
        values = containers.as_array(given, name)
    if type(values) is np.ndarray and values.dtype in KERNEL_TYPES and 0 < values.ndim < 3:
        return values
    source = MemorySource(None, {name: Role(values, "number", many=True)}, {})
    if source.rows > MOST_ROWS_AT_ONCE and sum(len(f.names) for f in source.fields) == 1:
        return SlicedColumn(source)
    columns = [_for_kernels(raw) for raw in source.chunk(0, source.rows).load()]
    return columns[0] if len(columns) == 1 else np.vstack([column.T for column in columns]).T


def _for_kernels(values: Any) -> Any:
    return values if values.dtype in KERNEL_TYPES else values.astype(np.float64)
