"""`r2_score` and `score`."""

from functools import partial

import numpy as np
import polars as pl
import polars_ds
from sklearn.metrics import r2_score

import varshare as vs
from benchmarks.speed import Race


def races():
    rng = np.random.default_rng(0)
    for rows in (100, 10_000_000):
        y = rng.normal(size=rows)
        p = y + rng.normal(size=rows)
        ours, peer = partial(vs.r2_score, y, p), partial(r2_score, y, p)
        yield Race(f"`r2_score`, {rows:,} rows", ours, "scikit-learn", peer, 10)
    frame = pl.DataFrame({"y": y, "p": p})
    query = partial(frame.select, polars_ds.query_r2("y", "p"))
    yield Race(f"`r2_score`, {rows:,} rows", ours, "polars-ds", query, 2)
    with_interval = partial(vs.score, y=y, prediction=p)
    yield Race(f"`score` with its interval, {rows:,} rows", with_interval, "scikit-learn", peer, 4)
