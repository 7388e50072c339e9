"""Planned studies, simulated: the power and the width that they get. `python -m benchmarks.plan`"""

import numpy as np

import varshare as vs

SAMPLES = 2000
STUDIES = [
    (0.02, 3, 0.1),
    (0.06, 3, 0.1),
    (0.25, 1, 0.2),
    (0.3, 10, 0.3),
    (0.5, 5, 0.1),
    (0.8, 2, 0.2),
]


def outcome(rng, signal, share):
    return np.sqrt(share) * signal + np.sqrt(1 - share) * rng.normal(size=signal.shape)


def in_groups(rng, n, share, groups, *, sampled):
    codes = rng.integers(groups, size=n) if sampled else np.arange(n) % groups
    population = np.arange(groups) if sampled else codes
    y = outcome(rng, (codes - population.mean()) / population.std(), share)
    return vs.groups(y=y, x=codes, time=False)


def in_numbers(rng, n, share, predictors):
    x = rng.normal(size=(n, predictors))
    return vs.fit(y=outcome(rng, x[:, 0], share), x=x, time=False)


def p_value(rng, n, share, predictors):
    x = rng.normal(size=(n, predictors))
    return vs.screen(y=outcome(rng, x[:, 0], share)[:, None], x=x).p_value[0]


def median_width(results):
    return np.median([each.interval.high - each.interval.low for each in results])


def main():
    rng, draws = np.random.default_rng(0), range(SAMPLES)
    print("| Share | Predictors | Power, fixed | Power, sampled | Width | `fit` | `groups` |")
    print("|---" * 7 + "|")
    for share, k, width in STUDIES:
        power = vs.plan(share=share, predictors=k, power=0.8)
        n = vs.plan(share=share, predictors=k, width=width).n
        fixed = [in_groups(rng, power.n, share, k + 1, sampled=False).p_value for _ in draws]
        sampled = [p_value(rng, power.n_sampled, share, k) for _ in draws]
        lines = median_width(in_numbers(rng, n, share, k) for _ in draws)
        groups = median_width(in_groups(rng, n, share, k + 1, sampled=True) for _ in draws)
        print(
            f"| {share} | {k} | {np.mean(np.less(fixed, 0.05)):.1%} (planned {power.power:.1%}) | "
            f"{np.mean(np.less(sampled, 0.05)):.1%} | {width} | {lines:.3f} | {groups:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
