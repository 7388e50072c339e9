"""A control variate for sampled orders: a game with one column for each player, solved exactly.

Among predictors that carry the same information, whichever comes first takes nearly all. The small
game has the same luck in the sampled orders, and there its error is known.
"""

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.shapley.game import Game
from varshare.models.shapley.orders import factors
from varshare.models.shapley.subsets import exact

# The exact values take a few milliseconds for this many, and twice as long for each further one.
MOST_CONTROLLED = 20
# Up to so many, they add too little to the time of `drivers` to be worth compiling for.
MOST_WALKED = 8


def luck(covariances: Floats, orders: Codes) -> Floats:
    """Orders by players: each gain in the small game, less that player's Shapley value in it.

    `covariances` are of each player's one column and, last, the fitted mean.
    """
    sd, found = np.sqrt(covariances.diagonal()), np.zeros((len(orders), len(covariances) - 1))
    strongest = np.argsort(-sd[:-1], kind="stable")[:MOST_CONTROLLED]
    leading = strongest[sd[strongest] > 1e-6 * sd[-1]]
    if len(leading) < 2:
        return found
    kept, size = np.append(leading, -1), len(leading)
    correlations = covariances[np.ix_(kept, kept)] / np.outer(sd[kept], sd[kept])
    game = Game(correlations, np.ones(size, np.int64), np.zeros(size))
    among = (orders[:, :, None] == leading).argmax(axis=1).argsort(axis=1)
    steps = np.vstack([factor[:, -1, :-1] ** 2 for *_, factor in factors(game, among)])
    gains = np.take_along_axis(steps, among.argsort(axis=1), axis=1)
    values = exact(game, np.full(2, gains.sum(axis=1).mean()), size <= MOST_WALKED)[0]
    found[:, leading] = (gains - values) * covariances[-1, -1]
    return found
