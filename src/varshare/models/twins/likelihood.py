"""The likelihood of a twin model, and its profiles.

It depends on the model through two unshared parts: 1 − r of identical pairs, and of fraternal ones.
Those of other kin follow from them. For a measured trait, the mean and the total variance have
closed forms. A model is a region of those parts, swept by a
segment whose ends move along two lines as a share s goes from 0 to 1, so a profile of s is a search
along a segment.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from varshare.arrays import Floats
from varshare.inference.roots import find_root, find_root_in_kernel
from varshare.models.twins.threshold import threshold_deviance
from varshare.runtime.compiled import allocating_kernel, kernel, subroutine

Unshared: TypeAlias = tuple[float, float]
Region: TypeAlias = tuple[Unshared, Unshared, Unshared, Unshared]
"""The segment's two ends where s is 0, and where s is 1."""

Data: TypeAlias = tuple[Floats, Floats | None]
"""A table with a row for each kind of pair and then the lone twins, and any yes/no cells."""

# The table's columns. The last three give the kind's unshared part from the twins'.
N, MEAN, BETWEEN, WITHIN, CONSTANT, BY_MZ, BY_DZ = range(7)
# A coarse look first, since a small sample's likelihood can have two peaks.
GRID = 8


@subroutine
def own_unshared(table: Floats, kind: int, unshared: Unshared) -> float:
    return float(
        table[kind, CONSTANT] + table[kind, BY_MZ] * unshared[0] + table[kind, BY_DZ] * unshared[1]
    )


@kernel
def deviance(data: Data, unshared: Unshared) -> tuple[float, float, float, float, float]:
    """−2 log likelihood, its slope in each of the two, and the best mean and total variance."""
    return _deviance(data[0], data[1], unshared)


@allocating_kernel
def _deviance(
    table: Floats, cells: Floats | None, unshared: Unshared
) -> tuple[float, float, float, float, float]:
    # Numba drops a branch on an argument that is None, so a measured trait compiles no thresholds.
    for kind in range(len(table) - 1):
        part = own_unshared(table, kind, unshared)
        # The normal likelihood has no value at a correlation of ±1.
        if not (0 < part < 2 or (cells is not None and 0 <= part <= 2)):
            wall = math.copysign(1e100, part - 1)
            return math.inf, wall * table[kind, BY_MZ], wall * table[kind, BY_DZ], 0.0, 0.0
    if cells is None:
        return _normal_deviance(table, unshared)
    parts, slopes, mz, dz = np.empty(len(table) - 1), np.empty(len(table) - 1), 0.0, 0.0
    for kind in range(len(table) - 1):
        parts[kind] = own_unshared(table, kind, unshared)
    value = threshold_deviance(cells, parts, slopes)
    for kind in range(len(table) - 1):
        mz, dz = mz + slopes[kind] * table[kind, BY_MZ], dz + slopes[kind] * table[kind, BY_DZ]
    return value, mz, dz, 0.0, 1.0


@subroutine
def _normal_deviance(table: Floats, unshared: Unshared) -> tuple[float, float, float, float, float]:
    people = precision = table[-1, N]
    mean = precision * table[-1, MEAN]
    for kind in range(len(table) - 1):
        weight = 2 * table[kind, N] / (2 - own_unshared(table, kind, unshared))
        precision, mean = precision + weight, mean + weight * table[kind, MEAN]
        people += 2 * table[kind, N]
    mean /= precision
    squares = table[-1, N] * (table[-1, BETWEEN] / 2 + (table[-1, MEAN] - mean) ** 2)
    # The slopes of the log determinant, and of the squares.
    value = log_mz = log_dz = squares_mz = squares_dz = 0.0
    for kind in range(len(table) - 1):
        n, part = table[kind, N], own_unshared(table, kind, unshared)
        sums = (table[kind, BETWEEN] + 2 * (table[kind, MEAN] - mean) ** 2) / (2 - part)
        differences = table[kind, WITHIN] / part
        squares += n * (sums + differences)
        value += n * math.log(part * (2 - part))
        slope = n * (1 / part - 1 / (2 - part))
        log_mz, log_dz = log_mz + slope * table[kind, BY_MZ], log_dz + slope * table[kind, BY_DZ]
        slope = n * (sums / (2 - part) - differences / part)
        squares_mz += slope * table[kind, BY_MZ]
        squares_dz += slope * table[kind, BY_DZ]
    total = squares / people
    value += people * (math.log(2 * math.pi * total) + 1)
    return value, log_mz + squares_mz / total, log_dz + squares_dz / total, mean, total


