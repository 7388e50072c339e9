"""The interval that every result carries."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

from varshare.errors import VarshareError


@dataclass(frozen=True)
class Interval:
    """Two-sided confidence limits."""

    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.low, self.high))

    def holding(self, value: float) -> "Interval":
        return Interval(min(self.low, value), max(self.high, value))


def clip(raw: float) -> float:
    """An estimate of a true share, which lies from 0 to 1."""
    return float(min(max(raw, 0.0), 1.0))


def check_level(confidence_level: float | None) -> None:
    if confidence_level is None:
        return
    if not isinstance(confidence_level, float | Real) or not 0 < confidence_level < 1:
        raise VarshareError(
            f"The confidence level is {confidence_level!r}, but it must lie between 0 and 1. "
            "For a 95% interval, pass 0.95."
        )
