"""A segment's result is that of the same call on its rows alone."""

import inspect
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.data.files.source import FileSource

CALLS = {
    "anova": partial(vs.anova, y="y", x="kind"),
    "groups": partial(vs.groups, y="y", x="kind", weights="w"),
    "groups clustered": partial(vs.groups, y="y", x="kind", cluster="shop"),
    "fit": partial(vs.fit, y="y", x=["x", "z", "kind"], counts="times"),
    "fit in strata": partial(vs.fit, y="y", x="x", strata="kind", weights="w"),
    "fit in time": partial(vs.fit, y="y", x="x", time="day"),
    "fit from sums": partial(vs.fit, y="y", x=["x", "z"], confidence_level=None),
    "ladder": partial(vs.ladder, y="y", x="x", max_degree=3),
    "apportion": partial(vs.apportion, y="y", x=["x", {"others": ["z", "kind"]}]),
    "score": partial(vs.score, y="y", prediction="x"),
    "compare": partial(vs.compare, y="y", a="x", b="twin"),
    "cross_validate": partial(vs.cross_validate, y="y", x=["x", "z", "kind"]),
    "explain": partial(vs.explain, y="y", x=["x", "z"], given="kind"),
    "drivers": partial(vs.drivers, y="y", x=["x", "z", "kind"]),
    "headroom": partial(vs.headroom, y="y", x=["x", "kind"], prediction="x"),
    "components": partial(vs.components, y="y", x=["shop", "shop:kind"]),
    "icc": partial(vs.icc, y="y", subject="shop"),
    "twins": partial(vs.twins, y=["y", "twin"]),
    "screen": partial(vs.screen, y=["y", "twin", "z"], x="kind"),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}/{key}")
    elif "/notes" not in path:
        yield path, value


def assert_same(result, expected):
    found, wanted = (dict(leaves(each.to_dict())) for each in (result, expected))
    close = partial(pytest.approx, rel=1e-7, abs=1e-9)
    assert found == {path: close(v) if isinstance(v, float) else v for path, v in wanted.items()}


def assert_each_is_as_alone(result, call, table):
    assert_same(result.overall, call(table))
    assert set(result) | set(result.refused) == set(table["region"].dropna())
    for name, rows in table.groupby("region"):
        if name in result.refused:
            with pytest.raises(vs.VarshareError) as alone:
                call(rows)
            assert result.refused[name] == str(alone.value)
        else:
            assert_same(result[name], call(rows))


def test_every_call_on_a_table_takes_by():
    calls = [getattr(vs, name) for name in vs.__all__ if name.islower()]
    signatures = [inspect.signature(call).parameters for call in calls]
    on_tables = [names for names in signatures if "reading" in names]
    assert len(on_tables) >= 12
    assert all("by" in names for names in on_tables)


@every_call
def test_each_segment_is_as_alone_and_small_ones_spoil_nothing(call, sales):
    complete = sales.dropna()
    small = [complete.head(rows).assign(region=f"only {rows}") for rows in (1, 2, 4)]
    flat = complete.head(30).assign(region="flat", y=3.0, twin=3.0, z=3.0)
    empty = complete.head(5).assign(region="empty", y=np.nan, twin=np.nan, z=np.nan)
    table = pd.concat([sales, *small, flat, empty], ignore_index=True)
    result = call(table, by="region")
    assert {"only 1", "flat", "empty"} <= set(result.refused)
    assert {"North", "South", "West"} <= set(result)
    assert_each_is_as_alone(result, call, table)
    assert "No answer for" in str(result)
    assert set(result.to_table()["segment"].to_pylist()) == set(table["region"])
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), str(copy)) == (result.to_dict(), str(result))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("varshare.data.table.BATCH_CELLS", 0)
    monkeypatch.setattr("varshare.data.table.FEWEST_BATCH_ROWS", 50)


@pytest.mark.parametrize("name", ["groups clustered", "fit", "fit from sums", "icc", "screen"])
@pytest.mark.usefixtures("small_batches")
def test_rows_that_go_to_disk_give_the_same(name, sales, monkeypatch):
    monkeypatch.setattr("varshare.data.spill.MOST_BYTES", 2_000)
    assert_each_is_as_alone(CALLS[name](sales, by="region"), CALLS[name], sales)


@every_call
def test_a_file_is_read_no_more_often(call, sales, tmp_path, monkeypatch):
    sales.to_parquet(path := tmp_path / "sales.parquet")
    readings, chunks = [], FileSource.chunks
    monkeypatch.setattr(FileSource, "chunks", lambda *a: readings.append(1) or chunks(*a))
    call(path)
    without, readings[:] = len(readings), []
    result = call(path, by="region")
    str(result), result.to_dict(), result.to_table()
    assert 0 < len(readings) <= without
    assert result["West"].n == call(sales[sales["region"] == "West"]).n


def test_arrays_and_a_matrix_are_divided_too(sales):
    y, x, region = sales["twin"].values, sales[["x", "w"]].to_numpy(), sales["region"].to_numpy()
    for level in (0.9, None):
        result = vs.fit(y=y, x=x, by=region, confidence_level=level)
        north = region == "North"
        assert_same(result["North"], vs.fit(y=y[north], x=x[north], confidence_level=level))


def test_each_segment_gets_a_generator_in_the_state_that_it_was_passed_in(sales):
    call = partial(vs.cross_validate, y="y", x="x")
    result = call(sales, by="region", rng=np.random.default_rng(5))
    west = sales[sales["region"] == "West"]
    assert result["West"].share == call(west, rng=np.random.default_rng(5)).share


@pytest.mark.parametrize("level", [0.95, None])
@pytest.mark.usefixtures("small_batches")
def test_a_segment_reads_its_own_rows_again_and_refuses_changed_ones(level, sales):
    table = {name: sales[name].to_numpy().copy() for name in ("y", "x", "region")}
    result = vs.fit(table, "y", "x", by="region", confidence_level=level)
    alone = vs.fit(sales[sales["region"] == "South"], "y", "x")
    np.testing.assert_allclose(result["South"].residuals, alone.residuals, atol=1e-12)
    table["x"] += 1
    assert result["West"].share == result.shares["West"]
    for each in (result["West"], result.overall):
        with pytest.raises(vs.VarshareError, match="has changed"):
            each.predict()


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(x=rows["x"] + 1e9, y=rows["y"] - 1e8),
        lambda rows: rows.assign(y=rows["y"] * 1e-200),
        lambda rows: rows.assign(x=rows["x"] * 1e200),
        lambda rows: rows.assign(y=2 * rows["x"] + 1e-7 * rows["twin"]),
        lambda rows: rows.assign(z=rows["x"] + 1e-6 * rows["z"]),
        lambda rows: rows.assign(z=7.0),
        lambda rows: rows.assign(y=1e6 + np.spacing(1e6) * (rows["shop"] % 7)),
    ],
    ids=["offset", "tiny", "huge", "close", "collinear", "constant x", "constant but for rounding"],
)
@pytest.mark.usefixtures("small_batches")
def test_sums_by_segment_keep_their_digits(change, sales):
    west, call = sales["region"] == "West", CALLS["fit from sums"]
    table = pd.concat([sales[~west], change(sales[west])]).sort_index()
    result = call(table, by="region")
    shares = result.shares
    assert_each_is_as_alone(result, call, table)
    assert shares == pytest.approx({name: each.share for name, each in result.items()}, abs=1e-12)
