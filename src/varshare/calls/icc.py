"""`icc`: the share due to the subject that is measured."""

import math
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from varshare.arrays import Floats
from varshare.calls.common import refusals
from varshare.calls.common.factors import names_in, with_colons
from varshare.calls.common.opener import open_call
from varshare.calls.common.random_effects import (
    checked_design,
    checked_fit,
    dominant_rows_notes,
    outcome_of,
)
from varshare.calls.common.segments.decorator import segmented
from varshare.calls.common.separation import latent_or_observed
from varshare.calls.common.yes_no import Binomial
from varshare.data.batch import Groups
from varshare.data.source import Reading, Role
from varshare.data.table import Table
from varshare.errors import VarshareError, option
from varshare.inference.interval import Interval
from varshare.models.mixed.intraclass import Intraclass, anova_forms
from varshare.models.mixed.layout import TooManyLevels
from varshare.models.mixed.ratings import RATED, Ratings, cells
from varshare.models.mixed.shares import VarianceRatios, Wanted
from varshare.present import words
from varshare.results.base import provenance
from varshare.results.icc import Form, IccResult, with_means

METHOD = (
    "Intraclass correlations in the forms of Shrout and Fleiss, from {}. The intervals combine "
    "chi-square limits on the mean squares (the method of variance estimates recovery), with "
    "degrees of freedom that allow for the sample's fourth moments."
)


