"""The columns to read for roles that hold terms, and where a batch then has each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from varshare.data.source import Field, Kind, Role
from varshare.data.terms.expression import Column, Term
from varshare.data.terms.recipe import AS
from varshare.data.terms.variables import Input, Place, Variables, inputs_of
from varshare.errors import VarshareError


def entries_of(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def has_terms(given: Any) -> bool:
    """Whether anything needs computing. A list of values is not looked through."""
    entries = entries_of(given)
    if not entries or isinstance(entries[0], float):
        return False
    return any(isinstance(entry, Term) and not entry.is_column for entry in entries)


def as_term(name: Any) -> Term:
    return name if isinstance(name, Term) else Term.of([Column(str(name))])


class Inputs:
    """Of one role. Those of its own kind keep its name, with any that were given as values."""

    def __init__(self, name: str, role: Role) -> None:
        self.name, self.role = name, role
        self._wanted: dict[Kind, dict[Any, Any]] = {role.kind: {}}
        for place, entry in enumerate(entries_of(role.given)):
            if not isinstance(entry, str | int):
                self._wanted[role.kind][place] = entry
                continue
            for factor in as_term(entry).factors:
                for column, kind in inputs_of(factor, role.kind):
                    self._wanted.setdefault(kind, {})[column] = column

    def roles(self) -> dict[str, Role]:
        return {
            self._role_of(kind): Role(list(wanted.values()), kind, True, self.role.missing)
            for kind, wanted in self._wanted.items()
            if wanted
        }

    def found(self, fields: Sequence[Field]) -> tuple[Variables, list[Term]]:
        """Once they are open. A column of values has a name by now."""
        places, names = dict[Input, Place](), {}
        for kind, wanted in self._wanted.items():
            columns = places_of(fields, self._role_of(kind))
            if len(columns) != len(wanted):
                raise VarshareError(
                    f"Beside an interaction, each entry of {self.name} must be one column. Name "
                    "the columns of a matrix or a pattern one by one."
                )
            for key, (name, place) in zip(wanted, columns, strict=True):
                names[key] = key if isinstance(key, str) else name
                places[names[key], kind] = place
        entries = enumerate(entries_of(self.role.given))
        terms = [
            as_term(entry if isinstance(entry, str | int) else names[at]) for at, entry in entries
        ]
        return Variables(self.role.kind, places), terms

    def _role_of(self, kind: Kind) -> str:
        return self.name if kind == self.role.kind else self.name + AS + kind


def places_of(fields: Sequence[Field], role: str) -> list[tuple[str, Place]]:
    found, before = [], Counter[str]()
    for field in fields:
        for name in field.names if field.role == role else ():
            found.append((name, Place(role, field.kind, before[field.kind])))
            before[field.kind] += 1
    return found


def inputs_for(roles: Mapping[str, Role]) -> tuple[dict[str, Role], list[Inputs]]:
    """The roles to open, and the inputs of those that have terms to compute."""
    plain, computed = dict[str, Role](), list[Inputs]()
    for name, role in roles.items():
        if has_terms(role.given):
            computed.append(Inputs(name, role))
            plain |= computed[-1].roles()
        else:
            plain[name] = role
    return plain, computed
