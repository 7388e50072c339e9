"""The answer of `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.table import Table
from varshare.inference.design import SamplingDesign
from varshare.inference.interval import Interval
from varshare.models.linear.diagnostics import Check
from varshare.models.linear.regression import Regression
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart
from varshare.present.paper.description import Paper
from varshare.present.steps import share_text
from varshare.present.text import Verbatim
from varshare.results.base import Result, provenance
from varshare.results.fit.chart import curve_chart, curved_along, fit_chart
from varshare.results.fit.equation import Equation
from varshare.results.fit.new_rows import new_rows
from varshare.results.fit.notes import LEFT_OUT, fit_notes
from varshare.results.fit.tables import coefficient_grids, coefficient_limits, fit_paper
from varshare.results.fit.working import working
from varshare.results.group_codes import ALONG_NUMBERS
from varshare.results.notes import matched_sets_notes, topic
from varshare.results.r_squared import NOT_POINTS, correlation_sentence

METHOD = (
    "Least squares, with R² = 1 − Σ(y − fitted)² / Σ(y − ȳ)². The adjusted value divides each sum "
    "by what it would average on pure noise. The interval is for the share that this kind of fit "
    "explains in the population; it uses the sample's fourth moments, and so allows unequal "
    "variances and heavy tails."
)
CLUSTERED = " Whole clusters were left out, and the adjustment and the interval count clusters."
GIVEN = (
    "Least squares. The share is the rise in R² from the given columns alone, and its adjusted "
    "value takes out the noise that the added terms fit. The intervals invert a test that uses "
    "each {unit}'s influence, and so allow unequal variances and heavy tails."
)
WITHIN = " The within share's interval takes each {unit} as a draw."
ERRORS = " Standard errors are {kind}."
APPROXIMATE = " Several large categories were absorbed, so the leverages are approximate."
UNITS = {"block": "stretch of the series"}
ERROR_KINDS = {"row": "robust", "cluster": "clustered", "block": "series-robust"}
# With fewer, two standard errors fall well short of an interval.
FEW_DEGREES = 10
CLOCKS = {"date": "with dates in seconds since 1970", "time": "with times in seconds"}


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    """`share` is the textbook R². `interval` is for the population, and goes with `adjusted`.

    With given columns, those three are of what `x` adds, out of the total variance.
    """

    adjusted: float | None
    """R² less what chance alone would give. It can be negative."""
    leave_one_out: float | None
    """The R² of predicting each row, or cluster, from all the others."""
    r: float | None
    """The correlation, for a straight line in one numeric predictor."""
    degree: int
    coefficients: Mapping[str, float | None]
    """The intercept, then the lowest power first. None for a term that the others already fix."""
    standard_errors: Mapping[str, float | None]
    """Robust, or clustered. The slopes first, and no level of a category that has more than 12."""
    standard_error_df: int | None
    """The degrees of freedom of t for a coefficient over its standard error."""
    given_share: float | None
    """The R² of the given columns alone."""
    within_share: float | None
    """The R² of what is left by the given columns, or else by large categories in `x`."""
    within_adjusted: float | None
    within_interval: Interval | None
    ss_total: float
    ss_explained: float
    ss_residual: float
    uncentered: float
    """1 − Σ residual² / Σy², which some software calls R² when there is no intercept."""
    checks: Mapping[str, Check]
    _equation: Equation = field(compare=False)
    _degrees: tuple[float, float] | None = None
    """Those of the classical F test, where it holds."""
    _within_names: tuple[str, ...] = ()
    _unit: str = "row"
    """What the standard errors and `leave_one_out` take as a draw."""
    _given_labels: list[list[str]] | None = field(default=None, compare=False)
    """Only a pickle needs them, and there can be millions."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given_labels": self._labels_of_given()}

    def _labels_of_given(self) -> list[list[str]]:
        count = self._equation.curve.basis.given.categories
        return self._given_labels or [self._table.labels("given", j) for j in range(count)]

    def _covering(self, other: Any) -> dict[str, Any]:
        """A standard error is the larger of the two, on the fewer degrees of freedom."""
        others, degrees = (
            getattr(other, "standard_errors", {}),
            getattr(other, "standard_error_df", None),
        )
        changes = {
            "standard_errors": {
                name: None
                if error is None or others.get(name) is None
                else max(error, others[name])
                for name, error in self.standard_errors.items()
            },
            "standard_error_df": degrees
            and self.standard_error_df
            and min(degrees, self.standard_error_df),
            "_degrees": None,
        }
        if self._unit == "cluster":
            return changes
        # Any two walks seem to bend, and to change their spread.
        dropped = (LEFT_OUT,) if (degrees or 0) > 1 else (LEFT_OUT, ALONG_NUMBERS)
        notes = [note for note in self.notes if topic(note) not in dropped]
        notes += [note for note in getattr(other, "notes", ()) if topic(note) == LEFT_OUT]
        return changes | {
            "leave_one_out": other.leave_one_out if other else None,
            "checks": {name: replace(check, p_value=None) for name, check in self.checks.items()},
            "notes": tuple(notes),
            "_unit": "block",
        }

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
        rows, single = new_rows(self._table, self._equation, self._labels_of_given(), x)
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._equation.curve.at(rows)
        return values[0] if single else values

    def working(self) -> Verbatim:
        """The steps to R² with these numbers, as text."""
        return working(self._equation, self._table)

    def _chart(self) -> Chart:
        if (name := curved_along(self._table)) is None:
            return fit_chart(self._equation, self._sample(), self._axis)
        return curve_chart(self._equation, self._table, name, self._sample, self._axis)

    def _title(self) -> str:
        return self._equation.finding

    def _sentences(self) -> Sequence[str]:
        (y,), x = self._names("y"), self._names("x")
        left = f", and leaves {words.percent(self.unexplained)} unexplained" * (self.share >= 0)
        sentences = [f"{self._title()} (R² = {share_text(self.share)}){left}.", NOT_POINTS]
        if self.given_share is not None:
            sentences = [f"{self._title()}{left}."]
        if not self._equation.curve.basis.intercept:
            sentences.append(
                f"The comparison is still with the mean. Software that compares with 0 "
                f"instead reports {share_text(self.uncentered)} (uncentered)."
            )
        if self._equation.is_line:
            unit = CLOCKS.get(self.columns.get(x[0], ""))
            sentences.append(f"The line is {self._equation}{f', {unit}' if unit else ''}.")
            sentences += self._about_the_slope()
        if self.r is not None:
            sentences.append(correlation_sentence(self.r, x[0], y))
        if self.adjusted is not None:
            sentences.append(
                f"Adjusted for chance, the share is {self._estimate(self.adjusted, self.interval)}."
            )
        if self.leave_one_out is not None:
            unit = UNITS.get(self._unit, self._unit)
            sentences.append(
                f"Predicting each {unit} from the others gives {words.percent(self.leave_one_out)}"
                f"{', which is worse than the mean' * (self.leave_one_out < 0)}."
            )
        return sentences + self._within_sentences()

    def _about_the_slope(self) -> list[str]:
        name, error = next(iter(self.standard_errors.items()), ("", None))
        if error is None:
            return []
        said = f"The slope's {self._error_name} is {words.number(error)}"
        if self._has_few_degrees:
            low, high = map(words.number, coefficient_limits(self, name))
            said += f", so its {self._interval_heading} is {low} to {high}"
        return [f"{said}."]

    @property
    def _has_few_degrees(self) -> bool:
        return self._unit != "row" and (self.standard_error_df or FEW_DEGREES) < FEW_DEGREES

    @property
    def _error_name(self) -> str:
        few = f" ({self.standard_error_df} df)" * self._has_few_degrees
        return f"{ERROR_KINDS[self._unit]} standard error{few}"

    def _within_sentences(self) -> list[str]:
        if self.within_share is None:
            return []
        names, fit = list(self._within_names), self._equation
        others = [[n for n in each if n not in names] for each in (fit.x, fit.leading)]
        sentence = (
            f"Of what {words.listing(names)} {'leaves' if len(names) == 1 else 'leave'}, "
            f"{words.explains(*others)} {words.percent(self.within_share)} (within R² = "
            f"{share_text(self.within_share)})"
        )
        if self.within_adjusted is not None:
            limits = words.with_interval(self.within_interval, self.confidence_level)
            adjusted = words.percent(self.within_adjusted, self.within_interval)
            sentence += f", or {adjusted} adjusted for chance{limits}"
        return [f"{sentence}."]

    def _paper(self) -> Paper:
        return fit_paper(
            self, self._equation, self._degrees, self._within_names, ERROR_KINDS[self._unit]
        )

    def _grids(self) -> Sequence[Grid]:
        return coefficient_grids(self._equation, self.standard_errors, self._error_name)


