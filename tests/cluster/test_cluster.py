import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.data.batch import Batch

dd = pytest.importorskip("dask.dataframe", reason="the dask extra is not installed")
distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")

CALLS = {
    "groups": lambda data, **o: vs.groups(data, "y", ["g", "h"], weights="w", **o),
    "groups clustered": lambda data, **o: vs.groups(data, "y", "h", cluster="g", **o),
    "anova": lambda data, **o: vs.anova(data, "y", ["g", "h"], **o),
    "score": lambda data, **o: vs.score(data, "y", "a", cluster="g", **o),
    "compare": lambda data, **o: vs.compare(data, "y", "a", "b", **o),
    "fit": lambda data, **o: vs.fit(data, "y", ["a", "g"], **o),
    "fit given": lambda data, **o: vs.fit(data, "y", "a", given=["g", "h"], **o),
    "ladder": lambda data, **o: vs.ladder(data, "y", "a", max_degree=3, **o),
    "apportion": lambda data, **o: vs.apportion(data, "y", ["a", "b", "h"], **o),
    "twins": lambda data, **o: vs.twins(data, ["y", "b"], **o),
}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", processes=True, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    """Sorted by group, so that no two partitions hold the same labels."""
    rng = np.random.default_rng(0)
    g, h, (a, b, noise) = (
        np.sort(rng.integers(30, size=900)),
        rng.integers(3, size=900),
        rng.normal(size=(3, 900)),
    )
    y = np.where(rng.random(900) < 0.05, np.nan, np.sin(g) + h + a + noise)
    labels = {"g": [f"g{code}" for code in g], "h": [f"h{code}" for code in h]}
    return pd.DataFrame({"y": y, "a": a, "b": a + b, "w": rng.uniform(1, 2, 900), **labels})


def assert_same(result, expected, within=1e-10):
    assert (result.n, result.n_dropped) == (expected.n, expected.n_dropped)
    figures = [(r.share, r.interval.low, r.interval.high) for r in (result, expected)]
    assert figures[0] == pytest.approx(figures[1], abs=within)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_dask_dataframe_matches_memory_and_sends_no_rows_back(client, frame, call, monkeypatch):
    def arrived(*_):
        raise AssertionError("a batch of rows was unpickled on the client")

    monkeypatch.setattr(Batch, "__setstate__", arrived, raising=False)
    assert_same(call(dd.from_pandas(frame, npartitions=10)), call(frame))


def test_explain_on_a_cluster_matches_memory(client, frame):
    spread = dd.from_pandas(frame, npartitions=3)
    assert_same(vs.explain(spread, "y", ["a", "h"]), vs.explain(frame, "y", ["a", "h"]), 0.005)


def test_empty_partitions_are_passed_over(client, frame):
    spread = dd.from_pandas(frame, npartitions=6)
    assert_same(CALLS["groups"](spread.query("g > 'g3'")), CALLS["groups"](frame.query("g > 'g3'")))


def test_refusal_on_a_worker_names_the_partition_and_row(client, frame):
    spread = dd.from_pandas(frame.assign(y=frame.y.mask(frame.index == 451, np.inf)), npartitions=2)
    with pytest.raises(vs.VarshareError, match="row 2 of partition 1"):
        vs.groups(spread, "y", "g")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_command_reads_a_set_of_files_on_the_cluster(client, frame, tmp_path, suffix, fresh_cli):
    for start in range(0, 900, 300):
        getattr(frame[start : start + 300], f"to_{suffix}")(
            tmp_path / f"{start}.{suffix}", index=False
        )
    # In this process, the fixture's default client would stand in for the one that is named.
    options = ["-y", "y", "-x", "g", "--json", "--scheduler", client.scheduler.address]
    share = json.loads(fresh_cli("groups", f"*.{suffix}", *options).out)["share"]
    assert share == pytest.approx(vs.groups(frame, "y", "g").share, abs=1e-10)


def test_cluster_that_has_lost_its_last_worker_says_so(frame, penguins, monkeypatch):
    for name in ("PATIENCE_SECONDS", "RESTART_SECONDS"):
        monkeypatch.setattr(f"varshare.data.cluster.scheduler.{name}", 1)
    spread = dd.from_pandas(frame, npartitions=2).map_partitions(
        lambda _: os._exit(1), meta=frame[:0]
    )
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(vs.VarshareError, match="has no workers"):
            vs.groups(penguins, "body_mass_g", "sex", scheduler=address)
        start = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        start += ["--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with distributed.Client(address) as own, subprocess.Popen(start) as worker:
            try:
                own.wait_for_workers(1, timeout=120)
                with pytest.raises(vs.VarshareError, match="has no workers"):
                    vs.groups(spread, "y", "g")
            finally:
                worker.kill()


def test_unreachable_scheduler_is_named(cli, penguins, monkeypatch):
    monkeypatch.setattr("varshare.data.cluster.scheduler.PATIENCE_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        run = cli("groups", penguins, "-y", "body_mass_g", "-x", "sex", "--scheduler", address)
    assert run.status == 2
    assert f"No Dask scheduler answers at {address}" in run.err


@pytest.mark.parametrize("kind", ["groups", "anova", "score", "fit given", "apportion", "twins"])
def test_segments_on_a_cluster_are_as_in_memory_and_share_their_passes(
    kind, frame, client, monkeypatch
):
    from varshare.data.cluster import spread

    call = CALLS[kind]
    region = np.where(frame.index < 200, "early", np.where(frame.index % 2, "odd", "even"))
    table = frame.assign(region=region)
    table.loc[[0, 500], "region"] = "lone", None
    parts, passes, compute = dd.from_pandas(table, npartitions=3), [], spread.compute
    monkeypatch.setattr(spread, "compute", lambda *a: passes.append(1) or compute(*a))
    result, expected = call(parts, by="region"), call(table, by="region")
    together, alone = len(passes), []
    assert (list(result), result.refused) == (["early", "even", "odd"], expected.refused)
    assert result.n_unlabelled == 1
    for name, each in [(None, result.overall), *result.items()]:
        assert_same(each, expected.overall if name is None else expected[name], 1e-8)
        passes.clear()
        call(parts if name is None else dd.from_pandas(table[table["region"] == name], 2))
        alone.append(len(passes))
    assert together <= max(alone) + 1  # One pass finds the segments.


def test_a_segment_on_a_cluster_can_be_read_again_and_bad_rows_are_refused(frame, client):
    parts = dd.from_pandas(frame, npartitions=3)
    expected = vs.fit(frame[frame["h"] == "h1"], "y", "a").residuals
    np.testing.assert_allclose(vs.fit(parts, "y", "a", by="h")["h1"].residuals, expected)
    with pytest.raises(vs.VarshareError, match="weights cannot be negative"):
        vs.fit(parts, "y", "a", weights="b", by="h")


def test_a_table_sorted_by_its_segments_is_no_series(client):
    x, noise = np.random.default_rng(0).normal(size=(2, 280))
    region = np.arange(280) // 40
    table = pd.DataFrame({"y": x + noise + 3 * (region % 2), "x": x, "region": region})
    whole = vs.fit(dd.from_pandas(table, 3), "y", "x", by="region").overall
    assert [*whole.interval] == pytest.approx([*vs.fit(table, "y", "x", time=False).interval])


# Last, since the new worker has to load every kernel again.
def test_killed_worker_does_not_change_the_answer(client, frame, tmp_path):
    died = tmp_path / "died"

    def die_once(piece):
        if len(piece) and piece.index[0] == 720 and not died.exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return piece

    spread = dd.from_pandas(frame, npartitions=10)
    result = vs.score(spread.map_partitions(die_once, meta=spread._meta), "y", "a")
    assert died.exists()
    assert_same(result, vs.score(frame, "y", "a"))
