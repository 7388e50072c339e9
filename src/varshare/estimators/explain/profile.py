"""The mean and the remaining spread of Y along X."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.measuring import Means

PROFILE_POINTS = 201
# The spread at a value is that of the n^0.7 rows around it.
WINDOW_POWER, FEWEST_NEARBY = 0.7, 12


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
    # Rounded, or the last digits of a flat fit would sort the rows by their noise.
    fitted = origin + size * np.round(rows.y - held.residual, 9)
    if along is None:
        position = fitted
    else:
        numbers = rows.points.lines[0] * means.axes.scale[0] + means.axes.centre[0]
        position = encoder.scale.origin[0] + encoder.scale.size[0] * numbers
    order = np.argsort(position, kind="stable")
    ranks = np.linspace(0, len(order) - 1, min(PROFILE_POINTS, len(order))).round().astype(int)
    ranks = ranks[np.append(True, np.diff(position[order[ranks]]) > 0)]
    x, mean = position[order[ranks]], fitted[order[ranks]]
    sd = abs(size) * _moving_spread(position[order], held.noise[order], rows.mass[order], x)
    return Profile(along, tuple(x.tolist()), tuple(mean.tolist()), tuple(sd.tolist()))


def _moving_spread(position: Floats, noise: Floats, mass: Floats, at: Floats) -> Floats:
    """The root mean square over several nested windows of rows, which together taper."""
    first, last = position.searchsorted(at, "left"), position.searchsorted(at, "right")
    reach = max(len(position) ** WINDOW_POWER / 2, FEWEST_NEARBY)
    # A value that many rows share needs no others.
    reaches = np.linspace(0.5, 1.5, 5)[:, None] * reach * (last - first < reach)
    low, high = (
        np.clip(np.rint(edge), 0, len(position)).astype(int)
        for edge in (first - reaches, last + reaches)
    )
    sums = (np.append(0, part.cumsum()) for part in (mass * noise**2, mass))
    squares, total = ((running[high] - running[low]).sum(axis=0) for running in sums)
    return np.sqrt(np.maximum(squares, 0) / np.maximum(total, 1e-300))  # type: ignore[no-any-return]
