"""The answer of `drivers`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from varshare.present import words
from varshare.present.answer import Answer, Grid
from varshare.present.charts.description import GREY, Chart, Share
from varshare.present.charts.shares import shares_chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Table
from varshare.present.report import Section
from varshare.results.base import Part
from varshare.results.explain.chart import shapes_chart
from varshare.results.explain.result import ExplainResult

MOST_ROWS, MOST_NAMED, MOST_PAIRS = 12, 3, 3
# A predictor is named in a sentence if it has at least this part of the largest one's share.
NAMED = 0.2
PALE_BLUE = 5
RANKED, SHAPED = "What matters most", "Which way"


@dataclass(frozen=True, kw_only=True)
class Driver(Part):
    """`share` is the predictor's Shapley part: its gain, averaged over every order of them all."""

    share: float
    raw: float
    alone: float
    """Its gain when it comes first."""
    unique: float
    """Its gain when it comes last."""
    direction: str
    """How the outcome moves with it, while the other predictors stay as they are."""
    stands_in_for: str | None
    """The predictor that it most resembles, if it adds next to nothing to the others."""

    @property
    def is_clear(self) -> bool:
        return self.share > 0 and (self.interval is None or self.interval.low > 0)


@dataclass(frozen=True)
class Interaction:
    first: str
    second: str
    share: float
    """What their acting together adds. It is already within their parts."""


@dataclass(frozen=True, kw_only=True, repr=False)
class DriversResult(ExplainResult):
    """`explain`'s answer, with its share divided among the predictors."""

    parts: Mapping[str, Driver]
    """The largest first. Their shares add up to `share`."""
    interactions: tuple[Interaction, ...]
    """The strong ones between two predictors, the strongest first."""
    set_aside: Mapping[str, str]
    """The columns that took no part, each with the reason."""

    def _leading(self) -> list[tuple[str, Driver]]:
        largest = max((part.share for part in self.parts.values()), default=0.0)
        clear = [(name, part) for name, part in self.parts.items() if part.is_clear]
        return [each for each in clear if each[1].share >= NAMED * largest][:MOST_NAMED]

    def _sentences(self) -> Sequence[str]:
        (y,), given, leading = self._names("y"), self._used("given"), self._leading()
        if (
            len(self.parts) == 1
            or not leading
            or (self.interval is not None and self.interval.low == 0)
        ):
            return super()._sentences()
        whole = f"the variance in {self._outcome()}"
        if given:
            whole = f"the total variance in {self._outcome()} beyond {words.listing(given)}"
        # Several are named together, since chance may have set their order.
        named = [f"{name} ({words.percent(part.share)})" for name, part in leading]
        sentences = [f"{words.listing(named)} explain the most of {whole}."]
        if len(leading) == 1:
            ((name, part),) = leading
            sentences = [
                f"{name} explains the most of {whole}: {self._estimate(part.share, part.interval)}."
            ]
        sentences.append(
            f"Together the {len(self.parts):,} predictors explain {self._amount()} of it"
            f"{self._with_interval()}."
        )
        if given:
            sentences.append(f"{words.explains(given)} {words.percent(self.given_share)} first.")
        return sentences + [
            f"{each.first} and {each.second} interact: how {y} moves with one depends on the "
            f"other, which accounts for {words.percent(each.share)}."
            for each in self.interactions[:MOST_PAIRS]
        ]

    def _paper(self) -> Paper:
        paper = super()._paper()
        rows: list[Row] = [
            [name, Bounded(p.share), p.interval, Bounded(p.alone), Bounded(p.unique), p.direction]
            for name, p in self.parts.items()
        ]
        table = Table(
            f"Shapley Effects of the Predictors of {self._names('y')[0]}",
            ("Predictor", "Share", CI, "Alone", "Unique", "Direction"),
            rows,
            "Share = a predictor's gain, averaged over every order of entry; alone and unique = "
            "its gain when it enters first and last.",
            ends_in_words=True,
        )
        named = [f"{name} ({words.percent(part.share)})" for name, part in self._leading()]
        largest = f"By Shapley effects, {apa.listing(named)} explained the most."
        further = [*paper.further, *[largest] * (len(self.parts) > 1 and bool(named))]
        return replace(paper, further=further, tables=[table] if rows else [])

    def _shown(self) -> tuple[list[tuple[str, Driver]], list[Driver]]:
        parts = list(self.parts.items())
        count = len(parts) if len(parts) <= MOST_ROWS + 1 else MOST_ROWS
        return parts[:count], [part for _, part in parts[count:]]

    def _grids(self) -> Sequence[Grid]:
        shown, rest = self._shown()
        rows = [
            [
                name,
                words.part(part.share, part.interval),
                words.percent_range(part.interval),
                *map(words.part, (part.alone, part.unique)),
                part.direction,
            ]
            for name, part in shown
        ]
        if rest:
            rows.append([f"{len(rest):,} others", words.part(sum(part.share for part in rest))])
        label = words.positive_label(self.columns.get(self._names("y")[0]))
        direction = "direction" if label is None else f"direction (of the rate of {label})"
        header = ["predictor", "share", self._interval_heading, "alone", "unique", direction]
        return [Grid(header, rows, ends_in_words=True)] if rows else []

    def _chart(self, at: Any = None) -> Chart:
        if at is not None:
            return super()._chart(at)
        bars, batch = self._bars(), self._sample()
        if not self._drawing.leading:
            return bars
        shapes = shapes_chart(self._table, batch, self._drawing)
        panels = [replace(bars.panels[0], wide=True), *shapes.panels]
        return Chart(bars.title, panels, f"{bars.alt} Under them, {shapes.title}.", shapes.caption)

    def _page(self, options: Mapping[str, Any]) -> tuple[Answer, Sequence[Section]]:
        """The table stands between the bars and the shapes."""
        answer, (section,) = super()._page(options)
        chart = section.chart
        if chart is None or not chart.panels[0].wide:
            return answer, [replace(section, heading=RANKED)]
        shapes = chart.panels[1:]
        alt = f"{words.listing([panel.title for panel in shapes])}, as curves or bars."
        return answer, [
            replace(section, heading=RANKED, chart=self._bars()),
            Section(SHAPED, chart=Chart(shapes[0].y.label, shapes, alt, chart.caption)),
        ]

    def _bars(self) -> Chart:
        shown, rest = self._shown()
        bars = [Share(name, words.rounded_part(part.share), part.interval) for name, part in shown]
        if rest:
            others = words.rounded_part(sum(part.share for part in rest))
            bars.append(Share(f"{len(rest):,} others together", others, colour=PALE_BLUE))
        label = f"share of the variance in {self._names('y')[0]}"
        if self.given_share is not None:
            given = words.listing(self._names("given"))
            bars.append(Share(f"given: {given}", self.given_share, colour=GREY))
        rest_bar = Share("unexplained", self.unexplained)
        return shares_chart(self._title(), bars, label, rest_bar, sort=False)
