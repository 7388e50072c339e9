"""What a mixed model does where something predicts yes/no answers with certainty."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.calls.common.factors import Factors
from varshare.calls.common.yes_no import OBSERVED, Binomial, Separated
from varshare.data.batch import Batch
from varshare.errors import option
from varshare.notes import serious
from varshare.present import words

Found = TypeVar("Found")


def latent_or_observed(
    fit: Callable[[Floats | Binomial], Found],
    outcome: Floats | Binomial,
    observed: Floats | None,
    notes: list[str],
) -> Found:
    """Where the latent scale has no estimate, any `observed` values stand in, with a note."""
    try:
        return fit(outcome)
    except Separated as refusal:
        if observed is None:
            raise
        notes.append(serious(f"{refusal.cause} These shares are on the observed scale."))
    return fit(observed)


def informative_rows(
    factors: Factors, batch: Batch, outcome: Binomial
) -> tuple[Batch, Binomial, list[str]]:
    """Without the given levels that have one outcome, whose likelihood is 1 whatever the rest.

    Such a level of a fixed term is refused, since its infinite effect would be part of the total.
    """
    left, dropped = np.ones(batch.rows, bool), 0
    while found := next(_settled(factors, batch, outcome, left, given=True), None):
        name, label, rows, settled, levels = found
        left, dropped = left & ~rows, dropped + settled
        # Dropping a level selects on its sampled effects, which shows if many small ones go.
        if levels**2 > outcome.trials[left].sum() and dropped**2 >= levels:
            raise _one_outcome(name, label)
    for name, label, *_ in _settled(factors, batch, outcome, left, given=False):
        raise _one_outcome(name, label)
    if left.all():
        return batch, outcome, []
    note = (
        "Some given levels have only one outcome, so the shares rest on the other levels. That "
        f"leaves out {words.count(int(outcome.trials @ ~left), 'answer')}."
    )
    return batch.take(np.flatnonzero(left)), Binomial(*(each[left] for each in outcome)), [note]


def _settled(
    factors: Factors, batch: Batch, outcome: Binomial, left: Mask, given: bool
) -> Iterator[tuple[str, str, Mask, int, int]]:
    """Categories with such levels: the name, a label, their rows, their number, and the others'."""
    table = factors.table
    alone = {term.role: None for term in factors.fixed if len(term.columns) == 1}
    for role in ["given"] if given else alone:
        for k, name in enumerate(table.names(role, "group")):
            codes = batch.groups[role][k].codes
            yes, tried = (np.bincount(codes, each * left) for each in outcome)
            if (same := (tried > 0) & ((yes == 0) | (yes == tried))).any():
                label = table.labels(role, k)[same.argmax()]
                others = max(int((tried[~same] > 0).sum()), 1)
                yield name, label, same[codes], int(same.sum()), others


def _one_outcome(name: str, label: str) -> Separated:
    return Separated(
        f"Every answer where {name!r} is {label!r} is the same, so that level's effect on the log "
        "odds is infinite (separation).",
        f"Merge it with another level, leave its rows out, move {name!r} to x if its levels are a "
        f"sample, or pass {option('scale', OBSERVED)}.",
    )
