"""From a result on a million rows to a finished PNG, against a budget of 2 s."""

import io
from functools import partial

import matplotlib
import numpy as np
from matplotlib import pyplot

import varshare as vs
from benchmarks.speed import Race, Seconds

ROWS, BUDGET = 1_000_000, Seconds(2.0)


def finish(figure):
    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def races():
    matplotlib.use("agg")
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, ROWS))
    data = {"y": x + np.sin(2 * z) + noise, "x": x, "z": z, "g": rng.integers(200, size=ROWS)}
    calls = {
        "`explain`": partial(vs.explain, data, "y", "x"),
        "`explain` with two predictors": partial(vs.explain, data, "y", ["x", "z"]),
        "`groups` with 200 groups": partial(vs.groups, data, "y", "g"),
        "`fit`": partial(vs.fit, data, "y", "x"),
        "`ladder`": partial(vs.ladder, data, "y", "z"),
        "`compare`": partial(vs.compare, data, "y", "x", "z"),
        "`twins`": partial(vs.twins, data, ["y", "x"]),
        "`icc`": partial(vs.icc, data, "y", "g"),
    }
    for name, call in calls.items():
        result = call()
        yield Race(
            f"The chart of {name}, {ROWS:,} rows",
            lambda result=result: finish(result.plot()),
            "the budget",
            lambda: BUDGET,
            1,
        )
