"""The segments' own results, in order and under their names."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from varshare.data.segments.coding import Label
from varshare.results.base import Result

Kind = TypeVar("Kind", bound=Result)

_MIDNIGHT, _DIGITS = re.compile(r"\d{4}-\d\d-\d\d 00:00:00"), re.compile("([0-9]+)")
_BAND = re.compile(r"[(\[](.+), .+[)\]]")  # As pandas and polars write them.


class Deferred(NamedTuple):
    """A result whose figures are settled, and which is put together when it is first asked for."""

    share: float
    build: Callable[[], Any]
    columns: Mapping[str, Any]
    """Shared by many: NumPy columns of `to_table()`. In the others it is like the whole table."""
    row: int


class Answers(Mapping[str, Kind]):
    def __init__(self, found: Mapping[str, Kind | Deferred]) -> None:
        self._found = dict(found)

    def __getitem__(self, name: str) -> Kind:
        if isinstance(found := self._found[name], Deferred):
            built: Kind = found.build()
            self._found[name] = built
            return built
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._found

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def __repr__(self) -> str:
        return f"<results for {len(self):,} segments>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Answers, (dict(self),)

    def deferred(self, name: str) -> Deferred | None:
        return found if isinstance(found := self._found.get(name), Deferred) else None

    def shares(self) -> dict[str, Any]:
        return {name: found.share for name, found in self._found.items()}


def named_in_order(labels: Sequence[Label]) -> dict[Label, str]:
    """Numbers go by size, and so do those within text. Several columns are joined by commas."""
    ordered = sorted(labels, key=lambda label: tuple(map(_order, label)))
    times = Counter(names := [", ".join(map(_without_midnight, label)) for label in ordered])
    # A comma within a value could make two names alike.
    return {
        label: name if times[name] == 1 else ", ".join(map(repr, label))
        for label, name in zip(ordered, names, strict=True)
    }


def _without_midnight(text: str) -> str:
    return text[:10] if _MIDNIGHT.fullmatch(text) else text


def _order(text: str) -> tuple[float, list[Any], str]:
    band = _BAND.fullmatch(text)
    try:
        if not math.isnan(number := float(band[1] if band else text)):
            return number, [], text
    except ValueError:
        pass
    pieces = _DIGITS.split(text.casefold())
    return math.inf, [(len(p), p) if i % 2 else p for i, p in enumerate(pieces)], text
