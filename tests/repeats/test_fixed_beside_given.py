"""What given columns fit of a fixed term by chance still belongs to that term."""

import numpy as np
import pandas as pd
import pytest

import varshare as vs

OPTIONS = {"fixed": "x", "given": "block", "categorical": "block"}


def variance_of_x(data, **options):
    data = data.assign(y=data["x"] + np.random.default_rng(9).normal(size=len(data)))
    result = vs.components(data, "y", "unit", **OPTIONS | options)
    return result.parts["x"].variance / result.coefficients["x"] ** 2


def test_trait_of_units_in_given_blocks_has_the_pooled_variance_within_blocks(rng):
    units = pd.DataFrame({"unit": np.arange(60), "block": np.arange(60) // 3})
    units["x"] = rng.normal(size=60) + units["block"]
    pooled = units.groupby("block")["x"].var().mean()
    # Without given columns, too, the variance is that of the 240 rows.
    assert variance_of_x(pd.concat([units] * 4)) == pytest.approx(pooled * 59 / 60 * 240 / 239)


def test_latin_square_loses_nothing_and_gets_nothing_back():
    unit, block = np.divmod(np.arange(25), 5)
    data = pd.DataFrame({"unit": unit, "block": block, "x": (unit + block) % 5})
    assert variance_of_x(data) == pytest.approx(data["x"].var())


def test_age_in_a_panel_keeps_the_variance_of_its_steps(rng):
    person, wave = np.divmod(np.arange(200), 2)
    data = pd.DataFrame({"unit": rng.integers(15, size=200), "block": person})
    data["x"] = rng.uniform(20, 60, 100)[person] + 2 * wave
    assert variance_of_x(data) == pytest.approx(200 / 199)


def test_many_given_levels_across_the_units_leave_the_true_shares(rng):
    """The rows alone keep two thirds of the variance of x."""
    x, unit, block = rng.normal(size=1500), np.arange(1500) // 5, rng.permutation(1500) % 500
    y = x + rng.normal(size=300)[unit] * 0.5**0.5 + rng.normal(size=1500) * 0.5**0.5 + block
    part = vs.components({"y": y, "x": x, "unit": unit, "block": block}, "y", "unit", **OPTIONS)
    low, high = part.parts["x"].interval
    assert 0.43 < low < 0.5 < high < 0.57


def test_counts_and_the_coding_of_a_category_change_nothing(rng):
    unit, n = np.arange(160) // 4, rng.integers(1, 4, 160)
    data = pd.DataFrame({"unit": unit, "block": unit // 4, "x": rng.normal(size=160), "n": n})
    data["arm"] = rng.choice(list("abc"), 40)[unit]
    data["y"] = data["x"] + (data["arm"] == "b") + rng.normal(size=160)
    options = OPTIONS | {"fixed": ["x", "arm"]}
    counted = vs.components(data, "y", "unit", counts="n", **options)
    rows = data.loc[data.index.repeat(n)].replace({"arm": {"a": "z"}})
    for name, part in vs.components(rows, "y", "unit", **options).parts.items():
        assert counted.parts[name].share == pytest.approx(part.share, abs=1e-6)
