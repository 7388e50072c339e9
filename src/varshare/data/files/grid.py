"""Rows of text cells, from a delimited file or a sheet, without those that are not data."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow.compute as pc

from varshare.arrays import Mask
from varshare.data import arrow
from varshare.data.cells.text import trimmed
from varshare.data.files.reader import RowFault, Run
from varshare.data.files.totals import TAIL_ROWS, Rows, summary_rows
from varshare.data.source import Reading, as_list
from varshare.errors import option

SUMS_UP = f"as a total or average: {{}}. To keep such rows, pass {option('keep', 'total')}"


def keeps_totals(reading: Reading) -> bool:
    return any(str(kept).lower() in ("total", "totals") for kept in as_list(reading.get("keep")))


def leave_out(run: Run, rows: Mask, reason: str | None = None) -> Run:
    """The run without the marked rows of its columns."""
    if not rows.any():
        return run
    records = np.arange(run.records) if run.kept is None else run.kept
    noted = [(record, reason) for record in records[rows].tolist()] if reason else []
    keep = arrow.from_mask(~rows)
    return run._replace(
        columns=[column.filter(keep) for column in run.columns],
        kept=records[~rows],
        left_out=[*run.left_out, *noted],
    )


def _blank_rows(columns: Sequence[Any]) -> Mask:
    rows = np.flatnonzero(arrow.edge_bytes(columns[0], last=True) <= ord(" "))
    for column in columns:
        if not len(rows):
            break
        cells = trimmed(column.take(arrow.from_integers(rows)))
        rows = rows[~(arrow.numbers(pc.binary_length(cells)) > 0)]
    blank = np.zeros(len(columns[0]), bool)
    blank[rows] = True
    return blank


def data_rows(
    run: Run, all_columns: Callable[[], Sequence[Any]], ending: Rows | None, mentions: bool
) -> Run:
    """Leave out empty rows, and where the run has the file's `ending`, rows of totals.

    `all_columns` is called only when needed. `mentions` says that a summary's label may be there.
    """
    everything = cache(all_columns)
    if (blank := _blank_rows(run.columns)).any():
        run = leave_out(run, blank := _blank_rows(everything()))
    if ending is None:
        return run
    labels = [column.filter(arrow.from_mask(~blank)) for column in everything()] if mentions else []
    found = summary_rows(ending._replace(used=run.columns, everything=labels))
    if not found:
        return run
    marked = np.zeros(len(run.columns[0]), bool)
    marked[found] = True
    run = leave_out(run, marked, SUMS_UP)
    if ending.earlier and found[0] < len(marked) - TAIL_ROWS:
        raise RowFault(
            run.left_out[-1][0],
            "is one of several subtotals, which are too many to find in a file this large. "
            "Remove them",
        )
    return run
