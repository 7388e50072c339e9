"""Whole calls on files, against the fastest way to read the same file and get the bare figure."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq

import varshare as vs
from benchmarks.speed import Race
from benchmarks.speed.groups import QUERY
from varshare.data.source import Role
from varshare.data.table import open_table

LEVELS = 1_000


def simulated(rows, seed=0, levels=LEVELS):
    """An outcome, its group as text and as an integer, and a predictor."""
    rng = np.random.default_rng(seed)
    codes, x = rng.integers(levels, size=rows), rng.normal(size=rows).round(3)
    labels = pl.Series([f"group {code}" for code in range(levels)]).gather(codes)
    y = np.sin(codes) + x + rng.normal(size=rows)
    return pl.DataFrame({"y": y, "g": labels, "code": codes, "x": x})


def with_duckdb(database, path, group):
    return database.execute(QUERY.format(f"(select y, {group} g from '{path}')")).fetchall()


def with_polars(read, path):
    return read(path, columns=["y", "g"]).group_by("g").agg(pl.len(), pl.var("y"), m=pl.mean("y"))


def group_races(folder, rows):
    frame, database = simulated(rows, levels=min(LEVELS, rows // 20)), duckdb.connect()
    frame.write_csv(csv := folder / "rows.csv")
    pq.write_table(frame.to_arrow(), parquet := folder / "rows.parquet")
    for name, path, target in (("Parquet", parquet, 1), ("CSV", csv, 1 / 1.5)):
        for kind, group in (("text", "g"), ("integer", "code")):
            yield Race(
                f"`groups` with its interval, {name}, {rows:,} rows, {kind} groups",
                partial(vs.groups, path, "y", group),
                "DuckDB",
                partial(with_duckdb, database, path, group),
                target,
            )
    others = [("Parquet", parquet, pl.read_parquet), ("CSV", csv, pl.read_csv)]
    if rows <= 100_000:
        frame.write_excel(folder / "rows.xlsx")
        others.append(("Excel", folder / "rows.xlsx", pl.read_excel))
    for name, path, read in others:
        yield Race(
            f"`groups` without its interval, {name}, {rows:,} rows",
            partial(vs.groups, path, "y", "g", confidence_level=None),
            "polars",
            partial(with_polars, read, path),
        )


def read_genes(path):
    return open_table(path, {"y": Role("gene_*", "number", many=True)}, {}).collect()


def wide_races(folder, rows=500, genes=20_000):
    values = np.random.default_rng(0).normal(size=(rows, genes)).round(4)
    frame = pl.DataFrame(values, schema=[f"gene_{j}" for j in range(genes)])
    frame.write_csv(csv := folder / "genes.csv")
    frame.write_parquet(parquet := folder / "genes.parquet")
    for name, path, read in (("CSV", csv, pl.read_csv), ("Parquet", parquet, pl.read_parquet)):
        yield Race(
            f"Reading {genes:,} columns of {rows} rows, {name}",
            partial(read_genes, path),
            "polars",
            lambda read=read, path=path: read(path).to_numpy(),
        )


def races():
    with tempfile.TemporaryDirectory() as name:
        for rows in (100, 100_000, 10_000_000):
            yield from group_races(Path(name), rows)
        yield from wide_races(Path(name))
