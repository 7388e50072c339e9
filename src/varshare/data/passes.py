"""One pass over a source: chunks become batches, and batches become a summary."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from varshare.data.batch import Batch
from varshare.data.batcher import Batcher, Tally
from varshare.data.merging import merged
from varshare.data.source import Chunk, Source
from varshare.runtime.lanes import InOrder, fold_in_lanes
from varshare.runtime.progress import Progress

Step = Callable[[Any, int, Batch], Any]
"""(the summary so far or None, the batch's place in the source, the batch) -> the summary."""


class Pass(NamedTuple):
    tally: Tally
    summary: Any
    """None where no row was complete."""


@cache
def _keep_freed_memory() -> None:
    """glibc keeps twice the largest freed block of up to 32 MB, and hands back all other memory.

    Without this one, every batch would have its scratch arrays mapped and zeroed anew.
    """
    np.empty(30 << 20, np.uint8)


def run_pass(source: Source, batcher: Batcher, rows: int, step: Step) -> Pass:
    _keep_freed_memory()
    with Progress("Reading") as progress:

        def advance(lane: Pass | None, index: int, chunk: Chunk, in_order: InOrder) -> Pass:
            batch, tally = batcher.build(index, chunk, in_order)
            summary = None if lane is None else lane.summary
            if batch.rows:
                summary = step(summary, index, batch)
            progress.update(chunk.done)
            return Pass(tally if lane is None else merged(lane.tally, tally), summary)

        lanes = fold_in_lanes(source.chunks(rows), advance)
    return reduce(merged, lanes, Pass(Tally(), None))
