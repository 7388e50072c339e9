"""One thread pool for the kernels.

Numba's own `parallel=True` aborts on concurrent calls or kills forked children, depending on its
threading layer. A plain pool over kernels that release the GIL does neither.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from varshare.errors import VarshareError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_this_thread = threading.local()


def thread_count() -> int:
    """The cores that this process may use, capped by `VARSHARE_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("VARSHARE_THREADS")
    if not limit:
        return cores or 1
    if not limit.isdecimal() or int(limit) < 1:
        raise VarshareError(f"VARSHARE_THREADS is {limit!r}. Set it to 1 or more, or unset it.")
    return min(cores or 1, int(limit))


def ordered_map(
    function: Callable[[Item], Outcome], items: Iterable[Item], spare: int = 2
) -> Iterator[Outcome]:
    """`map` on the pool. It keeps the order, so sums repeat exactly.

    It reads ahead by an item for each thread, and so many `spare` ones, lest a thread go idle.
    """
    items = iter(items)
    first = list(islice(items, 2))
    # A worker that waited for the pool could wait for itself.
    if len(first) < 2 or hasattr(_this_thread, "in_pool") or (threads := thread_count()) == 1:
        yield from map(function, chain(first, items))
        return
    pending: deque[Future[Outcome]] = deque(_pool(threads).submit(function, i) for i in first)
    del first
    try:
        for item in items:
            pending.append(_pool(threads).submit(function, item))
            if len(pending) >= threads + spare:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def in_background(work: Callable[[], Outcome]) -> Callable[[], Outcome]:
    """Starts the work on a thread of its own, given cores. Calling the answer waits for it."""
    if hasattr(_this_thread, "in_pool") or thread_count() == 1:
        return work
    executor = ThreadPoolExecutor(1, "varshare")
    future = executor.submit(work)
    executor.shutdown(wait=False)
    return future.result


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "varshare", setattr, (_this_thread, "in_pool", True))


class _BlasLimit:
    """Counts its holders: the limit is process-wide, so only the last one out may lift it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiter: Any = None


_blas_limit = _BlasLimit()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, for small matrices or work that already fills the pool."""
    limit = _blas_limit
    with limit.lock:
        if not limit.holders:
            limit.limiter = _blas_libraries().limit(limits=1)
            _let_any_thread_set_limits()
        limit.holders += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.holders -= 1
            if not limit.holders:
                limit.limiter.restore_original_limits()
                _let_any_thread_set_limits()


def _let_any_thread_set_limits() -> None:
    """From threadpoolctl 3.8 on, OpenBLAS heeds only the thread that set it first."""
    from threadpoolctl import OpenBLASController

    getattr(OpenBLASController, "clear_controlling_thread", lambda: None)()


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy loads a BLAS of its own, which must be in the list.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _forget_parent_threads() -> None:
    global _blas_limit
    _blas_limit = _BlasLimit()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)
