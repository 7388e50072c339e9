"""Runs the search on a sample, and sums up what was learned and how sure it is."""

from dataclasses import dataclass

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.estimators.explain.learning.bases import Basis, Guide
from varshare.estimators.explain.learning.growth import Grower
from varshare.estimators.explain.learning.held_out import HeldOut
from varshare.estimators.explain.learning.leftovers import Leftover, leftover
from varshare.estimators.explain.learning.offers import best_offer
from varshare.estimators.explain.learning.points import Points
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block
from varshare.estimators.explain.learning.search import search
from varshare.estimators.explain.learning.terms import Term

START_GROUP_VARIANCE = 0.3
# The evidence that an absorbed category, and the user's model, must bring.
GROUP_FEE, MODEL_FEE = 0.9, 1.0


@dataclass(frozen=True)
class Predictor:
    """The fitted conditional mean, free of the sample, so that it travels to workers."""

    parts: list[tuple[Basis, Floats]]
    absorbed: int | None
    effects: Floats
    """Of each level of the absorbed category, and lastly 0 for a level that was not seen."""
    bounds: tuple[float, float]

    def __call__(self, points: Points) -> Floats:
        total: Floats = np.sum([basis.combine(points, values) for basis, values in self.parts], 0)
        return (
            total if self.absorbed is None else total + self.effects[points.levels[self.absorbed]]
        )


@dataclass(frozen=True)
class Lesson:
    """Variances are in the outcome's standardised unit."""

    fit: Fit
    """As the search left it. With clusters, `held` is of another fit, across them."""
    held: HeldOut
    predictor: Predictor
    leftover: Leftover
    passed_over: float
    """What the blocks that did not pay their fee might yet explain."""
    freedom: float
    """The columns that were fitted or could have been, as in `HeldOut.freedom`."""
    unevenness: float
    is_empty: bool

    @property
    def remaining(self) -> float:
        """The estimate of E[Var(Y|X)]."""
        return 0.0 if self.held.fit.is_exact else float(self.held.remaining - self.leftover.counted)

    @property
    def doubt(self) -> float:
        """How much lower it could be, beyond sampling error."""
        return min(max(self.leftover.possible, self.passed_over), self.remaining)

    def adds_nothing_to(self, base: "Lesson") -> bool:
        bases, known = ([block.basis for block in each.held.fit.blocks] for each in (self, base))
        is_same = bases == known and self.predictor.absorbed == base.predictor.absorbed
        return is_same and not self.leftover.is_sure


def learn(grower: Grower, cluster: Codes | None, known: Fit | None, is_guided: bool) -> Lesson:
    """`known` is a fit to some of the predictors, from which the search goes on."""
    rows = grower.rows
    start = 0.0 if rows.group is None else START_GROUP_VARIANCE
    fit = (Fit.empty(rows, start) if known is None else known.on(rows, start)).tuned()
    fit = search(grower, _guided(fit) if is_guided else fit)
    # The interval must allow for plain terms that were refused, so a second fit has them all.
    generous = grower.with_plain_terms(fit)
    if cluster is None:
        generous = generous if generous is fit else generous.tuned(floor=1e-3 / rows.size)
        fit = _without_idle_groups(fit)
        held = HeldOut(fit, None)
        wide = held if generous is fit else HeldOut(generous, None)
    else:
        held = HeldOut(_across_clusters(fit, frees_lines=False), cluster)
        wide = HeldOut(_across_clusters(generous, frees_lines=True), cluster)
        held = min(held, wide, key=lambda each: each.error(each.unit_out))
    final, left = held.fit, leftover(grower.axes, held)
    parts = [(block.basis, final.coefficients[final.span(block)]) for block in final.blocks]
    bounds = float(rows.y.min()), float(rows.y.max())
    return Lesson(
        fit=fit,
        held=held,
        predictor=Predictor(parts, grower.absorbed, np.append(final.group_effects, 0.0), bounds),
        leftover=left,
        passed_over=max(held.remaining - wide.remaining, grower.near_miss(fit)),
        freedom=max(held.freedom, wide.freedom),
        unevenness=wide.unevenness,
        is_empty=final.width == 1 and not final.group_variance and not left.counted,
    )


def _guided(fit: Fit) -> Fit:
    """Start from a model's held-out predictions, if they point the right way."""
    columns = fit.rows.weighted(Guide().columns(fit.rows.points))
    offer = best_offer(fit, columns, np.ones(1), (), (0.0, 0.0))
    if offer.gain < MODEL_FEE or offer.coefficients[0] < 0:
        return fit
    block = Block(Term("model"), Guide(), columns, offer.shape, MODEL_FEE)
    return fit.adding(block, offer.variance).tuned()


def _without_idle_groups(fit: Fit) -> Fit:
    if not fit.group_variance:
        return fit
    ungrouped = Fit(fit.design, fit.variances, 0.0).tuned()
    return ungrouped.pruned() if ungrouped.evidence > fit.evidence - GROUP_FEE else fit


def _across_clusters(fit: Fit, frees_lines: bool) -> Fit:
    """The clusters' effects kept the search honest, but E[Y|X] is the relation across them.

    A line can be flat within clusters and steep between them, so its prior may be set free.
    """
    variances = fit.variances / (1 + fit.group_variance)
    is_freed = [frees_lines and block.term.kind == "lines" for block in fit.blocks]
    freed = np.maximum(variances, 1 / np.diff(fit.design.edges))
    return Fit(fit.design, np.where(is_freed, freed, variances), 0.0)
