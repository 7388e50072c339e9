"""The value of each set of predictors, as far as the dictionary's columns in them can show it.

    value(S) = y′ P(S) f / n, less chance,

where P(S) projects on the columns that need only players in S, and f is the fitted mean. With y on
one side, shrinkage in f costs nothing on average. With f on the other, most of the noise is gone.
One Cholesky factor holds the nested projections of a whole order.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import permutations
from math import factorial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from varshare.arrays import Codes, Floats, Mask
from varshare.models.drivers.chance import by_stratum, null_gains
from varshare.models.drivers.control import luck
from varshare.models.drivers.dictionary import PAIR_DEPTH, Dictionary
from varshare.models.drivers.players import GIVEN
from varshare.models.shapley.orders import NEW_COLUMN, RIDGE, balanced_orders
from varshare.models.smoother.observations import Observations
from varshare.runtime.threads import Outcome, ordered_map
from varshare.summaries.totals import add_by_level

# Limits on the orders, and on their multiplications in all, for the values and for their influence.
FEWEST_ORDERS, MOST_ORDERS, ORDERS_WORK = 48, 240, 2e9
FEWEST_TRACED, TRACING_WORK = 8, 1e8
STEADYING, FIXED = 0.03, 0.9


class Gains(NamedTuple):
    """Variances, with an entry for each player."""

    shapley: Floats
    alone: Floats
    unique: Floats
    influence: Floats
    """Players by rows: each row's part in `shapley`, whose mean it need not have."""
    simulation_variance: Floats
    """Of `shapley`, from sampling the orders."""


