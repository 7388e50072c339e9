"""The intraclass correlations of Shrout and Fleiss (1979), from the analysis of variance."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from varshare.arrays import Floats
from varshare.inference.interval import Interval, clip
from varshare.inference.intraclass import agreement_interval, f_interval
from varshare.inference.mean_squares import MeanSquares, lopsidedness, measure_tails, ratio_limits
from varshare.inference.tails import is_two_valued
from varshare.models.mixed.ratings import Ratings
from varshare.summaries.scale import from_first

# A sum of squares below this part of the total is rounding.
ROUNDING = 1e-26


class Intraclass(NamedTuple):
    """One form. It is undefined where no variance is left in its denominator."""

    share: float | None = None
    raw: float | None = None
    interval: Interval | None = None
    classical_interval: Interval | None = None
    f: float | None = None
    df1: int | None = None
    df2: int | None = None
    p_value: float | None = None

    def of_mean(self, k: float) -> "Intraclass":
        """The same form for a mean of k ratings."""
        shares = (None if each is None else spearman_brown(each, k) for each in self[:2])
        share, raw = (None if each == -math.inf else each for each in shares)
        robust, classical = (
            i and Interval(*(spearman_brown(end, k) for end in i)) for i in self[2:4]
        )
        return self._replace(share=share, raw=raw, interval=robust, classical_interval=classical)


def spearman_brown(share: float, k: float) -> float:
    """The reliability of a mean of k ratings, from that of one. It falls to −∞ at −1 / (k − 1)."""
    whole = 1 + (k - 1) * share
    return k * share / whole if whole > 1e-12 else -math.inf


def anova_forms(ratings: Ratings, k: int, level: float | None) -> dict[str, Intraclass]:
    """For a complete table: k ratings of each subject and, where raters are known, one by each."""
    subject, rater, n = ratings.subject, ratings.rater, ratings.subject.size
    residuals = from_first(ratings.values[None])[0]
    effects = [ratings.totals(residuals, subject) / k]
    residuals -= effects[0].take(subject.codes)
    effects[0] -= effects[0].mean()
    within = ratings.totals(residuals**2, subject)
    floor = ROUNDING * (k * effects[0] @ effects[0] + within.sum())
    forms = partial(_forms, k=k, floor=floor, level=level, two_valued=is_two_valued(ratings.values))
    (one_way,) = forms(within, lopsidedness(residuals, ratings.counts), effects)
    if rater is None:
        return {"ICC1": one_way}
    effects.append(ratings.totals(residuals, rater) / n)
    residuals -= effects[1].take(rater.codes)
    within = ratings.totals(residuals**2, subject)
    agreement, consistency = forms(within, lopsidedness(residuals, ratings.counts), effects)
    return {"ICC1": one_way, "ICC2": agreement, "ICC3": consistency}


def _forms(
    within: Floats,
    lopsided: Floats,
    effects: list[Floats],
    k: int,
    floor: float,
    level: float | None,
    two_valued: bool,
) -> list[Intraclass]:
    """The subjects' share of all the variance and then, with raters, of all but the raters'.

    `within` is each subject's residual squares. `effects` are the subjects', then the raters'.
    """
    n, ways = len(within), len(effects)
    rows, degrees = [k, n][:ways], [(n + 1 - ways) * (k - 1), n - 1, k - 1][: ways + 1]
    sums = [within.sum(), *(size * each @ each for size, each in zip(rows, effects, strict=True))]
    squares = [float(s / df) if s > floor else 0.0 for s, df in zip(sums, degrees, strict=True)]
    error, between, df = squares[0], squares[1], degrees[0]
    if level is not None:
        scores = [(each[None], np.ones((1, len(each)))) for each in effects]
        limits = ratio_limits(
            MeanSquares.balanced(squares, degrees, rows),
            measure_tails(within[None], np.full(n, float(k)), scores)._replace(
                two_valued=two_valued, lopsided=lopsided * (error > 0)
            ),
            np.eye(ways + 1)[[1] * ways],
            np.array([[1.0, 1.0, 1.0], [1.0, 1.0, 0.0]])[:ways, : ways + 1],
            level,
        )[0].tolist()

    def form(position: int, agreement: bool) -> Intraclass:
        total = between + (k - 1) * error + (k * (squares[2] - error) / n if agreement else 0.0)
        if total <= 0:
            return Intraclass()
        raw, robust, classical = (between - error) / total, None, None
        share, f = clip(raw), between / error if error else None
        if level is not None:
            robust = Interval(*limits[position]).holding(share)
            classical = (
                agreement_interval(between, squares[2], error, n, k, level)
                if agreement
                else f_interval(between, error, n - 1, df, k, level)
            )
        p_value = None if f is None else float(fdtrc(n - 1, df, f))
        return Intraclass(share, raw, robust, classical, f, n - 1, df, p_value)

    return [form(0, True), form(1, False)] if ways == 2 else [form(0, False)]
