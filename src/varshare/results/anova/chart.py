"""The means of the cells of one factor or two, which show what a main effect or interaction is."""

from collections.abc import Sequence

import numpy as np

from varshare.arrays import Codes
from varshare.data.batch import Batch
from varshare.data.table import Table
from varshare.present import words
from varshare.present.charts.description import Axis, Line, Panel
from varshare.results.anova.layout import factor_labels, factor_names

MOST_LINES, MOST_LEVELS = 8, 40


def means_panel(table: Table, rows: Batch, factors: Sequence[int], y: Axis) -> Panel | None:
    """The first factor runs along the axis, and a second gets a line for each level."""
    names = [factor_names(table)[j] for j in factors]
    along, labels = _in_order(table, rows, factors[0])
    if len(labels) > MOST_LEVELS:
        return None
    line, legend = np.zeros(rows.rows, np.int64), [""]
    if len(factors) > 1 and len((second := _in_order(table, rows, factors[1]))[1]) <= MOST_LINES:
        line, legend = second[0], [f"{names[1]}: {label}" for label in second[1]]
    cell, size = line * len(labels) + along, len(legend) * len(labels)
    counts = rows.weighing[0]
    sizes = np.bincount(cell, counts, size)
    means = np.bincount(cell, rows.column("y") * (counts / sizes[cell]), size).astype(float)
    layers = []
    for k, label in enumerate(legend):
        own = slice(k * len(labels), (k + 1) * len(labels))
        seen = np.flatnonzero(sizes[own])
        layers.append(
            Line(seen.astype(float), means[own][seen], label=label, colour=k, marked=True)
        )
    title = f"Means of the rows, by {words.listing(names[: 1 + (len(legend) > 1)])}"
    return Panel(Axis(names[0], categories=labels), y, layers, title=title)


def _in_order(table: Table, rows: Batch, factor: int) -> tuple[Codes, list[str]]:
    """Numbers rise. Other labels stay in the order of their codes."""
    groups, used = rows.groups["x"][factor].compact()
    labels = np.array(factor_labels(table, factor), object)[used]
    numbers = as_numbers(labels.tolist())
    order = np.arange(len(labels)) if numbers is None else np.argsort(numbers, kind="stable")
    return np.argsort(order)[groups.codes], labels[order].tolist()


def as_numbers(labels: Sequence[str]) -> list[float] | None:
    try:
        return list(map(float, labels))
    except ValueError:
        return None
