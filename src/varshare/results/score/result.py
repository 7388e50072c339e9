"""The fields and sentences of one score, and of the difference between two."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Unpack

from varshare.data.source import as_list
from varshare.errors import VarshareError
from varshare.inference.ratio import LossRatio
from varshare.models.predictions.scores import Loss, Score, average_score, output_score
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Phrase, Row, Statistic, Table
from varshare.results.base import Part, Provenance, Result
from varshare.results.notes import few_rows_note
from varshare.results.score.chart import DrawnScore, scores_chart
from varshare.results.score.predictions import Predictions
from varshare.summaries.error_moments import ErrorMoments

METHOD = (
    "One minus the ratio of the predictions' squared error to that of {reference}, with a "
    "delta-method interval on the log of that ratio, allowing unequal variances and heavy tails."
)
SEVERAL = " The outputs' scores were averaged, and so were their limits, which is cautious."
# A piece of the loss is worth a sentence once it is this much of the loss and of the variance.
NOTABLE_OF_LOSS, NOTABLE_OF_VARIANCE = 0.1, 0.005
CURES = {
    "offset": "a constant offset, which shifting the predictions would remove",
    "slope": "a wrong slope, which rescaling the predictions would remove",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class ScoreResult(Result):
    """`share` is 1 − SSE/SST: at most 1, and negative where the mean would do better."""

    loss: Loss
    """`unexplained`, split by what would cure it."""
    rmse: float | None
    """The root mean squared error. None for several outputs, which share no unit."""
    parts: Mapping[str, Part]
    """Each output's score, where there are several."""
    _predictions: Predictions = field(compare=False)

    def _sentences(self) -> Sequence[str]:
        outcomes, subject, baseline = self._predictions[:3]
        y, figure = words.listing(outcomes), self._percent()
        if self.parts:
            y += ", on average"
        reference = f"the baseline {baseline}" if baseline else "always guessing the mean"
        if self.share < 0:
            return [
                f"{subject} predicts {y} worse than {reference}: its score is {figure}"
                f"{self._with_interval()}.",
                f"Its squared error is {words.number(self.unexplained)} times as large.",
                *self._cures(),
            ]
        if baseline:
            finding = f"removes {figure} of the squared error that {reference} leaves in {y}"
        else:
            finding = f"explains {figure} of the variance in {y}"
        miss = "" if self.rmse is None else f": the typical miss is {words.number(self.rmse)}"
        return [
            f"{subject} {finding}{self._with_interval()}.",
            f"It leaves {words.percent(self.unexplained)}{miss}.",
            *self._cures(),
        ]

    def _paper(self) -> Paper:
        outcomes, subject, baseline = self._predictions[:3]
        y = apa.listing(outcomes, "outcomes") + ", on average" * bool(self.parts)
        reference, figure = f"the baseline {baseline}" if baseline else "the mean", self.share
        finding = f"{subject} explained {words.percent(figure)} of the variance in {y}"
        if figure < 0:
            finding = f"{subject} had a larger squared error than {reference} in predicting {y}"
        elif baseline:
            removed = f"{words.percent(figure)} of the squared error"
            finding = f"{subject} removed {removed} that {reference} left in {y}"
        rows: list[Row] = [
            [name, Bounded(part.share), part.interval] for name, part in self.parts.items()
        ]
        table = Table("Variance Explained in Each Outcome", ("Outcome", apa.R_SQUARED, CI), rows)
        return Paper(
            finding=finding,
            statistics=[] if self.rmse is None else [Statistic("RMSE", apa.number(self.rmse))],
            estimate=apa.share(apa.R_SQUARED, self.share, self.interval),
            tables=[table] if rows else [],
            meaning=_meaning(baseline),
        )

    def _chart(self, x: Any = None, others: Any = None) -> Chart:
        return scores_chart(self._title(), _drawn(self, *as_list(others)), self._most_rows(), x)

    def _cures(self) -> list[str]:
        least = max(NOTABLE_OF_LOSS * self.unexplained, NOTABLE_OF_VARIANCE)
        return [
            f"{words.percent(piece / self.unexplained)} of the squared error is {CURES[name]}."
            for name, piece in asdict(self.loss).items()
            if name in CURES and piece > least
        ]

    def _grids(self) -> Sequence[Grid]:
        rows = [
            (name, *words.share_cells(part.share, part.interval))
            for name, part in self.parts.items()
        ]
        return [Grid(("output", "score", self._interval_heading), rows)] if rows else []


