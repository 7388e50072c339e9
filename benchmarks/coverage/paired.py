"""Subjects measured under several conditions. Samples draw their subjects afresh."""

from functools import partial
from itertools import product

import numpy as np

import varshare as vs
from benchmarks.coverage import Setting

DESIGNS = (
    "balanced",
    "a fifth missing",
    "drawn at random",
    "trend",
    "trend with gaps",
    "age",
    "trend and covariate",
)
# Subjects, and rows of each.
SIZES = ((100, 2), (40, 4), (20, 12))
# The shares of the subject, of the predictors within subjects, and of the noise.
SHARES = ((2 / 3, 1 / 6, 1 / 6), (0.1, 0.5, 0.4), (0.5, 0.0, 0.5))
REPEATS = 100


def table(rng, design, subjects, k, shares, same_subjects=False):
    """The columns, and the names of the predictors."""
    subject, wave = np.divmod(np.arange(subjects * k), k)
    if design == "drawn at random":
        wave = rng.integers(k, size=len(wave))
    within, effects = (wave - (k - 1) / 2) / np.sqrt((k * k - 1) / 12), rng.normal(size=subjects)
    if same_subjects:
        effects = (effects - effects.mean()) / effects.std()
    x = {"when": np.char.add("t", wave.astype(str))}
    if design in ("trend", "trend with gaps"):
        x = {"year": 2000.0 + wave}
    elif design == "age":
        x = {"age": 40 + 10 * effects[subject] + wave}
    elif design == "trend and covariate":
        own = rng.normal(size=len(wave))
        x = {"year": 2000.0 + wave, "size": 2 * effects[subject] + within + own}
        within = (within + own) / np.sqrt(2)
    y = np.sqrt(shares) @ [effects[subject], within, rng.normal(size=len(wave))]
    kept = rng.random(len(y)) > 0.2 * (design in ("a fifth missing", "trend with gaps"))
    columns = x | {"y": y, "subject": np.char.add("s", subject.astype(str))}
    return {name: column[kept] for name, column in columns.items()}, list(x)


def part(name, rows, y, x):
    return vs.apportion(rows, y, [*x, "subject"]).parts[name]


def apportion_both(rows, y, x):
    return vs.apportion(rows, y, [*x, "subject"])


def fit_both(rows, y, x):
    return vs.fit(rows, y, [*x, "subject"])


# Each call, the shares that its truth counts, and the designs that it suits.
CALLS = {
    "apportion(given=subject)": (partial(vs.apportion, given="subject"), [0, 1, 0], DESIGNS),
    "explain(given=subject)": (partial(vs.explain, given="subject"), [0, 1, 0], DESIGNS),
    "apportion, the condition's part": (partial(part, "when"), [0, 1, 0], DESIGNS[:2]),
    "apportion, the subjects' part": (partial(part, "subject"), [1, 0, 0], DESIGNS[:2]),
    "apportion, both together": (apportion_both, [1, 1, 0], DESIGNS[:2]),
    "groups(cluster=subject)": (partial(vs.groups, cluster="subject"), [0, 1, 0], DESIGNS[:3]),
    "fit, for these subjects": (fit_both, [1, 1, 0], DESIGNS[:3]),
}


def interval(rng, call, **design):
    rows, x = table(rng, **design, same_subjects=call is fit_both)
    return call(rows, "y", x).interval


def settings():
    for label, (call, counted, designs) in CALLS.items():
        for design, (subjects, k), shares in product(designs, SIZES, SHARES):
            name = f"{design}, {subjects} subjects by {k}, share {shares[1]:.2f}"
            sample = partial(
                interval, call=call, design=design, subjects=subjects, k=k, shares=shares
            )
            yield Setting(label, name, float(np.dot(shares, counted)), sample, REPEATS)
