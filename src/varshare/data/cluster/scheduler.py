"""Run Dask tasks, on the scheduler that was named or else on the one that Dask is set to use."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from varshare.errors import VarshareError
from varshare.runtime.progress import Progress

try:
    import dask
    import distributed
except ImportError as missing:
    raise VarshareError(
        'A cluster needs the dask extra. In a clone of varshare, run: pip install ".[dask]"'
    ) from missing

delayed = dask.delayed

PATIENCE_SECONDS = 5


def compute(result: Any, steps: Sequence[Any], address: str | None) -> Any:
    """The value of the task `result`. The progress bar counts its `steps`."""
    if address is None:
        return result.compute()
    with ExitStack() as stack:
        client = stack.enter_context(_connect(address))
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            raise VarshareError(
                f"The Dask scheduler at {address} has no workers. "
                f"Start one with: dask worker {address}"
            ) from None
        progress = stack.enter_context(Progress("Reading"))
        final, *futures = client.compute([result, *steps])
        while not final.done():
            progress.update(sum(future.done() for future in futures) / max(len(futures), 1))
            with suppress(TimeoutError):
                distributed.wait(final, timeout=0.2)
        try:
            return final.result()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise VarshareError(
                f"The cluster at {address} could not finish: {error} Check its logs, and run again."
            ) from error


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VarshareError(
            f"No Dask scheduler answers at {address}. Check the address, which looks like "
            "tcp://HOST:8786, or start one with: dask scheduler"
        ) from error
