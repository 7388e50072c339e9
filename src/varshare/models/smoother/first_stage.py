"""The first stage: searches for a regression on some rows, and cross-fits it to all of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from varshare.arrays import Floats
from varshare.models.linear.balance import are_subjects
from varshare.models.smoother import constants
from varshare.models.smoother.cross_fit import CrossFitter, Regression
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.predictors import Crossing, Scope
from varshare.models.smoother.random_effects import (
    LevelEffects,
    RandomEffect,
    agreement,
    with_variances,
)
from varshare.models.smoother.regression.axes import Axes
from varshare.models.smoother.regression.bases import CONSTANT, ByLevel
from varshare.models.smoother.regression.candidates import Candidate
from varshare.models.smoother.regression.importance import Importance
from varshare.models.smoother.regression.leverage import equivalent_df, leverages
from varshare.models.smoother.regression.ridge import RidgeFit, Term, TrainingRows
from varshare.models.smoother.regression.scans import MOST_TRIPLE_AXES
from varshare.models.smoother.regression.search import Search, with_missing
from varshare.models.smoother.regression.terms import Proposer

# The largest category is absorbed if it has more levels than the first of these. Others become
# random effects past the second. Together the rest have at most the third.
ABSORBED_LEVELS, DENSE_LEVELS, MOST_DENSE_LEVELS = 60, 200, 1000
MOST_RANDOM_EFFECTS, MOST_DISCRETE = 8, 12


@dataclass(frozen=True, eq=False)
class FirstStage:
    """Residuals are unweighted, and variances are in the outcome's standardised unit."""

    data: Observations
    scope: Scope
    fit: RidgeFit
    """As the search left it, on the rows that were searched."""
    linear: list[Candidate]
    generous: RidgeFit
    """With the linear terms that the search dropped, which the interval must allow for."""
    absorbed: Crossing | None
    effects: list[RandomEffect]
    regression: Regression
    cross_fit: Floats
    residual: Floats
    held_out: Floats
    log_odds: float
    """Of the fit, against the one that the search started from."""
    is_complete: bool
    """Whether every predictor was searched, alone and in pairs and triples."""
    dimension: float
    """The number of uncorrelated predictors that those in scope are worth."""

    @cached_property
    def remaining(self) -> float:
        return self.data.mean(self.residual * self.held_out)

    @property
    def is_exact(self) -> bool:
        """Whether nothing but rounding is left, in the rows that were not searched too."""
        return self.fit.is_exact and self.remaining <= 10 * self.fit.noise

    @cached_property
    def df(self) -> float:
        """The unpenalised columns that would leave the estimate as uncertain."""
        levels = sum(effect.equivalent_df(self.data.weight) for effect in self.effects)
        return equivalent_df(self.generous) + levels

    @property
    def is_crowded(self) -> bool:
        """Whether the rows are so few that a curve or an interaction would go unseen."""
        predictors = len(self.scope.axes) + len(self.scope.categories)
        return self.data.size < constants.ROWS_PER_PREDICTOR * predictors

    @cached_property
    def importance(self) -> Importance:
        return Importance(self.fit, self.scope)

    @property
    def discrete(self) -> list[Crossing]:
        """The categories, and the axes with ties, the most important first."""
        ranked, distinct = self.importance, self.regression.axes.distinct
        tied = [a for a in ranked.axes if 2 < distinct[a] < 0.9 * self.fit.rows.at.rows]
        columns = [(ranked.of_axes[a], Crossing(axes=(a,))) for a in tied]
        columns += [(ranked.of_categories[c], Crossing((c,))) for c in ranked.categories]
        return [crossing for _, crossing in sorted(columns, reverse=True)[:MOST_DISCRETE]]

    @property
    def tree_scope(self) -> Scope:
        """Trees pay no selection penalty, so they get a screened axis only once it has paid one."""
        unpaid = {a for a in self.scope.screened if not self.importance.are_active((a,))}
        return Scope(tuple(a for a in self.scope.axes if a not in unpaid), self.scope.categories)


