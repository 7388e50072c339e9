"""How often segments are said to differ, on simulated data: `python -m benchmarks.segments`.

Under "equal" every segment has the same true share, so the rate should be at most 5%. One call with
`by=` makes a pool of segments of each size, and the tables that are tested are drawn from those.
"""

import argparse
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np

import varshare as vs
from varshare.inference.homogeneity import homogeneity
from varshare.results.segments.figures import estimate, level_of_parts, numbers, parts_of

TABLES = 4000
NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
}
POPULATIONS = [(0.02, "normal"), (0.3, "normal"), (0.8, "normal"), (0.3, "skewed"), (0.8, "skewed")]
SIZES = {
    "2 of 200 rows": [200] * 2,
    "5 of 30 to 1,000 rows": [30, 30, 200, 200, 1000],
    "30 of 30 rows": [30] * 30,
    "30 of 200 rows": [200] * 30,
}


def mixed(signal, share, noise):
    return np.sqrt(share) * signal + np.sqrt(1 - share) * noise


def fit(rng, share, noise, by):
    x = rng.normal(size=(len(by), 3))
    return vs.fit(y=mixed(x.sum(axis=1) / 3**0.5, share, noise), x=x, by=by, time=False)


def groups(rng, share, noise, by):
    x = rng.integers(4, size=len(by))
    return vs.groups(y=mixed((x - 1.5) / 1.25**0.5, share, noise), x=x, by=by, time=False)


def score(rng, share, noise, by):
    x = rng.normal(size=len(by))
    return vs.score(y=mixed(x, share, noise), prediction=np.sqrt(share) * x, by=by, time=False)


def icc(rng, share, noise, by):
    subject = np.arange(len(by)) // 5
    y = mixed(rng.normal(size=len(by))[subject], share, noise)
    return vs.icc(y=y, subject=subject, by=by)


def apportion(rng, share, noise, by):
    x = rng.normal(size=(len(by), 3))
    return vs.apportion(y=mixed(x @ [0.8, 0.6, 0], share, noise), x=x, by=by, time=False)


def explain(rng, share, noise, by):
    x = rng.uniform(-np.pi, np.pi, (len(by), 2))
    return vs.explain(y=mixed(np.cos(x[:, 0]) * 2**0.5, share, noise), x=x, by=by, time=False)


def drivers(rng, share, noise, by):
    x = rng.uniform(-np.pi, np.pi, (len(by), 3))
    signal = 0.8 * np.cos(x[:, 0]) * 2**0.5 + 0.6 * x[:, 1] * 3**0.5 / np.pi
    return vs.drivers(y=mixed(signal, share, noise), x=x, by=by, time=False)


POOLS = {
    fit: 1000,
    groups: 1000,
    score: 1000,
    icc: 1000,
    apportion: 500,
    explain: 200,
    drivers: 200,
}


class Pool(NamedTuple):
    figures: np.ndarray
    """Segments by quantities by `numbers`. The quantities are any parts."""
    rows: int
    level: float


@cache
def pool(call, rows, share, noise, count):
    rng = np.random.default_rng(zlib.crc32(f"{call.__name__} {rows} {share} {noise}".encode()))
    by = np.repeat(np.arange(count), rows)
    found = call(rng, share, NOISES[noise](rng, len(by)), by)
    figures = [[numbers(result, each) for each in tested(result)] for result in found.values()]
    level = level_of_parts(found.overall, 0.95) if found.part_differences else 0.95
    return Pool(np.array(figures, float), rows, level)


def tested(result):
    parts = parts_of(result)
    return [parts[name] for name in sorted(parts)] or [estimate(result)]


def rate(pools):
    """For a call with parts, of saying that any part differs."""
    rng = np.random.default_rng(0)
    drawn = np.array([rng.choice(each.figures, TABLES) for each in pools])
    rows = np.array([each.rows for each in pools])
    p_values = homogeneity(drawn.reshape(len(pools), -1, 4), rows, pools[0].level).p_value
    p_values = p_values.reshape(TABLES, -1)
    return np.mean(np.fmin.reduce(p_values, axis=1) * p_values.shape[1] < 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", default=[call.__name__ for call in POOLS])
    parser.add_argument("--each", action="store_true", help="print every setting too")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the pools")
    arguments = parser.parse_args()
    print("| Call | Equal: mean | Equal: highest | Where | 30% against 50% |")
    print("|---|---|---|---|---|")
    for call in (call for call in POOLS if call.__name__ in arguments.calls):
        count, rates = round(POOLS[call] * arguments.scale), {}
        for share, noise in POPULATIONS:
            for name, sizes in SIZES.items():
                where = f"{name}, share {share}, {noise}"
                rates[where] = rate([pool(call, rows, share, noise, count) for rows in sizes])
                if arguments.each:
                    print(f"{call.__name__}, {where}: {rates[where]:.3f}", flush=True)
        power = rate([pool(call, 200, share, "normal", count) for share in (0.3, 0.5)])
        worst, mean = max(rates, key=rates.get), np.mean(list(rates.values()))
        figures = f"{mean:.1%} | {rates[worst]:.1%} | {worst} | {power:.0%}"
        print(f"| `{call.__name__}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
