"""Tables as they usually come, with text labels and in files, against DuckDB's bare figures."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq
from pyarrow import csv

import varshare as vs
from benchmarks.speed import Race
from benchmarks.speed.files import simulated
from benchmarks.speed.groups import QUERY

ROWS, LEVELS = 8_000_000, 900
SIZE = f"{ROWS:,} rows, {LEVELS} text labels"


def peer(database, query):
    return lambda: database.execute(query).fetchall()


def memory_races(frame, database):
    """DuckDB has the rows in a table of its own, which is its fastest."""
    names = pl.format("District {} of {}", "code", pl.lit("Hampshire and the Isle of Wight"))
    long = frame.with_columns(g=names.str.head(12 + pl.col("code") % 24))
    for work, table in (("", frame), (" of 12 to 35 bytes", long)):
        database.execute("drop table if exists rows")
        database.from_arrow(table.to_arrow()).create("rows")
        stores = {"polars": table.rechunk, "Arrow": table.to_arrow, "pandas": table.to_pandas}
        for name, store in stores.items():
            yield Race(
                f"`groups` with its interval, {name}, {SIZE}{work}",
                partial(vs.groups, store(), "y", "g"),
                "DuckDB",
                peer(database, QUERY.format("rows")),
                2,
            )


def file_races(frame, database, folder):
    pq.write_table(frame.to_arrow(), usual := folder / "snappy.parquet")
    frame.write_parquet(packed := folder / "zstd.parquet")
    for name, path in (("Parquet", usual), ("Parquet with Zstandard", packed)):
        yield Race(
            f"`groups` with its interval, {name}, {SIZE}",
            partial(vs.groups, path, "y", "g"),
            "DuckDB",
            peer(database, QUERY.format(f"'{path}'")),
            1.5,
        )
    total = frame.select(pl.sum("y"), g=pl.lit("Total"), code=None, x=pl.sum("x"))
    tables = {
        "": frame,
        ", one of them All Saints": frame.with_columns(
            pl.col("g").replace("group 7", "All Saints")
        ),
        ", and a Total row": pl.concat([frame, total], how="vertical_relaxed"),
    }
    for work, table in tables.items():
        table.write_csv(path := folder / "rows.csv")
        assert vs.fit(path, "y", "x", confidence_level=None).n == ROWS
        yield Race(
            f"`fit` with its interval, CSV, {SIZE}{work}",
            partial(vs.fit, path, "y", "x"),
            "DuckDB `regr_r2`",
            peer(database, f"select regr_r2(y, x) from '{path}'"),
            1,
        )


def reader_races(frame, folder):
    """What each library's CSV reader would cost in place of ours, before any check of the cells."""
    frame.write_csv(path := folder / "rows.csv")
    used = csv.ConvertOptions(include_columns=["y", "x"])
    readers = {
        "PyArrow's reading alone": partial(csv.read_csv, path, convert_options=used),
        "polars' reading alone": partial(pl.read_csv, path, columns=["y", "x"]),
    }
    for name, read in readers.items():
        ours = partial(vs.fit, path, "y", "x", confidence_level=None)
        yield Race(f"`fit`, R² alone, CSV, {SIZE}", ours, name, read, 1)


def races():
    frame = simulated(ROWS, levels=LEVELS)
    yield from memory_races(frame, duckdb.connect())
    with tempfile.TemporaryDirectory() as folder:
        yield from file_races(frame, duckdb.connect(), Path(folder))
        yield from reader_races(frame, Path(folder))
