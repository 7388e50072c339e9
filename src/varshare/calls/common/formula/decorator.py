"""The decorator that lets a call take a formula, and 'a:b' among its names."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

from varshare.calls.common.formula.model import Formula
from varshare.data.header import read_header
from varshare.data.names import Names
from varshare.data.source import Reading
from varshare.data.terms.expression import Column, Term
from varshare.data.terms.inputs import entries_of
from varshare.errors import VarshareError, option
from varshare.results.origin import OMITTED

Call = TypeVar("Call", bound=Callable[..., Any])
Adapter = Callable[[Formula], dict[str, Any]]

AS_TYPED = "as typed"
"""Reaches `open_call` among the reading options, with the arguments that a page should repeat."""
# '.' stands for no column that one of these names.
OTHER_ROLES = ("given", "weights", "counts", "cluster", "strata", "time", "by", "subject", "trials")


def with_formula(
    adapter: Adapter | None, terms_in: Sequence[str] = ("x", "given")
) -> Callable[[Call], Call]:
    """The call takes `data`, `y` and `x` first, and passes its `**reading` to `open_call`.

    `adapter` gives the call's own arguments for a formula, if it takes one. `terms_in` are the
    arguments in which 'a:b' becomes a `Term`.
    """

    def decorate(call: Call) -> Call:
        signature = inspect.signature(call)

        @wraps(call)
        def run(*args: Any, **kwargs: Any) -> Any:
            first = dict(zip(("data", "y", "x"), args, strict=False))
            if adapter:
                _require_order(first, kwargs)
            if len(args) > len(first) or first.keys() & kwargs.keys():
                return call(*args, **kwargs)  # Python's own error says what is wrong.
            if (arguments := first | kwargs).get("data") is None:
                return call(*args, **kwargs)
            header = _Header(arguments)
            if adapter and is_formula(arguments.get("y")) and arguments.get("x") is None:
                arguments |= _from_formula(arguments, header, adapter, signature)
            for name in terms_in:
                if any(map(_has_colon, _names_in(arguments.get(name)))):
                    arguments[name] = _with_terms(arguments[name], header)
            return call(**arguments | {"data": header.data})

        return cast(Call, run)

    return decorate


def without_formula(reading: Reading) -> tuple[Reading, dict[str, Any]]:
    options: dict[str, Any] = dict(reading)
    as_typed = options.pop(AS_TYPED, {})
    return cast(Reading, options), as_typed


def is_formula(y: Any) -> bool:
    return isinstance(y, str) and "~" in y


def _require_order(first: Mapping[str, Any], kwargs: Mapping[str, Any]) -> None:
    """R has the formula first, and the table by keyword."""
    data, y = (first.get(name, kwargs.get(name)) for name in ("data", "y"))
    misplaced = kwargs.get("formula", y if data is None else None)
    if is_formula(data) and not _names_in(y) and not isinstance(y, int):
        misplaced = data
    if is_formula(misplaced) and not misplaced.startswith("~"):
        raise VarshareError(
            f"Pass the table first, and the formula second: (table, {misplaced!r})."
        )


class _Header:
    """The table's columns, which are looked up once, and only if they are needed."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.data, self._names = arguments["data"], cast(Sequence[Any] | None, None)
        options = Reading.__optional_keys__ - {"categorical"}
        self._reading = cast(
            Reading, {name: arguments[name] for name in options & arguments.keys()}
        )
        roles = ("y", "x", *OTHER_ROLES)
        self.named = [name for role in roles for name in _names_in(arguments.get(role))]

    def names(self, expected: Sequence[str] | None = None) -> Sequence[Any]:
        if self._names is None:
            expected = [n for n in self.named if ":" not in n] if expected is None else expected
            self.data, self._names = read_header(self.data, self._reading, expected)
        return self._names


def _from_formula(
    arguments: Mapping[str, Any], header: _Header, adapter: Adapter, signature: inspect.Signature
) -> dict[str, Any]:
    from varshare.calls.common.formula.algebra import read_formula

    text = arguments["y"]
    try:
        formula = read_formula(text, header.names, header.named)
    except VarshareError:
        if text in header.names([]):
            return {}
        raise
    if text in header.names():
        return {}
    found = adapter(formula)
    typed = {name: OMITTED if arguments.get(name) is None else arguments[name] for name in found}
    found = {name: value for name, value in found.items() if value is not None}
    for name in found.keys() - {"y", "x"}:
        if (passed := arguments.get(name)) is None or passed is signature.parameters[name].default:
            continue
        if name == "given":
            found[name] = [*entries_of(passed), *found[name]]
        elif passed is not found[name]:
            raise VarshareError(f"The formula sets {option(name)} already. Leave that out.")
    return found | {AS_TYPED: typed | {"y": text}}


def _names_in(given: Any) -> list[str]:
    """Those of an argument, with its bundles opened up."""
    if isinstance(given, Mapping):
        return [name for columns in given.values() for name in _names_in(columns)]
    if isinstance(given, list | tuple) and given and not isinstance(given[0], int | float):
        return [name for entry in given for name in _names_in(entry)]
    return [given] if isinstance(given, str) else []


def _has_colon(name: str) -> bool:
    return ":" in name and not isinstance(name, Term)


def _with_terms(given: Any, header: _Header) -> Any:
    """Every name as the table spells it, each pattern as its columns, and each 'a:b' as a term."""
    available = header.names()
    index = Names(available, [header.named])
    pieces = (piece.strip() for name in set(_names_in(given)) for piece in name.split(":"))
    if not any(index.matches(piece, True) for piece in pieces):  # Labels, such as times of day.
        return given

    def terms(name: str) -> list[Any]:
        if isinstance(name, Term):
            return [name]
        if ":" not in name or index.matches(name, True):
            return [str(available[position]) for position in index.find(name, True)]
        found = (index.find(piece.strip(), False)[0] for piece in name.split(":"))
        return [Term.of([Column(str(available[at])) for at in dict.fromkeys(found)])]

    def converted(entry: Any) -> list[Any]:
        if isinstance(entry, Mapping):
            return [{name: _flat(map(converted, entries_of(each))) for name, each in entry.items()}]
        return terms(entry) if isinstance(entry, str) else [entry]

    found = _flat(map(converted, entries_of(given)))
    return found[0] if isinstance(given, Mapping) else found


def _flat(lists: Any) -> list[Any]:
    return [entry for entries in lists for entry in entries]
