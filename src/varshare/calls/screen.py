"""The same question for thousands of outcomes."""

from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common import refusals
from varshare.calls.common.factors import Factors, open_factors
from varshare.calls.common.formula.decorator import with_formula
from varshare.calls.common.opener import open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.data.batch import Batch
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.interval import Interval
from varshare.models.screening.by_groups import ByGroups
from varshare.models.screening.by_linear import ByLinear
from varshare.models.screening.figures import Obstacle, OutcomeFigures, q_values
from varshare.models.screening.order import serial_outcome
from varshare.models.screening.patterns import FEWEST_ROWS
from varshare.models.screening.runs import OutcomeModel, screen_outcomes
from varshare.notes import serious
from varshare.present import words
from varshare.results import groups
from varshare.results.base import Part, provenance
from varshare.results.components import RESIDUAL
from varshare.results.notes import notes_on
from varshare.results.screen import ScreenResult

METHODS = {
    "groups": groups.METHOD,
    "linear": "For each outcome, the adjusted R² of a least-squares fit and its F test, with an "
    "interval from inverting a test that allows unequal variances and heavy tails.",
    "components": "For each outcome, variance components by restricted maximum likelihood (REML), "
    "and the F test that no factor or fixed term explains anything.",
}
Q_METHOD = " The q-values are Benjamini and Hochberg's."
REASONS = {
    Obstacle.CONSTANT: "are constant",
    Obstacle.TOO_FEW: "have too few values for these predictors",
    Obstacle.ALL_GIVEN: "are wholly explained by the given or fixed columns",
    Obstacle.NOT_CONVERGED: "have a fit that did not converge",
}


