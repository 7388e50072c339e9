"""Puts a predictor's shape into words, in the outcome's units."""

from datetime import UTC, datetime

import numpy as np

from varshare.data.cells.two_labels import YES_OR_NO
from varshare.data.table import Table
from varshare.models.drivers.shapes import Shape
from varshare.models.smoother.sample import calendar
from varshare.models.smoother.sample.columns import ROLES
from varshare.models.smoother.sample.drawing import Sample
from varshare.present import words
from varshare.present.charts.axes import is_zero_or_one

GAP = "a missing value"
CYCLES = {
    "week": "the day of the week",
    "day": "the time of day",
    "month": "the day of the month",
    "year": "the time of year",
}


def amount(size: float, table: Table, sample: Sample) -> str:
    """A change in the outcome. That in the rate of a yes is in percentage points."""
    if is_zero_or_one(sample.batch.column("y")):
        points = words.number(float(f"{100 * abs(size):.2g}"), 2)
        return f"{points} point{'s' * (points != '1')}"
    if table.read_as()[table.names("y")[0]] in words.IN_SECONDS:
        return words.duration(abs(size), 2)
    return words.number(float(f"{abs(size):.2g}"), 2)


def labels_of(table: Table, name: str) -> list[str]:
    """By the codes of `Columns`."""
    role = next(role for role in ROLES if name in table.names(role, "group"))
    return [GAP, *table.labels(role, table.names(role, "group").index(name))]


def value_text(table: Table, name: str, value: float, span: float) -> str:
    """To about a hundredth of the `span` of the column, so that a year keeps its four digits."""
    if table.read_as()[name] == "date":
        moment = str(np.datetime64(int(value // 60), "m")).replace("T", " ")
        return moment.removesuffix(" 00:00") if span < 3 * calendar.DAY else moment[:-6]
    if table.read_as()[name] == "time":
        return f"{datetime.fromtimestamp(value % 86_400, UTC):%H:%M}"
    if table.read_as()[name] == "duration":
        return words.duration(value)
    extra = np.log10(abs(value) / span) if abs(value) > span > 0 else 0
    return words.number(value, 2 + int(np.ceil(extra)), "," if abs(value) >= 10_000 else "")


def direction(table: Table, sample: Sample, shape: Shape) -> str:
    name, size = sample.columns.names[shape.trace.column], amount(shape.size, table, sample)
    if shape.kind == "levels":
        highest, lowest = (
            labels_of(table, name)[int(code)] for code in (shape.highest, shape.lowest)
        )
        answers = [YES_OR_NO.get(label.casefold()) for label in (highest, lowest)]
        if len(labels_of(table, name)) == 3 and set(answers) == {0, 1}:
            way, yes = ("higher", highest) if answers[0] else ("lower", lowest)
            return f"about {size} {way} where {name} is {yes}"
        if len(labels_of(table, name)) <= 3:  # Two labels, and the place of a gap.
            return f"about {size} higher for {highest} than for {lowest}"
        return f"highest for {highest}, by about {size} over {lowest}"
    if shape.kind == "gaps":
        return f"about {size} {'higher' if shape.size > 0 else 'lower'} where {name} is missing"
    if shape.kind == "cycle":
        return f"varies by about {size} with {CYCLES[shape.trace.cycle]}"
    if shape.kind in ("rises", "falls"):
        ends = "early to late" if table.read_as()[name] in ("date", "time") else "low to high"
        return f"{shape.kind} by about {size} from {ends} {name}"
    span = abs(shape.highest - shape.lowest)
    highest, lowest = (
        value_text(table, name, each, span) for each in (shape.highest, shape.lowest)
    )
    if shape.kind == "peaks":
        return f"peaks near {highest}, about {size} above its lowest"
    if shape.kind == "dips":
        return f"is lowest near {lowest}, about {size} below its highest"
    return f"goes up and down by about {size}, highest near {highest}"
