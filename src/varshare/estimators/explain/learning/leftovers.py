"""Signal that the fit has missed: how much to count, and how much more there could be."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.learning.indices import Bend
from varshare.estimators.explain.learning.neighbours import Shared, shared_signal
from varshare.estimators.explain.learning.points import Cells
from varshare.estimators.explain.learning.proposals import active_axes
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block
from varshare.estimators.explain.learning.search import ranked_axes, shaped_freedom

# What neighbours share is counted above the first normal score. The second serves for the upper
# limit, and for a rough fit, which has probably left some signal. Lower ones would follow noise.
SURE, PLAUSIBLE = 3.2, 2.2
# A fit is rough if its shapes use this many degrees of freedom, and one for each so many rows.
# Past the last figure it raises the upper limit, however many rows there are.
ROUGH, ROWS_PER_ROUGH, ALWAYS_ROUGH = 8.0, 100, 30.0
# Neighbours are far apart in four dimensions or more. Where waves in so many have needed this much
# freedom, this part of what is left may be signal though no neighbours show it.
INTRICATE, INTRICATE_DOUBT = 60.0, 0.18
# Neighbours on one side of an edge understate its steepness.
BLUR = 1.6
MOST_AXES, MOST_INDICES, MOST_CATEGORIES = 8, 3, 3


class Leftover(NamedTuple):
    """Variances are in the outcome's standardised unit."""

    counted: float
    variance: float
    """The sampling variance of `counted`."""
    possible: float
    """What could be there beyond that, at the most."""
    is_sure: bool


def leftover(axes: Axes, held: HeldOut) -> Leftover:
    found = [shared_signal(held, *nearness) for nearness in _nearnesses(axes, held.fit)]
    shared = max(found, default=Shared())
    roughness, near = shaped_freedom(held.fit) + held.fit.hidden, max(shared.near, 0.0)
    is_rough = roughness > max(ROUGH, held.rows.size / ROWS_PER_ROUGH)
    credit = max(1 - ((PLAUSIBLE if is_rough else SURE) / max(shared.score, 1e-9)) ** 2, 0.0)
    counted = min(credit * (near + shared.closer / 2), held.remaining)
    possible = 1.5 * near + 2 * shared.closer if shared.score > PLAUSIBLE else 0.0
    if is_rough or roughness > ALWAYS_ROUGH:
        # A smoother's squared bias is of the order of its variance times its dimension. And the
        # nearest neighbours, which find the least steepness, measure a blurred edge best.
        blurred = min((each.steep for each in found if each.steep), default=0.0)
        bias = roughness / held.rows.size * min(max(_dimension(held.fit) / 3, 0.5), 2.0)
        possible = max(possible, BLUR * blurred + bias * held.remaining)
    if held.fit.freedoms @ [_is_intricate(block) for block in held.fit.blocks] > INTRICATE:
        possible = max(possible, INTRICATE_DOUBT * held.remaining)
    variance = shared.variance * credit**2
    return Leftover(counted, variance, max(possible - counted, 0.0), shared.score > SURE)


def _dimension(fit: Fit) -> int:
    """The axes that act jointly. An index is one axis, however many it is made of."""
    indices = [block for block in fit.blocks if block.term.kind == "index"]
    return len(active_axes(fit.without(indices), joined=True)) + len(indices)


def _is_intricate(block: Block) -> bool:
    return block.term.kind == "waves" and block.term.parts[-1] > 3


def _nearnesses(axes: Axes, fit: Fit) -> Iterator[tuple[Floats, Codes | None]]:
    """A few ways of saying which rows are near: coordinates, and cells that must match."""
    points, ranked = fit.rows.points, ranked_axes(axes, fit)

    def angles(chosen: list[int]) -> Floats:
        return np.arccos(points.waves[chosen])

    active, joined = (
        [axis for axis in ranked if axis in chosen][:MOST_AXES]
        for chosen in (active_axes(fit), active_axes(fit, joined=True))
    )
    everything = ranked if len(ranked) <= MOST_AXES else []
    for chosen in sorted({tuple(sorted(each)) for each in (everything, active, joined) if each}):
        yield angles(list(chosen)), None
    bends = [block.basis for block in fit.blocks if isinstance(block.basis, Bend)][:MOST_INDICES]
    if bends:
        yield np.argsort(np.argsort([bend.index(points) for bend in bends])) / points.rows, None
    large = [category for category in axes.categories if not axes.has_switches(category)]
    numeric = [axis for axis in active or ranked if axis < axes.numeric][:2]
    for category in large[:MOST_CATEGORIES]:
        yield angles(numeric), points.levels[category]
    if len(large) > 1:
        yield angles([]), Cells.common(points, tuple(large[:2]), ()).codes(points)