def first_stage(
    data: Observations, searched: Observations, axes: Axes, scope: Scope, base: FirstStage | None
) -> FirstStage:
    """`base` is a fit to some of the predictors, from which the search goes on."""
    sizes = {c: int(data.predictors.levels[c].max()) + 1 for c in scope.categories}
    absorbed, dense, large = _by_size(sizes, data)
    rows = TrainingRows(axes.coordinates(searched.predictors), searched.y, searched.weight, None)
    if base is not None and base.absorbed and base.absorbed.axes and absorbed is None:
        absorbed, large = base.absorbed, [base.absorbed]
    rows = _grouped(rows, searched, absorbed)
    proposer = Proposer(rows, scope, axes.distinct)
    known = base.scope if base else Scope((), ())
    linear = [*(base.linear if base else ()), *proposer.linear(dense, known)]
    start = (base.fit.on(rows) if base else RidgeFit.of_mean(rows)).tuned()
    fit = Search(proposer, linear, known).run(start)

    is_new = absorbed is not None and not (base and base.absorbed == absorbed)
    if is_new:
        start = start.ungrouped()
        fit = fit if fit.log_odds > fit.ungrouped().log_odds else fit.ungrouped()
    elif absorbed is None and data.cluster is None:
        fit, absorbed = _with_codes_absorbed(fit, searched, axes)
        rows, large = fit.rows, [absorbed] if absorbed else []
    generous = with_missing(fit, linear)
    # The search speaks for the final fit unless that has more rows or factors, or spans clusters.
    is_final = searched is data and data.cluster is None and large in ([], [absorbed])
    log_odds = fit.log_odds - start.log_odds
    fit = start if is_final and log_odds < constants.RELATION_ODDS else fit
    effects = [RandomEffect.of(crossing, data) for crossing in large]
    if is_final:
        effects = [effect._replace(variance=fit.group_variance + 1e-9) for effect in effects]
    effects, regression, cross_fit = _cross_fitted(
        data, axes, fit if is_final else generous, effects, is_final
    )

    residual, held_out = data.residuals(cross_fit)
    if is_final:
        residual = fit.residual / rows.root
        held_out = residual / (1 - leverages(fit))
    else:  # All the rows may show what those that were searched did not.
        score = data.score(base.cross_fit if base else data.means, cross_fit)
        log_odds = max(log_odds, score_as_log_odds(score))
    is_complete = len(scope.axes) <= MOST_TRIPLE_AXES and len(dense) + len(large) >= len(sizes)
    dimension = len(sizes) + (proposer.components.dimension if proposer.unscreened else 0)
    return FirstStage(
        data, scope, fit, linear, generous, absorbed, effects, regression, cross_fit, residual,
        held_out, log_odds, is_complete, dimension,
    )  # fmt: skip


def score_as_log_odds(score: float) -> float:
    """About the log Bayes factor of one slope with this one-sided normal score."""
    return max(score, 0.0) ** 2 / 2 - 1


def _by_size(
    sizes: dict[int, int], data: Observations
) -> tuple[Crossing | None, list[int], list[Crossing]]:
    """The category to absorb, those that get a column per level, and the random effects."""
    ranked = sorted(sizes, key=lambda category: -sizes[category])
    absorbs = data.cluster is None and max(sizes.values(), default=0) > ABSORBED_LEVELS
    tuned = ranked[:absorbs]
    if data.cluster is not None:  # Across clusters, a column per level would go all but unshrunk.
        tuned = [c for c in ranked[:MOST_RANDOM_EFFECTS] if are_subjects(sizes[c], data.rows)]
    large = [c for c in ranked if c in tuned or sizes[c] > DENSE_LEVELS]
    small = [c for c in sizes if c not in large]
    fitting = np.cumsum([sizes[c] for c in small]) <= MOST_DENSE_LEVELS
    effects = [Crossing((category,)) for category in large[:MOST_RANDOM_EFFECTS]]
    return effects[0] if absorbs else None, small[: np.count_nonzero(fitting)], effects


def _grouped(rows: TrainingRows, data: Observations, absorbed: Crossing | None) -> TrainingRows:
    return replace(rows, group=RandomEffect.of(absorbed, data).codes if absorbed else data.cluster)


def _with_codes_absorbed(
    fit: RidgeFit, data: Observations, axes: Axes
) -> tuple[RidgeFit, Crossing | None]:
    """A very long series on an axis with ties suggests that its numbers are only labels."""
    series = [b for b in fit.blocks if b.term == Term("cosines", b.term.axes[:1])]
    for block in sorted(series, key=lambda block: -len(block.shape))[:1]:
        if len(block.shape) > ABSORBED_LEVELS and axes.distinct[block.term.axes] < 0.9 * data.rows:
            by = Crossing(axes=block.term.axes)
            rival = fit.without([block]).on(_grouped(fit.rows, data, by)).tuned()
            left = (fit.residual + fit.part(block)) / fit.rows.root
            score = agreement(data, left, RandomEffect.of(by, data).codes)
            if rival.log_odds > fit.log_odds and score > constants.SURE_SCORE:
                return rival, by
    return fit, None


def _cross_fitted(
    data: Observations, axes: Axes, fit: RidgeFit, effects: list[RandomEffect], is_tuned: bool
) -> tuple[list[RandomEffect], Regression, Floats]:
    bases, prior = [block.basis for block in fit.blocks], fit.prior
    if data.cluster is not None:
        # The clusters' effects kept the search honest, but E[Y|X] is the relation across them. A
        # line can be flat within clusters and steep between them, so its prior is set free.
        freed = [np.full(len(b.shape), b.term.is_linear / len(b.shape)) for b in fit.blocks]
        prior = np.maximum(prior / (1 + fit.group_variance), np.concatenate(freed))
    if effects and not is_tuned:
        searched = Regression(axes, bases, fit.coefficients[None], LevelEffects([]))
        # The clusters compete, or a level of few clusters would be credited with what is theirs.
        rivals = [] if data.cluster is None else [effects[0]._replace(codes=data.cluster)]
        residual = data.y - searched(data.predictors, 0)
        effects = with_variances([*rivals, *effects], data, residual)[0][len(rivals) :]
    few = [effect for effect in effects if effect.factor.size <= DENSE_LEVELS]
    bases += [ByLevel(effect.factor, CONSTANT) for effect in few]
    prior = np.concatenate([prior, *(np.full(e.factor.size, e.variance) for e in few)])
    many = [effect for effect in effects if effect.factor.size > DENSE_LEVELS]
    return effects, *CrossFitter(data, axes, bases, prior).solved(many)
