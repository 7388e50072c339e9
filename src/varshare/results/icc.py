"""The answer of `icc`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from varshare.errors import VarshareError, option
from varshare.inference.interval import Interval
from varshare.models.mixed.intraclass import Intraclass, spearman_brown
from varshare.models.mixed.ratings import Ratings
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Axis, Chart, Layer, Line, Panel, Points
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Bounded, Paper, Row, Table
from varshare.results.base import Part, Result
from varshare.summaries.scale import row_units

MEANINGS = {"ICC1": "agreement, raters not told apart", "ICC2": "agreement", "ICC3": "consistency"}
FORMS = (
    "Form 1 is one-way agreement, 2 is two-way absolute agreement and 3 is consistency, for one "
    "rating or for the mean of k = {k:.3g}."
)
# More colours than this cannot be told apart, and more names cannot be read.
MOST_RATERS, MOST_NAMED = 6, 40


@dataclass(frozen=True, kw_only=True)
class Form(Part):
    meaning: str
    classical_interval: Interval | None
    """The F-based limits, unclipped. Like `f` and `p_value`, only for a complete table."""
    f: float | None
    df1: int | None
    df2: int | None
    p_value: float | None


def _cited(form: str) -> str:
    """'ICC(2,1)' for ICC2, and 'ICC(2,k)' for ICC2k."""
    return f"ICC({form[3]},{form[4:] or 1})"


def with_means(singles: Mapping[str, Intraclass], k: float) -> dict[str, Form]:
    """The forms for one rating, and after them those for the mean of k."""
    return {
        name + suffix: Form(
            meaning=f"{MEANINGS[name]}, {used}", **(form.of_mean(k) if suffix else form)._asdict()
        )
        for suffix, used in (("", "one rating"), ("k", f"mean of {k:.3g}"))
        for name, form in singles.items()
    }


@dataclass(frozen=True, kw_only=True, repr=False)
class IccResult(Result):
    """`share` is ICC1, or ICC2 where the raters are known."""

    raw: float
    """`share` before clipping."""
    forms: Mapping[str, Form]
    """ICC1 and ICC1k and, where the raters are known, ICC2, ICC3, ICC2k and ICC3k."""
    n_subjects: int
    n_raters: int | None
    k: float
    """The ratings in the mean of the k forms."""
    scale: str
    """'observed', or 'latent' for yes/no ratings."""

    def reliability(self, k: float) -> float:
        """The reliability of a mean of `k` ratings: k·share / (1 + (k − 1)·share).

        On the observed scale it is the noise ceiling: any model's best R² against that mean.
        """
        if not isinstance(k, float | Real) or not 1 <= k < math.inf:
            raise VarshareError(f"k is {k!r}, but it counts ratings. Pass 1 or more.")
        return spearman_brown(self.share, k)

    def _outcome(self) -> str:
        return self._names("y")[0] if self._table.has("subject") else "the ratings"

    def _sentences(self) -> Sequence[str]:
        subject = ":".join(self._names("subject")) or "The subject"
        advice = "Use ICC1 for a single rating, and ICC1k where each subject's mean will be used."
        if self.n_raters is not None:
            advice = (
                "Use ICC2 if raters should give the same value, ICC3 if a rater's steady offset "
                "does not matter, and a k form if the raters' mean will be used."
            )
        scale, mean = (
            "",
            (
                f"A mean of {self.k:.3g} has a reliability of "
                f"{words.percent(self.reliability(self.k))}, which is also the best R² that any "
                "model can reach against that mean."
            ),
        )
        if self.scale == "latent":
            scale, mean = (
                ", on the latent scale",
                (
                    "The latent scale is that of the log odds, plus logistic noise. The yes/no "
                    f"values themselves agree less, as {option('scale', 'observed')} shows."
                ),
            )
        form = "ICC2,"
        if self.n_raters is None:
            unit = ":".join(self._names("subject")) or "subject"
            form = f"ICC1: the correlation of two values from the same {unit}, and"
        return [
            f"{subject} explains {self._percent()} of the variance in {self._outcome()}"
            f"{scale}{self._with_interval()}.",
            f"That is {form} the reliability of one rating. {mean}",
            advice,
        ]

    def _paper(self) -> Paper:
        whole = f"the variance in {self._outcome()}"
        whole += ", on the latent scale" * (self.scale == "latent")
        name, model = "ICC1", "one-way random effects"
        if self.n_raters is not None:
            name, model = "ICC2", "two-way random effects"
        own = self.forms[name]
        rows: list[Row] = [
            [
                _cited(form),
                Bounded(each.share),
                each.interval,
                None if each.f is None else apa.number(each.f),
                apa.degrees(each.df1, each.df2) if each.df1 and each.df2 else None,
                None if each.p_value is None else apa.p_value(each.p_value),
            ]
            for form, each in self.forms.items()
        ]
        header = ("Form", "ICC", CI, apa.F, apa.DF, apa.P)
        return Paper(
            finding=apa.explained(["Differences between subjects"], self.share, whole),
            statistics=apa.f_test(own.f, own.df1 or 0, own.df2 or 0, own.p_value),
            estimate=apa.share(_cited(name), self.share, self.interval),
            sample=(apa.size(self.n_subjects), " subjects"),
            further=[
                f"That is the absolute agreement of a single rating under {model}"
                + ("." if self.n_raters is None else f", with {apa.count(self.n_raters, 'rater')}.")
            ],
            tables=[Table("Intraclass Correlations", header, rows, FORMS.format(k=self.k))],
            meaning=f"ICC = intraclass correlation, in Shrout and Fleiss's forms, for {whole}.",
        )

    def _grids(self) -> Sequence[Grid]:
        rows = [
            [f"{name:5}  {form.meaning}", *words.share_cells(form.share, form.interval)]
            for name, form in self.forms.items()
        ]
        return [Grid(["form", "share", self._interval_heading], rows)]

    def _chart(self) -> Chart:
        """Each rating, with the subjects in order of their means."""
        table, long = self._table, self._table.has("subject")
        # A sample of the rows of a long table would part a subject's ratings.
        ratings = Ratings.of(table.collect() if long else self._sample())
        values, (codes, size) = ratings.values, ratings.subject
        unit = row_units(values[None])[0]
        means = (
            unit
            * ratings.totals(values / unit, ratings.subject)
            / np.bincount(codes, ratings.counts)
        )
        order, place = np.argsort(means, kind="stable"), np.empty(size)
        place[order] = np.arange(size)
        label = f"{':'.join(self._names('subject')) or 'subject'}, in order of the mean"
        if len(self._names("subject")) == 1 and size <= MOST_NAMED:
            labels = table.labels("subject")
            x = Axis(label, categories=[labels[code] for code in ratings.subject_codes[order]])
        else:
            x, place = Axis(label, "whole"), place + 1
        layers: list[Layer] = [Points(place[codes], values, ratings.counts, label="ratings")]
        if ratings.rater and ratings.rater.size <= MOST_RATERS and size <= MOST_NAMED:
            names, rater = table.labels("rater") if long else self._names("y"), ratings.rater.codes
            layers = [
                Points(
                    place[codes[rater == k]], values[rater == k], label=names[code], colour=k + 1
                )
                for k, code in enumerate(ratings.rater_codes)
            ]
        layers.append(Line(place[order], means[order], label="mean"))
        alt = (
            f"Each rating of {size:,} subjects, from the lowest mean to the highest. The closer "
            "the ratings lie to their mean, against the rise of the means, the larger the share."
        )
        y = Axis(self._outcome() if long else "rating")
        return Chart(self._title(), [Panel(x, y, layers)], alt)
