"""The mean and the remaining spread of Y along X."""

from dataclasses import dataclass

import numpy as np

from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.measuring import Means

PROFILE_POINTS = 201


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
