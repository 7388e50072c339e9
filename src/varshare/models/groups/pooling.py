"""Pool the groups' moments into the few totals that the estimate and its interval need."""

import math
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.inference.design import effective_n
from varshare.inference.tails import yes_no_jump
from varshare.runtime.compiled import kernel, subroutine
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
from varshare.summaries.scale import beyond_rounding

# Groups are pooled by size: 1 row, 2, 3 to 4, 5 to 8 and so on.
SIZE_CLASSES = 64
WEIGHT, DEGREES, REMAINING, NOISE, OWN_NOISE, PAIRS, DIAGONAL = range(7)
# Singletons borrow their variance from the smallest of the others, as the likeliest to resemble
# them. More donors would steady the figure, at the price of that likeness.
DONOR_DEGREES = 50


class Pooled(NamedTuple):
    """Sums over groups: floats for one outcome, or arrays with a value for each of many.

    s is a group's mean less the grand mean, and r a row less its group's mean. W and V are a
    group's sums of weights and of squared weights, and σ² is its unbiased variance. b is how much
    it counts, once the smallest groups also stand in for the singletons.
    """

    rows: Any
    groups: Any
    weight: Any
    squared_weight: Any
    between: Any
    """Σ W s²."""
    within: Any
    """Σ weight·r²."""
    leverage: Any
    """Σ V/W, which is the number of groups where there are no weights."""
    squared_leverage: Any
    fourths: Any
    """Σ squared weight·(y − ȳ)⁴."""
    jump: Any
    """As in `ShareVariance`."""
    signal_fourths: Any
    """Σ V s⁴."""
    mixed: Any
    """Σ V s²σ²."""
    skewed: Any
    """Σ squared weight·s r³, with r scaled up to the group's σ."""
    noise_fourths: Any
    """Σ squared weight·r⁴, scaled likewise."""
    singletons: Any
    """The number of groups with no variance of their own."""
    singleton_weight: Any
    lent: Any
    """Σ (b − 1)² W."""
    seen: Any
    """Σ Wσ²."""
    remaining: Any
    """Σ bWσ²."""
    noise: Any
    """Σ bVσ²."""
    pairs: Any
    """Σ b²V²σ⁴/W², over the pairs of rows within a group and as the estimate weighs them."""
    diagonal: Any
    """Σ bV²σ⁴/W."""
    mean: Any

    @property
    def effective_n(self) -> Any:
        return effective_n(self.weight, self.squared_weight)


def pool(moments: GroupMoments) -> Pooled:
    return Pooled._make(pool_each(moments, 1)[:, 0].tolist())


def pool_each(moments: GroupMoments, outcomes: int) -> Floats:
    """The fields of `Pooled` by outcome, for the moments of `GroupMoments.of_each`."""
    pooled = np.empty((len(Pooled._fields), outcomes))
    _pool(moments.sums, np.empty((DIAGONAL + 1, SIZE_CLASSES)), pooled)
    return pooled


@subroutine
def size_class(rows: float) -> int:
    size, bound = 0, 1.0
    while rows > bound and size < SIZE_CLASSES - 1:
        size, bound = size + 1, 2 * bound
    return size


@subroutine
def borrowing(weight: Floats, degrees: Floats) -> tuple[int, float]:
    """The last size class that lends to the singletons, and how much more each donor counts."""
    last, donor_weight, donor_degrees = 0, 0.0, 0.0
    while donor_degrees < min(degrees[0], DONOR_DEGREES) and last < len(weight) - 1:
        last += 1
        donor_weight, donor_degrees = donor_weight + weight[last], donor_degrees + degrees[last]
    return last, weight[0] / donor_weight if donor_weight else 0.0


