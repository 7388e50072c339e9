"""Lets the families of shapes compete for the evidence.

Waves can mimic any shape, but pay for a sharp or oblique one with many columns and still miss part
of it. So indices and boxes start afresh as rivals, and then try what the winner has left.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from varshare.arrays import Floats
from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.bases import LINE, Levels, Products, waves
from varshare.estimators.explain.learning.boxes import BoxFinder
from varshare.estimators.explain.learning.directions import Start, directions
from varshare.estimators.explain.learning.growth import Grower
from varshare.estimators.explain.learning.indices import (
    DIRECTION_FEE,
    INDEX_FEE,
    Pursuit,
    realigned,
)
from varshare.estimators.explain.learning.links import linked
from varshare.estimators.explain.learning.precision import precisions
from varshare.estimators.explain.learning.proposals import active_axes
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block

FEWEST_ROWS = 30
# The arithmetic that a search may do: about half a second, and more for more rows.
EFFORT, EFFORT_PER_ROW, RIVALS_PART = 1.2e10, 2e6, 0.8
MOST_INDICES, MOST_INDEX_AXES, ROWS_PER_FEATURE = 5, 100, 8
MOST_BOX_AXES = 12
# The axes of a curved index, and the most whose quadric may also be tilted.
MOST_CURVED, MOST_TILTED = 6, 4
# A rival wins by using fewer degrees of freedom, so enough of them must be at stake: one for each
# so many rows, within these bounds.
ROWS_PER_FREEDOM, AT_STAKE = 45, (4.0, 60.0)
WORTH_A_GRID = 12.0
# A rival that has made up all but this part of the leader's score gets to grow waves of its own.
WITHIN_REACH = 0.25
WORTH_A_CHANGE = 2.0
# Where the whole fit gains less than this, which rises with the log of the rows, its shapes are
# more likely chance. Dropping them lets pure noise read 0.
CAUTION_SLOPE, MOST_CAUTION = 1.3, 4.0
# A spline of the fitted values that gains more than this, net of its knots, hints at a link.
LINK_HINT = -7.0


def search(grower: Grower, start: Fit) -> Fit:
    fit = _best_found(grower, start)
    caution = np.clip(CAUTION_SLOPE * np.log(fit.rows.size / FEWEST_ROWS), 0, MOST_CAUTION)
    return fit if fit.score > start.score + caution else _without_new_shapes(fit, start)


def _without_new_shapes(fit: Fit, start: Fit) -> Fit:
    known = {block.basis for block in start.blocks}
    new = (block for block in fit.blocks if block.basis not in known)
    doubtful = [block for block in new if is_shaped(block) and block.term.kind != "link"]
    return fit.without(doubtful).pruned() if doubtful else fit


def _best_found(grower: Grower, start: Fit) -> Fit:
    effort, allowance = start.rows.effort, EFFORT + EFFORT_PER_ROW * len(start.rows.y)
    effort.allowed = effort.spent + allowance
    fit = grower.grow(start)
    effort.allowed = effort.spent + allowance * RIVALS_PART
    if fit.rows.size < FEWEST_ROWS or fit.is_exact:
        return fit
    if not grower.is_clustered:  # A link's one column would hide its coefficients' clusters.
        plain = fit.without([block for block in fit.blocks if is_shaped(block)])
        links = map(linked, [fit, plain] if plain.width < fit.width else [fit])
        fit = max([fit, *filter(None, links)], key=lambda each: each.score)
    if not grower.axes.searched:
        return fit
    if (precision := precisions(fit, ranked_axes(grower.axes, fit))) is None:
        return _with_rivals(grower, fit)
    # Shapes are placed with the noisiest rows weighted down, and then fitted with all alike.
    weighted = fit.on(replace(fit.rows, precision=precision), fit.group_variance).tuned()
    found = _with_rivals(grower.on(weighted.rows), weighted)
    # Uneven noise makes chance shapes both likelier and larger, so the caution doubles.
    if found.score < Fit.empty(weighted.rows, fit.group_variance).score + 2 * MOST_CAUTION:
        return _without_new_shapes(fit, start)
    has_rival = any(block.term.kind in ("index", "box") for block in found.blocks)
    if not has_rival or found.score < weighted.score + WORTH_A_CHANGE:
        return fit
    return grower.grow(found.on(fit.rows, found.group_variance).tuned())


def _with_rivals(grower: Grower, fit: Fit) -> Fit:
    for family in (_with_indices, _with_boxes):
        before = fit
        fit = fit if fit.is_exact else family(grower, fit)
        fit.rows.effort.allowed = max(fit.rows.effort.allowed, fit.rows.effort.spent + EFFORT / 4)
        if fit.score > before.score + 1:
            fit = grower.grow(fit)
    return fit


def ranked_axes(axes: Axes, fit: Fit) -> list[int]:
    """The axes that blocks single out, then the rest; each lot by the size of its effect."""
    points, active = fit.rows.points, active_axes(fit)
    size = np.abs(points.lines @ (fit.rows.weight * fit.rows.y)) / fit.rows.size
    for block in fit.blocks[1:]:
        if active.issuperset(block.basis.axes):
            size[list(block.basis.axes)] += fit.part(block).std()
    return sorted(axes.searched, key=lambda axis: (axis not in active, -size[axis]))


def is_shaped(block: Block) -> bool:
    """Whether it is more than a straight line or a shift for each level."""
    return bool(block.basis.axes) and block.term.kind != "lines"


def shaped_freedom(fit: Fit) -> float:
    return float(fit.freedoms @ [is_shaped(block) for block in fit.blocks])


def _is_costly(fit: Fit) -> bool:
    return bool(shaped_freedom(fit) > np.clip(fit.rows.size / ROWS_PER_FREEDOM, *AT_STAKE))


def _bare(fit: Fit) -> Fit:
    """Only what no box or index could stand in for."""
    return fit.without([b for b in fit.blocks if b.basis.axes and not isinstance(b.basis, Levels)])


def _merged(grower: Grower, fit: Fit, rival: Fit) -> Fit:
    """The best of the two, and of what survives when their blocks are pooled."""
    pairs = zip(rival.blocks, rival.variances, strict=True)
    new = {block: variance for block, variance in pairs if block not in fit.blocks}
    if not new or rival.score > fit.score or fit.rows.effort.is_spent:
        return rival if new and rival.score > fit.score else fit
    both = fit
    for block, variance in new.items():
        both = both.adding(block, variance) if both.width < grower.most_columns else both
    if both.squares > fit.squares - fit.noise * (both.width - fit.width + 4):
        return fit
    both = both.pruned()
    is_near = rival.score > fit.score - WITHIN_REACH * (fit.score - _bare(fit).score)
    if is_near and not new.keys().isdisjoint(both.blocks):
        rival = grower.grow(rival)
    return max(fit, both, rival, key=lambda each: each.score)


def _costliest(fit: Fit) -> tuple[tuple[int, ...], list[Block]]:
    """The set of axes whose shapes use most freedom, if that is much, and the blocks within it."""
    shaped = [b for b in fit.blocks if is_shaped(b) and not isinstance(b.basis, Levels)]
    least = max(WORTH_A_GRID, fit.rows.size / ROWS_PER_FREEDOM / 3)
    freedoms: dict[tuple[int, ...], float] = {(): least}
    # The more axes, the less of an edge a given number of waves can hold.
    for block, freedom in zip(fit.blocks, fit.freedoms, strict=True):
        if block in shaped and len(axes := tuple(sorted(block.basis.axes))) in range(2, 5):
            freedoms[axes] = freedoms.get(axes, 0.0) + freedom * (len(axes) - 1)
    axes = max(freedoms, key=freedoms.__getitem__)
    return axes, [block for block in shaped if set(block.basis.axes) <= set(axes)]


def _with_boxes(grower: Grower, fit: Fit) -> Fit:
    ranked = ranked_axes(grower.axes, fit)
    wanted = MOST_BOX_AXES if _is_costly(fit) else max(len(active_axes(fit)) + 1, 4)
    chosen = ranked[: min(wanted, MOST_BOX_AXES)]
    finder = BoxFinder(fit.rows, chosen, len(ranked))
    start, (axes, blocks) = fit, _costliest(fit)
    if axes and set(axes) <= set(chosen):
        fit = _merged(grower, fit, finder.with_grid(fit.without(blocks), axes).pruned())
    grown = finder.grow(fit)
    if shaped_freedom(fit) > 2 and (grown is not start or _is_costly(start)):
        bare = _bare(grown)
        return _merged(grower, grown, finder.grow(bare, grown.score - bare.score))
    return grown


def _with_indices(grower: Grower, fit: Fit) -> Fit:
    ranked, active, rows = ranked_axes(grower.axes, fit), active_axes(fit), fit.rows
    most = min(MOST_INDEX_AXES, int(rows.size / ROWS_PER_FEATURE))
    if len(ranked) > most:  # Picking the rest by their link with Y would go unpaid.
        ranked = [a for a in ranked if a in active or grower.axes.is_component(a)][:most]
    if len(ranked) < 2:
        return fit
    lines = Products.of_lines([[axis] for axis in ranked])

    def extended(rival: Fit) -> Fit:
        for count in range(MOST_INDICES):
            if rows.effort.is_spent:
                break
            pursuit = Pursuit(rival, lines, INDEX_FEE + len(ranked) * DIRECTION_FEE)
            trials = pursuit.best_of(directions(pursuit.values, rows.root * rival.residual))
            grown = pursuit.finish(trials, max(fit.score - rival.score, 0) / (MOST_INDICES - count))
            if grown is rival:
                break
            rival = realigned(grown.pruned()) if len(grown.blocks) > 2 else grown.tuned()
        return rival

    bare, is_costly, grown = _bare(fit), _is_costly(fit), extended(fit)
    is_contested = is_costly or (grown is not fit and shaped_freedom(fit) > 2)
    rivals = [extended(bare)] if is_contested and active_axes(fit, joined=True) else []
    feature_sets = [lines, *_curved_features(grower, fit, ranked)]
    for features in feature_sets if fit.width > bare.width else []:
        # A link shows as a bend along the fitted values, unless interactions have taken it up.
        pursuit = Pursuit(fit, features)
        start = pursuit.towards(rows.y - fit.residual / rows.root)
        trial = None if is_contested else pursuit.along(start, pursuit.pieces[:2][-1])
        if is_contested or (trial and trial.gain > LINK_HINT):
            pursuit = Pursuit(bare, features)
            trials = pursuit.best_of(map(Start, [start, *_rings(features)]))
            rivals.append(pursuit.finish(trials, fit.score - bare.score).tuned())
    best = _merged(grower, grown, max(rivals, key=lambda rival: rival.score, default=grown))
    return best if best is grown else extended(best)


def _rings(features: Products) -> list[Floats]:
    """The distance from the centre, which no slope of the fitted values would point to."""
    is_square = (features.frequency == LINE).sum(axis=1) == 2
    is_square &= features.axis[:, 0] == features.axis[:, -1]
    return [is_square * 1.0] if is_square.any() else []


def _curved_features(grower: Grower, fit: Fit, ranked: list[int]) -> Iterator[Products]:
    """Quadrics, for discs and peaks, and sums of curves, for products and wavy borders."""
    active = active_axes(fit)
    few = [axis for axis in ranked if axis in active][:MOST_CURVED]
    if len(few) < 2 or not any(map(is_shaped, fit.blocks)):
        return
    curved = [axis for axis in few if grower.axes.distinct[axis] > 2]
    all_pairs = combinations_with_replacement(curved, 2)
    pairs = [(a, b) for a, b in all_pairs if a == b or len(curved) <= MOST_TILTED]
    parts = [(LINE, 0)] * len(few) + [(LINE, LINE)] * len(pairs)
    quadric = Products(np.array([(axis, axis) for axis in few] + pairs), np.array(parts))
    depth = 6 if len(few) < 4 else 4
    highest = [min(depth, grower.axes.distinct[axis] - 1) for axis in few]
    for features in (quadric, waves(few, highest, range(1, 2), depth * len(few))):
        if ROWS_PER_FEATURE * len(features.axis) < fit.rows.size:
            yield features
