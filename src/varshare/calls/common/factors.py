"""Open a table of sampled factors, fixed terms and slopes, where 'a:b' joins two columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from varshare.calls.common.factor_checks import require_labels
from varshare.calls.common.formula.arguments import Slope
from varshare.calls.common.opener import open_call
from varshare.data.batch import Batch, Groups
from varshare.data.names import fold
from varshare.data.source import Reading, Role, as_list
from varshare.data.table import Table
from varshare.data.terms.expression import Term
from varshare.errors import VarshareError, option
from varshare.present import words
from varshare.results.components import RESIDUAL

Opened = TypeVar("Opened")
_Slope: TypeAlias = tuple[str, str | None, bool, bool]
SLOPE = re.compile(r"\s*(0\s*\+\s*)?(.+?)\s*(?:(\|\|?)\s*(.+?)\s*)?")


class TermRole(NamedTuple):
    """A fixed term, or the term of a slope."""

    role: str
    columns: Sequence[str]

    @property
    def name(self) -> str:
        return ":".join(self.columns)


class SlopeRole(NamedTuple):
    term: TermRole
    factor: int
    correlated: bool
    intercept: bool


class Factors(NamedTuple):
    table: Table
    names: list[str]
    roles: list[str]
    fixed: list[TermRole]
    slopes: list[SlopeRole]

    @property
    def arguments(self) -> dict[str, Any]:
        """For `provenance`, since a term is no column of the role that it was passed as."""
        arguments: dict[str, Any] = {} if self.roles == ["x"] else {"x": self.names}
        if any(term.role != "fixed" for term in self.fixed):
            arguments["fixed"] = [term.name for term in self.fixed]
        arguments["slopes"] = [
            f"{'0 + ' * (not intercept)}{term.name} {'|' if correlated else '||'} {self.names[k]}"
            for term, k, correlated, intercept in self.slopes
        ] or None
        return arguments

    def collect(self) -> Batch:
        """Every row, unless a factor turns out to be a measurement."""
        batch = self.table.collect()
        for role in self.roles:
            require_labels(self.table, role.replace("nested", "x"), batch)
        return batch

    def of(self, batch: Batch) -> list[Groups]:
        """Each factor's codes, in the order of `names`."""
        return [column for role in self.roles for column in batch.groups[role]]


def open_factors(
    data: Any,
    y: Role,
    x: Any,
    reading: Reading,
    confidence_level: float | None,
    *,
    given: Any = None,
    fixed: Any = None,
    slopes: Any = None,
    trials: Any = None,
    counts: Any = None,
) -> Factors:
    """The table has the role `y` and, if there are any such columns, `given` and `trials`."""
    wanted = _parsed_slopes(slopes)
    lefts = [left for left, *_ in wanted]

    def opened(split: Callable[[Any], list[Any]]) -> Factors:
        roles, crossings, order = {"y": y}, {}, []
        for role, columns in _roles("x", x, names_in(data, x), split).items():
            roles[role] = Role(columns, "group", many=True)
            if role != "x" and len(columns) > 1:
                crossings[role := role.replace("x", "nested")] = [role.replace("nested", "x")]
            order.append(role)
        terms = {} if fixed is None else _roles("fixed", fixed, names_in(data, fixed), split)
        sloping = {f"slope {k}": split(left) for k, left in enumerate(lefts) if data is not None}
        others = terms | sloping | ({} if given is None else {"given": given})
        roles |= {role: Role(columns, "either", many=True) for role, columns in others.items()}
        roles |= {} if trials is None else {"trials": Role(trials, "number")}
        table = open_call(
            data, roles, reading, confidence_level, counts=counts, crossings=crossings
        )
        return _assembled(table, order, list(terms), wanted)

    return with_colons([*names_in(data, x), *names_in(data, fixed), *lefts], opened)


def with_colons(
    terms: Sequence[Any], opened: Callable[[Callable[[Any], list[Any]]], Opened]
) -> Opened:
    """Open with each 'a:b' split into its columns, unless the colon is part of a column's name."""
    try:
        return opened(_columns_of)
    except VarshareError as refusal:
        if all(isinstance(term, Term) or len(_columns_of(term)) == 1 for term in terms):
            raise
        try:
            return opened(lambda term: [term])
        except VarshareError:
            raise refusal from None


