"""The rows that `explain` learns from, in an order and units that owe nothing to the input's.

Whatever follows is deterministic, so the order of rows and columns, units and labels cannot move
the answer.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch, Groups
from varshare.estimators.explain.duplicates import distinct_rows

ROLES = ("given", "x")
# Learning from m of n rows leaves a bias near 1/m against a sampling error near 1/√n.
FEWEST_LEARNED, LEARNED_PER_ROOT, MOST_LEARNED = 7_000, 20, 16_000
MOST_LEARNED_CELLS = 8_000_000
# Standard deviations. Only a row outside the sample can lie further out.
FURTHEST = 1e30


def learning_rows(n: int, width: int) -> int:
    wanted = max(FEWEST_LEARNED, LEARNED_PER_ROOT * np.sqrt(n), 20 * width)
    return int(min(wanted, MOST_LEARNED))


class Scale(NamedTuple):
    """Centres each row of a matrix on its median, in standard deviations, in any units."""

    origin: Floats
    size: Floats

    @staticmethod
    def fit(values: Floats) -> "Scale":
        origin = 2 * np.median(values / 2, axis=1, keepdims=True)
        halves = values / 2 - origin / 2
        reach = np.abs(halves).max(axis=1, keepdims=True)
        spread = (halves / np.where(reach > 0, reach, 1)).std(axis=1, keepdims=True)
        return Scale(origin, np.where(reach > 0, 2 * spread * reach, 1.0))

    def __call__(self, values: Floats) -> Floats:
        standardised = np.subtract(values, self.origin, order="C")
        standardised /= self.size
        return rounded(np.clip(standardised, -FURTHEST, FURTHEST, out=standardised))


def rounded(values: Floats) -> Floats:
    """Without the last digits, in which one choice of units differs from another."""
    return values.astype(np.float32).astype(np.float64)


@dataclass(frozen=True)
class Encoder:
    """Turns any batch of the table into the learner's numbers and levels."""

    outcome: Scale
    numeric: Codes
    """The numeric columns that are used, by their place among those of `given` and then `x`."""
    scale: Scale
    categorical: Codes
    levels: list[Codes]
    """For each category that is used, the level of each code. The last entry is for new codes."""
    vocabularies: list[dict[Any, int]]
    """The codes of the columns that arrive as objects."""

    def y(self, batch: Batch) -> Floats:
        return self.outcome(batch.column("y")[None])[0]  # type: ignore[no-any-return]

    def x(self, batch: Batch) -> tuple[Floats, Codes]:
        codes = raw_codes(batch, self.vocabularies)
        pairs = zip(self.categorical, self.levels, strict=True)
        levels = [level[np.minimum(codes[place], len(level) - 1)] for place, level in pairs]
        numbers = self.scale(raw_numbers(batch)[self.numeric])
        return numbers, np.array(levels, np.int64).reshape(-1, batch.rows)


def raw_numbers(batch: Batch) -> Floats:
    parts = [batch.matrix(role).T for role in ROLES if role in batch.numbers]
    return parts[0] if len(parts) == 1 else np.vstack([np.empty((0, batch.rows)), *parts])


def raw_codes(batch: Batch, vocabularies: list[dict[Any, int]]) -> list[Codes]:
    codes = [column.codes for role in ROLES for column in batch.groups.get(role, ())]
    for known, cells in zip(vocabularies, batch.objects.get("x", ()), strict=True):
        codes.append(np.array([known.get(_key(cell), len(known)) for cell in cells], np.int64))
    return codes


def _key(cell: Any) -> Hashable:
    if isinstance(cell, np.ndarray):
        return cell.tobytes()
    return cell if isinstance(cell, str) else repr(cell)


