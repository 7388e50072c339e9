"""Divides what the dictionary cannot show: higher interactions, edges and fine curves.

A predictor that is not yet known takes the value of another row, as in SAGE (Covert, Lundberg and
Lee, 2020). If a predictor that resembles it is known, that row is a neighbour in the known one.
This follows the dependence of pairs alone, so it is used only for this remainder.
Each row meets a model that lacked it, so what a model learned by heart earns nothing.
"""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.models.drivers.dictionary import Dictionary
from varshare.models.drivers.players import Players
from varshare.models.drivers.projection import Gains
from varshare.models.smoother.learning import FittedMean
from varshare.models.smoother.observations import FOLDS, Observations
from varshare.runtime.threads import ordered_map

# Each row is drawn up to this often, within a limit on the evaluations of the fit.
DRAWS_PER_ROW, MOST_EVALUATIONS, FEWEST_DRAWS, RELIANCE_ROWS = 4, 40_000, 1000, 400
STRIP_CELLS = 1 << 20
# A player's proxies are the few that explain most of it, and at least this part.
MOST_PROXIES, LEAST_LIKENESS = 2, 0.1


class Remainder(NamedTuple):
    """Each fold's model, less its projection on the dictionary if there is one."""

    data: Observations
    mean: FittedMean
    players: Players
    dictionary: Dictionary | None = None
    coefficients: Floats | None = None

    def at(self, sources: Codes, model: int) -> Floats:
        """`sources` is (sets, players and lastly the given, rows). The answer is sets by rows."""
        predictors, rows = self.data.predictors, sources.shape[2]
        width = len(predictors.numbers) + (len(self.dictionary.factors) if self.dictionary else 0)
        step, parts = max(STRIP_CELLS // (rows * max(width, 1)), 1), []
        for start in range(0, len(sources), step):
            strip = np.hstack(list(sources[start : start + step]))
            values = self.mean(self.players.mixed(predictors, strip), model)
            values = np.clip(values, self.data.y.min(), self.data.y.max())
            if self.dictionary and self.coefficients is not None:
                features, owners = self.dictionary.features, self.dictionary.owners
                mixed = np.take_along_axis(features, strip[owners], axis=1)
                values = values - self.coefficients[model] @ self.dictionary.columns(mixed)
            parts.append(values.reshape(-1, rows))
        return np.vstack(parts)


def reliance(remainder: Remainder, among: Codes) -> Floats:
    """Half the mean squared change when a player is replaced: Jansen's (1999) total effect."""
    data, size = remainder.data, remainder.players.size
    rows, found = np.arange(min(data.rows, RELIANCE_ROWS)), np.zeros(size)
    sets = np.append(-1, among)[:, None] != np.arange(size + 1)
    values = remainder.at(np.where(sets[:, :, None], rows, np.roll(rows, 1)), FOLDS)
    found[among] = np.square(values[1:] - values[0]) @ data.weight[rows] / data.weight[rows].sum()
    return found / 2


def remainder_gains(
    remainder: Remainder, residual: Floats, used: Mask, likeness: Floats, fixes: Mask
) -> Gains:
    """`residual` is what the dictionary leaves of the outcome. Players not `used` stay known.

    Where `fixes[j, k]`, player j is as good as known once k is.
    """
    proxies = _proxies(np.where(fixes, 0.0, likeness))
    active = np.union1d(np.flatnonzero(fixes[used].any(axis=0)), proxies[used[proxies[:, 0]], 1])
    proxies = proxies[np.isin(proxies, active).all(axis=1)]
    data, size, count = remainder.data, remainder.players.size, len(active)
    draws = min(DRAWS_PER_ROW * data.rows, max(MOST_EVALUATIONS // count, FEWEST_DRAWS)) // 2
    rng, drawn = np.random.default_rng(0), np.arange(draws) % data.rows
    donors = rng.choice(data.rows, draws, p=data.weight / data.size)
    ranks = rng.random((count, draws)).argsort(axis=0)
    turn, near = 1 + np.arange(draws) // data.rows, remainder.players.neighbours
    neighbours = {proxy: near(data.predictors, proxy, drawn, turn) for proxy in set(proxies[:, 1])}
    each_alone = np.eye(count, dtype=bool)[:, :, None]

    def of_fold(fold: int) -> tuple[Codes, Floats, Floats]:
        places = np.flatnonzero(data.fold[drawn] == fold)
        own, steps = ranks[:, places], np.arange(count + 1)[:, None, None]
        if not len(places):
            return places, np.zeros((3, count, 0)), np.zeros(0)
        # An order, its reverse, each player alone, and all but each.
        sets = [own < steps, own[None] >= count - steps[1:-1], each_alone, ~each_alone]
        is_known = np.ones((4 * count, size + 1, len(places)), bool)
        stated = np.vstack([np.broadcast_to(each, (len(each), *own.shape)) for each in sets])
        is_known[:, active] = stated
        for fixed, by in np.argwhere(fixes[np.ix_(active, active)] & ~each_alone[..., 0]):
            is_known[:, active[fixed]] |= stated[:, by]
        sources = np.where(is_known, drawn[places], donors[places])
        for player, proxy in proxies:
            is_led = is_known[:, proxy] & ~is_known[:, player]
            np.copyto(sources[:, player], neighbours[proxy][places], where=is_led)
        values = remainder.at(sources, fold)
        onward, back, alone, others = np.split(values, np.cumsum([len(s) for s in sets[:-1]]))
        back = np.vstack([onward[0], back, onward[-1]])
        changes = np.take_along_axis(np.diff(onward, axis=0), own, axis=0)
        changes += np.take_along_axis(np.diff(back, axis=0), count - 1 - own, axis=0)
        return places, np.array([changes / 2, alone - onward[0], onward[-1] - others]), onward[-1]

    changes, whole = np.zeros((3, count, draws)), np.zeros(draws)
    for places, part, at_own_values in ordered_map(of_fold, range(FOLDS)):
        changes[:, :, places], whole[places] = part, at_own_values
    weight = data.weight[drawn] / data.weight[drawn].sum()
    gains, influence = np.zeros((3, size)), np.zeros((size, data.rows))
    gains[:, active] = changes @ (weight * residual[drawn])
    # The fit follows the noise too, which doubles the noise's part in the influence.
    terms = changes[0] * (2 * residual[drawn] - (whole - weight @ whole))
    terms -= (terms @ weight)[:, None]
    scale = data.size / data.weight[drawn].sum()
    influence[active] = [scale * np.bincount(drawn, each, data.rows) for each in terms]
    return Gains(gains[0], gains[1], gains[2], influence, np.zeros(size))


def _proxies(likeness: Floats) -> Codes:
    """Rows of a player and a proxy of it. Each player's closest proxy comes last."""
    closest = likeness.argsort(axis=1)[:, -MOST_PROXIES:]
    players, places = np.nonzero(np.take_along_axis(likeness, closest, 1) > LEAST_LIKENESS)
    return np.column_stack([players, closest[players, places]])
