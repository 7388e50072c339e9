"""The analysis of variance, term by term."""

from typing import Any, Unpack

from varshare.calls.anova.between import between_subjects
from varshare.calls.anova.formula import for_anova
from varshare.calls.anova.model import Request, requested_terms
from varshare.calls.anova.within import with_subjects
from varshare.calls.common.formula.decorator import with_formula
from varshare.calls.common.opener import Incomplete, open_call
from varshare.calls.common.segments.decorator import segmented
from varshare.data.header import read_header
from varshare.data.names import Names, unknown_column
from varshare.data.source import Reading, Role, as_list
from varshare.data.table import are_names
from varshare.data.terms.expression import Term
from varshare.data.terms.inputs import as_term, has_terms
from varshare.errors import VarshareError, option
from varshare.results.anova.assembly import anova_result
from varshare.results.anova.result import AnovaResult
from varshare.results.base import provenance


@with_formula(for_anova, terms_in=["given"])
@segmented
def anova(
    data: Any = None,
    y: Any = None,
    x: Any = None,
    subject: Any = None,
    *,
    within: str | None = None,
    given: Any = None,
    terms: Any = None,
    ss_type: int = 3,
    incomplete: Incomplete = "keep",
    counts: Any = None,
    confidence_level: float | None = 0.95,
    **reading: Unpack[Reading],
) -> AnovaResult:
    """How much of the variance in `y` does each term of an experiment explain?

    Every column of `x` is a factor, numbers included. `parts` has each main effect and interaction,
    as 'a' and 'a:b', with its F test and its effect sizes. A figure that the design cannot give is
    None, and a note says why. `terms` names those to fit, where not all are wanted.

    share = (SS − what noise alone would add to it) / total SS, from 0 to 1, for a term's sum of
    squares SS. In R, `afex::aov_ez` and effectsize give the same F, p, η² and ω².

    Several columns in `y`, or a pattern such as 'week*', are repeated measures of a row. They are
    the levels of a factor that `within` names, by default 'measure'.
    `subject` names who was measured, in a table with a row for each measurement. The factors that
    vary within subjects are found from the rows, and their p-values have the Greenhouse–Geisser
    correction. A subject with a missing cell is kept, unless `incomplete="drop"`. `given` are
    covariates. `ss_type` is 3 or 2. `counts` say how often each row occurred.
    `confidence_level=None` skips the intervals. A formula such as 'y ~ a*b + (1 | id)' can stand
    for `y`, `x`, `terms` and `subject`.

    >>> import varshare as vs
    >>> trial = {"y": [1, 2, 4, 5, 2, 3, 9, 8], "a": list("ppqqppqq"), "b": list("uuuuvvvv")}
    >>> part = vs.anova(trial, "y", ["a", "b"]).parts["a:b"]
    >>> round(part.f, 1), part.df, round(part.partial_eta_squared, 3)
    (9.0, (1, 4), 0.692)
    """
    if isinstance(ss_type, bool) or ss_type not in (2, 3):
        raise VarshareError(
            f"{option('ss_type')} is {ss_type!r}. Pass 3 to test each term after all the others, "
            "or 2 to test it after those that do not contain it."
        )
    if not isinstance(incomplete, str) or incomplete not in ("keep", "drop"):
        raise VarshareError(
            f"{option('incomplete')} is {incomplete!r}. Choose 'keep' to use the subjects with a "
            "missing cell, or 'drop' to leave them out."
        )
    data, wide = _checked_layout(data, y, x, within, reading)
    if wide and counts is not None:
        raise VarshareError(
            f"{option('counts')} does not go with several columns in y. Repeat the rows instead."
        )
    roles = {"y": Role(y, "number"), "x": Role(x, "group", many=True)}
    crossings = {} if wide else {"cell": ["x"]}
    if wide:
        roles["y"] = Role(y, "number", many=True, missing="keep")
        if x is None:
            del roles["x"]
    if subject is not None:
        roles["subject"], crossings = Role(subject, "group", many=True), {"unit": ["subject"]}
    if given is not None:
        roles["given"] = Role(given, "either", many=True)
    if (is_between := "cell" in crossings) and has_terms(x):
        # A crossing would be of the columns that are read, not of the factors made from them.
        cell = Term.of([factor for each in x for factor in as_term(each).factors])
        roles["cell"], crossings = Role([cell], "group", many=True), {}
    table = open_call(data, roles, reading, confidence_level, counts=counts, crossings=crossings)
    table.stated |= {} if within is None else {"within": within}
    request = Request(table, requested_terms(table, terms), int(ss_type), confidence_level)
    keep = incomplete == "keep"
    analysis = between_subjects(request) if is_between else with_subjects(request, keep)
    # Elsewhere 'keep' speaks of rows with a gap, which are left out here.
    options = {"terms": terms, "ss_type": ss_type, "incomplete": None if keep else incomplete}
    origin = provenance("anova", table, [], confidence_level, **options)
    return anova_result(table, analysis, origin)


def _checked_layout(data: Any, y: Any, x: Any, within: Any, reading: Reading) -> tuple[Any, bool]:
    """The data to open, and whether each row has several measurements."""
    # An outcome's own labels, such as yes and no, would repeat.
    named = as_list(y) if data is not None and are_names(y) else []
    wide = 1 < len(named) == len(set(named))
    if wide or any(sign in str(name) for name in named[:1] for sign in "*?"):
        factors = [name for name in as_list(x) if type(name) is str] if are_names(x) else []
        data, header = read_header(data, reading, [*map(str, named), *factors])
        columns = Names(header or [])
        wide = wide or len(columns.matches(named[0], True)) > 1
        for name in (
            name for name in factors if wide and header and not columns.matches(name, True)
        ):
            raise VarshareError(
                f"{unknown_column(name, header)} To call the factor that the columns of y make up "
                f"by that name, pass {option('within', name)} instead."
            )
    if within is not None and not (
        wide and isinstance(within, str) and within and ":" not in within
    ):
        raise VarshareError(
            f"{option('within')} takes one name without a colon, for the factor that several "
            "columns of y make up. If a column says which measurement each row is, pass that in x, "
            f"with {option('subject')}."
        )
    return data, wide
