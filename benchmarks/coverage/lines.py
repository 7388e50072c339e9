"""`fit`, `from_summary` and `simulate`.

`python -m benchmarks.coverage.lines` prints what coverage does not show: how often the checks and
`ladder` raise a false alarm, and what `adjusted` averages on pure noise.
"""

from functools import partial
from itertools import product

import numpy as np

import varshare as vs
from benchmarks.coverage import Setting

SHARES = (0.0, 0.03, 0.3, 0.6, 0.9)
NOISES = ("normal", "unequal variances", "t(6)")
# Rows, numeric predictors, and the levels of a category.
DESIGNS = [
    (10, 1, 0),
    (30, 1, 0),
    (30, 5, 0),
    (100, 1, 0),
    (100, 20, 0),
    (100, 2, 30),
    (2000, 3, 0),
]


def noise_of(rng, kind, x):
    """Mean 0 and variance 1, given standard normal x."""
    if kind == "t(6)":
        return rng.standard_t(6, len(x)) / np.sqrt(1.5)
    spread = np.sqrt(0.2 + 0.8 * x**2) if kind == "unequal variances" else 1.0
    return spread * rng.normal(size=len(x))


def sample(rng, rows, numbers, levels, share, noise):
    x = rng.normal(size=(numbers, rows))
    signal = x.sum(axis=0) / np.sqrt(numbers)
    y = np.sqrt(share) * signal + np.sqrt(1 - share) * noise_of(rng, noise, x[0])
    columns = {f"x{j}": column for j, column in enumerate(x)}
    if levels:
        columns["g"] = rng.integers(levels, size=rows)
    return {"y": y, "x": columns, "categorical": "g" if levels else None}


def plain(rng, weighted=False, intercept=True, **design):
    weights = rng.lognormal(sigma=0.7, size=design["rows"]) if weighted else None
    return vs.fit(**sample(rng, **design), weights=weights, intercept=intercept)


def oversampled(rng, rows, levels):
    """A survey that sought out extreme outcomes, and a category that is unrelated to them."""
    y = rng.normal(size=4 * rows)
    chance = np.minimum(0.25 + 0.4 * y**2, 1)
    kept = np.flatnonzero(rng.random(len(y)) < chance)[:rows]
    x = rng.integers(levels, size=len(kept))
    return vs.fit(y=y[kept], x=x, categorical="x", weights=1 / chance[kept])


def clustered(rng, clusters, numbers, share, within):
    cluster = np.repeat(np.arange(clusters), rng.integers(2, 15, clusters))
    x = rng.normal(size=(len(cluster), numbers))
    x = x if within else x[:clusters][cluster]
    # Where x varies within clusters, each cluster has a slope of its own.
    shared = rng.normal(size=clusters)[cluster] * (x[:, 0] if within else 1)
    noise = (shared + rng.normal(size=len(cluster))) / np.sqrt(2)
    y = np.sqrt(share / numbers) * x.sum(axis=1) + np.sqrt(1 - share) * noise
    return vs.fit(y=y, x=x, cluster=cluster)


def polynomial(rng, rows, share, noise):
    x = rng.uniform(-1, 1, rows)
    signal = (x**2 - 1 / 3) * np.sqrt(45 / 4)
    y = np.sqrt(share) * signal + np.sqrt(1 - share) * noise_of(rng, noise, np.sqrt(3) * x)
    return vs.fit(y=y, x=x, degree=3)


def summarised(rng, rows, share):
    data = sample(rng, rows, 1, 0, share, "normal")
    return vs.from_summary(r=np.corrcoef(data["y"], data["x"]["x0"])[0, 1], n=rows)


def simulated(rng, pairs, share, noise):
    def draw_y(x, rng):
        return np.sqrt(share) * x + np.sqrt(1 - share) * noise_of(rng, noise, x)

    return vs.simulate(lambda rng, n: rng.normal(size=n), draw_y, n=pairs, vectorized=True, rng=rng)


