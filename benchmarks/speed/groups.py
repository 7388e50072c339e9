"""`groups` with its interval, against the bare sums of squares in DuckDB."""

from functools import partial

import duckdb
import numpy as np
import pyarrow as pa

import varshare as vs
from benchmarks.speed import Race

QUERY = """
    select sum(n), sum(n * mean), sum(n * mean * mean), sum(n * variance)
    from (select count(*) n, avg(y) mean, var_pop(y) variance from {} group by g)
"""


def races():
    rng, rows = np.random.default_rng(0), 10_000_000
    for levels in (1_000, 1_000_000):
        codes = rng.integers(levels, size=rows)
        y = rng.normal(size=levels)[codes] + rng.normal(size=rows)
        labels = pa.array([f"group {code}" for code in range(levels)]).take(codes)
        for kind, keys, target in (("integer", codes, 2), ("text", labels, 1)):
            table, database = pa.table({"y": y, "g": keys}), duckdb.connect()
            database.from_arrow(table).create("rows")
            yield Race(
                f"`groups` with its interval, {rows:,} rows, {levels:,} {kind} groups",
                partial(vs.groups, table, "y", "g"),
                "DuckDB",
                lambda database=database: database.execute(QUERY.format("rows")).fetchall(),
                target,
            )
