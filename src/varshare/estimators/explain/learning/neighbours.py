"""Measures the signal that nearby rows still share once the fit is taken out."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.held_out import HeldOut

NEIGHBOURS, NEAREST = 8, 2
FEWEST_ROWS = 60
# The rows whose neighbours are looked up, times the axes.
QUERY_BUDGET = 24_000
# Shared signal is followed back to distance 0 along a line, but no further than this many times
# the gap between the near and the far neighbours.
FURTHEST = 1.5
JITTER = 1e-6


class Shared(NamedTuple):
    """In the outcome's standardised variance."""

    score: float = 0.0
    """A normal score, against the idea that nothing is shared."""
    near: float = 0.0
    """What the nearest neighbours share."""
    closer: float = 0.0
    """What rows closer still would share beyond that, going by the trend."""
    variance: float = 0.0
    """Of `near`."""
    steep: float = 0.0
    """See `steep_excess`."""


def steep_excess(held: HeldOut, own: Codes, other: Codes) -> float:
    """The noise that goes with steep parts of the fit, as the miss of a blurred edge would."""
    fitted, squares = held.rows.y - held.row_out, held.noise[own] ** 2
    # Among the neighbours only, so that the row's own noise plays no part.
    steepness = fitted[other[:, : 2 * NEAREST]].var(axis=1, ddof=1)
    centred = steepness - steepness.mean()
    products = centred * (squares - squares.mean())
    if held.rows.is_yes_no or products.sum() <= 2 * np.sqrt(products @ products):
        return 0.0
    return float(min(products.sum() / (centred @ centred), 1.0) * steepness.mean())


def _nearest(coordinates: Floats, cells: Codes | None) -> tuple[Codes, Codes, Floats]:
    """Some rows, the neighbours of each, and their distances."""
    from scipy.spatial import KDTree

    if cells is not None:
        coordinates = np.vstack([coordinates, (4.0 * len(coordinates) + 1) * cells])
    width, count = coordinates.shape
    # The jitter spreads tied rows over different neighbours.
    points = coordinates.T + np.random.default_rng(0).uniform(0, JITTER, (count, width))
    own = np.arange(min(count, QUERY_BUDGET // width))
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    distance, other = tree.query(points[own], range(2, NEIGHBOURS + 2), eps=0.25 * (width // 2))
    return own, other, distance


def _excess_products(held: HeldOut, own: Codes, other: Codes) -> Floats:
    """Products of weighted residuals, plus what fitting took from each: the hat matrix's entry."""
    columns, residual, group = held.whitened, held.fit.residual, held.rows.group
    hat = np.column_stack([np.einsum("ik,ik->i", columns[own], columns[each]) for each in other.T])
    if group is not None:
        same = group[other] == group[own, None]
        hat = hat + same * np.sqrt(held.group_leverage[own, None] * held.group_leverage[other])
    local = (held.rows.root * held.noise) ** 2
    return residual[own, None] * residual[other] + hat * (local[own, None] + local[other]) / 2  # type: ignore[no-any-return]


def shared_signal(held: HeldOut, coordinates: Floats, cells: Codes | None) -> Shared:
    """`coordinates` has a row per axis. Rows of different `cells` are far apart."""
    if len(held.residual) < FEWEST_ROWS or held.fit.is_exact:
        return Shared()
    own, other, distance = _nearest(coordinates, cells)
    usable = other != own[:, None]
    if cells is not None:
        usable &= cells[other] == cells[own, None]
    if held.cluster is not None:
        usable &= held.cluster[other] != held.cluster[own, None]
    if usable[:, :NEAREST].sum() < FEWEST_ROWS:
        return Shared()
    roots = held.rows.root[own, None] * held.rows.root[other] * usable
    products, mass = _excess_products(held, own, other) * roots, roots * roots
    # A pair of rows that are each other's neighbours is counted twice.
    nearer = other[:, : 2 * NEAREST]
    returned = (nearer[np.minimum(nearer, len(own) - 1)] == own[:, None, None]).any(axis=2)
    mutual = 1 + np.mean(returned & (nearer < len(own)))

    def squares(terms: Floats) -> float:
        units = terms if held.cluster is None else np.bincount(held.cluster[own], terms.sum(axis=1))
        return float(np.square(units).sum()) * (1 if held.cluster is None else 2 / mutual)

    close = products[:, : 2 * NEAREST]
    score = close.sum() / np.sqrt(mutual * squares(close) + 1e-300)
    near_mass, far_mass = mass[:, :NEAREST].sum(), mass[:, NEAREST:].sum() + 1e-300
    near, far = products[:, :NEAREST].sum() / near_mass, products[:, NEAREST:].sum() / far_mass
    near_distance = (distance * mass)[:, :NEAREST].sum() / near_mass
    gap = (distance * mass)[:, NEAREST:].sum() / far_mass - near_distance
    reach = min(near_distance / gap, FURTHEST) if gap > 0 and near_distance > 10 * JITTER else 0.0
    variance = mutual * squares(products[:, :NEAREST]) / near_mass**2
    return Shared(
        float(score),
        float(near),
        float(reach * max(near - far, 0)),
        float(variance),
        steep_excess(held, own, other),
    )
