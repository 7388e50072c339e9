"""Sum-to-zero contrasts for the terms of a design, and the error strata of repeated measures."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.models.margins import subsets

Term: TypeAlias = tuple[int, ...]
"""The places of a term's factors, in rising order. The intercept has none."""


def helmert(levels: int) -> Floats:
    """Levels by orthonormal contrasts."""
    before = np.arange(1.0, levels)
    level = np.arange(levels)[:, None]
    contrasts: Floats = ((level < before) - before * (level == before)) / np.sqrt(
        before * (before + 1)
    )
    return contrasts


def effect_columns(terms: Sequence[Term], levels: dict[int, Codes]) -> list[Floats]:
    """For each term, cells by contrasts. `levels` has each factor's level in every cell.

    A term takes the contrasts of any margin that no earlier term has, so a + a:b nests b in a.
    """
    contrasts = {j: helmert(codes.max() + 1)[codes] for j, codes in levels.items()}
    taken: set[Term] = {()}
    columns = []
    for term in terms:
        margins = [margin for margin in subsets(term) if margin not in taken]
        taken.update(margins)
        columns.append(
            np.hstack([reduce(_crossed, map(contrasts.__getitem__, m)) for m in margins])
        )
    return columns


def count_columns(terms: Sequence[Term], sizes: dict[int, int]) -> int:
    margins = {margin for term in terms for margin in subsets(term)}
    return sum(math.prod(sizes[j] - 1 for j in margin) for margin in margins)


def _crossed(first: Floats, second: Floats) -> Floats:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


class Strata(NamedTuple):
    """Orthonormal contrasts of a subject's cells. Each term within subjects has its own error."""

    terms: list[Term]
    """The first has no factors: it is the subject's mean."""
    contrasts: Floats
    """Contrasts by cells, in which the last factor changes fastest."""
    members: Floats
    """Strata by contrasts: 1 where the contrast belongs to the stratum."""

    @staticmethod
    def of(sizes: dict[int, int]) -> "Strata":
        """From the number of levels of each factor that varies within subjects."""
        terms, blocks = subsets(list(sizes)), []
        for term in terms:
            block = np.ones((1, 1))
            for j, size in sizes.items():
                own = helmert(size).T if j in term else np.full((1, size), size**-0.5)
                block = np.kron(block, own)
            blocks.append(block)
        members = np.repeat(np.eye(len(terms)), list(map(len, blocks)), axis=1)
        return Strata(terms, np.vstack(blocks), members)

    @property
    def dimensions(self) -> Floats:
        dimensions: Floats = self.members.sum(axis=1)
        return dimensions

    def own_blocks(self, products: Floats) -> Floats:
        """A matrix of the contrasts, without the entries that join two strata."""
        blocks: Floats = products * (self.members.T @ self.members)
        return blocks
