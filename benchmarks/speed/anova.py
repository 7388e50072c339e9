"""`anova` with all its intervals, against peers that give none."""

from functools import partial

import numpy as np
import pandas as pd
import pingouin

import varshare as vs
from benchmarks.speed import Race


def mixed(rng, subjects, times):
    subject, time = np.divmod(np.arange(subjects * times), times)
    group = subject % 3
    y = 0.1 * time * group + rng.normal(size=subjects)[subject] + rng.normal(size=len(time))
    return pd.DataFrame({"y": y, "group": group, "time": time, "subject": subject})


def factorial(rng, rows):
    a, b, z = rng.integers(3, size=rows), rng.integers(4, size=rows), rng.normal(size=rows)
    return pd.DataFrame({"y": 0.2 * a * b + z + rng.normal(size=rows), "a": a, "b": b, "z": z})


def races():
    rng = np.random.default_rng(0)
    for subjects, target in ((30, None), (3_000, 2), (300_000, None)):
        table = mixed(rng, subjects, 6)
        yield Race(
            f"`anova` with intervals, a mixed design of {subjects:,} subjects by 6 times",
            partial(vs.anova, table, "y", ["group", "time"], "subject"),
            "pingouin",
            partial(pingouin.mixed_anova, table, "y", "time", "subject", "group", correction=True),
            target,
        )
    for rows in (60, 1_000_000):
        table = factorial(rng, rows)
        yield Race(
            f"`anova` with intervals, 3 by 4 unequal cells, {rows:,} rows",
            partial(vs.anova, table, "y", ["a", "b"]),
            "pingouin",
            partial(pingouin.anova, table, "y", ["a", "b"], ss_type=3),
        )
        yield Race(
            f"`anova` with intervals, a factor and a covariate, {rows:,} rows",
            partial(vs.anova, table, "y", "a", given="z"),
            "pingouin",
            partial(pingouin.ancova, table, "y", "a", "z"),
        )
