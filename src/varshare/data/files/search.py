"""Settle which suspects are totals, within each file and then across the files.

The used columns are asked first, since they are at hand. The files are read for their other columns
only where rows that those leave open look like margins.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from varshare.data import arrow
from varshare.data.files import totals
from varshare.data.files.reader import USED_COLUMNS_CHECKED, Job, Reader, Run, Where
from varshare.data.files.suspects import Lookout
from varshare.data.files.totals import FEWEST_MARGINS, FEWEST_RUNS, TAIL_ROWS, Rows, Sweep
from varshare.data.spill import Spill
from varshare.errors import option
from varshare.runtime.threads import ordered_map

KEEP = f"To keep such rows, pass {option('keep', 'total')}"
# A sum of two rows is twice their size, but a few that sum up a whole table are far larger.
LARGER, FAR_LARGER = 1.5, 10
RECORDS_PER_FILE = 1 << 40

Scope = Sequence[Lookout]
UsedRuns = Callable[[Reader], Iterable[Run]]


def settle(lookouts: Scope, used_runs: UsedRuns) -> None:
    """Fill in what each has `found`."""
    for each in lookouts:
        if each.has_labelled_ends():
            _audit([each], _kept(partial(_checked_rows, [each], is_noted=False)))
            each.is_settled = True
    scopes: list[Scope] = [[each] for each in lookouts if not each.is_settled]
    scopes += [lookouts] * (len(lookouts) > 1)
    for scope in scopes:
        if _stand_out(scope, LARGER, FEWEST_RUNS):
            _audit(scope, partial(_used_rows, scope, used_runs))
    for scope in scopes:
        if _stand_out(scope, FAR_LARGER, 0):
            _audit(scope, _kept(partial(_checked_rows, scope)))


def refuse_bare_total(extents: Mapping[Lookout, Sequence[Any]]) -> None:
    """Given the `totals.extents` of all the runs of each file."""
    files = [each for each in extents if each.reader.checked]
    for scope in [[each] for each in files] + [files] * (len(files) > 1):
        runs = [run for each in scope for run in extents[each]]
        sweep = _without_found(scope, partial(_checked_rows, scope))
        if (record := totals.bare_total(sweep, runs)) is not None:
            file, record = divmod(record, RECORDS_PER_FILE)
            raise Where(scope[file].reader, by_line=False).refusal(
                record,
                "is the sum of all the other rows, too closely for chance. If it is a total, "
                f"remove it, or label it Total and put it last. {KEEP}",
            )


def _audit(scope: Scope, sweep: Sweep) -> None:
    # A total that spans files may need the subtotals as its bounds, or be hindered by them.
    is_nested = len(scope) > 1 and any(len(each.found) for each in scope)
    for rows in [_without_found(scope, sweep), sweep][: 1 + is_nested]:
        files, records = np.divmod(totals.find_totals(rows), RECORDS_PER_FILE)
        for at, each in enumerate(scope):
            each.found = np.union1d(each.found, records[files == at])
        if all(np.isin(s.rows.records, each.found).all() for each in scope for s in each.suspects):
            return


def _without_found(scope: Scope, sweep: Sweep) -> Sweep:
    found = np.concatenate([each.found + at * RECORDS_PER_FILE for at, each in enumerate(scope)])
    return lambda: (rows.where(~np.isin(rows.records, found)) for rows in sweep())


@np.errstate(all="ignore")
def _stand_out(scope: Scope, factor: float, fewest: int) -> bool:
    """Whether rows that are labelled alike, and still open, are many, large or at an edge."""
    rows: dict[Any, int] = defaultdict(int)
    sizes: dict[Any, dict[str, Any]] = defaultdict(lambda: defaultdict(float))
    for each in scope:
        names = _checked_names(each)
        for suspects in each.suspects:
            labels, records = suspects.rows.labels, suspects.rows.records
            is_open = ~np.isin(records, each.found)
            at_start = (records < TAIL_ROWS) & (each is scope[0])
            if (is_open & (at_start | suspects.at_end & (each is scope[-1]))).any():
                return True
            for family in np.unique(labels[is_open], axis=0):
                theirs = np.abs(suspects.rows.numbers[is_open & (labels == family).all(1)])
                key = tuple((names[at], family[at]) for at in np.flatnonzero(family))
                rows[key] += len(theirs)
                sums = np.array([(theirs == theirs).sum(0), np.nansum(theirs, 0), *suspects.usual])
                for name, column in zip(names, sums.T, strict=True):
                    sizes[key][name] += column
    many = FEWEST_MARGINS * sum(each.records for each in scope)
    for key, count in rows.items():
        numbers, size, usual_numbers, usual_size = np.array(list(sizes[key].values())).T
        larger = size / numbers > factor * usual_size / usual_numbers
        if not fewest <= count < many or larger.any() or not usual_numbers.any():
            return True
    return False


def _checked_names(lookout: Lookout) -> list[str]:
    """A name that is repeated, or empty, is told apart by a number."""
    names = [lookout.reader.names[at] for at in lookout.reader.checked]
    return [f"{name} {names[:at].count(name)}" for at, name in enumerate(names)]


def _used_rows(scope: Scope, used_runs: UsedRuns) -> Iterator[Rows]:
    """The used columns that may be numbers, and the labels of the suspects."""
    labelled = {
        name: None
        for each in scope
        for suspects in each.suspects
        for name, labels in zip(_checked_names(each), suspects.rows.labels.T, strict=True)
        if labels.any()
    }
    numeric = [at for at, used in enumerate(scope[0].reader.used) if used.kind != "group"]
    for file, each in enumerate(scope):
        noted = Rows.joined(s.rows for s in each.suspects) if each.suspects else None
        text = dict(zip(_checked_names(each), noted.text if noted else (), strict=False))
        start = each.reader.rows_before
        for run in used_runs(each.reader):
            records, start = start + run.kept_records(), start + run.records
            columns = [run.columns[at] for at in numeric[:USED_COLUMNS_CHECKED]]
            for name in labelled:
                cells = text.get(name)
                columns.append(_at_records(cells, noted and noted.records, records))
            yield Rows.of(records + file * RECORDS_PER_FILE, columns, each.mark, run.last)


def _at_records(cells: Any, theirs: Any, records: Any) -> Any:
    """The cells where they stand among these records, and null elsewhere."""
    inside = np.arange(0)
    if cells is not None and len(records):
        inside = np.arange(*np.searchsorted(theirs, [records[0], records[-1] + 1]))
    if not len(inside):
        return pa.nulls(len(records), pa.string())
    places, absent = np.zeros(len(records), np.int32), np.ones(len(records), bool)
    rows = np.searchsorted(records, theirs[inside])
    places[rows], absent[rows] = inside, False
    return cells.take(arrow.from_numbers(places, absent))


def _checked_rows(scope: Scope, is_noted: bool = True) -> Iterator[Rows]:
    """The files once more, with their columns matched by name."""
    names = list(dict.fromkeys(name for each in scope for name in _checked_names(each)))
    for file, each in enumerate(scope):
        reader, own, start = each.reader, _checked_names(each), each.reader.rows_before
        places = [own.index(name) if name in own else None for name in names]
        for run, rows in ordered_map(partial(_parsed, each), reader.jobs(reader.checked)):
            if not is_noted:
                each.note(rows._replace(records=rows.records + start), run.last)
                each.records = start + run.records
            records = rows.records + start + file * RECORDS_PER_FILE
            yield rows._replace(records=records).with_columns(places)
            start += run.records


def _parsed(lookout: Lookout, job: Job) -> tuple[Run, Rows]:
    with lookout.reader.file.reading():
        return (run := job()), lookout.rows_of(run)


def _kept(sweep: Sweep) -> Sweep:
    spill = Spill()
    parts = [spill.keep_columns([r.records, r.numbers, r.labels, *r.text]) for r in sweep()]
    return lambda: (Rows(c[0], c[3:], c[1], c[2]) for c in (fetch() for fetch in parts))
