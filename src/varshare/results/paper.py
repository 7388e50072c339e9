"""What every result adds to its own sentence for a paper: the rows, the design and the warnings."""

from collections.abc import Sequence
from dataclasses import replace

from varshare.present.paper import apa
from varshare.present.paper.description import Paper
from varshare.results.notes import is_serious, without_options
from varshare.results.origin import Origin, design_sentences


def completed(
    paper: Paper, origin: Origin, n: int | None, n_dropped: int, notes: Sequence[str]
) -> Paper:
    further = [*paper.further, *design_sentences(origin)]
    if origin.table is not None and origin.table.segment:
        further.append(f"The rows were those where {origin.table.segment}.")
    if n_dropped:
        rows = f"{apa.count(n_dropped, 'row')} {'was' if n_dropped == 1 else 'were'}"
        further.append(f"In addition, {rows} left out for a missing value.")
    further += [f"Caution: {without_options(note)}" for note in notes if is_serious(note)]
    sample = apa.size(n) if paper.sample is None and n is not None else paper.sample
    return replace(paper, further=further, sample=sample)
