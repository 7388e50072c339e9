"""Open a table of sampled factors, where 'batch:cask' means each cask within its batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from varshare.data.batch import Batch, Groups
from varshare.data.source import Reading, Role, as_list
from varshare.data.table import Table, open_table
from varshare.errors import VarshareError

RESIDUAL = "residual"


class Factors(NamedTuple):
    table: Table
    names: list[str]
    roles: list[str]

    @property
    def arguments(self) -> dict[str, Any]:
        """For `provenance`, since a nested factor is no column of the role `x`."""
        return {} if self.roles == ["x"] else {"x": self.names}

    def of(self, batch: Batch) -> list[Groups]:
        """Each factor's codes, in the order of `names`."""
        return [column for role in self.roles for column in batch.groups[role]]


def open_factors(
    data: Any, y: Role, x: Any, given: Any, reading: Reading, counts: Any = None
) -> Factors:
    """The table has the roles `y` and, if there are any such columns, `given`."""
    others = {} if given is None else {"given": Role(given, "either", many=True)}

    def opened(roles: Mapping[str, Role], crossings: Mapping[str, list[str]]) -> Table:
        everything = {"y": y, **roles, **others}
        return open_table(data, everything, reading, counts=counts, crossings=crossings)

    whole = {"x": Role(x, "group", many=True)}
    terms = as_list(x) if data is not None and isinstance(x, str | list | tuple) else []
    nested = [term for term in terms if isinstance(term, str) and ":" in term]
    if not nested:
        return _named(opened(whole, {}), {})
    plain = [term for term in terms if term not in nested]
    roles = {"x": Role(plain, "group", many=True)} if plain else {}
    crossings = {f"nested {k}": [f"x {k}"] for k in range(len(nested))}
    for term, (role,) in zip(nested, crossings.values(), strict=True):
        roles[role] = Role([name.strip() for name in term.split(":")], "group", many=True)
    try:
        table = opened(roles, crossings)
    except VarshareError as refusal:
        try:  # The colon may be part of a column's name.
            table, crossings = opened(whole, {}), {}
        except VarshareError:
            raise refusal from None
    return _named(table, crossings)


def _named(table: Table, crossings: Mapping[str, list[str]]) -> Factors:
    names = table.names("x") + [":".join(table.names(role)) for (role,) in crossings.values()]
    if RESIDUAL in names:
        raise VarshareError(
            f"A factor is named {RESIDUAL!r}, which is the name of the part that is left. "
            "Rename that column."
        )
    return Factors(table, names, [*(["x"] if table.has("x") else []), *crossings])
