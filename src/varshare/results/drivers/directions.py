"""Puts a predictor's shape into words, in the outcome's units."""

from datetime import UTC, datetime

import numpy as np

from varshare.arrays import Floats
from varshare.data.cells.two_labels import YES_OR_NO
from varshare.data.table import Table
from varshare.models.drivers.shapes import Shape, shape_along, shape_by_level
from varshare.models.smoother.effects import Trace, trace_of
from varshare.models.smoother.sample import calendar
from varshare.models.smoother.sample.columns import ROLES, Columns
from varshare.models.smoother.sample.drawing import Sample
from varshare.present import words
from varshare.present.charts.axes import is_zero_or_one

GAP = "a missing value"
CYCLES = {
    "weekday": "the day of the week",
    "time_of_week": "the day of the week",
    "time_of_day": "the time of day",
    "calendar_day": "the day",
    "day_of_month": "the day of the month",
    "days_left_in_month": "the day of the month",
    "time_of_year": "the time of year",
}
# How a chart lays out each: its axis, and a date's place on it. 1970 began on a Thursday.
WEEK = "week", lambda seconds: (calendar.calendar_day(seconds) + 3) % 7
MONTH = "month", lambda seconds: calendar.day_of_month(seconds) + 1
CYCLE_PLACES: dict[str, tuple[str, calendar.Cycle]] = {
    "weekday": WEEK,
    "time_of_week": WEEK,
    "time_of_day": ("day", lambda seconds: calendar.time_of_day(seconds) / 3600),
    "day_of_month": MONTH,
    "days_left_in_month": MONTH,
    "time_of_year": ("year", lambda seconds: calendar.time_of_year(seconds) + 1),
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


def shape_of(sample: Sample, columns: Columns, column: int, curve: Floats) -> Shape:
    # A systematic sample by weight, so that low, high and common are those of the population.
    running = sample.data.weight[: len(curve)].cumsum()
    rows = running.searchsorted((np.arange(len(curve)) + 0.5) * (running[-1] / len(curve)))
    own, curve = columns.values_of(column)[rows], curve[rows]
    unit = float(np.abs(curve).max()) or 1.0
    if column < len(columns.numbers):
        shape = shape_along(own, curve / unit, sample.columns.is_date[column])
    else:
        shape = shape_by_level(own, curve / unit)
    return shape._replace(size=unit * shape.size)


def trace_along(
    sample: Sample, columns: Columns, column: int, curve: Floats, shape: Shape
) -> Trace:
    """The curve as a chart shows it: along whatever its `direction` speaks of."""
    own, cycle = columns.values_of(column), ""
    if shape.cycle in CYCLE_PLACES:
        cycle, place = CYCLE_PLACES[shape.cycle]
        own = place(own)
    trace = trace_of(column, own, curve, sample.data.weight[: len(own)])
    if shape.kind != "levels":
        return trace._replace(cycle=cycle)
    # The direction passes over rare levels, which may lie beyond those that it names.
    named = trace.heights[np.isin(trace.values.round(), [shape.lowest, shape.highest])]
    common = (trace.heights >= named.min()) & (trace.heights <= named.max())
    return trace._replace(values=trace.values[common], heights=trace.heights[common])


def direction(table: Table, sample: Sample, column: int, shape: Shape) -> str:
    name, size = sample.columns.names[column], amount(shape.size, table, sample)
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
        return f"varies by about {size} with {CYCLES[shape.cycle]}"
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