def setting(call, name, share, answer, repeats=1000):
    return Setting(call, name, share, lambda rng: answer(rng).interval, repeats)


def settings():
    for (rows, numbers, levels), share, noise in product(DESIGNS, SHARES, NOISES):
        name = f"{rows} rows, {numbers} numbers, {levels} levels, share {share}, {noise}"
        answer = partial(plain, rows=rows, numbers=numbers, levels=levels, share=share, noise=noise)
        yield setting("fit", name, share, answer)
        if rows == 100:
            yield setting("fit(weights=)", name, share, partial(answer, weighted=True))
        if rows == 30:
            yield setting("fit(intercept=False)", name, share, partial(answer, intercept=False))
    name = "400 rows, 40 levels, share 0, extremes oversampled"
    yield setting("fit(weights=)", name, 0.0, partial(oversampled, rows=400, levels=40))
    for clusters, numbers, share, within in product((15, 60), (1, 4), SHARES, (False, True)):
        where = "within" if within else "between"
        name = f"{clusters} clusters, {numbers} numbers that vary {where} them, share {share}"
        answer = partial(clustered, clusters=clusters, numbers=numbers, share=share, within=within)
        yield setting("fit(cluster=)", name, share, answer, 500)
    for rows, share, noise in product((30, 300), SHARES, NOISES):
        name, design = f"{rows} rows, share {share}, {noise}", {"share": share, "noise": noise}
        yield setting("fit(degree=3)", name, share, partial(polynomial, rows=rows, **design), 500)
        yield setting("simulate", name, share, partial(simulated, pairs=rows, **design))
        if noise == "normal":
            yield setting("from_summary", name, share, partial(summarised, rows=rows, share=share))


def print_false_alarms(rng, repeats=2000):
    checks = ("curvature", "unequal_spread", "dominant_point")
    print(f"| Straight data | {' | '.join(checks)} | `ladder` above degree 1 |\n{'|---' * 5}|")
    cases = [(rows, 1, "normal") for rows in (5, 8, 15, 30, 100, 1000)]
    for rows, numbers, noise in [*cases, (30, 5, "normal"), (30, 1, "t(6)"), (100, 1, NOISES[1])]:
        alarms = np.zeros(len(checks) + 1)
        for _ in range(repeats):
            result = vs.ladder(**sample(rng, rows, numbers, 0, 0.5, noise), max_degree=3)
            alarms += [*(result.fits[0].checks[c].flagged for c in checks), result.best_degree > 1]
        rates = " | ".join(f"{rate:.1%}" for rate in alarms / repeats)
        print(f"| {rows} rows, {numbers} predictors, {noise} | {rates} |", flush=True)


def print_noise_averages(rng, repeats=1000):
    noise = partial(plain, rows=200, numbers=2, levels=40, share=0.0, noise="normal")
    cases = {
        "200 rows, 40 levels": noise,
        "the same, with survey weights": partial(noise, weighted=True),
        "400 rows, 40 levels, extremes oversampled": partial(oversampled, rows=400, levels=40),
        "15 clusters, 4 predictors constant within them": partial(
            clustered, clusters=15, numbers=4, share=0.0, within=False
        ),
        "15 clusters, 4 predictors, a slope for each cluster": partial(
            clustered, clusters=15, numbers=4, share=0.0, within=True
        ),
    }
    print("| Pure noise | Mean R² | Mean `adjusted` |\n|---|---|---|")
    for name, answer in cases.items():
        fits = (answer(rng) for _ in range(repeats))
        share, adjusted = np.mean([(fit.share, fit.adjusted) for fit in fits], axis=0)
        print(f"| {name} | {share:.3f} | {adjusted:.3f} |", flush=True)


if __name__ == "__main__":
    print_false_alarms(np.random.default_rng(0))
    print()
    print_noise_averages(np.random.default_rng(0))
