"""The answer of `explain`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from varshare.data.table import Table
from varshare.inference.interval import clip
from varshare.models.smoother.estimate import Estimate
from varshare.models.smoother.limits import limits
from varshare.models.smoother.means import ConditionalMeans
from varshare.models.smoother.profile import Profile, profile
from varshare.models.smoother.sample.columns import numbers_of
from varshare.models.smoother.sample.drawing import Sample
from varshare.models.smoother.traces import leading_columns
from varshare.present import words
from varshare.present.charts.description import Chart
from varshare.present.paper import apa
from varshare.present.paper.description import Paper, Phrase
from varshare.results.base import Result, provenance
from varshare.results.explain import notes
from varshare.results.explain.chart import Drawing, explain_chart
from varshare.results.group_codes import GROUP_CODES
from varshare.results.notes import topic

METHOD = (
    "One minus the ratio of the remaining to the total variance. The conditional mean was learned "
    "by penalised regression on lines, curves, interactions, curves of indices and random effects, "
    "each admitted by its marginal likelihood, and refined by cross-fitted boosted trees. The "
    "remaining variance is the mean product of each residual with its held-out residual, which "
    "removes the cost of learning. The interval inverts a test that allows unequal variances and "
    "heavy tails, and is widened for signal that the rows were too few to show."
)
HELD_OUT_CLUSTERS = " Whole clusters were held out."
COUNTED_CLUSTERS = " The interval counts clusters."


@dataclass(frozen=True, kw_only=True, repr=False)
class ExplainResult(Result):
    """`share` is the true share, corrected for the cost of learning and kept within 0 to 1.

    With `given`, every share is what X adds to those columns, out of Y's total variance.
    """

    raw: float
    """`share` before clipping."""
    linear: float | None
    """The adjusted share of a straight line in each number and a shift for each group."""
    at_least: float | None
    """A one-sided lower confidence limit that assumes nothing about the relation's smoothness."""
    resolved: bool
    """False where the rows were too few to show the whole relation, so that `share` may be low."""
    given_share: float | None
    """What the `given` columns explain by themselves."""
    total_sd: float
    """The outcome's standard deviation."""
    profile: Profile
    _left_out: frozenset[str] = field(compare=False)
    _relied_on: tuple[str, ...] = field(compare=False)
    """The predictors that matter, the most first."""
    _drawing: Drawing = field(compare=False)

    def _used(self, role: str, kind: str | None = None) -> list[str]:
        return [name for name in self._table.names(role, kind) if name not in self._left_out]

    @property
    def predictors(self) -> list[str]:
        """Those that took part, or all of them where none could."""
        return self._used("x") or self._names("x")

    def _sentences(self) -> Sequence[str]:
        y, x, given = self._outcome(), self.predictors, self._used("given")
        beyond = f" beyond {words.listing(given)}" if given else ""
        whole = f"the {'total ' if given else ''}variance in {y}"
        subject = words.explains(x, self._relied_on)
        sentences = [f"{subject} {self._amount()} of {whole}{beyond}{self._with_interval()}."]
        if self.interval is not None and self.interval.low == 0:
            high = words.percent(self.interval.high)
            none = f"No relation was found, though the share could be as large as {high}."
            return [*sentences, "These rows do not rule out a share of 0." if self.share else none]
        before = self.total_sd * math.sqrt(1 - (self.given_share or 0.0))
        after = self.total_sd * math.sqrt(self.unexplained)
        if given:
            sentences.append(f"{words.explains(given)} {words.percent(self.given_share)} first.")
        known = words.listing(x) if len(x) <= words.MOST_NAMES else f"all {len(x):,} predictors"
        miss = words.falling_miss(before, after, self.columns.get(self._names("y")[0]))
        sentences.append(
            f"Knowing {known}{' as well' if given else ''} leaves "
            f"{words.percent(self.unexplained)} of the variance: {miss}."
        )
        return sentences + self._about_the_line()

    def _paper(self) -> Paper:
        y, given = self._outcome(), self._used("given")
        whole = f"the variance in {y}"
        symbol: Phrase = apa.NONPARAMETRIC_R_SQUARED
        further: list[Phrase] = []
        if given:
            whole = f"the total variance in {y} beyond {apa.listing(given)}"
            symbol = ("nonparametric ", apa.R_SQUARED_CHANGE)
            further.append(f"{apa.explained(given, self.given_share, 'it')} first.")
        if not self.resolved:
            further.append(
                "The rows were too few to show the whole relation, so the estimate may be low."
            )
        return Paper(
            finding=apa.explained(self.predictors, self.share, whole),
            estimate=apa.share(symbol, self.share, self.interval),
            further=further,
            meaning=f"Estimates are bias-corrected shares of {whole}, for a relation of any shape.",
        )

    def _amount(self) -> str:
        amount = self._percent()
        if self.resolved or (self.interval is not None and self.interval.low == 0):
            return amount
        if not self.at_least:
            return f"an estimated {amount}, or more,"
        sure = words.percent(self.at_least)
        return f"at least {sure}" + (f", and by estimate {amount}," if sure != amount else "")

    def _about_the_line(self) -> list[str]:
        numbers, categories = (
            len(self._used("x", kind) + self._used("given", kind)) for kind in ("number", "group")
        )
        if self.linear is None or (not numbers and categories < 2):
            return []
        line = "A straight line explains" if numbers else "The groups' separate effects explain"
        linear = words.percent(max(self.linear, 0.0))
        doubt = (self.share - self.interval.low) / 2 if self.interval else 0.03
        if self.linear - self.share > 0.005:  # Only with `given`.
            return [f"Straight lines credit {linear}, but part of that is a bend in what is given."]
        has_codes = GROUP_CODES in map(topic, self.notes)  # Between those, nothing bends.
        if has_codes or self.share - self.linear <= max(doubt, 0.01):
            return [f"{line} {linear}."]
        causes = ["the relation bends"] * (numbers > 0)
        causes += ["the predictors interact"] * (numbers + categories > 1)
        return [f"{line} only {linear}, so {' or '.join(causes)}."]

    def _chart(self, at: Any = None) -> Chart:
        batch, table = self._sample(), self._table
        return explain_chart(self._title(), table, batch, self._drawing, self.profile, at)