class Projection:
    def __init__(
        self,
        dictionary: Dictionary,
        data: Observations,
        fitted: Floats,
        players: int,
        absorbed: Codes | None,
    ) -> None:
        """The columns are taken within the levels of `absorbed`, a large given category."""
        self.data, self.members, self.players = data, dictionary.members, players
        self.owners = dictionary.owners[1:]
        self.belongs = self.owners == np.arange(players)[:, None]
        """Players by the leading columns, which are the single curves."""
        self.absorbed, self.weight = absorbed, data.weight / data.size
        self.columns = self.centred(dictionary.columns(dictionary.features))
        self.sd = np.sqrt(np.square(self.columns) @ self.weight + NEW_COLUMN)
        self.columns /= self.sd[:, None]
        self.y, self.fitted = self.centred(np.array([data.y, fitted]))
        weighted = self.columns * np.sqrt(self.weight)
        self.gram = weighted @ weighted.T + 100 * RIDGE * np.eye(len(weighted))
        # Of the outcome in each error stratum and, last, of the fitted mean.
        targets = np.vstack([by_stratum(self.y, data), self.fitted]) * self.weight
        self.scores, self.total = self.columns @ targets.T, targets[:-1] @ self.fitted
        self.null_gains = null_gains(self.columns, data)
        self.factor = cholesky(self.gram, lower=True, check_finite=False), True

    def centred(self, values: Floats) -> Floats:
        codes = np.zeros(self.data.rows, np.int64) if self.absorbed is None else self.absorbed
        sizes = np.bincount(codes, self.weight) + 1e-300
        means = add_by_level(None, codes, len(sizes), values * self.weight).T / sizes
        return values - (means if self.absorbed is None else means[:, codes])

    def coefficients(self, targets: Floats) -> Floats:
        """For each row of `targets`, on the dictionary's columns as it gives them.

        They are shrunk, since those of nearly equal columns would be wild on rows that part them.
        """
        scores = self.columns @ (self.weight * targets).T
        factor = cho_factor(self.gram + STEADYING * np.eye(len(self.gram)), check_finite=False)
        return cho_solve(factor, scores, check_finite=False).T / self.sd  # type: ignore[no-any-return]

    @property
    def residual(self) -> Floats:
        """What all the columns leave of the outcome."""
        return self.y - cho_solve(self.factor, self.scores[:, :-1].sum(axis=1)) @ self.columns  # type: ignore[no-any-return]

    @property
    def residual_part(self) -> float:
        """The part of the rows' degrees of freedom that the columns leave, as in HC1 errors."""
        return max(1 - len(self.columns) / self.data.size, 0.1)

    def additive_curves(self) -> tuple[Floats, Floats]:
        """Players by rows: each one's curve, in the best sum of curves for the fitted mean. And
        what that sum leaves."""
        columns, mains = self.columns[: len(self.owners)], slice(len(self.owners))
        gram = self.gram[mains, mains] + STEADYING / 10 * np.eye(len(columns))
        coefficients = np.linalg.solve(gram, self.scores[mains, -1])
        return (coefficients * self.belongs) @ columns, self.fitted - coefficients @ columns

    def shrinkage(self, player: int) -> float:
        """How many times the outcome holds what the fit has in the columns without this player."""
        others = (self.members != player).all(axis=1)
        outcome, fitted = self.scores[:, :-1].sum(axis=1), self.scores[:, -1]
        of_outcome, of_fit = cho_solve(self.factor, np.array([outcome, fitted]).T)[others].T
        along = of_fit @ self.gram[np.ix_(others, others)]
        return float(along @ of_outcome / max(along @ of_fit, 1e-300))

    @cached_property
    def likeness(self) -> tuple[Floats, Mask]:
        """Players by players: the most that the second explains of any one curve of the first, and
        whether it all but fixes the first."""
        belongs, mains = self.belongs, slice(len(self.owners))
        explained = belongs @ np.square(self.gram[mains, mains])
        explained -= belongs.sum(axis=1, keepdims=True) / self.data.size
        most = np.array([explained[:, own].max(axis=1, initial=0.0) for own in belongs])
        leading = belongs & (belongs.cumsum(axis=1) <= PAIR_DEPTH)
        mean = leading @ explained.T / np.maximum(leading.sum(axis=1, keepdims=True), 1)
        return most, (mean > FIXED) | np.eye(self.players, dtype=bool)

    def _marginal_fits(self) -> Floats:
        """Covariances of each player's own fit to the fitted mean and, last, of that mean."""
        mains = slice(len(self.owners))
        loadings = self.scores[mains, -1] * self.belongs
        with_mean = loadings @ self.scores[mains, -1:]
        among = loadings @ self.gram[mains, mains] @ loadings.T
        return np.block([[among, with_mean], [with_mean.T, self.weight @ self.fitted**2]])

    def _nested(
        self, entries: Codes, steps: int, traces: bool = False
    ) -> tuple[Floats, Floats | None]:
        """The gain at each step, where column c enters at step `entries[c]`, or first at −1.

        If it `traces`, also each row's fall in squared error. Later columns never enter.
        """
        order = np.argsort(entries, kind="stable")[: np.count_nonzero(entries < steps)]
        ends = entries[order].searchsorted(np.arange(-1, steps), "right")
        factor = cholesky(self.gram.take(order, 0).take(order, 1), lower=True, check_finite=False)
        whitened = solve_triangular(factor, self.scores[order], lower=True, check_finite=False)
        is_new = factor.diagonal() ** 2 > NEW_COLUMN
        explained, chance = (
            np.insert(np.cumsum(each * is_new[:, None], axis=0), 0, 0, axis=0)[ends]
            for each in (whitened[:, :-1] * whitened[:, -1:], self.null_gains[order])
        )
        gains = -np.diff(_adjusted(self.total - explained, chance))
        if not traces:
            return gains, None
        leading = whitened[:, -1:] * (np.arange(len(order))[:, None] < ends)
        coefficients = np.zeros((len(self.columns), len(ends)))
        coefficients[order] = solve_triangular(
            factor, leading, trans=1, lower=True, check_finite=False
        )
        return gains, -np.diff(np.square(self.y - coefficients.T @ self.columns), axis=0)

    def _unique(self, is_dropped: Mask, inverse: Floats, left: Floats, chance: Floats) -> float:
        """What some columns add to all the others, from the inverse of the Gram matrix."""
        precisions, directions = np.linalg.eigh(inverse[np.ix_(is_dropped, is_dropped)])
        is_new = precisions < 1 / NEW_COLUMN
        along = directions[:, is_new].T @ (inverse[is_dropped] @ self.scores)
        fall = (along[:, -1] / precisions[is_new]) @ along[:, :-1]
        freed = is_new.sum() * self.null_gains[is_dropped].mean(axis=0) if is_dropped.any() else 0.0
        return float(_adjusted(left + fall, chance - freed) - _adjusted(left, chance))

    def unique_gains(self, sets: list[Mask]) -> Floats:
        inverse = cho_solve(self.factor, np.eye(len(self.gram)), check_finite=False)
        left = self.total - self.scores[:, -1] @ inverse @ self.scores[:, :-1]
        chance = (self.factor[0].diagonal() ** 2 > NEW_COLUMN) @ self.null_gains
        return np.array([self._unique(each, inverse, left, chance) for each in sets])

    def gains(self) -> Gains:
        shapley, alone, unique, variance = np.zeros((4, self.players))
        influence, size = np.zeros((self.players, self.data.rows)), len(self.gram)
        active = np.setdiff1d(self.members, [GIVEN])
        if not len(active):
            return Gains(shapley, alone, unique, influence, variance)
        orders = active[
            _orders(len(active), int(np.clip(ORDERS_WORK / size**3, FEWEST_ORDERS, MOST_ORDERS)))
        ]
        traced = max(2 * int(TRACING_WORK / (2 * self.columns.size * len(active))), FEWEST_TRACED)
        traced = min(traced, len(orders))

        def of_order(place: int) -> tuple[Floats, Floats | None]:
            ranks = np.full(self.players + 1, -1)
            ranks[orders[place]] = np.arange(len(active))
            return self._nested(ranks[self.members].max(axis=1), len(active), place < traced)

        by_order = np.zeros((len(orders), self.players))
        for place, (gains, falls) in enumerate(_mapped(of_order, len(orders), size)):
            by_order[place, orders[place]] = gains
            if falls is not None:
                influence[orders[place]] += falls / traced
        if len(orders) < factorial(len(active)):
            by_order -= luck(self._marginal_fits(), orders)
            # An order and its reverse make one draw.
            variance = (by_order[::2] + by_order[1::2]).var(axis=0) / (2 * len(orders))
        for player in active:
            entries = np.where(self.members == GIVEN, -1, self.members != player).max(axis=1)
            alone[player] = self._nested(entries, 1)[0][0]
        unique[active] = self.unique_gains([(self.members == each).any(axis=1) for each in active])
        return Gains(by_order.mean(axis=0), alone, unique, influence, variance)


def _adjusted(left: Floats, chance: Floats) -> Floats:
    """As in the adjusted R², and summed over the error strata, which are the last axis."""
    return np.sum(left / np.maximum(1 - chance, 0.1), axis=-1)  # type: ignore[no-any-return]


def _orders(players: int, most: int) -> Codes:
    """All orders, or a balanced sample. Each is followed by its reverse."""
    if players == 1:
        return np.zeros((1, 1), np.int64)
    if factorial(players) <= most:
        halves = np.array([each for each in permutations(range(players)) if each[0] < each[-1]])
        halves = np.random.default_rng(0).permutation(halves)
    else:
        rng, pairs = np.random.default_rng(0), min(players, most // 2)
        rounds = range(most // (2 * pairs))
        halves = np.vstack([balanced_orders(rng, players, pairs)[:pairs] for _ in rounds])
    return np.stack([halves, halves[:, ::-1]], axis=1).reshape(-1, players)


def _mapped(function: Callable[[int], Outcome], count: int, size: int) -> Iterator[Outcome]:
    """On threads, if each factorisation outweighs the handing over."""
    return ordered_map(function, range(count)) if size > 150 else map(function, range(count))
