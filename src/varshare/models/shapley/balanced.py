"""The game that a balanced design would have been, had its rows been drawn at random.

A player gets a made-up column for each signal that is balanced within it. That column fits the part
of the signal which chance would have let the player fit, and none of the noise. The adjustment for
chance then holds for every subset, and the fit of all the players is unchanged.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.models.linear.balance import counted_between, is_balanced, shortfalls
from varshare.models.linear.matched_sets import between_clusters
from varshare.models.linear.rank import REDUNDANT, whitening
from varshare.models.shapley.game import Game, orthonormal_forms
from varshare.models.shapley.marginal import MarginalGains
from varshare.models.shapley.sample import GameSample


class AsIfRandom(NamedTuple):
    game: Game
    """The same object where nothing is balanced."""
    by_subject: bool
    """Whether the rows were drawn by subject: subjects are given, or hold a balanced predictor."""


class _ChanceColumns(NamedTuple):
    """Each is a form of a game's columns, plus noise of its own up to a variance of 1."""

    player: int
    rank: int
    forms: Floats


def as_if_random(sample: GameSample, game: Game, found: MarginalGains) -> AsIfRandom:
    """`game` is that of the players after the given columns."""
    whole, subject, ranks = sample.whole, sample.subject, found.first.ranks
    if sample.given.model_df < 2 and ranks.max() < 2 and not sample.interactions:
        return AsIfRandom(game, False)
    given, owners = whole.widths[0], np.repeat(np.arange(len(ranks)), game.widths)
    signals = _signals(whole, found)
    counted, ones = _counted_between(sample), np.ones(len(whole.matrix))
    noise = (1 - sample.full.adjusted) / (sample.n - 1)

    null, fitted = sample.given.null_r_squared, fitted_by_chance(sample)
    own = counted if subject == 0 else ones
    unfitted, holder = signals * ~fitted[0], sample.holder if sample.sets else None
    if holder != 0 and (of_given := _chance_columns(whole, 0, null, unfitted, noise, own)):
        game = replace(game, matrix=_extended(whole, [of_given]).after_first().matrix)
    # Under clusters, the null gain beyond that of independent rows is placed by its own rule.
    null_gains = whole.null_gains[1:] if sample.design.clustered else game.null_gains
    nulls, added = ranks * null_gains / (1 - null), []
    # An interaction was made to fit none of its margins, however few the columns of either.
    fewest = np.full(len(ranks), 2)
    for joined in map(np.concatenate, sample.interactions):
        fewest[owners[joined[joined >= given] - given]] = 1
    for player in (each for each in np.flatnonzero(ranks >= fewest).tolist() if each + 1 != holder):
        own = (counted if subject == player + 1 else ones)[given:]
        others = (signals * ~fitted[player + 1])[:, given:]
        columns = _chance_columns(game, player, nulls[player], others, noise, own, fewest[player])
        added += [] if columns is None else [columns]
    within = [0, *(columns.player + 1 for columns in added)]
    return AsIfRandom(_extended(game, added) if added else game, subject in within)


def lost_to_sets(sample: GameSample, found: MarginalGains) -> Floats:
    """The part of what the sets leave of each player's signal that they also took by chance."""
    assert sample.sets is not None
    assert sample.by_cluster is not None
    whole, signals = sample.whole, _signals(sample.whole, found)
    if sample.holder:
        signals = signals @ whole.residual_forms(0)
    residuals = signals @ whole.residual_forms(sample.holder)
    left = residuals @ whole.matrix @ residuals.T
    explained = signals @ whole.matrix @ signals.T - left
    between = between_clusters(*sample.by_cluster(residuals))
    lost = sample.sets.chance.lost(left, between, explained).diagonal()
    parts: Floats = lost / left.diagonal().clip(REDUNDANT)
    return parts


def _signals(whole: Game, found: MarginalGains) -> Floats:
    """Each player's part of the whole fit, as a form of the whole game's columns."""
    owners = np.repeat(np.arange(len(whole.widths) - 1), whole.widths[1:])
    signals = np.zeros((len(whole.widths) - 1, len(whole.matrix)))
    signals[owners, whole.widths[0] + np.arange(len(owners))] = found.fit
    return signals


