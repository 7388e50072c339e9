"""Tells copies of a row from rows that coincide because X and Y take few values."""

from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch

# Identical rows are taken for copies if chance could explain no more than this part of them.
BY_CHANCE = 0.1
# Values count as all different if this part of them is.
ALL_DIFFERENT = 0.9
# Among fewer different rows than this, ones that each recur this often are a tally.
FEW_ROWS, OFTEN = 20, 3


class Distinct(NamedTuple):
    first: Codes
    """The place of each different row, in rising order."""
    observations: Floats
    """The independent observations that each stands for."""
    mass: Floats


def distinct_rows(held: Batch, columns: list[Any]) -> Distinct:
    y, ones = held.column("y"), np.ones(held.rows)
    design = [held.weights, None if held.cluster is None else held.cluster.codes]
    x_keys = _hashed(columns, held.rows)
    keys = _hashed([x_keys, y, *(column for column in design if column is not None)], held.rows)
    if held.counts is None and np.diff(np.sort(keys)).all():
        return Distinct(np.arange(held.rows), ones, ones if held.mass is None else held.mass)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    times, mass = (
        np.bincount(which, each)[order].astype(float) for each in (held.counts, held.mass)
    )
    first = first[order]
    is_few = len(first) < FEW_ROWS
    if (is_few or not held.numbers.get("x")) and (np.median(times) >= OFTEN or len(first) < 3):
        return Distinct(first, times, mass)
    if _are_copies(y[first], x_keys[first], [column[first] for column in columns], times):
        return Distinct(first, np.ones(len(first)), mass)
    # A table of discrete rows that was stacked on itself shows in a common factor.
    return Distinct(first, times / (1 if is_few else np.gcd.reduce(times.astype(int))), mass)


def _hashed(columns: list[Any], rows: int) -> Any:
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        keys ^= (column + 0).view(np.uint64)  # Adding 0 makes −0.0 the same as 0.0.
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def _are_copies(y: Floats, x_keys: Any, columns: list[Any], times: Floats) -> bool:
    """All but `times` are of the different rows."""
    identical, everyone = times @ (times - 1), times.sum() * (times.sum() - 1)
    count = len(y)

    def alike(values: Any, repeats: Floats) -> float:
        """The ordered pairs of rows with the same value."""
        sizes = np.bincount(np.unique(values, return_inverse=True)[1], repeats)
        return float(sizes @ (sizes - 1))

    if len(np.unique(x_keys)) < ALL_DIFFERENT * count:
        return bool(alike(y, times) - identical < BY_CHANCE * identical)
    # X fixes Y. That is a relation without noise if X's columns would often coincide anyway.
    expected = everyone
    for column in columns:
        expected *= alike(column, np.ones(count)) / (count * (count - 1))
        if expected < BY_CHANCE * identical:
            differing_y = 1 - alike(y, times) / everyone
            return bool(alike(x_keys, times) - identical < BY_CHANCE * identical * differing_y)
    return False
