"""The bias of yes/no `components` where levels have few answers: `python -m benchmarks.latent`.

The tables are simulated, and their effects are scaled to exactly their variances.
"""

from itertools import product

import numpy as np

import varshare as vs

LOGISTIC = np.pi**2 / 3
# The answers of each subject, the levels of each factor, whether they nest, and the tables drawn.
DESIGNS = [
    (2, (20_000, 10_000), True, 2),
    (3, (12_000, 4_000), True, 2),
    (2, (20_000, 10_000, 5_000), True, 2),
    (3, (9_000, 100), False, 3),
    (3, (300, 300), False, 24),
]


def shares(rng, answers, levels, nested, variance, mean):
    subject = np.arange(levels[0] * answers) // answers
    codes = [
        subject,
        *((subject if nested else rng.permutation(len(subject))) % n for n in levels[1:]),
    ]
    effects = [rng.normal(size=n) for n in levels]
    odds = sum(
        ((each - each.mean()) / each.std())[its] for each, its in zip(effects, codes, strict=True)
    )
    y = mean + np.sqrt(variance) * odds + rng.logistic(size=len(odds)) > 0
    result = vs.components(y=y, x=np.column_stack(codes), confidence_level=None)
    return [result.share, *(part.share for part in result.parts.values())][:-1]


print("| Design | Mean log odds | Share | Its bias ± SE, in points | Each factor's |")
print("|---|---|---|---|---|")
rng = np.random.default_rng(0)
for (*design, tables), (variance, mean) in product(DESIGNS, [(1, -1), (3, -1), (3, -3)]):
    answers, levels, nested = design
    each = variance / (variance * len(levels) + LOGISTIC)
    found = np.array([shares(rng, *design, variance, mean) for _ in range(tables)])
    errors = 100 * (found - [each * len(levels), *[each] * len(levels)])
    bias, error = errors.mean(axis=0), errors[:, 0].std(ddof=1) / np.sqrt(tables)
    name = (" in " if nested else " across ").join(f"{n:,}" for n in levels)
    print(
        f"| {name}, {answers} answers each | {mean} | {each * len(levels):.0%} "
        f"| {bias[0]:+.1f} ± {error:.1f} | {', '.join(f'{b:+.1f}' for b in bias[1:])} |",
        flush=True,
    )
