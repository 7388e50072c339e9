from dataclasses import astuple
from functools import partial

import numpy as np

import varshare as vs
from tests.invariants.entry import Entry, share_and_interval


def draw(rng):
    signal, noise, first, second = rng.normal(size=(4, 120))
    return {
        "y": signal + noise,
        "a": 0.8 * signal + 0.3 * first + 0.2,
        "b": signal + second,
        "school": np.char.add("s", rng.integers(20, size=120).astype(str)),
        "w": rng.uniform(0.2, 3, 120),
    }


def entry(name, **options):
    return Entry(
        name,
        draw,
        partial(vs.score, y="y", prediction="a", **options),
        outcome_unit=["y", "a", "b"],
        labels=["school"] if "cluster" in options else [],
        figures=lambda result: [*share_and_interval(result), *astuple(result.loss)],
    )


ENTRIES = [
    entry("score"),
    entry("score weighted against a column", weights="w", baseline="b"),
    entry("score clustered", cluster="school"),
    Entry("compare", draw, partial(vs.compare, y="y", a="a", b="b"), outcome_unit=["y", "a", "b"]),
    Entry(
        "cross_validate",
        draw,
        partial(vs.cross_validate, y="y", x="a", cluster="school"),
        own_unit=["a"],
        labels=["school"],
        exempt={
            "row_order": "The folds are a shuffle of the rows as they come.",
            "counts": "Counted copies share a fold, while repeated rows are dealt one by one.",
        },
    ),
]
