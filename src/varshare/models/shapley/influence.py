"""Intervals for the parts, from each row's influence on them.

In one order, a player's gain is the mean of (residual before it)² − (residual after it)². So a
row's influence on the player's value is a quadratic form in the row, averaged over orders. About a
hundred orders fix that form well enough, and its largest eigenvectors stand for it.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from varshare.arrays import Codes, Floats
from varshare.inference.share import ShareVariance, share_limits
from varshare.models.shapley.game import Game, orthonormal_forms
from varshare.models.shapley.orders import balanced_orders, factors
from varshare.models.shapley.sample import GameSample

# More orders or eigenvectors would make the widths steadier, at the price of time and memory.
PAIRS, FEWEST_PAIRS, MOST_CELLS, MOST_WORK = 48, 3, 1 << 24, 3e11
EIGENVECTORS = 6
# Near 0 a sample says little on how a larger part would vary. It then takes after a part that no
# other player shares, which counts as much as a measured part of this many columns of noise.
PRIOR_COLUMNS = 2.0


class PartEstimates(NamedTuple):
    """For each player, and then for all of them together."""

    raw: Floats
    own: Floats
    """The same from the players' own null gains, before they were made to add up."""
    ranks: Floats
    null_gains: Floats
    mean_variance: Floats
    neglected: Floats
    """The part of each null gain that `raw` left out, by taking all rows' noise to be equal."""
    balance: Floats
    """The value over what it would be without the allowance for a balanced design."""


class InfluenceForms(NamedTuple):
    """For each player, and then for all of them together."""

    forms: Floats
    """Players by eigenvectors by columns. Each form has a variance of 1."""
    weights: Floats
    """The influence is Σ weight·(form² − 1)."""
    squares: Floats
    """Σ weight² over every eigenvector, kept or not."""
    gains: Floats
    """The mean gain in these orders."""
    noise: Floats
    """The mean unexplained share just after the gain."""
    margins: Floats
    """For an interaction, its margins' share. It can fit none of that, even by chance."""


def limits_of(
    sample: GameSample,
    order: Codes,
    found: PartEstimates,
    by_subject: bool,
    rng: np.random.Generator,
    level: float,
) -> Floats:
    """(low, high) for each player in `order`, and then for all of them together.

    `by_subject` makes the subjects the sampling units.
    """
    given_first = np.append(0, order + 1)
    places = np.argsort(sample.whole.columns(given_first[None])[0])
    interactions = [(places[own], places[margins]) for own, margins in sample.interactions]
    # Residuals have lost what was fitted.
    inflation = 1 / (1 - sample.full.null_r_squared)
    # The gains that include sampled subjects give that back, and its influence is measured too.
    with_subjects = by_subject * np.append(order + 1 == sample.subject, bool(sample.subject))
    returned = with_subjects * (inflation - 1)
    influences = influence(sample.whole.reordered(given_first), rng, interactions, returned)
    n, variances = float(sample.n), np.tile(2 * influences.squares / sample.n, (2, 1))
    if sample.measure is not None:
        forms = influences.forms.reshape(-1, len(places))[:, places]
        quantities = partial(_influences, influences.weights)
        sums = sample.measure(forms, quantities, by_subject or sample.by_sets)
        kept = np.vecdot(influences.weights, influences.weights)
        n = sums.effective_n
        variances[1] = (
            2
            * influences.squares
            * np.clip(found.mean_variance, 1 / (n * sums.cluster_size), 1 / n)
        )
        variances[0] = sums.covariance * influences.squares / np.where(kept, kept, 1.0)

    # Those gains need no more inflating, nor does a contrast that is balanced within subjects.
    variances[0] *= np.where(with_subjects, 1 / inflation, found.balance.clip(1 / inflation, 1.0))
    # One that matched sets have fitted in part was scaled up, and its error with it.
    scaled = found.balance.clip(1.0, 1 / (1 - sample.sets.chance.null) if sample.sets else 1.0)
    variances[0] *= scaled**2 / sample.free_within_sets
    share, noise = found.raw.clip(0, 1), influences.noise * np.sqrt(inflation)
    # Unlike a whole share, a part can be near 1 and still vary, which odds cannot express.
    highest = 1 - np.sqrt(variances.max(axis=0) * inflation).clip(1e-12, 0.5)
    rest = 1 - np.minimum(share, highest)
    column = found.null_gains * noise / rest * scaled / sample.free_within_sets
    # Normal rows give Var(odds) = 4·odds·(1 + odds)/n. The measured variance replaces the 1/n.
    measured, prior = variances * inflation / (4 * rest**3), PRIOR_COLUMNS * column
    odds = np.maximum(influences.gains, 0.0) / rest
    product, normal = (measured + prior * column) / np.maximum(odds + prior, 1e-100)
    null_mean = found.ranks * column
    null_variance = 2 * null_mean**2 / np.clip(found.ranks, 1, max(n - 1, 1)) * inflation
    # Small samples are blended with normal rows, whose `product` is taken as 1 / (n · size).
    size = 1 / (n * np.maximum(normal, 1e-100))
    # To a part, the other players' signal is as good as noise.
    (of_noise, of_signal), explained = sample.unseen, max(sample.full.adjusted, 0.0)
    others = (explained - share - influences.margins).clip(0)
    unseen = (of_noise * (1 - explained) + of_signal * others) / rest
    variance = ShareVariance(
        n, 4 * product, product, 0.0, null_mean, null_variance, 0.0, size, unseen, of_signal
    )
    # The two estimates differ in their null R². The interval holds for either.
    other = found.own - found.ranks * found.neglected * noise
    centres = np.minimum([found.raw, other], highest)
    both = np.hstack([share_limits(centre, variance, level) for centre in centres])
    return np.column_stack([both.min(axis=1), both.max(axis=1) + (share - highest).clip(0)])


