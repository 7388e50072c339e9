"""Notice numbers that look like codes: -999 for a missing value, or 1 to 4 for groups."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varshare.errors import option

_NINES = [10**digits - 1 for digits in range(2, 10)]
HIGH_CODES = frozenset({*_NINES, *(nines - 1 for nines in _NINES), 999.9, 9999.9, 888, 8888})
LOW_CODES = frozenset({-9, -99.9, -99.99, -88, -77, -777, *(-code for code in HIGH_CODES)})
# Longer runs of whole numbers are more often counts or ratings than groups.
FEWEST_GROUP_CODES, MOST_GROUP_CODES = 3, 10
CHECKED_FOR_FRACTIONS = 1024


class CodeWatch:
    """Looks at each run of a column as it is read. Iterate over it for the notes."""

    def __init__(self, names: Sequence[str], may_be_groups: bool) -> None:
        self.names, self.may_be_groups = names, may_be_groups
        self._codes: dict[float, str] = {}
        self._runs: set[tuple[float, float, int]] = set()

    def see(self, values: NDArray[Any]) -> None:
        if not values.size:
            return
        low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
        for end, codes in ((low, LOW_CODES), (high, HIGH_CODES)):
            if end in codes and end not in self._codes:
                self._check_code(values.reshape(len(values), -1), end)
        if self.may_be_groups and low == low:
            some = values[:CHECKED_FOR_FRACTIONS]
            if low < 0 or high > MOST_GROUP_CODES or (some > np.floor(some)).any():
                self.may_be_groups = False
            self._runs.add((low, high, len(values)))

    def _check_code(self, columns: NDArray[Any], code: float) -> None:
        which = int((columns == code).any(axis=0).argmax())
        column = columns[:, which].astype(np.float64)
        # Surveys use neighbouring codes together, such as 98 and 99.
        rest = column[np.abs(column - code) > 2]
        if len(rest):
            low, high = rest.min(), rest.max()
            if code < 0 <= low or max(low - code, code - high) > high - low:
                self._codes[code] = self.names[which]

    def __iter__(self) -> Iterator[str]:
        for code, name in sorted(self._codes.items()):
            yield (
                f"{name!r} holds {code:.10g}, far from its other values, and it was read as a "
                f"number. If it means missing, pass {option('missing', f'{code:.10g}')}."
            )
        if self.may_be_groups and self._runs:
            lows, highs, rows = zip(*self._runs, strict=True)
            low, high = min(lows), max(highs)
            if low <= 1 and FEWEST_GROUP_CODES <= high - low + 1 <= sum(rows) / 2:
                yield (
                    f"{self.names[0]!r} holds only whole numbers from {low:g} to {high:g}, and was "
                    "read as a number. If they are codes for groups, pass "
                    f"{option('categorical', self.names[0])}."
                )
