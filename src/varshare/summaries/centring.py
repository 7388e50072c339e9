"""Gather numeric columns of any layout into one matrix of deviations, near 1 in size."""

import math
from collections.abc import Sequence

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel, summing_kernel

# An origin need only lie among the values, so it is the mean of this many rows.
ORIGIN_ROWS = 64
# A row-major matrix is turned in pieces of this many rows, which stay in the nearest cache.
TURNED_ROWS = 64


@summing_kernel
def _subtract(
    values: Floats, stride: int, origin: Floats, unit: Floats, out: Floats, first: int, width: int
) -> None:
    """Columns `first` on. `stride` is 1 if they lie one after another, and otherwise `width`."""
    rows = out.shape[1]
    gap, piece = (rows, rows) if stride == 1 else (1, TURNED_ROWS)
    for j in range(width):
        if math.isnan(origin[first + j]):
            anchor, total, taken = values[j * gap], 0.0, min(rows, ORIGIN_ROWS)
            for i in range(taken):
                total += values[j * gap + i * rows // taken * stride] - anchor
            origin[first + j] = anchor + total / taken
    sizes = np.zeros(width)
    for start in range(0, rows, piece):
        for j in range(width):
            centre, size = origin[first + j], 0.0
            source, target = values[j * gap + start * stride :], out[1 + first + j, start:]
            for i in range(min(piece, rows - start)):
                target[i] = source[np.uint64(i * stride)] - centre
                size += abs(target[i])
            sizes[j] += size
    for j in range(width):
        if sizes[j] > 0:
            steps = min(max((math.log2(sizes[j] / rows) + 32) // 64, -15.0), 15.0)
            unit[first + j] = max(unit[first + j], 2.0 ** (64 * steps))
            if unit[first + j] != 1:
                for i in range(rows):
                    out[1 + first + j, i] /= unit[first + j]


def deviations(blocks: Sequence[Floats], rows: int, origin: Floats, unit: Floats) -> Floats:
    """A row of ones, then (column − origin) / unit for each column of the read-only blocks.

    An origin of NaN is chosen here, and a unit (a power of two, or 0 while the column has never
    left its origin) is raised where it is too small. Both are changed in place.
    """
    out, first = np.empty((1 + len(origin), rows)), 0
    out[0] = 1.0
    for block in blocks:
        if block.ndim == 1:
            width = stride = 1
        else:
            width = block.shape[1]
            stride, block = 1 if block.flags.f_contiguous else width, block.ravel("K")
        _subtract(block, stride, origin, unit, out, first, width)
        first += width
    return out


@kernel
def _add_by_level(table: Floats, codes: Codes, values: Floats) -> None:
    for start in range(0, len(codes), TURNED_ROWS):
        for j in range(len(values)):
            for i in range(start, min(start + TURNED_ROWS, len(codes))):
                table[np.uint64(codes[i]), j] += values[j, i]


def add_by_level(table: Floats | None, codes: Codes, size: int, values: Floats) -> Floats:
    """Add column i of `values` to row codes[i] of the table, which is started or grown to fit."""
    table = np.zeros((size, len(values))) if table is None else with_rows(table, size)
    _add_by_level(table, codes, values)
    return table


def with_rows(table: Floats, size: int) -> Floats:
    if size <= len(table):
        return table
    grown = np.zeros((max(size, len(table) * 5 // 4), table.shape[1]))
    grown[: len(table)] = table
    return grown


def table_sum(first: Floats, second: Floats) -> Floats:
    """The sum of two tables by level, of any lengths. It may reuse the memory of `first`."""
    total = with_rows(first, len(second))
    total[: len(second)] += second
    return total
