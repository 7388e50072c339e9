"""How summaries of batches add up, so that a record of sums needs no merging code of its own."""

from collections.abc import Callable
from typing import Any

from varshare.data.batch import Batch


def merged(first: Any, second: Any) -> Any:
    """The summary of both sets of rows. It may reuse the memory of `first`.

    None stands for no rows. What has no `merge` of its own is added, or item by item if it is a
    list or a named tuple.
    """
    if first is None or second is None:
        return second if first is None else first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, list | tuple):
        return getattr(first, "_make", list)(map(merged, first, second))
    return first + second


def add_built(build: Callable[[Batch], Any], summary: Any, batch: Batch) -> Any:
    """With its first argument given, a step for `Table.fold`."""
    return merged(summary, build(batch))
