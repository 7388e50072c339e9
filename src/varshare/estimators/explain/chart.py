"""The chart of `explain`: the conditional mean and spread, and each predictor's effect."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch
from varshare.estimators.explain.measuring import Means
from varshare.estimators.explain.sample import ROLES, raw_numbers
from varshare.present.charts import Axis, Band, Chart, Layer, Line, Panel, Ranges, Rule, spread

if TYPE_CHECKING:
    from varshare.estimators.explain.result import ExplainResult

MOST_ROWS = 100_000
MOST_EFFECTS, MOST_COMPARED, MOST_LEVELS = 4, 24, 12
# An effect is the mean over this many rows, with the one predictor set to each of so many values.
EFFECT_ROWS, EFFECT_POINTS = 120, 60


def chart(result: "ExplainResult", at: Any) -> Chart:
    batch, means, profile = result._sample(), result._means, result.profile
    title, y = result._title(), result._axis(*result._names("y"))
    names = [name for role in ROLES if result._table.has(role) for name in result._names(role)]
    if len(names) == 1 and batch.groups.get("x"):
        codes, labels = batch.groups["x"][0].codes, result._table.labels("x")
        return spread.groups_chart(
            title, names[0], y, codes, labels, batch.column("y"), batch.mass, at
        )
    curve = spread.Profile(*map(np.array, (profile.x, profile.mean, profile.sd)))
    if profile.along is not None:
        x = raw_numbers(batch)[means.encoder.numeric[0]]
        rows = spread.Rows(x, batch.column("y"), batch.mass)
        return spread.curve_chart(title, result._axis(profile.along), y, rows, curve, at)
    batch = _thinned(batch, MOST_ROWS)
    rows = spread.Rows(_in_units(means, means.fitted(batch)[1]), batch.column("y"), batch.mass)
    effects = [] if means.guide else _effects(result, _thinned(batch, 2000), y)
    return spread.curve_chart(
        title, Axis(f"fitted {y.label}", y.scale), y, rows, curve, at, effects
    )


def _thinned(batch: Batch, most: int) -> Batch:
    return (
        batch
        if batch.rows <= most
        else batch.take(np.random.default_rng(0).permutation(batch.rows)[:most])
    )


def _in_units(means: Means, standardised: Floats) -> Floats:
    origin, size = means.encoder.outcome
    return origin[0] + size[0] * standardised  # type: ignore[no-any-return]


def _effects(result: "ExplainResult", batch: Batch, y: Axis) -> list[Panel]:
    """Partial dependence on the predictors that matter most, with its middle half over the rows."""
    means, encoder = result._means, result._means.encoder
    numbers, levels = encoder.x(batch)
    others = np.random.default_rng(0).permutation(batch.rows)[:EFFECT_ROWS]

    def effect(is_category: bool, place: int, values: np.ndarray) -> Floats:
        inputs: list[Any] = [np.tile(part[:, others], len(values)) for part in (numbers, levels)]
        inputs[is_category][place] = np.repeat(values, len(others))
        fitted = np.clip(means.full(means.axes.place(*inputs)), *means.full.bounds)
        return _in_units(means, fitted).reshape(len(values), -1)

    panels, mean = [], Rule(y=float(np.average(batch.column("y"), weights=batch.mass)))
    for place, name in enumerate(result._numeric_names[:MOST_COMPARED]):
        grid = np.unique(
            np.quantile(numbers[place], np.linspace(0.01, 0.99, EFFECT_POINTS), method="nearest")
        )
        x = encoder.scale.origin[place] + encoder.scale.size[place] * grid
        rising = np.argsort(x)
        fitted = effect(False, place, grid)[rising]
        layers: list[Layer] = [
            mean,
            Band(x[rising], *np.quantile(fitted, [0.25, 0.75], axis=1)),
            Line(x[rising], fitted.mean(axis=1)),
        ]
        panels.append(
            (_size(fitted), Panel(result._axis(name), y, layers, title=f"Effect of {name}"))
        )
    owners = [(role, j) for role in ROLES for j in range(len(batch.groups.get(role, ())))]
    for place, name in enumerate(result._category_names[:MOST_COMPARED]):
        shown = np.arange(min(encoder.levels[place].max() + 1, MOST_LEVELS))
        labels = result._table.labels(*owners[encoder.categorical[place]])
        fitted = effect(True, place, shown)
        rising = np.argsort(fitted.mean(axis=1))
        texts = [labels[np.argmax(encoder.levels[place] == level)] for level in rising]
        ranges = Ranges(
            shown * 1.0,
            fitted[rising].mean(axis=1),
            *np.quantile(fitted[rising], [0.25, 0.75], axis=1),
        )
        label = name if encoder.levels[place].max() < MOST_LEVELS else f"{name}, the largest groups"
        panels.append(
            (
                _size(fitted),
                Panel(Axis(label, categories=texts), y, [mean, ranges], title=f"Effect of {name}"),
            )
        )
    largest = sorted((each for each in panels if each[0] > 0), key=lambda each: -each[0])[
        :MOST_EFFECTS
    ]
    return [replace(panel, same_y=number % 2 == 1) for number, (_, panel) in enumerate(largest)]


def _size(fitted: Floats) -> float:
    """How far a row's fitted value moves with the predictor, interactions included."""
    return float(np.abs(fitted - fitted[len(fitted) // 2]).mean())
