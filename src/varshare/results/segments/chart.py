"""The segments' shares, and their parts, on one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from varshare.present import words
from varshare.present.charts.description import Axis, Chart, Histogram, Panel, Share, Shares
from varshare.present.charts.shares import MOST_BARS, shares_panel
from varshare.results.segments.figures import Figure, from_lowest

WHOLE = "whole table"
# With more segments, panels for the parts would make the chart longer than a page or two.
MOST_PART_BARS = 12


def segments_chart(
    title: str,
    label: str,
    overall: Figure,
    segments: Mapping[str, Figure],
    parts: Mapping[str, tuple[Figure, Mapping[str, Figure]]],
) -> Chart:
    """`parts` has, for each by rank, the whole table's figure and the segments'."""
    shown = extremes(segments, MOST_BARS)
    heading = f"The {MOST_BARS // 2} highest and lowest of {len(segments):,}"
    heading *= len(shown) < len(segments)
    parts = parts if len(shown) <= MOST_PART_BARS else {}
    panels = [
        _bars(shown, overall, segments, label, heading or "All together" * bool(parts)),
        *(_bars(shown, whole, own, label, name) for name, (whole, own) in parts.items()),
    ]
    axis = Axis(label, "share", limits=_common_range(panels))
    panels = [replace(panel, x=axis) for panel in panels]
    listed = ", ".join(f"{name} {words.percent(segments[name].share)}" for name in shown)
    if heading:
        shares = np.array([each.share for each in segments.values() if each.share is not None])
        count = Axis("segments", "whole")
        panels.insert(0, Panel(axis, count, [Histogram(shares)], title="All segments"))
    alt = f"Bars: {listed}."
    if parts:
        alt += f" Further panels show {words.listing(list(parts))} in each segment."
    return Chart(title, panels, alt)


def extremes(segments: Mapping[str, Figure], most: int) -> list[str]:
    """All, in their own order. Of too many, the highest and the lowest, from the top down."""
    if len(segments) <= most:
        return list(segments)
    ranked = from_lowest(segments)[::-1]
    return ranked[: most // 2] + ranked[-(most // 2) :]


def _bars(
    names: Sequence[str], whole: Figure, figures: Mapping[str, Figure], label: str, title: str
) -> Panel:
    bars = [Share(name, *figures.get(name, Figure(None))) for name in names]
    return shares_panel(bars, label, Share(WHOLE, *whole), title=title, sort=False)


def _common_range(panels: Sequence[Panel]) -> tuple[float, float]:
    layers = (layer for panel in panels for layer in panel.layers if isinstance(layer, Shares))
    bars = [bar for layer in layers for bar in layer.bars]
    # A tiny segment's interval can be so long that it would flatten every bar.
    limits = (max(min(end, 1.0), -1.0) for bar in bars for end in bar.interval or ())
    ends = [*(bar.share or 0.0 for bar in bars), *limits]
    finite = [0.0, *filter(np.isfinite, ends)]
    margin = 0.02 * (max(finite) - min(finite)) or 1.0
    return min(finite) - margin * (min(finite) < 0), max(finite) + margin
