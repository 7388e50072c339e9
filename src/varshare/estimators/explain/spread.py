"""The mean and the remaining spread of Y along X."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.measuring import Means

PROFILE_POINTS = 201
# The spread is compared between this many equal parts of the rows, each of at least so many rows.
PARTS, FEWEST_IN_PART = 4, 25
STRONG_RATIO = 2.0
MOST_CHECKED = 12


@dataclass(frozen=True)
class Profile:
    """The conditional mean and standard deviation of Y, at rising values of `x`."""

    along: str | None
    """The predictor, if there is one and it is numeric. Otherwise `x` is the fitted value."""
    x: tuple[float, ...]
    mean: tuple[float, ...]
    sd: tuple[float, ...]


def profile(means: Means, held: HeldOut, along: str | None) -> Profile:
    encoder, rows = means.encoder, held.rows
    (origin,), (size,) = encoder.outcome.origin[0], encoder.outcome.size[0]
    if along is None:
        position = origin + size * (rows.y - held.residual)
    else:
        numbers = rows.points.lines[0] * means.axes.scale[0] + means.axes.centre[0]
        position = encoder.scale.origin[0] + encoder.scale.size[0] * numbers
    order = np.argsort(position, kind="stable")
    ranks = np.linspace(0, len(order) - 1, min(PROFILE_POINTS, len(order))).round().astype(int)
    ranks = ranks[np.append(True, np.diff(position[order[ranks]]) > 0)]
    x, mean = position[order[ranks]], origin + size * (rows.y - held.residual)[order[ranks]]
    # A moving mean of the squares, over a window that takes in all the rows tied with its centre.
    half = max(len(order) ** 0.7 / 2, 12)
    first, last = (position[order].searchsorted(x, side) for side in ("left", "right"))  # type: ignore[call-overload]
    sums = [np.append(0, (rows.mass * part)[order].cumsum()) for part in (held.noise**2, 1.0)]
    middle, reach = (first + last) / 2, np.maximum(half, (last - first) / 2)
    widths = (
        np.linspace(0.5, 1.5, 5)[:, None] * (last - first < half)
        + (last - first >= half) * (last - first) / 2 / reach
    )
    low, high = (
        np.clip(np.rint(middle + sign * widths * reach), 0, len(order)).astype(int)
        for sign in (-1, 1)
    )
    squares, mass = ((total[high] - total[low]).sum(axis=0) for total in sums)
    sd = abs(size) * np.sqrt(np.maximum(squares, 0) / mass)
    return Profile(along, tuple(x.tolist()), tuple(mean.tolist()), tuple(sd.tolist()))


def uneven_spread(
    held: HeldOut, numeric: list[str], categories: list[str]
) -> tuple[str, float] | None:
    """What the spread varies with most, and by what factor, if that is strong."""
    rows = held.rows
    if len(rows.y) < PARTS * FEWEST_IN_PART or held.fit.is_exact or rows.is_yes_no:
        return None

    def quarters(values: Floats) -> np.ndarray:
        edges = np.sort(values[:2000])[np.arange(1, PARTS) * min(len(values), 2000) // PARTS]
        return edges.searchsorted(values)

    splits = dict(zip(numeric[:MOST_CHECKED], map(quarters, rows.points.lines), strict=False))
    splits |= dict(zip(categories[:MOST_CHECKED], rows.points.levels, strict=False))
    if len(splits) > 1:
        splits["the fitted value"] = quarters(rows.y - held.residual)
    found, misses = [], np.abs(held.noise)
    for name, parts in splits.items():
        sizes = np.bincount(parts)
        full = sizes >= FEWEST_IN_PART
        if full.sum() > 1:
            typical, doubt = (
                np.bincount(parts, misses)[full] / sizes[full],
                1 + 1.5 / np.sqrt(sizes[full]),
            )
            if (typical / doubt).max() > 0.85 * STRONG_RATIO * (typical * doubt).min():
                found.append((typical.max() / max(typical.min(), typical.max() / 1e3), name))
    ratio, name = max(found, default=(0.0, ""))
    return (name, float(ratio)) if ratio >= STRONG_RATIO else None
