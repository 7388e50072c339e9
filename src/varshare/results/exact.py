"""The answer of `exact`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from varshare.models.populations.decomposition import excess_risk
from varshare.models.populations.population import JointTable, Population, number_from
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import GREY, Axis, Band, Chart, Layer, Line, Panel, Points
from varshare.present.paper import apa
from varshare.present.paper.description import Bounded, Paper, Row, Table
from varshare.present.steps import figure
from varshare.results.base import Result

CURVE_POINTS, SCATTER_POINTS = 200, 40


@dataclass(frozen=True, kw_only=True, repr=False)
class ExactResult(Result):
    """`share` is 1 − `remaining_variance` / `total_variance`. Nothing is sampled: no interval."""

    mean: float
    total_variance: float
    remaining_variance: float
    """The average variance of Y once X is known."""
    linear: float | None
    """The share of the best straight line, where X is a number with a finite variance."""
    slope: float | None
    intercept: float | None
    scores: Mapping[str, float]
    """The share of each of the `predictions`."""
    _population: Population = field(compare=False)
    _predictions: Mapping[str, Any] = field(compare=False)

    def score(self, prediction: Any) -> float:
        """1 − E(Y − prediction(X))² / Var(Y), for a function, a dict by x or a constant."""
        return self.share - excess_risk(
            self._population, prediction, "prediction", self.total_variance
        )

    def _sentences(self) -> Sequence[str]:
        sentences = [
            f"X explains {self._percent()} of the variance in Y.",
            f"Y has the mean {figure(self.mean, math.sqrt(self.total_variance))} and the variance "
            f"{figure(self.total_variance)}, of which {figure(self.remaining_variance)} remains on "
            "average once X is known.",
        ]
        if self.slope is not None and self.intercept is not None:
            intercept = figure(abs(self.intercept), math.sqrt(self.total_variance))
            sign = "−" if self.intercept < 0 and intercept != "0" else "+"
            line = f"{figure(self.slope)}x {sign} {intercept}"
            sentences.append(f"The best line, {line}, explains {words.percent(self.linear)}.")
        return sentences

    def _paper(self) -> Paper:
        shares = [("Mean of Y given X", self.share), ("Best straight line", self.linear)]
        rows: list[Row] = [
            [name, Bounded(share)]
            for name, share in (*shares, *self.scores.items())
            if share is not None
        ]
        return Paper(
            finding=f"In the population, {apa.explained(['X'], self.share, 'the variance in Y')}",
            estimate=apa.share(apa.ETA_SQUARED, self.share),
            tables=[Table("Exact Shares of the Variance in Y", ("Prediction", "Share"), rows)],
        )

    def _grids(self) -> Sequence[Grid]:
        rows = [[name, words.percent(share)] for name, share in self.scores.items()]
        return [Grid(["prediction", "explains"], rows)] if rows else []

    def _chart(self) -> Chart:
        """The population, and each prediction function with its share."""
        population, table = self._population, isinstance(self._population, JointTable)
        givens = population.typical(CURVE_POINTS)
        numeric = all(isinstance(given.x, Real) for given in givens)
        x = np.array([given.x for given in givens] if numeric else range(len(givens)), np.float64)
        means, variances = np.array([given[1:] for given in givens]).T
        layers: list[Layer] = []
        if isinstance(population, JointTable):
            values, probabilities = zip(*population.cells.values(), strict=True)
            across = np.repeat(x, list(map(len, values)))
            layers.append(Points(across, np.concatenate(values), np.concatenate(probabilities)))
        elif variances.any():
            spread = np.sqrt(variances)
            layers.append(Band(x, means - spread, means + spread, label="mean ± 1 SD", colour=GREY))
        else:
            layers.append(Points(*np.array([g[:2] for g in population.typical(SCATTER_POINTS)]).T))
        curves = {"mean of Y given X": (means, self.share)}
        if not self._predictions and self.linear is not None:
            line = (self.intercept or 0.0) + (self.slope or 0.0) * x
            curves["best line"] = line, self.linear
        for name, function in self._predictions.items():
            heights = np.array([number_from(function, given.x, name) for given in givens])
            if np.allclose(heights, means, rtol=0, atol=1e-9 * np.sqrt(self.total_variance)):
                curves.pop("mean of Y given X", None)
            curves[name] = heights, self.scores[name]
        labels = [f"{name}: {words.percent(share)}" for name, (_, share) in curves.items()]
        for colour, (label, (heights, _)) in enumerate(zip(labels, curves.values(), strict=True)):
            layers.append(
                Line(x, heights, label=label, colour=colour, marked=table, dashed=colour > 0)
            )
        x_axis = Axis("X", categories=() if numeric else [str(given.x) for given in givens])
        alt = f"Y against X, with the share that each prediction explains. {'; '.join(labels)}."
        return Chart(self._title(), [Panel(x_axis, Axis("Y"), layers)], alt)
