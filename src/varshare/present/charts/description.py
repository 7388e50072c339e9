"""What a chart shows, before anything is drawn. Importing this loads no Matplotlib.

Every string is plain text and may hold users' names. The renderer wraps and shortens them.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple, TypeAlias

from varshare.arrays import Floats
from varshare.inference.interval import Interval

FORMATS, PAGE_FORMATS = (".png", ".svg", ".pdf"), (".html", ".htm")
GREY = -1
"""The colour of rows and baselines. Series take the colours 0, 1, 2 and so on."""


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Literal["number", "whole", "share", "date", "log"] = "number"
    """Shares are fractions, shown as percentages. Dates are seconds since 1970."""
    _: KW_ONLY
    categories: Sequence[str] = ()
    """The names of the positions 0, 1, 2 and so on, on a horizontal axis."""
    limits: tuple[float, float] | None = None
    """The range to show, where it should not be that of everything drawn."""
    linear_below: float | None = None
    """Where a log scale turns linear, so that it can reach 0."""

    @property
    def wording(self) -> str:
        return self.label + " (log scale)" * (self.scale == "log")


@dataclass(frozen=True, eq=False)
class Series:
    _: KW_ONLY
    label: str = ""
    """Its entry in the legend, if it needs one."""
    colour: int = 0


@dataclass(frozen=True, eq=False)
class Points(Series):
    """Rows. Many become a density, and those of one category are spread sideways."""

    x: Floats
    y: Floats
    weights: Floats | None = None
    _: KW_ONLY
    colour: int = GREY


@dataclass(frozen=True, eq=False)
class Line(Series):
    """A curve through points in the given order."""

    x: Floats
    y: Floats
    _: KW_ONLY
    dashed: bool = False
    marked: bool = False
    """Whether each point gets a marker."""


@dataclass(frozen=True, eq=False)
class Rule(Series):
    """A dashed line across the panel: level at `y`, upright at `x`, or y = x given neither."""

    _: KW_ONLY
    x: float | None = None
    y: float | None = None
    colour: int = GREY


@dataclass(frozen=True, eq=False)
class Band(Series):
    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Gaps(Series):
    """An upright stroke from `start` to `end` at each x. Of many, only some are drawn."""

    x: Floats
    start: Floats
    end: Floats


@dataclass(frozen=True, eq=False)
class Boxes(Series):
    """The spread of each category's rows: a pale box from `low` to `high`, crossed at `centre`.

    It is not a thin bar, which readers take for a confidence interval.
    """

    x: Floats
    centre: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Bars(Series):
    """A solid upright bar for each category, from `base` to `y`."""

    x: Floats
    y: Floats
    base: float = 0.0


@dataclass(frozen=True, eq=False)
class Histogram(Series):
    """How many of the values lie along each stretch of the horizontal axis."""

    values: Floats


@dataclass(frozen=True, eq=False)
class Distribution(Series):
    """The shape of the values, upright at position `x`, with their mean and `sd` marked."""

    x: float
    values: Floats
    weights: Floats | None
    mean: float
    sd: float
    box: Boxes


class Share(NamedTuple):
    name: str
    share: float | None
    interval: Interval | None = None
    colour: int = 0


@dataclass(frozen=True)
class Shares:
    """Level bars from the top down, each with its name, interval and figure. See `shares_panel`."""

    bars: Sequence[Share]


Layer: TypeAlias = (
    Points | Line | Rule | Band | Gaps | Boxes | Bars | Histogram | Distribution | Shares
)


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    """Later layers lie on top."""
    _: KW_ONLY
    title: str = ""
    same_y: bool = False
    """Whether it shares the vertical range of the panel before it."""
    wide: bool = False
    """Whether it has a row to itself."""


@dataclass(frozen=True)
class Chart:
    title: str
    """The finding."""
    panels: Sequence[Panel]
    """The renderer sets them out two to a row. A last one on its own takes the whole width."""
    alt: str
    """What is drawn, for someone who cannot see it. The title is put before it."""
    caption: str = ""
    """Small print under the panels."""


def column_axis(name: str, read_as: str | None) -> Axis:
    """The axis of a numeric column, given how it was read."""
    label = name + " (seconds)" * (read_as in ("time", "duration"))
    return Axis(label, "date" if read_as == "date" else "number")
