"""Names for the parts of a fit, and the columns that each name stands for."""

from itertools import combinations_with_replacement
from typing import Literal, NamedTuple

from varshare.estimators.explain.learning.axes import Axes
from varshare.estimators.explain.learning.bases import CONSTANT, Levels, Products, waves
from varshare.estimators.explain.learning.points import Cells, Points

MOST_BLOCK_COLUMNS = 640
ONE_AT_A_TIME = range(1, 2)

Kind = Literal[
    "mean", "lines", "product", "squares", "waves", "levels", "box", "index", "link", "model"
]


class Term(NamedTuple):
    """A sequence of columns, slowest first. A block is a stretch of it.

    `product` multiplies the lines of all its axes, and `squares` those of every two.
    """

    kind: Kind
    axes: tuple[int, ...] = ()
    parts: range = ONE_AT_A_TIME
    """How many of the axes one wave may involve."""
    times: int | None = None
    """An axis whose line multiplies every column."""
    categories: tuple[int, ...] = ()
    """Each of their cells gets columns of its own."""

    @property
    def is_additive(self) -> bool:
        one_by_one = self.parts == ONE_AT_A_TIME and self.times is None
        return self.kind == "lines" or (self.kind == "waves" and one_by_one)

    def basis(
        self, axes: Axes, points: Points, wanted: range, room: int
    ) -> Products | Levels | None:
        """The `wanted` stretch, cut to `room` columns. None if nothing is left of it."""
        if self.kind == "waves":
            room = min(room, MOST_BLOCK_COLUMNS, max(points.rows // 2, 3))
            highest = [int(axes.distinct[axis]) - 1 for axis in self.axes]
            count = max(min(wanted.stop, wanted.start + room), 1)
            inner = waves(self.axes, highest, self.parts, count)
        elif self.kind == "lines":
            inner = Products.of_lines([[axis] for axis in self.axes])
        elif self.kind == "squares":
            inner = Products.of_lines(list(combinations_with_replacement(self.axes, 2)))
        else:
            inner = Products.of_lines([self.axes]) if self.kind == "product" else CONSTANT
        inner = (inner if self.times is None else inner.times_line(self.times))[wanted.start :]
        if room < 1 or not len(inner.axis):
            return None
        if self.categories or self.kind == "levels":
            room, tied = min(room, MOST_BLOCK_COLUMNS), self.axes if self.kind == "levels" else ()
            cells = Cells.common(points, self.categories, tied, room)
            return Levels(cells, inner[: room // len(cells.keys)])
        # Axes are in order of their link with Y, so some of the lines would be an unpaid choice.
        return inner[:room] if self.kind == "waves" or len(inner.axis) <= room else None
