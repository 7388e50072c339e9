"""A mixed model for a table, or a refusal where its design or its fit cannot be trusted."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common import refusals
from varshare.calls.common.yes_no import (
    OBSERVED,
    Binomial,
    Separated,
    binomial_outcome,
    separated,
    yes_no_outcome,
)
from varshare.data.batch import Groups
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.tails import few_values_carry
from varshare.models.linear.binary import Separation
from varshare.models.mixed.design import MixedDesign
from varshare.models.mixed.identification import unidentified
from varshare.models.mixed.latent import fit_latent
from varshare.models.mixed.layout import MOST_LINKED_LEVELS, Layout, TooManyLevels
from varshare.models.mixed.marginal import NoPeak
from varshare.models.mixed.outcomes import RemlStatus, prepare
from varshare.models.mixed.reml import aligned_design, fit_reml
from varshare.models.mixed.shares import MixedFits, Wanted
from varshare.models.mixed.terms import RedundantSlopes, Slopes, random_terms
from varshare.present import words
from varshare.results.notes import few_rows_note
from varshare.runtime.threads import single_threaded_blas

MOST_FACTORS = 20
# With several factors, rounding grows with the rows in a level: up to here it costs no share its
# third decimal. Dividing all counts down to PLENTY moves a share by about 1 / PLENTY.
MOST_ROWS_PER_LEVEL, PLENTY = 1e9, 1e5
LATENT_METHOD = (
    "maximum likelihood for a logistic mixed model ({}), on the latent scale, whose residual "
    "variance is π²/3"
)


class MixedFit(NamedTuple):
    figures: MixedFits
    """Of one outcome, so they lack their first axis."""
    design: MixedDesign
    """The one whose terms the covariances are of."""
    scale: str
    method: str
    proportions: Floats | None = None


def outcome_of(
    table: Table,
    values: Floats,
    counts: Floats | None,
    scale: Any,
    names: Sequence[str],
    factors: Sequence[Groups],
    trials: Floats | None = None,
) -> tuple[Floats | Binomial, list[str]]:
    """The outcome on the scale that it is divided on, and any note on that."""
    name, outcome = table.names("y")[0], None
    if trials is None:
        refusals.require_variance(
            table, values, len(values) if counts is None else int(counts.sum())
        )
        outcome = yes_no_outcome(scale, name, values, counts)
    else:
        outcome = binomial_outcome(scale, [name, *table.names("trials")], values, trials, counts)
    if outcome is None:
        return values, []
    for factor, groups in zip(names, factors, strict=True):
        if outcome.is_settled_by(groups) and groups.compact()[0].size < outcome.trials.sum():
            cause = (
                f"No {factor!r} has both outcomes, so its variance on the latent scale is infinite."
            )
            if scale is None and trials is None:
                return values, [f"{cause} These shares are on the observed scale."]
            raise VarshareError(f"{cause} It explains all of {name!r} in these rows.")
    return outcome, []


def dominant_rows_notes(
    table: Table, values: Floats, counts: Floats | None, confidence_level: float | None
) -> list[str]:
    if confidence_level is None or not few_values_carry(values, counts):
        return []
    names = table.names("y")
    return [few_rows_note(f"the variance in {names[0] if len(names) == 1 else 'the ratings'}")]


def checked_design(
    names: Sequence[str],
    factors: Sequence[Groups],
    fixed: Floats,
    counts: Floats | None,
    slopes: Sequence[Slopes] = (),
    outcome: Floats | Binomial | None = None,
) -> MixedDesign:
    if len(names) > MOST_FACTORS:
        raise VarshareError(
            f"There are {len(names):,} sampled factors, and the limit is {MOST_FACTORS}. "
            "Use fewer, or use apportion."
        )
    if isinstance(outcome, Binomial):
        counts = outcome.trials
    if counts is not None and len(factors) + len(slopes) > 1:
        counts = _workable(counts, min(factor.compact()[0].size for factor in factors))
    with single_threaded_blas(), np.errstate(all="ignore"):
        try:
            terms = random_terms(factors, slopes, counts)
            design = MixedDesign(Layout(terms, fixed, counts, not isinstance(outcome, Binomial)))
        except RedundantSlopes as redundant:
            (its,) = redundant.args
            raise VarshareError(
                f"Among the slopes of {names[its.factor]!r} in {words.quoted(its.names)}, one is "
                f"constant or follows from the others. Leave it out of {option('slopes')}."
            ) from None
        except TooManyLevels as excess:
            levels, positions = excess.args
            raise VarshareError(
                f"{levels:,} levels of {words.listing([repr(names[k]) for k in positions])} are "
                "crossed with one another, and the limit beside the largest factor is "
                f"{MOST_LINKED_LEVELS:,}. Use a sample of the levels, or leave a factor out."
            ) from excess
        _require_identified(names, design)
    return design


def _workable(counts: Floats, levels: int) -> Floats:
    counts = counts / max(counts.min() / PLENTY, 1.0) if counts.min() > 10 * PLENTY else counts
    if counts.sum() > MOST_ROWS_PER_LEVEL * levels:
        raise VarshareError(
            f"The counts give a level {counts.sum() / levels / counts.min():.1g} times the rows of "
            "the rarest line, which is too many to tell several factors apart in floating point. "
            "Divide the counts, rounding up, or use one factor."
        )
    return counts


def _require_identified(names: Sequence[str], design: MixedDesign) -> None:
    layout = design.layout
    for name, levels in zip(names, layout.levels, strict=True):
        if levels == 1:
            raise VarshareError(
                f"All rows have the same {name!r}, so nothing shows how its levels differ. "
                "Leave it out, or choose a column that varies."
            )
        if levels == design.sizes.sum():
            raise VarshareError(
                f"Every row has its own {name!r}, so it cannot be told apart from the residual. "
                "Leave it out, or add repeated rows."
            )
    if layout.covariances.size == len(layout.fixed) == 1:
        return
    (absorbed,), (aliased,) = unidentified(design, prepare(design, layout.fixed[:1]).columns)
    terms = [
        f"the slopes of {names[term.factor]!r}" if any(term.names) else repr(names[term.factor])
        for term in layout.terms
    ]
    names = ["the residual", *(terms[term] for term in layout.covariances.terms)]
    if absorbed.any():
        raise VarshareError(
            f"The variance of {names[1 + int(absorbed.argmax())]} cannot be told apart from the "
            "given or fixed columns, which fit each of its levels. Leave it out of one or "
            "the other."
        )
    if aliased.any():
        involved = list(dict.fromkeys(names[k] for k in np.flatnonzero(aliased)))
        raise VarshareError(
            f"The variances of {words.listing(involved)} cannot be told apart, since they divide "
            "the rows in the same way. Leave one out, or add rows in which they differ."
        )


def checked_fit(
    table: Table,
    names: Sequence[str],
    design: MixedDesign,
    outcome: Floats | Binomial,
    wanted: Wanted,
) -> MixedFit:
    name = table.names("y")[0]
    if isinstance(outcome, Binomial):
        fit = _latent_fit(name, names, design, outcome, wanted)
    else:
        fits = fit_reml(design, outcome[:, None], wanted)
        if fits.status[0] == RemlStatus.NOT_CONVERGED and not design.layout.covariances.plain:
            fits = fit_reml(design := aligned_design(design, outcome), outcome[:, None], wanted)
        fit = MixedFit(fits, design, "observed", "restricted maximum likelihood (REML)")
    if fit.figures.status[0] == RemlStatus.FITTED:
        return fit._replace(figures=MixedFits(*(each[0] for each in fit.figures)))
    if fit.figures.status[0] != RemlStatus.ALL_GIVEN:
        raise _not_converged(name, names)
    if wanted.fixed is None:
        raise refusals.all_given(table)
    raise VarshareError(
        f"The fixed terms can account for all of {name!r}, so no variance is left for the "
        "factors. Check that the outcome is not among them, or use fewer."
    )


def _latent_fit(
    name: str, names: Sequence[str], design: MixedDesign, outcome: Binomial, wanted: Wanted
) -> MixedFit:
    try:
        fits, by_quadrature, corrected = fit_latent(design.layout, *outcome, wanted)
    except Separation:
        raise separated(name) from None
    except NoPeak as failure:
        if not failure.unbounded:
            raise _not_converged(name, names) from None
        slopes = any(any(term.names) for term in design.layout.terms)
        fewer = "leave a slope out, " if slopes else "leave a factor out, " * (len(names) > 1)
        raise Separated(
            f"The effects of {words.quoted(names)}{', with their slopes,' * slopes} can predict "
            f"{name!r} with near certainty (separation), so its latent variance has no estimate "
            "short of a share near 100%.",
            f"Add answers to each level, {fewer}or pass {option('scale', OBSERVED)}.",
        ) from None
    how = "adaptive quadrature" if by_quadrature else "Laplace's approximation"
    if by_quadrature and len(names) > 1:
        how = "expectation propagation, with adaptive quadrature over each level"
    how += ", less the bias from its fitted coefficients" * corrected
    return MixedFit(
        fits, design, "latent", LATENT_METHOD.format(how), outcome.successes / outcome.trials
    )


def _not_converged(name: str, names: Sequence[str]) -> VarshareError:
    return VarshareError(
        f"The fit of {name!r} did not converge, so there is no answer to trust. The rows may be "
        f"too few to separate {words.quoted(names)} from the residual. Leave a factor or a slope "
        "out, or add rows."
    )
