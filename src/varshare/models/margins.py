"""The margins of an interaction."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

Variable = TypeVar("Variable")


def subsets(variables: Sequence[Variable]) -> list[tuple[Variable, ...]]:
    """The intercept, the main effects, and the interactions by rising order."""
    return [term for order in range(len(variables) + 1) for term in combinations(variables, order)]
