"""Which of the smoother's axes and categories each predictor brings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Mask
from varshare.models.smoother.predictors import Predictors
from varshare.models.smoother.sample.drawing import Sample

GIVEN = -1
"""The owner of what is always known. It indexes the last entry of any array by player."""


class Players(NamedTuple):
    """They are numbered as the encoding ranks their columns, so the input's order is no matter."""

    of_axes: Codes
    of_categories: Codes
    bundles: list[int]
    """Each one's place among the user's predictors."""

    @staticmethod
    def of(sample: Sample, members: Sequence[Sequence[int]]) -> "Players":
        """`members` has the columns of each predictor. One with none in use is no player."""
        bundle = np.full(len(sample.columns.names), GIVEN)
        for place, columns in enumerate(members):
            bundle[list(columns)] = place
        owners = bundle[sample.axis_sources], bundle[sample.category_sources]
        bundles = [each for each in dict.fromkeys(np.concatenate(owners).tolist()) if each != GIVEN]
        player = np.full(len(members) + 1, GIVEN)
        player[bundles] = np.arange(len(bundles))
        return Players(player[owners[0]], player[owners[1]], bundles)

    @property
    def size(self) -> int:
        return len(self.bundles)

    def columns(self, sample: Sample, player: int) -> Mask:
        """Which of the user's columns are this player's."""
        own = np.zeros(len(sample.columns.names), bool)
        own[sample.axis_sources[self.of_axes == player]] = True
        own[sample.category_sources[self.of_categories == player]] = True
        return own

    def mixed(self, predictors: Predictors, sources: Codes) -> Predictors:
        """`sources` names, for each player and new row, the row whose values it takes."""
        return Predictors(
            np.take_along_axis(predictors.numbers, sources[self.of_axes], axis=1),
            np.take_along_axis(predictors.levels, sources[self.of_categories], axis=1),
        )

    def neighbours(self, predictors: Predictors, player: int, rows: Codes, steps: Codes) -> Codes:
        """The rows that lie `steps` places from `rows`, in the order of this player's values."""
        numbers, levels = predictors
        keys = [*numbers[self.of_axes == player][::-1], *levels[self.of_categories == player]]
        order = np.lexsort(keys)
        places = order.argsort()[rows]
        places = np.where(places + steps < len(order), places + steps, places - steps)
        return order.take(places, mode="clip")
