"""One estimator's entry in the table of invariants. Each `cases_*.py` lists some as `ENTRIES`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


def share_and_interval(result):
    return [result.share, result.interval.low, result.interval.high]


@dataclass(frozen=True)
class Entry:
    name: str
    draw: Callable
    """rng -> a dict of NumPy columns."""
    call: Callable
    """(data, **options) -> a result."""
    outcome_unit: Sequence[str] = ("y",)
    """The columns in the outcome's unit, which are rescaled and shifted together."""
    own_unit: Sequence[str] = ()
    """Numeric predictors, each rescaled and shifted on its own."""
    labels: Sequence[str] = ()
    """Text columns whose labels carry no meaning."""
    figures: Callable = share_and_interval
    tolerance: float = 1e-10
    exempt: Mapping[str, str] = field(default_factory=dict)
    """Invariant -> the reason that it cannot hold for this estimator."""
