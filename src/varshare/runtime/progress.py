"""A progress bar that appears only on a terminal, and only once the work has proved slow."""

import sys
import threading
import time
from typing import Any, Self

# Shorter work would only flicker, and should not pay for importing Rich.
QUIET_SECONDS = 1.0


class Progress:
    """Use as `with Progress("Reading") as bar: bar.update(fraction_done)`."""

    _on_screen = threading.Lock()  # Nested or concurrent work shares one line of the terminal.

    def __init__(self, label: str) -> None:
        self._label = label
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def update(self, fraction_done: float) -> None:
        if self._bar is None and self._is_due() and self._on_screen.acquire(blocking=False):
            from rich.console import Console
            from rich.progress import Progress as Bar

            self._bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(self._label, total=1.0)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=fraction_done)

    def _is_due(self) -> bool:
        slow = time.monotonic() - self._start > QUIET_SECONDS
        return slow and sys.stderr is not None and sys.stderr.isatty()

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._on_screen.release()
