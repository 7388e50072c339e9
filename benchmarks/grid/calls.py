"""Each call, and the fastest peers for it. A peer gets NumPy columns with no missing values."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pingouin
import polars as pl
import polars_ds
import pyfixest
from scipy.stats import f, f_oneway
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

import varshare as vs

X = ["a", "b", "c"]


class Peer(NamedTuple):
    run: Callable
    most_rows: float = np.inf
    takes_weights: bool = False


class Call(NamedTuple):
    columns: list[str]
    run: Callable
    """(data, **options) -> the answer."""
    peers: Mapping[str, Peer] = {}
    command: str | None = None
    """The arguments after the file."""
    cannot: tuple[str, ...] = ()
    """The inputs that it does not take."""
    most_rows: int = 10_000_000
    """Where more would make the grid take hours."""


def matrix(data, names=X):
    return np.column_stack([data[name] for name in names])


def by_polars(data):
    sums = pl.len(), pl.col("y").mean().alias("mean"), pl.col("y").var()
    sizes, means, variances = pl.DataFrame(data).group_by("g").agg(*sums).drop("g").to_numpy().T
    between = sizes @ (means - sizes @ means / sizes.sum()) ** 2
    within, degrees = np.nansum((sizes - 1) * variances), (len(sizes) - 1, sizes.sum() - len(sizes))
    return between / (between + within), f.sf(between / degrees[0] / within * degrees[1], *degrees)


def by_scipy(data):
    return f_oneway(*(data["y"][data["g"] == key] for key in np.unique(data["g"])))


def scored(data, name="a"):
    return r2_score(data["y"], data[name], sample_weight=data.get("w"))


def line(data):
    x, y, weights = matrix(data), data["y"], data.get("w")
    return LinearRegression().fit(x, y, weights).score(x, y, weights)


def line_by_polars(data):
    return pl.DataFrame(data).select(polars_ds.lin_reg_report(*X, target="y", add_bias=True))


def polynomials(data):
    return [np.polynomial.Polynomial.fit(data["a"], data["y"], d, full=True) for d in (1, 2, 3)]


def out_of_fold(model, data):
    return r2_score(data["y"], cross_val_predict(model, matrix(data), data["y"]))


def by_pyfixest(formula, vcov, data):
    return pyfixest.feols(formula, pd.DataFrame(data), vcov=vcov)


def lines_by_polars(data):
    return pl.DataFrame(data).group_by("g").agg(pl.corr("y", "a") ** 2)


def pair(data):
    return data["y"], data["a"]


FILES = ("CSV", "Parquet", "Excel")
BARE = {"confidence_level": None}
CALLS = {
    "r2_score": Call(
        ["y", "a"],
        lambda data, weights=None: vs.r2_score(
            *pair(data), sample_weight=data[weights] if weights else None
        ),
        {"scikit-learn": Peer(scored, takes_weights=True)},
        cannot=(*FILES, "10% missing"),
    ),
    "Scorer": Call(
        ["y", "a"],
        lambda data, weights=None: (
            vs.Scorer().update(*pair(data), weights=data[weights] if weights else None).result()
        ),
        {"scikit-learn": Peer(scored, takes_weights=True)},
        cannot=FILES,
    ),
    "score": Call(
        ["y", "a"],
        partial(vs.score, y="y", prediction="a"),
        {"scikit-learn": Peer(scored, takes_weights=True)},
        "score -y y -p a",
    ),
    "compare": Call(
        ["y", "a", "b"],
        partial(vs.compare, y="y", a="a", b="b"),
        {"scikit-learn": Peer(lambda data: scored(data) - scored(data, "b"), takes_weights=True)},
        "compare -y y -a a -b b",
    ),
    "groups": Call(
        ["y", "g"],
        partial(vs.groups, y="y", x="g"),
        {"polars": Peer(by_polars), "SciPy": Peer(by_scipy, 1_000)},
        "groups -y y -x g",
    ),
    "fit": Call(
        ["y", *X],
        partial(vs.fit, y="y", x=X),
        {"scikit-learn": Peer(line, takes_weights=True)},
        "fit -y y -x a -x b -x c",
    ),
    "fit, R² alone": Call(
        ["y", *X],
        partial(vs.fit, y="y", x=X, **BARE),
        {"scikit-learn": Peer(line, takes_weights=True), "polars-ds": Peer(line_by_polars)},
    ),
    "ladder": Call(
        ["y", "a"],
        partial(vs.ladder, y="y", x="a", max_degree=3),
        command="ladder -y y -x a --max-degree 3",
    ),
    "ladder, R² alone": Call(
        ["y", "a"],
        partial(vs.ladder, y="y", x="a", max_degree=3, **BARE),
        {"NumPy": Peer(polynomials)},
    ),
    "apportion": Call(
        ["y", *X],
        partial(vs.apportion, y="y", x=X),
        command="apportion -y y -x a -x b -x c",
    ),
    "apportion, no interval": Call(
        ["y", *X],
        partial(vs.apportion, y="y", x=X, **BARE),
        {
            "pingouin": Peer(
                lambda d: pingouin.linear_regression(matrix(d), d["y"], relimp=True), 100_000
            )
        },
    ),
    "screen": Call(
        ["y", *X, "g"],
        partial(vs.screen, y=["y", *X], x="g", design="groups"),
        {"scikit-learn": Peer(lambda data: f_classif(matrix(data, ["y", *X]), data["g"]))},
        "screen -y y -y a -y b -y c -x g",
    ),
    "twins": Call(["y", "a"], partial(vs.twins, y=["y", "a"]), command="twins -y y -y a"),
    "icc": Call(
        ["y", "subject", "rater"],
        partial(vs.icc, y="y", subject="subject", rater="rater"),
        {
            "pingouin": Peer(
                lambda d: pingouin.intraclass_corr(
                    pd.DataFrame(d), "subject", "rater", "y", nan_policy="omit"
                ),
                100_000,
            )
        },
        "icc -y y --subject subject --rater rater",
        cannot=("weights",),
    ),
    "components": Call(
        ["y", "g", "rater"],
        partial(vs.components, y="y", x=["g", "rater"]),
        command="components -y y -x g -x rater",
        cannot=("weights",),
    ),
    "cross_validate": Call(
        ["y", *X],
        partial(vs.cross_validate, y="y", x=X, model=LinearRegression()),
        {"scikit-learn": Peer(partial(out_of_fold, LinearRegression()))},
    ),
    "explain": Call(
        ["y", *X],
        partial(vs.explain, y="y", x=X),
        {"scikit-learn": Peer(partial(out_of_fold, HistGradientBoostingRegressor()), 100_000)},
        "explain -y y -x a -x b -x c",
    ),
    "drivers": Call(
        ["y", *X, "g"],
        partial(vs.drivers, y="y", x=[*X, "g"], categorical="g"),
        command="drivers -y y",
        most_rows=1_000_000,
    ),
    "headroom": Call(
        ["y", *X],
        partial(vs.headroom, y="y", x=X, prediction="a"),
        command="headroom -y y -x a -x b -x c -p a",
        most_rows=1_000_000,
    ),
    "anova": Call(
        ["y", "arm", "rater"],
        partial(vs.anova, y="y", x=["arm", "rater"]),
        {
            "pingouin": Peer(
                lambda d: pingouin.anova(pd.DataFrame(d), "y", ["arm", "rater"], ss_type=3), 100_000
            )
        },
        "anova -y y -x arm -x rater",
        cannot=("weights",),
    ),
    "anova(subject=)": Call(
        ["y", "arm", "rater", "subject"],
        partial(vs.anova, y="y", x=["arm", "rater"], subject="subject"),
        {
            "pingouin": Peer(
                lambda d: pingouin.mixed_anova(pd.DataFrame(d), "y", "rater", "subject", "arm"),
                100_000,
            )
        },
        "anova -y y -x arm -x rater --subject subject",
        cannot=("weights",),
        most_rows=1_000_000,
    ),
    "fit, a formula": Call(
        ["y", *X],
        partial(vs.fit, y="y ~ a * b + exp(c / 1000)"),
        {"pyfixest": Peer(partial(by_pyfixest, "y ~ a * b + np.exp(c / 1000)", "hetero"))},
    ),
    "fit(given=)": Call(
        ["y", "a", "g", "firm"],
        partial(
            vs.fit, y="y", x="a", given=["g", "firm"], categorical=["g", "firm"], cluster="firm"
        ),
        {"pyfixest": Peer(partial(by_pyfixest, "y ~ a | g + firm", {"CRV1": "firm"}))},
        "fit -y y -x a --given g --given firm --cluster firm",
        most_rows=1_000_000,
    ),
    "fit(cluster=)": Call(
        ["y", *X, "firm"],
        partial(vs.fit, y="y", x=X, cluster="firm"),
        {"pyfixest": Peer(partial(by_pyfixest, "y ~ a + b + c", {"CRV1": "firm"}))},
    ),
    "fit(strata=)": Call(["y", *X, "arm"], partial(vs.fit, y="y", x=X, strata="arm")),
    "fit(time=)": Call(["y", *X, "day"], partial(vs.fit, y="y", x=X, time="day")),
    "fit(by=), R² alone": Call(
        ["y", "a", "g"],
        lambda data, **options: vs.fit(data, "y", "a", by="g", **BARE, **options).shares,
        {"polars": Peer(lines_by_polars)},
    ),
    "groups(by=)": Call(
        ["y", "g", "arm"],
        partial(vs.groups, y="y", x="g", by="arm"),
        command="groups -y y -x g --by arm",
    ),
    "components(slopes=)": Call(
        ["y", "a", "firm"],
        partial(vs.components, y="y ~ a + (a | firm)"),
        cannot=("weights",),
        most_rows=1_000_000,
    ),
    "components, yes/no": Call(
        ["yes", "a", "firm"],
        partial(vs.components, y="yes ~ a + (1 | firm)"),
        cannot=("weights",),
        most_rows=1_000_000,
    ),
    "twins(pair=)": Call(
        ["y", "pair"],
        partial(vs.twins, y="y", pair="pair"),
        command="twins -y y --pair pair",
        cannot=("weights",),
    ),
}
