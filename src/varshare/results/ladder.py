"""The answer of `ladder`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Axis, Chart, Layer, Line, Panel, Points, Rule
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Table
from varshare.present.steps import share_text
from varshare.results.base import Result
from varshare.results.fit.equation import Equation, shape_name
from varshare.results.fit.notes import LEFT_OUT
from varshare.results.fit.result import FitResult
from varshare.results.group_codes import ALONG_NUMBERS
from varshare.results.notes import topic

# Curves run this far past the data, as a part of its range, so that a wild one shows its swing.
OVERRUN = 0.15
MOST_CURVES = 6
# A leave-one-out value can be hugely negative, and would flatten the rest of its chart.
LOWEST_DRAWN = -1.0
ROW_FIELDS = ("degree", "share", "adjusted", "leave_one_out", "interval")


@dataclass(frozen=True, kw_only=True, repr=False)
class LadderResult(Result):
    """`share`, `unexplained` and `interval` are those of the best degree."""

    best_degree: int
    fits: Sequence[FitResult]
    """One for each degree, from 1 up."""
    _saturated: bool

    @property
    def _equations(self) -> list[Equation]:
        return [fit._equation for fit in self.fits]  # noqa: SLF001

    @property
    def best(self) -> FitResult:
        return self.fits[self.best_degree - 1]

    def _covering(self, other: Any) -> dict[str, Any]:
        best = self.fits[min(self.best_degree, other.best_degree) - 1 if other else 0]
        of_fits = {note for fit in self.fits for note in fit.notes}
        kept = (
            note
            for note in self.notes
            if note not in of_fits and topic(note) not in (ALONG_NUMBERS, LEFT_OUT)
        )
        figures = {name: getattr(best, name) for name in ("share", "unexplained", "interval")}
        return figures | {"best_degree": best.degree, "notes": (*best.notes, *kept)}

    def _title(self) -> str:
        return self._equations[self.best_degree - 1].finding

    def _sentences(self) -> Sequence[str]:
        last, best = self.fits[-1], self.best
        sentences = [f"{self._title()} (R² = {share_text(self.share)})."]
        if best is not last:
            sentences.append(
                f"Degree {self.best_degree} is the best: R² never falls as terms are added, but "
                "the higher degrees gain no more than chance would, or predict left-out rows worse."
            )
        elif len(self.fits) > 1:
            sentences.append(
                f"Degree {self.best_degree} is the best, and the highest that was tried: its terms "
                "gain more than chance would."
            )
        if self._saturated:
            sentences.append(
                f"The {shape_name(last.degree)}'s R² of 1 means nothing: with as many coefficients "
                f"as rows, it would pass through any {self.n:,} points."
            )
        if best.adjusted is not None:
            sentences.append(
                f"Adjusted for chance, degree {self.best_degree} explains "
                f"{self._estimate(best.adjusted, self.interval)}."
            )
        return sentences

    def _paper(self) -> Paper:
        rows: list[Row] = [
            [
                f"{fit.degree}{' (chosen)' * (fit is self.best)}",
                Bounded(fit.share),
                Bounded(fit.adjusted),
                fit.interval,
                Bounded(fit.leave_one_out),
            ]
            for fit in self.fits
        ]
        left_out = ("leave-one-out ", apa.R_SQUARED)
        header = ("Degree", apa.R_SQUARED, apa.ADJUSTED_R_SQUARED, CI, left_out)
        best = self.best._paper()  # noqa: SLF001
        return replace(
            best,
            further=[f"Its degree was chosen on the same rows, among 1 to {len(self.fits)}."],
            tables=[Table(f"Polynomial Fits of {self._names('y')[0]}", header, rows)],
        )

    def _grids(self) -> Sequence[Grid]:
        rows = [
            [
                f"{fit.degree}{' (best)' * (fit is self.best)}",
                *(
                    words.UNDEFINED if value is None else share_text(value)
                    for value in (fit.share, fit.adjusted, fit.leave_one_out)
                ),
            ]
            for fit in self.fits
        ]
        return [Grid(["degree", "R²", "adjusted", "leave-one-out"], rows)]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {name: fit[name] for name in ROW_FIELDS} | {"best": fit["degree"] == self.best_degree}
            for fit in self.to_dict()["fits"]
        ]

    def _chart(self) -> Chart:
        degrees = np.arange(1.0, len(self.fits) + 1)
        shares, left_out = np.array([(f.share, f.leave_one_out) for f in self.fits], np.float64).T
        lowest = float(np.nanmin([*left_out, 0.0]))
        scores: list[Layer] = [
            Rule(y=0.0),
            Line(degrees, shares, label="R²", marked=True),
            Line(degrees, left_out, label="leave-one-out", colour=1, marked=True, dashed=True),
        ]
        limits = (max(lowest, LOWEST_DRAWN) - 0.05, 1.05)
        share_axis = Axis("share explained", "share", limits=limits)
        panels = [Panel(Axis("degree", "whole"), share_axis, scores, title="Fit and prediction")]
        alt = "R² and the leave-one-out value against the degree."
        if self._equations[0].is_simple:
            panels.insert(0, self._curves())
            alt = f"The points with a curve for each degree, running a little past them. {alt}"
        caption = "Leave-one-out values below −100% run off the chart." * (lowest < LOWEST_DRAWN)
        return Chart(self._title(), panels, alt, caption)

    def _curves(self) -> Panel:
        rows = self._sample()
        x, y = rows.column("x"), rows.column("y")
        past, above = OVERRUN * np.ptp(x), 0.6 * np.ptp(y)
        kept = {*range(1, MOST_CURVES - 1), self.best_degree, len(self.fits)}
        layers: list[Layer] = [Points(x, y, rows.case_weights)]
        for colour, fit in enumerate(fit for fit in self.fits if fit.degree in kept):
            label = f"degree {fit.degree}{' (best)' * (fit is self.best)}"
            along = self._equations[fit.degree - 1].traced(x.min() - past, x.max() + past)
            layers.append(Line(*along, label=label, colour=colour, dashed=fit is not self.best))
        y_axis = self._axis(self._names("y")[0])
        y_axis = Axis(y_axis.label, y_axis.scale, limits=(y.min() - above, y.max() + above))
        return Panel(self._axis(self._names("x")[0]), y_axis, layers, title="The curves")
