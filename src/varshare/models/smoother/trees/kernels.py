"""The loops that grow and apply histogram trees.

`bins` has a row per observation. A node is (column, last bin that goes left, left child); the
right child follows the left. A leaf sends every bin to itself.
"""

from typing import Any

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel, subroutine

LAST_BIN = 255
STRIP = 256


@kernel
def fill_bins(values: Any, edges: Floats, bins: Any, column: int) -> None:
    """A binary search without branches, which is several times faster than NumPy's."""
    for row in range(len(values)):
        below, stride = 0, (LAST_BIN + 1) // 2
        while stride:
            trial = below + stride
            below += stride * (
                (trial <= len(edges)) & (edges[min(trial, len(edges)) - 1] < values[row])
            )
            stride //= 2
        bins[row, column] = below


@subroutine
def _tally(bins: Any, columns: Codes, rows: Any, scores: Any, histogram: Any) -> None:
    """Add each row's (weighted residual, weight) to its bin of each column."""
    for row in rows:
        score, weight = scores[row, 0], scores[row, 1]
        for place in range(len(columns)):
            at = bins[row, columns[place]]
            histogram[place, at, 0] += score
            histogram[place, at, 1] += weight


@subroutine
def grow_tree(
    bins: Any,
    sizes: Codes,
    columns: Codes,
    rows: Any,
    scores: Any,
    limits: Floats,
    histograms: Any,
    stack: Codes,
    nodes: Any,
    values: Floats,
) -> int:
    """Grow one tree depth first, and return its number of nodes.

    `limits` are the depth, the least weight of a leaf, and its ridge penalty. The smaller child is
    tallied, and the larger is what is left of its parent.
    """
    depth, least, ridge = limits[0], limits[1], limits[2]
    flat = histograms.reshape(len(histograms), -1)
    top, count, is_new = 0, 1, True
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, len(rows), 0
    nodes[0, 0], nodes[0, 1], nodes[0, 2], values[0] = 0, LAST_BIN, 0, 0.0
    while top >= 0:
        node, start, stop, level = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        histogram, own = histograms[top], flat[top]
        if is_new:
            for i in range(len(own)):
                own[i] = 0
            _tally(bins, columns, rows[start:stop], scores, histogram)
            parent = flat[top - 1]
            for i in range(len(own) if top else 0):
                parent[i] -= own[i]
        total, weight = 0.0, 0.0
        for at in range(sizes[columns[0]]):
            total += histogram[0, at, 0]
            weight += histogram[0, at, 1]
        best, best_column, best_bin = total * total / (weight + ridge), -1, 0
        left_value, right_value = 0.0, 0.0
        for place in range(len(columns)):
            left, left_weight = 0.0, ridge
            for at in range(sizes[columns[place]] - 1):
                left += histogram[place, at, 0]
                left_weight += histogram[place, at, 1]
                right, right_weight = total - left, weight + 2 * ridge - left_weight
                if right_weight < least + ridge:
                    break
                gain = left * left * right_weight + right * right * left_weight
                if gain > best * left_weight * right_weight and left_weight >= least + ridge:
                    best = gain / (left_weight * right_weight) * (1 + 1e-6)
                    best_column, best_bin = columns[place], at
                    left_value, right_value = left / left_weight, right / right_weight
        if best_column >= 0:
            nodes[node, 0], nodes[node, 1], nodes[node, 2] = best_column, best_bin, count
            for child in range(count, count + 2):
                nodes[child, 0], nodes[child, 1], nodes[child, 2] = 0, LAST_BIN, child
            values[count], values[count + 1] = left_value, right_value
            count += 2
        is_new = best_column >= 0 and level + 1 < depth
        if not is_new:
            top -= 1
            continue
        middle = start
        for place in range(start, stop):
            row = rows[place]
            rows[place], rows[middle] = rows[middle], row
            middle += bins[row, best_column] <= best_bin
        larger = int(2 * middle < start + stop)
        for side in range(2):
            entry = stack[top + (side != larger)]
            entry[0], entry[3] = count - 2 + side, level + 1
            entry[1], entry[2] = middle if side else start, stop if side else middle
        top += 1
    return count


@kernel
def add_trees(bins: Any, nodes: Any, values: Floats, depth: int, at: Any, out: Floats) -> None:
    """Add the value of each row's leaf in each tree. Rows descend together, so nothing branches."""
    for start in range(0, len(out), STRIP):
        strip, sums = bins[start : start + STRIP], out[start : start + STRIP]
        for tree in range(len(nodes)):
            own = nodes[tree]
            for i in range(len(sums)):
                at[i] = 0
            for _ in range(depth):
                for i in range(len(sums)):
                    node = at[i]
                    at[i] = own[node, 2] + (strip[i, own[node, 0]] > own[node, 1])
            for i in range(len(sums)):
                sums[i] += values[tree, at[i]]


@kernel
def boost(
    bins: Any,
    sizes: Codes,
    columns: Codes,
    multipliers: Any,
    training: Any,
    y: Floats,
    weight: Floats,
    rate: float,
    drawn_below: int,
    limits: Floats,
    scratch: Any,
    nodes: Any,
    values: Floats,
    fitted: Floats,
) -> int:
    """Grow a tree for each row of `columns`, update `fitted`, and return the most nodes of any.

    Each tree sees the training rows whose product with its multiplier, in 32 bits, is small.
    """
    rows, scores, histograms, stack, at = scratch
    most = 0
    for tree in range(len(columns)):
        drawn = 0
        for row in training:
            rows[drawn] = row
            drawn += (row + 1) * multipliers[tree] & 0xFFFF_FFFF < drawn_below
            scores[row, 0], scores[row, 1] = weight[row] * (y[row] - fitted[row]), weight[row]
        count = grow_tree(
            bins, sizes, columns[tree], rows[:drawn], scores, limits, histograms, stack,
            nodes[tree], values[tree],
        )  # fmt: skip
        for node in range(count):
            values[tree, node] *= rate
        add_trees(bins, nodes[tree : tree + 1], values[tree : tree + 1], int(limits[0]), at, fitted)
        most = max(most, count)
    return most
