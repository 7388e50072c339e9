"""What expectation propagation misses where a level has several cells: the skew of its effects.

Each level's effects are integrated out again, along lines through their mean. What the other
factors add to each of its cells is taken as normal and independent, and is integrated out too.
With one factor, or another nested in it, that is so, and the likelihood is exact.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.mixed.cells import (
    LEAST_DENSITY,
    LONGEST_STRIDE,
    STRIDE,
    Rows,
    score_line,
)
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.ratings import totals_by
from varshare.runtime.compiled import summing_kernel

# A level is as good as normal if its effects, or its cells, are known to this variance. The skew
# then costs about the square of it.
KNOWN = 0.05
# Each round leaves at most a third of the error in the other factors' variance.
ROUNDS = 7


class Cavities(NamedTuple):
    """For each cell: its line, and the sum of its effects."""

    weights: Floats
    scores: Floats
    means: Floats
    variances: Floats
    """Without the cell's own answers."""


class LevelIntegrals:
    """One factor's cells by level, with the columns Z of its intercept and all its slopes."""

    def __init__(self, layout: Layout, factor: int) -> None:
        own, covariances = np.flatnonzero(layout.order == factor).tolist(), layout.covariances
        terms = [layout.terms[k] for k in own]
        self.codes, self.alone = terms[0].groups.codes, len(layout.levels) == 1
        self.order = np.argsort(self.codes, kind="stable")
        self.starts = np.append(0, np.bincount(self.codes).cumsum())
        columns = [each for term in terms for each in term.columns]
        self.columns = np.array([np.ones(layout.rows) if z is None else z for z in columns])
        self.size = covariances.size
        self.places = np.full((len(columns), len(columns)), self.size)
        """The place in γ of each entry of the effects' covariance, or one past its end for a 0."""
        ends = np.cumsum([len(term.columns) for term in terms])
        for k, term, end in zip(own, terms, ends, strict=True):
            block = slice(end - len(term.columns), end)
            self.places[block, block] = covariances.cells[k]

    def correction(
        self, rows: Rows, cavities: Cavities, ratios: Floats, fineness: int
    ) -> tuple[Floats, Floats, Floats]:
        """To the gradient in γ, to the rows' chances, and to that in a variance of each cell's own.

        d effects get `fineness`·d² lines.
        """
        sizes, axes = principal_axes(np.append(ratios, 0.0)[self.places])
        root, (weights, scores, _, _) = axes * np.sqrt(sizes) @ axes.T, cavities
        others = np.zeros(len(weights))
        for _ in range(0 if self.alone else ROUNDS):
            blurred = weights / (1 + weights * others)
            own = self._forms(self._normal(root, blurred)[1])
            own /= np.maximum(1 - blurred * own, 1e-6)
            others += (np.maximum(cavities.variances - own, 0.0) - others) * 2 / 3
        information, roots = self._normal(root, blurred := weights / (1 + weights * others))
        leverages = cavities.variances / (1 + weights * cavities.variances)
        unknown = np.minimum((roots**2).sum(axis=(1, 2)), totals_by(self.codes, leverages))
        skewed = np.flatnonzero((unknown > KNOWN) & (np.diff(self.starts) > 1))
        normal_squares = scores**2 + blurred**2 * self._forms(roots) - blurred
        roots, effects, rows_in_all = roots[skewed], len(root), len(rows.odds)

        given = np.vstack([cavities.means, scores, blurred, others, self.columns])
        sums, chances = np.zeros((len(skewed), effects + 1, effects + 1)), np.zeros(rows_in_all)
        squares = np.zeros(len(scores))
        _integrate(
            rows._replace(chances=np.empty(rows_in_all)),
            (skewed, self.starts, self.order),
            given,
            _directions(effects, fineness) @ roots,
            np.empty((4, len(scores) + effects + 1)),
            sums,
            chances,
            squares,
        )
        masses = np.zeros(len(information))
        masses[skewed] = sums[:, -1, -1]
        by_cell = np.where(
            masses[self.codes] == 0, 0.0, normal_squares - squares / masses[self.codes]
        )
        masses, means = masses[self.codes].repeat(np.diff(rows.starts)), sums / sums[:, -1:, -1:]

        # With N = I − R′RS, a change in Γ moves the normal density's covariance by N·dΓ·N′, and its
        # mean by N·dΓ·Z′scores.
        shrink = np.eye(effects) - roots.mT @ roots @ information[skewed]
        by_mean = shrink.mT @ means[:, :-1, -1:] @ self._totals(scores)[skewed].mT
        missed = shrink.mT @ means[:, :-1, :-1] @ shrink + by_mean + by_mean.mT
        by_chances = np.where(masses == 0, 0.0, chances / masses - rows.chances)
        return self._in_ratios(-missed.sum(axis=0)), by_chances, by_cell

    def from_cells(self, by_cell: Floats) -> Floats:
        """The gradient in γ from that in the cells' own variances, where each level is one cell."""
        return self._in_ratios(self.columns * by_cell @ self.columns.T)

    def _in_ratios(self, by_covariance: Floats) -> Floats:
        by_ratios = np.zeros(self.size + 1)
        np.add.at(by_ratios, self.places, by_covariance)
        return by_ratios[:-1]

    def _totals(self, values: Floats) -> Floats:
        """Z′·values, as a column for each level."""
        return np.array([totals_by(self.codes, z * values) for z in self.columns]).T[..., None]

    def _normal(self, root: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For each level S = Z′·diag(weights)·Z, and R such that R′R = (Γ⁻¹ + S)⁻¹."""
        information = np.concatenate([self._totals(z * weights) for z in self.columns], axis=2)
        inner = np.eye(len(root)) + root @ information @ root
        return information, np.linalg.inv(np.linalg.cholesky(inner)) @ root

    def _forms(self, roots: Floats) -> Floats:
        """z′R′Rz for each cell."""
        forms: Floats = (np.einsum("cab,bc->ac", roots[self.codes], self.columns) ** 2).sum(axis=0)
        return forms


@cache
def _directions(dimensions: int, fineness: int) -> Floats:
    """Unit vectors for lines that are evenly spread, because they have repelled each other."""
    lines = 1 if dimensions == 1 else fineness * dimensions**2
    directions = np.random.default_rng(0).normal(size=(lines, dimensions))
    for step in np.geomspace(0.2, 1e-4, 300):
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        cosines = directions @ directions.T - np.eye(lines)
        push = cosines / (1 - cosines**2) @ directions
        push -= np.vecdot(push, directions)[:, None] * directions
        directions -= step * push / (np.linalg.norm(push, axis=1).max() or 1.0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions


@summing_kernel
def _integrate(
    rows: Any,
    levels: Any,
    given: Floats,
    lines: Floats,
    work: Floats,
    sums: Floats,
    chances: Floats,
    squares: Floats,
) -> None:
    """Adds up each chosen level's density times its rows' chances, and times rr′ + ∇r.

    r is what the lines miss of Z′scores, and then a 1. `squares` get the same sum for each
    cell's score² + ∇score.

    `given` has the cells' means, scores, weights, other variances and columns. `lines` are one
    standard deviation long. The centre is the first node, for the density's scale, and again the
    last, where it takes the mass that the other nodes leave of a normal density.
    """
    (chosen, starts, order), (_, count, effects) = levels, lines.shape
    means, scores, weights, others, columns = given[0], given[1], given[2], given[3], given[4:]
    along, bends, missed, square = work[0], work[1], work[2], work[3]
    least = math.log(LEAST_DENSITY) + 2 - effects
    for k in range(len(chosen)):
        cells, top, left = order[starts[chosen[k]] : starts[chosen[k] + 1]], 0.0, 1.0
        for ray in range(-1, 2 * count + 1):
            outward, stride, radius, height = (
                0 <= ray < 2 * count,
                STRIDE / math.sqrt(effects),
                0.0,
                0.0,
            )
            for cell in cells:
                along[cell] = 0.0
                for a in range(effects * outward):
                    along[cell] += (1 - ray % 2 * 2) * lines[k, ray // 2, a] * columns[a, cell]
                stride = min(stride, LONGEST_STRIDE / abs(along[cell]))
            # Each ray carries its part of a normal density's variance exactly.
            variance = 0.0
            for node in range(1, int(8 / stride) + effects):
                variance += (node * stride) ** (effects + 1.0) * math.exp(
                    -((node * stride) ** 2) / 2
                )
            while height > least or -(radius**2) / 2 > least:
                radius += stride * outward
                height = -top - radius**2 / 2
                for a in range(effects + 1):
                    missed[a] = a == effects
                for cell in cells:
                    shift, other = radius * along[cell], others[cell]
                    mean = means[cell] + shift - other * scores[cell]
                    line = scores[cell] - weights[cell] * shift
                    likelihood, _, score, weight = score_line(
                        rows, cell, mean + other * line, mean, other
                    )
                    # The likelihood takes the place of its line's, which the normal density has.
                    height += likelihood - shift * (scores[cell] + line) / 2
                    bends[cell] = weights[cell] - weight / (1 + weight * other)
                    square[cell] = score**2 + bends[cell] - weights[cell]
                    for a in range(effects):
                        missed[a] += (score - line) * columns[a, cell]
                if ray < 0:
                    top = height
                    break
                size = effects / (2 * count * variance) * radius ** (effects - 1.0)
                density = size * math.exp(height) if outward else left
                left -= size * math.exp(-(radius**2) / 2)
                for a in range(effects + 1):
                    for b in range(effects + 1):
                        total = missed[a] * missed[b]
                        if a < effects and b < effects:
                            for cell in cells:
                                total += bends[cell] * columns[a, cell] * columns[b, cell]
                        sums[k, a, b] += density * total
                for cell in cells:
                    squares[cell] += density * square[cell]
                    for row in range(rows.starts[cell], rows.starts[cell + 1]):
                        chances[row] += density * rows.chances[row]
                if not outward or math.isnan(height):
                    break
