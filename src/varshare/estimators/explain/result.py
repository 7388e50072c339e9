"""The answer of `explain`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from varshare.estimators.explain.measuring import Means
from varshare.estimators.explain.spread import Profile
from varshare.estimators.result import Result
from varshare.present import words
from varshare.present.charts import Chart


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
    _means: Means = field(compare=False)
    _numeric_names: Sequence[str] = field(compare=False)
    _category_names: Sequence[str] = field(compare=False)

    def _sentences(self) -> Sequence[str]:
        (y,), x, given = self._names("y"), self._names("x"), self._names("given")
        beyond = f" beyond {words.listing(given)}" if given else ""
        whole = f"the {'total ' if given else ''}variance in {y}"
        if self.interval is not None and self.interval.low == 0:
            found = "No relation was found" if self.share < 0.02 else "No clear relation was found"
            return [
                f"{words.explains(x)} {words.percent(self.share)} of {whole}{beyond}{self._with_interval()}.",
                f"{found}, though the share could be as large as {words.percent(self.interval.high)}.",
            ]
        amount = words.percent(self.share)
        if not self.resolved and self.at_least is not None:
            amount = f"at least {words.percent(self.at_least)}, and by our estimate {amount},"
        sentences = [f"{words.explains(x)} {amount} of {whole}{beyond}{self._with_interval()}."]
        before = self.total_sd * math.sqrt(1 - (self.given_share or 0.0))
        after = self.total_sd * math.sqrt(self.unexplained)
        if self.given_share is not None:
            sentences.append(f"{words.explains(given)} {words.percent(self.given_share)} first.")
        sentences.append(
            f"Knowing {words.listing(x)}{' as well' if given else ''} leaves "
            f"{words.percent(self.unexplained)} of the variance: the typical miss falls from "
            f"{words.number(before)} to {words.number(after)}."
        )
        return sentences + self._about_the_line()

    def _about_the_line(self) -> list[str]:
        if (
            self.linear is None
            or len(self._numeric_names) + len(self._category_names)
            < 2
            > len(self._numeric_names) + 1
        ):
            return []
        line = (
            "A straight line explains"
            if self._numeric_names
            else "Adding up the groups' separate effects explains"
        )
        linear, gap = words.percent(max(self.linear, 0.0)), self.share - self.linear
        clear = self.share - self.interval.low if self.interval else 0.05
        if gap <= max(clear / 2, 0.01):
            return [f"{line} {linear}."]
        several = len(self._numeric_names) + len(self._category_names) > 1
        cause = "the relation bends" if self._numeric_names else "they interact"
        return [
            f"{line} only {linear}, so {cause}{' or the predictors interact' if several and self._numeric_names else ''}."
        ]

    def _chart(self, at: Any = None) -> Chart:
        from varshare.estimators.explain.chart import chart

        return chart(self, at)
