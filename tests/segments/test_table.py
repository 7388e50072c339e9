"""The table of many lines is made from their sums, without a result for each."""

import numpy as np
import pytest

import varshare as vs


@pytest.mark.parametrize("x", [["a"], ["a", "intercept", "c"]])
def test_table_has_the_figures_of_each_segment_alone(x):
    rng = np.random.default_rng(0)
    data = {name: rng.normal(50, 3, 2000) for name in x} | {"g": rng.integers(20, size=2000)}
    data["y"] = (data["g"] - 9) * data["a"] + rng.normal(0, 9, 2000)
    data["y"][::17], data["y"][data["g"] == 7] = np.nan, 1.0
    rows = vs.fit(data, "y", x, by="g", confidence_level=None).to_table().to_pylist()
    assert [row.pop("segment") for row in rows] == list(map(str, range(20)))
    assert [bool(row.pop("refusal")) for row in rows] == [g == 7 for g in range(20)]
    for g in {*range(20)} - {7}:
        own = {name: column[data["g"] == g] for name, column in data.items()}
        (alone,) = vs.fit(own, "y", x, confidence_level=None).to_table().to_pylist()
        assert list(rows[g]) == list(alone)
        assert rows[g] == {k: pytest.approx(v) if type(v) is float else v for k, v in alone.items()}
