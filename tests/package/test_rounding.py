"""An outcome that is constant but for rounding is constant, in every call."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import varshare as vs

X, GROUP = np.arange(60.0) % 7, np.arange(60) % 6
CALLS = {
    "fit": lambda y: vs.fit(y=y, x=X),
    "ladder": lambda y: vs.ladder(y=y, x=X),
    "anova": lambda y: vs.anova(y=y, x=GROUP),
    "groups": lambda y: vs.groups(y=y, x=GROUP),
    "apportion": lambda y: vs.apportion(y=y, x={"x": X, "g": GROUP}),
    "score": lambda y: vs.score(y=y, prediction=y[::-1]),
    "compare": lambda y: vs.compare(y=y, a=y[::-1], b=np.roll(y, 1)),
    "cross_validate": lambda y: vs.cross_validate(model=LinearRegression(), y=y, x=X),
    "components": lambda y: vs.components(y=y, x=GROUP),
    "icc": lambda y: vs.icc(y=y, subject=GROUP),
    "twins": lambda y: vs.twins(y=y.reshape(-1, 2)),
    **{
        f"screen {design}": lambda y, d=design: vs.screen(y=y[:, None], x=GROUP, design=d)
        for design in ("groups", "linear", "components")
    },
}


def totals_of_proportions():
    parts = np.random.default_rng(0).random((60, 7))
    totals = (parts / parts.sum(axis=1, keepdims=True)).sum(axis=1)
    assert len(set(totals)) > 2
    return totals


@pytest.mark.parametrize("size", [1, -0.3, 2.0**-400, 1e100])
@pytest.mark.parametrize("call", CALLS)
def test_rounding_is_no_variance(call, size):
    with pytest.raises(vs.VarshareError, match="no variance to explain"):
        CALLS[call](size * totals_of_proportions())


@pytest.mark.parametrize("call", [name for name in CALLS if name != "cross_validate"])
def test_differences_in_the_fifteenth_digit_are_real(call):
    digits = X // 2 + GROUP + np.random.default_rng(0).integers(2, size=60)
    found, expected = (np.ravel(CALLS[call](y).share) for y in (9e14 + digits, digits))
    assert found == pytest.approx(expected, abs=1e-9)


def test_r2_score_of_rounding_is_undefined():
    with pytest.warns(UserWarning, match="constant"):
        assert np.isnan(vs.r2_score([0.1 + 0.2, 0.3, 0.3], [0.3, 0.4, 0.2]))


@pytest.mark.parametrize("design", ["groups", "linear", "components"])
def test_screen_keeps_the_other_outcomes(design):
    y = np.column_stack([totals_of_proportions(), X + GROUP])
    assert np.isnan(vs.screen(y=y, x=GROUP, design=design).share).tolist() == [True, False]
