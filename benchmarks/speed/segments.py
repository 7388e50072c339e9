"""`fit` by segment without intervals, against DuckDB's grouped `regr_r2`."""

import tempfile
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet

import varshare as vs
from benchmarks.speed import Race

ROWS, SEGMENTS = 10_000_000, 1_000
QUERY = "select g, regr_r2(y, x) from {} group by g"


def shares(data):
    return vs.fit(data, "y", "x", by="g", confidence_level=None).shares


def whole_table(data):
    return vs.fit(data, "y", "x", by="g", confidence_level=None).to_table()


def races():
    rng = np.random.default_rng(0)
    codes, x = rng.integers(SEGMENTS, size=ROWS), rng.normal(size=ROWS)
    y = rng.normal(size=SEGMENTS)[codes] * x + rng.normal(size=ROWS)
    labels = pa.array([f"segment {code}" for code in range(SEGMENTS)]).take(codes)
    for kind, keys in (("integer", codes), ("text", labels)):
        table, database = pa.table({"y": y, "x": x, "g": keys}), duckdb.connect()
        database.from_arrow(table).create("rows")

        def peer(source, database=database):
            return dict(database.execute(QUERY.format(source)).fetchall())

        ours = shares(table)
        assert all(abs(ours[str(g)] - r_squared) < 1e-10 for g, r_squared in peer("rows").items())
        work = f"`fit` by {SEGMENTS:,} {kind} segments, {ROWS:,} rows"
        yield Race(work, partial(shares, table), "DuckDB", partial(peer, "rows"), 1)
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.parquet.write_table(table, path := f"{folder}/rows.parquet")
        on_disk = partial(peer, repr(path))
        yield Race(f"{work}, Parquet", partial(shares, path), "DuckDB", on_disk, 1)
        work += ", with every figure in `to_table()`"
        yield Race(f"{work}, Parquet", partial(whole_table, path), "DuckDB", on_disk, 1)
    yield Race(work, partial(whole_table, table), "DuckDB", partial(peer, "rows"), 1)
