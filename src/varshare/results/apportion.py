"""The answer of `apportion`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from varshare.arrays import Mask
from varshare.inference.interval import Interval, clip
from varshare.models.linear.rank import REDUNDANT
from varshare.models.shapley.decomposition import ShapleyValues
from varshare.notes import aside, serious
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart, Share
from varshare.present.charts.shares import shares_chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Table
from varshare.results.base import Part, Result
from varshare.results.notes import notes_on

MOST_ROWS = 30


@dataclass(frozen=True, kw_only=True)
class Predictor(Part):
    """`share` is the predictor's part, corrected for chance. The other figures are as fitted."""

    share: float
    raw: float
    lmg: float
    """The gain in R² from adding it, averaged over every order of the predictors."""
    alone: float
    """That gain when it comes first."""
    unique: float
    """That gain when it comes last: the semi-partial R²."""
    partial: float | None
    """`unique` as a part of what the others leave unexplained."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ApportionResult(Result):
    """`share` is the adjusted linear share of the predictors, beyond that of any given columns."""

    raw: float
    """`share` before clipping. The parts' `raw` values add up to it."""
    r_squared: float
    """The same without the adjustment. The parts' `lmg` values add up to it."""
    given_share: float | None
    """The adjusted linear share of the given columns."""
    parts: Mapping[str, Predictor]
    sampling_error: float
    """How far sampling the orders may have moved a part, at 95%. It is 0 where they are exact."""

    def _ranked(self) -> list[tuple[str, Predictor]]:
        return sorted(self.parts.items(), key=lambda item: -item[1].raw)

    def _given(self) -> list[str]:
        return [term for term, _ in self._table.terms("given")]

    def _sentences(self) -> Sequence[str]:
        (y,), (name, part) = self._names("y"), self._ranked()[0]
        beyond = ""
        if self.given_share is not None:
            given = words.listing(self._given())
            beyond = f", beyond the {words.percent(self.given_share)} of {given}"
        subject = words.explains(list(self.parts), [n for n, p in self._ranked() if p.share > 0])
        sentences = [
            f"In a linear model, {subject} {self._percent()} of "
            f"the {'total ' if beyond else ''}variance in {y}{self._with_interval()}{beyond}."
        ]
        if len(self.parts) > 1 and part.share > 0:
            sentences.append(
                f"The largest part is {name}'s, at {self._estimate(part.share, part.interval)}."
            )
        return sentences

    def _paper(self) -> Paper:
        y, given = self._names("y")[0], self.given_share is not None
        whole = f"the variance in {y}"
        if given:
            whole = f"the total variance in {y} beyond {apa.listing(self._given())}"
        symbol = apa.R_SQUARED_CHANGE if given else apa.R_SQUARED
        rows: list[Row] = [
            [name, Bounded(p.share), p.interval, *map(Bounded, (p.lmg, p.alone, p.unique))]
            for name, p in self._ranked()
        ]
        header = ("Predictor", "Share", CI, "LMG", "Alone", "Unique")
        note = (
            "LMG = the gain in ",
            apa.R_SQUARED,
            " from a predictor, averaged over every order of entry; share = LMG adjusted for "
            "chance; alone and unique = the gain when it enters first and last.",
        )
        return Paper(
            finding=f"{apa.explained(list(self.parts), self.share, whole)} in a linear model",
            statistics=[apa.share(symbol, self.r_squared)],
            estimate=apa.share(("adjusted ", symbol), self.share, self.interval),
            tables=[Table(f"Relative Importance of the Predictors of {y}", header, rows, note)],
        )

    def _grids(self) -> Sequence[Grid]:
        title = "predictor"
        if len(self.parts) > MOST_ROWS:
            title = f"top {MOST_ROWS} of {len(self.parts):,}"
        rows = [
            [name, *words.share_cells(part.share, part.interval)]
            + [
                words.percent(figure)
                for figure in (part.lmg, part.alone, part.unique, part.partial)
            ]
            for name, part in self._ranked()[:MOST_ROWS]
        ]
        header = [title, "share", self._interval_heading, "LMG", "alone", "unique", "partial"]
        return [Grid(header, rows)]

    def _chart(self) -> Chart:
        bars = [Share(name, part.share, part.interval) for name, part in self.parts.items()]
        label = f"share of the variance in {self._names('y')[0]}"
        return shares_chart(self._title(), bars, label, Share("unexplained", self.unexplained))


def parts_and_notes(
    names: Sequence[str], found: ShapleyValues, r_squared: float, given: bool, is_interaction: Mask
) -> tuple[dict[str, Predictor], list[str]]:
    first, last = found.marginal.first, found.marginal.last
    limits = [] if found.limits is None else found.limits.tolist()
    before_last = last.gains + (1 - r_squared)
    figures = (found.raw, found.lmg, first.gains, last.gains, before_last, first.ranks)
    rows = zip(names, *(each.tolist() for each in figures), strict=True)
    parts = {
        name: Predictor(
            share=clip(raw),
            raw=raw,
            interval=Interval(*limits[j]) if limits and rank else None,
            lmg=lmg,
            alone=clip(alone),
            unique=clip(unique),
            partial=unique / left if left > REDUNDANT else None,
        )
        for j, (name, raw, lmg, alone, unique, left, rank) in enumerate(rows)
    }
    remarks = {
        f"These do not vary{' beyond the given columns' if given else ''}, so they get 0 and no "
        "interval": (first.ranks == 0) & ~is_interaction,
        "These add nothing to their margins, so they get 0 and no interval": (
            (first.ranks == 0) & is_interaction
        ),
        "These repeat one another, wholly or in part, and split what they have in common": (
            last.ranks < first.ranks
        ),
        "The other predictors leave nothing to explain, so these have no partial R²": (
            before_last <= REDUNDANT
        ),
    }
    notes = notes_on(names, remarks)
    if found.sampling_error:
        notes.append(
            aside(
                "There are too many orders to try them all. Sampling them may have moved a part by "
                f"{words.number(100 * found.sampling_error, 2)} percentage points."
            )
        )
    return parts, notes


def missed_note(linear: float, gap: float) -> str:
    return serious(
        f"A linear model misses part of the relation: it explains {words.percent(linear)}, and "
        f"with curves and interactions about {words.percent(linear + gap)}. The parts may rank the "
        "predictors wrongly. Add the curves or interactions with a formula, as in "
        "'y ~ poly(a, 2) + a*b'."
    )
