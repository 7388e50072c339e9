"""The one root finder, for kernels and for plain Python.

SciPy's cannot be called from a kernel. `screen` needs a hundred thousand roots, and importing
`scipy.optimize` takes longer than most whole calls.
"""

import math
from collections.abc import Callable
from typing import Any

from varshare.runtime.compiled import inlined

# A bracket this narrow has every digit that a float can hold, or lies at 0.
RELATIVE_WIDTH, ABSOLUTE_WIDTH = 4e-16, 1e-30
MOST_STEPS = 200


def find_root(
    gap: Callable[[float, Any], float],
    given: Any,
    first: tuple[float, float],
    second: tuple[float, float],
    tolerance: float,
) -> float:
    """Where `gap(x, given)` is within `tolerance` of 0, between two (x, gap) of opposite signs.

    Chandrupatla's method: inverse quadratic interpolation where the last three points show it to
    be safe, and bisection elsewhere. An infinite gap serves where only the sign is known.
    """
    a, gap_a = first
    b, gap_b = second
    best = a
    step = gap_a / (gap_a - gap_b) if math.isfinite(gap_a - gap_b) and gap_a != gap_b else 0.5
    for _ in range(MOST_STEPS):
        best = a if abs(gap_a) < abs(gap_b) else b
        width, least = abs(b - a), RELATIVE_WIDTH * abs(best) + ABSOLUTE_WIDTH
        if min(abs(gap_a), abs(gap_b)) <= tolerance or width <= 2 * least:
            break
        x = a + min(max(step, least / width), 1 - least / width) * (b - a)
        gap_x = gap(x, given)
        c, gap_c = a, gap_a
        if (gap_x > 0) != (gap_a > 0):
            c, gap_c, b, gap_b = b, gap_b, a, gap_a
        a, gap_a, step = x, gap_x, 0.5
        along, rise = (a - b) / (c - b), (gap_a - gap_b) / (gap_c - gap_b)
        if rise * rise < along and (1 - rise) * (1 - rise) < 1 - along:
            step = gap_a / (gap_b - gap_a) * gap_c / (gap_b - gap_c)
            step += (c - a) / (b - a) * gap_a / (gap_c - gap_a) * gap_b / (gap_c - gap_b)
    return best


# Inlined, since Numba cannot cache a kernel that passes a function to another.
find_root_in_kernel = inlined(find_root)
