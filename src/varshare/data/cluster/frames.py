"""The partitions of a Dask dataframe as sources."""

from collections.abc import Mapping, Sequence
from typing import Any

from varshare.data.cluster.scheduler import compute, delayed
from varshare.data.memory import MemorySource
from varshare.data.names import find_columns
from varshare.data.source import Field, Reading, Role, as_list
from varshare.errors import VarshareError


def partitions(
    frame: Any, roles: Mapping[str, Role], reading: Reading
) -> tuple[Sequence[Field], list[Any]]:
    """How the columns are read, going by the first partition with rows, and a task for each."""
    available = frame.columns.tolist()

    def resolved(given: Any, many: bool, arguments: Sequence[Any] = ()) -> list[Any]:
        if not isinstance(given, str | int | list | tuple):
            raise VarshareError("With a Dask dataframe, pass the names of columns, not values.")
        return [available[p] for p in find_columns(as_list(given), available, many, arguments)]

    arguments = [role.given for role in roles.values()]
    roles = {
        name: role._replace(given=resolved(role.given, role.many, arguments))
        for name, role in roles.items()
    }
    used = list(dict.fromkeys(name for role in roles.values() for name in role.given))
    as_groups = [n for n in resolved(as_list(reading.get("categorical")), True) if n in used]
    reading = reading | {"categorical": as_groups}
    pieces, request = frame[used].to_delayed(), _Request(roles, reading)
    for piece in pieces:
        if fields := compute(delayed(request.fields)(piece), [], reading.get("scheduler")):
            break
    else:
        raise VarshareError("The Dask dataframe has no rows. Check the steps that made it.")
    opened = delayed(_Request(roles, reading, fields).open)
    return fields, [opened(piece, number) for number, piece in enumerate(pieces)]


class _Request:
    """An object of its own, so that Dask does not take the names inside for its tasks' keys."""

    def __init__(
        self, roles: Mapping[str, Role], reading: Reading, like: Sequence[Field] | None = None
    ) -> None:
        self.roles, self.reading, self.like = roles, reading, like

    def fields(self, piece: Any) -> list[Field]:
        source = MemorySource(piece, self.roles, self.reading)
        return [field._replace(labels=None, gaps=True) for field in source.fields if source.rows]

    def open(self, piece: Any, number: int) -> MemorySource:
        return MemorySource(piece, self.roles, self.reading, self.like, f" of partition {number}")
