"""`explain` with its interval, against the bare held-out predictions of boosted trees."""

import statistics
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict

import varshare as vs
from benchmarks.speed import Race, Seconds, once
from benchmarks.truth.easy import EASY
from benchmarks.truth.peers import boosted_predictions

PEER = "scikit-learn's 5-fold boosting"


def median_time(call, samples):
    return Seconds(statistics.median(once(partial(call, x, y)) for x, y, _ in samples))


def races():
    rng = np.random.default_rng(0)
    friedman = next(population for population in EASY if population.name == "Friedman")
    for rows, target in ((100, 1), (1_000, 2), (100_000, 2), (1_000_000, 2)):
        columns, y, _ = friedman.sample(rng, rows)
        x = np.column_stack(list(columns.values()))
        yield Race(
            f"`explain` with its interval, {rows:,} rows of 10 predictors",
            partial(vs.explain, y=y, x=x),
            PEER,
            partial(cross_val_predict, HistGradientBoostingRegressor(), x, y, cv=5),
            target,
        )
    samples = [population.sample(rng) for population in EASY]
    yield Race(
        f"`explain`, the median of {len(EASY)} simulated populations",
        partial(median_time, lambda x, y: vs.explain(x | {"y": y}, "y", list(x)), samples),
        PEER,
        partial(median_time, boosted_predictions, samples),
        5,
    )
