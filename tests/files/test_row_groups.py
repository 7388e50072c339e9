"""Parquet files whose row groups are decoded batch by batch, by the threads that sum them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import varshare as vs
from varshare.data.files import columnar, pieces
from varshare.data.source import Role
from varshare.data.table import open_table
from varshare.errors import VarshareError

ROWS = 20_000


@pytest.fixture(autouse=True)
def streams(monkeypatch):
    """Runs have about 3,000 cells, and batches 512 rows. Lists the runs that are streamed."""
    monkeypatch.setattr(pieces, "HELD_FILE_BYTES", -(1 << 40))
    monkeypatch.setattr(columnar, "CELLS_PER_RUN", 3000)
    monkeypatch.setattr("varshare.data.table.BATCH_CELLS", 0)
    monkeypatch.setattr("varshare.data.levels.FIRST_SLOTS", 256)
    streamed, stream = [], columnar.ParquetReader._stream

    def listed(reader, *arguments):
        streamed.append(arguments)
        yield from stream(reader, *arguments)

    monkeypatch.setattr(columnar.ParquetReader, "_stream", listed)
    yield
    assert streamed


@pytest.fixture(params=[1, 2])
def threads(request, monkeypatch):
    monkeypatch.setenv("VARSHARE_THREADS", str(request.param))


@pytest.fixture(scope="module")
def frame():
    """New labels keep coming, each between batches that have none."""
    rng = np.random.default_rng(0)
    g, h, x = rng.integers(5, size=ROWS), rng.integers(40, size=ROWS), rng.normal(size=ROWS)
    g[np.add.outer(np.arange(700, ROWS, 1700), range(20))] = np.arange(5, 17)[:, None]
    y = g % 3 + x + rng.normal(size=ROWS)
    gaps = rng.random((2, ROWS)) < 0.02
    labels = pa.array([f"g{each}" for each in g], mask=gaps[0])
    return pa.table({"y": y, "x": pa.array(x, mask=gaps[1]), "g": labels, "h": h, "k": g / 2})


def written(frame, path, rows=2500):
    pq.write_table(frame, path, row_group_size=rows)
    return path


@pytest.mark.parametrize("rows", [130, 1024, 2500])
def test_every_row_is_read_once_and_in_order(read, frame, tmp_path, threads, rows):
    path = written(frame, tmp_path / "a.parquet", rows)
    found = read(path, y="number", x="number", g="group").values
    assert found == frame.select(["y", "x", "g"]).to_pydict()


def test_labels_are_numbered_as_they_first_appear(frame, tmp_path, threads):
    table = open_table(written(frame, tmp_path / "a.parquet"), {"g": Role("g", "group")}, {})
    table.collect()
    assert list(table.labels("g")) == list(dict.fromkeys(frame["g"].drop_null().to_pylist()))


CALLS = {
    "groups": lambda data: vs.groups(data, "y", "g").share,
    "numbers": lambda data: vs.groups(data, "y", "k").share,
    "crossed": lambda data: vs.groups(data, "y", ["g", "h"]).share,
    "clusters": lambda data: vs.groups(data, "y", "g", cluster="h").interval.low,
    "fit": lambda data: vs.fit(data, "y", ["x", "g"]).share,
    "given": lambda data: vs.fit(data, "y", "x", given="g").share,
    "apportion": lambda data: vs.apportion(data, "y", ["x", "g"]).share,
    "anova": lambda data: vs.anova(data, "y", "g").share,
    "by": lambda data: vs.fit(data, "y", "x", by="g")["g16"].share,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_file_gives_the_answer_of_its_frame(frame, tmp_path, threads, call):
    assert call(written(frame, tmp_path / "a.parquet")) == pytest.approx(call(frame), rel=1e-9)


@pytest.mark.parametrize("name", ["g", "k"])
def test_number_of_levels_never_falls_within_a_lane(frame, tmp_path, threads, name):
    table = open_table(written(frame, tmp_path / "a.parquet"), {"g": Role(name, "group")}, {})

    def most(before, batch):
        (groups,) = batch.groups["g"]
        assert groups.size > groups.codes.max()
        assert before is None or groups.size >= before
        return groups.size

    assert table.fold(most) >= 17


def test_bad_number_is_refused_with_its_row(frame, tmp_path, threads):
    y = frame["y"].to_numpy().copy()
    y[[13_332, 17_000]] = np.inf
    with pytest.raises(VarshareError, match="row 13,333"):
        vs.groups(written(frame.set_column(0, "y", [y]), tmp_path / "a.parquet"), "y", "g")


def test_damaged_row_group_is_refused(frame, tmp_path, threads):
    path = written(frame, tmp_path / "a.parquet")
    start = pq.read_metadata(path).row_group(5).column(0).data_page_offset
    content = bytearray(path.read_bytes())
    content[start : start + 40] = bytes(40)
    path.write_bytes(content)
    with pytest.raises(VarshareError, match=r"a\.parquet.*damaged"):
        vs.groups(path, "y", "g")


def test_column_in_a_folder_name_has_the_rows_of_its_file(read, frame, tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / f"year={year}").mkdir()
        written(frame, folder / "a.parquet")
    assert read(tmp_path, year="number").values["year"] == [2023] * ROWS + [2024] * ROWS
