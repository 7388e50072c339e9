"""The answer of `components`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart, Share
from varshare.present.charts.shares import shares_chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Table
from varshare.results.base import Part, Result

RESIDUAL, INTERCEPT = "residual", "(intercept)"
MOST_SHOWN = 20


class Contrast(NamedTuple):
    """A coefficient that can be read alone."""

    reference: str | None
    """The label that a level is measured from. None for a slope."""
    margin: float
    """Of error, at the confidence level. A smaller coefficient shows no direction."""


@dataclass(frozen=True, kw_only=True)
class Component(Part):
    variance: float
    n_levels: int | None
    """None for the residual, and for a fixed term."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ComponentsResult(Result):
    """`share` is that of all but the residual."""

    raw: float
    """`share` where a variance may fall below 0, which is what averages to the truth."""
    parts: Mapping[str, Component]
    """Each fixed term, each factor with its slopes, and then 'residual'. They add up to 1."""
    marginal: float
    """The share of the fixed terms together."""
    marginal_interval: Interval | None
    conditional: float
    """`share`, under the name that goes with `marginal`."""
    coefficients: Mapping[str, float | None]
    """Of the fixed terms, from each category's first label. None for one that repeats others."""
    standard_errors: Mapping[str, float | None]
    scale: str
    """'observed', or 'latent' for a yes/no or binomial outcome."""
    covariances: Mapping[str, Mapping[str, Mapping[str, float]]]
    """For each factor with slopes, those of its effects. A pair that is held at 0 is left out."""
    _contrasts: Mapping[str, Contrast]

    def _variance(self) -> str:
        given = self._names("given")
        left = f" that is left after {words.listing(given)}" if given else ""
        scale = ", on the latent scale" if self.scale == "latent" else ""
        return f"the variance in {self._outcome()}{left}{scale}"

    def _sentences(self) -> Sequence[str]:
        factors = [name for name in self.parts if name != RESIDUAL]
        sentences = [
            f"{words.explains(factors)} {self._percent()} of {self._variance()}"
            f"{self._with_interval()}."
        ]
        if fixed := [name for name in factors if self.parts[name].n_levels is None]:
            sentences.append(
                f"That is the conditional R². By {'itself' if len(fixed) == 1 else 'themselves'}, "
                f"{words.explains(fixed)} {self._estimate(self.marginal, self.marginal_interval)}, "
                "the marginal R²."
            )
        if len(factors) > 1 and self.share > 0:
            largest = max(factors, key=lambda name: self.parts[name].share or 0.0)
            sentences.append(
                f"{largest} has the largest share, {words.percent(self.parts[largest].share)}."
            )
        if self.scale == "latent":
            sentences.append(
                "The latent scale is that of the log odds, plus the logistic noise that turns them "
                "into yes or no."
            )
        return sentences

    def _paper(self) -> Paper:
        factors = [name for name in self.parts if name != RESIDUAL]
        finding = apa.explained(factors, self.share, self._variance())
        further = []
        if fixed := [name for name in factors if self.parts[name].n_levels is None]:
            marginal = apa.share(
                ("marginal ", apa.R_SQUARED), self.marginal, self.marginal_interval
            )
            alone = f"The fixed part ({apa.listing(fixed, 'terms')}) explained"
            further.append(apa.sentence(f"{alone} {words.percent(self.marginal)}", marginal))
        for factor, effects in self.covariances.items():
            if slopes := [name for name in effects if name != INTERCEPT]:
                further.append(
                    f"The part of {factor} includes its slopes in {apa.listing(slopes)}."
                )
        rows: list[Row] = [
            [
                name + " (fixed)" * (name in fixed),
                f"{part.n_levels:,}" if part.n_levels else None,
                apa.number(part.variance),
                Bounded(part.share),
                part.interval,
            ]
            for name, part in self.parts.items()
        ]
        header = ("Source", "Levels", "Variance", "Share", CI)
        tables = [Table(f"Variance Components of {self._names('y')[0]}", header, rows)]
        if self.coefficients:
            rows = [
                [name, apa.number(value), apa.number(self.standard_errors[name])]
                for name, value in self.coefficients.items()
            ]
            title = "Fixed Effects" + " in Log Odds" * (self.scale == "latent")
            tables.append(Table(title, ("Term", apa.B, apa.SE), rows))
        return Paper(
            finding=f"{finding} in a mixed model" if self.scale == "observed" else finding,
            estimate=apa.share(apa.CONDITIONAL_R_SQUARED, self.share, self.interval),
            further=further,
            tables=tables,
            meaning=f"Shares are of {self._variance()}.",
        )

    def _grids(self) -> Sequence[Grid]:
        rows = [
            [
                name,
                f"{part.n_levels:,}" if part.n_levels else "fixed" * (name != RESIDUAL),
                words.number(part.variance),
                *words.share_cells(part.share, part.interval),
            ]
            for name, part in self.parts.items()
        ]
        grids = [Grid(["source", "levels", "variance", "share", self._interval_heading], rows)]
        grids += [self._coefficients()] if self.coefficients else []
        effects = [
            [f"{factor}: {name}", words.number(math.sqrt(max(row[name], 0.0))), _tie(matrix, name)]
            for factor, matrix in self.covariances.items()
            for name, row in matrix.items()
        ]
        heading = ["effect", "standard deviation", "correlation with the intercept"]
        return [*grids, Grid(heading, effects)] if effects else grids

    def _coefficients(self) -> Grid:
        rows = [
            [name, words.number(value), words.number(self.standard_errors[name]), self._way(name)]
            for name, value in islice(self.coefficients.items(), MOST_SHOWN)
        ]
        if (more := len(self.coefficients) - MOST_SHOWN) > 0:
            rows.append([f"and {more:,} more"])
        size, way = "coefficient", f"direction of {self._outcome()}"
        if self.scale == "latent":
            size, way = "log odds", f"chance of {self._yes()}"
        header = ["fixed effect", size, "standard error", way if self._contrasts else None]
        return Grid(header, rows, ends_in_words=bool(self._contrasts))

    def _yes(self) -> str:
        (name,) = self._names("y")
        label = words.positive_label(self.columns.get(name))
        return name if label is None else f"{name} being {label}"

    def _way(self, name: str) -> str:
        if name not in self._contrasts or (value := self.coefficients[name]) is None:
            return ""
        reference, margin = self._contrasts[name]
        if abs(value) <= margin:
            return "not clear"
        if reference is None:
            return f"{'rises' if value > 0 else 'falls'} with {name}"
        return f"{'higher' if value > 0 else 'lower'} than for {reference}"

    def _chart(self) -> Chart:
        *bars, rest = (Share(name, part.share, part.interval) for name, part in self.parts.items())
        return shares_chart(self._title(), bars, f"share of {self._variance()}", rest)


def _tie(matrix: Mapping[str, Mapping[str, float]], name: str) -> str:
    if name == INTERCEPT or INTERCEPT not in matrix[name]:
        return ""
    size = math.sqrt(max(matrix[name][name], 0.0)) * math.sqrt(
        max(matrix[INTERCEPT][INTERCEPT], 0.0)
    )
    return f"{matrix[name][INTERCEPT] / size:.2f}" if size else words.UNDEFINED
