"""Speed, as ratios to a peer within one run. Each module here yields its own `races()`."""

import time
from collections.abc import Callable
from typing import NamedTuple

SECONDS_PER_SIDE = 0.6
FEWEST_ROUNDS = 3


class Race(NamedTuple):
    work: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    target: float | None = None
    """How many times faster than the peer we mean to be."""


class Seconds(float):
    """Returned by a contestant that times itself, such as one that runs in R."""


def once(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    outcome = call()
    return outcome if isinstance(outcome, Seconds) else time.perf_counter() - start


def best_time(call: Callable[[], object], budget: float = SECONDS_PER_SIDE) -> float:
    """The best of several runs. The first one also compiles and warms the caches."""
    times, start = [once(call)], time.perf_counter()
    rounds = FEWEST_ROUNDS if times[0] < 5 else 2
    while len(times) < rounds or time.perf_counter() - start < budget:
        times.append(once(call))
    return min(times)


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"
