import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Simulated, and sorted by x, so that no batch looks like the whole."""
    rng, n = np.random.default_rng(0), 1500
    x, z = np.sort(rng.gamma(3, size=n)), rng.normal(size=n)
    g, h = rng.choice(list("cab"), n), rng.choice(["u", "v"], n)
    g[:600][g[:600] == "a"] = "b"
    y = np.exp(0.2 * x + 0.3 * z * (g == "b") + 0.1 * x * z + 0.3 * rng.normal(size=n))
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "h": h, "k": rng.integers(1, 4, n)})
