"""Runs the search on a sample, and sums up what was learned and how sure it is."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.bases import Basis, Guide
from varshare.estimators.explain.learning.held_out import HeldOut, within_reach
from varshare.estimators.explain.learning.indices import Bend
from varshare.estimators.explain.learning.neighbours import Shared, shared_signal
from varshare.estimators.explain.learning.offers import best_offer
from varshare.estimators.explain.learning.points import Cells, Points
from varshare.estimators.explain.learning.ridge import Block, Fit
from varshare.estimators.explain.learning.search import ranked_axes, search, shaped_freedom
from varshare.estimators.explain.learning.terms import PLAIN_FEE, Grower, active_axes

# Neighbours' shared signal enters the estimate above the first score, and the upper limit above
# the second. Lower ones would follow noise.
SURE, SUSPECT, PLAUSIBLE = 3.2, 2.3, 1.8
# A fit is rough if its shapes use this many degrees of freedom, and one for each so many rows.
ROUGH, ROWS_PER_ROUGH = 8.0, 100
MOST_NEIGHBOUR_AXES = 8
START_GROUP_VARIANCE = 0.3


@dataclass(frozen=True)
class Predictor:
    """The fitted conditional mean, free of the sample, so that it travels to workers."""

    parts: list[tuple[Basis, Floats]]
    absorbed: int | None
    effects: Floats
    """Of each level of the absorbed category, and lastly 0 for a level that was not seen."""
    bounds: tuple[float, float]

    def __call__(self, points: Points, y: Floats | None = None) -> Floats:
        total = sum(basis.combine(points, values) for basis, values in self.parts) + self.effect(
            points
        )
        return total if y is None else within_reach(total, y, *self.bounds)

    def effect(self, points: Points) -> Floats:
        return (
            np.zeros(points.rows)
            if self.absorbed is None
            else self.effects[points.levels[self.absorbed]]
        )


@dataclass(frozen=True)
class Lesson:
    """Variances are in the outcome's standardised unit."""

    fit: Fit
    held: HeldOut
    predictor: Predictor
    remaining: float
    """The estimate of E[Var(Y|X)]."""
    hopeful: float
    """The same, crediting signal that is plausible but was not established."""
    freedom: float
    """The columns that were fitted or could have been, as in `HeldOut.freedom`."""
    unevenness: float
    shared: Shared
    """What neighbours share, if that entered the estimate."""
    unseen: float
    """Signal that may be too fine for the fit, beyond what `remaining` allows for."""
    is_empty: bool

    @property
    def is_too_fine(self) -> bool:
        return self.shared.score > SURE

    def adds_nothing_to(self, base: "Lesson") -> bool:
        terms, known = ([block.basis for block in each.held.fit.blocks] for each in (self, base))
        is_same = terms == known and self.predictor.absorbed == base.predictor.absorbed
        return is_same and not self.is_too_fine


