"""A vector that a function leaves as it is, by Anderson's acceleration."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from varshare.arrays import Floats

MOST_STEPS, REMEMBERED = 30, 5

Beside = TypeVar("Beside")


class Unsettled(Exception):
    """An iteration has not come to rest."""


def fixed_point(
    function: Callable[[Floats], tuple[Floats, Beside]], start: Floats, tolerance: Floats
) -> tuple[Floats, Beside]:
    """The function's last results. `tolerance` has an entry for each of the vector's."""
    guess, images, gaps = start, [], []
    for _ in range(MOST_STEPS):
        image, beside = function(guess)
        gap = (image - guess) / tolerance
        if np.abs(gap).max() < 1:
            return image, beside
        if not np.isfinite(gap).all():
            break
        images.append(image)
        gaps.append(gap)
        # The mixture of the last images whose gaps come nearest to cancelling.
        moves, changes = (np.diff(each[-REMEMBERED - 1 :], axis=0) for each in (images, gaps))
        guess = image - np.linalg.lstsq(changes.T, gap)[0] @ moves
    raise Unsettled