@dataclass(frozen=True)
class Sample:
    batch: Batch
    """The rows to learn from. Each is one observation, and carries a weight but no count."""
    encoder: Encoder
    part: float
    """How much of the table these rows stand for."""
    copies: float
    """The rows of the table for each independent one."""

    @staticmethod
    def of(held: Batch, n: int, rng: np.random.Generator, is_hungry: bool) -> "Sample":
        """From some or all of a table of `n` rows. A hungry learner gets the most that any does."""
        vocabularies = [
            {key: code for code, key in enumerate(dict.fromkeys(map(_key, cells)))}
            for cells in held.objects.get("x", ())
        ]
        numbers, codes = raw_numbers(held), raw_codes(held, vocabularies)
        first, observations, mass = distinct_rows(held, [*numbers, *codes])
        if len(first) < held.rows:
            distinct = held.take(first)
            numbers, codes = numbers[:, first], [column[first] for column in codes]
        else:
            distinct = held
        encoder, signature = _encoder(distinct, numbers, codes, vocabularies)
        order = np.argsort(signature, kind="stable")
        total = observations.sum()
        width = len(numbers) + sum(map(len, encoder.levels)) // 3
        enough = MOST_LEARNED if is_hungry else learning_rows(round(total * n / held.n), width)
        wanted = min(enough, int(total), MOST_LEARNED_CELLS // max(min(len(numbers), 1000), 1))
        # Even steps along the sorted rows, so that the sample keeps the outcome's distribution.
        steps = (np.arange(wanted) + 0.5) * (total / wanted)
        chosen = order[observations[order].cumsum().searchsorted(steps)][rng.permutation(wanted)]
        batch = distinct.take(chosen)
        weights = (mass / observations)[chosen]
        kept = {role: blocks for role, blocks in batch.numbers.items() if role != "counts"}
        batch = replace(
            batch, numbers=kept | {"weights": [np.maximum(rounded(weights / weights.max()), 1e-30)]}
        )
        if batch.cluster is not None:
            codes_in_order = _by_first_row(batch.cluster.codes)
            batch.groups["cluster"] = [Groups(codes_in_order, int(codes_in_order.max()) + 1)]
        pairs = zip(encoder.categorical, encoder.levels, strict=True)
        encoder = replace(
            encoder, levels=[_without_gaps(level, codes[c][chosen]) for c, level in pairs]
        )
        return Sample(batch, encoder, wanted / total * held.n / n, held.n / total)


def _without_gaps(level: Codes, codes: Codes) -> Codes:
    """The level numbers, kept to those that these codes reach."""
    reached = np.bincount(level[codes], minlength=len(level)) > 0
    return np.where(reached, reached.cumsum() - 1, -1)[level]


def _by_first_row(codes: Codes) -> Codes:
    _, first, which = np.unique(codes, return_index=True, return_inverse=True)
    return first.argsort().argsort()[which]


def _encoder(
    batch: Batch, numbers: Floats, codes: list[Codes], vocabularies: list[dict[Any, int]]
) -> tuple[Encoder, Floats]:
    """Orders and signs the columns by their link with Y, and gives each row a key to sort by."""
    outcome, scale = Scale.fit(batch.column("y")[None]), Scale.fit(numbers)
    y, standardised = outcome(batch.column("y")[None])[0], scale(numbers)
    y = y - y.mean()
    if np.mean(y * y * y) < -1e-9:
        outcome, y = Scale(outcome.origin, -outcome.size), -y
    links = standardised @ y / len(y)
    numeric = np.argsort(-np.abs(links), kind="stable")
    numeric = numeric[np.count_nonzero(standardised, axis=1)[numeric] > 0]
    signs = np.where(links < -1e-9, -1.0, 1.0)[:, None]
    signature = y + 1e-3 * (links @ standardised + np.square(standardised).sum(axis=0) / 97)
    summaries = []
    for column in codes:
        sizes = np.bincount(column)
        summaries.append((sizes, np.bincount(column, signature) / np.maximum(sizes, 1)))
    strengths = np.array([sizes @ means**2 for sizes, means in summaries])
    categorical = [c for c in np.argsort(-strengths) if np.count_nonzero(summaries[c][0]) > 1]
    levels = []
    for place in categorical:
        sizes, means = summaries[place]
        level = np.lexsort([means, -sizes]).argsort()
        levels.append(np.append(np.where(sizes > 0, level, -1), -1))
        signature = signature + 1e-5 * (means + np.sqrt(sizes / len(y)))[codes[place]]
    scale = Scale(scale.origin[numeric], (scale.size * signs)[numeric])
    encoder = Encoder(
        outcome, numeric, scale, np.array(categorical, np.int64), levels, vocabularies
    )
    return encoder, signature
