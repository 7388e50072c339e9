"""For designs that need complete columns: outcomes that lack the same rows are fitted together."""

from collections.abc import Callable, Iterator

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.estimators.screen.figures import Figures, Problem

FEWEST_ROWS = 3


def by_pattern(
    outcomes: Floats,
    counts: Floats | None,
    blank: Figures,
    fit: Callable[[Codes | None, Floats, Figures], None],
) -> Figures:
    """`fit(rows, complete outcomes, figures)` fills in the figures. `rows` is None for all rows."""
    runs, places = [], []
    for rows, columns in _patterns(np.isnan(outcomes)):
        values = outcomes if len(columns) == outcomes.shape[1] else outcomes[:, columns]
        values = values if rows is None else values[rows]
        figures = Figures._make(np.repeat(field, len(columns), axis=-1) for field in blank)
        figures.rows[:] = len(values) if counts is None else counts[rows].sum()
        figures.problem[:] = Problem.TOO_FEW
        if figures.rows[0] >= FEWEST_ROWS:
            fit(rows, values, figures)
        runs.append(figures)
        places.append(columns)
    order = np.argsort(np.concatenate(places))
    return Figures._make(field[..., order] for field in Figures.join(runs))


def blank(shares: int, confidence_level: float | None) -> Figures:
    """The figures of one outcome, with nothing known yet."""
    limits = np.full((0 if confidence_level is None else 2, shares, 1), np.nan)
    raw = np.full((shares, 1), np.nan)
    return Figures(np.zeros(1), np.zeros(1, np.int64), raw[0], raw, raw, limits)


def _patterns(absent: Mask) -> Iterator[tuple[Codes | None, Codes]]:
    """The rows that some outcomes have, and those outcomes."""
    gapped = absent.any(axis=0)
    if not gapped.all():
        yield None, np.flatnonzero(~gapped)
    alike: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(gapped).tolist():
        alike.setdefault(np.packbits(absent[:, column]).tobytes(), []).append(column)
    for columns in alike.values():
        yield np.flatnonzero(~absent[:, columns[0]]), np.array(columns)
