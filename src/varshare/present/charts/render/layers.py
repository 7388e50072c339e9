"""How each kind of layer is drawn. Each function returns what stands for it in a legend."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from varshare.arrays import Floats
from varshare.present import words
from varshare.present.charts.description import (
    GREY,
    Band,
    Bars,
    Boxes,
    Distribution,
    Gaps,
    Histogram,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
    Shares,
)
from varshare.present.charts.render import density, style
from varshare.present.charts.render.lettering import fitted, plain, width
from varshare.present.charts.render.scales import SECONDS_PER_DAY, placed
from varshare.present.charts.render.style import colour_of, dashes_of, marker_of

# Beyond these, single marks hide each other, and files grow.
MOST_POINTS, MOST_GAPS, MOST_CURVE_POINTS = 10_000, 1000, 4000
MOST_VECTOR_POINTS = 2000
# Below this many values, a smooth outline would be invented.
FEWEST_FOR_OUTLINE = 12
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
# Of a category's slot, the part that a box takes, and a bar. A bar is at most so many points wide.
BOX_WIDTH, BAR_WIDTH, WIDEST_BAR = 0.76, 0.62, 48
NAMES_PART = 0.38
"""Of a panel's width, the most that the names of bars may take."""


class Sheet(NamedTuple):
    """A panel while it is being drawn."""

    ax: Axes
    panel: Panel
    room: float
    """Its width in points."""

    def x(self, values: Any) -> Floats:
        return placed(values, self.panel.x)

    def y(self, values: Any) -> Floats:
        return placed(values, self.panel.y)


def draw_layer(sheet: Sheet, layer: Layer) -> Artist | None:
    return _DRAW[type(layer)](sheet, layer)


def _points(sheet: Sheet, layer: Points) -> Artist:
    x, y, weights = sheet.x(layer.x), sheet.y(layer.y), layer.weights
    if not (finite := np.isfinite(x) & np.isfinite(y)).all():
        x, y, weights = x[finite], y[finite], None if weights is None else weights[finite]
    colour, marker = colour_of(layer.colour), marker_of(layer.colour)
    if len(x) > MOST_POINTS:
        _density(sheet, x, y, weights, layer.colour)
        return Line2D([], [], color=colour, marker="s", linestyle="", alpha=0.6)
    peers = [each for each in sheet.panel.layers if isinstance(each, Points)]
    if sheet.panel.x.categories and len(peers) > 1:  # Each series keeps to its own lane.
        x = x + 0.5 * ((peers.index(layer) + 0.5) / len(peers) - 0.5)
    elif sheet.panel.x.categories and len(x):
        x = x + _sideways(x)
    crowding = math.log10(max(len(x), 10)) - 1
    area: Any = 42 / 2**crowding
    if weights is not None and len(weights):
        area = area * np.clip(weights / weights.mean(), 0.15, 10)
    alpha = 0.95 - 0.24 * crowding
    dots = sheet.ax.scatter(x, y, area, color=colour, marker=marker, alpha=alpha, linewidths=0)
    dots.set(zorder=2, rasterized=len(x) > MOST_VECTOR_POINTS)
    return Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")


def _sideways(positions: Floats) -> Floats:
    """Spread each category's rows evenly to both sides."""
    category = np.rint(positions).astype(np.int64)
    sizes = np.bincount(category)
    rank = np.empty(len(category))
    lots = np.random.default_rng(0).random(len(category))  # Row order would show as a pattern.
    rank[np.lexsort((lots, category))] = np.arange(len(category))
    reach = np.minimum(0.34, 0.06 * (sizes[category] - 1))
    offsets: Floats = reach * (2 * (rank * GOLDEN_RATIO % 1) - 1)
    return offsets


