"""The error and coverage of `drivers`' parts, on simulated populations in which they are known.

An error is the root mean square over a population's parts and repeats.
"""

import argparse

import numpy as np
import pandas as pd

import varshare as vs
from benchmarks.truth.scoring import header, row
from benchmarks.truth.shapley import HELD_BACK, TUNING, shapley_values


def drivers(x, y):
    parts = vs.drivers(x | {"y": y}, "y", list(x)).parts
    return [[parts[name].share, *parts[name].interval] for name in x]


def on_every_subset(share):
    def method(x, y):
        names = list(x)

        def value(known):
            return share({names[k]: x[names[k]] for k in known}, y) if known else 0.0

        return [[part, np.nan, np.nan] for part in shapley_values(value, len(x))]

    return method


def explained(x, y):
    return vs.explain(x | {"y": y}, "y", list(x), confidence_level=None).share


def boosted(x, y):
    from lightgbm import LGBMRegressor
    from sklearn.model_selection import cross_val_predict

    frame = pd.DataFrame(x)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    held_out = cross_val_predict(LGBMRegressor(verbose=-1, n_jobs=1), frame, y)
    return 1 - np.mean((y - held_out) ** 2) / y.var()


METHODS = {
    "drivers": drivers,
    "explain on every subset": on_every_subset(explained),
    "LightGBM on every subset": on_every_subset(boosted),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="in place of the held-back set")
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--methods", type=int, default=1, help="how many of the methods to score")
    arguments = parser.parse_args()
    for label, method in list(METHODS.items())[: arguments.methods]:
        header(label, ["error", "bias", "coverage", "width"])
        scores = []
        for population in TUNING if arguments.tuning else HELD_BACK:
            rng, truth = np.random.default_rng(1), population.truth
            answers = [method(*population.sample(rng)) for _ in range(arguments.repeats)]
            share, low, high = np.moveaxis(answers, 2, 0)
            covered = np.where(np.isnan(low), np.nan, (low <= truth + 1e-9) & (truth <= high))
            errors = (np.sqrt(np.mean(each**2)) for each in (share - truth, share.mean(0) - truth))
            scores.append([*errors, covered.mean(), np.mean(high - low)])
            row(population.name, scores[-1])
        row("mean", np.mean(scores, axis=0))


if __name__ == "__main__":
    main()
