"""The answer of `plan`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from varshare.inference.planning import Study
from varshare.present import words
from varshare.present.charts.description import Axis, Chart, Layer, Line, Panel, Rule
from varshare.present.paper import apa
from varshare.present.paper.description import Paper, Statistic, Symbol
from varshare.results.base import Result

FOR_POWER = (
    "The fewest rows at which the F test of a linear model has the power, from the noncentral F "
    "distribution with Cohen's noncentrality, n·R² / (1 − R²)."
)
FOR_WIDTH = (
    "The fewest rows at which the interval for a linear model's share is no wider than was asked, "
    "for a sample that has the assumed share and the moments of normal rows."
)
# The chart runs from this part of the rows to as many times them.
CHART_REACH, CHART_POINTS = 3, 60


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanResult(Result):
    """`n` is the rows needed. `share` is the one assumed, and `interval` what they would give."""

    n: int
    predictors: int
    f_squared: float
    """Cohen's effect size, share / (1 − share)."""
    alpha: float
    power: float
    """Of the F test on `n` rows, where the predictors' values are fixed."""
    width: float | None
    """Of `interval`."""
    n_sampled: int
    """The rows needed where the predictors are sampled from a normal population, and not fixed."""

    @property
    def _goal(self) -> tuple[bool, float]:
        """Whether it is a power or a width, and its value."""
        asked = self._origin.arguments
        return asked["power"] is not None, float(asked["power"] or asked["width"])

    def _title(self) -> str:
        (is_power, goal), rows = self._goal, f"{self.n:,} rows"
        share = (
            f"a share of {words.level(self.share)} with {words.count(self.predictors, 'predictor')}"
        )
        if is_power:
            return f"{rows} give {words.level(goal)} power to find {share}"
        assert self.confidence_level is not None
        interval = f"a {words.level(self.confidence_level)} interval"
        return f"{rows} give {interval} about {100 * goal:g} points wide, for {share}"

    def _assumptions(self) -> str:
        predictors = "fixed" if self._goal[0] else "normal"
        return (
            f"This assumes a linear model with {predictors} predictors, complete and independent "
            "rows, and normal noise of one variance."
        )

    def _when_sampled(self) -> list[str]:
        sentence = (
            f"Predictors that are sampled along with the outcome need {self.n_sampled:,} rows."
        )
        return [sentence] * (self.n_sampled != self.n)

    def _sentences(self) -> Sequence[str]:
        expected = words.percent_range(self.interval)
        if not self._goal[0]:
            return [
                f"{self._title()}.",
                f"It would run from about {expected}. About half of all samples give a wider one.",
                f"{self._assumptions()} Heavy tails need more rows.",
            ]
        sentences = [
            f"{self._title()}, by the F test at the {words.level(self.alpha)} level.",
            self._assumptions(),
            *self._when_sampled(),
        ]
        if self.confidence_level is not None:
            level = words.level(self.confidence_level)
            sentences.append(f"The {level} interval would still run from about {expected}.")
        return sentences

    def _paper(self) -> Paper:
        (is_power, goal), share = self._goal, words.level(self.share)
        statistics, predictors = [], apa.count(self.predictors, "predictor")
        if is_power:
            finding = f"A power analysis for the overall test of {predictors} showed that "
            finding += f"{self.n:,} rows give {words.level(goal)} power to detect"
            alpha = Statistic(Symbol("α"), _as_asked(self.alpha))
            statistics = [alpha, Statistic(Symbol("f", "2"), apa.number(self.f_squared))]
        else:
            assert self.confidence_level is not None
            finding = f"With {predictors}, {self.n:,} rows give a "
            finding += f"{words.level(self.confidence_level)} confidence interval of median width "
            finding += f"about {_as_asked(goal)} around"
        return Paper(
            finding=f"{finding} a share of {share} of the variance",
            statistics=statistics,
            estimate=apa.share(("assumed ", apa.R_SQUARED), self.share),
            further=[self._assumptions(), *self._when_sampled()],
            title="Planned Sample Size",
        )

    def _chart(self) -> Chart:
        (is_power, goal), study = self._goal, Study(self.share, self.predictors)
        fewest = max(self.n / CHART_REACH, self.predictors + 2)
        rows = np.unique(np.linspace(fewest, self.n * CHART_REACH, CHART_POINTS).round())
        if is_power:
            label, heights = "power", [study.power(int(n), self.alpha) for n in rows]
        else:
            intervals = (study.interval(int(n), self.confidence_level or 0.0) for n in rows)
            label, heights = "the interval's width", [high - low for low, high in intervals]
        layers: list[Layer] = [Rule(y=goal), Rule(x=self.n), Line(rows, np.array(heights))]
        panel = Panel(Axis("rows", "whole"), Axis(label, "share"), layers)
        return Chart(self._title(), [panel], f"A curve of {label} against the number of rows.")


def _as_asked(fraction: float) -> str:
    return np.format_float_positional(fraction, min_digits=2).lstrip("0")
