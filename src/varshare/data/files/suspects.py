"""The rows of one file whose labels may be those of totals, noted while it is read."""

import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from varshare.arrays import Codes, Floats, Mask
from varshare.data import arrow
from varshare.data.cells.numbers import given_mark
from varshare.data.files import totals
from varshare.data.files.reader import FIRST_COLUMNS_CHECKED, Reader, Run
from varshare.data.files.total_labels import Label, labels_of, mentions_label
from varshare.data.files.totals import FEWEST_MARGINS, ROWS_SAMPLED, TAIL_ROWS, Rows
from varshare.data.source import Reading

# The size of a labelled row is compared with that of so many rows above it.
NEIGHBOURS = 8
# Each look at some text compiles its patterns, so a rare label's rows wait until they are many.
ROWS_AT_ONCE = 20_000


class Suspects(NamedTuple):
    rows: Rows
    at_end: Mask
    """Of the file."""
    usual: Floats
    """Of the plain rows near them: each column's count of numbers, and their summed size."""


class Lookout:
    """Any thread may show it a run."""

    def __init__(self, reader: Reader, reading: Reading) -> None:
        self.reader, self.mark = reader, given_mark(reading) or reader.likely_marks[0]
        self.suspects: list[Suspects] = []
        self.found: Codes = np.zeros(0, np.int64)
        """The records of the totals."""
        self.records, self.is_settled = 0, False
        """Whether every checked column has had its say."""
        self._categories: set[tuple[int, int]] | None = None
        self._near: list[Run] = []
        self._lock = threading.Lock()

    def inspect(self, run: Run, is_first: bool) -> Run | None:
        """The checked cells of the rows that may be labelled, and of their neighbours.

        A file of one run is settled here.
        """
        if run.grid is None or run.fault:
            return None
        records, checked = run.kept_records(), self.reader.checked
        is_known = self._categories is not None
        flags = self._flags(run)
        if flags.any() and not is_known:
            runs: Iterable[Run] = self._checked_runs()
            if is_first and (run.last or run.records >= ROWS_SAMPLED):
                head = records[records < ROWS_SAMPLED]
                runs = [run._replace(columns=run.grid.columns(head, checked), kept=head)]
            if self._learn_categories(runs):
                flags = self._flags(run)
        if not flags.any():
            return None
        is_only, ends = is_first and run.last, bool(run.last and flags[-TAIL_ROWS:].any())
        flags = _with_neighbours(flags) | is_only
        flags[-TAIL_ROWS:] |= ends
        near = run._replace(kept=records[flags], last=ends or is_only)
        near = near._replace(columns=run.grid.columns(records[flags], checked), grid=None)
        if not is_only:
            return near
        if (rows := self.rows_of(near)).labels.any():
            self.found, self.is_settled = totals.find_totals(lambda: [rows]), True
            self.note(rows, last=True)
        return None

    @property
    def has_seen_any(self) -> bool:
        return bool(self.suspects or self._near)

    def _flags(self, run: Run) -> Mask:
        """The used columns that came as numbers need no look."""
        assert run.grid is not None
        pairs = zip(self.reader.used[:FIRST_COLUMNS_CHECKED], run.columns, strict=False)
        numeric = {used.position for used, column in pairs if arrow.is_number(column.type)}
        some = [at for at, position in enumerate(self.reader.checked) if position not in numeric]
        positions, records = [self.reader.checked[at] for at in some], run.kept_records()
        if not some:
            return np.zeros(len(records), bool)
        return run.grid.flags(records, positions, self._ignored(run.last)[some])

    def add(self, run: Run, near: Run | None) -> None:
        """In the order of the runs, each with what `inspect` made of it."""
        if near is not None:
            self._near.append(near._replace(kept=near.kept_records() + self.records))
        self.records += run.records
        if self._near and (run.last or sum(len(r.columns[0]) for r in self._near) > ROWS_AT_ONCE):
            records = np.concatenate([each.kept_records() for each in self._near])
            columns = list(
                map(pa.concat_arrays, zip(*(r.columns for r in self._near), strict=True))
            )
            near, self._near = self._near[-1]._replace(columns=columns, kept=records), []
            self.note(self.rows_of(near), near.last)

    def note(self, rows: Rows, last: bool) -> None:
        if (labelled := rows.labels.any(1)).any():
            sizes = np.abs(rows.numbers[_with_neighbours(labelled) & ~labelled])
            at_end = (np.arange(-len(labelled), 0) >= -TAIL_ROWS) & last
            usual = np.array([(sizes == sizes).sum(0), np.nansum(sizes, 0)])
            self.suspects.append(Suspects(rows.where(labelled), at_end[labelled], usual))

    def has_labelled_ends(self) -> bool:
        """For a file whose other columns are not read: whether they should be."""
        for position, cells in self.reader.labels_at_ends(ROWS_SAMPLED):
            if mentions_label(cells) and self._are_telling(position, cells):
                self._learn_categories(self._checked_runs())
                if self._are_telling(position, cells):
                    return True
        return False

    def _are_telling(self, position: int, ends: Any) -> bool:
        column = self.reader.checked.index(position)
        known = [kind for at, kind in self._categories or () if at == column]
        flags = ~np.isin(labels_of(ends), [Label.NONE, *known])
        if len(ends) < 2 * ROWS_SAMPLED or flags.mean() >= FEWEST_MARGINS:
            return bool(flags.any())
        return bool(flags[:TAIL_ROWS].any() or flags[-TAIL_ROWS:].any())

    def _checked_runs(self) -> Iterator[Run]:
        with self.reader.file.reading():
            yield from (job() for job in self.reader.jobs(self.reader.checked))

    def rows_of(self, run: Run) -> Rows:
        """Of a run of the checked columns."""
        rows = Rows.of(run.kept_records(), run.columns, self.mark, run.last)
        return rows.without_labels(self._categories or ())

    def _ignored(self, last: bool) -> Codes:
        ignored = np.full(len(self.reader.checked), (not last) << Label.STATISTIC)
        for column, kind in self._categories or ():
            ignored[column] |= 1 << kind
        return ignored

    def _learn_categories(self, runs: Iterable[Run]) -> bool:
        """From a number of rows, so that it makes no difference where the runs end."""
        with self._lock:
            parts, start = [], 0
            for run in runs if self._categories is None else ():
                if run.fault:  # The reading will name that row.
                    break
                run = run.without(run.kept_records() >= ROWS_SAMPLED - start)
                parts.append(
                    self.rows_of(run._replace(kept=run.kept_records() + start, last=False))
                )
                if (start := start + run.records) >= ROWS_SAMPLED:
                    break
            if self._categories is None:
                self._categories = totals.categories(Rows.joined(parts)) if parts else set()
            return bool(self._categories)


def _with_neighbours(rows: Mask) -> Mask:
    near = rows.copy()
    for step in range(1, NEIGHBOURS + 1):
        near[:-step] |= rows[step:]
    return near
