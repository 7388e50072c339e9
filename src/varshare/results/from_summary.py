"""The answer of `from_summary`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from varshare.present import words
from varshare.present.paper import apa
from varshare.present.paper.description import Paper
from varshare.present.steps import figure, numbered, share_text
from varshare.present.text import Verbatim
from varshare.results.base import Result
from varshare.results.claims import Claim
from varshare.results.r_squared import (
    NOT_POINTS,
    closing_line,
    correlation_sentence,
    correlation_step,
    factor,
    line_paper,
)


@dataclass(frozen=True, kw_only=True, repr=False)
class SummaryResult(Result):
    """`share` is R². `interval` is for the population, and goes with `adjusted`."""

    adjusted: float | None
    r: float | None
    ss_total: float | None
    ss_explained: float | None
    ss_residual: float | None
    claim: Claim | None
    _given: Mapping[str, float] = field(compare=False)
    """The statistics that the share came from, with F's degrees of freedom as df1 and df2."""

    def working(self) -> Verbatim:
        """The steps to R² with these numbers, as text."""
        steps, given = list(self._steps()), self._given
        steps[-1].append(closing_line(self.share, 1 - self.share))
        if "sxy" in given and self.r is not None:
            steps.append(correlation_step(self.r, given["sxx"], given["ss_total"], given["sxy"]))
        return numbered(steps)

    def _steps(self) -> Iterator[list[str]]:
        given, share = self._given, figure(self.share)
        if "r" in given:
            yield [
                "R² is the square of the correlation, so any minus sign goes.",
                f"R² = r² = {factor(figure(given['r']))}² = {share}",
            ]
            return
        if "f" in given:
            product = figure(given["f"] * given["df1"])
            yield [
                "F is the explained variation per degree of freedom, over the unexplained per "
                "degree.",
                f"R² = F × df₁ / (F × df₁ + df₂) = {product} / ({product} + "
                f"{figure(given['df2'])}) = {share}",
            ]
            return
        total, explained, residual = (
            figure(each or 0.0) for each in (self.ss_total, self.ss_explained, self.ss_residual)
        )
        if "sxy" in given:
            yield [
                "The line explains this much of the total variation Syy.",
                f"explained = Sxy² / Sxx = {factor(figure(given['sxy']))}² / "
                f"{figure(given['sxx'])} = {explained}",
                f"unexplained = Syy − explained = {total} − {explained} = {residual}",
            ]
        else:
            lines = {
                "ss_total": f"total = {explained} + {residual} = {total}",
                "ss_explained": f"explained = {total} − {residual} = {explained}",
                "ss_residual": f"unexplained = {total} − {explained} = {residual}",
            }
            (lacking,) = lines.keys() - given.keys()
            yield [
                "The explained and the unexplained variation add up to the total.",
                lines[lacking],
            ]
        yield ["R² is the explained share of the total.", f"R² = {explained} / {total} = {share}"]

    def _title(self) -> str:
        return f"The fit explains {words.percent(self.share)} of the variance"

    def _paper(self) -> Paper:
        given, is_partial = self._given, False
        if "f" in given:
            is_partial = (self.n or 0) > round(given["df1"] + given["df2"] + 1)
        whole = "the variance" + " that the other terms left" * is_partial
        terms = given.get("df1") or self._origin.arguments["predictors"] or 1
        degrees = None if self.n is None else (terms, given.get("df2", self.n - terms - 1))
        paper = line_paper(
            f"The fit explained {words.percent(self.share)} of {whole}",
            (self.share, self.unexplained, self.adjusted),
            self.interval,
            degrees,
            ("partial ", apa.R_SQUARED) if is_partial else apa.R_SQUARED,
        )
        normal = ["The interval assumes normal data."] * (self.interval is not None)
        return replace(paper, further=normal)

    def _sentences(self) -> Sequence[str]:
        sentences = [] if self.claim is None else [self.claim.verdict]
        sentences += [
            f"{self._title()} (R² = {share_text(self.share)}), and leaves "
            f"{words.percent(self.unexplained)} unexplained.",
            NOT_POINTS,
        ]
        if self.ss_total and self.ss_explained is not None and self.ss_residual is not None:
            sentences.append(
                f"Of the total variation of {figure(self.ss_total)}, {figure(self.ss_explained)} "
                f"is explained and {figure(self.ss_residual)} is not."
            )
        if self.r is not None:
            sentences.append(correlation_sentence(self.r, "x", "y"))
        if self.adjusted is not None:
            sentences.append(
                f"Adjusted for chance in {self.n:,} rows, the share is "
                f"{self._estimate(self.adjusted, self.interval)}."
            )
        return sentences