def _base_names(table: Table, fit: Regression) -> tuple[str, ...]:
    if fit.within is None:
        return ()
    categories = table.names("x", "group")
    return tuple(
        [t for t, _ in table.terms("given")]
        or (categories[j] for j in sorted(fit.solution.layout.base))
    )


def _method(table: Table, fit: Regression) -> str:
    design, within = SamplingDesign.of(table), fit.within
    unit = design.unit
    categories = table.names("given", "group") + table.names("x", "group")
    if within is not None and within.base.subjects and design.independent_rows:
        unit = f"level of {categories[within.base.subjects[0]]}"
    elif within is not None and (sets := within.base.sets) and sets.are_units:
        unit = f"level of {categories[sets.category]}"
    method = GIVEN.format(unit=unit)
    if not table.has("given"):
        method = METHOD + CLUSTERED * design.clustered
        method += APPROXIMATE * (fit.solution.absorption is not None and fit.left_out)
        method += WITHIN.format(unit=unit) * (within is not None and within.interval is not None)
    kind = "cluster-robust (CR1)" if design.clustered else "robust to unequal variances (HC1)"
    return method + ERRORS.format(kind=kind) * (fit.errors is not None)


def fit_result(table: Table, fit: Regression, intercept: bool, level: float | None) -> FitResult:
    equation = Equation.of(table, fit, intercept)
    findings = fit.diagnostics._asdict() if fit.diagnostics else {}
    notes = fit_notes(table, fit, equation.terms.redundant)
    notes += matched_sets_notes(table, fit.within.base.sets if fit.within and level else None)
    is_classical = intercept and not any(map(table.has, ("weights", "cluster", "strata")))
    within, given = fit.within, equation.given
    model_df = within.added_rank if within and given else fit.shares.model_df
    return FitResult(
        share=equation.share,
        unexplained=fit.unexplained,
        interval=fit.interval,
        adjusted=fit.adjusted,
        leave_one_out=fit.leave_one_out,
        r=equation.r,
        degree=fit.degree,
        coefficients=equation.terms.values,
        standard_errors={} if level is None else equation.terms.errors,
        standard_error_df=fit.errors.df if fit.errors else None,
        given_share=given.share if given else None,
        within_share=within.r_squared if within else None,
        within_adjusted=within.adjusted if within else None,
        within_interval=within.interval if within else None,
        ss_total=equation.ss_total,
        ss_explained=equation.ss_explained,
        ss_residual=equation.ss_residual,
        uncentered=fit.uncentered,
        checks={name: finding.check for name, finding in findings.items()},
        method=_method(table, fit),
        _within_names=_base_names(table, fit),
        _unit=SamplingDesign.of(table).unit,
        _equation=equation,
        _degrees=(model_df, fit.shares.residual_df) if is_classical else None,
        **provenance("fit", table, notes, level, degree=fit.degree, intercept=intercept),
    )
