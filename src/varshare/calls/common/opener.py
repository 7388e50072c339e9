"""The one way in: every data call checks its shared options and opens its table here."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from varshare.calls.common.formula.decorator import is_formula, without_formula
from varshare.calls.common.segments.segmenter import without_turn
from varshare.data.source import Reading, Role
from varshare.data.table import Table, open_table
from varshare.data.terms.inputs import inputs_for
from varshare.errors import FORMULA_CALLS, VarshareError, option
from varshare.inference.interval import check_level

Incomplete: TypeAlias = Literal["keep", "drop"]
PREDICTOR_ROLES = ("x", "given")


def design_options(
    weights: Any, counts: Any, cluster: Any, strata: Any, time: Any
) -> dict[str, Any]:
    """A call's options on its sampling design, as `open_call` takes them."""
    return {
        "weights": weights,
        "counts": counts,
        "cluster": cluster,
        "strata": strata,
        "time": time,
    }


def open_call(
    data: Any,
    roles: Mapping[str, Role],
    reading: Reading,
    confidence_level: float | None,
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    incomplete: Incomplete = "drop",
    crossings: Mapping[str, Sequence[str]] | None = None,
    invariant: bool = False,
    intercept: bool = True,
) -> Table:
    """Find and type the columns of a call, with those that describe its sampling design.

    `incomplete="keep"` keeps the rows with a gap in `x` or `given`: a number is then NaN, and a
    group's code negative. `crossings` adds group roles with a code for each combination of others.

    A role may hold `Term`s. They get the columns that R gives them, or else `invariant` ones: then
    what an interaction adds to its margins depends on no origin or reference level. Without an
    `intercept`, the origins of a product of numbers always matter.
    """
    check_level(confidence_level)
    if not isinstance(incomplete, str) or incomplete not in ("keep", "drop"):
        raise VarshareError(
            f"{option('incomplete')} is {incomplete!r}. Choose 'keep' to use the rows with a gap "
            "in a predictor, or 'drop' to leave them out."
        )
    reading, turn = without_turn(reading)
    reading, as_typed = without_formula(reading)
    for name in reading.keys() - Reading.__optional_keys__:
        raise VarshareError(f"This call has no option {name!r}. Its help lists those that it has.")
    roles = dict(roles)
    for name, role in roles.items():
        if role.given is None:
            _refuse_formula(data, roles)
            raise VarshareError(
                f"{name} was not given. Pass a table and column names, or pass arrays by "
                f"keyword: {', '.join(f'{role}=...' for role in roles)}."
            )
        if incomplete == "keep" and name in PREDICTOR_ROLES:
            roles[name] = role._replace(missing="keep")
    if weights is not None:
        roles["weights"] = Role(weights, "number")
    if counts is not None:
        roles["counts"] = Role(counts, "number")
    if cluster is not None:
        roles["cluster"] = Role(cluster, "group", many=True)
    if strata is not None:
        roles["strata"] = Role(strata, "group", many=True)
    if time is not None and time is not False:
        _check_time(time, strata)
        roles["time"] = Role(time, "number", many=True)

    # Several columns name one stratum, or one cluster, and a cluster's name includes its stratum's.
    units = {"strata": ["strata"], "cluster": ["strata"] * (strata is not None) + ["cluster"]}
    made: dict[str, Sequence[str]] = {name: parts for name, parts in units.items() if name in roles}
    made |= crossings or {}
    read, computed = inputs_for(roles)
    source = turn and turn.source(data, read, reading)
    table = open_table(data, read, reading, crossings=made, source=source)
    table.stated = {"time": False} if time is False else {}
    if turn is not None:
        turn.mark(table)
    table.stated |= as_typed
    if computed:
        from varshare.calls.common.formula.learning import learn_terms

        learn_terms(table, computed, invariant, intercept)
        table.named |= {each.name: each.role.given for each in computed}
    return table


def _refuse_formula(data: Any, roles: Mapping[str, Role]) -> None:
    if data is not None and "y" in roles and is_formula(y := roles["y"].given):
        raise VarshareError(
            f"If {y!r} is a column, name the other columns too. If it is a formula, only "
            f"{FORMULA_CALLS} take one."
        )


def _check_time(time: Any, strata: Any) -> None:
    if time is True:
        raise VarshareError(
            "time is True, but it must name the column that orders the rows. If they are in order "
            "already, pass their numbers: time=range(len(data))."
        )
    if strata is not None:
        raise VarshareError(
            f"{option('time')} and {option('strata')} describe different designs: a series and a "
            "survey. Leave one out. For a survey's waves, add the wave to the strata."
        )
