"""The answer of `headroom`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from varshare.arrays import Floats
from varshare.data.table import Table
from varshare.errors import option
from varshare.inference.interval import Interval
from varshare.models.drivers.effects import Effects
from varshare.models.drivers.gap import Stretch, worst_level, worst_range
from varshare.models.drivers.players import Players
from varshare.models.drivers.shapes import shape_of
from varshare.models.smoother.sample.drawing import Sample
from varshare.models.smoother.sample.encoding import Standardiser
from varshare.notes import serious
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.axes import is_zero_or_one
from varshare.present.charts.description import GREY, Chart, Share
from varshare.present.charts.shares import shares_chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row
from varshare.present.paper.description import Table as PaperTable
from varshare.results.base import Part, Result
from varshare.results.drivers.directions import CYCLES, amount, labels_of, value_text

METHOD = (
    "The true share, less the predictions' score on the same rows. The interval pairs each row's "
    "squared error with its estimated noise. The gap was divided among the predictors by Shapley "
    "values, on curves of one or two of them. The true share was found as follows. "
)
TOO_GOOD = (
    "The predictions are too good to have been held out: they score {model}, where {x} can explain "
    "only about {ceiling}. Most likely the model was trained on these rows, or it uses columns "
    "that were not given. Pass held-out predictions, and every column that the model sees."
)
WITH_OTHERS = "off in combination with other predictors"
SCATTERED = "off, but at no one range or level of it"
MOST_ROWS = 10
REVERSED_GAIN = 0.5


@dataclass(frozen=True, kw_only=True)
class GapPart(Part):
    """What one predictor still explains of the residuals, out of the outcome's variance."""

    share: float
    raw: float
    where: str
    """The values of it at which the predictions miss most, and by how much."""


@dataclass(frozen=True, kw_only=True, repr=False)
class HeadroomResult(Result):
    """`share` is what a perfect model of these predictors would add to the predictions' score."""

    raw: float
    """`ceiling` less `model`, before clipping."""
    ceiling: float
    """The true share, as `explain` gives it."""
    ceiling_interval: Interval | None
    model: float
    """The predictions' score, as `score` gives it."""
    offset: float
    """The part of the gap that adding one constant to every prediction would close."""
    too_good: bool
    """Whether the predictions clearly pass the ceiling, as held-out ones cannot."""
    parts: Mapping[str, GapPart]
    """The predictors in which the gap clearly lies, the largest first."""
    _predictors: Sequence[str] = field(compare=False)
    """Those that took part."""

    def _sentences(self) -> Sequence[str]:
        (prediction,), x = self._names("prediction"), self._predictors
        model, ceiling = words.percent(self.model), words.percent(self.ceiling)
        predictors = words.predictors(x, list(self.parts))
        if self.too_good:
            return [TOO_GOOD.format(model=model, ceiling=ceiling, x=predictors)]
        gap = self._percent()
        whole = f"of the variance in {self._outcome()}{self._with_interval()}"
        finding = f"A better model could explain a further {gap} {whole}."
        if self.interval is not None and self.interval.low == 0:
            finding = f"No clear room for a better model was found: it could gain {gap} {whole}."
        elif self.share > 1:
            finding = (
                f"{prediction} does worse than always guessing the mean, and a better model could "
                f"cut its squared error by {gap} {whole}."
            )
        sentences = [
            finding,
            f"{prediction} scores {model}, and a perfect model of {predictors} would score about "
            f"{self._estimate(self.ceiling, self.ceiling_interval)}.",
        ]
        if self.interval is not None and self.interval.low == 0:
            return sentences
        if self.offset > self.share / 5:
            sentences.append(
                f"Adding a constant to the predictions would gain {words.percent(self.offset)}."
            )
        for name, part in list(self.parts.items())[:1]:
            lead = "Most" if part.share > self.share / 2 else "Some"
            sentences.append(f"{lead} can be gained from {name}: the predictions are {part.where}.")
        if self.share and self.offset + sum(p.share for p in self.parts.values()) < self.share / 2:
            sentences.append("Most of the gap could not be traced to single predictors.")
        return sentences

    def _paper(self) -> Paper:
        (y,), (prediction,), x = self._names("y"), self._names("prediction"), self._predictors
        rows: list[Row] = [
            [f"The predictions ({prediction})", Bounded(self.model), None],
            ["A perfect model", Bounded(self.ceiling), self.ceiling_interval],
            ["The gain", Bounded(self.share), self.interval],
        ]
        for name, part in self.parts.items():
            rows.append([f"Gain from {name}", Bounded(part.share), part.interval])
        return Paper(
            finding=f"Beyond {prediction}, a perfect model of {apa.listing(x)} would explain a "
            f"further {self._percent()} of the variance in {self._outcome()}",
            estimate=apa.share(apa.R_SQUARED_CHANGE, self.share, self.interval),
            further=[f"Caution: {self._sentences()[0]}"] * self.too_good,
            tables=[
                PaperTable(f"Room for a Better Model of {y}", ("Source", apa.R_SQUARED, CI), rows)
            ],
        )

    def _grids(self) -> Sequence[Grid]:
        rows = [
            [name, *words.share_cells(part.share, part.interval), part.where]
            for name, part in list(self.parts.items())[:MOST_ROWS]
        ]
        header = ["predictor", "gain", self._interval_heading, "the predictions are"]
        return [Grid(header, rows, ends_in_words=True)] if rows else []

    def _chart(self) -> Chart:
        bars = [
            Share("the predictions", max(self.model, 0.0)),
            Share("room to gain", self.share, self.interval, colour=1),
            Share("the most that is possible", self.ceiling, self.ceiling_interval, GREY),
        ]
        label = f"share of the variance in {self._names('y')[0]}"
        title = (
            "The predictions are too good to have been held out" if self.too_good else self._title()
        )
        return shares_chart(title, bars, label, sort=False)

    def _rows(self) -> list[dict[str, object]]:
        return [{k: v for k, v in self.to_dict().items() if k not in ("columns", "parts", "notes")}]


