"""The loops behind `explain`: columns of waves, and the search for boxes."""

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel

# Rows whose table of waves stays in the first or second cache.
STRIP = 128


@kernel
def fill_products(
    lines: Floats, waves: Floats, axes: Codes, slots: Codes, table: Floats, out: Floats
) -> None:
    """Each row of `out` is the product of the rows of `table` that its `slots` name.

    For each of `axes` the table holds the line, and then cos(0), cos(θ), cos(2θ) and so on.
    """
    depth = table.shape[0] // len(axes)
    for start in range(0, out.shape[1], STRIP):
        width = min(STRIP, out.shape[1] - start)
        for place in range(len(axes)):
            top = place * depth
            line, wave = lines[axes[place], start:], waves[axes[place], start:]
            for i in range(width):
                table[top, i], table[top + 1, i], table[top + 2, i] = line[i], 1.0, wave[i]
            for row in range(top + 3, top + depth):
                new, last, before = table[row], table[row - 1], table[row - 2]
                for i in range(width):
                    new[i] = 2 * wave[i] * last[i] - before[i]
        for column in range(out.shape[0]):
            target, first = out[column, start:], table[slots[column, 0]]
            for i in range(width):
                target[i] = first[i]
            for part in range(1, slots.shape[1]):
                further = table[slots[column, part]]
                for i in range(width):
                    target[i] *= further[i]


@kernel
def climb_box(
    bins: Codes,
    residual: Floats,
    weight: Floats,
    cut_cost: float,
    limits: Codes,
    fewest: float,
    tallies: Floats,
) -> float:
    """Move one side of a box at a time, while that raises the squares it explains less its cost.

    `bins` has a row per observation, and `limits[axis]` is the box's [low, high) in bins. The
    weighted `residual` sums to 0. `tallies` is scratch space of (axes, bins, 2).
    """
    axes, size = tallies.shape[0], tallies.shape[1]
    total, value = 0.0, -64 * cut_cost
    for i in range(len(weight)):
        total += weight[i]
    for _ in range(24):
        flat = tallies.reshape(-1)
        for i in range(len(flat)):
            flat[i] = 0.0
        cuts = 0
        for axis in range(axes):
            cuts += (limits[axis, 0] > 0) + (limits[axis, 1] < size)
        for i in range(len(weight)):
            misses, missed = 0, 0
            for axis in range(axes):
                outside = (bins[i, axis] < limits[axis, 0]) | (bins[i, axis] >= limits[axis, 1])
                misses += outside
                missed += outside * axis
            # A row matters to an axis if it is inside on all the others.
            if misses < 2:
                for axis in range(missed, missed + 1 if misses else axes):
                    tallies[axis, bins[i, axis], 0] += residual[i]
                    tallies[axis, bins[i, axis], 1] += weight[i]
        best, best_axis, best_side, best_edge = value, -1, 0, 0
        for axis in range(axes):
            low, high = limits[axis, 0], limits[axis, 1]
            for side in range(2):
                others = cuts - (high < size if side else low > 0)
                inside, mass = 0.0, 0.0
                for step in range(size - low if side else high):
                    at = low + step if side else high - 1 - step
                    inside += tallies[axis, at, 0]
                    mass += tallies[axis, at, 1]
                    edge = at + side
                    needed = best + cut_cost * (others + (0 < edge < size))
                    spread = mass * (1 - mass / total)
                    if inside * inside > needed * spread * (1 + 1e-9) and spread >= fewest:
                        best = best + inside * inside / spread - needed
                        best_axis, best_side, best_edge = axis, side, edge
        if best_axis < 0:
            break
        limits[best_axis, best_side], value = best_edge, best
    return value
