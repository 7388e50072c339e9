"""The segments side by side: sentences, tables and the chart."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from varshare.present import words
from varshare.present.answer import Grid
from varshare.present.charts.description import Chart
from varshare.results.base import Result
from varshare.results.drivers.headroom import HeadroomResult
from varshare.results.drivers.result import DriversResult
from varshare.results.score.result import CompareResult
from varshare.results.screen import ScreenResult
from varshare.results.segments.chart import WHOLE, extremes, segments_chart
from varshare.results.segments.figures import (
    FEWEST_ROWS,
    Difference,
    Figure,
    adjusted_of,
    estimate,
    from_lowest,
    headline,
    is_adjusted,
    is_comparable,
    parts_of,
)

# More than these no longer fit a screen. The table and the JSON have them all.
MOST_ROWS, MOST_COLUMNS, MOST_PARTS, MOST_PART_PANELS = 30, 8, 12, 3
NO_FIGURE = "–"
# An interval as wide as this rules out hardly any share.
WIDEST_TELLING = 0.8
DIFFERENT = "The segments differ by more than chance would give ({})."
NOT_DIFFERENT = (
    "Chance alone could give such differences ({}), so these rows do not show that the segments' "
    "shares really differ."
)
QUANTITIES = {ScreenResult: "mean share", CompareResult: "difference", HeadroomResult: "gain"}


class Comparison:
    def __init__(
        self,
        by: Sequence[str],
        overall: Result,
        segments: Mapping[str, Result],
        tests: Mapping[str, Difference],
    ) -> None:
        """`tests` are those of the parts."""
        self.by, self.overall, self.segments, self.tests = by, overall, segments, tests
        self.level = overall.confidence_level
        self.estimates = {name: estimate(result) for name, result in segments.items()}
        self.is_adjusted = is_adjusted(overall)
        self.is_screen = isinstance(overall, ScreenResult)
        self._noun = "outcome" if self.is_screen else "part"
        self.quantity = QUANTITIES.get(type(overall), "adjusted " * self.is_adjusted + "share")

    @cached_property
    def parts(self) -> dict[str, tuple[Figure, dict[str, Figure]]]:
        """The whole table's figure and the segments', with the largest part first."""
        whole, own = parts_of(self.overall), dict[str, dict[str, Figure]]()
        for segment, result in self.segments.items():
            for name, figure in parts_of(result).items():
                own.setdefault(name, {})[segment] = figure
        parts = {name: (whole.get(name, Figure(None)), figures) for name, figures in own.items()}
        return dict(sorted(parts.items(), key=lambda part: -(part[1][0].share or 0.0)))

    @cached_property
    def _differing(self) -> list[str]:
        """The parts that differ between the segments, the clearest first."""
        real = [name for name, test in self.tests.items() if self._is_real(test)]
        return sorted(real, key=lambda n: (self.tests[n].p_value, -self.tests[n].statistic))

    def _shown_parts(self, most: int) -> list[str]:
        """Those that differ are chosen first, and then the largest. They stay in order of size."""
        chosen = list(dict.fromkeys([*self._differing, *self.parts]))[:most]
        return [name for name in self.parts if name in chosen]

    def spread(self) -> str:
        opening = f"By {words.listing(self.by)}, the {self.quantity}"
        if isinstance(self.overall, DriversResult):  # Its finding gave only parts.
            opening += " of all predictors together"
        known = self._telling(self.estimates)
        known = known or {name: headline(result) for name, result in self.segments.items()}
        if len(known) == 1:
            ((name, figure),) = known.items()
            return f"{opening} is {words.percent(figure.share)} for {name}"
        ordered = [words.percent(known[name].share) for name in from_lowest(known)]
        span = (
            f"is {ordered[0]} in each" if ordered[0] == ordered[-1] else f"runs {_from_to(known)}"
        )
        return f"{opening} {span}" + ", where the rows are enough to tell" * self._hides(known)

    def _hides(self, named: Mapping[str, Figure]) -> bool:
        """Whether the table shows a segment beyond the range of those that are `named`."""
        shares = [figure.share or 0.0 for figure in named.values()]
        others = (f.share for name, f in self.estimates.items() if name not in named)
        return any(not min(shares) <= each <= max(shares) for each in others if each is not None)

    def verdicts(self, whole: Difference | None) -> list[str]:
        if len(self.segments) == 1:
            return ["No other segment has an answer, so there is nothing to compare."]
        if self.level is None:
            return ["Without intervals, nothing shows whether that is more than chance."]
        said, noun = [], self._noun
        if whole is not None:
            verdict = DIFFERENT if self._is_real(whole) else NOT_DIFFERENT
            said.append(verdict.format(words.p_value(whole.p_value)))
        if real := self._differing:
            span = _from_to(self._telling(self.parts[real[0]][1]))
            p = words.p_value(self.tests[real[0]].p_value)
            said.append(f"The {noun} that differs most clearly is {real[0]}, {span} ({p}).")
            said += [f"Others that differ: {words.listing(real[1:])}."] * (len(real) > 1)
        elif self.tests:
            said.append(f"No single {noun} differs by more than chance would give.")
        if small := [name for name, each in self.segments.items() if not is_comparable(each)]:
            said.append(
                f"Segments of fewer than {FEWEST_ROWS} rows were not compared: "
                f"{words.listing(small)}."
            )
        return said

    def grids(self, names: Sequence[str]) -> list[Grid]:
        """`names` are all the segments in order, with or without an answer."""
        if len(names) > MOST_ROWS:
            names = extremes(self.estimates, MOST_ROWS)
        header = [
            ", ".join(self.by),
            "rows",
            "R²" if self.is_adjusted else None,
            "adjusted" if self.is_adjusted else self.quantity,
            None if self.is_screen else words.interval_heading(self.level),
        ]
        rows = [[name, *_cells(self.segments.get(name))] for name in names]
        if (more := len(self.segments) - len(rows)) > 0:
            rows.insert(MOST_ROWS // 2, [f"({more:,} between)"])
        grid = Grid(header, [*rows, [WHOLE, *_cells(self.overall)]])
        return [grid, *self._leaders(names), *([self._parts_grid()] if self.parts else [])]

    def chart(self) -> Chart:
        label = f"{self.quantity}{', as a share' * ('share' not in self.quantity)} of the variance"
        whole = estimate(self.overall)
        parts = {name: self.parts[name] for name in self._shown_parts(MOST_PART_PANELS)}
        return segments_chart(self.spread(), label, whole, self.estimates, parts)

    def _telling(self, figures: Mapping[str, Figure]) -> dict[str, Figure]:
        """A segment of a few rows would often be the highest or the lowest, and say nothing."""
        known = {name: figure for name, figure in figures.items() if figure.share is not None}
        telling = {
            name: Figure(share, interval)
            for name, (share, interval) in known.items()
            if is_comparable(self.segments[name])
            and (interval is None or interval.high - interval.low < WIDEST_TELLING)
        }
        return telling if len(telling) > 1 else known

    def _is_real(self, test: Difference) -> bool:
        return self.level is not None and test.p_value < 1 - self.level

    def _leaders(self, names: Sequence[str]) -> list[Grid]:
        """Equal parts can hide opposite directions, so each segment's largest is spelled out."""
        rows = []
        for name in names:
            if isinstance(result := self.segments.get(name), DriversResult) and result.parts:
                leader, part = max(result.parts.items(), key=lambda each: each[1].share or 0.0)
                if part.interval is None or part.interval.low > 0:
                    rows.append([name, leader, words.percent(part.share), part.direction])
        header = [", ".join(self.by), "leading driver", "share", "direction"]
        title = "What matters most in each segment, where that is clear"
        return [Grid(header, rows, ends_in_words=True, title=title)] if rows else []

    def _parts_grid(self) -> Grid:
        segments, noun = extremes(self.estimates, MOST_COLUMNS), self._noun
        header, rows = [noun, "differs" if self._differing else None, WHOLE, *segments], []
        for name in self._shown_parts(MOST_PARTS):
            whole, own = self.parts[name]
            figures = [whole, *(own.get(segment, Figure(None)) for segment in segments)]
            cells = [NO_FIGURE if f.share is None else words.part(f.share) for f in figures]
            verdict = "unclear" if name in self.tests else NO_FIGURE
            verdict = "yes" if name in self._differing else verdict
            rows.append([name, verdict, *cells])
        if more := len(self.parts) - len(rows):
            rows.append([f"and {more:,} more"])
        where = "by segment" if len(segments) == len(self.segments) else "in the extreme segments"
        return Grid(header, rows, title=f"Each {noun}'s share, {where}")


def _cells(result: Result | None) -> list[str]:
    if result is None:
        return [NO_FIGURE] * 4
    share, interval = headline(result)
    fair = adjusted_of(result) if is_adjusted(result) else share
    return [f"{result.n:,}", words.percent(share), *words.share_cells(fair, interval)]


def _from_to(figures: Mapping[str, Figure]) -> str:
    low, *_, high = from_lowest(figures)
    return (
        f"from {words.percent(figures[low].share)} for {low} "
        f"to {words.percent(figures[high].share)} for {high}"
    )
