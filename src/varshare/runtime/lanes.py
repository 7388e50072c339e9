"""Fold a stream on every core, with the same result on every run."""

import math
import threading
from collections.abc import Callable, Iterable
from itertools import chain, count, islice
from typing import Any, TypeVar

from varshare.runtime.threads import thread_count

Item = TypeVar("Item")
State = TypeVar("State")
InOrder = Callable[[Callable[[], Any]], Any]


def fold_in_lanes(
    items: Iterable[Item], step: Callable[[State | None, int, Item, InOrder], State | None]
) -> list[State]:
    """Deal the items out to one lane per thread, and return each lane's state.

    `step(state, index, item, in_order)` returns the lane's next state. Either every step
    calls `in_order(action)` once, which runs the actions in the order of their items, or none does.
    Lanes take turns at a stream, but never wait for the items of a list.
    The error raised is that of the earliest item that failed.
    """
    if not isinstance(items, list):
        stream = iter(items)
        items = list(islice(stream, 2))
        if len(items) == 2:
            items = chain(iter(items), stream)
    if isinstance(items, list) and len(items) < 2:
        states = [step(None, 0, item, _at_once) for item in items]
    else:
        states = _Lanes(items, step, thread_count()).run()
    return [state for state in states if state is not None]


def _at_once(action: Callable[[], Any]) -> Any:
    return action()


class _Abandoned(Exception):
    """An earlier item failed, so this one will never get its turn."""


class _Lanes:
    # Lanes wait for each other, so they cannot share a pool with other calls.

    def __init__(self, items: Any, step: Callable[..., Any], lanes: int) -> None:
        self.items, self.step = items, step
        self.states: list[Any] = [None] * lanes
        self.changed = threading.Condition()
        self.turns = {"next item": 0, "action": 0}
        self.failed_at = math.inf
        self.error: BaseException | None = None

    def run(self) -> list[Any]:
        others = [
            threading.Thread(target=self.work, args=(lane,), name="varshare", daemon=True)
            for lane in range(1, len(self.states))
        ]
        for thread in others:
            thread.start()
        self.work(0)
        for thread in others:
            thread.join()
        if self.error is not None:
            raise self.error
        return self.states

    def work(self, lane: int) -> None:
        index = lane

        def in_order(action: Callable[[], Any]) -> Any:
            return self.in_turn("action", index, action)

        try:
            for index in count(lane, len(self.states)):
                if (item := self.item(index)) is None:
                    return
                self.states[lane] = self.step(self.states[lane], index, item, in_order)
        except _Abandoned:
            pass
        except BaseException as error:
            self.fail(index if isinstance(error, Exception) else -1, error)

    def item(self, index: int) -> Any:
        if isinstance(self.items, list):
            return self.items[index] if index < min(len(self.items), self.failed_at) else None
        return self.in_turn("next item", index, lambda: next(self.items, None))

    def in_turn(self, gate: str, index: int, action: Callable[[], Any]) -> Any:
        with self.changed:
            while self.turns[gate] != index and index < self.failed_at:
                self.changed.wait()
            if index > self.failed_at:
                raise _Abandoned
        outcome = action()
        with self.changed:
            self.turns[gate] += 1
            self.changed.notify_all()
        return outcome

    def fail(self, index: int, error: BaseException) -> None:
        with self.changed:
            if index < self.failed_at:
                self.failed_at, self.error = index, error
            self.changed.notify_all()