def _density(sheet: Sheet, x: Floats, y: Floats, weights: Floats | None, series: int) -> None:
    most = min(140, int(3 * len(x) ** (1 / 3)))
    scale = sheet.ax.xaxis.get_transform()  # The cells are equal on paper, on a log scale too.
    x = scale.transform(x)
    across = density.category_cells(x) if sheet.panel.x.categories else density.cells_of(x, most)
    up = density.cells_of(y, most)
    shape = len(up.edges) - 1, len(across.edges) - 1
    totals = np.bincount(up.cell * shape[1] + across.cell, weights, math.prod(shape)).reshape(shape)
    # A root keeps the thin edges in sight, and even a lone row leaves a mark.
    shades = [to_rgba(colour_of(series), alpha) for alpha in (0.16, 0.95)]
    mesh = sheet.ax.pcolormesh(
        scale.inverted().transform(across.edges),
        up.edges,
        np.ma.masked_equal(np.sqrt(totals / totals.max()), 0),
        cmap=LinearSegmentedColormap.from_list("rows", shades),
        vmin=0,
        vmax=1,
        shading="flat",
        rasterized=True,
        zorder=1,
    )
    mesh.sticky_edges.x[:] = mesh.sticky_edges.y[:] = []


def _line(sheet: Sheet, layer: Line) -> Artist:
    some = _some(len(layer.x), MOST_CURVE_POINTS)
    return sheet.ax.plot(
        sheet.x(layer.x)[some],
        sheet.y(layer.y)[some],
        color=colour_of(layer.colour),
        linewidth=1.4 if layer.dashed else 2,
        linestyle=dashes_of(layer.colour) if layer.dashed else "-",
        marker=marker_of(layer.colour) if layer.marked else "",
        markersize=6 if len(layer.x) > 1 else 9,
        markeredgecolor=style.PAPER if len(layer.x) == 1 else colour_of(layer.colour),
        zorder=2,
    )[0]


def _rule(sheet: Sheet, layer: Rule) -> Artist:
    ax = sheet.ax
    colour = style.INK if layer.colour == GREY else colour_of(layer.colour)
    look: dict[str, Any] = {"color": colour, "linewidth": 1.1, "linestyle": "--", "zorder": 2}
    if layer.y is not None:
        return ax.axhline(float(sheet.y(layer.y)), **look)
    if layer.x is not None:
        return ax.axvline(float(sheet.x(layer.x)), **look)
    # Added as a bare artist, it crosses the panel without widening it.
    box = ax.dataLim.extents
    low, high = min(box), max(box)
    ends = [low - (high - low), high + (high - low)]
    return ax.add_artist(Line2D(ends, ends, color=colour, linewidth=1.1, linestyle="-", zorder=2))


def _band(sheet: Sheet, layer: Band) -> Artist:
    return sheet.ax.fill_between(
        sheet.x(layer.x),
        sheet.y(layer.low),
        sheet.y(layer.high),
        color=colour_of(layer.colour),
        alpha=0.2,
        linewidth=0,
        zorder=2,
    )


