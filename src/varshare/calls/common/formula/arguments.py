"""A formula as the arguments of each call that takes one."""

from collections import defaultdict
from typing import Any, NamedTuple

from varshare.calls.common.formula.model import Bar, Formula
from varshare.data.terms.expression import FACTORS, Call, Column, Term, is_call, unwrapped
from varshare.errors import VarshareError


class Slope(NamedTuple):
    term: Term
    factor: Term
    correlated: bool
    intercept: bool
    """Whether the factor has one."""


def for_fit(formula: Formula) -> dict[str, Any]:
    formula.allow("fit", "absorbed", "no intercept")
    return _linear(formula) | ({} if formula.intercept else {"intercept": False})


def for_apportion(formula: Formula) -> dict[str, Any]:
    formula.allow("apportion", "absorbed")
    return _linear(formula)


def _linear(formula: Formula) -> dict[str, Any]:
    given = list(map(_of_categories, formula.absorbed))
    return {"y": formula.outcome, "x": formula.terms, "given": given or None}


def _of_categories(term: Term) -> Term:
    """As in fixest, a column after the bar holds labels, whatever it is before the bar."""
    factors = [Call("factor", (f,)) if isinstance(f, Column) else f for f in term.factors]
    return Term.of(factors, name=term)


def for_components(formula: Formula) -> dict[str, Any]:
    formula.allow("components", "random", "trials", "no terms")
    if not formula.random:
        raise VarshareError(
            "The formula has no sampled factor. Add one, as in 'y ~ x + (1 | g)', or use anova or "
            "apportion for fixed terms alone."
        )
    bars: dict[frozenset[Term], list[Bar]] = defaultdict(list)
    for bar in formula.random:
        group = _factor(bar.group)
        bars[frozenset(group.variables)].append(bar._replace(group=group))
    return {
        "y": formula.outcome,
        "x": [its[0].group for its in bars.values()],
        "fixed": formula.terms or None,
        "slopes": [slope for its in bars.values() for slope in _slopes(its)] or None,
        "trials": formula.trials,
    }


def _factor(group: Term) -> Term:
    columns = [unwrapped(each) if is_call(each, *FACTORS) else each for each in group.factors]
    if not all(isinstance(each, Column) for each in columns):
        raise VarshareError(f"A sampled factor must be a column, not {group}. Make it one first.")
    return Term.of(columns)


def _slopes(bars: list[Bar]) -> list[Slope]:
    """Of one factor. (1 | g) + (0 + x | g) is (x || g)."""
    group = bars[0].group
    apart = [bar for bar in bars if not bar.intercept]
    intercept = len(apart) < len(bars)
    joined = [bar for bar in bars if bar.intercept or (bar.correlated and len(bar.terms) > 1)]
    if not intercept and not joined:
        joined = [bar for bar in bars if bar.correlated][:1]
    if len(joined) > 1 or not all(bar.terms for bar in apart):
        raise VarshareError(
            f"{group} may have one set of correlated effects, with any intercept among them. "
            f"Write (a + b | {group}), (a + b || {group}) or (0 + a + b | {group})."
        )
    return [
        Slope(term, group, bar.correlated and bar in joined, intercept)
        for bar in bars
        for term in bar.terms
    ]
