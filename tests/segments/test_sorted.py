"""A table that is sorted by its segments is no series, and a series in segments still is one."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import varshare as vs


def regions(count, rows=40):
    rng = np.random.default_rng(0)
    region = np.repeat(np.arange(count), rows)
    x, noise = rng.normal(size=(2, len(region)))
    y = x + noise + 2 * (-1) ** region + rng.normal(size=count)[region]
    y[rng.random(len(y)) < 0.2] = np.nan
    return pd.DataFrame({"y": y, "x": x, "region": [f"r{each:02}" for each in region]})


def is_called_serial(result):
    return any("serially dependent" in note for note in result.notes)


@pytest.mark.parametrize("keys", [["region"], ["region", "y"], ["region", "x"]])
@pytest.mark.parametrize("call", [vs.fit, vs.explain])
def test_the_whole_table_keeps_the_interval_of_independent_rows(call, keys):
    table = regions(7).sort_values(keys, kind="stable")
    assert "y" in keys or is_called_serial(call(table, "y", "x"))
    whole = call(table, "y", "x", by="region").overall
    assert not is_called_serial(whole)
    assert [*whole.interval] == pytest.approx([*call(table, "y", "x", time=False).interval])


def test_a_file_sorted_by_two_columns_with_a_formula(tmp_path):
    table = regions(8)
    table = table.assign(half=table.region > "r03", region=table.index // 40 % 4)
    table.to_csv(tmp_path / "sorted.csv", index=False)
    result = vs.fit(tmp_path / "sorted.csv", "y ~ x + I(x^2)", by=["half", "region"])
    assert not is_called_serial(result.overall)


def test_many_sorted_segments_may_be_subjects():
    notes = vs.fit(regions(30), "y", "x", by="region").overall.notes
    assert any("30 runs" in note and "cluster" in note for note in notes)


@pytest.mark.parametrize("slow", [False, True], ids=["within the years", "from year to year"])
def test_a_series_by_year_is_still_a_series(slow):
    x, noise, shocks = np.random.default_rng(1).normal(size=(3, 480))
    year = np.arange(480) // 12
    drift = shocks[:40].cumsum()[year] + noise if slow else lfilter([1], [1, -0.7], shocks)
    assert is_called_serial(vs.fit(y=x + drift, x=x, by=year).overall)
