"""Error and coverage on simulated populations whose share is known.

The oracle knows E[Y|X] and sees the same sample, so its error is about the least possible. An
error is the root mean square over repeats, averaged over the populations. Every estimate is
clipped to 0 to 1, and a peer that gives none counts as 0.
"""

import argparse
from typing import NamedTuple

import numpy as np

import varshare as vs
from benchmarks.truth.easy import EASY
from benchmarks.truth.hard import HARD
from benchmarks.truth.held_back import HELD_BACK

SETS = {"easy": EASY, "hard": HARD, "held-back": HELD_BACK}


class Score(NamedTuple):
    bias: float
    error: float
    oracle: float
    coverage: float
    width: float


def explain(samples):
    for x, y in samples:
        result = vs.explain(x | {"y": y}, "y", list(x))
        yield result.share, result.interval.low, result.interval.high


def score(method, population, repeats, seed):
    rng, truth = np.random.default_rng([seed, *population.name.encode()]), population.truth
    draws = [population.sample(rng) for _ in range(repeats)]
    oracle = np.clip([1 - np.mean((y - mean) ** 2) / y.var(ddof=1) for _, y, mean in draws], 0, 1)
    share, low, high = np.array(list(method([(x, y) for x, y, _ in draws]))).T
    misses = np.clip(np.nan_to_num(share), 0, 1) - truth
    return Score(
        bias=misses.mean(),
        error=np.sqrt(np.mean(misses**2)),
        oracle=np.sqrt(np.mean((oracle - truth) ** 2)),
        coverage=np.nan if np.isnan(low).all() else np.mean((low <= truth) & (truth <= high)),
        width=np.mean(high - low),
    )


def row(name, figures):
    cells = ("" if np.isnan(figure) else f"{figure:.3f}" for figure in figures)
    print(f"| {name:32}" + "".join(f" | {cell:>8}" for cell in cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action="store_true", help="score the peers in place of explain")
    arguments = parser.parse_args()
    methods = {"explain": explain}
    if arguments.peers:
        from benchmarks.truth.peers import PEERS as methods

    for name in arguments.sets:
        print(f"\n| {name:32}" + "".join(f" | {field:>8}" for field in Score._fields) + " |")
        for label, method in methods.items():
            scores = []
            for population in SETS[name]:
                scores.append(score(method, population, arguments.repeats, arguments.seed))
                if not arguments.peers:
                    row(population.name, scores[-1])
            mean = Score(*np.mean(scores, axis=0))
            row(label, mean)
            row(
                "  in units of the oracle's error",
                np.array(mean) * [np.nan, 1, 1, np.nan, 1] / mean.oracle,
            )


main()
