"""Notice numbers that look like codes for a missing value, such as -999."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from varshare.arrays import Floats
from varshare.data.cells.missing import without_codes
from varshare.data.scan import as_floats, extent
from varshare.errors import option
from varshare.notes import Gravity, about

_NINES = [10**digits - 1 for digits in range(2, 10)]
HIGH_CODES = frozenset({*_NINES, *(nines - 1 for nines in _NINES), 999.9, 9999.9, 888, 8888})
LOW_CODES = frozenset({-9, -99.9, -99.99, -88, -77, -777, *(-code for code in HIGH_CODES)})


class CodeWatch:
    """Looks at each run of a column as it is read. Iterate over it for the notes."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._codes: dict[float, str] = {}

    def see(self, values: Floats) -> None:
        found = extent(values)
        for end, codes in ((found.low, LOW_CODES), (found.high, HIGH_CODES)):
            if end in codes and end not in self._codes:
                self._check_code(values.reshape(len(values), -1), end)

    def _check_code(self, columns: Floats, code: float) -> None:
        which = int((columns == code).any(axis=0).argmax())
        column = columns[:, which]
        # Surveys use neighbouring codes together, such as 98 and 99.
        rest = column[np.abs(column - code) > 2]
        if len(rest):
            low, high = rest.min(), rest.max()
            if code < 0 <= low or max(low - code, code - high) > high - low:
                self._codes[code] = self.names[which]

    def __iter__(self) -> Iterator[str]:
        for code, name in sorted(self._codes.items()):
            after = (
                f", {code:.10g} lies far from the other values, and was read as a number. If it "
                f"means missing, pass {option('missing', f'{code:.10g}')}."
            )
            yield about("In ", repr(name), after, Gravity.SERIOUS)


def watched(codes: list[float], watch: CodeWatch | None, values: Any, place: Any = None) -> Any:
    """The numbers, with gaps for the given `codes`, once `watch` has looked for others."""
    values = without_codes(values, codes)
    if watch:
        watch.see(values := as_floats(values))
    return values
