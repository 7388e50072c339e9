"""Whether whole numbers behave as codes for groups, going by how the outcome follows them.

Along a quantity the outcome's mean moves smoothly. Between codes it jumps, and neighbours differ
as much as any two. This is the lack-of-fit F test of a polynomial against the group means, on the
outcome's ranks so that a long tail cannot pass for a jump.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Codes, Floats

# Two codes are fitted exactly by a line. With fewer rows to a value, groups would be no way out.
FEWEST_VALUES, ROWS_PER_VALUE = 3, 2
# The smooth curve gets a degree for every three values, which lets it follow a day or a year.
VALUES_PER_DEGREE, HIGHEST_DEGREE = 3, 10
# Jumps count if they hold this part of the variance, and this part of what codes in a random order
# would give. `benchmarks/truth/group_codes.py` measures what that finds and mistakes.
NOTICEABLE, ROUGH = 0.01, 0.5
GLANCE = 64
# Of fewer values than this, a jump cannot be told from a bend, nor a hump from chance.
SEVERAL = 5
# A hump's commonest value is at least this many times as common as its rarest.
HUMP = 10
# Along fewer values than this, codes in some order of their own often give a smooth curve.
LONG_RUN = 8


class Pattern(NamedTuple):
    jumps: bool
    is_smooth: bool
    """Whether the outcome clearly follows a curve along many values, or along a count."""


def may_be_codes(column: Floats) -> bool:
    """Whether the known values are whole, and none is negative."""
    return not any((some % 1 > 0).any() or (some < 0).any() for some in (column[:GLANCE], column))


def pattern_along(column: Floats, ranks: Floats, alarm: float) -> Pattern | None:
    """None where the values are too few or too many for codes. `alarm` is the tests' level."""
    known = ~np.isnan(column)
    values, place, sizes = np.unique(column[known], return_inverse=True, return_counts=True)
    count, rows = len(sizes), len(place)
    if not FEWEST_VALUES <= count <= rows / ROWS_PER_VALUE:
        return None
    centred = ranks[known] - ranks[known].mean()
    total, root = float(centred @ centred), np.sqrt(sizes)
    means = np.bincount(place, centred) / root  # Each times the root of its size.
    degree = min(max(count // VALUES_PER_DEGREE, 2), HIGHEST_DEGREE, count - 2)
    curves = np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, count), degree) * root[:, None]
    between, smooth = float(means @ means), float(np.sum((means @ np.linalg.qr(curves)[0]) ** 2))
    noise = max(total - between, 0.0) / (rows - count)

    def excess(squares: float, df: int) -> float:
        """Beyond what noise gives, or 0 unless that is clear."""
        is_clear = noise == 0 or fdtrc(df, rows - count, squares / df / noise) < alarm
        return squares - df * noise if is_clear else 0.0

    rough_df = count - 1 - degree
    rough = excess(between - smooth, rough_df)
    is_rough = rough / rough_df >= ROUGH * (between / (count - 1) - noise)
    are_measured = _are_measured(values, sizes)
    is_long = count >= LONG_RUN or (count >= SEVERAL and values[0] == 0 and are_measured)
    jumps = is_rough and rough > NOTICEABLE * total and not are_measured
    return Pattern(jumps, is_long and not is_rough and excess(smooth, degree) > 0)


def _are_measured(values: Floats, sizes: Codes) -> bool:
    """A few codes are numbered from 0 or 1. A count or a rating thins out from its commonest."""
    if len(values) < SEVERAL:
        return bool(values[0] > 1 or values[-1] - values[0] >= len(values))
    # On this scale a count's standard error is a half, so a step back of 2 is no accident.
    roots, top = np.sqrt(sizes), int(sizes.argmax())
    slopes = roots[: top + 1], roots[top:][::-1]
    is_one_hump = all((np.maximum.accumulate(slope) - slope).max() < 2 for slope in slopes)
    return is_one_hump and bool(sizes.max() >= HUMP * sizes.min())
