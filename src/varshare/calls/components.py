"""`components`: how the variance divides between sampled factors, and fixed terms beside them."""

import math
from functools import cache, partial
from typing import Any, Unpack

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common.factor_checks import crossing_notes
from varshare.calls.common.factors import Factors, open_factors
from varshare.calls.common.formula.arguments import for_components
from varshare.calls.common.formula.decorator import with_formula
from varshare.calls.common.mixed_terms import fixed_effects, plain_effects, random_slopes
from varshare.calls.common.random_effects import (
    MixedFit,
    checked_design,
    checked_fit,
    dominant_rows_notes,
    outcome_of,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.separation import informative_rows, latent_or_observed
from varshare.calls.common.yes_no import Binomial, are_too_many
from varshare.data.batch import Batch
from varshare.data.source import Reading, Role
from varshare.inference.interval import Interval
from varshare.models.mixed.design import MixedDesign
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.outcomes import RemlStatus
from varshare.models.mixed.reml import Residuals, fit_reml, residuals_of
from varshare.models.mixed.shares import Wanted
from varshare.models.mixed.unequal_noise import unequal_design
from varshare.notes import serious
from varshare.present import words
from varshare.results.base import provenance
from varshare.results.components import INTERCEPT, RESIDUAL, Component, ComponentsResult, Contrast

METHOD = (
    "Variance components by {}, each as a share of their sum. {}The intervals combine chi-square "
    "limits on uncorrelated mean squares (the method of variance estimates recovery), with degrees "
    "of freedom that allow for the sample's fourth moments."
)
SLOPES_METHOD = "A factor's variance is that of its intercept and slopes, averaged over the rows. "
FIXED_METHOD = (
    "The sum includes the variance of the fixed terms' fitted values, as in Nakagawa and "
    "Schielzeth's marginal and conditional R², which is divided between them by Shapley values and "
    "has noncentral chi-square limits. "
)
FEW_LEVELS = 5
# A term's matrix is singular where an eigenvalue is this small beside the largest.
SINGULAR = 1e-9


@with_formula(for_components, ["given"])
@segmented
def components(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    fixed: Any = None,
    slopes: Any = None,
    trials: Any = None,
    scale: str | None = None,
    given: Any = None,
    counts: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> ComponentsResult:
    """How does the variance in `y` divide between the sampled factors in `x`?

    Each share lies from 0 to 1, and with the residual's they add up to 1. Every `x` is a factor,
    integers too, whose levels are a sample of many: batches, raters, schools. Factors may be
    crossed, and 'batch:cask' stands for each cask within its batch. Factors that divide the rows
    in the same way get a refusal.

    A factor's share is σₖ² / (Var(Xβ) + σ₁² + σ₂² + … + σ² of the residual), with the variances
    estimated by REML. In R: `lme4::lmer(y ~ fixed + (1 | batch) + (1 | batch:cask))`.
    Such a formula can stand in place of `y` and `x` here too.

    `fixed` terms, where 'a:b' is an interaction, make up Xβ, and each gets a part. `marginal` is
    their share and `conditional` that of all but the residual, as in `performance::r2_nakagawa`.
    `coefficients` and `standard_errors` are the terms' own, as from `lme4::fixef` and `vcov`.
    `given` columns are fixed effects too, but shares are of the variance that they leave.

    `slopes` such as 'time | person' differ between a factor's levels, and count towards its part.
    With 'time || person' they are not correlated with its intercept, and with '0 + time | person'
    it has none.

    A `y` with two values, or the successes among `trials`, is divided on the latent scale of a
    logistic model, as by `lme4::glmer`. `scale="observed"` takes the two values as numbers.

    `counts` say how often each row occurred. `confidence_level=None` skips the intervals.

    >>> import varshare as vs
    >>> result = vs.components(y=[1, 2, 4, 5, 6, 8, 9], x=list("aabbbcc"))
    >>> round(result.share, 4), round(result.parts["residual"].variance, 2)
    (0.9403, 0.75)
    """
    columns = {"given": given, "fixed": fixed, "slopes": slopes, "trials": trials, "counts": counts}
    factors = open_factors(data, Role(y, "number"), x, reading, confidence_level, **columns)
    table, batch = factors.table, factors.collect()
    groups, values = factors.of(batch), batch.column("y")
    tried = batch.column("trials") if table.has("trials") else None
    outcome, notes = outcome_of(table, values, batch.counts, scale, factors.names, groups, tried)
    # A model that needs nothing of the latent scale can do without it.
    either = scale is None and tried is None and not factors.fixed and not factors.slopes
    answer = partial(_answer, factors, batch, notes, confidence_level, scale)
    return latent_or_observed(answer, outcome, values if either else None, notes)


def _answer(
    factors: Factors,
    batch: Batch,
    notes: list[str],
    confidence_level: float | None,
    scale: str | None,
    outcome: Floats | Binomial,
) -> ComponentsResult:
    table, notes = factors.table, list(notes)
    if isinstance(outcome, Binomial):
        batch, outcome, left_out = informative_rows(factors, batch, outcome)
        notes += left_out
    groups, values = factors.of(batch), batch.column("y")
    effects, sloping = fixed_effects(factors, batch), random_slopes(factors, batch)
    design = checked_design(factors.names, groups, effects.basis, batch.counts, sloping, outcome)
    wanted = Wanted(confidence_level, fixed=effects.terms)
    fit = checked_fit(table, factors.names, design, outcome, wanted)
    design = fit.design
    if sloping and confidence_level is not None and not isinstance(outcome, Binomial):
        fit = _allowing_unequal_noise(design, values, wanted, fit, notes)

    figures = [
        {"share": share, "raw": raw, "interval": confidence_level and Interval(*limits)}
        for share, raw, limits in zip(
            fit.figures.shares.tolist(),
            fit.figures.raws.tolist(),
            fit.figures.limits.tolist(),
            strict=True,
        )
    ]
    names = [*(term.name for term in factors.fixed), *factors.names, RESIDUAL]
    levels = [*[None] * len(factors.fixed), *design.layout.levels, None]
    parts = {
        name: Component(**its, variance=variance, n_levels=n_levels)
        for name, its, variance, n_levels in zip(
            names, figures, fit.figures.variances.tolist(), levels, strict=False
        )
    }
    notes += _crossing_notes(factors, batch, design, fit) + effects.notes + _notes(parts)
    notes += _slope_notes(factors.names, design.layout, fit)
    if not isinstance(outcome, Binomial):
        notes += dominant_rows_notes(table, values, batch.counts, confidence_level)
    elif are_too_many(spent := len(effects.basis) - 1, answers := int(outcome.trials.sum())):
        notes.append(
            serious(
                f"{spent:,} fixed and given effects are many for {answers:,} answers, which biases "
                "the shares. Use fewer, or move a category of many levels to x."
            )
        )
    marginal: Any = figures[-2] if factors.fixed else {"share": 0.0, "interval": None}
    more = SLOPES_METHOD * bool(sloping) + FIXED_METHOD * bool(factors.fixed)
    named = effects.terms.part.names if effects.terms else []
    coefficients, errors, margins = (_by_name(named, row) for row in fit.figures.effects)
    # Where a column repeats others, their coefficients are one choice among many.
    plain = {} if None in margins.values() else plain_effects(factors, batch)
    return ComponentsResult(
        **figures[-1],
        unexplained=parts[RESIDUAL].share or 0.0,
        parts=parts,
        marginal=marginal["share"],
        marginal_interval=marginal["interval"],
        conditional=figures[-1]["share"],
        coefficients=coefficients,
        standard_errors=errors,
        _contrasts={name: Contrast(first, margins[name] or 0.0) for name, first in plain.items()},
        scale=fit.scale,
        covariances=_covariances(factors, design.layout, fit),
        method=METHOD.format(fit.method, more),
        **provenance(
            "components", table, notes, confidence_level, scale=scale, **factors.arguments
        ),
    )


def _by_name(names: list[str], figures: Floats) -> dict[str, float | None]:
    pairs = zip(names, figures.tolist(), strict=True)
    return {name: figure if math.isfinite(figure) else None for name, figure in pairs}


def _allowing_unequal_noise(
    design: MixedDesign, values: Floats, wanted: Wanted, fit: MixedFit, notes: list[str]
) -> MixedFit:
    """The estimates stay REML's, and the intervals hold both readings."""
    figures = fit.figures
    if not figures.variances[-1] > 0:
        return fit
    unequal = unequal_design(design, values, figures.covariances / figures.variances[-1])
    if unequal is None:
        return fit
    other = fit_reml(unequal, values[:, None], wanted)
    if other.status[0] != RemlStatus.FITTED:
        return fit
    if (share := words.percent(other.shares[0, -1])) != words.percent(figures.shares[-1]):
        notes.append(
            "The noise changes towards the ends of the slopes' columns, which can pass for slopes "
            f"that differ. Allowing for it, the share is {share}. The intervals hold both readings."
        )
    both = np.hstack([figures.limits, other.limits[0]])
    limits = np.column_stack([both.min(axis=1), both.max(axis=1)])
    return fit._replace(figures=figures._replace(limits=limits))


def _covariances(
    factors: Factors, layout: Layout, fit: MixedFit
) -> dict[str, dict[str, dict[str, float]]]:
    """For each factor that has slopes, in the units of the user's columns."""
    found: dict[str, dict[str, dict[str, float]]] = {}
    for term, cells in zip(layout.terms, layout.covariances.cells, strict=True):
        if any(slope.factor == term.factor for slope in factors.slopes):
            matrix = (term.forms.T @ fit.figures.covariances[cells] @ term.forms).tolist()
            names = [name or INTERCEPT for name in term.names]
            rows = (dict(zip(names, row, strict=True)) for row in matrix)
            found.setdefault(factors.names[term.factor], {}).update(zip(names, rows, strict=True))
    return found


def _crossing_notes(
    factors: Factors, batch: Batch, design: MixedDesign, fit: MixedFit
) -> list[str]:
    """A slope is an interaction itself, so only designs without any are checked."""
    left, linear = fit.figures.variances[-1], fit.scale == "observed"
    if factors.slopes or not left > 0:
        return []

    @cache
    def residuals() -> Residuals:
        values = fit.proportions if fit.proportions is not None else batch.column("y")
        return residuals_of(design, values, fit.figures.covariances / left if linear else None)

    return crossing_notes(factors.names, factors.of(batch), residuals)


def _notes(parts: dict[str, Component]) -> list[str]:
    notes = []
    if zero := [name for name, part in parts.items() if part.share == 0 and part.n_levels]:
        notes.append(
            f"The levels of {words.listing(zero)} differ no more than chance allows, so the "
            "estimate is 0. The true share may be larger."
        )
    if parts[RESIDUAL].share == 0:
        notes.append("The factors fit every row to within rounding, so no residual is left.")
    if few := [name for name, part in parts.items() if 0 < (part.n_levels or 0) < FEW_LEVELS]:
        notes.append(
            f"With fewer than {FEW_LEVELS} levels, the variance of {words.listing(few)} is known "
            "only loosely. If those are all the levels that there are, make it a fixed term."
        )
    return notes


def _slope_notes(names: list[str], layout: Layout, fit: MixedFit) -> list[str]:
    singular = []
    for term, cells in zip(layout.terms, layout.covariances.cells, strict=True):
        matrix = fit.figures.covariances[cells]
        if any(term.names) and np.isfinite(matrix).all():
            sizes = np.linalg.eigvalsh(matrix)
            singular += [names[term.factor]] * bool(sizes[0] <= SINGULAR * sizes[-1])
    return [
        f"The slopes of {name} lie at a bound: a variance of 0 or a correlation of ±1. Its share "
        "holds, but the rows do not show all of its effects apart."
        for name in dict.fromkeys(singular)
    ]
