"""From the sums of squares to the named rows of the answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.inference.interval import Interval, clip
from varshare.models.anova.contrasts import Term
from varshare.models.anova.design import INTERCEPT
from varshare.models.anova.effects import Effects, effects
from varshare.models.anova.squares import Squares
from varshare.present import words
from varshare.results import group_codes
from varshare.results.anova import notes
from varshare.results.anova.chart import as_numbers
from varshare.results.anova.layout import factor_names
from varshare.results.anova.parts import INTERACTION, MAIN_EFFECT, NESTED, Effect
from varshare.results.anova.result import AnovaResult
from varshare.results.base import Provenance
from varshare.results.notes import few_rows_note

METHOD = (
    "Analysis of variance with Type {} sums of squares and sum-to-zero contrasts. A term's share "
    "is its sum of squares, less what each unit's own noise adds to it, over the total. The "
    "intervals invert a test that uses the sample's fourth moments, and so allow unequal variances "
    "and heavy tails."
)
REPEATED = (
    " Each term within subjects was tested against its interaction with the subjects, with the "
    "Greenhouse–Geisser correction."
)
COMPLETED = (
    " Subjects with missing cells were kept: the means are those of a mixed model for repeated "
    "measures, fitted by REML with a covariance matrix that is free but shrunk towards sphericity."
)
# Numbers look like a measurement if they have this many levels, in cells of unequal size.
MANY_LEVELS = 10
NO_EFFECT = Effect(share=None, raw=None, interval=None)


class Repeats(NamedTuple):
    within: Sequence[int]
    """The factors that vary within subjects."""
    incomplete: Sequence[str]
    """The subjects that lack a cell."""
    kept: bool
    """Whether they were kept."""
    rows_lost: int
    """Those that the table counts as used, and that were not."""
    absent: Sequence[str]
    """The subjects that have no complete row."""
    most_rows: int
    """That a subject has in one cell."""

    @property
    def dropped(self) -> tuple[str, ...]:
        return (*(() if self.kept else self.incomplete), *self.absent)


class Analysis(NamedTuple):
    squares: Squares
    unit: float
    """Of the outcome, as the model met it."""
    terms: Sequence[Term]
    ss_type: int
    """With `terms`, as it was asked for."""
    levels: dict[int, Codes]
    """Of each factor between subjects, in each cell that has rows."""
    first_rows: Batch | None
    """Some rows, where there are covariates to check."""
    repeats: Repeats | None = None

    @property
    def sizes(self) -> dict[int, int]:
        return {j: len(set(codes.tolist())) for j, codes in self.levels.items()}

    @property
    def empty_cells(self) -> int:
        return math.prod(self.sizes.values()) - max(map(len, self.levels.values()), default=1)


def anova_result(table: Table, analysis: Analysis, origin: Provenance) -> AnovaResult:
    squares, repeats, factors = analysis.squares, analysis.repeats, factor_names(table)
    design, strata = squares.design, squares.strata.terms

    def name(term: Term) -> str:
        return ":".join(factors[j] for j in term)

    def crossed(terms: Sequence[Term]) -> list[Term]:
        return [tuple(sorted(term + within)) for term in terms for within in strata]

    hypotheses = [INTERCEPT, *range(design.first_term, len(design.hypotheses))]
    places = [(k, stratum) for k in hypotheses for stratum in range(len(strata))]
    of_terms = dict(zip(crossed([(), *design.terms]), places, strict=True))
    del of_terms[()]
    given = [term for term, _ in table.terms("given")]
    of_given = {
        ":".join(filter(None, [covariate, name(within)])): (INTERCEPT + 1 + k, stratum)
        for stratum, within in enumerate(strata)
        for k, covariate in enumerate(given)
    }
    places = [*of_terms.values(), *of_given.values()]
    found = effects(squares, places, origin["confidence_level"])
    rows = _effects(squares, found, places, analysis.unit * squares.unit)
    fitted = dict(zip(of_terms, rows, strict=False))
    terms = sorted([*fitted, *crossed(design.aliased + design.pooled)], key=lambda t: (len(t), t))
    parts = {name(term): fitted.get(term, NO_EFFECT) for term in terms}
    covariates = dict(zip(of_given, rows[len(fitted) :], strict=True))

    robust = squares.robust_p_values()
    tests = {name(term): float(robust[place]) for term, place in of_terms.items()}
    caveats = notes.changed_type(design.ss_type != analysis.ss_type, analysis.empty_cells)
    if repeats is not None and repeats.incomplete:
        everyone = design.units + len(repeats.incomplete) * (not repeats.kept)
        named = table.has("subject")
        caveats.insert(0, notes.incomplete(repeats.incomplete, everyone, repeats.kept, named))
    if repeats is not None and repeats.absent:
        caveats.append(notes.absent(repeats.absent))
    remarks = [
        *notes.left_out([*map(name, crossed(design.aliased))], [*map(name, design.pooled)]),
        *notes.undefined({name(term): row for term, row in fitted.items()}, covariates),
        *notes.reduced(
            [name(t) for t, whole in zip(design.terms, design.complete, strict=True) if not whole],
            parts,
        ),
        *notes.added([name(term) for term in terms if term not in analysis.terms]),
        *notes.unequal_variances(parts, tests),
        *notes.measurements(_many_numbers(table, analysis)),
        *notes.above_interval(rows),
        *notes.averaged(repeats.most_rows if repeats else 1),
        *[few_rows_note(f"the noise in {words.listing(table.names('y'))}")] * found.few_carry,
    ]
    origin["notes"] = (*origin["notes"], *caveats, *remarks)
    if repeats is not None and repeats.rows_lost:
        origin["n"] = table.n - repeats.rows_lost
        origin["n_dropped"] = table.n_dropped + repeats.rows_lost
    method = METHOD.format("I" * design.ss_type) + REPEATED * (len(strata) > 1)
    # No term explains more than all do. Chance can say so, where the others' estimates are below 0.
    share = max([clip(found.whole), *(part.share or 0.0 for part in parts.values())])
    interval = None if found.whole_limits is None else _interval(found.whole_limits.tolist())
    result = AnovaResult(
        share=share,
        raw=found.whole,
        unexplained=clip(1 - share - found.given),
        interval=interval and interval.holding(share),
        given_share=clip(found.given) if given else None,
        parts=parts,
        covariates=covariates,
        ss_type=design.ss_type,
        within=tuple(factors[j] for j in repeats.within) if repeats else (),
        n_subjects=design.units if repeats else None,
        incomplete_subjects=tuple(repeats.incomplete) if repeats else (),
        dropped_subjects=repeats.dropped if repeats else (),
        method=method + COMPLETED * bool(repeats and repeats.incomplete and repeats.kept),
        _kinds={name(term): _kind(term, terms) for term in terms},
        _is_orthogonal=not (design.imbalance or analysis.empty_cells),
        _caveats=tuple(caveats),
        **origin,
    )
    if analysis.first_rows is None or origin["confidence_level"] is None:
        return result
    suspected = group_codes.suspected_codes(group_codes.candidates(table), analysis.first_rows)
    return group_codes.with_codes_note(result, table, suspected)


def _kind(term: Term, terms: Sequence[Term]) -> str:
    if len(term) == 1:
        return MAIN_EFFECT
    return INTERACTION if all((factor,) in terms for factor in term) else NESTED


def _many_numbers(table: Table, analysis: Analysis) -> dict[str, int]:
    return {
        table.names("x")[j]: size
        for j, size in analysis.sizes.items()
        if size >= MANY_LEVELS
        and analysis.squares.design.imbalance
        and as_numbers(table.labels("x", j)) is not None
    }


def _effects(
    squares: Squares, found: Effects, places: Sequence[tuple[int, int]], unit: float
) -> list[Effect]:
    corrected, uncorrected = squares.p_values(squares.epsilon), squares.p_values(1.0)
    limits = np.full((len(places), 5, 2), np.nan) if found.limits is None else found.limits
    figures, rows = np.transpose(found[:6]).tolist(), []
    for place, sizes, bounds in zip(places, figures, limits.tolist(), strict=True):
        if not squares.df[place]:
            rows.append(NO_EFFECT)
            continue
        raw, (eta, partial, generalized, omega, partial_omega) = sizes[0], map(_known, sizes[1:])
        of_share, of_eta, of_partial, of_generalized, of_partial_omega = map(_interval, bounds)
        stratum, error_df = place[1], float(squares.error_df[place])
        has_epsilon = squares.strata.dimensions[stratum] > 1 and squares.error[stratum] > 0
        rows.append(
            Effect(
                share=clip(raw),
                raw=raw,
                interval=of_share,
                f=_known(squares.f[place]),
                df=(int(squares.df[place]), int(error_df) if error_df.is_integer() else error_df),
                epsilon=float(squares.epsilon[place]) if has_epsilon else None,
                p_value=_known(corrected[place]),
                uncorrected_p_value=_known(uncorrected[place]),
                sum_of_squares=_known(float(squares.squares[place]) * unit * unit),
                error_sum_of_squares=_known(float(squares.error[stratum]) * unit * unit),
                eta_squared=eta,
                eta_squared_interval=of_eta,
                partial_eta_squared=partial,
                partial_eta_squared_interval=of_partial,
                generalized_eta_squared=generalized,
                generalized_eta_squared_interval=of_generalized,
                omega_squared=omega,
                omega_squared_interval=of_eta,
                partial_omega_squared=partial_omega,
                partial_omega_squared_interval=of_partial_omega,
            )
        )
    return rows


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _interval(limits: Sequence[float]) -> Interval | None:
    return None if math.isnan(limits[0]) else Interval(*limits)
