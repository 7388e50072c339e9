"""Series and runs of rows from one subject: with `time=`, and with nothing said."""

from functools import partial
from itertools import product

import numpy as np
from scipy.signal import lfilter

import varshare as vs
from benchmarks.coverage import Setting

CALLS = ("fit", "groups", "apportion", "score", "compare", "cross_validate", "explain")
REPEATS = {"cross_validate": 100, "apportion": 100, "explain": 60}


def autoregressive(rng, count, rows, correlation):
    """Stationary, with a variance of 1. At a correlation of 1, random walks."""
    steps = rng.normal(size=(count, rows))
    if correlation < 1:
        steps[:, 1:] *= np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], steps)


def interval(call, x, other, noise, share, **options):
    """For `apportion` that of x's part, and for `compare` of the gain over predicting 0."""
    if call == "groups":
        x = np.sign(x)
    signal = np.sqrt(share) * x
    y = signal + np.sqrt(1 - share) * noise
    if call == "apportion":
        return vs.apportion(y=y, x={"x": x, "other": other}, **options).parts["x"].interval
    columns = {"score": [signal], "compare": [signal, 0 * x]}.get(call, [x])
    try:
        return getattr(vs, call)(None, y, *columns, **options).interval
    except vs.VarshareError:  # A walk can stay on one side of 0.
        return None


def serial(rng, call, rows, correlation, share, named):
    options = {"time": np.arange(rows)} if named else {}
    return interval(call, *autoregressive(rng, 3, rows, correlation), share, **options)


def noisy_walks(rng, call, rows, noise, share):
    """Measured with error, a walk can look like a few shifts of the mean."""
    walks = autoregressive(rng, 3, rows, 1) * np.sqrt(6 / rows)  # A spread of about 1.
    walks -= walks.mean(axis=1, keepdims=True)
    return interval(call, *(walks + noise * rng.normal(size=(3, rows))) / np.hypot(1, noise), share)


def runs(rng, call, subjects, rows, share):
    x, other, noise = np.repeat(rng.normal(size=(3, subjects)), rows, axis=1)
    return interval(call, x, other, (noise + rng.normal(size=len(x))) / np.sqrt(2), share)


def dated(rng, call, rows, correlation, share):
    """A trend in a date, on shuffled rows."""
    (noise,), order = autoregressive(rng, 1, rows, correlation), rng.permutation(rows)
    y = np.sqrt(3 * share) * np.linspace(-1, 1, rows) + np.sqrt(1 - share) * noise
    return getattr(vs, call)(y=y[order], x=np.datetime64("2000-01-01") + order).interval


def settings():
    for call, named in product(CALLS, (True, False)):
        repeats, label = REPEATS.get(call, 400), f"{call}(time=)" if named else f"{call}, series"
        # Learning costs `cross_validate` a part of its score that only long series make small.
        sizes = (1000, 5000) if call == "cross_validate" else (200, 1000, 5000)
        shares = (0.5,) if call in ("score", "compare", "cross_validate") else (0.0, 0.5)
        for rows, correlation, share in product(sizes, (0.5, 0.9), shares):
            sample = partial(serial, call=call, rows=rows, correlation=correlation, share=share)
            name = f"AR({correlation}), {rows} rows, share {share}"
            yield Setting(label, name, share, partial(sample, named=named), repeats)
        for rows in (300, 3000) if call in ("fit", "groups", "apportion", "explain") else ():
            sample = partial(serial, call=call, rows=rows, correlation=1, share=0.0, named=named)
            yield Setting(label, f"random walks, {rows} rows", 0.0, sample, repeats)
    for call, rows, noise in product(CALLS[:5], (300, 3000), (0.3, 1, 3)):
        # A walk has no variance, but a score of 1/2 lies midway between two that are alike.
        share = 0.5 if call in ("score", "compare") else 0.0
        sample = partial(noisy_walks, call=call, rows=rows, noise=noise, share=share)
        name = f"{rows} rows, errors of {noise} times their spread"
        yield Setting(f"{call}, noisy walks", name, share, sample, REPEATS.get(call, 400))
    for call in ("fit", "explain"):
        repeats = REPEATS.get(call, 400)
        for (subjects, rows), share in product(((30, 10), (200, 3), (40, 100)), (0.0, 0.3)):
            sample = partial(runs, call=call, subjects=subjects, rows=rows, share=share)
            name = f"{subjects} subjects of {rows} rows, share {share}"
            yield Setting(f"{call}, runs of rows", name, share, sample, repeats)
        sizes = (300, 2000) if call == "fit" else (300,)
        for rows, correlation, share in product(sizes, (0.5, 0.9), (0.0, 0.5)):
            sample = partial(dated, call=call, rows=rows, correlation=correlation, share=share)
            name = f"AR({correlation}), {rows} rows, share {share}"
            yield Setting(f"{call}, along a date", name, share, sample, repeats)
