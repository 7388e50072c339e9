"""Lets the families of shapes compete for the evidence."""

from itertools import combinations_with_replacement

import numpy as np

from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.bases import Levels, Products, waves, LINE
from varshare.estimators.explain.learning.boxes import MOST_BOX_AXES, BoxFinder
from varshare.estimators.explain.learning.indices import MOST_INDICES, directions, pursue, realigned
from varshare.estimators.explain.learning.offers import best_offer
from varshare.estimators.explain.learning.ridge import Fit, Rows
from varshare.estimators.explain.learning.terms import Grower, Term, active_axes

MOST_INDEX_AXES = 32
FEWEST_ROWS = 40
# A rival can win only by fitting with fewer degrees of freedom than the bends and products use.
WORTH_A_RIVAL = 4.0


def search(grower: Grower, start: Fit) -> Fit:
    fit = grower.grow(start)
    if fit.rows.size < FEWEST_ROWS or not grower.axes.searched:
        return fit
    for family in (_with_indices, _with_boxes):
        before = fit
        fit = fit if fit.is_exact else family(grower, fit)
        if fit.score > before.score + 1:
            fit = grower.grow(fit)
    return fit


def ranked_axes(grower: Grower, fit: Fit) -> list[int]:
    """The axes that blocks single out, then the rest; each lot by the size of its effect."""
    points, active = fit.rows.points, active_axes(fit)
    size = np.abs(points.lines @ (fit.rows.weight * fit.rows.y)) / fit.rows.size
    for block in fit.blocks[1:]:
        if active.issuperset(block.basis.axes):
            size[list(block.basis.axes)] += fit.part(block).std() * len(block.basis.axes)
    return sorted(grower.axes.searched, key=lambda axis: (axis not in active, -size[axis]))


def _bare(fit: Fit) -> Fit:
    """Only what no box or index could stand in for."""
    return fit.without(
        [b for b in fit.blocks[1:] if not isinstance(b.basis, Levels) and b.term != "model"]
    )


def _shaped_freedom(fit: Fit) -> float:
    return sum(
        freedom
        for block, freedom in zip(fit.blocks[1:], fit.freedoms[1:], strict=True)
        if block.basis.axes and not (isinstance(block.term, Term) and block.term.kind == "lines")
    )


def _merged(grower: Grower, fit: Fit, rival: Fit) -> Fit:
    """The best of the two, and of what survives when their blocks are pooled."""
    new = [
        (b, v) for b, v in zip(rival.blocks, rival.variances, strict=True) if b not in fit.blocks
    ]
    if not new or rival.score > fit.score:
        return rival if new else fit
    both = fit
    for block, variance in new:
        both = both.adding(block, variance)
    if both.evidence < fit.evidence - 2 * sum(
        len(block.shape) for block, _ in new
    ) and both.squares > fit.squares - fit.noise * (both.width - fit.width):
        return fit
    both = both.pruned()
    if rival.score > max(both.score, fit.score) - 0.25 * (fit.score - _bare(fit).score) and any(
        b in both.blocks for b, _ in new
    ):
        rival = grower.grow(rival)
    return max(fit, both, rival, key=lambda each: each.score)


def _with_boxes(grower: Grower, fit: Fit) -> Fit:
    ranked = ranked_axes(grower, fit)
    count = min(MOST_BOX_AXES, max(len(active_axes(fit)) + 1, 4))
    finder = BoxFinder(fit.rows, ranked[:count], len(ranked))
    if _shaped_freedom(fit) > WORTH_A_RIVAL:
        fit = _merged(grower, fit, finder.grow(_bare(fit)))
    return finder.grow(fit)


def _with_indices(grower: Grower, fit: Fit) -> Fit:
    ranked, active = ranked_axes(grower, fit), active_axes(fit)
    if len(ranked) < 2:
        return fit
    points = fit.rows.points
    axes = ranked[: min(MOST_INDEX_AXES, int(fit.rows.size / 10))]
    lines = Products.of_lines([[axis] for axis in axes])

    def extended(fit: Fit, rival: Fit) -> Fit:
        for count in range(MOST_INDICES):
            starts = list(directions(rival, points.lines[axes]))
            if rival is fit:
                starts.append(np.linalg.lstsq(points.lines[axes].T, fit.rows.y)[0])
            needed = max(fit.score - rival.score, 0) / (MOST_INDICES - count)
            grown = pursue(rival, lines, starts, needed)
            if grown is rival:
                break
            rival = realigned(grown.pruned()) if count or len(grown.blocks) > 2 else grown.tuned()
        return rival

    if _shaped_freedom(fit) > WORTH_A_RIVAL:
        bare, best = _bare(fit), fit
        rivals = [extended(fit, bare)]
        joined = active_axes(fit, joined=True)
        if joined:
            few = [axis for axis in ranked if axis in active][:6]
            pairs = list(combinations_with_replacement([a for a in few if a in joined][:4], 2))
            quadric = Products(
                np.array([(a, a) for a in few] + pairs),
                np.array([(LINE, 0)] * len(few) + [(LINE, LINE)] * len(pairs)),
            )
            depth = 6 if len(few) < 4 else 4
            additive = waves(
                few,
                [min(depth, grower.axes.distinct[a] - 1) for a in few],
                range(1, 2),
                depth * len(few),
            )
            for features in (quadric, additive):
                if 10 * len(features.axis) < fit.rows.size:
                    values = features.columns(points)
                    values -= values.mean(axis=1, keepdims=True)
                    start = np.linalg.lstsq(
                        values @ values.T, values @ (bare.residual * fit.rows.root), rcond=1e-8
                    )[0]
                    rivals.append(pursue(bare, features, [start], (fit.score - bare.score)))
        fit = _merged(grower, fit, max(rivals, key=lambda rival: rival.score))
    return extended(fit, fit)
