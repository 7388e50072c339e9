"""The chart of the true share: how the spread of Y shrinks once X is known."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.levels import label_text
from varshare.data.source import as_list
from varshare.errors import VarshareError, option
from varshare.inference.tails import is_two_valued
from varshare.present import words
from varshare.present.charts.axes import is_rate
from varshare.present.charts.description import (
    GREY,
    Axis,
    Band,
    Bars,
    Boxes,
    Chart,
    Distribution,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
)
from varshare.summaries.ranks import equal_runs

LOW_MIDDLE_HIGH = (0.1, 0.5, 0.9)
MOST_SLICES, MOST_GROUPS = 5, 200
# The n^0.75 rows nearest to a value stand for it: enough for a shape, few enough to be local.
NEAREST_POWER = 0.75
MOST_RUNS, FEWEST_IN_RUN, FEW_VALUES = 30, 25, 12
MARGIN = 0.04
SPREAD = "their spread (± SD)"


class Scatter(NamedTuple):
    x: Floats
    y: Floats
    weights: Floats | None


class Profile(NamedTuple):
    """The mean and standard deviation of Y along rising values of X."""

    x: Floats
    mean: Floats
    sd: Floats


def curve_chart(
    title: str,
    x: Axis,
    y: Axis,
    rows: Scatter,
    profile: Profile,
    at: Any = None,
    more: Sequence[Panel] = (),
) -> Chart:
    """For a numeric X, or the fitted value of several. The panels in `more` follow."""
    places = _chosen_places(at, x, rows.x) or _usual_places(rows.x)
    ends = rows.y.min(), rows.y.max()
    profile = profile._replace(mean=np.clip(profile.mean, *ends))
    slices = [_near(place, n, rows, profile) for n, place in enumerate(places, 1)]
    layers: list[Layer]
    if is_rate(y):
        observed = observed_rates(rows)
        layers = [observed, Line(profile.x, profile.mean, label="fitted rate")]
        highest = max(observed.y.max(), profile.mean.max())
        y = replace(y, limits=(-MARGIN * highest, (1 + MARGIN) * highest))
        heading, drawn = "The rate, observed and fitted", "as observed and as a fitted curve"
    else:
        band = np.clip([profile.mean - profile.sd, profile.mean + profile.sd], *ends)
        layers = [
            Points(*rows, label="rows"),
            Band(profile.x, *band, label=SPREAD),
            Line(profile.x, profile.mean, label="mean"),
        ]
        heading = "The mean, and the spread that remains"
        drawn = "with the mean as a curve and the spread as a band"
    panels, alt = [Panel(x, y, layers, title=heading)], f"{y.label} against {x.label}, {drawn}."
    if _has_side_panel(y, at):
        layers += [
            Line(np.array([place]), np.array([each.mean]), marked=True, colour=each.colour)
            for place, each in zip(places, slices, strict=True)
        ]
        names = [_place_text(place, x, places) for place in places]
        side, compared = _side_panel(x.label, y, rows.y, rows.weights, names, slices)
        panels, alt = [Panel(x, y, layers, title=heading), side], f"{alt} {compared}"
    further = f" Further panels: {'; '.join(p.title or p.x.label for p in more)}." if more else ""
    return Chart(title, [*panels, *more], alt + further)


def groups_chart(
    title: str,
    x_name: str,
    y: Axis,
    codes: Codes,
    labels: Sequence[str],
    values: Floats,
    weights: Floats | None,
    at: Any = None,
) -> Chart:
    """For groups: row i has the outcome `values[i]` and the label `labels[codes[i]]`."""
    sizes, means, sds = _moments(codes, values, weights)
    used = np.flatnonzero(sizes)
    ranked = used[np.argsort(means[used], kind="stable")]
    picked = _chosen_groups(at, x_name, labels, used)
    spaced = np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_GROUPS)).round().astype(int)
    shown = ranked[np.union1d(spaced, np.flatnonzero(np.isin(ranked, picked))).astype(int)]
    by_mean = not all(math.isfinite(_number(labels[code])) for code in shown)
    if not by_mean:
        shown = shown[np.argsort([_number(labels[code]) for code in shown])]
    picked = picked or _usual_groups(shown, sizes)

    position = np.full(len(sizes), np.nan)
    position[shown] = np.arange(len(shown))
    slices = []
    for n, code in enumerate(picked, 1):
        own = codes == code
        its_weights = None if weights is None else weights[own]
        slices.append(_slice(n, values[own], its_weights, means[code], sds[code], values))
    overall = float(np.average(values, weights=weights))
    layers: list[Layer]
    if is_rate(y):
        layers = [Bars(position[shown], means[shown]), Rule(y=overall, label="overall rate")]
        heading, marks = "The rate in each group", "as a bar"
    else:
        drawn = np.isfinite(position[codes])
        its_weights = None if weights is None else weights[drawn]
        others = shown[~np.isin(shown, picked)]
        layers = [
            Points(position[codes[drawn]], values[drawn], its_weights, label="rows"),
            replace(_boxes(position[others], means[others], sds[others], values), label=SPREAD),
            Rule(y=overall, label="overall mean"),
            *(replace(each.box, x=position[[c]]) for c, each in zip(picked, slices, strict=True)),
        ]
        heading, marks = "Group means, and the spread that remains", "with its mean and spread"
    if len(shown) < len(used):
        heading = f"{len(shown):,} of {len(used):,} groups, from the lowest mean to the highest"
    name = f"{x_name}, in order of the mean" if by_mean and len(shown) > MOST_SLICES else x_name
    main = Panel(Axis(name, categories=[labels[code] for code in shown]), y, layers, title=heading)
    alt = f"{y.label} in {len(shown):,} groups of {x_name}, each {marks}."
    if not _has_side_panel(y, at):
        return Chart(title, [main], alt)
    side, compared = _side_panel(x_name, y, values, weights, [labels[c] for c in picked], slices)
    return Chart(title, [main, side], f"{alt} {compared}")


def _has_side_panel(y: Axis, at: Any) -> bool:
    """The spread of a yes or no follows from its rate, which the first panel shows."""
    return at is not None or not is_rate(y)


def _side_panel(
    x_name: str,
    y: Axis,
    values: Floats,
    weights: Floats | None,
    names: Sequence[str],
    slices: Sequence[Distribution],
) -> tuple[Panel, str]:
    """All of Y beside Y at a few values of X, and the same in words."""
    _, (mean,), (sd,) = _moments(np.zeros(len(values), np.int64), values, weights)
    slices = [_slice(0, values, weights, mean, sd, values), *slices]
    layers: Sequence[Layer] = slices
    heading, what = "Spread overall, and at a few values (± SD)", "standard deviation"
    figures = [words.number(each.sd) if math.isfinite(each.sd) else "" for each in slices]
    if is_rate(y):
        layers = [Bars(each.box.x, each.box.centre, colour=each.colour) for each in slices]
        heading, what = "The rate overall, and at a few values", "rate"
        figures = [words.percent(each.mean) for each in slices]
    places = ["over all rows", *(f"at {name}" for name in names)]
    listed = [f"{figure} {place}" for figure, place in zip(figures, places, strict=True) if figure]
    x = Axis(x_name, categories=["all rows", *names])
    panel = Panel(x, y, layers, title=heading, same_y=True)
    return panel, f"Beside it, the {what} of {y.label} is {words.listing(listed)}."


def observed_rates(rows: Scatter) -> Points:
    """Of runs of neighbouring rows. The rows themselves would make two lines that show nothing."""
    runs = min(MOST_RUNS, max(len(rows.x) // FEWEST_IN_RUN, 2))
    distinct, run = np.unique(rows.x, return_inverse=True)
    if len(distinct) > FEW_VALUES:
        run = equal_runs(rows.x, runs)
    (sizes, x, _), (_, rates, _) = (_moments(run, each, rows.weights) for each in rows[:2])
    return Points(x[sizes > 0], rates[sizes > 0], label="observed, in runs of rows")


def _moments(codes: Codes, values: Floats, weights: Floats | None) -> tuple[Codes, Floats, Floats]:
    """Each code's rows, mean and standard deviation. That of a lone row is NaN."""
    sizes, origin = np.bincount(codes), values[0]
    unit = np.ptp(values) or 1.0
    scaled, each = (values - origin) / unit, 1.0 if weights is None else weights
    totals = np.bincount(codes, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.bincount(codes, each * scaled) / totals
        squares = np.bincount(codes, each * (scaled - means[codes]) ** 2)
        sds = np.sqrt(squares / (totals - 1 if weights is None else totals))
    return sizes, origin + unit * means, unit * sds


def _boxes(x: Floats, means: Floats, sds: Floats, outcome: Floats) -> Boxes:
    """One SD to each side of the mean, within the values that the outcome takes."""
    sds = np.nan_to_num(sds)
    return Boxes(x, means, *np.clip([means - sds, means + sds], outcome.min(), outcome.max()))


def _slice(
    n: int, values: Floats, weights: Floats | None, mean: float, sd: float, outcome: Floats
) -> Distribution:
    """The one at position `n`, where 0 is for all the rows."""
    x, means, sds = np.array([[n], [mean], [sd]])
    box = replace(_boxes(x, means, sds, outcome), colour=n or GREY)
    return Distribution(n, values, weights, mean, sd, box, colour=box.colour)


def _near(place: float, n: int, rows: Scatter, profile: Profile) -> Distribution:
    """The nearest rows, slid along the curve to `place` so that its slope adds no spread."""
    distance = np.abs(rows.x - place)
    last = max(1, int(len(distance) ** NEAREST_POWER)) - 1
    near = distance <= np.partition(distance, last)[last]
    mean, sd = (float(np.interp(place, profile.x, each)) for each in (profile.mean, profile.sd))
    values = rows.y[near]
    if not is_two_valued(rows.y):  # A yes or no stays what it is.
        values = values + (mean - np.interp(rows.x[near], profile.x, profile.mean))
    weights = None if rows.weights is None else rows.weights[near]
    return _slice(n, values, weights, mean, sd, rows.y)


def _usual_places(xs: Floats) -> list[float]:
    """A low, a middle and a high value, as round as their distance allows."""
    places = np.unique(np.quantile(xs, LOW_MIDDLE_HIGH, method="inverted_cdf"))
    if len(places) == 1:
        places = np.unique([xs.min(), xs.max()])
    if len(places) == 1:
        return [float(places[0])]
    decimals = -math.floor(math.log10(np.diff(places).min() / 1.5))
    rounded = [round(float(place), decimals) for place in places]
    return [r if xs.min() <= r <= xs.max() else p for r, p in zip(rounded, places, strict=True)]


def _usual_groups(shown: Codes, sizes: Codes) -> list[int]:
    """All of a few. Of more, a low, a middle and a high one among the larger."""
    if len(shown) < MOST_SLICES:
        return list(shown)
    large = shown[sizes[shown] >= max(np.median(sizes[shown]) / 2, min(2, sizes[shown].max()))]
    return list(dict.fromkeys(large[[int(part * len(large)) for part in LOW_MIDDLE_HIGH]]))


def _asked(at: Any) -> list[Any]:
    if len(asked := as_list(at)) > MOST_SLICES:
        raise VarshareError(f"{option('at')} has {len(asked)} values. Pass at most {MOST_SLICES}.")
    return asked


def _chosen_places(at: Any, x: Axis, xs: Floats) -> list[float]:
    places, ends = [], [float(xs.min()), float(xs.max())]
    for value in _asked(at):
        places.append(_seconds(value) if x.scale == "date" else _number(value))
        if not ends[0] <= places[-1] <= ends[1]:
            low, high = (_place_text(end, x, ends) for end in ends)
            raise VarshareError(
                f"{option('at')} is {value!r}, but {x.label} runs from {low} to {high}. "
                "Choose a value in that range."
            )
    return places


def _chosen_groups(at: Any, x_name: str, labels: Sequence[str], used: Codes) -> list[int]:
    names = [label_text(value) for value in _asked(at)]
    code_of = {labels[code]: code for code in used} if names else {}
    for name in names:
        if name not in code_of:
            known = words.listing([repr(label) for label in code_of])
            raise VarshareError(
                f"{option('at')} is {name!r}, which is no group of {x_name}. Choose from {known}."
            )
    return [code_of[name] for name in names]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _seconds(value: Any) -> float:
    try:
        return float((np.datetime64(value) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    except (TypeError, ValueError):
        return math.nan


def _place_text(place: float, x: Axis, among: Sequence[float]) -> str:
    """With enough digits to tell it from the others."""
    gap = min(np.diff(np.unique(among)), default=math.inf)
    if x.scale == "share":
        return words.percent(place)
    if x.scale == "date":
        moment = np.datetime64(round(place), "s")
        return str(np.datetime_as_string(moment, "D" if gap > 2e5 else "s")).replace("T", " ")
    digits = max(6, math.ceil(math.log10(abs(place) / gap + 1)) + 2)
    comma = "," if max(map(abs, among)) >= 1e4 else ""
    return f"{place:z{comma}.{max(digits, 10 * (abs(place) >= 1e6))}g}"