def _gaps(sheet: Sheet, layer: Gaps) -> Artist:
    count = len(layer.x)
    some, few = _some(count, count if count <= MOST_GAPS else MOST_GAPS // 8), count <= 30
    return sheet.ax.vlines(
        sheet.x(layer.x)[some],
        sheet.y(layer.start)[some],
        sheet.y(layer.end)[some],
        color=colour_of(layer.colour),
        linewidth=2 if few else 0.8,
        alpha=1 if few else 0.6 if len(some) < 200 else 0.35,
        zorder=2,
    )


def _boxes(sheet: Sheet, layer: Boxes) -> Artist:
    x, colour, low = sheet.x(layer.x), colour_of(layer.colour), sheet.y(layer.low)
    pale: dict[str, Any] = {"color": colour, "alpha": 0.2, "linewidth": 0}
    for box in sheet.ax.bar(x, sheet.y(layer.high) - low, BOX_WIDTH, low, zorder=2.5, **pale):
        box.sticky_edges.y[:] = []
    ends = x - BOX_WIDTH / 2, x + BOX_WIDTH / 2
    sheet.ax.hlines(sheet.y(layer.centre), *ends, color=colour, linewidth=2.2, zorder=3)
    return Patch(**pale)


def _bars(sheet: Sheet, layer: Bars) -> Artist:
    across = min(BAR_WIDTH, WIDEST_BAR * len(sheet.panel.x.categories) / sheet.room)
    look: dict[str, Any] = {"color": colour_of(layer.colour), "alpha": 0.8, "linewidth": 0}
    base = sheet.y(layer.base)
    for bar in sheet.ax.bar(sheet.x(layer.x), sheet.y(layer.y) - base, across, base, **look):
        bar.sticky_edges.y[:] = []
    return Patch(**look)


def _histogram(sheet: Sheet, layer: Histogram) -> Artist:
    """Several in one panel share their cells, and are outlines, so that none hides another."""
    peers = [each.values for each in sheet.panel.layers if isinstance(each, Histogram)]
    pooled = sheet.x(np.concatenate(peers))
    cells = min(50, max(8, math.isqrt(len(layer.values))))
    edges = np.histogram_bin_edges(pooled[np.isfinite(pooled)], cells)
    counts, alone = np.histogram(sheet.x(layer.values), edges)[0], len(peers) == 1
    colour, outline = colour_of(layer.colour), 0 if alone else 1.5
    return sheet.ax.stairs(counts, edges, fill=alone, color=colour, alpha=0.8, linewidth=outline)


def _distribution(sheet: Sheet, layer: Distribution) -> None:
    ax, values, colour = sheet.ax, sheet.y(layer.values), colour_of(layer.colour)
    left, reach = layer.x - BOX_WIDTH / 2, 0.9 * BOX_WIDTH
    look: dict[str, Any] = {"color": colour, "alpha": 0.5}
    if len(values) < FEWEST_FOR_OUTLINE and layer.weights is None:
        levels = np.sort(values)
        stacked = np.arange(len(levels)) - np.searchsorted(levels, levels)
        ax.scatter(
            left + 0.1 + stacked * min(0.15, 0.5 / (stacked.max() or 1)),
            levels,
            30,
            linewidth=0,
            **look,
        )
    elif len(density.glance(values)) < FEWEST_FOR_OUTLINE:
        levels, index = np.unique(values, return_inverse=True)
        totals = np.bincount(index, layer.weights)
        ax.hlines(levels, left, left + reach * totals / totals.sum(), linewidth=7, **look)
    else:
        levels, height = density.outline(values, layer.weights)
        ax.fill_betweenx(levels, left, left + reach * height, linewidth=0, **look)
    _boxes(sheet, layer.box)
    dated = sheet.panel.y.scale == "date"
    sd = words.number(layer.sd / SECONDS_PER_DAY) + " days" if dated else words.number(layer.sd)
    text = f"±{sd}" if math.isfinite(layer.sd) else ""
    slot, place = sheet.room / len(sheet.panel.x.categories), ax.get_xaxis_transform()
    size = min(style.SMALL, slot / max(width(text, 1.1), 1))
    ax.text(layer.x, 1.01, text, transform=place, ha="center", va="bottom", **plain(text, size))


def _shares(sheet: Sheet, layer: Shares) -> None:
    ax, ends = sheet.ax, [0.0]
    for row, bar in enumerate(layer.bars):
        known = bar.share if bar.share is not None and math.isfinite(bar.share) else None
        if known is not None:
            alpha = 0.4 if bar.colour == GREY else 0.8
            ax.barh(row, known, 0.62, color=colour_of(bar.colour), alpha=alpha, linewidth=0)
            ends.append(known)
        if bar.interval is not None:
            limits = [bar.interval.low, bar.interval.high]
            ax.plot(limits, [row, row], "|-", color=style.INK, linewidth=1.2, markersize=6)
            ends += filter(math.isfinite, limits)
        figure = words.percent(known, bar.interval).replace("-", "−")
        place = ax.get_yaxis_transform()
        ax.text(1.02, row, figure, transform=place, va="center", **plain(figure, style.LABEL))
    names = [fitted(bar.name, style.LABEL, NAMES_PART * sheet.room, 2) for bar in layer.bars]
    ax.set_yticks(range(len(names)), names, **plain("".join(names), style.LABEL))
    margin = 0.02 * (max(ends) - min(ends)) or 1.0
    ax.set_xlim(min(ends) - margin if min(ends) < 0 else 0, max(ends) + margin)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, color=style.FRAME, linewidth=0.8)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.grid(False)
    ax.grid(True, axis="x", color=style.GRID, linewidth=0.8, linestyle="-")


def _some(count: int, most: int) -> Any:
    """Evenly spaced positions, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


_DRAW: dict[type, Callable[[Sheet, Any], Artist | None]] = {
    Points: _points,
    Line: _line,
    Rule: _rule,
    Band: _band,
    Gaps: _gaps,
    Boxes: _boxes,
    Bars: _bars,
    Histogram: _histogram,
    Distribution: _distribution,
    Shares: _shares,
}
