"""A fitted curve under the user's names."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.models.linear.curve import Curve
from varshare.models.linear.importance import importance
from varshare.models.linear.regression import Regression
from varshare.present import words
from varshare.results.fit.coefficients import Coefficients, coefficients_of

CURVE_POINTS = 200
# An intercept this small beside the outcome is rounding, and is not written in the equation.
ROUNDING = 1e-14
TREND = "a straight trend in "
SHAPES = {1: "straight line", 2: "quadratic", 3: "cubic", 4: "quartic", 5: "quintic"}


def shape_name(degree: int) -> str:
    return SHAPES.get(degree, f"polynomial of degree {degree}")


class GivenFit(NamedTuple):
    """The given columns, fitted by themselves."""

    names: list[str]
    curve: Curve
    share: float
    ss_residual: float


class Equation(NamedTuple):
    """A fit as its sentences, chart, working and predictions need it."""

    y: str
    x: list[str]
    degree: int
    curve: Curve
    labels: list[list[str]]
    """For each category in x, by code."""
    terms: Coefficients
    leading: list[str]
    """Of more predictors than a sentence can name, those that matter, the most first."""
    given: GivenFit | None
    mean: float
    weight: float
    """The sum of the case weights."""
    share: float
    unexplained: float
    ss_total: float
    ss_explained: float
    ss_residual: float
    r: float | None

    @staticmethod
    def of(table: Table, fit: Regression, intercept: bool) -> "Equation":
        solution, unit = fit.solution, float(fit.solution.outcome_unit[0])
        labels = [table.labels("x", j) for j in range(len(table.names("x", "group")))]
        terms, total = coefficients_of(table, fit, labels, intercept), float(solution.total[0])
        share, given = fit.r_squared, None
        if fit.within is not None and table.has("given"):
            share, left = fit.within.added_squares / total, fit.within.base_squares
            curve, read_as = Curve.of(fit.within.base.solution), table.read_as()
            given = GivenFit(
                [TREND * (read_as.get(term) == "date") + term for term, _ in table.terms("given")],
                curve,
                max(1 - left / total, 0.0),
                left * unit * unit,
            )
        is_line = intercept and not given and len(terms.values) == 2 and not labels
        return Equation(
            y=table.names("y")[0],
            x=[term for term, _ in table.terms("x")],
            degree=fit.degree,
            curve=fit.curve,
            labels=labels,
            terms=terms,
            leading=_leading(table, fit),
            given=given,
            mean=solution.mean,
            weight=solution.weight,
            share=share,
            unexplained=fit.unexplained,
            ss_total=total * unit * unit,
            ss_explained=share * total * unit * unit,
            ss_residual=float(solution.residual[0]) * unit * unit,
            r=math.copysign(math.sqrt(fit.r_squared), solution.effects[0, 0]) if is_line else None,
        )

    @property
    def is_simple(self) -> bool:
        """Whether there is one predictor, which is numeric, and nothing given."""
        return self._has_one_number and not self.given

    @property
    def _has_one_number(self) -> bool:
        basis = self.curve.basis
        return len(self.curve.slopes) - basis.given.numbers == basis.degree and not self.labels

    @property
    def is_line(self) -> bool:
        return self.is_simple and self.degree == 1

    @property
    def shape(self) -> str:
        shape = shape_name(self.degree) if self._has_one_number or self.degree > 1 else "linear fit"
        return shape if self.curve.basis.intercept else f"{shape} through the origin"

    @property
    def finding(self) -> str:
        fit = f"A {self.shape} in {words.predictors(self.x, self.leading)}"
        if self.given is not None:
            return (
                f"{fit} explains {words.percent(self.share)} of the total variance in {self.y}, "
                f"beyond the {words.percent(self.given.share)} of {words.listing(self.given.names)}"
            )
        if self.share < 0:
            return f"{fit} predicts {self.y} worse than always guessing the mean"
        return f"{fit} explains {words.percent(self.share)} of the variance in {self.y}"

    def __str__(self) -> str:
        """For example 'score = 0.6 × hours + 2', with the highest power first."""
        terms, size = [], abs(self.mean) + math.sqrt(self.ss_total / self.weight)
        for index, (name, value) in enumerate(self.terms.values.items()):
            is_constant = index == 0 and self.curve.basis.intercept
            if value is None or (is_constant and abs(value) < ROUNDING * size < math.inf):
                continue
            value *= is_constant or self.r != 0
            term = f"{'−' if value < 0 else '+'} {abs(value):.6g}"
            terms.append(term if is_constant else f"{term} × {name}")
        text = " ".join(reversed(terms))
        return f"{self.y} = {'−' * text.startswith('−')}{text[2:]}"

    def traced(self, low: float, high: float) -> tuple[Floats, Floats]:
        """Points along a fit in one numeric predictor."""
        x = np.linspace(low, high, CURVE_POINTS)
        return x, self.curve.at(Batch(len(x), {"x": [x]}, {}, {}, {}))


def _leading(table: Table, fit: Regression) -> list[str]:
    if len(terms := table.terms("x")) <= words.MOST_NAMES:
        return []
    names = table.names("x", "number") + table.names("x", "group")
    parts = dict(
        zip(names, np.concatenate(importance(fit.solution, table.n)).tolist(), strict=True)
    )
    if table.recipe:
        parts = {term: sum(map(parts.__getitem__, columns)) for term, columns in terms}
    return [term for term in sorted(parts, key=parts.__getitem__, reverse=True) if parts[term] > 0]