@kernel
def _pool(sums: Floats, classes: Floats, pooled: Floats) -> None:
    weighted = sums.shape[1] > Q0
    m0, m1, m2, q0 = (M0, M1, M2, Q0) if weighted else (COUNT, Q1, Q2, COUNT)
    outcomes = np.uint64(pooled.shape[1])
    levels = np.uint64(len(sums)) // outcomes
    for outcome in range(outcomes):
        rows = weight = grand = origin = 0.0
        for level in range(levels):
            g = level * outcomes + outcome
            origin = origin if rows else sums[g, ANCHOR]
            rows, weight = rows + sums[g, COUNT], weight + sums[g, m0]
            grand += sums[g, m0] * (sums[g, ANCHOR] - origin) + sums[g, m1]
        grand /= weight
        sizes = size_class(rows) + 1
        for size in range(sizes):
            for kind in range(DIAGONAL + 1):
                classes[kind, size] = 0.0

        groups = squared_weight = between = within = leverage = squared_leverage = 0.0
        y1 = y2 = y3 = y4 = signal_fourths = mixed = skewed = noise_fourths = even = 0.0
        for level in range(levels):
            g = level * outcomes + outcome
            w, v = sums[g, m0], sums[g, q0]
            if w == 0:
                continue
            per_weight = 1 / w
            step = sums[g, m1] * per_weight
            s = (sums[g, ANCHOR] - origin) + step - grand
            squares = max(sums[g, m2] - step * sums[g, m1], 0.0)
            r1, r2, r3, r4 = recentre(v, sums[g, Q1], sums[g, Q2], sums[g, Q3], sums[g, Q4], step)
            d1, d2, d3, d4 = recentre(v, r1, r2, r3, r4, -s)
            y1, y2, y3, y4 = y1 + d1, y2 + d2, y3 + d3, y4 + d4
            groups, squared_weight = groups + 1, squared_weight + v
            between, within = between + w * s * s, within + squares
            own = v * per_weight
            leverage, squared_leverage = leverage + own, squared_leverage + own * own
            signal_fourths += v * (s * s) * (s * s)

            # One row that outweighs the rest a billion times leaves the group as good as single.
            kept = 1 - own * per_weight
            size = size_class(sums[g, COUNT]) if kept > 1e-9 else 0
            classes[WEIGHT, size] += w
            classes[DEGREES, size] += sums[g, COUNT] - 1 if size else 1.0
            if size:
                inflation = 1 / kept
                variance = inflation * squares * per_weight
                mixed += inflation * r2 * s * s
                skewed += inflation * math.sqrt(inflation) * r3 * s
                noise_fourths += inflation * inflation * r4
                # Unbiased for normal noise.
                fourth = (v * variance) * (v * variance) * kept / (2 - kept)
                even += w * variance
                classes[REMAINING, size] += w * variance
                if weighted:
                    # Survey weights often depend on the outcome, so that heavy rows are not typical
                    # ones. This gives each row its own noise (Kline, Saggio and Sølvsten).
                    classes[OWN_NOISE, size] += (
                        inflation * (r2 + 2 * s * r1 - own * squares) * per_weight
                    )
                classes[NOISE, size] += v * variance
                classes[PAIRS, size] += fourth * inflation * per_weight * per_weight
                classes[DIAGONAL, size] += fourth * per_weight

        donors, extra = borrowing(classes[WEIGHT, :sizes], classes[DEGREES, :sizes])
        seen = remaining = noise = pairs = diagonal = 0.0
        # That correction is exact where the groups do not differ. Where they do, it picks up their
        # signal, so it fades with the square of the unexplained share.
        unexplained = (
            even / (between + within) * weight / (weight - classes[WEIGHT, 0]) if even else 0.0
        )
        fading = min(unexplained * unexplained, 1.0)
        for size in range(1, sizes):
            b = 1 + extra if size <= donors else 1.0
            corrected = max(classes[REMAINING, size] + fading * classes[OWN_NOISE, size], 0.0)
            seen, remaining = seen + corrected, remaining + b * corrected
            noise += b * classes[NOISE, size]
            pairs += b * b * classes[PAIRS, size]
            diagonal += b * classes[DIAGONAL, size]
        if not beyond_rounding(between + within, weight, origin):
            between = within = 0.0
        jump = yes_no_jump(
            squared_weight, y1, y2, y3, y4, weight / squared_weight * (between + within)
        )
        totals = (
            rows, groups, weight, squared_weight, between, within, leverage, squared_leverage,
            y4, jump, signal_fourths, mixed, skewed, noise_fourths,
            classes[DEGREES, 0], classes[WEIGHT, 0], extra * classes[WEIGHT, 0],
            seen, remaining, noise, pairs, diagonal, origin + grand,
        )  # fmt: skip
        for field in range(len(totals)):
            pooled[field, outcome] = totals[field]
