"""The fields, sentences and tables of an analysis of variance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import GREY, Chart, Share
from varshare.present.charts.shares import shares_chart
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Phrase, Row, Table
from varshare.results.anova.chart import means_panel
from varshare.results.anova.layout import factor_names, in_long_form
from varshare.results.anova.notes import SIGNIFICANT
from varshare.results.anova.parts import INTERACTION, Effect
from varshare.results.base import Result

MOST_ROWS, MOST_SENTENCES = 31, 7
NO_FIGURE = "–"
CORRECTION = "Degrees of freedom within subjects have the Greenhouse–Geisser correction."
MEASURES = {
    "η²": "eta_squared",
    "partial η²": "partial_eta_squared",
    "generalised η²": "generalized_eta_squared",
    "ω²": "omega_squared",
    "partial ω²": "partial_omega_squared",
}
USES = {
    "share": "to say how much of all the variance a term explains",
    "η²": "to describe this sample alone, since chance inflates it",
    "partial η²": "to compare with papers, or plan power, for the same design",
    "generalised η²": "to compare studies, whether between or within subjects",
    "ω²": "in place of η² for a small sample, since it takes chance off",
    "partial ω²": "as ω², with other terms set aside but not differences between subjects",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class AnovaResult(Result):
    """`share` is that of all the factors' terms together, beyond that of any covariates."""

    raw: float
    """`share` before it is kept from the largest term's share up to 1."""
    given_share: float | None
    """That of the covariates, before the factors."""
    parts: Mapping[str, Effect]
    """Each main effect, then each interaction, named in the order of `x`."""
    covariates: Mapping[str, Effect]
    """Each covariate after all else, and its interactions with the factors within subjects."""
    ss_type: int
    """The type that was used. It is 2 wherever 3 is undefined."""
    within: tuple[str, ...]
    """The factors that vary within subjects."""
    n_subjects: int | None
    """Those that were used."""
    incomplete_subjects: tuple[str, ...]
    """Those that lack a cell, kept or not. Unnamed ones are numbered among the rows read."""
    dropped_subjects: tuple[str, ...]
    """Those that were left out: for having no complete row, or by `incomplete="drop"`."""
    _kinds: Mapping[str, str]
    _is_orthogonal: bool

    def _known(self) -> dict[str, Effect]:
        return {name: part for name, part in self.parts.items() if part.df is not None}

    def _shown(self) -> dict[str, Effect]:
        """The covariates last. Of very many terms, the largest."""
        rows = [*self._known().items(), *self.covariates.items()]
        largest = dict(sorted(rows, key=lambda row: -(row[1].share or 0.0))[:MOST_ROWS])
        return {name: part for name, part in rows if part.df and name in largest}

    def _whole(self) -> str:
        total = "total " * (self.given_share is not None)
        return f"the {total}variance in {self._outcome()}"

    def _outcome(self) -> str:
        if len(names := self._names("y")) > words.MOST_NAMES:
            return f"the {len(names):,} measurements from {names[0]} to {names[-1]}"
        return words.listing(names) if len(names) > 1 else super()._outcome()

    def _given(self) -> str:
        return words.listing([term for term, _ in self._table.terms("given")])

    def _beyond(self) -> str:
        if self.given_share is None:
            return ""
        return f", beyond the {words.percent(self.given_share)} of {self._given()}"

    def _sentences(self) -> Sequence[str]:
        factors, known = factor_names(self._table), self._known()
        crossed = [name for name in known if self._kinds[name] == INTERACTION]
        including = f", with their interaction{'s' * (len(crossed) > 1)}" * bool(crossed)
        sentences = [
            f"{words.explains(factors)} {self._percent()} of {self._whole()}"
            f"{self._with_interval()}{including}{self._beyond()}."
        ]
        name = max(known, key=lambda name: known[name].share or 0.0, default="")
        part = known.get(name, self)
        if len(known) > 1 and (part.interval.low if part.interval else part.share):
            sentences.append(
                f"The largest term is {name}, at {self._estimate(part.share, part.interval)}."
            )
        interactions = [
            f"{name} ({words.p_value(p)})"
            for name in crossed
            if (p := known[name].p_value) is not None and p < SIGNIFICANT
        ]
        if interactions:
            sentences.append(
                f"The factors interact in {words.listing(interactions)}, so a factor's own term "
                "gives only its average effect."
            )
        if self.n_subjects is not None:
            sentences.append(self._design())
        if len(known) > 1 and not self._is_orthogonal:
            after = "all the others" if self.ss_type == 3 else "those that do not contain it"
            sentences.append(
                f"Each term's share is what it adds to {after} (Type {'I' * self.ss_type}), so the "
                "terms need not add up to the whole."
            )
        return sentences

    def _design(self) -> str:
        subjects = f"the {self.n_subjects:,} subjects"
        if not self.within:
            return f"No factor varies within {subjects}."
        between = [name for name in factor_names(self._table) if name not in self.within]
        varies = f"{words.listing(self.within)} {'varies' if len(self.within) == 1 else 'vary'}"
        rest = f", and {words.listing(between)} between them" if between else ""
        return f"{varies} within {subjects}{rest}."

    def _grids(self) -> Sequence[Grid]:
        rows = self._shown()
        if not rows:
            return []
        total = len(self._known()) + sum(bool(each.df) for each in self.covariates.values())
        title = "term" if len(rows) == total else f"top {len(rows)} of {total:,}"
        epsilon = "Greenhouse–Geisser ε" if any(each.epsilon for each in rows.values()) else None
        tests = [
            [
                name,
                *words.share_cells(part.share, part.interval),
                words.number(part.f),
                _degrees(part),
                _p_value(part.p_value),
                NO_FIGURE if part.epsilon is None else f"{part.epsilon:.2f}",
            ]
            for name, part in rows.items()
        ]
        grids = [Grid([title, "share", self._interval_heading, "F", "df", "p", epsilon], tests)]
        for letter in "ηω":
            fields = {label: field for label, field in MEASURES.items() if letter in label}
            sizes = [
                [name, *(_size(part, field) for field in fields.values())]
                for name, part in rows.items()
            ]
            grids.append(Grid([title, *fields], sizes))
        return [
            *grids,
            Grid(
                ["measure", "when to use the share, η² or ω²"],
                list(USES.items()),
                ends_in_words=True,
            ),
        ]

    def _rows(self) -> list[dict[str, Any]]:
        everything = self.to_dict()
        rows = []
        for name, part in (*everything["parts"].items(), *everything["covariates"].items()):
            part["df"], part["error_df"] = part["df"] or (None, None)
            rows.append({"name": name, **part})
        return rows

    def _chart(self) -> Chart:
        known, factors = self._known(), factor_names(self._table)
        bars = [Share(name, part.share, part.interval) for name, part in known.items()]
        bars = bars or [Share(words.listing(factors), self.share, self.interval)]
        if self.given_share is not None:
            bars.append(Share(f"given: {self._given()}", self.given_share, colour=GREY))
        rest = Share("unexplained", self.unexplained)
        chart = shares_chart(self._title(), bars, f"share of {self._whole()}", rest)
        shares = [known[name].share or 0.0 if name in known else 0.0 for name in factors]
        leading = sorted(range(len(factors)), key=lambda j: -shares[j])[:2]
        rows = in_long_form(self._table, self._sample())
        leading.sort(key=lambda j: (factors[j] not in self.within, -rows.groups["x"][j].size))
        panel = means_panel(self._table, rows, leading, self._axis(words.listing(self._names("y"))))
        if panel is None:
            return chart
        panels = [replace(chart.panels[0], wide=True), panel]
        return replace(chart, panels=panels, alt=f"{chart.alt} {panel.title}.")

    def _paper(self) -> Paper:
        known, rows = self._known(), {**self._known(), **self.covariates}
        further = [self._reported(name, part) for name, part in known.items()][:MOST_SENTENCES]
        note = f"Type {'I' * self.ss_type} sums of squares."
        if any(each.epsilon for each in rows.values()):
            further, note = [*further, CORRECTION], f"{note} {CORRECTION}"
        table: list[Row] = [
            [
                name,
                apa.degrees(*degrees),
                None if part.epsilon is None else Bounded(part.epsilon),
                apa.UNDEFINED if part.f is None else apa.fixed(part.f, 2),
                apa.p_value(part.p_value),
                Bounded(part.partial_eta_squared),
                part.partial_eta_squared_interval,
                Bounded(part.generalized_eta_squared) if self.within else None,
                part.generalized_eta_squared_interval if self.within else None,
                Bounded(part.omega_squared),
                part.omega_squared_interval,
            ]
            for name, part in rows.items()
            if (degrees := part.corrected_df) is not None
        ]
        header: list[Phrase] = ["Term", apa.DF, "ε", apa.F, apa.P, apa.PARTIAL_ETA_SQUARED, CI]
        header += [apa.GENERALIZED_ETA_SQUARED, CI, apa.OMEGA_SQUARED, CI]
        title = f"Analysis of Variance for {self._outcome()}"
        return Paper(
            finding=apa.explained(factor_names(self._table), self.share, self._whole())
            + self._beyond(),
            estimate=apa.share(apa.CORRECTED_ETA_SQUARED, self.share, self.interval),
            sample=None if self.n_subjects is None else (apa.size(self.n_subjects), " subjects"),
            further=further,
            tables=[Table(title, header, table, note)] if table else [],
        )

    def _reported(self, name: str, part: Effect) -> Phrase:
        sizes = [
            apa.share(
                apa.PARTIAL_ETA_SQUARED, part.partial_eta_squared, part.partial_eta_squared_interval
            )
        ]
        if self.within:
            interval = part.generalized_eta_squared_interval
            sizes.append(
                apa.share(apa.GENERALIZED_ETA_SQUARED, part.generalized_eta_squared, interval)
            )
        assert part.corrected_df is not None
        test = apa.f_test(part.f, *part.corrected_df, part.p_value)
        return apa.sentence(
            f"For the {self._kinds[name] if len(self.parts) > 1 else 'effect of'} {name}",
            *test,
            *sizes,
        )


def _degrees(part: Effect) -> str:
    return ", ".join(f"{round(each, 2):.15g}" for each in part.corrected_df or ())


def _p_value(p: float | None) -> str:
    return words.UNDEFINED if p is None else words.p_value(p).removeprefix("p ").removeprefix("= ")


def _size(part: Effect, field: str) -> str:
    interval: Interval | None = getattr(part, f"{field}_interval")
    limits = "" if interval is None else f" ({words.percent_range(interval)})"
    return words.percent(getattr(part, field), interval) + limits