def names_in(data: Any, given: Any) -> list[str]:
    """The names in an argument, or none if it holds values."""
    listed = as_list(given) if data is not None and isinstance(given, str | list | tuple) else []
    return listed if all(isinstance(each, str) for each in listed) else []


def _columns_of(term: Any) -> list[Any]:
    if isinstance(term, Term):
        return term.variables
    return [name.strip() for name in term.split(":")] if ":" in str(term) else [term]


def _roles(
    name: str, given: Any, names: list[str], split: Callable[[Any], list[Any]]
) -> dict[str, Any]:
    """One role for the argument or, if any of its terms joins columns, one for each term."""
    terms = [split(term) for term in names]
    if all(len(term) == 1 for term in terms):
        return {name: given}
    return {f"{name} {k}": columns for k, columns in enumerate(terms)}


def _parsed_slopes(slopes: Any) -> list[_Slope]:
    """Each one's term, any factor that is named, whether it is correlated, and has an intercept."""
    parsed: list[_Slope] = []
    if isinstance(slopes, Mapping):
        pairs = [(term, factor) for factor, terms in slopes.items() for term in as_list(terms)]
        parsed = [(term, str(factor), True, True) for term, factor in pairs]
    else:
        for each in as_list(slopes):
            if isinstance(each, str) and (parts := SLOPE.fullmatch(each)):
                parsed.append((parts[2], parts[4], parts[3] != "||", not parts[1]))
            else:
                parsed.append(each if isinstance(each, Slope) else (each, None, True, True))
    if not all(isinstance(term, str) for term, *_ in parsed):
        raise VarshareError(
            f"{option('slopes')} takes names, such as 'time | person' for a slope in time that "
            "differs between persons. Pass any values in fixed, and name them here."
        )
    return parsed


def _assembled(table: Table, order: list[str], terms: list[str], wanted: list[_Slope]) -> Factors:
    names, fixed, slopes = [], [], []
    for role in order:
        columns = table.names(role.replace("nested", "x"))
        names += [":".join(columns)] if role.startswith("nested") else columns
    for role in terms:
        columns = _variables_in(table, role)
        each = [[name] for name in columns] if role == "fixed" else [columns]
        fixed += [TermRole(role, term) for term in each]
    for k, (left, factor, correlated, intercept) in enumerate(wanted):
        term = _slope_term(table, f"slope {k}", left)
        slopes.append(SlopeRole(term, _position(factor, names, left), correlated, intercept))
        # Without its mean, a slope's variance would hold what all levels have in common.
        known = [each.columns for each in fixed] + [[name] for name in table.names("given")]
        if set(term.columns) not in map(set, known):
            fixed.append(term)
    parts = [*names, *(term.name for term in fixed), RESIDUAL]
    for name in (name for k, name in enumerate(parts) if name in parts[:k]):
        if name == RESIDUAL:
            raise VarshareError(
                f"A column is named {RESIDUAL!r}, which is the name of the part that is left. "
                "Rename that column."
            )
        if name in parts[len(names) :]:
            raise VarshareError(
                f"{name!r} is named twice among the fixed terms and sampled factors. Keep it in x "
                f"if its levels are a sample of many, and in {option('fixed')} if not."
            )
    return Factors(table, names, order, fixed, slopes)


def _variables_in(table: Table, role: str) -> list[str]:
    return [name for name, _ in table.terms(role)]


def _slope_term(table: Table, role: str, left: str) -> TermRole:
    """Without a table, a slope names one of the columns that were passed as fixed or given."""
    if table.has(role):
        return TermRole(role, _variables_in(table, role))
    for holder in ("fixed", "given"):
        if left in table.names(holder):
            return TermRole(holder, [left])
    raise VarshareError(
        f"No fixed or given column is named {left!r}. Pass the slope's values as "
        f"fixed={{{left!r}: ...}}, or pass a table."
    )


def _position(factor: str | None, names: list[str], term: str) -> int:
    if factor is None and len(names) == 1:
        return 0
    wanted = {fold(column) for column in _columns_of(str(factor or ""))}
    for position, name in enumerate(names):
        if {fold(column) for column in _columns_of(name)} == wanted:
            return position
    cause = "There are several factors" if factor is None else f"{factor!r} is not in x"
    raise VarshareError(
        f"{cause}, so it is not clear between what the slope of {term!r} differs. Choose among "
        f"{words.quoted(names)}, as in {option('slopes', f'{term} | {names[0]}')}."
    )
