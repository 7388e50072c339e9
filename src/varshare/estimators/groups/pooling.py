"""Pool the groups' moments into the few totals that the estimate and its interval need."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.runtime.compiled import kernel
from varshare.summaries.group_moments import (
    ANCHOR,
    COUNT,
    M0,
    M1,
    M2,
    Q0,
    Q1,
    Q2,
    Q3,
    Q4,
    GroupMoments,
)
from varshare.summaries.powers import recentre

# Groups are pooled by size: 1 row, 2, 3 to 4, 5 to 8 and so on.
SIZE_CLASSES = 64


class Pooled(NamedTuple):
    """Sums over groups. s: a group's mean less the grand mean. r: a row less its group's mean.

    W and V are a group's mass and squared mass, and σ² is its unbiased variance.
    """

    groups: float
    mass: float
    squared_mass: float
    between: float
    """Σ W s²."""
    within: float
    """Σ mass·r²."""
    leverage: float
    """Σ V/W, which is the number of groups where there are no weights."""
    squared_leverage: float
    outcome: tuple[float, float, float, float]
    """Σ squared mass·(y − ȳ)ᵏ for k = 1 to 4."""
    signal_fourths: float
    """Σ V s⁴."""
    mixed: float
    """Σ V s²σ²."""
    skewed: float
    """Σ squared mass·s r³, with r scaled up to the group's σ."""
    noise_fourths: float
    """Σ squared mass·r⁴, scaled likewise."""


class SizeClasses(NamedTuple):
    """Sums over the groups in each size class."""

    mass: Floats
    degrees: Floats
    """Σ (rows − 1); in the first class, the number of groups."""
    remaining: Floats
    """Σ Wσ²."""
    noise: Floats
    """Σ Vσ²."""
    pairs: Floats
    """Σ V²σ⁴/W², over the pairs of rows within a group and as the estimate weighs them."""
    diagonal: Floats
    """Σ V²σ⁴/W."""


def pool(moments: GroupMoments) -> tuple[Pooled, SizeClasses]:
    classes = np.zeros((SIZE_CLASSES, len(SizeClasses._fields)))
    return Pooled._make(_pool(moments.sums, moments.origin, classes)), SizeClasses._make(classes.T)


@kernel
def size_class(rows: float) -> int:
    size, bound = 0, 1.0
    while rows > bound and size < SIZE_CLASSES - 1:
        size, bound = size + 1, 2 * bound
    return size


@kernel
def _pool(sums: Floats, origin: float, classes: Floats) -> tuple[object, ...]:
    m0, m1, m2, q0 = (M0, M1, M2, Q0) if sums.shape[1] > Q0 else (COUNT, Q1, Q2, COUNT)
    mass = grand = 0.0
    for g in range(len(sums)):
        mass += sums[g, m0]
        grand += sums[g, m0] * (sums[g, ANCHOR] - origin) + sums[g, m1]
    grand /= mass

    groups = squared_mass = between = within = leverage = squared_leverage = 0.0
    y1 = y2 = y3 = y4 = signal_fourths = mixed = skewed = noise_fourths = 0.0
    for g in range(len(sums)):
        w, v = sums[g, m0], sums[g, q0]
        if w == 0:
            continue
        per_mass = 1 / w
        step = sums[g, m1] * per_mass
        s = (sums[g, ANCHOR] - origin) + step - grand
        squares = max(sums[g, m2] - step * sums[g, m1], 0.0)
        r1, r2, r3, r4 = recentre(v, sums[g, Q1], sums[g, Q2], sums[g, Q3], sums[g, Q4], step)
        d1, d2, d3, d4 = recentre(v, r1, r2, r3, r4, -s)
        y1, y2, y3, y4 = y1 + d1, y2 + d2, y3 + d3, y4 + d4
        groups, squared_mass = groups + 1, squared_mass + v
        between, within = between + w * s * s, within + squares
        own = v * per_mass
        leverage, squared_leverage = leverage + own, squared_leverage + own * own
        signal_fourths += v * s**4

        # One row that outweighs the rest a billion times leaves the group as good as single.
        kept = 1 - own * per_mass
        size = size_class(sums[g, COUNT]) if kept > 1e-9 else 0
        classes[size, 0] += w
        classes[size, 1] += sums[g, COUNT] - 1 if size else 1.0
        if size:
            inflation = 1 / kept
            variance = inflation * squares * per_mass
            mixed += inflation * r2 * s * s
            skewed += inflation * math.sqrt(inflation) * r3 * s
            noise_fourths += inflation * inflation * r4
            fourth = (v * variance) ** 2 * kept / (2 - kept)  # Unbiased for normal noise.
            classes[size, 2] += w * variance
            classes[size, 3] += v * variance
            classes[size, 4] += fourth * inflation * per_mass * per_mass
            classes[size, 5] += fourth * per_mass
    return (
        groups,
        mass,
        squared_mass,
        between,
        within,
        leverage,
        squared_leverage,
        (y1, y2, y3, y4),
        signal_fourths,
        mixed,
        skewed,
        noise_fourths,
    )