def explain_result(
    table: Table,
    sample: Sample,
    means: ConditionalMeans,
    found: Estimate,
    linear: float | None,
    confidence_level: float | None,
    arguments: Mapping[str, Any],
    call: str = "explain",
    ranks: bool = True,
) -> ExplainResult:
    """Finding which columns lead, as `ranks` asks, costs a prediction for each."""
    names, used, has_model = sample.columns.names, sample.suspects.used, means.model is not None
    read_by_model = table.names("x") if has_model else ()
    left_out = set(compress(names, ~used)).difference(read_by_model)
    doubts = notes.on_limits(found)
    said = [*notes.on_columns(table, sample, left_out), *doubts, *notes.on_rows(table, sample)]
    interval = at_least = None
    if confidence_level is not None:
        interval, at_least = limits(found, confidence_level)
        said += notes.on_spread(found.full, sample, table.names("y")[0])
    first, numbers = int(used.argmax()), numbers_of(sample.batch)
    is_alone = used.sum() == 1 and first < len(numbers) and not has_model
    outcome = sample.encoder.encoding.outcome
    sd, leading = abs(float(outcome.sd[0, 0])), []
    if ranks and len(names) > 1 and not has_model and not found.full.is_empty:
        leading = leading_columns(means, sample, found.full)
    method = METHOD + HELD_OUT_CLUSTERS * (sample.data.cluster is not None)
    return ExplainResult(
        share=clip(found.raw),
        unexplained=clip(min(found.after, found.before) / found.total),
        interval=interval,
        raw=found.raw,
        linear=linear,
        at_least=at_least,
        resolved=not (doubts or found.is_blind),
        given_share=None if found.base is None else clip(1 - found.before / found.total),
        total_sd=math.sqrt(found.total) * sd,
        profile=profile(found.full, outcome, (names[first], numbers[first]) if is_alone else None),
        method=method + COUNTED_CLUSTERS * table.has("cluster"),
        _left_out=frozenset(left_out),
        _relied_on=tuple(names[column] for column in leading),
        _drawing=Drawing(means, names, leading, sd * math.sqrt(found.after / sample.data.size)),
        **provenance(call, table, said, confidence_level, **arguments),
    )
