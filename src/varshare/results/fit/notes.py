"""What a reader should know before quoting a fit."""

from collections.abc import Sequence

from varshare.data.table import Table
from varshare.inference.design import SamplingDesign
from varshare.models.linear.diagnostics import Diagnostics
from varshare.models.linear.regression import Regression
from varshare.notes import Note, aside, serious
from varshare.present import words
from varshare.results.group_codes import ALONG_NUMBERS
from varshare.results.notes import few_rows_note
from varshare.summaries.extreme_row import ExtremeRow

# Of what is left. A slighter bend would shorten the typical miss by less than 1%.
WORTH_A_CURVE = 0.02
LEFT_OUT = "left out"
"""The topic of the notes on why there is no leave-one-out value."""


def fit_notes(table: Table, fit: Regression, redundant: Sequence[str]) -> list[str]:
    notes = []
    if redundant and table.has("given"):
        notes.append(
            "The given columns and the other terms already account for "
            f"{words.listing(redundant)}, as they do for anything that never varies within a given "
            "level. The share is unaffected, but what is accounted for has no effect of its own."
        )
    elif redundant:
        notes.append(
            "The predictors are collinear: the other terms already account for "
            f"{words.listing(redundant)}. R² is unaffected, but the coefficients are one choice "
            "among many that fit as well."
        )
    if (absorption := fit.solution.absorption) and not absorption.is_rank_exact:
        notes.append(
            aside(
                "The categories repeat one another in too many ways to count. Their degrees of "
                "freedom are overstated, so the standard errors run a little high and the adjusted "
                "shares a little low."
            )
        )
    if fit.diagnostics is not None:
        notes += _alarms(table, fit.diagnostics, fit)
    said = fit.diagnostics is not None and fit.diagnostics.dominant_point.check.flagged
    if fit.interval is not None and fit.shares.few_rows_carry and not said:
        notes.append(few_rows_note(f"the variance in {table.names('y')[0]}"))
    return notes + _undefined(table, fit)


def _alarms(table: Table, diagnostics: Diagnostics, fit: Regression) -> list[str]:
    (curvature, spread, point), notes = diagnostics, list[str]()
    if curvature.check.flagged and curvature.part >= WORTH_A_CURVE:
        shape, way_out = "a curve", "ladder, or explain"
        if fit.degree > 1:
            shape, way_out = "a curve of higher degree", "explain"
        elif table.has("given"):
            way_out = "a higher degree, or explain"
        bend = (
            f"The points bend, and {shape} would follow them better: it could take up "
            f"{words.percent(min(curvature.part, 1.0))} of what is left. Try {way_out}."
        )
        notes.append(Note(bend, topic=ALONG_NUMBERS))
    # The spread of a yes or no follows from its mean, and cannot be equal.
    if spread.check.flagged and not fit.is_yes_no:
        x = table.names("x")
        unequal = (
            f"The spread of {table.names('y')[0]} around the fit is unequal: it changes with "
            f"{x[0] if len(x) == 1 else 'the predictors'}. R² averages over that, so some "
            "predictions miss by more than it suggests and others by less."
        )
        notes.append(aside(unequal, ALONG_NUMBERS))
    if point.check.flagged and point.outlier is not None:
        notes.append(
            serious(
                f"One point dominates: leaving out the outlier {_located(table, point.outlier)} "
                f"would remove {words.percent(point.part)} of what is unexplained. Check it for a "
                "mistake."
            )
        )
    if point.lever is not None:
        notes.append(
            serious(
                f"One point dominates: the row {_located(table, point.lever)} lies so far from the "
                f"others in {words.listing(table.names('x', 'number'))} that its leverage alone "
                "sets the slope. R² says little about the other rows."
            )
        )
    return notes


def _located(table: Table, row: ExtremeRow) -> str:
    values = [(table.names("y")[0], row.y)]
    if row.x is not None:
        values.insert(0, (table.names("x", "number")[0], row.x))
    return "at " + ", ".join(f"{name} = {value:.10g}" for name, value in values)


def _undefined(table: Table, fit: Regression) -> list[str]:
    if table.n <= fit.solution.rank:
        return [
            serious(
                f"With {words.count(fit.solution.rank, 'coefficient')} for "
                f"{words.count(table.n, 'row')}, the fit passes through every point whatever the "
                "data, so its R² of 1 means nothing. The adjusted and leave-one-out values and the "
                "interval are undefined."
            )
        ]
    unit, notes = SamplingDesign.of(table).unit, []
    if fit.within is not None and fit.within.adjusted is None:
        notes.append(
            f"Too few {unit}s or subjects show the predictors varying within levels to tell their "
            "effects from chance, so the adjusted within share and its interval are undefined."
        )
    if fit.adjusted is None and not table.has("given"):
        notes.append(
            f"The fit can match the mean of every {unit}, so its effects cannot be told from "
            "chance, and the adjusted value and the interval are undefined."
            + " The slopes and the within share are unaffected."
            * (fit.within is not None)
        )
    if fit.too_large_to_leave_out:
        notes.append(
            aside(
                "There are too many clusters and terms to leave each cluster out in turn.", LEFT_OUT
            )
        )
    elif fit.left_out and fit.leave_one_out is None:
        notes.append(
            aside(
                f"Some {unit} sets a coefficient by itself and cannot be predicted from the "
                "others, so the leave-one-out value is undefined.",
                LEFT_OUT,
            )
        )
    return notes
