"""A table as a result keeps it: it gives the rows that the result came from, or refuses."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from varshare.data.memory import MemorySource
from varshare.data.passes import Step
from varshare.data.source import Chunk, Field
from varshare.data.table import Table
from varshare.errors import VarshareError

CHANGED = (
    "The data has changed since this result was computed, so its rows no longer go with its "
    "figures. Run the call again."
)


class RowsNotKept(VarshareError):
    """The rows behind an unpickled result were asked for."""

    def __init__(self, *message: str) -> None:
        super().__init__(
            *message
            or [
                "A pickled result keeps its figures, but not the rows that this needs. Run the "
                "call again on the data."
            ]
        )


class _NoRows(NamedTuple):
    """What is left of a source in a pickle: how its columns were read, and where from."""

    fields: Sequence[Field]
    paths: Sequence[Path]
    typed: Sequence[str]

    def chunks(self, rows: int) -> Iterable[Chunk]:
        raise RowsNotKept

    def notes(self) -> Sequence[str]:
        return ()


class SealedTable(Table):
    """Every pass must repeat the last one of the table that was sealed, value for value.

    It refers to the caller's data without copying it, and a pickle leaves the data behind.
    """

    def __init__(self, table: Table) -> None:
        vars(self).update(vars(table))

    def labels(self, role: str, column: int = 0, only: Sequence[int] | None = None) -> list[str]:
        if isinstance(self.source, _NoRows):
            raise RowsNotKept
        return super().labels(role, column, only)

    def _pass_if_any(self, step: Step, rows: int | None = None) -> Any:
        if isinstance(self.source, _NoRows):
            raise RowsNotKept
        if isinstance(self.source, MemorySource) and not self.source.is_unchanged():
            raise VarshareError(CHANGED)
        # A checksum depends on where the chunks end.
        tally, summary = self._run(step, self.last_chunk_rows or rows or self.batch_rows)
        if not self.last_chunk_rows:
            self.tally, self.last_chunk_rows = tally, rows or self.batch_rows
        if tally != self.tally:
            raise VarshareError(CHANGED)
        return summary

    def __deepcopy__(self, memo: Any) -> "SealedTable":
        return self

    def __copy__(self) -> "SealedTable":
        return self

    def __getstate__(self) -> dict[str, Any]:
        fields, read = (
            [field._replace(labels=None) for field in each]
            for each in (self.fields, self.source.fields)
        )
        return vars(self) | {
            "source": _NoRows(read, self.source.paths, getattr(self.source, "typed", ())),
            "fields": fields,
            "batcher": None,
            "reading": {name: value for name, value in self.reading.items() if name != "scheduler"},
        }
