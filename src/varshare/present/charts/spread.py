"""The chart of the true share: how the spread of Y shrinks once X is known."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from varshare.arrays import Codes, Floats
from varshare.present.charts import (
    Axis,
    Band,
    Chart,
    Line,
    Panel,
    Points,
)


class Rows(NamedTuple):
    x: Floats
    y: Floats
    mass: Floats | None


class Profile(NamedTuple):
    """The mean and standard deviation of Y along rising values of X."""

    x: Floats
    mean: Floats
    sd: Floats


def curve_chart(
    title: str,
    x: Axis,
    y: Axis,
    rows: Rows,
    profile: Profile,
    at: Any = None,
    more: Sequence[Panel] = (),
) -> Chart:
    """For a numeric X, or the fitted value of several. The panels in `more` follow."""
    band = Band(profile.x, profile.mean - profile.sd, profile.mean + profile.sd)
    main = Panel(x, y, [Points(*rows), band, Line(profile.x, profile.mean)])
    return Chart(title, [main, *more], "")


def groups_chart(
    title: str,
    x_name: str,
    y: Axis,
    codes: Codes,
    labels: Sequence[str],
    values: Floats,
    mass: Floats | None,
    at: Any = None,
) -> Chart:
    """For groups: row i has the outcome `values[i]` and the label `labels[codes[i]]`."""
    return Chart(
        title, [Panel(Axis(x_name, categories=labels), y, [Points(codes * 1.0, values)])], ""
    )
