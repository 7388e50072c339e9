"""Segments of a source on Dask. Their passes go to the workers together, as one reading."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

from varshare.data.cluster.spread import SpreadSource
from varshare.data.segments.coding import BY, Label, require_few_segments
from varshare.data.segments.split import Split
from varshare.data.source import Source
from varshare.errors import VarshareError
from varshare.runtime.lockstep import Lockstep


class SpreadSplit:
    """What `Split` is to a source on this machine."""

    def __init__(self, source: SpreadSource, lockstep: Lockstep) -> None:
        self.source, self._lockstep = source, lockstep
        self.names = [name for field in source.fields if field.role == BY for name in field.names]
        self.unlabelled = 0

    def source_of(self, label: Label | None) -> Source:
        return _SpreadSegment(self.source, label, self._lockstep)

    def labels(self) -> list[Label]:
        census: _Census = self.source.reduce(_Census.of)
        self.unlabelled = census.unlabelled
        return list(census.labels)

    def close(self) -> None:
        """The workers keep nothing between passes."""


class _Request(NamedTuple):
    """The arguments of `SpreadSource.reduce`, for one segment."""

    label: Label | None
    work: Any
    parts: int | None
    finish: Any


class _SpreadSegment(SpreadSource):
    def __init__(self, source: SpreadSource, label: Label | None, lockstep: Lockstep) -> None:
        vars(self).update(vars(source))
        self.fields = [field for field in source.fields if field.role != BY]
        self._whole, self._label, self._lockstep = source, label, lockstep

    def reduce(self, work: Any, parts: int | None = None, finish: Any = None) -> Any:
        outcome = self._lockstep.ask((self._whole, _Request(self._label, work, parts, finish)))
        if isinstance(outcome, VarshareError):
            raise outcome
        return outcome


def serve(asked: Sequence[tuple[SpreadSource, _Request]]) -> list[Any]:
    """One reading of each source, for all the requests that are about it."""
    outcomes: dict[Label | None, Any] = {}
    for source in dict.fromkeys(source for source, _ in asked):
        requests = [request for its, request in asked if its is source]
        reach = [request.parts for request in requests if request.parts is not None]
        joint = _Joint(requests)
        parts = max(reach) if len(reach) == len(requests) else None
        outcomes |= source.reduce(joint.work, parts, joint.finish)
    return [outcomes[request.label] for _, request in asked]


class _Joint:
    def __init__(self, requests: Sequence[_Request]) -> None:
        # The whole table goes first, since its pass stores the rows of the others.
        self.requests = sorted(requests, key=lambda request: request.label is not None)

    def work(self, part: Source, number: int) -> "_Outcomes":
        due = [each for each in self.requests if each.parts is None or number < each.parts]
        split, outcomes = Split(part), {}
        split.wanted = {label for label, *_ in due if label is not None}
        with closing(split):
            for label, work, *_ in due:
                try:
                    outcomes[label] = work(split.source_of(label), number)
                except VarshareError as refusal:
                    if label is None:
                        raise
                    outcomes[label] = refusal
        return _Outcomes(outcomes)

    def finish(self, merged: "_Outcomes") -> dict[Label | None, Any]:
        outcomes = dict(merged.by_label)
        for label, _, _, finish in self.requests:
            if finish is not None and not isinstance(outcomes[label], VarshareError):
                outcomes[label] = finish(outcomes[label])
        return outcomes


class _Outcomes:
    """For each segment, what its work made, or its refusal."""

    def __init__(self, by_label: dict[Label | None, Any]) -> None:
        self.by_label = by_label

    def merge(self, other: "_Outcomes") -> "_Outcomes":
        for label, theirs in other.by_label.items():
            if not isinstance(mine := self.by_label[label], VarshareError):
                try:
                    refused = isinstance(theirs, VarshareError)
                    self.by_label[label] = theirs if refused else mine.merge(theirs)
                except VarshareError as refusal:
                    self.by_label[label] = refusal
        return self


class _Census(NamedTuple):
    names: list[str]
    labels: set[Label]
    unlabelled: int

    @staticmethod
    def of(part: Source, number: int) -> "_Census":
        split = Split(part)
        split.wanted = ()
        return _Census(split.names, set(split.labels()), split.unlabelled)

    def merge(self, other: "_Census") -> "_Census":
        require_few_segments(len(labels := self.labels | other.labels), self.names)
        return _Census(self.names, labels, self.unlabelled + other.unlabelled)
