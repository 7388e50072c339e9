"""The `rng` option."""

from typing import Any

import numpy as np

from varshare.errors import VarshareError


def seeded(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise VarshareError(
            f"rng is {rng!r}. Pass a whole number from 0 up, or a NumPy Generator."
        ) from None
