"""A source whose passes run on Dask: workers build summaries of its parts, and merge them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial, reduce
from operator import call
from pathlib import Path
from typing import Any, NamedTuple

from varshare.data.batch import Batch
from varshare.data.batcher import Batcher
from varshare.data.cluster.frames import partitions
from varshare.data.cluster.scheduler import compute, delayed
from varshare.data.merging import merged
from varshare.data.passes import Pass, Step, run_pass
from varshare.data.source import Chunk, Field, Reading, Role, Source, are_paths, is_dask
from varshare.errors import VarshareError

FAN_IN = 8
PLACES_PER_PART = 1 << 32
MOST_NOTES = 12


class SpreadSource:
    on_cluster = True

    def __init__(self, data: Any, roles: Mapping[str, Role], reading: Reading) -> None:
        self._address = reading.get("scheduler")
        self.paths: Sequence[Path] = ()
        self.fields: Sequence[Field]
        if are_paths(data):
            from varshare.data.files.source import FileSource

            files = FileSource(data, roles, reading)
            self.fields, self.paths, self.typed = files.fields, files.paths, files.typed
            self._parts = [delayed(part, traverse=False) for part in files.parts()]
        elif is_dask(data):
            self.fields, self._parts = partitions(data, roles, reading)
        else:
            raise VarshareError(
                "A cluster reads files or a Dask dataframe. Pass one of those, or leave the "
                "scheduler out for data that is in memory."
            )
        self._notes: Sequence[str] = ()
        self._surveyed = False

    def chunks(self, rows: int) -> Iterator[Chunk]:
        raise VarshareError("These rows are on a cluster, and this call needs them all at hand.")

    def notes(self) -> Sequence[str]:
        return self._notes

    def run_pass(self, batcher: Batcher, rows: int, step: Step) -> Pass:
        if batcher.levels and not self._surveyed:
            # A code must mean the same on every worker, so the labels are gathered first.
            batcher.absorb(self.reduce(_Job(batcher, rows, _skip).survey).batcher)
            self._surveyed = True
        done, self._notes = self.reduce(_Job(batcher, rows, step).summarise)
        return done  # type: ignore[no-any-return]

    def judge(
        self, batcher: Batcher, rows: int, step: Step, verdict: Callable[[Any], Any], last: int
    ) -> Any:
        """A later pass, up to the batch at the place `last`. Its summary stays with the workers,
        and only the `verdict` on it comes back."""
        work, parts = _Job(batcher, rows, step).summarise, last // PLACES_PER_PART + 1
        return self.reduce(work, parts, partial(_judged, verdict))

    def reduce(self, work: Any, parts: int | None = None, finish: Any = None) -> Any:
        """Merge what `work(part, number)` makes of the first `parts`, and `finish` it there."""
        job = delayed(work, traverse=False, name=None)
        tasks = leaves = [delayed(call)(job, part, n) for n, part in enumerate(self._parts[:parts])]
        while len(tasks) > 1:
            tasks = [delayed(_merge)(*tasks[i : i + FAN_IN]) for i in range(0, len(tasks), FAN_IN)]
        if finish is not None:
            tasks = [delayed(call)(delayed(finish, traverse=False, name=None), tasks[0])]
        return compute(tasks[0], leaves, self._address)


class _Labels(NamedTuple):
    batcher: Batcher

    def merge(self, other: "_Labels") -> "_Labels":
        self.batcher.absorb(other.batcher)
        return self


class _Summed(NamedTuple):
    done: Pass
    notes: Sequence[str]

    def merge(self, other: "_Summed") -> "_Summed":
        notes = list(dict.fromkeys([*self.notes, *other.notes]))
        return _Summed(merged(self.done, other.done), notes[:MOST_NOTES])


class _Job:
    def __init__(self, batcher: Batcher, rows: int, step: Step) -> None:
        self.batcher, self.rows, self.step = batcher, rows, step

    def survey(self, part: Source, number: int) -> _Labels:
        batcher = deepcopy(self.batcher)
        run_pass(part, batcher, self.rows, self.step)
        return _Labels(batcher)

    def summarise(self, part: Source, number: int) -> _Summed:
        batcher = deepcopy(self.batcher)
        done = run_pass(part, batcher, self.rows, partial(self._placed, number))
        if batcher.level_count != self.batcher.level_count:
            raise VarshareError(
                "The rows changed from one reading to the next. If they are random or still being "
                "written, persist or save them first."
            )
        return _Summed(done, part.notes())

    def _placed(self, number: int, summary: Any, place: int, batch: Batch) -> Any:
        return self.step(summary, number * PLACES_PER_PART + place, batch)


def _skip(summary: None, place: int, batch: Batch) -> None:
    """A survey wants only the labels, which the batcher collects by itself."""


def _judged(verdict: Callable[[Any], Any], summed: _Summed) -> Any:
    return verdict(summed.done.summary)


def _merge(*parts: Any) -> Any:
    # Dask may use an input again after a failure, so a merge must not write into it.
    return reduce(merged, map(deepcopy, parts))
