"""What apportioning needs of a sample, whether it came as rows or as correlations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats, Mask
from varshare.data.batch import Batch
from varshare.data.merging import merged
from varshare.inference.design import SamplingDesign
from varshare.inference.interval import Interval
from varshare.inference.share import ShareVariance, adjusted_share, share_interval
from varshare.inference.variance import MeanEstimates, estimate_means
from varshare.models.linear.balance import are_subjects
from varshare.models.linear.basis import Basis
from varshare.models.linear.coding import LinearForms
from varshare.models.linear.least_squares import Solution
from varshare.models.linear.matched_sets import MatchedSets, cluster_totals
from varshare.models.linear.rank import REDUNDANT
from varshare.models.linear.share import LinearShares, fit_outcomes
from varshare.models.shapley.game import Game, orthonormal_forms
from varshare.summaries.cross_products import Gram
from varshare.summaries.influence_sums import InfluenceSums
from varshare.summaries.scale import Scale
from varshare.summaries.totals import Fold

BASIS = Basis(("given", "x"))
# Forms are evaluated on this many cells at a time, which stay in cache.
PIECE_CELLS, FEWEST_PIECE_ROWS = 1 << 16, 128

Quantities = Callable[[Floats], Floats]
Interactions = Sequence[tuple[Sequence[int], Sequence[int]]]


class NestedFit(NamedTuple):
    r_squared: float = 0.0
    null_r_squared: float = 0.0
    model_df: int = 0

    @staticmethod
    def of(shares: LinearShares) -> "NestedFit":
        null = float(shares.null_r_squared[0])
        return NestedFit(float(shares.r_squared[0]), null, shares.model_df)

    @property
    def adjusted(self) -> float:
        return float(adjusted_share(self.r_squared, self.null_r_squared))


class GameSample(NamedTuple):
    whole: Game
    """The given columns are its first player, which may have none. Null gains are 1/(n − 1)."""
    n: int
    design: SamplingDesign
    given: NestedFit
    full: NestedFit
    """Of the given columns and the predictors."""
    interval: Interval | None
    """Of `full`."""
    unseen: tuple[float, float]
    """The unseen squares of that fit's noise and signal, as parts of each."""
    few_rows_carry: bool
    measure: Callable[[Floats, Quantities, bool], MeanEstimates] | None
    """One pass: linear forms of the game's columns on every row, made into quantities by the
    function, and their means and variances. The flag makes the subjects the sampling units. None
    where there are no rows."""
    subject: int | None = None
    """The player that holds a category of subjects, unless the design names its own units."""
    numbers: Codes = np.empty(0, np.int64)
    """The game's numeric columns."""
    interactions: Sequence[tuple[Codes, Codes]] = ()
    """The game's columns of each interaction, and those of the margins that were taken from it."""
    sets: MatchedSets | None = None
    """If they are the sampling units, they are the subjects of `measure`."""
    holder: int = 0
    """The player that has them."""
    by_cluster: Callable[[Floats], tuple[Floats, Floats]] | None = None
    """One pass: the `cluster_totals` of linear forms of the game's columns, as parts of a mean."""
    free_within_sets: float = 1.0
    """The part of the clusters' noise within the sets that the holder's other columns leave."""

    @property
    def by_sets(self) -> bool:
        return self.sets is not None and self.sets.are_units


class Players(NamedTuple):
    """The columns of `BASIS` as the user gave them: a category is one."""

    is_number: Sequence[bool]
    given: int
    """How many come first, in no player."""
    members: Sequence[Sequence[int]]
    """Each player's positions among the rest."""
    interactions: Interactions = ()
    """Each one's positions among all the columns, and those of its margins."""


