"""A table whose names and labels look like markup, and every kind of result made from it."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from scipy.stats import uniform
from sklearn.linear_model import Ridge

import varshare as vs

NAMES = SimpleNamespace(
    y="<script>alert(1)</script> $a_b$",
    x='_$\\frac{$ "><img src=x onerror=alert(1)>',
    z="[bold]\x1b[31m{{ 7*7 }} 体重 " + "W" * 120,
    group="<b>it's</b> $x^$ " + "a long name " * 12,
    rater="-r & $\\nonsense$",
    kind="$zygosity^^$",
    weight="w'eight",
)
LABELS = np.array(["_$\\bad{$", "</td><script>", "[red]\x1b[2J", "W" * 80, "two\nlines", "1"])


def hostile_table(rows=72):
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    codes = np.arange(rows) % len(LABELS)
    return {
        NAMES.y: x + z / 2 + codes / 3 + noise / 2,
        NAMES.x: x,
        NAMES.z: z,
        NAMES.group: LABELS[codes],
        NAMES.rater: np.char.add("$\\r", (np.arange(rows) // len(LABELS)).astype(str)),
        NAMES.kind: np.where(codes % 2, "MZ", "DZ"),
        NAMES.weight: rng.integers(1, 4, rows),
    }


def kinds_from_data():
    """Name -> the call and its arguments, with options that a reproduction must not lose."""
    y, x, z, group, rater, kind, weight = vars(NAMES).values()
    return {
        "explain": (vs.explain, {"y": y, "x": z, "weights": weight, "rng": 3}),
        "explain several": (vs.explain, {"y": y, "x": [x, z, group]}),
        "explain given": (vs.explain, {"y": y, "x": x, "given": group}),
        "drivers": (vs.drivers, {"y": y, "x": [x, z, group]}),
        "headroom": (vs.headroom, {"y": y, "x": [x, z], "prediction": weight}),
        "groups": (vs.groups, {"y": y, "x": [group, kind], "confidence_level": 0.8}),
        "anova": (vs.anova, {"y": y, "x": group, "subject": rater, "ss_type": 2}),
        "anova given": (vs.anova, {"y": y, "x": [group, rater], "given": [x, z]}),
        "fit": (vs.fit, {"y": y, "x": z, "degree": 2, "intercept": False}),
        "fit several": (vs.fit, {"y": y, "x": [x, weight], "categorical": weight}),
        "ladder": (vs.ladder, {"y": y, "x": z, "max_degree": 3, "confidence_level": None}),
        "score": (vs.score, {"y": y, "prediction": x, "baseline": -1.5, "missing": [-999]}),
        "score several": (vs.score, {"y": [y, z], "prediction": [x, x], "multioutput": [1, 3]}),
        "compare": (vs.compare, {"y": y, "a": x, "b": z, "cluster": rater}),
        "cross_validate": (vs.cross_validate, {"y": y, "x": x, "model": Ridge(), "folds": 3}),
        "twins": (vs.twins, {"y": [y, x], "zygosity": kind, "model": "AE"}),
        "icc": (vs.icc, {"y": y, "subject": rater, "rater": group}),
        "icc wide": (vs.icc, {"y": [y, x, z]}),
        "components": (vs.components, {"y": y, "x": [group, rater], "counts": weight}),
        "apportion": (vs.apportion, {"y": y, "x": [x, z, group]}),
        "apportion bundles": (vs.apportion, {"y": y, "x": [x, {"$both^$": [z, group]}]}),
        "screen": (vs.screen, {"y": [y, x, z], "x": group, "design": "components"}),
    }


def kinds_without_data():
    table = hostile_table()
    functions = {NAMES.x: lambda x: x, NAMES.z: 5}
    return {
        "Scorer": lambda: vs.Scorer().update(table[NAMES.y], table[NAMES.x]).result(),
        "from_summary": lambda: vs.from_summary(f=4.2, df=(2, 27)),
        "plan": lambda: vs.plan(share=0.06, predictors=3, power=0.8),
        "plan width": lambda: vs.plan(share=0.25, width=0.2),
        "exact": lambda: vs.exact(x=uniform(0, 9), mean=np.sqrt, variance=1, predictions=functions),
        "simulate": lambda: vs.simulate(lambda g: g.random(), lambda x, g: x + g.random(), n=200),
    }


FROM_DATA = kinds_from_data()
KINDS = kinds_without_data() | {
    name: partial(call, hostile_table(), **arguments)
    for name, (call, arguments) in FROM_DATA.items()
}
KINDS["by"] = partial(vs.fit, hostile_table(), NAMES.y, NAMES.x, by=NAMES.group)


@cache
def result_of(kind):
    return KINDS[kind]()
