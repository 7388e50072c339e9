"""The answer of `twins`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from varshare.data.levels import label_text
from varshare.inference.interval import Interval
from varshare.models.twins.kin import TWINS, Kin
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Axis, Chart, Panel, Points, Rule
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Symbol, Table
from varshare.results.base import Part, Result
from varshare.summaries.pair_matching import People
from varshare.summaries.pair_moments import Pairs

KINDS = {"MZ": "identical pairs", "DZ": "fraternal pairs"}
# More panels than this cannot be read.
MOST_PANELS = 4
AXIS_MARGIN = 0.05
SOURCES = {
    "A": "A, additive genes",
    "C": "C, shared environment",
    "D": "D, dominant genes",
    "E": "E, own environment and error",
}


@dataclass(frozen=True, kw_only=True)
class TwinPart(Part):
    variance: float
    classical_interval: Interval | None
    """For normal values: by profile likelihood, or without a zygosity from the F distribution."""


@dataclass(frozen=True, kw_only=True)
class TwinModel:
    """One row of the comparison. With survey weights, only `shares` is defined."""

    shares: Mapping[str, float]
    minus_2_log_likelihood: float | None
    aic: float | None
    p_value: float | None
    """For AE and CE: the likelihood-ratio test of the share that they leave out."""


@dataclass(frozen=True, kw_only=True, repr=False)
class TwinsResult(Result):
    """`share` is the pair correlation or, with a zygosity, the heritability (A, plus D in ADE)."""

    raw: float
    """`share` before clipping."""
    classical_interval: Interval | None
    parts: Mapping[str, TwinPart]
    """The model's letters or, without a zygosity, 'pair' and 'residual'."""
    mean: float | None
    """None once columns are given, and on the liability scale."""
    scale: str
    """'observed', or 'liability' for a yes/no trait."""
    n_pairs: int
    """Complete pairs."""
    n_single: int = 0
    """Twins who were used without their co-twin."""
    model: str | None = None
    pairs: Mapping[str, int] | None = None
    """Complete pairs, under 'MZ', 'DZ' and the name of any other kin."""
    correlations: Mapping[str, float | None] | None = None
    falconer: float | None = None
    """Twice the difference between the correlations at a relatedness of 1 and of 0.5."""
    minus_2_log_likelihood: float | None = None
    models: Mapping[str, TwinModel] | None = None
    _kinds: Mapping[int, int] = field(compare=False)
    """The place in `_kin` of each code of the zygosity."""
    _kin: Sequence[Kin] = field(compare=False)

    def _variance(self) -> str:
        variance = f"the variance in {words.listing(self._names('y'))}"
        if given := self._names("given"):
            variance += f" that is left after {words.listing(given)}"
        return variance + ", on the liability scale" * (self.scale == "liability")

    def _sentences(self) -> Sequence[str]:
        variance = self._variance()
        amount = f"{self._percent()} of {variance}{self._with_interval()}"
        if self.pairs is None or self.correlations is None:
            return [
                f"What the two of a pair have in common explains {amount}.",
                f"Differences within the {self.n_pairs:,} pairs leave "
                f"{words.percent(self.unexplained)} unexplained.",
                "Reading this as genes assumes that the pairs are identical twins who share no "
                "environment, and that twins resemble the population both in their genes and in "
                "how environment goes with genes.",
            ]
        finding = f"Genes explain {amount}, by the {self.model} model."
        if self.model == "CE":
            shared = self.parts["C"]
            amount = words.percent(shared.share, shared.interval)
            finding = (
                f"Shared environment explains {amount} of {variance}"
                f"{words.with_interval(shared.interval, self.confidence_level)}, by the CE model."
            )
        (name, first), *rest = (
            (
                f"{self.pairs[kin.name]:,} {_pairs_of(kin)}",
                _correlation(self.correlations[kin.name]),
            )
            for kin in self._kin
        )
        resemblance = words.listing(
            [f"The {name} correlate {first}", *(f"the {n} {r}" for n, r in rest)]
        )
        everyone = "both kinds of twin" if self._kin == TWINS else "all kinds of pair"
        if self.falconer is not None:
            resemblance += f", so Falconer's estimate is {words.percent(self.falconer)}"
        return [
            finding,
            f"{resemblance}.",
            f"This assumes that {everyone} "
            "share their environment equally, that mating "
            "is random, and that genes and environment add up independently.",
        ]

    def _paper(self) -> Paper:
        variance, sample = self._variance(), (apa.size(self.n_pairs), " pairs")
        if self.pairs is None or self.correlations is None:
            return Paper(
                finding=apa.explained(
                    ["What the two of a pair have in common"], self.share, variance
                ),
                estimate=apa.share("ICC", self.share, self.interval),
                sample=sample,
                meaning="ICC = intraclass correlation.",
            )
        source, letter = "genes", "H" if self.model == "ADE" else "h"
        part: TwinsResult | TwinPart = self
        if self.model == "CE":
            source, letter, part = "shared environment", "c", self.parts["C"]
        correlations = [
            (
                apa.share(apa.R, self.correlations[k.name]),
                f" in {self.pairs[k.name]:,} {_pairs_of(k)}",
            )
            for k in self._kin
        ]
        rows: list[Row] = [
            [SOURCES[name], Bounded(each.share), each.interval] for name, each in self.parts.items()
        ]
        return Paper(
            finding=f"In the {self.model} model, {apa.explained([source], part.share, variance)}",
            estimate=apa.share(Symbol(letter, "2"), part.share, part.interval),
            sample=sample,
            further=[("The correlations were ", apa.joined(correlations, "; "), ".")],
            tables=[Table(f"Estimates of the {self.model} Model", ("Source", "Share", CI), rows)],
            meaning=f"Shares are of {variance}.",
        )

    def _grids(self) -> Sequence[Grid]:
        if self.models is None:
            return []
        interval = self._interval_heading
        parts = [
            [
                SOURCES[name],
                *words.share_cells(part.share, part.interval),
                words.percent_range(part.classical_interval),
            ]
            for name, part in self.parts.items()
        ]
        models = [
            [
                name,
                *(words.percent(m.shares[s]) if s in m.shares else "" for s in SOURCES),
                *("" if f is None else f"{f:,.1f}" for f in (m.minus_2_log_likelihood, m.aic)),
                "" if m.p_value is None else words.number(m.p_value, 2),
            ]
            for name, m in self.models.items()
        ]
        return [
            Grid(["source", "share", interval, interval and "profile interval"], parts),
            Grid(["model", *SOURCES, "−2 log L", "AIC", "p"], models),
        ]

    def _chart(self) -> Chart:
        """One twin against the other, by zygosity."""
        names, given = self._names("y"), self._names("given")
        if self._table.has("pair"):
            people = People.of(self._table.collect())  # A sample of people would part the pairs.
            first, second = map(people.take, people.match())
            pairs, names = first.beside(second), [f"{names[0]}, one twin", f"{names[0]}, the other"]
        else:
            pairs = Pairs.of(self._sample())
        complete = ~(np.isnan(pairs.first) | np.isnan(pairs.second))
        both = np.concatenate([pairs.first[complete], pairs.second[complete]])
        margin = AXIS_MARGIN * np.ptp(both)
        # One range on every axis, so that the panels compare at a glance.
        x, y = (Axis(name, limits=(both.min() - margin, both.max() + margin)) for name in names)
        factors = [each for each in (pairs.counts, pairs.weights) if each is not None]
        panels = []
        for kind, kin in enumerate(self._kin[:MOST_PANELS]):
            heading = _pairs_of(kin)[0].upper() + _pairs_of(kin)[1:] if kin.name else ""
            codes = [code for code, its in self._kinds.items() if its == kind]
            drawn = complete if pairs.codes is None else complete & np.isin(pairs.codes, codes)
            weights = np.prod([each[drawn] for each in factors], axis=0) if factors else None
            points = Points(
                pairs.first[drawn], pairs.second[drawn], weights, colour=kind, label="pairs"
            )
            panels.append(Panel(x, y, [points, Rule(label="the same value")], title=heading))
        alt = "One twin against the other. The more a pair has in common, the nearer the diagonal."
        if pairs.codes is not None:
            alt += " Each kind of pair has a panel, the closest kin first."
        caption = (
            f"The values are shown before {words.listing(given)} is taken out." if given else ""
        )
        return Chart(self._title(), panels, alt, caption)


def _pairs_of(kin: Kin) -> str:
    if kin.name in KINDS:
        return KINDS[kin.name]
    by_number = kin.name == label_text(kin.relatedness)
    return f"pairs of relatedness {kin.name}" if by_number else f"{kin.name} pairs"


def _correlation(value: float | None) -> str:
    return words.UNDEFINED if value is None else f"{value:.2f}"
