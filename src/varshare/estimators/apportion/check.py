"""Whether a linear model misses much of the relation, so that its ranking would mislead."""

from typing import Any

import numpy as np

from varshare.data.table import Table
from varshare.errors import VarshareError
from varshare.estimators.explain import explain
from varshare.present import words

# More rows would find smaller departures, which matter less to a ranking, and take longer.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 2_000, 100_000, 500
SMALLEST_GAP = 0.03


def missed_relation(table: Table, rng: np.random.Generator) -> list[str]:
    """A note, if `explain` finds clearly more than a line does in a sample of the rows."""
    rows = min(MOST_ROWS, max(MOST_CELLS // len(table.read_as()), FEWEST_ROWS))
    batch, roles = table.sample(rows, int(rng.integers(2**32))), ("given", "x")
    categories = [column.codes for role in roles for column in batch.groups.get(role, ())]
    columns = [*categories, *(column for role in roles for column in batch.columns(role))]
    x: dict[str, Any] = {f"x{j}": column for j, column in enumerate(columns)}
    try:
        found = explain(
            y=batch.column("y"),
            x=x,
            categorical=list(x)[: len(categories)],
            weights=batch.weights,
            counts=batch.counts,
            cluster=None if batch.cluster is None else batch.cluster.codes,
            rng=rng,
        )
    except VarshareError:  # The sample shows too little, as where the outcome is constant in it.
        return []
    if found.linear is None or found.interval is None:
        return []
    linear = max(found.linear, 0.0)
    if found.share - linear < SMALLEST_GAP or found.interval.low <= linear:
        return []
    where = "" if batch.n == table.n else f"in a sample of {batch.n:,} rows, "
    return [
        f"A linear model misses part of the relation: {where}explain finds "
        f"{words.percent(found.share)} where it finds {words.percent(linear)}. The parts may rank "
        "the predictors wrongly. Add the curves or interactions as columns, and bundle each with "
        "its predictor."
    ]
