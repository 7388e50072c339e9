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
    settings: tuple[int, int, float, float, float],
    scratch: Any,
    nodes: Any,
    values: Floats,
    fitted: Floats,
) -> int:
    """Grow a tree for each row of `columns`, update `fitted`, and return the most nodes of any.

    `settings` are `drawn_below`, the depth, a leaf's least weight, its ridge penalty, and the rate.
    Every node comes as a leaf. Each tree sees the training rows whose product with its multiplier,
    in 32 bits, is small. It grows depth first: the smaller child is tallied, and the larger is what
    is left of its parent.
    """
    drawn_below, depth, least, ridge, rate = settings
    rows, scores, histograms, flat, stack, places = scratch
    most = 0
    for tree in range(len(columns)):
        own_columns, own_nodes, drawn = columns[tree], nodes[tree], 0
        for row in training:
            rows[drawn] = row
            drawn += (row + 1) * multipliers[tree] & 0xFFFF_FFFF < drawn_below
            scores[row, 0], scores[row, 1] = weight[row] * (y[row] - fitted[row]), weight[row]
        top = node = start = level = 0
        stop, count, is_new = drawn, 1, True
        while top >= 0:
            histogram = histograms[top]
            if is_new:
                own, parent = flat[top], flat[top - 1]
                for i in range(len(own)):
                    own[i] = 0
                _tally(bins, own_columns, rows[start:stop], scores, histogram)
                for i in range(len(own) if top else 0):
                    parent[i] -= own[i]
            else:
                entry = stack[top]
                node, start, stop, level = entry[0], entry[1], entry[2], entry[3]
            column, last, left, right = _best_split(histogram, sizes, own_columns, least, ridge)
            if column >= 0:
                own_nodes[node, 0], own_nodes[node, 1], own_nodes[node, 2] = column, last, count
                values[tree, count], values[tree, count + 1] = left * rate, right * rate
                count += 2
            level += 1
            is_new = column >= 0 and level < depth
            if not is_new:
                top -= 1
                continue
            middle = start
            for place in range(start, stop):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += bins[row, column] <= last
            if 2 * middle < start + stop:
                node, waiting, stop = count - 2, (count - 1, middle, stop, level), middle
            else:
                node, waiting, start = count - 1, (count - 2, start, middle, level), middle
            for i in range(4):
                stack[top, i] = waiting[i]
            top += 1
        add_trees(bins, nodes[tree : tree + 1], values[tree : tree + 1], depth, places, fitted)
        most = max(most, count)
    return most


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
def _best_split(
    histogram: Any, sizes: Codes, columns: Codes, least: float, ridge: float
) -> tuple[int, int, float, float]:
    """The column or −1, the last bin that goes left, and the values of the two children."""
    total = weight = left_value = right_value = 0.0
    for at in range(sizes[columns[0]]):
        total += histogram[0, at, 0]
        weight += histogram[0, at, 1]
    best, best_column, best_bin = total * total / (weight + ridge), -1, 0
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
    return best_column, best_bin, left_value, right_value