def fitted_by_chance(sample: GameSample) -> Mask:
    """The whole game's players by its columns: those of each interaction that it is a margin of.

    They only look balanced, since what the margin fitted of them by chance was taken out. But a
    design that balances the other margins within this one balances the interaction too.
    """
    whole = sample.whole
    owners = np.repeat(np.arange(len(whole.widths)), whole.widths)
    found = np.zeros((len(whole.widths), len(whole.matrix)), bool)
    for own, margins in sample.interactions:
        for player in set(owners[margins].tolist()) - set(owners[own].tolist()):
            block, others = whole.blocks[player], margins[owners[margins] != player]
            fitted = orthonormal_forms(whole.matrix[block, block]) @ whole.matrix[block, others]
            if len(fitted):
                explained, null = np.vecdot(fitted.T, fitted.T), len(fitted) / (sample.n - 1)
                left = whole.matrix.diagonal()[others] - explained
                balanced = is_balanced(left, explained, null, len(fitted))
                found[player, own] = not (len(others) and balanced.all())
    return found


def lost_to_margins(sample: GameSample, values: Floats, null_r_squared: Floats) -> Floats:
    """What to add to each player's value, from its null R². It adds up to 0.

    An interaction lacks the part of its own signal that a margin fitted by chance. That shows in
    the half of the orders where it comes before the margin, which then gains it instead.
    """
    whole, fitted = sample.whole, fitted_by_chance(sample)[1:]
    is_margin = np.array([fitted[:, block].all(axis=1) for block in whole.blocks[1:]])
    lost = is_margin * np.outer(np.maximum(values, 0.0), null_r_squared) / 2
    return lost.sum(axis=1) - lost.sum(axis=0)  # type: ignore[no-any-return]


def _counted_between(sample: GameSample) -> Floats:
    """`counted_between` for each column of the whole game."""
    whole, subject = sample.whole, sample.subject
    counted = np.ones(len(whole.matrix))
    numbers = sample.numbers[sample.numbers >= whole.widths[0]]
    if subject is None or sample.measure is None or not len(numbers):
        return counted
    sums = sample.measure(whole.residual_forms(subject)[numbers], np.square, True)
    within = sums.means.clip(REDUNDANT)
    scatter = np.where(within > REDUNDANT, sums.effective_n * sums.covariance / within**2, np.inf)
    null = whole.widths[subject] / (sample.n - 1)
    counted[numbers] = counted_between(1 - within, scatter, min(null, 0.99), sums.cluster_size)
    return counted


def _chance_columns(
    game: Game,
    player: int,
    null: float,
    signals: Floats,
    noise: float,
    counted: Floats,
    fewest: int = 2,
) -> _ChanceColumns | None:
    """`signals` are the players' fits, and `noise` is what one column fits of pure noise."""
    matrix, block = game.matrix, game.blocks[player]
    if game.widths[player] < fewest or not 0 < null < 1:
        return None
    fitted = orthonormal_forms(matrix[block, block]) @ matrix[block]
    explained = np.vecdot(fitted.T, fitted.T)
    left, rank = matrix.diagonal() - explained, len(fitted)
    others = signals.any(axis=0) & (left > REDUNDANT)
    columns = np.flatnonzero(others & is_balanced(left, explained * counted, null, rank))
    if rank < fewest or not len(columns):
        return None

    within = matrix[columns] - fitted[:, columns].T @ fitted
    # The balanced columns may be thousands. Only the signals' parts in them matter.
    orthonormal = orthonormal_forms(within[:, columns])
    parts = signals @ within.T @ orthonormal.T
    span = whitening(parts @ parts.T) @ parts @ orthonormal
    means = (fitted * np.sqrt(counted))[:, columns] @ span.T
    directions, lacking = shortfalls(np.eye(len(span)), means.T @ means, null)
    # Their fit holds noise too, of which the adjustment already expects all.
    gain = np.square(orthonormal @ within[:, -1]).sum()
    if not len(lacking) or gain <= len(orthonormal) * noise:
        return _ChanceColumns(player, rank, np.empty((0, len(matrix))))
    lacking *= 1 - len(orthonormal) * noise / gain
    forms = np.sqrt(lacking)[:, None] * directions @ span @ game.residual_forms(player)[columns]
    return _ChanceColumns(player, rank, forms)


def _extended(game: Game, added: list[_ChanceColumns]) -> Game:
    forms = np.vstack([columns.forms for columns in added])
    across = forms @ game.matrix
    among = across @ forms.T
    np.fill_diagonal(among, 1.0)
    widths, null_gains = game.widths.copy(), game.null_gains.copy()
    owners = [np.repeat(np.arange(len(widths) + 1), [*widths, 1])]
    for player, rank, own in added:
        # The player's null R² stays the same, spread over more columns.
        widths[player] += len(own)
        null_gains[player] *= rank / (rank + len(own))
        owners.append(np.full(len(own), player))
    order = np.argsort(np.concatenate(owners), kind="stable")
    matrix = np.block([[game.matrix, across.T], [across, among]])[np.ix_(order, order)]
    return Game(matrix, widths, null_gains, game.null_r_squared)
