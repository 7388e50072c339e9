"""The answer of `groups`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from varshare.data.table import Table
from varshare.inference.design import SamplingDesign
from varshare.inference.interval import Interval
from varshare.models.groups.leave_out import GroupsEstimate
from varshare.models.groups.pooling import Pooled
from varshare.notes import aside, serious
from varshare.present import words
from varshare.present.charts.axes import outcome_axis
from varshare.present.charts.description import Chart
from varshare.present.charts.spread import groups_chart
from varshare.present.paper import apa
from varshare.present.paper.description import Paper
from varshare.results.base import Result

METHOD = (
    "One minus the ratio of the size-weighted mean of the groups' unbiased variances to the total "
    "variance (the leave-out estimate), with an interval from inverting a test that uses the "
    "sample's fourth moments, and so allows unequal variances and heavy tails."
)
CLUSTERED = " Only rows of different clusters were compared, and the interval counts clusters."


@dataclass(frozen=True, kw_only=True, repr=False)
class GroupsResult(Result):
    """`share` is the true share, corrected for chance and kept within 0 to 1."""

    raw: float
    """`share` before clipping, which is what averages to the truth."""
    eta_squared: float
    """The plain formula, 1 − Σ(y − group mean)² / Σ(y − ȳ)². Too high with small groups."""
    epsilon_squared: float
    omega_squared: float
    f: float | None
    p_value: float | None
    n_groups: int
    classical_interval: Interval | None
    """The noncentral-F interval, which takes the groups' sizes as fixed and the noise as normal."""
    total_sd: float
    """The outcome's standard deviation."""
    _degrees: tuple[float, float]
    """F's, between and within the groups."""

    def _covering(self, other: Any) -> dict[str, Any]:
        if self.p_value is None:
            return {}
        note = aside("F's p-value and the classical interval are not given for a series.")
        return {"p_value": None, "classical_interval": None, "notes": (*self.notes, note)}

    def _sentences(self) -> Sequence[str]:
        y, x, read_as = self._outcome(), self._names("x"), self.columns.get(self._names("y")[0])
        left = self.total_sd * math.sqrt(self.unexplained)
        sentences = [
            f"{words.explains(x)} {self._percent()} of the variance in {y}{self._with_interval()}."
        ]
        if self.share > 0:
            sentences.append(
                f"Knowing {words.listing(x)} leaves {words.percent(self.unexplained)} of the "
                f"variance: {words.falling_miss(self.total_sd, left, read_as)}."
            )
        if self.interval is not None and self.interval.low == 0:
            sentences.append(
                "These rows do not rule out a share of 0, nor one as large as "
                f"{words.percent(self.interval.high)}."
            )
        plain = f"The plain formula (η²) gives {words.percent(self.eta_squared)}"
        plain += f" for these {self.n_groups:,} groups"
        inflated = words.percent(self.eta_squared) != self._percent()
        if inflated and self.eta_squared > self.share:
            plain += ", because it counts chance differences between them too"
        sentences.append(plain + ".")
        if self.f is not None and self.p_value is not None:
            degrees = ", ".join(f"{round(each, 1):.15g}" for each in self._degrees)
            kind = "A weighted" if self._names("weights") else "The classical"
            sentences.append(
                f"{kind} analysis of variance gives F({degrees}) = {words.number(self.f)}, "
                f"{words.p_value(self.p_value)} and ω² = {words.percent(self.omega_squared)}."
            )
        return sentences

    def _paper(self) -> Paper:
        whole = f"the variance in {self._outcome()}"
        test = apa.f_test(None if self.p_value is None else self.f, *self._degrees, self.p_value)
        groups = apa.count(self.n_groups, "group")
        plain = apa.share(apa.ETA_SQUARED, self.eta_squared)
        omega = apa.share(apa.OMEGA_SQUARED, self.omega_squared)
        return Paper(
            finding=apa.explained(self._names("x"), self.share, whole),
            statistics=test,
            estimate=apa.share(apa.CORRECTED_ETA_SQUARED, self.share, self.interval),
            further=[(f"For the {groups}, uncorrected ", plain, " and ", omega, ".")],
            meaning=f"The estimate is the share of {whole} that lies between the groups.",
        )

    def _chart(self, at: Any = None) -> Chart:
        rows = self._sample()
        codes = rows.groups["group"][0].compact()[0].codes
        member = np.zeros(codes.max() + 1, np.int64)
        member[codes] = np.arange(rows.rows)
        columns = [
            np.array(self._table.labels("x", column), object)[groups.codes[member]]
            for column, groups in enumerate(rows.groups["x"])
        ]
        labels = list(map(", ".join, zip(*columns, strict=True)))
        x, (name,) = words.listing(self._names("x")), self._names("y")
        values, weights = rows.column("y"), rows.case_weights
        y = outcome_axis(self._axis(name), self.columns[name], values)
        return groups_chart(self._title(), x, y, codes, labels, values, weights, at)


def groups_notes(table: Table, pooled: Pooled, estimate: GroupsEstimate) -> list[str]:
    design, notes = SamplingDesign.of(table), []
    if estimate.singletons:
        notes.append(
            aside(
                f"Groups of a single {design.unit} show no spread of their own, so they borrow "
                f"that of the smallest other groups. There are {estimate.singletons:,.0f}."
            )
        )
    if design.clustered:
        rows = "a series" if design.blocked else "clustered rows"
        notes.append(aside(f"F, its p-value and the classical interval are not given for {rows}."))
    elif estimate.remaining == 0:
        notes.append(
            "No group has any spread, so F, its p-value and the classical interval are undefined."
        )
    if pooled.singleton_weight > pooled.weight / 2:
        notes.append(
            serious(
                f"Most rows have their own {words.quoted(table.names('x'))}, so the answer rests "
                f"on the {pooled.rows - pooled.singletons:,.0f} that share one. Use explain, which "
                "also compares nearby values."
            )
        )
    return notes