def _influences(weights: Floats, forms: Floats) -> Floats:
    squares = np.square(forms, out=forms).reshape(*weights.shape, -1)
    return (weights[:, None] @ squares)[:, 0] - weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def influence(
    whole: Game,
    rng: np.random.Generator,
    interactions: Sequence[tuple[Codes, Codes]],
    returned: Floats,
) -> InfluenceForms:
    """The first player of `whole` comes first in every order.

    `returned` is the multiple of the whole fit's squared residual that each gain gives back.
    """
    orders = _orders(whole, rng)
    residuals, each = _residuals(whole, orders), np.arange(len(orders))
    players, last = len(whole.widths) - 1, residuals[0, -1]
    places = np.argsort(orders, axis=1).T[1:]
    steps = [*((place - 1, place) for place in places), (0, players)]
    kept = min(EIGENVECTORS, whole.root.shape[1])
    directions, weights = (
        np.zeros((len(steps), kept, whole.root.shape[1])),
        np.zeros((len(steps), kept)),
    )
    squares, gains, noise, margins = np.zeros((4, len(steps)))
    bases = [orthonormal_forms(whole.matrix[np.ix_(m, m)]) @ whole.root[m] for _, m in interactions]
    owned = {
        tuple(np.sort(own)): basis for (own, _), basis in zip(interactions, bases, strict=True)
    }
    blocks = [*(tuple(range(block.start, block.stop)) for block in whole.blocks[1:]), ()]
    for j, step in enumerate(steps):
        before, after = (residuals[each, place] for place in step)
        noise[j] = np.vdot(after, after) / len(orders)
        gains[j] = np.vdot(before, before) / len(orders) - noise[j] - returned[j] * (last @ last)
        if (basis := owned.get(blocks[j])) is not None:
            noise[j] -= np.square(after @ basis.T).sum() / len(orders)
            margins[j] = np.square(basis @ whole.root[-1]).sum()
        # The share divides by the outcome's variance, which has an influence of its own.
        signs = np.append(np.repeat([1, -1], len(orders)) / len(orders), [-returned[j], -gains[j]])
        rows = np.vstack([before, after, last, whole.root[-1]])
        if interactions:
            rows, signs = _with_margins(whole, rows, signs, bases, interactions)
        span, terms = np.linalg.qr(rows.T)
        sizes, vectors = np.linalg.eigh(terms * signs @ terms.T)
        largest = np.argsort(-np.abs(sizes))[:kept]
        squares[j], weights[j, : len(largest)] = sizes @ sizes, sizes[largest]
        directions[j, : len(largest)] = (span @ vectors[:, largest]).T
    forms = directions @ whole.whitening
    return InfluenceForms(forms, weights, squares, gains, noise, margins)


def _with_margins(
    whole: Game,
    rows: Floats,
    signs: Floats,
    bases: Sequence[Floats],
    interactions: Sequence[tuple[Codes, Codes]],
) -> tuple[Floats, Floats]:
    """More squares for Σ sign·row², since an interaction's regression on its margins is estimated.

    That adds to each squared residual −2·p·c, for its projection p on the margins and its component
    c in the interaction's columns. And −2·p·c = ½(p − c)² − ½(p + c)².
    """
    more, halves = [rows], [signs]
    for basis, (own, _) in zip(bases, interactions, strict=True):
        projected = (rows @ whole.whitening[:, own]).T * signs @ (rows @ basis.T) @ basis
        more += [projected - whole.root[own], projected + whole.root[own]]
        halves.append(np.repeat([0.5, -0.5], len(own)))
    return np.vstack(more), np.concatenate(halves)


def _orders(whole: Game, rng: np.random.Generator) -> Codes:
    players, size = len(whole.widths) - 1, len(whole.matrix)
    affordable = min(MOST_CELLS / (players * size), MOST_WORK / size**3) / 2
    pairs = max(int(min(max(PAIRS, players), affordable)), FEWEST_PAIRS)
    # One square and its reverse hold every order of up to three players.
    squares = max(pairs // players, 1) if players > 3 else 1
    orders = np.vstack([balanced_orders(rng, players, pairs) for _ in range(squares)])
    return np.column_stack([np.zeros(len(orders), np.int64), orders + 1])


def _residuals(whole: Game, all_orders: Codes) -> Floats:
    """Orders by places by orthonormal columns: the residual after the player in that place."""
    size = len(whole.matrix)
    residuals, row = np.empty((*all_orders.shape, whole.root.shape[1])), 0
    for orders, all_columns, stack in factors(whole, all_orders):
        ends = np.cumsum(whole.widths[orders], axis=1)
        unfitted = (np.arange(size) >= ends[:, :, None]) * stack[:, None, -1]
        for columns, factor, left in zip(all_columns, stack, unfitted, strict=True):
            forms = lapack.dtrtrs(factor.T, left.T)[0]
            residuals[row], row = forms.T @ whole.root[columns], row + 1
    return residuals
