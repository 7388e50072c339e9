"""`fit` and `ladder`, against the tools that people use for R²."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import polars_ds
from scipy.sparse import hstack
from scipy.stats import linregress
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import OneHotEncoder

import varshare as vs
from benchmarks.speed import Race


def scikit_learn(x, y):
    return LinearRegression().fit(x, y).score(x, y)


def in_polars(frame, names):
    fitted = polars_ds.lin_reg(*names, target="y", add_bias=True, return_pred=True)
    left = fitted.struct.field("resid").pow(2).sum()
    return frame.select(1 - left / (pl.col("y").var(ddof=0) * pl.len())).item()


def one_hot(x, codes, y):
    return scikit_learn(hstack([x, OneHotEncoder().fit_transform(codes[:, None])], "csr"), y)


def polynomials(x, y, degrees):
    fits = (np.polynomial.Polynomial.fit(x, y, degree, full=True) for degree in degrees)
    return [1 - squares[0] / (len(y) * y.var()) for _, (squares, *_) in fits]


def races():
    rng, bare = np.random.default_rng(0), partial(vs.fit, confidence_level=None)
    for rows, targets in ((1_000_000, (2, 8, 8, 2)), (100, (1, 1, 1, 1))):
        x = rng.normal(size=(rows, 20))
        y = x @ rng.normal(size=20) + 4 * rng.normal(size=rows)
        names = [f"x{j}" for j in range(20)]
        frame = pl.DataFrame({"y": y, **dict(zip(names, x.T, strict=True))})
        table, size = pd.DataFrame(x, columns=names), f"{rows:,} rows of 20 predictors"
        peer = "scikit-learn", partial(scikit_learn, x, y)
        contests = [
            (
                "R² alone, polars",
                partial(bare, frame, "y", names),
                "polars-ds",
                partial(in_polars, frame, names),
            ),
            ("R² alone, NumPy", partial(bare, y=y, x=x), *peer),
            (
                "R² alone, pandas",
                partial(bare, y=y, x=table),
                peer[0],
                partial(scikit_learn, table, y),
            ),
            ("with the interval, leave-one-out and checks", partial(vs.fit, y=y, x=x), *peer),
        ]
        for (work, *sides), target in zip(contests, targets, strict=True):
            yield Race(f"`fit`, {size}, {work}", *sides, target)
        line = x[:, 0].copy()
        yield Race(
            f"`fit`, {rows:,} rows of one predictor, R² alone",
            partial(bare, y=y, x=line),
            "SciPy's linregress",
            partial(linregress, line, y),
            1,
        )
        yield Race(
            f"`fit`, {rows:,} rows, degree 5, R² alone",
            partial(bare, y=y, x=line, degree=5),
            "NumPy's Polynomial.fit",
            partial(polynomials, line, y, [5]),
        )
        yield Race(
            f"`ladder`, {rows:,} rows, degrees 1 to 5, with leave-one-out",
            partial(vs.ladder, y=y, x=line, confidence_level=None),
            "NumPy's Polynomial.fit, R² alone",
            partial(polynomials, line, y, range(1, 6)),
        )
    x, codes = rng.normal(size=(1_000_000, 2)), rng.integers(5000, size=1_000_000)
    y = x[:, 0] + rng.normal(size=5000)[codes] + rng.normal(size=len(codes))
    yield Race(
        "`fit`, 1,000,000 rows, 2 numbers and 5,000 levels, R² alone",
        partial(bare, y=y, x={"a": x[:, 0], "b": x[:, 1], "g": codes}, categorical="g"),
        "scikit-learn, sparse",
        partial(one_hot, x, codes, y),
        2,
    )
