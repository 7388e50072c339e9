"""Simulated series, and the calls that allow for them."""

import numpy as np
from scipy.signal import lfilter

import varshare as vs

CALLS = {
    "fit": lambda rows, **options: vs.fit(rows, "y", "x", **options),
    "ladder": lambda rows, **options: vs.ladder(rows, "y", "x", max_degree=2, **options),
    "groups": lambda rows, **options: vs.groups(rows, "y", "sign", **options),
    "apportion": lambda rows, **options: vs.apportion(rows, "y", ["x", "z"], **options),
    "score": lambda rows, **options: vs.score(rows, "y", "x", **options),
    "compare": lambda rows, **options: vs.compare(rows, "y", "x", "z", **options),
    "cross_validate": lambda rows, **options: vs.cross_validate(rows, "y", "x", **options),
    "explain": lambda rows, **options: vs.explain(rows, "y", "x", **options),
}


def series(rng, rows, correlation, slope=1.0):
    """The share of x is 1/2 at a slope of 1."""
    x, z, noise = lfilter([1], [1, -correlation], rng.normal(size=(3, rows + 50)))[:, 50:]
    days = np.datetime64("2020-01-01") + np.arange(rows)
    return {"y": slope * x + noise, "x": x, "z": z, "sign": x > np.median(x), "day": days}


def taken(rows, order):
    return {name: column[order] for name, column in rows.items()}


def alarm(result):
    return any("serially dependent" in note for note in result.notes)


def width(result):
    return result.interval.high - result.interval.low
