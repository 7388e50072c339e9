"""What must never change an answer, checked for every estimator."""

import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ENTRIES = [
    entry
    for path in sorted(Path(__file__).parent.glob("cases_*.py"))
    for entry in import_module(f"tests.invariants.{path.stem}").ENTRIES
]


def rows(data):
    return len(next(iter(data.values())))


def row_order(entry, data, rng):
    order = rng.permutation(rows(data))
    yield entry.call({name: column[order] for name, column in data.items()})


def units(entry, data, rng):
    for reach in (6, 120):
        factors = dict.fromkeys(entry.outcome_unit, 10 ** rng.uniform(-reach, reach))
        factors |= {name: 10 ** rng.uniform(-reach, reach) for name in entry.own_unit}
        yield entry.call(data | {name: data[name] * factor for name, factor in factors.items()})


def offset(entry, data, rng):
    shifts = dict.fromkeys(entry.outcome_unit, rng.uniform(-1000, 1000))
    shifts |= {name: rng.uniform(-1000, 1000) for name in entry.own_unit}
    yield entry.call(data | {name: data[name] + shift for name, shift in shifts.items()})


def relabelled_groups(entry, data, rng):
    def relabel(column):
        levels, codes = np.unique(column, return_inverse=True)
        return np.char.add("a longer label, number ", rng.permutation(len(levels)).astype(str))[
            codes
        ]

    yield entry.call(data | {name: relabel(data[name]) for name in entry.labels})


def in_batches(entry, data, size, threads):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("varshare.data.table.BATCH_CELLS", 0)
        patch.setattr("varshare.data.table.FEWEST_BATCH_ROWS", size)
        patch.setattr("os.sched_getaffinity", lambda _: range(threads), raising=False)
        patch.setenv("VARSHARE_THREADS", str(threads))
        return entry.call(data)


def batch_size(entry, data, rng):
    yield in_batches(entry, data, int(rng.integers(1, 40)), threads=1)


def thread_count(entry, data, rng):
    yield in_batches(entry, data, 16, threads=int(rng.integers(2, 6)))


def input_type(entry, data, rng):
    lists = {name: column.tolist() for name, column in data.items()}
    frame = pd.DataFrame(lists)
    categories = frame.astype(dict.fromkeys(entry.labels, "category"))
    table = pa.Table.from_pandas(frame)
    for container in (lists, frame, categories, pl.from_arrow(table), table):
        yield entry.call(container)
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(table, f"{folder}/data.csv")
        pyarrow.parquet.write_table(table, f"{folder}/data.parquet", row_group_size=50)
        yield entry.call(f"{folder}/data.csv")
        yield entry.call(Path(folder, "data.parquet"))


CHANGES = [row_order, units, offset, relabelled_groups, batch_size, thread_count, input_type]
seeded = given(seed=st.integers(0, 2**32))
every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)


def assert_same(entry, result, expected):
    np.testing.assert_allclose(
        entry.figures(result), entry.figures(expected), rtol=entry.tolerance, atol=entry.tolerance
    )


@pytest.mark.parametrize(
    ("entry", "change"),
    [
        pytest.param(entry, change, id=f"{entry.name}-{change.__name__}")
        for entry in ENTRIES
        for change in CHANGES
        if change.__name__ not in entry.exempt and (entry.labels or change is not relabelled_groups)
    ],
)
@settings(max_examples=3)
@seeded
def test_answer_ignores(entry, change, seed):
    rng = np.random.default_rng(seed)
    data = entry.draw(rng)
    expected = entry.call(data)
    for result in change(entry, data, rng):
        assert_same(entry, result, expected)


@pytest.mark.parametrize(
    "entry", [entry for entry in ENTRIES if "counts" not in entry.exempt], ids=lambda e: e.name
)
@settings(max_examples=3)
@seeded
def test_counts_equal_repeated_rows(entry, seed):
    rng = np.random.default_rng(seed)
    data = entry.draw(rng)
    times = rng.integers(0, 4, rows(data))
    repeated = entry.call({name: np.repeat(column, times) for name, column in data.items()})
    counted = entry.call(data | {"times": times}, counts="times")
    assert_same(entry, counted, repeated)
    assert counted.n == repeated.n


@every_entry
def test_a_call_repeats_exactly_and_leaves_its_data_unchanged(entry):
    data = entry.draw(np.random.default_rng(0))
    before = {name: column.copy() for name, column in data.items()}
    assert entry.call(data).to_dict() == entry.call(data).to_dict()
    np.testing.assert_equal(data, before)
    assert all(column.flags.writeable for column in data.values())


def test_exemptions_name_real_invariants():
    exempt = {name for entry in ENTRIES for name in entry.exempt}
    assert exempt <= {change.__name__ for change in CHANGES} | {"counts"}