def on_the_other_label(table: Table, sample: Sample) -> list[str]:
    """A classifier gives a column for each label, and the wrong one is easily taken."""
    y, chance = sample.batch.column("y"), sample.batch.column("prediction")
    if not is_zero_or_one(y) or chance.min() < 0 or chance.max() > 1:
        return []
    rate, mean = sample.data.mean(y), sample.data.mean
    error, reversed_error = mean((y - chance) ** 2), mean((y - (1 - chance)) ** 2)
    # Reversed, they must do about as well as the mean or better, and far better than they do.
    if reversed_error > min(error, 2 * rate * (1 - rate)) / (1 + REVERSED_GAIN):
        return []
    (name,), (prediction,) = table.names("y"), table.names("prediction")
    label = words.positive_label(table.read_as()[name])
    way_out = "pass 1 minus it" if label is None else f"name that one with {option('positive')}"
    return [
        serious(
            f"{prediction} is taken as the probability that {name} is {label or 1}, but fits the "
            f"other value better. If it is the probability of that, {way_out}."
        )
    ]


def gap_parts(
    table: Table,
    sample: Sample,
    players: Players,
    effects: Effects,
    gap: float,
    confidence_level: float | None,
    whole: Interval | None,
) -> dict[str, GapPart]:
    shares = np.maximum(effects.shapley, 0.0)
    shares *= min(gap / (shares.sum() + 1e-300), 1.0)
    # What the curves did not trace may belong to any of them.
    effects = effects._replace(unsearched=max(effects.unsearched, gap - shares.sum()))
    limits = effects.limits(shares, confidence_level or 0.95, whole)
    batch, weight = sample.batch, sample.data.weight
    columns, misses = sample.encoder.reader(batch), batch.column("y") - batch.column("prediction")
    size = np.abs(misses).max() or 1.0
    parts = {}
    for player in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist():
        if limits[player, 0] == 0:
            continue
        column = int(players.columns(sample, player).argmax())
        name, own = sample.columns.names[column], columns.values_of(column)
        if column < len(columns.numbers):
            stretch = worst_range(own, misses / size, weight)
            place = stretch and _range_text(table, name, stretch, own)
        else:
            stretch = worst_level(own, misses / size, weight)
            place = stretch and f"for {labels_of(table, name)[int(stretch.low)]}"
        where = WITH_OTHERS if effects.alone[player] < effects.shapley[player] / 2 else SCATTERED
        if stretch:
            way = "low" if stretch.miss > 0 else "high"
            where = f"about {amount(size * stretch.miss, table, sample)} too {way} {place}"
        if sample.columns.is_date[column]:
            leading = columns.take(np.arange(len(effects.leftover)))
            shape = shape_of(sample, effects, player, leading, column)
            if shape.kind == "cycle":
                cycle = CYCLES[shape.trace.cycle]
                where = f"off by about {amount(shape.size, table, sample)} with {cycle}"
        interval = Interval(*limits[player].tolist()) if confidence_level else None
        raw = float(effects.shapley[player])
        parts[name] = GapPart(share=float(shares[player]), raw=raw, interval=interval, where=where)
    return parts


def _range_text(table: Table, name: str, stretch: Stretch, values: Floats) -> str:
    if math.isnan(stretch.low):
        return f"where {name} is missing"
    span = float(Standardiser.fit(values[None]).sd[0, 0])
    low, high = (
        value_text(table, name, end, span) if math.isfinite(end) else "" for end in stretch[1:]
    )
    if not (low or high):
        return f"where {name} is known"
    if low and high:
        return f"where {name} is {low}" + f" to {high}" * (high != low)
    return f"where {name} is {low} or more" if low else f"where {name} is {high} or less"
