"""The R² that each player would find in pure noise, with weights, clusters or unequal noise.

A column u fits the square of mean(u·e) of the noise e, so on average that mean's variance. The
noise that it meets ranges from the outcome, when it comes first, to what all the others leave.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.linear.rank import REDUNDANT
from varshare.models.shapley.game import Game, orthonormal_forms
from varshare.models.shapley.marginal import MarginalGains
from varshare.models.shapley.sample import GameSample

# What a player fits by chance belongs to the noise, and what it really explains does not. Its fit
# is faded to at most this many times the null R² of the whole model.
MOST_NULLS = 4.0
# Null gains are measured one by one, so their sum can pass what there is to fit.
MOST_OF_REST = 0.5


class NullFit(NamedTuple):
    """For one column of each player. Both are about 1/n for equal, independent rows."""

    null_gains: Floats
    mean_variance: Floats
    """The variance of the column's own mean, which tells how far it follows the clusters."""


def measure_null_fit(sample: GameSample, game: Game, ends: MarginalGains) -> NullFit:
    """`game` is that of the players after the given columns."""
    assert sample.measure is not None
    identity, ranks = np.eye(len(game.matrix)), ends.first.ranks
    own = np.vstack([orthonormal_forms(game.matrix[b, b]) @ identity[b] for b in game.blocks])
    null = max(sample.full.null_r_squared, sample.full.model_df / (sample.n - 1))
    noises = np.ones((2, len(ranks), len(identity)))
    noises[0, :, :-1], noises[1, :, :-1] = -ends.first.fits, -ends.fit
    for noise, end in zip(noises, (ends.first, ends.last), strict=True):
        after = np.vecdot(noise @ game.matrix, noise).clip(0)
        most = MOST_NULLS * null / (1 - null) * after
        noise[:, :-1] += (
            end.fits * np.sqrt(most / np.maximum(end.gains, most).clip(1e-100))[:, None]
        )
    covariances, owners = noises @ game.matrix, np.repeat(np.arange(len(ranks)), ranks)
    scores = partial(_scores, owners, np.vecdot(covariances[:, owners], own))
    after_given = sample.whole.residual_forms(0)[sample.whole.widths[0] :]
    sums = sample.measure(np.vstack([own, *noises]) @ after_given, scores, sample.by_sets)
    if sample.by_sets and len(own):  # A column's mean shows in the clusters, being 0 in each set.
        sums.covariance[: len(own)] = sample.measure(own @ after_given, np.array, False).covariance
    mean_variance, first, last = (
        np.bincount(owners, each, len(ranks)) / np.maximum(ranks, 1)
        for each in sums.covariance.reshape(3, -1)
    )
    # The means of e and of u·e were both taken out.
    null_gains = (first + last) * (sums.effective_n / (sums.effective_n - 1)) ** 2
    null_gains /= np.vecdot(covariances, noises).sum(axis=0).clip(REDUNDANT)
    rest = MOST_OF_REST * (1 - null) + max(null - sample.given.null_r_squared, 0.0)
    return NullFit(null_gains / max(float(null_gains @ ranks) / rest, 1.0), mean_variance)


def misplaced_null_fit(values: Floats, null: NullFit, ranks: Codes, n: int) -> Floats:
    """What to add to each value where rows are clustered. It adds up to 0.

    Half the time, another player comes first and fits some of a real gain by chance. The
    adjustment gives that back in proportion to the gains. But the null gain that is due to
    clusters is taken only from gains that follow the clusters too.
    """
    gains = np.maximum(values, 0.0)
    following = gains * null.mean_variance
    if not following.sum() > 0:
        return 0 * values
    taken = gains.sum() * np.maximum(null.null_gains - 1 / n, 0.0) @ ranks / 2
    return taken * (following / following.sum() - gains / gains.sum())  # type: ignore[no-any-return]


def _scores(owners: Codes, means: Floats, forms: Floats) -> Floats:
    own, noises = forms[: len(owners)], forms[len(owners) :].reshape(2, -1, forms.shape[1])
    return np.vstack([own, *(own * noises[:, owners] - means[:, :, None])])
