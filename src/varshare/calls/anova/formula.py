"""A formula as the arguments of `anova`."""

from typing import Any

from varshare.calls.common.formula.model import Formula
from varshare.data.terms.expression import (
    FACTORS,
    LOGICAL,
    Call,
    Expression,
    Term,
    columns_in,
    is_call,
    unwrapped,
)
from varshare.data.terms.variables import as_it_stands
from varshare.errors import VarshareError
from varshare.present import words


def for_anova(formula: Formula) -> dict[str, Any]:
    """(1 | id) or Error(id) names the subject. A computed number is a covariate."""
    formula.allow("anova", "random", "error")
    covariates = [term for term in formula.terms if any(map(_is_computed, term.factors))]
    if not (terms := [term for term in formula.terms if term not in covariates]):
        raise VarshareError(
            f"The formula has no factor, since anova takes {words.listing(covariates)} for a "
            "covariate. Add one, or use fit."
        )
    factors = list(dict.fromkeys(each for term in terms for each in term.variables))
    return {
        "y": formula.outcome,
        "x": factors,
        "terms": terms,
        "subject": _subject(formula, factors),
        "given": covariates or None,
    }


def _is_computed(variable: Expression) -> bool:
    is_factor = is_call(variable, *FACTORS) or is_call(unwrapped(variable), *LOGICAL)
    return isinstance(variable, Call) and not is_factor


def _subject(formula: Formula, factors: list[Term]) -> list[Term] | None:
    """The rows show which factors vary within subjects, so id/a and (a | id) only name the id."""
    if not (strata := [*formula.error, *(bar.group for bar in formula.random)]):
        return None
    subject = min((term.variables for term in strata), key=len)
    if computed := [each for each in subject if not as_it_stands(each.factors[0], "group")]:
        raise VarshareError(f"A subject must be a column, not {computed[0]}. Make it one first.")
    known = {*subject, *factors, *(name for f in factors for name in columns_in(f.factors[0]))}
    inner = [*strata, *(term for bar in formula.random for term in bar.terms)]
    others = [each for term in inner for each in term.variables if each not in known]
    if others or not all(set(subject) <= set(term.variables) for term in strata):
        named = words.quoted(list(dict.fromkeys([*subject, *(others or strata)])))
        raise VarshareError(
            f"anova takes one sampled factor, the subject, but the formula has {named}. For "
            "several, or for slopes, use components."
        )
    return subject