@segmented
def icc(
    data: Any = None,
    y: Any = None,
    subject: Any = None,
    *,
    rater: Any = None,
    scale: str | None = None,
    counts: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> IccResult:
    """How much of the variance in the ratings `y` is due to the subject that is rated?

    The share lies from 0 to 1: ICC1, or ICC2 (agreement) with `rater`. No subject is left out for
    a missing rating. Without `subject`, `y` has a column for each rater and a row for each subject.
    Several columns, or 'patient:visit', make a subject of each combination.

    ICC2 = σ²(subject) / (σ²(subject) + σ²(rater) + σ²(residual)). ICC3 (consistency) leaves out
    the rater's term, and ICC1 does not tell raters apart. A complete table gets the analysis of
    variance, as in R's `psych::ICC(lmer = FALSE)`; any other gets REML, as in `components`.

    Ratings with two values are on the latent scale of a logistic model, where the residual variance
    is π²/3. `scale="observed"` takes them as numbers.

    `counts` say how often each row occurred. `confidence_level=None` skips the intervals.

    >>> import varshare as vs
    >>> result = vs.icc(y=[1, 2, 3, 3, 4, 5], subject=list("abcabc"), rater=list("pppqqq"))
    >>> [round(result.forms[name].share, 3) for name in ("ICC1", "ICC2", "ICC3")]
    [0.0, 0.333, 1.0]
    """
    table = _open(data, y, subject, rater, counts, reading, confidence_level)
    batch = table.collect()
    ratings = Ratings.of(batch)
    sizes = _ratings_per_subject(table, ratings)
    n_raters, repeated, k = None, None, len(sizes) / float((1 / sizes).sum())
    complete = sizes.min() == sizes.max()
    if ratings.rater is not None:
        (met, their_subjects), n_raters = cells(ratings.subject, ratings.rater), ratings.rater.size
        repeated = met if met.size < sizes.sum() else None
        complete = met.size == sizes.sum() == len(sizes) * n_raters
        k = float((sizes if repeated is None else np.bincount(their_subjects)).max())

    subjects = [":".join(table.names("subject")) or "subject"], [ratings.subject]
    outcome, notes = outcome_of(table, ratings.values, ratings.counts, scale, *subjects)

    def single_forms(outcome: Floats | Binomial) -> tuple[dict[str, Intraclass], str, bool]:
        if not (latent := isinstance(outcome, Binomial)):
            notes.extend(
                dominant_rows_notes(table, ratings.values, ratings.counts, confidence_level)
            )
            if complete:
                forms = anova_forms(ratings, int(k), confidence_level)
                return forms, "the analysis of variance", latent
        found = _fitted_forms(table, ratings, outcome, repeated, confidence_level, notes)
        if not latent:
            notes.append(_incomplete_note(n_raters is not None, repeated is not None, k))
        return *found, latent

    k = int(sizes[0]) if complete else k
    observed = ratings.values if scale is None else None
    singles, method, latent = latent_or_observed(single_forms, outcome, observed, notes)
    forms = with_means(singles, k)
    main = forms["ICC1" if n_raters is None else "ICC2"]
    if main.share is None or main.raw is None:
        raise VarshareError(
            f"The ratings in {table.names('y')[0]!r} are too few to tell the subjects from the "
            "raters. Add subjects."
        )
    origin = provenance(
        "icc", table, notes + _undefined_notes(forms), confidence_level, scale=scale
    )
    if subject is None:
        origin["n"], origin["n_dropped"] = len(sizes), batch.rows - len(sizes)
    return IccResult(
        share=main.share,
        unexplained=1 - main.share,
        interval=main.interval,
        raw=main.raw,
        forms=forms,
        n_subjects=len(sizes),
        n_raters=n_raters,
        k=k,
        method=METHOD.format(method),
        scale="latent" if latent else "observed",
        **origin,
    )


def _open(
    data: Any, y: Any, subject: Any, rater: Any, counts: Any, reading: Reading, level: float | None
) -> Table:
    names = names_in(data, subject)

    def opened(split: Callable[[Any], list[Any]]) -> Table:
        columns = [column for name in names for column in split(name)]
        columns = columns if len(columns) > len(names) else subject
        roles = {"y": Role(y, "number"), "subject": Role(columns, "group", many=True)}
        roles |= {} if rater is None else {"rater": Role(rater, "group")}
        return open_call(data, roles, reading, level, counts=counts, crossings={RATED: ["subject"]})

    if subject is not None:
        return with_colons(names, opened)
    table = open_call(data, {"y": Role(y, "number", many=True, missing="keep")}, reading, level)
    if len(table.names("y")) < 2 or rater is not None or counts is not None:
        raise VarshareError(
            f"Nothing says which ratings belong together. Name that column with "
            f"{option('subject')}, or give only y, as one column for each rater."
        )
    return table


def _ratings_per_subject(table: Table, ratings: Ratings) -> Floats:
    if not len(ratings.values):
        raise VarshareError("Every rating is missing. Check that these are the right columns.")
    sizes = np.bincount(ratings.subject.codes, ratings.counts).astype(np.float64)
    refusals.require_variance(table, ratings.values, int(sizes.sum()))
    name = ":".join(table.names("subject")) or "subject"
    if len(sizes) == 1:
        raise VarshareError(
            f"All ratings are of one {name!r}, so nothing shows how subjects differ. Add subjects."
        )
    if sizes.max() == 1:
        raise VarshareError(
            f"No {name!r} has more than one rating, so nothing shows how well ratings agree. "
            "Check the column, or add repeated ratings."
        )
    return sizes


def _fitted_forms(
    table: Table,
    ratings: Ratings,
    outcome: Floats | Binomial,
    repeated: Groups | None,
    level: float | None,
    notes: list[str],
) -> tuple[dict[str, Intraclass], str]:
    """And their method. `repeated` holds the cells, where a rater rated a subject twice or more."""
    subject, rater = (":".join(table.names(role)) or role for role in ("subject", "rater"))

    forms: dict[str, Intraclass] = {}

    def fitted(factors: list[Groups], totals: dict[str, list[int]]) -> str:
        """Add the subjects' share of each of some sums of the variances."""
        names = [subject, rater, f"{subject}:{rater}"][: len(factors)]
        ones = np.ones((1, len(ratings.values)))
        design = checked_design(names, factors, ones, ratings.counts, outcome=outcome)
        denominators = np.array(list(totals.values()), np.float64)
        ratios = VarianceRatios(np.eye(len(factors) + 1)[[0] * len(totals)], denominators)
        fit = checked_fit(table, names, design, outcome, Wanted(level, ratios))
        figures = (
            each.tolist() for each in (fit.figures.shares, fit.figures.raws, fit.figures.limits)
        )
        for name, share, raw, limits in zip(totals, *figures, strict=True):
            interval = None if level is None else Interval(*limits)
            forms[name] = Intraclass(share, raw, interval) if math.isfinite(share) else Intraclass()
        return fit.method

    method = fitted([ratings.subject], {"ICC1": [1, 1]})
    if ratings.rater is None:
        return forms, method
    crossed = [ratings.subject, ratings.rater]
    if repeated is not None and repeated.size > max(factor.size for factor in crossed):
        try:
            return forms, fitted([*crossed, repeated], {"ICC2": [1, 1, 1, 1], "ICC3": [1, 0, 1, 1]})
        except VarshareError as refusal:
            if not isinstance(refusal.__cause__, TooManyLevels):
                raise
        notes.append("The subjects are too many to fit each one's own bias with each rater.")
    return forms, fitted(crossed, {"ICC2": [1, 1, 1], "ICC3": [1, 0, 1]})


def _incomplete_note(raters_known: bool, repeated: bool, k: float) -> str:
    cause = "Subjects have unequal numbers of ratings"
    meaning = "the harmonic mean of those numbers"
    if raters_known:
        cause = "Some raters rated a subject twice or more" if repeated else "The table has gaps"
        meaning = "the most raters that a subject had"
    return (
        f"{cause}, so REML uses every rating, and F tests and classical intervals are undefined. "
        f"k is {k:.3g}, {meaning}."
    )


def _undefined_notes(forms: dict[str, Form]) -> list[str]:
    notes = []
    if undefined := [name for name, form in forms.items() if form.share is None]:
        notes.append(f"Only the raters differ, which leaves {words.listing(undefined)} undefined.")
    if exact := [name for name, form in forms.items() if form.share == 1]:
        notes.append(
            f"No error is left in {words.listing(exact)}, so F is undefined and the interval "
            "has no width. A larger sample may still show some."
        )
    if unbounded := [n for n, form in forms.items() if form.raw is None and n not in undefined]:
        notes.append(
            f"The subjects' means do not differ, so there is no raw {words.listing(unbounded)}."
        )
    return notes
