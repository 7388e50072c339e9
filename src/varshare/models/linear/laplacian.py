"""An approximate Cholesky factor of a graph's Laplacian (Kyng and Sachdeva 2016).

Eliminating a vertex joins all its neighbours to each other. A random tree with the same expected
weights stands in for that clique, so the factor stays about as sparse as the graph.
"""

from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.runtime.compiled import kernel

WIDTH = 4
"""The columns that are solved together, which cost little more than one."""
GOLDEN = (5**0.5 - 1) / 2
FIRST_ROOM = 4
"""Entries of the factor for each link. It is doubled until they fit."""


class LaplacianFactor(NamedTuple):
    """L·D·L′, with the vertices in the order of their elimination."""

    places: Codes
    """Of each vertex in that order."""
    starts: Codes
    later: Codes
    """From its start, each vertex's neighbours when it was eliminated."""
    parts: Floats
    """Their weights, as parts of its pivot."""
    pivots: Floats
    """0 for the last vertex of each connected set."""

    @staticmethod
    def of(links: Any) -> "LaplacianFactor":
        """Of what is left among the columns of a sparse bipartite graph once its rows are gone."""
        size, room = links.shape[1], FIRST_ROOM * links.nnz
        # Leaves go first and hubs last. Ties are broken evenly, since a chain must be thinned.
        degrees = np.bincount(links.indices, minlength=size) + np.arange(size) * GOLDEN % 1
        places = np.argsort(np.argsort(degrees))
        graph = links.indptr.astype(np.int64), places[links.indices], links.data
        while True:
            starts, pivots = np.zeros(size + 1, np.int64), np.zeros(size)
            factor = starts, np.empty(room, np.int64), np.empty(room), pivots
            lists = np.full(size, -1), np.empty((links.nnz, 2), np.int64), np.empty(links.nnz)
            work = np.empty(size, np.int64), np.zeros(size), np.empty(size + 1)
            if _eliminate(*graph, *lists, *work, *factor):
                return LaplacianFactor(places, *factor)
            room *= 2

    def solve(self, totals: Floats) -> Floats:
        """Vertices by `WIDTH` columns."""
        ordered = np.empty(totals.shape)
        ordered[self.places] = totals
        _substitute(self.starts, self.later, self.parts, self.pivots, ordered)
        return ordered[self.places]


@kernel
def _eliminate(
    row_starts: Codes,
    columns: Codes,
    links: Floats,
    heads: Codes,
    edges: Codes,
    strengths: Floats,
    near: Codes,
    weight: Floats,
    beyond: Floats,
    starts: Codes,
    later: Codes,
    parts: Floats,
    pivots: Floats,
) -> bool:
    """An edge is (its later end, the next edge), in a list from the head of its earlier end."""
    rows, used, free, draw = len(row_starts) - 1, 0, -1, 0.5
    for vertex in range(-rows, len(heads)):
        degree = 0
        if vertex < 0:
            for k in range(row_starts[vertex + rows], row_starts[vertex + rows + 1]):
                near[degree], weight[columns[k]], degree = columns[k], links[k], degree + 1
        while vertex >= 0 and heads[vertex] >= 0:
            edge = heads[vertex]
            other, heads[vertex] = edges[edge, 0], edges[edge, 1]
            if weight[other] == 0 and strengths[edge] > 0:
                near[degree], degree = other, degree + 1
            weight[other] += strengths[edge]
            edges[edge, 1], free = free, edge

        gap = degree
        while gap > 1:  # Shell's sort, since a tree that joins light ends to heavy ones errs least.
            gap = gap * 5 // 11 if gap > 2 else 1
            for i in range(gap, degree):
                moved, k = near[i], i
                while k >= gap and weight[near[k - gap]] > weight[moved]:
                    near[k], k = near[k - gap], k - gap
                near[k] = moved
        beyond[degree] = 0.0
        for i in range(degree - 1, -1, -1):
            beyond[i] = beyond[i + 1] + weight[near[i]]

        for i in range(degree - 1):
            draw = (draw + GOLDEN) % 1.0
            low, high = i + 1, degree
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (
                    (middle, high) if beyond[middle] > draw * beyond[i + 1] else (low, middle)
                )
            if free < 0:
                edge, used = used, used + 1
            else:
                edge, free = free, edges[free, 1]
            first, edges[edge, 0] = min(near[i], near[low]), max(near[i], near[low])
            edges[edge, 1], heads[first] = heads[first], edge
            strengths[edge] = weight[near[i]] / beyond[0] * beyond[i + 1]

        if vertex >= 0:
            start = starts[vertex]
            if start + degree > len(later):
                return False
            starts[vertex + 1], pivots[vertex] = start + degree, beyond[0]
            for i in range(degree):
                later[start + i], parts[start + i] = near[i], weight[near[i]] / beyond[0]
        for i in range(degree):
            weight[near[i]] = 0.0
    return True


@kernel
def _substitute(starts: Codes, later: Codes, parts: Floats, pivots: Floats, values: Floats) -> None:
    for vertex in range(len(pivots)):
        for k in range(starts[vertex], starts[vertex + 1]):
            for j in range(WIDTH):
                values[np.uint64(later[k]), j] += parts[k] * values[vertex, j]
    for vertex in range(len(pivots) - 1, -1, -1):
        for j in range(WIDTH):
            values[vertex, j] *= 1 / pivots[vertex] if pivots[vertex] > 0 else 0.0
        for k in range(starts[vertex], starts[vertex + 1]):
            for j in range(WIDTH):
                values[vertex, j] += parts[k] * values[np.uint64(later[k]), j]