def learn(grower: Grower, cluster: Codes | None, known: Fit | None, guided: bool) -> Lesson:
    """`known` is a fit to some of the predictors, from which the search goes on."""
    rows = grower.rows
    start = 0.0 if rows.group is None else START_GROUP_VARIANCE
    fit = Fit.empty(rows, start) if known is None else known.on(rows, start)
    fit = search(grower, _guided(fit.tuned()) if guided else fit.tuned())
    generous = grower.with_plain_terms(fit)
    if cluster is None:
        generous = generous.tuned(floor=1e-3 / rows.size) if generous is not fit else fit
        ungrouped = Fit(fit.design, fit.variances, 0.0) if fit.group_variance else fit
        if ungrouped is not fit and ungrouped.tuned().evidence > fit.evidence - 3 * PLAIN_FEE:
            fit = ungrouped.pruned()
        held = HeldOut(fit, None)
        wide = held if generous is fit else HeldOut(generous, None)
    else:
        # The clusters' effects kept the search honest, but E[Y|X] is the relation across them.
        held, wide = (
            HeldOut(_across_clusters(each, each is generous), cluster) for each in (fit, generous)
        )
        if wide.error(wide.unit_out) < held.error(held.unit_out):
            held = wide
    shared = _most_shared(grower, held)
    # A fit that needed many columns has probably left some signal, so less is asked to show it.
    roughness = shaped_freedom(held.fit) + held.fit.hidden
    is_rough = roughness > max(ROUGH, rows.size / ROWS_PER_ROUGH)
    credit = max(1 - ((PLAUSIBLE if is_rough else SURE) / max(shared.score, 1e-9)) ** 2, 0.0)
    remaining = max(held.remaining - credit * (max(shared.near, 0) + shared.closer), 0.0)
    remaining *= not held.fit.is_exact
    unseen = (1.5 * max(shared.near, 0) + 2 * shared.closer) if shared.score > SUSPECT else 0.0
    unseen = max(unseen, is_rough * (shared.steep + held.remaining * roughness / rows.size / 2))
    hopeful = max(min(held.remaining - unseen, wide.remaining, remaining), 0.0)
    counted = shared._replace(
        variance=shared.variance * credit**2, score=shared.score * (credit > 0)
    )
    final = held.fit
    parts = [(block.basis, final.coefficients[final.span(block)]) for block in final.blocks]
    bounds = float(rows.y.min()), float(rows.y.max())
    predictor = Predictor(parts, grower.absorbed, np.append(final.group_effects, 0.0), bounds)
    freedom = max(held.freedom, wide.freedom)
    return Lesson(
        fit,
        held,
        predictor,
        remaining,
        hopeful,
        freedom,
        wide.unevenness,
        counted,
        max(unseen - held.remaining + remaining, 0.0),
        final.width == 1 and not final.group_variance and not credit,
    )


def _guided(fit: Fit) -> Fit:
    """Start from a model's held-out predictions, if they point the right way."""
    columns = fit.rows.weighted(Guide().columns(fit.rows.points))
    offer = best_offer(fit, columns, np.ones(1), (), (0.0, 0.0))
    if offer.gain < 1 or offer.coefficients[0] < 0:
        return fit
    return fit.adding(Block("model", Guide(), columns, offer.shape, 1.0), offer.variance).tuned()


def _across_clusters(fit: Fit, is_generous: bool) -> Fit:
    variances = fit.variances / (1 + fit.group_variance)
    if is_generous:
        lines = [getattr(block.term, "kind", "") == "lines" for block in fit.blocks]
        variances = np.where(lines, np.maximum(variances, 1 / np.diff(fit.design.edges)), variances)
    return Fit(fit.design, variances, 0.0)


def _most_shared(grower: Grower, held: HeldOut) -> Shared:
    """The strongest finding among a few ways of saying which rows are near."""
    points, axes = held.rows.points, grower.axes
    ranked = ranked_axes(grower, held.fit)
    sets = [ranked if len(ranked) <= MOST_NEIGHBOUR_AXES else []]
    for chosen in (active_axes(held.fit), active_axes(held.fit, joined=True)):
        sets.append([axis for axis in ranked if axis in chosen][:MOST_NEIGHBOUR_AXES])
    trials: list[tuple[tuple[int, ...], Codes | None]] = [
        (each, None) for each in dict.fromkeys(tuple(sorted(each)) for each in sets) if each
    ]
    if large := [c for c in axes.categories if not axes.has_switches(c)]:
        nearest = tuple([axis for axis in sets[1] or ranked if axis < axes.numeric][:2])
        trials.append((nearest, points.levels[large[0]]))
        if len(large) > 1:
            trials.append(((), Cells.common(points, tuple(large[:2]), ()).codes(points)))
    found = [
        shared_signal(held, np.arccos(points.waves[list(each)]), cells) for each, cells in trials
    ]
    if indices := [b.basis.index(points) for b in held.fit.blocks if isinstance(b.basis, Bend)]:
        ranks = np.argsort(np.argsort(indices[:3], axis=1), axis=1)
        found.append(shared_signal(held, ranks / points.rows, None))
    # The set with the fewest axes has the nearest neighbours, so the least steepness is the truest.
    steep = min((each.steep for each in found if each.steep), default=0.0)
    return max(found, default=Shared())._replace(steep=steep)