def sample_of_correlations(
    matrix: Floats, players: Players, n: int, confidence_level: float | None
) -> GameSample:
    """The outcome is the matrix's last column."""

    def fitted(columns: int) -> NestedFit:
        effects = orthonormal_forms(matrix[:columns, :columns]) @ matrix[:columns, -1]
        return NestedFit(min(float(effects @ effects), 1.0), len(effects) / (n - 1), len(effects))

    blocks = [[players.given + member for member in each] for each in players.members]
    whole, _ = _game(matrix, [range(players.given), *blocks], n)
    given, full, interval = fitted(players.given), fitted(len(matrix) - 1), None
    if confidence_level is not None and full.null_r_squared < 1:
        variance = ShareVariance.normal(n, full.null_r_squared)
        interval = share_interval(full.adjusted, variance, confidence_level)
    return GameSample(whole, n, SamplingDesign(), given, full, interval, (0.0, 0.0), False, None)


def sample_of_rows(
    fold: Fold,
    solution: Solution,
    shares: LinearShares,
    players: Players,
    design: SamplingDesign,
    n: int,
) -> GameSample:
    """From the fit of all the columns of `BASIS`."""
    given = NestedFit()
    if players.given:
        given = NestedFit.of(fit_outcomes(fold, Basis(("given",)), design, None)[1])
    products = solution.products if solution.basis.preconditioner is None else fold(BASIS.add)
    gram = products.gram()

    # A column of zeros stands in for a category with one level.
    size = len(gram.xx) + 2
    matrix = np.zeros((size, size))
    matrix[:-2, :-2], matrix[-1, -1] = gram.xx, gram.yy[0]
    matrix[:-2, -1] = matrix[-1, :-2] = gram.xy[:, 0]
    floors = REDUNDANT * np.append(gram.sizes, [0.0, 0.0])
    unit = 1 / np.sqrt(np.where(matrix.diagonal() > floors, matrix.diagonal(), np.inf))
    blocks, interactions = _blocks(players, gram, empty=size - 2)
    matrix *= unit * unit[:, None]
    if interactions:
        apart = _apart_from_margins(matrix, interactions)
        matrix = apart @ matrix @ apart.T
    whole, columns = _game(matrix, blocks, n)
    in_game = [
        (np.flatnonzero(np.isin(columns, own)), np.flatnonzero(np.isin(columns, margins)))
        for own, margins in interactions
    ]
    numbers = np.flatnonzero((gram.coding.width <= columns) & (columns < size - 2))

    sets = MatchedSets.of(fold, [table[:, 0] for table in products.levels], design)
    widest, levels, holder = _widest(gram, blocks)
    subject = holder if design.independent_rows and are_subjects(levels, n) else None

    def of_rows(standard_forms: Floats) -> LinearForms:
        forms = np.zeros((size, len(standard_forms)))
        np.add.at(forms, columns, standard_forms.T)
        forms = apart.T @ forms if interactions else forms
        forms = np.delete(forms * unit[:, None], -2, axis=0).T * np.sqrt(products.weight)
        return LinearForms.of(forms, gram)

    def by_cluster(forms: Floats) -> tuple[Floats, Floats]:
        weights, totals = cluster_totals(fold, partial(_forms_at, of_rows(forms), products.scale))
        return weights / products.weight, totals / products.weight

    free = 1.0
    if sets:
        dummies = np.isin(columns, range(len(gram.xx))[gram.coding.blocks[widest]])
        if len(further := _beside(whole, holder, dummies)):
            chance = sets.chance.with_columns(*by_cluster(further), n)
            sets, free = sets._replace(chance=chance), (1 - chance.null) / (1 - sets.chance.null)

    def measure(forms: Floats, quantities: Quantities, by_subject: bool) -> MeanEstimates:
        add = partial(_add_quantities, of_rows(forms), products.scale, quantities)
        return estimate_means(fold(partial(_by_category, widest, add) if by_subject else add))

    interval = None if shares.limits is None else Interval(*shares.limits[0].tolist())
    full = NestedFit.of(shares) if shares.model_df > given.model_df else given
    unseen = (0.0, 0.0)
    if (variance := shares.variance) is not None and not variance.jump[0]:
        unseen = (np.ravel(variance.unseen_noise).item(), np.ravel(variance.unseen_signal).item())
    few = bool(shares.few_rows_carry)
    fits = whole, n, design, given, full, interval, unseen, few
    return GameSample(*fits, measure, subject, numbers, in_game, sets, holder, by_cluster, free)


