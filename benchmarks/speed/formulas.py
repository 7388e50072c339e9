"""A formula, against making its columns with pandas and passing them to the same call."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import varshare as vs
from benchmarks.speed import Race

ABOUT_AS_FAST = 0.8


def simulated(rows):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, rows))
    g, h = rng.integers(6, size=rows), rng.integers(3, size=rows)
    y = np.exp(0.3 * a + 0.2 * a * b + 0.1 * g * a + 0.5 * noise)
    return pd.DataFrame({"y": y, "a": a, "b": b, "g": pd.Categorical(g), "h": pd.Categorical(h)})


def product(t):
    return {"y": np.log(t.y), "a": t.a, "b": t.b, "ab": t.a * t.b}


def slopes(t):
    return {"y": t.y, "a": t.a, "g": t.g} | {f"a{k}": t.a * (t.g == k) for k in range(1, 6)}


def cells(t):
    dummies = {f"{j} {k}": 1.0 * ((t.g == j) & (t.h == k)) for j in range(1, 6) for k in (1, 2)}
    return {"y": t.y, "g": t.g, "h": t.h} | dummies


def powers(t):
    a, scaled = t.a - t.a.mean(), (t.b - t.b.mean()) / t.b.std()
    return {"y": t.y, "a": a, "a2": a * a, "a3": a * a * a, "b": scaled}


FORMULAS = {
    "log(y) ~ a*b": product,
    "y ~ a*g": slopes,
    "y ~ g*h": cells,
    "y ~ poly(a, 3) + scale(b)": powers,
}


def by_hand(call, make, table):
    columns = make(table)
    return call(columns, "y", list(columns)[1:])


def races():
    for rows in (1_000, 1_000_000):
        table = simulated(rows)
        for formula, make in FORMULAS.items():
            for call in (vs.fit, vs.apportion) if make is product else (vs.fit,):
                yield Race(
                    f"`{call.__name__}`, `{formula}`, {rows:,} rows",
                    partial(call, table, formula),
                    "columns made by hand",
                    partial(by_hand, call, make, table),
                    ABOUT_AS_FAST,
                )
    with tempfile.TemporaryDirectory() as folder:
        plain, made = Path(folder, "plain.csv"), Path(folder, "made.csv")
        table[["y", "a", "b"]].to_csv(plain, index=False, float_format="%.6g")
        for formula in ("log(y) ~ a*b", "y ~ poly(a, 3) + scale(b)"):
            columns = pd.DataFrame(FORMULAS[formula](table))
            columns.to_csv(made, index=False, float_format="%.6g")
            yield Race(
                f"`fit`, `{formula}`, a CSV of {rows:,} rows",
                partial(vs.fit, plain, formula),
                "a CSV that has the columns",
                partial(vs.fit, made, "y", list(columns)[1:]),
                ABOUT_AS_FAST,
            )
