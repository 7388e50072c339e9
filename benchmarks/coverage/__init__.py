"""How often 95% intervals hold the truth, on simulated data. Each module yields `settings()`."""

from collections.abc import Callable
from typing import NamedTuple


class Setting(NamedTuple):
    call: str
    """Settings with the same `call` are summed up in one row."""
    name: str
    truth: float
    interval: Callable
    """rng -> the interval from one simulated sample, or None where the call refuses that sample."""
    repeats: int = 1000