def _apart_from_margins(matrix: Floats, interactions: Interactions) -> Floats:
    """Each column as a linear form: an interaction's less its regression on its margins."""
    forms = np.eye(len(matrix))
    for own, margins in interactions:
        orthonormal = orthonormal_forms(matrix[np.ix_(margins, margins)])
        forms[np.ix_(own, margins)] -= matrix[np.ix_(own, margins)] @ orthonormal.T @ orthonormal
    return forms


def _beside(game: Game, player: int, dummies: Mask) -> Floats:
    """Orthonormal forms of what the player's other columns add to these."""
    own = np.arange(len(game.matrix))[game.blocks[player]]
    others, margins = own[~dummies[own]].tolist(), own[dummies[own]].tolist()
    if not others:
        return np.empty((0, len(game.matrix)))
    forms = _apart_from_margins(game.matrix, [(others, margins)])[others]
    added: Floats = orthonormal_forms(forms @ game.matrix @ forms.T) @ forms
    return added


def _blocks(players: Players, gram: Gram, empty: int) -> tuple[list[list[int]], Interactions]:
    """The Gram matrix's given columns, and then each player's; and those of the interactions."""
    every = range(len(gram.xx))
    dummies, numbers = iter(gram.coding.blocks), iter(every[gram.coding.width :])
    own = [[next(numbers)] if number else every[next(dummies)] for number in players.is_number]
    given = [column for block in own[: players.given] for column in block]
    bundles = ([c for m in each for c in own[players.given + m]] for each in players.members)
    interactions = [
        ([c for m in its for c in own[m]], [c for m in margins for c in own[m]])
        for its, margins in players.interactions
    ]
    return [given, *(bundle or [empty] for bundle in bundles)], list(filter(all, interactions))


def _widest(gram: Gram, blocks: list[list[int]]) -> tuple[int, int, int]:
    """The category with the most levels, their number, and its player."""
    dummies = [range(len(gram.xx))[block] for block in gram.coding.blocks]
    if not any(dummies):
        return 0, 0, 0
    own = max(dummies, key=len)
    player = next(j for j, block in enumerate(blocks) if own[0] in block)
    return dummies.index(own), len(own) + 1, player


def _game(correlations: Floats, blocks: Sequence[Sequence[int]], n: int) -> tuple[Game, Codes]:
    """The game of these blocks of columns, and where its columns stand in the correlations."""
    columns = np.array([*(column for block in blocks for column in block), len(correlations) - 1])
    matrix, widths = correlations.take(columns, 0).take(columns, 1), list(map(len, blocks))
    return Game(matrix, np.array(widths), np.full(len(blocks), 1 / (n - 1))), columns


def _by_category(
    place: int,
    add: Callable[[InfluenceSums, Batch], InfluenceSums],
    sums: InfluenceSums,
    batch: Batch,
) -> InfluenceSums:
    return add(sums, batch.clustered_by(BASIS.categories(batch)[place]))


def _deviations(scale: Scale, batch: Batch) -> Floats:
    return scale.deviations([*BASIS.numbers(batch), *batch.numbers["y"]], batch.rows)


def _forms_at(forms: LinearForms, scale: Scale, batch: Batch) -> Floats:
    return forms.at(_deviations(scale, batch), BASIS.categories(batch))


def _add_quantities(
    forms: LinearForms, scale: Scale, quantities: Quantities, sums: InfluenceSums, batch: Batch
) -> InfluenceSums:
    values = _deviations(scale, batch)
    step = max(PIECE_CELLS // len(forms.numeric), FEWEST_PIECE_ROWS)
    for start in range(0, batch.rows, step):
        rows = slice(start, start + step)
        found = quantities(forms.at(values, BASIS.categories(batch), rows))
        sums = merged(sums, InfluenceSums.of(found, batch, rows, covariances=False))
    return sums
