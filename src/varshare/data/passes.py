"""One pass over a source: chunks become batches, and batches become a summary."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from varshare.data.batch import Batch
from varshare.data.batcher import Batcher, Tally
from varshare.data.levels import Known
from varshare.data.merging import merged
from varshare.data.source import Source, Strand, strands
from varshare.runtime.lanes import InOrder, fold_in_lanes
from varshare.runtime.progress import Progress

Step = Callable[[Any, int, Batch], Any]
"""(the summary so far or None, the batch's place in the source, the batch) -> the summary."""


class Pass(NamedTuple):
    tally: Tally
    summary: Any
    """None where no row was complete."""


_Lane = tuple[Pass, dict[int, Known]]


@cache
def _keep_freed_memory() -> None:
    """glibc keeps twice the largest freed block of up to 32 MB, and hands back all other memory.

    Without this one, every batch would have its scratch arrays mapped and zeroed anew.
    """
    np.empty(30 << 20, np.uint8)


def run_pass(source: Source, batcher: Batcher, rows: int, step: Step) -> Pass:
    _keep_freed_memory()
    at_start = batcher.known()
    with Progress("Reading") as progress:

        def advance(lane: _Lane | None, _: int, strand: Strand, in_order: InOrder) -> _Lane:
            (total, summary), known = lane or (Pass(Tally(), None), at_start.copy())
            for place, batch, tally in batcher.build(strand, known, in_order):
                total = merged(total, tally)
                if batch.rows:
                    summary = step(summary, place, batch)
            progress.update(strand[-1][1].done)
            return Pass(total, summary), known

        lanes = fold_in_lanes(strands(source.chunks(rows)), advance)
    return reduce(merged, (done for done, _ in lanes), Pass(Tally(), None))
