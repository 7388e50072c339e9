"""Exact Shapley values, from the unexplained share of every subset of the players.

A depth-first walk decides on the first players, one Schur complement at a time. A kernel then fits
all subsets of the rest side by side, in a table that stays in cache.
"""

from collections.abc import Iterator
from functools import cache, partial
from math import comb

import numpy as np
from numpy.typing import NDArray

from varshare.arrays import Codes, Floats
from varshare.models.linear.rank import REDUNDANT
from varshare.models.shapley.game import Game
from varshare.runtime.compiled import summing_kernel
from varshare.runtime.progress import Progress
from varshare.runtime.threads import ordered_map

# A larger table means fewer Python steps, but leaves the cache. Wider ones are LAPACK's work.
MOST_CELLS, MOST_COLUMNS = 1 << 19, 96


def work(widths: Codes) -> float:
    """About how many multiplications `exact` takes, for the players in this order."""
    left = np.cumsum(widths[::-1])[::-1] + 1.0
    return float(2.0 ** np.arange(len(widths)) @ (left**3 - (left - widths) ** 3) / 6)


def exact(game: Game, total: Floats, walks_all: bool = False) -> Floats:
    """Each player's value as fitted (first row) and adjusted, given what all explain together.

    A player gains w(|S|)·[u(S) − u(S and it)] from each subset S of the others. Gathered by subset,
    that is a constant less Σ [w(|S| − 1) + w(|S|)]·u(S) over the subsets that hold the player.
    `walks_all` spares the kernels' compiling, at some 50 µs a subset.
    """
    players = walked = len(game.widths)
    if not walks_all:
        walked = next(k for k in range(players + 1) if _suits_kernel(game.widths[k:].tolist()))
    debits = np.zeros((2, players))
    with Progress("Apportioning") as progress:
        branches = ordered_map(partial(_debits, players), _branches(game, walked, []))
        for done, branch in enumerate(branches, 1):
            debits += branch
            progress.update(done / 2**walked)
    return (total + debits.sum(axis=1))[:, None] / players - debits  # type: ignore[no-any-return]


def _suits_kernel(widths: list[int]) -> bool:
    return sum(widths) < MOST_COLUMNS and _cells(widths) <= MOST_CELLS


def _cells(widths: list[int]) -> int:
    cells, left = 1 << len(widths), 1
    for player, width in reversed(list(enumerate(widths))):
        cells += (width * left + width * (width + 1) // 2) << player
        left += width
    return cells


def _branches(game: Game, depth: int, members: list[bool]) -> Iterator[tuple[Game, list[bool]]]:
    if len(members) == depth:
        yield game, members
    else:
        yield from _branches(game.without_first(), depth, [*members, False])
        yield from _branches(game.after_first(), depth, [*members, True])


@cache
def _subset_weights(players: int) -> Floats:
    gains = [1 / (players * comb(players - 1, size)) for size in range(players)]
    return np.add([0.0, *gains], [*gains, 0.0])


@cache
def _subset_sizes(players: int) -> Codes:
    return np.bitwise_count(np.arange(1 << players)).view(np.int8)


def _debits(players: int, branch: tuple[Game, list[bool]]) -> Floats:
    game, members = branch
    walked, rest = len(members), len(game.widths)
    if not rest:
        return np.outer(game.unexplained * _subset_weights(players)[sum(members)], members)
    table, (null_r_squared, scratch) = (
        np.empty(_cells(game.widths.tolist())),
        np.empty((2, 1 << rest)),
    )
    null_r_squared[0] = game.null_r_squared
    owners = np.repeat(np.arange(rest + 1), [*game.widths, 1])
    matrix, rows = np.array(game.matrix, order="C"), np.empty(len(owners), np.uint64)
    _fit_subsets(matrix, owners, game.null_gains, rows, table, null_r_squared, scratch)
    debits, weights = np.empty((2, players)), _subset_weights(players)[sum(members) :]
    left = table[-len(null_r_squared) :]
    _sum_subsets(left, null_r_squared, _subset_sizes(rest), weights, walked, debits)
    debits[:, :walked] = np.outer([left[0], null_r_squared[0]], members)
    return debits


@summing_kernel
def _fit_subsets(
    matrix: Floats,
    owners: Codes,
    null_gains: Floats,
    rows: NDArray[np.uint64],
    table: Floats,
    null_r_squared: Floats,
    inverse: Floats,
) -> None:
    """Leave each subset's unexplained share at the end of `table`, and fill in its null R².

    Each entry of the upper triangle has one lane per subset of the players before its row's owner.
    A player doubles the lanes in use: the new half has it in the regression.
    """
    size, u = len(matrix), np.uint64  # Unsigned places skip the test for negative ones.
    cell = 0
    for i in range(size):
        rows[i] = cell
        for j in range(i, size):
            table[cell] = matrix[i, j]
            cell += 1 << owners[i]
    for c in range(size - 1):
        lanes, opens = u(1 << owners[c]), c == 0 or owners[c - 1] != owners[c]
        pivot, null_gain = rows[c], null_gains[owners[c]]
        if opens:
            for lane in range(lanes):
                null_r_squared[lanes + lane] = null_r_squared[lane]
        for lane in range(lanes):
            kept = table[pivot + lane] > REDUNDANT
            inverse[lane] = 1 / table[pivot + lane] if kept else 0.0
            null_r_squared[lanes + lane] += null_gain if kept else 0.0
        for i in range(c + 1, size):
            later, left = owners[i] != owners[c], pivot + u(i - c) * lanes
            for j in range(i, size):
                old, right = rows[i] + u((j - i) << owners[i]), pivot + u(j - c) * lanes
                new = old + lanes if later else old
                if later and opens:
                    for lane in range(lanes):
                        fitted = table[left + lane] * table[right + lane] * inverse[lane]
                        table[new + lane] = table[old + lane] - fitted
                else:
                    for lane in range(lanes):
                        fitted = table[left + lane] * table[right + lane] * inverse[lane]
                        table[new + lane] -= fitted


@summing_kernel
def _sum_subsets(
    left: Floats, null_r_squared: Floats, sizes: Codes, weights: Floats, walked: int, debits: Floats
) -> None:
    """Sum the weighted shares over the subsets that hold each player, by folding in halves.

    The sums over all subsets end up first in `left` (as fitted) and in `null_r_squared` (adjusted).
    """
    for subset in range(len(left)):
        left[subset] *= weights[np.uint8(sizes[subset])]
    for subset in range(len(left)):
        null_r_squared[subset] = left[subset] / (1 - null_r_squared[subset])
    for player in range(debits.shape[1] - 1, walked - 1, -1):
        half, fitted, adjusted = np.uint64(1 << (player - walked)), 0.0, 0.0
        for subset in range(half):
            fitted += left[half + subset]
            adjusted += null_r_squared[half + subset]
            left[subset] += left[half + subset]
            null_r_squared[subset] += null_r_squared[half + subset]
        debits[0, player], debits[1, player] = fitted, adjusted
