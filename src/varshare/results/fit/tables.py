"""The table of a fit's coefficients, for a terminal or page, and what a fit gives a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scipy.special import stdtr

from varshare.inference.interval import Interval
from varshare.inference.quantiles import student
from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.paper import apa
from varshare.present.paper.description import CI, Paper, Phrase, Row, Table
from varshare.results.fit.equation import Equation
from varshare.results.r_squared import line_paper

MOST_SHOWN = 20
WITHIN_R_SQUARED = ("within ", apa.R_SQUARED)


def coefficient_grids(fit: Equation, errors: Mapping[str, float | None], kind: str) -> list[Grid]:
    """Of too many terms, those of the predictors that matter most."""
    if fit.is_line:
        return []
    terms, names = fit.terms, list(fit.terms.errors)
    if len(names) > MOST_SHOWN:
        ranks = {name: rank for rank, name in enumerate(fit.leading)}
        names.sort(key=lambda name: ranks.get(terms.predictors[name], len(ranks)))
    more = [f"{name} ({levels:,} levels)" for name, levels in terms.unlisted.items()]
    if not names:
        names, more, errors = list(terms.values), [], {}
    if len(names) > MOST_SHOWN:
        more.insert(0, f"and {len(names) - MOST_SHOWN:,} more")
    digits = 6 if fit.degree == 1 else 10
    rows = [
        [name, words.number(terms.values[name], digits), words.number(errors.get(name))]
        for name in islice(names, MOST_SHOWN)
    ]
    rows += [[name] for name in more]
    return [Grid(["term", "coefficient", kind if errors else None], rows)]


def fit_paper(
    result: Any,
    fit: Equation,
    degrees: tuple[float, float] | None,
    within: Sequence[str],
    errors: str,
) -> Paper:
    """`degrees` are those of the classical F test, where it holds."""
    finding = f"A {fit.shape} in {apa.listing(fit.x)}"
    if fit.share < 0:
        finding += f" predicted {fit.y} worse than its mean did"
    else:
        finding += f" explained {words.percent(fit.share)} of the variance in {fit.y}"
    shares = fit.share, fit.unexplained, result.adjusted
    symbol = apa.R_SQUARED_CHANGE if fit.given else apa.R_SQUARED
    paper = line_paper(finding, shares, result.interval, degrees, symbol)
    if fit.given is not None:
        paper = replace(paper, finding=f"{finding} beyond {apa.listing(within, 'covariates')}")
    if within:
        share = apa.share(WITHIN_R_SQUARED, result.within_share)
        adjusted = apa.share(
            ("adjusted ", *WITHIN_R_SQUARED), result.within_adjusted, result.within_interval
        )
        opening = f"Of the variance left by {apa.listing(within, 'covariates')}"
        explained = f"the other terms explained {words.percent(result.within_share)}"
        paper = replace(
            paper, further=[*paper.further, apa.sentence(opening, explained, share, adjusted)]
        )
    rows = [_paper_row(result, name) for name in fit.terms.errors or fit.terms.values]
    note: tuple[Phrase, ...] = (apa.B, " = unstandardized coefficient.")
    if result.standard_error_df is not None:
        note += (
            f" Standard errors are {errors}, and ",
            apa.T,
            f" has {result.standard_error_df} ",
            apa.DF,
            ".",
        )
    header: list[Phrase] = ["Term", apa.B, apa.SE, CI, apa.T, apa.P]
    return replace(
        paper, tables=[Table(f"Regression Coefficients for {fit.y}", header, rows, note)]
    )


def coefficient_limits(result: Any, name: str) -> Interval:
    t = student(result.confidence_level, float(result.standard_error_df))
    value, margin = result.coefficients[name], t * result.standard_errors[name]
    return Interval(value - margin, value + margin)


def _paper_row(result: Any, name: str) -> Row:
    value, error = result.coefficients[name], result.standard_errors.get(name)
    if value is None or not error:
        return [name, apa.number(value), None, None, None, None]
    limits = apa.limits(coefficient_limits(result, name))
    p = 2 * stdtr(result.standard_error_df, -abs(t := value / error))
    return [name, apa.number(value), apa.number(error), limits, apa.fixed(t, 2), apa.p_value(p)]