@subroutine
def interpolate(start: Unshared, end: Unshared, part: float) -> Unshared:
    return start[0] * (1 - part) + end[0] * part, start[1] * (1 - part) + end[1] * part


@subroutine
def _downhill(best: float, slope: float) -> tuple[float, float]:
    """The next point of the grid, where the slope is taken to have turned."""
    if slope > 0:
        return max(best - 1 / GRID, 0.0), -math.inf
    return min(best + 1 / GRID, 1.0), math.inf


@subroutine
def _flat(data: Data) -> float:
    """A slope that counts as 0. Only the normal likelihood's has every digit."""
    return 0.0 if data[1] is None else 1e-6


@subroutine
def _slope_along(part: float, given: Any) -> float:
    data, start, end = given
    _, mz, dz, _, _ = deviance(data, interpolate(start, end, part))
    return float(mz * (end[0] - start[0]) + dz * (end[1] - start[1]))


@subroutine
def best_on_segment(data: Data, start: Unshared, end: Unshared) -> tuple[float, float]:
    """The least deviance, and how far along the segment it lies."""
    best, least = 0.5, deviance(data, interpolate(start, end, 0.5))[0]
    if start[0] == end[0] and start[1] == end[1]:
        return least, best
    for step in range(GRID + 1):
        value = deviance(data, interpolate(start, end, step / GRID))[0]
        if value < least:
            best, least = step / GRID, value
    slope = _slope_along(best, (data, start, end))
    best = find_root_in_kernel(
        _slope_along, (data, start, end), (best, slope), _downhill(best, slope), _flat(data)
    )
    return deviance(data, interpolate(start, end, best))[0], best


@kernel
def profile(data: Data, region: Region, share: float) -> tuple[float, float, float]:
    """At one share: the least deviance, its slope, and how far along the segment it lies."""
    start, end = interpolate(region[0], region[2], share), interpolate(region[1], region[3], share)
    value, part = best_on_segment(data, start, end)
    _, mz, dz, _, _ = deviance(data, interpolate(start, end, part))
    origin, goal = interpolate(region[0], region[1], part), interpolate(region[2], region[3], part)
    return value, mz * (goal[0] - origin[0]) + dz * (goal[1] - origin[1]), part


def unshared_at(region: Region, share: float, part: float) -> Unshared:
    return interpolate(
        interpolate(region[0], region[2], share), interpolate(region[1], region[3], share), part
    )


def _profile_slope(share: float, given: Any) -> float:
    return profile(given[0], given[1], share)[1]


@subroutine
def _profile_excess(share: float, given: Any) -> float:
    data, region, ceiling = given
    return float(profile(data, region, share)[0] - ceiling)


def best_share(data: Data, region: Region) -> float:
    """The share with the least deviance. The slope is exact, so its root keeps every digit."""
    best, least = 0.5, math.inf
    for step in range(GRID + 1):
        value = profile(data, region, step / GRID)[0]
        if value < least:
            best, least = step / GRID, value
    slope = profile(data, region, best)[1]
    end = _downhill(best, slope)
    return find_root(_profile_slope, (data, region), (best, slope), end, _flat(data))


@kernel
def profile_limit(data: Data, region: Region, share: float, bound: float, ceiling: float) -> float:
    """Going from `share` towards `bound`, where the profile reaches `ceiling`."""
    given = (data, region, ceiling)
    kept, end = (share, _profile_excess(share, given)), (bound, _profile_excess(bound, given))
    if end[1] <= 0:
        return bound
    if kept[1] >= 0:
        return share
    return find_root_in_kernel(
        _profile_excess, given, kept, end, max(1e-15 * abs(ceiling), _flat(data))
    )