@dataclass(frozen=True, kw_only=True, repr=False)
class CompareResult(Result):
    """`share` is a's score minus b's, and `unexplained` is what a leaves."""

    a: ScoreResult
    b: ScoreResult

    def _sentences(self) -> Sequence[str]:
        first, second = (each.predictions for each in _drawn(self.a, self.b))
        (y,), a, b = first.outcomes, first.subject, second.subject
        gap, direction = _points(abs(self.share)), "more" if self.share >= 0 else "less"
        finding = f"{a} explains {gap} points {direction} of the variance in {y} than {b}"
        if baseline := first.baseline:
            finding = (
                f"Of the squared error that the baseline {baseline} leaves in {y}, {a} removes "
                f"{gap} points {direction} than {b}"
            )
        if self.interval is None or self.confidence_level is None:
            return [finding + "."]
        low, high = self.interval.low, self.interval.high
        limits = f"{a} minus {b}: {_points(low)} to {_points(high)}"
        verdict = "The data do not show which is better."
        if low == high == 0:
            verdict = "They miss by the same amount on every row."
        elif low > 0 or high < 0:
            verdict = f"{a if low > 0 else b} is the better one, by more than chance allows."
        return [
            f"{finding} ({words.level(self.confidence_level)} interval for {limits}).",
            verdict,
        ]

    def _paper(self) -> Paper:
        first, second = _drawn(self.a, self.b)
        (y,), a, baseline = first.predictions[:3]
        whole = f"the variance in {y}"
        if baseline:
            whole = f"the squared error that the baseline {baseline} left in {y}"
        gap = (
            f"{_points(abs(self.share))} percentage points {'more' if self.share >= 0 else 'less'}"
        )
        rows: list[Row] = [
            [each.predictions.subject, Bounded(each.share), each.interval]
            for each in (first, second)
        ]
        rows.append(["Difference", Bounded(self.share), self.interval])
        return Paper(
            finding=f"{a} explained {gap} of {whole} than {second.predictions.subject}",
            estimate=apa.share(apa.R_SQUARED_CHANGE, self.share, self.interval),
            tables=[Table(f"Predictions of {y}", ("Prediction", apa.R_SQUARED, CI), rows)],
            meaning=_meaning(baseline),
        )

    def _chart(self, x: Any = None, others: Any = None) -> Chart:
        scores = _drawn(self.a, self.b, *as_list(others))
        return scores_chart(self._title(), scores, self._most_rows(), x)

    def _grids(self) -> Sequence[Grid]:
        rows = [
            (each.predictions.subject, *words.share_cells(each.share, each.interval))
            for each in _drawn(self.a, self.b)
        ]
        return [Grid(("prediction", "score", self._interval_heading), rows)]


def _meaning(baseline: str | None) -> Phrase:
    reference = f"the baseline {baseline}" if baseline else "the mean"
    return apa.R_SQUARED, f" = 1 − the predictions' squared error as a part of that of {reference}."


def _points(difference: float) -> str:
    return words.percent(difference).removesuffix("%")


def _drawn(*scores: ScoreResult) -> list[DrawnScore]:
    if not all(isinstance(each, ScoreResult) for each in scores):
        raise VarshareError("others holds something that is no score. Pass results of score.")
    return [
        DrawnScore(s.share, s.interval, s.loss, s.parts, s.columns, s.n_dropped, s._predictions)  # noqa: SLF001
        for s in scores
    ]


def score_result(
    predictions: Predictions,
    moments: Sequence[ErrorMoments],
    ratios: Sequence[LossRatio],
    multioutput: Any = "uniform_average",
    **known: Unpack[Provenance],
) -> ScoreResult:
    level, several = known["confidence_level"], len(moments) > 1
    scores = [output_score(*output, level) for output in zip(moments, ratios, strict=True)]
    named = list(zip(predictions.outcomes, scores, strict=True))
    whole = average_score(scores, moments, multioutput)
    if level is not None:
        known["notes"] += _tail_notes(named)
    reference = "the baseline" if predictions.baseline else "the mean"
    return ScoreResult(
        share=1 - whole.unexplained,
        unexplained=whole.unexplained,
        interval=whole.interval,
        loss=whole.loss,
        rmse=whole.rmse,
        parts={
            name: Part(share=1 - each.unexplained, raw=1 - each.unexplained, interval=each.interval)
            for name, each in named
            if several
        },
        method=METHOD.format(reference=reference) + SEVERAL * several,
        _predictions=predictions,
        **known,
    )


def _tail_notes(scores: Sequence[tuple[str, Score]]) -> tuple[str, ...]:
    notes = []
    for name, score in scores:
        if score.few_carry_variance:
            notes.append(few_rows_note(f"the variance in {name}"))
        elif score.few_carry_error:
            notes.append(few_rows_note(f"the error in predicting {name}"))
    return tuple(notes)
