"""The answer of `screen`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Axis, Chart, Histogram, Panel, Share
from varshare.present.charts.shares import shares_panel
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Phrase, Row, Table
from varshare.present.table_files import save_table
from varshare.results.base import Result
from varshare.runtime.output import PathLike

TOP_ROWS = 10
FALSE_DISCOVERY_RATE = 0.05
# Fewer outcomes than this have no distribution to speak of.
FEWEST_FOR_HISTOGRAM = 21
SYMBOLS = {
    "groups": apa.CORRECTED_ETA_SQUARED,
    "linear": apa.ADJUSTED_R_SQUARED,
    "components": apa.CONDITIONAL_R_SQUARED,
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ScreenResult(Result):
    """Each figure is an array in the order of `names`, with NaN where it is undefined.

    That holds for `unexplained`, for `interval.low` and `interval.high`, and within `parts`.
    """

    share: Any
    unexplained: Any
    names: tuple[str, ...]
    raw: Floats
    """`share` before clipping. Average this one across outcomes, since clipping adds a bias."""
    p_value: Floats
    q_value: Floats
    """The lowest false discovery rate at which the outcome counts as explained."""
    n_used: Codes
    """The rows that each outcome has a value in."""
    parts: Mapping[str, Any]
    """In the components design, a `Part` for each fixed term, each factor and the residual."""
    marginal: Any
    """The share of the fixed terms together, or None without any."""
    marginal_interval: Interval | None
    design: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScreenResult) and self.to_dict() == other.to_dict()

    def to_table(self) -> Any:
        """An Arrow table with one row per outcome, and nulls where a figure is undefined."""
        import pyarrow as pa

        def columns(part: Any, prefix: str) -> dict[str, Floats]:
            limits = vars(part.interval) if part.interval else {}
            named = {"share": part.share, "raw": part.raw}
            named |= {f"interval_{end}": values for end, values in limits.items()}
            return {prefix + name: values for name, values in named.items()}

        figures = columns(self, "") | {"p_value": self.p_value, "q_value": self.q_value}
        if self.marginal is not None:
            ends = vars(self.marginal_interval) if self.marginal_interval else {}
            figures["marginal"] = self.marginal
            figures |= {f"marginal_interval_{end}": values for end, values in ends.items()}
        for name, part in self.parts.items():
            figures |= columns(part, f"{name}_")
        arrays = {name: pa.array(values, mask=np.isnan(values)) for name, values in figures.items()}
        return pa.table({"name": self.names, **arrays, "n_used": self.n_used})

    def save(self, path: PathLike) -> None:
        """Write `to_table()` to a .csv or .parquet file."""
        save_table(self.to_table(), path, self._table.source.paths)

    def _top(self) -> list[int]:
        order = np.argsort(-self.raw, kind="stable")[:TOP_ROWS].tolist()
        return [i for i in order if not np.isnan(self.raw[i])]

    def _interval_of(self, i: int) -> Interval | None:
        limits: Any = self.interval
        return limits and Interval(limits.low[i], limits.high[i])

    def _sentences(self) -> Sequence[str]:
        defined = np.count_nonzero(~np.isnan(self.raw))
        found = np.count_nonzero(self.q_value <= FALSE_DISCOVERY_RATE)
        average, best = float(np.clip(np.nanmean(self.raw), 0, 1)), self._top()[0]
        left = ""
        if self._table.has("given"):
            left = f" that is left after {words.listing(self._names('given'))}"
        x = list(self.parts)[:-1] or self._names("x")
        return [
            f"{words.explains(x)} {words.percent(average)} of the variance{left}, "
            f"on average across {words.count(int(defined), 'outcome')}.",
            f"The largest share, for {self.names[best]}, is "
            f"{self._estimate(self.share[best], self._interval_of(best))}.",
            f"Outcomes that are explained beyond chance, at a false discovery rate of "
            f"{FALSE_DISCOVERY_RATE:.0%}: {found:,}.",
        ]

    def _paper(self) -> Paper:
        defined = apa.count(int(np.count_nonzero(~np.isnan(self.raw))), "outcome")
        found = apa.count(int(np.count_nonzero(self.q_value <= FALSE_DISCOVERY_RATE)), "outcome")
        average, top = float(np.clip(np.nanmean(self.raw), 0, 1)), self._top()
        whole, symbol = "the variance", SYMBOLS[self.design]
        if self._table.has("given"):
            whole += f" that is left after {apa.listing(self._names('given'))}"
        x = list(self.parts)[:-1] or self._names("x")
        rows: list[Row] = [
            [
                self.names[i],
                f"{self.n_used[i]:,}",
                Bounded(self.share[i]),
                self._interval_of(i),
                apa.p_value(self.p_value[i]),
                apa.p_value(self.q_value[i]),
            ]
            for i in top
        ]
        header = ("Outcome", apa.GROUP_N, symbol, CI, apa.P, apa.Q)
        note: Phrase = (apa.Q, " = the lowest false discovery rate at which the outcome passes.")
        if len(top) < len(self.names):
            note = (note, " The intervals do not allow for having picked the largest.")
        return Paper(
            finding=f"{apa.explained(x, average, whole)}, on average across {defined}",
            estimate=apa.share(("mean ", symbol), average),
            further=[
                f"The share exceeded chance for {found}, at a false discovery rate of "
                f"{FALSE_DISCOVERY_RATE:.0%}."
            ],
            tables=[Table("Outcomes With the Largest Shares", header, rows, note)],
        )

    def _grids(self) -> Sequence[Grid]:
        top = self._top()
        title = "outcome" if len(top) < TOP_ROWS else f"top {TOP_ROWS}"
        rows = [
            [
                self.names[i],
                *words.share_cells(self.share[i], self._interval_of(i)),
                *(words.number(each[i], 2) for each in (self.p_value, self.q_value)),
                *(words.percent(np.take(part.share, i)) for part in self.parts.values()),
            ]
            for i in top
        ]
        return [Grid([title, "share", self._interval_heading, "p", "q", *self.parts], rows)]

    def _chart(self) -> Chart:
        defined, label = ~np.isnan(self.raw), "share of the variance"
        many = defined.sum() >= FEWEST_FOR_HISTOGRAM
        top = self._top() if many else np.flatnonzero(defined).tolist()
        bars = [Share(self.names[i], self.share[i], self._interval_of(i)) for i in top]
        panels = [shares_panel(bars, label)]
        alt = f"Bars of the largest shares, led by {self.names[self._top()[0]]}."
        if many:
            shares: dict[str, Any] = {name: part.share for name, part in self.parts.items()}
            shares.pop("residual", None)
            layers = [
                Histogram(values[defined], label=name if len(shares) > 1 else "", colour=colour)
                for colour, (name, values) in enumerate((shares or {"": self.share}).items())
            ]
            spread = Panel(
                Axis(label, "share"), Axis("outcomes", "whole"), layers, title="All outcomes"
            )
            panels = [spread, shares_panel(bars, label, title=f"The {len(bars)} largest")]
            alt = f"A histogram of the shares of {defined.sum():,} outcomes. {alt}"
        return Chart(self._title(), panels, alt)
