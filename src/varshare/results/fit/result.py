"""The answer of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.table import Table
from varshare.inference.design import SamplingDesign
from varshare.models.linear.diagnostics import Check
from varshare.models.linear.regression import Regression
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart
from varshare.present.paper import apa
from varshare.present.paper.description import Paper
from varshare.present.paper.description import Table as PaperTable
from varshare.present.steps import share_text
from varshare.present.text import Verbatim
from varshare.results.base import Result, provenance
from varshare.results.fit.chart import fit_chart
from varshare.results.fit.equation import Equation
from varshare.results.fit.new_rows import new_rows
from varshare.results.fit.notes import fit_notes
from varshare.results.fit.working import working
from varshare.results.r_squared import NOT_POINTS, correlation_sentence, line_paper

METHOD = (
    "Least squares, with R² = 1 − Σ(y − fitted)² / Σ(y − ȳ)². The adjusted value divides each sum "
    "by what it would average on pure noise. The interval is for the share that this kind of fit "
    "explains in the population; it uses the sample's fourth moments, and so allows unequal "
    "variances and heavy tails."
)
CLUSTERED = " Whole clusters were left out, and the adjustment and the interval count clusters."
MOST_COEFFICIENTS_SHOWN = 20
CLOCKS = {"date": "with dates in seconds since 1970", "time": "with times in seconds"}


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    """`share` is the textbook R². `interval` is for the population, and goes with `adjusted`."""

    adjusted: float | None
    """R² less what chance alone would give. It can be negative."""
    leave_one_out: float | None
    """The R² of predicting each row, or cluster, from all the others."""
    r: float | None
    """The correlation, for a straight line in one numeric predictor."""
    degree: int
    coefficients: Mapping[str, float | None]
    """The intercept, then the lowest power first. None for a term that the others already fix."""
    ss_total: float
    ss_explained: float
    ss_residual: float
    uncentered: float
    """1 − Σ residual² / Σy², which some software calls R² when there is no intercept."""
    checks: Mapping[str, Check]
    _equation: Equation = field(compare=False)
    _degrees: tuple[float, float] | None = None
    """Those of the classical F test, where it holds."""

    @property
    def residuals(self) -> Floats:
        """The outcome less the fitted value, for each row used. The rows are read again."""
        rows = self._table.collect()
        return 0.0 - self._equation.curve.at(rows, less=rows.column("y"))

    def predict(self, x: Any = None) -> Any:
        """The fitted values at `x`, or at the rows used. A missing predictor gives NaN.

        `x` is a table or path with the predictors' names, or their values: one number, a list, or
        one column per predictor.
        """
        if x is None:
            return self._equation.curve.at(self._table.collect())
        rows, single = new_rows(self._table, self._equation, x)
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._equation.curve.at(rows)
        return values[0] if single else values

    def working(self) -> Verbatim:
        """The steps to R² with these numbers, as text."""
        return working(self._equation, self._table)

    def _chart(self) -> Chart:
        return fit_chart(self._equation, self._sample(), self._axis)

    def _title(self) -> str:
        return self._equation.finding

    def _sentences(self) -> Sequence[str]:
        (y,), x = self._names("y"), self._names("x")
        left = f", and leaves {words.percent(self.unexplained)} unexplained" * (self.share >= 0)
        sentences = [f"{self._title()} (R² = {share_text(self.share)}){left}.", NOT_POINTS]
        if not self._equation.curve.basis.intercept:
            sentences.append(
                f"The comparison is still with the mean. Software that compares with 0 "
                f"instead reports {share_text(self.uncentered)} (uncentered)."
            )
        if self._equation.is_line:
            unit = CLOCKS.get(self.columns.get(x[0], ""))
            sentences.append(f"The line is {self._equation}{f', {unit}' if unit else ''}.")
        if self.r is not None:
            sentences.append(correlation_sentence(self.r, x[0], y))
        if self.adjusted is not None:
            sentences.append(
                f"Adjusted for chance, the share is {words.percent(self.adjusted)}"
                f"{self._with_interval()}."
            )
        if self.leave_one_out is not None:
            unit = SamplingDesign.of(self._table).unit
            sentences.append(
                f"Predicting each {unit} from the others gives {words.percent(self.leave_one_out)}"
                f"{', which is worse than the mean' * (self.leave_one_out < 0)}."
            )
        return sentences

    def _paper(self) -> Paper:
        fit = self._equation
        finding = f"A {fit.shape} in {apa.listing(fit.x)}"
        if self.share < 0:
            finding += f" predicted {fit.y} worse than its mean did"
        else:
            finding += f" explained {words.percent(self.share)} of the variance in {fit.y}"
        shares = self.share, self.unexplained, self.adjusted
        paper = line_paper(finding, shares, self.interval, None if self._caveats else self._degrees)
        rows = [[name, apa.number(value)] for name, value in self.coefficients.items()]
        note = (apa.B, " = unstandardized coefficient.")
        table = PaperTable(f"Regression Coefficients for {fit.y}", ["Term", apa.B], rows, note)
        return replace(paper, tables=[table])

    def _grids(self) -> Sequence[Grid]:
        if self._equation.is_line:
            return []
        shown = islice(self.coefficients.items(), MOST_COEFFICIENTS_SHOWN)
        digits = 6 if self.degree == 1 else 10
        rows = [[name, words.number(value, digits)] for name, value in shown]
        if more := len(self.coefficients) - len(rows):
            rows.append([f"and {more:,} more", ""])
        return [Grid(["term", "coefficient"], rows)]


def fit_result(
    table: Table, fit: Regression, equation: Equation, intercept: bool, level: float | None
) -> FitResult:
    findings = fit.diagnostics._asdict() if fit.diagnostics else {}
    notes = fit_notes(table, fit, equation.redundant)
    is_classical = intercept and not any(map(table.has, ("weights", "cluster", "strata")))
    return FitResult(
        share=fit.r_squared,
        unexplained=fit.unexplained,
        interval=fit.interval,
        adjusted=fit.adjusted,
        leave_one_out=fit.leave_one_out,
        r=equation.r,
        degree=fit.degree,
        coefficients=equation.coefficients,
        ss_total=equation.ss_total,
        ss_explained=equation.ss_explained,
        ss_residual=equation.ss_residual,
        uncentered=fit.uncentered,
        checks={name: finding.check for name, finding in findings.items()},
        method=METHOD + CLUSTERED * SamplingDesign.of(table).clustered,
        _equation=equation,
        _degrees=(fit.shares.model_df, fit.shares.residual_df) if is_classical else None,
        **provenance("fit", table, notes, level, degree=fit.degree, intercept=intercept),
    )
