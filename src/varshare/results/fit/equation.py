"""A fitted curve under the user's names."""

import math
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.data.levels import in_label_order
from varshare.data.table import Table
from varshare.models.linear.curve import Curve
from varshare.models.linear.regression import Regression
from varshare.present import words

CURVE_POINTS = 200
# An intercept this small beside the outcome is rounding, and is not written in the equation.
ROUNDING = 1e-14
SHAPES = {1: "straight line", 2: "quadratic", 3: "cubic", 4: "quartic", 5: "quintic"}


def shape_name(degree: int) -> str:
    return SHAPES.get(degree, f"polynomial of degree {degree}")


class Equation(NamedTuple):
    """A fit as its sentences, chart, working and predictions need it."""

    y: str
    x: list[str]
    degree: int
    curve: Curve
    labels: list[list[str]]
    """For each category, by code."""
    coefficients: dict[str, float | None]
    redundant: list[str]
    """The terms that added nothing."""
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
        labels = [table.labels("x", j) for j in range(len(fit.curve.effects))]
        coefficients, redundant = _coefficients(table, fit, labels, intercept)
        is_line = intercept and fit.degree == 1 and len(coefficients) == 2 and not labels
        return Equation(
            y=table.names("y")[0],
            x=[term for term, _ in table.terms("x")],
            degree=fit.degree,
            curve=fit.curve,
            labels=labels,
            coefficients=coefficients,
            redundant=redundant,
            mean=solution.mean,
            weight=solution.weight,
            share=fit.r_squared,
            unexplained=fit.unexplained,
            ss_total=float(solution.total[0]) * unit * unit,
            ss_explained=fit.r_squared * float(solution.total[0]) * unit * unit,
            ss_residual=float(solution.residual[0]) * unit * unit,
            r=math.copysign(math.sqrt(fit.r_squared), solution.effects[0, 0]) if is_line else None,
        )

    @property
    def is_simple(self) -> bool:
        """Whether there is one predictor, and it is numeric."""
        return (
            len(self.curve.slopes) == self.curve.basis.degree
            and len(self.x) == 1
            and not self.labels
        )

    @property
    def is_line(self) -> bool:
        return self.is_simple and self.degree == 1

    @property
    def shape(self) -> str:
        shape = shape_name(self.degree) if self.is_simple or self.degree > 1 else "linear fit"
        return shape if self.curve.basis.intercept else f"{shape} through the origin"

    @property
    def finding(self) -> str:
        fit = f"A {self.shape} in {words.predictors(self.x, ())}"
        if self.share < 0:
            return f"{fit} predicts {self.y} worse than always guessing the mean"
        return f"{fit} explains {words.percent(self.share)} of the variance in {self.y}"

    def __str__(self) -> str:
        """For example 'score = 0.6 × hours + 2', with the highest power first."""
        terms, size = [], abs(self.mean) + math.sqrt(self.ss_total / self.weight)
        for index, (name, value) in enumerate(self.coefficients.items()):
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


def _coefficients(
    table: Table, fit: Regression, labels: list[list[str]], intercept: bool
) -> tuple[dict[str, float | None], list[str]]:
    """The intercept first, then the lowest power first; and the terms that added nothing.

    A level is measured from its category's first label. Without an intercept, the first category
    keeps all its levels in the intercept's place.
    """
    numbers, curve, coding = table.names("x", "number"), fit.curve, fit.solution.gram.coding
    kept = fit.solution.whitening.diagonal()
    with np.errstate(over="ignore", invalid="ignore"):
        wide_constant, wide_powers = curve.in_powers()
        constant, powers = float(wide_constant), wide_powers.astype(np.float64).tolist()
    used = kept[coding.width :].reshape(curve.basis.degree, -1).tolist()
    terms: list[tuple[str, float | None]] = [
        (f"{name}^{power + 1}" if power else name, value if fitted else None)
        for power in range(fit.degree)
        for name, value, fitted in zip(numbers, powers[power], used[power], strict=True)
    ]
    redundant = [name for name, value in terms if value is None]
    if labels:
        categories, names = [], table.names("x", "group")
        for name, effect, known, block in zip(
            names, curve.effects, labels, coding.blocks, strict=True
        ):
            codes = in_label_order(np.flatnonzero(~np.isnan(effect)).tolist(), known)
            constant += float(effect[codes[0]])
            gaps = (effect[codes] - effect[codes[0]]).tolist()
            categories.append(
                [(f"{name}[{known[c]}]", g) for c, g in zip(codes, gaps, strict=True)]
            )
            if len(codes) == 1 or not kept[block].all():
                redundant.append(name if len(codes) == 1 else f"some levels of {name}")
        levels = [category[1:] for category in categories]
        if not intercept:
            levels[0] = [(name, constant + gap) for name, gap in categories[0]]
        linear, higher = iter(terms[: len(numbers)]), terms[len(numbers) :]
        terms, later = [], iter(levels)
        for field in (field for field in table.fields if field.role == "x"):
            terms += next(later) if field.kind == "group" else [next(linear) for _ in field.names]
        terms += higher
    named: dict[str, float | None] = {"intercept": constant} if intercept else {}
    for name, value in terms:
        while name in named:
            name += "'"
        named[name] = value
    return named, redundant