@with_formula(None, terms_in=["given"])
@segmented
def screen(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    *,
    design: Literal["groups", "linear", "components"] | None = None,
    fixed: Any = None,
    given: Any = None,
    weights: Any = None,
    counts: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> ScreenResult:
    """How much of the variance in each of many outcomes does `x` explain?

    Each share lies from 0 to 1, and is NaN for an outcome that is constant or has too few values.
    A missing value costs only its own outcome a row. `y` is a matrix with one column per outcome,
    a list of column names, or a pattern such as `"gene_*"`.

    Each outcome gets what the single call of the `design` would give:

    - `"groups"`: the share of `groups`. The default where every `x` is categorical.
    - `"linear"`: the `adjusted` share of `fit`. The default otherwise.
    - `"components"`: the share and the parts of `components`, with its `fixed` and `given`, on
      the observed scale. The default with `fixed`.

    `weights` are survey weights, and `counts` say how often each row occurred.
    `confidence_level=None` skips the intervals.

    >>> import varshare as vs
    >>> genes = {"a": [1, 2, 3, 7, 8, 9], "b": [5, 1, 3, 2, 6, 4], "tissue": list("pppqqq")}
    >>> vs.screen(genes, ["a", "b"], "tissue").share.round(2).tolist()
    [0.91, 0.0]
    """
    design = design or (None if fixed is None else "components")
    _check_options(design, given, fixed, weights)
    outcome, factors = Role(y, "number", many=True, missing="keep"), None
    if design == "components":
        columns = {"given": given, "fixed": fixed, "counts": counts}
        factors = open_factors(data, outcome, x, reading, confidence_level, **columns)
        table = factors.table
    else:
        roles = {"y": outcome, "x": Role(x, "group" if design == "groups" else "either", many=True)}
        table = open_call(data, roles, reading, confidence_level, weights=weights, counts=counts)
    chosen = design or ("linear" if table.names("x", "number") else "groups")
    batch = (factors or table).collect()
    refusals.require_rows(table, FEWEST_ROWS)
    outcomes = batch.matrix("y")
    predictors = replace(batch, numbers={r: v for r, v in batch.numbers.items() if r != "y"})
    model: OutcomeModel
    notes: list[str] = []
    if factors is not None:
        model, notes = _by_components(factors, predictors, confidence_level)
    elif chosen == "linear":
        model = ByLinear(predictors, confidence_level)
    else:
        model = ByGroups(predictors, confidence_level)
        refusals.require_groups(table, model.groups.size, has_repeats=model.groups.size < table.n)
    figures = screen_outcomes(model, outcomes, batch.units["y"])
    fine = figures.obstacle == Obstacle.NONE
    if not fine.any():
        raise _nothing_to_screen(table, figures, outcomes)

    if factors is None and counts is None:
        serial = serial_outcome(outcomes, predictors, np.flatnonzero(fine), chosen == "groups")
        notes += [] if serial is None else [_serial_note(table.names("y")[serial], chosen)]

    measured = (figures.p_value, figures.share, figures.raw, figures.limits)
    p_value, share, raw, limits = (np.where(fine, each, np.nan) for each in measured)
    total, *parts = (
        Part(share=kept, raw=each, interval=Interval(*ends) if len(ends) else None)
        for kept, each, ends in zip(share.clip(0, 1), raw, limits.swapaxes(0, 1), strict=True)
    )
    notes, nested = notes + _notes(table, figures), factors.arguments if factors else {}
    names = [*(term.name for term in factors.fixed), *factors.names, RESIDUAL] if factors else []
    marginal = parts.pop() if len(parts) > len(names) else None
    return ScreenResult(
        names=tuple(table.names("y")),
        share=total.share,
        unexplained=1 - share[0].clip(0, 1),
        raw=raw[0],
        interval=total.interval,
        p_value=p_value,
        q_value=q_values(p_value),
        n_used=figures.rows.astype(np.int64),
        parts=dict(zip(names, parts, strict=True)),
        marginal=marginal.share if marginal else None,
        marginal_interval=marginal.interval if marginal else None,
        design=chosen,
        method=METHODS[chosen] + Q_METHOD,
        **provenance("screen", table, notes, confidence_level, design=design, **nested),
    )


def _check_options(design: str | None, given: Any, fixed: Any, weights: Any) -> None:
    if design not in (None, *METHODS):
        raise VarshareError(
            f"The design is {design!r}. Choose {', '.join(map(repr, METHODS))}, or leave it out."
        )
    if given is not None and design != "components":
        raise VarshareError(
            f"Columns can be accounted for first only with {option('design', 'components')}. "
            "Choose that design, or add them to x."
        )
    if fixed is not None and design != "components":
        raise VarshareError(
            f"Fixed terms need {option('design', 'components')}. "
            "Choose that design, or add them to x."
        )
    if weights is not None and design == "components":
        raise VarshareError(
            "The components design takes no survey weights. Leave them out, or use "
            f"{option('design', 'groups')}."
        )


def _by_components(
    factors: Factors, predictors: Batch, level: float | None
) -> tuple[OutcomeModel, list[str]]:
    # The other designs start sooner without SciPy's sparse matrices.
    from varshare.calls.common.mixed_terms import fixed_effects
    from varshare.calls.common.random_effects import checked_design
    from varshare.models.screening.by_components import ByComponents

    notes: list[str] = []

    def design_of(rows: Batch) -> Any:
        basis, terms, remarks = fixed_effects(factors, rows)
        notes.extend(remarks if rows is predictors else ())
        return checked_design(factors.names, factors.of(rows), basis, rows.counts), terms

    return ByComponents(predictors, design_of, level), notes


def _nothing_to_screen(table: Table, figures: OutcomeFigures, outcomes: Floats) -> VarshareError:
    name, rows = table.names("y")[0], int(figures.rows[0])
    if figures.obstacle[0] == Obstacle.CONSTANT:
        cause = str(refusals.constant_outcome(name, np.fmax.reduce(outcomes[:, 0]), rows))
    else:
        cause = (
            f"{name!r}, with a value in {words.count(rows, 'row')}, is among the outcomes that "
            f"{REASONS[figures.obstacle[0]]}. Add rows, or use fewer predictors."
        )
    return VarshareError(("No outcome has a share. " if len(figures.rows) > 1 else "") + cause)


def _serial_note(name: str, design: str) -> str:
    single = "groups" if design == "groups" else "fit"
    return serious(
        f"The residuals of {name}, and perhaps of other outcomes, are serially dependent from row "
        "to row. A screen takes the rows as independent, so its intervals are then too narrow and "
        f"its p-values too small. Check what it finds with {single}."
    )


def _notes(table: Table, figures: OutcomeFigures) -> list[str]:
    fine = figures.obstacle == Obstacle.NONE
    remarks = {
        **{
            f"Outcomes that {reason} get no share": figures.obstacle == obstacle
            for obstacle, reason in REASONS.items()
        },
        "Outcomes with missing values use the rows that they have": fine & (figures.rows < table.n),
        "Outcomes whose F test is undefined get no p-value": fine & np.isnan(figures.p_value),
        "A few rows carry most of the variance in these outcomes, so check them for mistakes": (
            fine & figures.few_rows_carry
        ),
    }
    return notes_on(table.names("y"), remarks)
