"""Divide a sample's share between its players."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.shapley import orders, subsets
from varshare.models.shapley.balanced import as_if_random, lost_to_margins, lost_to_sets
from varshare.models.shapley.game import Game
from varshare.models.shapley.influence import PartEstimates, limits_of
from varshare.models.shapley.marginal import MarginalGains, marginal_gains
from varshare.models.shapley.null_fit import NullFit, measure_null_fit, misplaced_null_fit
from varshare.models.shapley.sample import GameSample
from varshare.runtime.seeds import seeded

# Each further player doubles the time. Past these limits, sampling is much the faster.
MOST_EXACT_PLAYERS, MOST_EXACT_WORK = 28, 1e11


class ShapleyValues(NamedTuple):
    """A figure for each player."""

    marginal: MarginalGains
    lmg: Floats
    raw: Floats
    limits: Floats | None
    """With one more row, for all the players together."""
    sampling_error: float
    given_share: float
    """The adjusted share of the given columns, which the `raw` values come on top of."""
    by_subject: bool
    """Whether the limits take subjects as the sampling units."""


def shapley_values(sample: GameSample, rng: Any, confidence_level: float | None) -> ShapleyValues:
    game = replace(sample.whole.after_first(), null_r_squared=sample.given.null_r_squared)
    found, simple = marginal_gains(game), sample.design.is_simple
    ranks, null = found.first.ranks, NullFit(game.null_gains, game.null_gains)
    if sample.measure is not None and not (simple and confidence_level is None):
        null = measure_null_fit(sample, game, found)
    if not simple:
        game = replace(game, null_gains=null.null_gains)
    # Wide players are cheapest first. The rest of the order keeps that of the columns from
    # having any effect on what is sampled.
    order = np.lexsort((-found.first.gains, -game.widths))
    randomised, by_subject = as_if_random(sample, game, found)
    values, error = _shapley(game, game, found, order, rng)
    plain = np.append(values[1], values[1].sum())
    if randomised is not game:
        values[1] = _shapley(game, randomised, found, order, rng)[0][1]
    given_share = sample.given.adjusted + float(game.unexplained[1] - randomised.unexplained[1])
    if sample.sets and not sample.holder:
        # The adjustment took the sets to fit the same part of every signal.
        of_rows = (sample.given.model_df - sample.sets.sets + 1) / (sample.n - 1)
        values[1] *= (1 - sample.given.null_r_squared) / (1 - of_rows)
        values[1] *= 1 + lost_to_sets(sample, found)
        given_share = sample.full.adjusted - values[1].sum()
    elif sample.sets:
        own, played = (_without_null_gain(each, sample.holder - 1) for each in (game, randomised))
        values[1] = _shapley(own, played, found, order, rng)[0][1]
        # The sets come first in half of the orders, and then leave 1 / (1 + lost) of a signal.
        lost = lost_to_sets(sample, found)
        values[1] *= 2 * (1 + lost) / (2 + lost)
        values[1, sample.holder - 1] += sample.full.adjusted - given_share - values[1].sum()
    balance = np.divide([*values[1], values[1].sum()], plain, np.ones(len(plain)), where=plain > 0)
    if sample.interactions:
        values[1] += lost_to_margins(sample, values[1], ranks * game.null_gains)
    if sample.design.clustered:
        placed = np.arange(len(ranks)) + 1 == (sample.holder if sample.sets else 0)
        values[1] += misplaced_null_fit(values[1], null, ranks * ~placed, sample.n)
    lmg, raw = _reconciled(sample, found, game.null_gains, values, given_share)
    if confidence_level is None:
        return ShapleyValues(found, lmg, raw, None, error, given_share, by_subject)

    each = np.array([raw, values[1], ranks, *null, null.null_gains - game.null_gains])
    together = [*each[:2].sum(axis=1), found.rank, *each[3:] @ ranks / max(ranks.sum(), 1)]
    estimates = PartEstimates._make(
        [*np.column_stack([each[:, order], together]), balance[np.append(order, -1)]]
    )
    limits = limits_of(sample, order, estimates, by_subject, seeded(rng), confidence_level)
    limits = limits[np.append(np.argsort(order), -1)] + np.array([-error, error])
    return ShapleyValues(found, lmg, raw, limits.clip(0, 1), error, given_share, by_subject)


def _without_null_gain(game: Game, player: int) -> Game:
    return replace(game, null_gains=game.null_gains * (np.arange(len(game.widths)) != player))


def _shapley(
    game: Game, played: Game, found: MarginalGains, order: Codes, rng: Any
) -> tuple[Floats, float]:
    """The values as fitted and adjusted, and their sampling error.

    `played` is the game itself, or one in which all its players together leave as much.
    """
    ordered, ranks = played.reordered(order), found.first.ranks
    null_r_squared = game.null_r_squared + game.null_gains @ ranks * found.rank / max(
        ranks.sum(), 1
    )
    left = max(game.matrix[-1, -1] - game.matrix[-1, :-1] @ found.fit, 0.0)
    total = played.unexplained - [left, left / (1 - null_r_squared)]
    if len(order) <= MOST_EXACT_PLAYERS and subsets.work(ordered.widths) <= MOST_EXACT_WORK:
        values, error = subsets.exact(ordered, total), 0.0
    else:
        values, error = orders.sampled(ordered, total, seeded(rng))
    return values[:, np.argsort(order)] * (ranks > 0), error


def _reconciled(
    sample: GameSample, found: MarginalGains, null_gains: Floats, values: Floats, given_share: float
) -> tuple[Floats, Floats]:
    """The values, made to add up to the shares of the whole fit, which is the more accurate."""
    (lmg, raw), given, full = values, sample.given, sample.full
    # The whole fit can use a difference between columns that is too fine for their correlations.
    # It takes all those columns to find it, so their players get equal parts.
    repeating = found.last.ranks < found.first.ranks
    finer = full.model_df - given.model_df > found.rank and repeating.any()
    lmg = np.maximum(lmg, 0.0)
    claims: Any = repeating * 1.0 if finer else lmg
    lmg = np.maximum(_adding_up(lmg, full.r_squared - given.r_squared, claims), 0.0)
    if not (sample.design.is_simple and finer):
        # One null gain for all a player's places misjudges what others' noise takes from real ones.
        claims = np.maximum(raw, 0.0) + null_gains * np.sqrt(found.first.ranks)
    return lmg, _adding_up(raw + (lmg - values[0]), full.adjusted - given_share, claims)


def _adding_up(values: Floats, total: float, claims: Floats) -> Floats:
    parts = claims / claims.sum() if claims.any() else 1 / len(claims)
    return values + (total - values.sum()) * parts  # type: ignore[no-any-return]
