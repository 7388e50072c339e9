"""From Shapley effects to the named parts of an answer."""

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import compress

import numpy as np

from varshare.data.table import Table
from varshare.inference.interval import Interval, clip
from varshare.models.drivers.effects import Effects, adding_up
from varshare.models.drivers.players import Players
from varshare.models.drivers.shapes import shape_of
from varshare.models.smoother.estimate import Estimate
from varshare.models.smoother.sample.drawing import Sample
from varshare.models.smoother.traces import Trace
from varshare.notes import serious
from varshare.results.drivers.directions import direction
from varshare.results.drivers.result import Driver, DriversResult, Interaction
from varshare.results.explain.chart import MOST_SHAPES
from varshare.results.explain.result import ExplainResult

METHOD = (
    " The share was divided among the predictors by their Shapley effects. Curves of one or two "
    "predictors were projected on each subset, and the rest was divided by substituting values "
    "from other rows. The parts' intervals rest on their influence functions."
)
NO_PATTERN = "shows no clear pattern"
NO_SIMPLE_PATTERN = "has no simple pattern of its own"
WITH_OTHERS = "acts mainly together with others"
COMPUTED = (
    "So little is left that {} may be computed from some of the predictors, or they from it. If "
    "so, leave those out to see what drives it."
)
NEXT_TO_NOTHING = 0.001
# A predictor stands in if its own effect is under this part of its share, and if another explains
# at least that much of it. Likewise, it has a direction only if its curve holds that much.
SLIGHT = 0.1
# An interaction is strong from this part of the whole share, and of the variance.
STRONG, LEAST_STRONG = 0.05, 0.01


def drivers_result(
    table: Table,
    whole: ExplainResult,
    sample: Sample,
    found: Estimate,
    players: Players,
    effects: Effects,
    names: Sequence[str],
) -> DriversResult:
    """`names` has one for each player."""
    whole = replace(whole, method=whole.method + METHOD)
    suspects, columns = sample.suspects, sample.columns.names
    parts, traces = _parts(table, sample, found, players, effects, names, whole)
    shared = {each.name: getattr(whole, each.name) for each in fields(whole)}
    leading = [trace.column for trace in traces]
    if len(parts) > 1 and whole.unexplained < NEXT_TO_NOTHING and whole.share > NEXT_TO_NOTHING:
        shared["notes"] = (serious(COMPUTED.format(table.names("y")[0])), *whole.notes)
    shared["_drawing"] = replace(shared["_drawing"], leading=leading, traces=traces)
    return DriversResult(
        **shared,
        parts=parts,
        interactions=_strong_interactions(effects, names, whole.share),
        set_aside={
            **dict.fromkeys(compress(columns, suspects.identifiers), "an identifier"),
            **dict.fromkeys(compress(columns, suspects.constant), "a constant"),
            **sample.columns.set_aside,
        },
    )


def _parts(
    table: Table,
    sample: Sample,
    found: Estimate,
    players: Players,
    effects: Effects,
    names: Sequence[str],
    whole: ExplainResult,
) -> tuple[dict[str, Driver], list[Trace]]:
    """With the shapes of the first few that have a direction."""
    traced = effects.shapley.sum()
    # As in a least-squares adjustment, the least certain parts take up most of the difference.
    raws = effects.shapley + adding_up(effects.variance, found.raw - traced)
    shares = adding_up(raws, clip(found.raw))
    factor = found.raw / traced if min(found.raw, traced) > 0 else 0.0
    level = whole.confidence_level
    limits = None if level is None else effects.limits(shares, level, whole.interval)
    columns = sample.encoder.reader(sample.batch.take(np.arange(effects.curves.shape[1])))
    parts, traces = {}, list[Trace]()
    for player in np.argsort(-shares, kind="stable").tolist():
        interval = None if limits is None else Interval(*limits[player].tolist())
        share, text, stands_in_for = float(shares[player]), NO_PATTERN, None
        is_clear = share > effects.null_scale[player] and (interval is None or interval.low > 0)
        rivals = effects.likeness[player] * (effects.reliance > effects.reliance[player])
        if is_clear and effects.reliance[player] < SLIGHT * share and rivals.max() > SLIGHT:
            stands_in_for = names[int(rivals.argmax())]
            among = "" if rivals.max() > 1 / 2 else "others, such as "
            text = f"mostly stands in for {among}{stands_in_for}"
        elif is_clear and effects.curves[player].var() < SLIGHT * share * found.total:
            text = WITH_OTHERS if factor * effects.alone[player] < share / 2 else NO_SIMPLE_PATTERN
        elif is_clear:
            shapes = (
                shape_of(sample, effects, player, columns, column)
                for column in np.flatnonzero(players.columns(sample, player)).tolist()
            )
            shape = max(shapes, key=lambda each: each.variance)
            text = direction(table, sample, shape)
            traces.append(shape.trace)
        parts[names[player]] = Driver(
            share=share,
            raw=float(raws[player]),
            interval=interval,
            alone=min(clip(float(factor * effects.alone[player])), clip(found.raw)),
            unique=min(clip(float(factor * effects.unique[player])), clip(found.raw)),
            direction=text,
            stands_in_for=stands_in_for,
        )
    return parts, traces[:MOST_SHAPES]


def _strong_interactions(
    effects: Effects, names: Sequence[str], share: float
) -> tuple[Interaction, ...]:
    found = [
        Interaction(names[first], names[second], min(gain, share))
        for (first, second), gain in effects.interactions.items()
        if gain > max(STRONG * share, LEAST_STRONG, 4 * effects.null_scale[[first, second]].max())
    ]
    return tuple(sorted(found, key=lambda each: -each.share)) if share else ()
