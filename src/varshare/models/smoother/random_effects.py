"""Finds factors with too many levels for the regression, and the variance of their effects."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.smoother import constants
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.predictors import Crossing, Factor, Predictors, Scope
from varshare.models.smoother.regression.scans import intraclass_scores, score_as_log_bayes_factor

MOST_CROSSED, MOST_FOUND, MOST_SWEEPS = 5, 4, 30


class RandomEffect(NamedTuple):
    factor: Factor
    codes: Codes
    variance: float = 1.0
    """Relative to the noise's."""

    @staticmethod
    def of(crossing: Crossing, data: Observations) -> "RandomEffect":
        return RandomEffect(*Factor.fit(crossing, *data.predictors))

    def equivalent_df(self, weight: Floats) -> float:
        """The unpenalised levels that would leave the noise as uncertain as these do."""
        sizes = np.bincount(self.codes, weight)
        kept = sizes / (sizes + 1 / self.variance)
        return float(kept.sum() ** 2 / (kept @ kept))


def with_variances(
    effects: list[RandomEffect], data: Observations, residual: Floats
) -> tuple[list[RandomEffect], Floats]:
    """Backfitting with MacKay's updates, which ignores the leverage between factors.

    Also returns what the effects leave of `residual`.
    """
    weight, noise, residual = data.weight, np.inf, residual.copy()
    sizes = [np.bincount(effect.codes, weight) for effect in effects]
    levels = [np.zeros(len(each)) for each in sizes]
    for _ in range(MOST_SWEEPS if effects else 0):
        _sweep(effects, weight, sizes, levels, residual)
        df = [np.sum(n / (n + 1 / each.variance)) for each, n in zip(effects, sizes, strict=True)]
        spare = max(data.size - sum(df), data.size / 100)
        noise, before = max(float(weight @ residual**2 / spare), 1e-12), noise
        variances = np.clip(np.array([each @ each for each in levels]) / df / noise, 1e-9, 1e9)
        effects = [e._replace(variance=v) for e, v in zip(effects, variances.tolist(), strict=True)]
        if abs(noise - before) < 3e-4 * noise:
            break
    return effects, residual


def _sweep(
    effects: list[RandomEffect],
    weight: Floats,
    sizes: list[Any],
    levels: list[Floats],
    residual: Floats,
) -> None:
    """Fits each effect's `levels` anew to what the others leave, and keeps `residual` in step."""
    for effect, size, own in zip(effects, sizes, levels, strict=True):
        new = (np.bincount(effect.codes, weight * residual) + size * own) / (
            size + 1 / effect.variance
        )
        residual -= (new - own)[effect.codes]
        own[:] = new


def agreement(data: Observations, residual: Floats, codes: Codes) -> float:
    """A normal score for the residuals' agreeing within levels of an ordinary size.

    One outsized level, such as a heap at 0, says nothing of the many small ones. Yet a variance
    fitted to it would be credited to them all.
    """
    sizes, limit = np.bincount(codes), constants.WINSOR * np.sqrt(data.mean(residual**2))
    weight = data.weight * (sizes[codes] <= constants.OUTSIZED_LEVEL * data.rows / len(sizes))
    scores = np.clip(residual, -limit, limit)
    scores = weight * (scores - weight @ scores / weight.sum())
    return float(intraclass_scores(scores[None], codes)[0])


def further_effects(
    discrete: list[Crossing], data: Observations, residual: Floats, known: Scope
) -> list[RandomEffect]:
    """The crossings of `discrete` columns within whose cells the residuals clearly agree.

    Each that is found is crossed with the other columns in turn, as a day may be with a place.
    Those of the `known` predictors alone have been tried.
    """
    few = discrete[:MOST_CROSSED]
    crossings = {*discrete, *(a.times(b) for a, b in combinations(few, 2))}
    crossings.add(Crossing(tuple(sorted(c for each in discrete for c in each.categories))))
    effects: list[RandomEffect] = []
    hopeful: list[RandomEffect] = []
    left, tried = residual, {Crossing(), *(each for each in discrete if each.categories)}
    for _ in range(MOST_FOUND):
        scored = []
        new = [
            each
            for each in sorted(crossings - tried)
            if not known.holds(each.axes, each.categories)
        ]
        for effect in (*hopeful, *(RandomEffect.of(each, data) for each in new)):
            if (size := effect.factor.size) <= data.rows / 2:
                score = agreement(data, left, effect.codes)
                correlation = score * np.sqrt(2 * size) / (data.rows - size)
                if score > constants.SURE_SCORE and correlation > constants.LEAST_CORRELATION:
                    scored.append((score_as_log_bayes_factor(score, size), effect))
        if not scored:
            break
        best, *hopeful = (effect for _, effect in sorted(scored, key=lambda pair: -pair[0]))
        effects, left = with_variances([*effects, best._replace(variance=0.1)], data, residual)
        tried |= crossings
        crossings = {best.factor.crossing.times(each) for each in few}
    return effects


@dataclass(frozen=True)
class LevelEffects:
    """Random effects, fitted by each model of a cross-fit."""

    parts: list[tuple[Factor, Floats]]
    """A row per model: each level's effect, and lastly 0 for a level that was not seen."""

    def __call__(self, predictors: Predictors, start: Floats, model: int) -> Floats:
        return start + sum(
            levels[model, factor.codes(*predictors)] for factor, levels in self.parts
        )


def backfitted(
    effects: list[RandomEffect], data: Observations, start: Floats
) -> tuple[LevelEffects, Floats]:
    """The effects on what the cross-fit `start` leaves, and the cross-fit that they make of it."""
    residuals = data.y - start
    parts = [np.zeros((len(start), effect.factor.size + 1)) for effect in effects]
    for model, weight in enumerate(data.training_weights()):
        sizes = [np.bincount(effect.codes, weight) for effect in effects]
        for _ in effects:
            _sweep(effects, weight, sizes, [each[model, :-1] for each in parts], residuals[model])
    factors = [effect.factor for effect in effects]
    return LevelEffects(list(zip(factors, parts, strict=True))), data.y - residuals
