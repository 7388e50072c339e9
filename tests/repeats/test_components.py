import json

import numpy as np
import pytest
from scipy import stats

import varshare as vs
from varshare.data.batch import Groups
from varshare.models.mixed.design import MixedDesign
from varshare.models.mixed.gaps import fit_with_gaps
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.outcomes import RemlStatus
from varshare.models.mixed.reml import fit_reml
from varshare.models.mixed.shares import Wanted
from varshare.models.mixed.terms import random_terms


def variances(result):
    return np.array([part.variance for part in result.parts.values()])


def dense_scores(y, factors, fixed, estimates):
    """The REML equations from the textbook, y′PVPy / tr PV for each component's V."""
    patterns = [(codes[:, None] == codes) * 1.0 for codes in factors] + [np.eye(len(y))]
    inverse = np.linalg.inv(np.tensordot(estimates, patterns, 1))
    p = inverse - inverse @ fixed @ np.linalg.solve(fixed.T @ inverse @ fixed, fixed.T @ inverse)
    return np.array([y @ p @ v @ p @ y / np.trace(p @ v) for v in patterns])


def design(*factors):
    groups = [Groups(codes, codes.max() + 1) for codes in factors]
    return MixedDesign(Layout(random_terms(groups), np.ones((1, len(factors[0]))), None))


@pytest.mark.parametrize("name", ["dyestuff", "dyestuff2", "penicillin", "pastes"])
def test_matches_lme4(published, name):
    case = published[f"{name}_reml"]
    result = vs.components(case["path"], case["y"], case["x"])
    assert {n: part.variance for n, part in result.parts.items()} == case["close"]("variance")
    assert {n: part.share for n, part in result.parts.items()} == case["close"]("share")


LAYOUTS = {
    "crossed": lambda draw: [draw(25), draw(7), draw(4)],
    "nested": lambda draw: [a := draw(12), b := 3 * a + draw(3), 2 * b + draw(2)],
    "nested and crossed": lambda draw: [a := draw(30), 3 * a + draw(3), draw(3)],
    "interaction": lambda draw: [a := draw(20), b := draw(3), 3 * a + b],
    "islands": lambda draw: [5 * (i := draw(40) % 9) + draw(5), 4 * i + draw(4) % (1 + i % 4)],
}


@pytest.fixture(params=["blocks", "border", "sparse border"])
def _either_way(request, monkeypatch):
    """Designs this small need a push to put a factor in the border."""
    if request.param == "sparse border":
        monkeypatch.setattr("varshare.models.mixed.layout.DENSE_BORDER_CELLS", 0)
    if request.param != "blocks":
        monkeypatch.setattr("varshare.models.mixed.layout.NARROW", 1)
        monkeypatch.setattr("varshare.models.mixed.layout.CELL_COST", -1e6)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_estimates_solve_the_reml_equations(layout, seed):
    rng = np.random.default_rng(seed)
    factors = LAYOUTS[layout](lambda size: rng.integers(size, size=160))
    age, sex = rng.normal(size=160), rng.integers(2, size=160)
    effects = (rng.choice([0, 1, 3]) * rng.normal(size=f.max() + 1)[f] for f in factors)
    y = sum(effects) + age + sex + rng.normal(size=160)
    result = vs.components(y=y, x=np.column_stack(factors), given={"age": age, "sex": sex == 1})
    found = variances(result)
    scores = dense_scores(y, factors, np.column_stack([np.ones(160), age, sex]), found)
    assert scores[found > 0] == pytest.approx(1, abs=1e-8)
    assert (scores[found == 0] < 1).all()
    assert "left after age and sex" in str(result)


def test_component_at_zero_has_an_interval():
    result = vs.components(y=[1, 5, 2, 4, 0, 6, 3, 3], x=list("aabbccdd"))
    assert result.share == result.interval.low == 0
    assert result.interval.high > 0.5
    assert result.raw == pytest.approx(-1)  # No variance between pairs: (0 − 7) / (0 + 7).
    assert result.parts["residual"].variance == pytest.approx(4)


@pytest.mark.parametrize("noise", [0, 1e-4])
@pytest.mark.parametrize("rows", [150, 100_000])
def test_tiny_or_no_residual_leaves_the_variances_of_the_effects(rows, noise):
    rng = np.random.default_rng(0)
    a, b = rng.integers(20, size=rows), rng.integers(6, size=rows)
    first, second = rng.normal(size=20), rng.normal(size=6)
    y = first[a] + second[b] + noise * rng.normal(size=len(a))
    found = variances(vs.components(y=y, x={"a": a, "b": b}))
    assert found[:2] == pytest.approx([first.var(ddof=1), second.var(ddof=1)], rel=1e-3)
    assert found[2] == pytest.approx(noise**2, rel=0.5, abs=0)


def test_many_nested_levels_match_the_balanced_analysis_of_variance():
    rng = np.random.default_rng(0)
    y = sum(rng.normal(size=shape) for shape in [(8000, 1, 1), (8000, 2, 1), (8000, 2, 2)])
    batch, cask, _ = np.indices(y.shape).reshape(3, -1)
    within, casks = y.var(axis=2, ddof=1).mean(), y.mean(axis=2).var(axis=1, ddof=1).mean()
    expected = [y.mean(axis=(1, 2)).var(ddof=1) - casks / 2, casks - within / 2, within]
    data = {"y": y.ravel(), "batch": batch, "cask": cask}
    result = vs.components(data, "y", ["batch:cask", "batch"])
    assert list(result.parts) == ["batch:cask", "batch", "residual"]
    assert variances(result)[[1, 0, 2]] == pytest.approx(expected, rel=1e-8)


def test_colon_may_be_part_of_a_name():
    result = vs.components({"y": [1, 2, 4, 5, 6, 8, 9], "a:b": list("aabbbcc")}, "y", "a:b")
    assert result.parts["a:b"].share == pytest.approx(0.9403, abs=5e-5)


Y = [1.0, 2, 4, 3, 6, 8, 9, 7]


@pytest.mark.parametrize(
    ("columns", "given", "message"),
    [
        ({"p": "aabbccdd", "q": "wwxxyyzz", "r": "abababab"}, None, "of 'p' and 'q' cannot be"),
        ({"p": "aabbccdd", "q": "abcdefgh"}, None, "own 'q', so it cannot be told apart"),
        ({"p": "aabbccdd", "q": "aaaaaaaa"}, None, "same 'q'"),
        ({"p": "aabbccdd"}, "wwxxyyzz", "'p' cannot be told apart from the given"),
        ({"residual": "aabbccdd"}, None, "Rename"),
        ({"p": "aabbccdd"}, [2 * each for each in Y], "can account for all"),
    ],
)
def test_refusal_names_the_factors(columns, given, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.components(y=Y, x={n: list(v) for n, v in columns.items()}, given=given and list(given))


def test_constant_outcome_is_refused():
    with pytest.raises(vs.VarshareError, match="no variance to explain"):
        vs.components(y=[0.1, 0.1, 0.1], x=list("aab"))


def test_too_many_crossed_levels_are_refused():
    a, b = np.random.default_rng(0).integers(7000, size=(2, 60_000))
    with pytest.raises(vs.VarshareError, match="limit"):
        vs.components(y=a + b, x={"a": a, "b": b})


def test_fit_that_did_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr("varshare.models.mixed.newton.MOST_EVALUATIONS", 1)
    with pytest.raises(vs.VarshareError, match="did not converge"):
        vs.components(y=[1, 2, 4, 5, 6, 8, 9], x=list("aabbbcc"))


def test_each_outcome_of_a_matrix_is_fitted_as_if_alone():
    rng = np.random.default_rng(0)
    a, b = rng.integers(12, size=80), rng.integers(5, size=80)
    outcomes = rng.normal(size=(80, 6)) + rng.normal(size=(12, 6))[a] * np.arange(6)
    outcomes[:, 2], outcomes[0, 4] = 7.0, np.nan
    fits = fit_reml(design(a, b), outcomes, Wanted(0.95))
    assert fits.status[[2, 4]].tolist() == [RemlStatus.CONSTANT, RemlStatus.NOT_CONVERGED]
    assert np.isnan(fits.shares[[2, 4]]).all()
    for k in (0, 1, 3, 5):
        alone = vs.components(y=outcomes[:, k], x={"a": a, "b": b})
        expected = [alone.share, alone.interval.low, alone.interval.high]
        assert [fits.shares[k, -1], *fits.limits[k, -1]] == pytest.approx(expected, abs=1e-10)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("_either_way", ["blocks", "border"], indirect=True)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_outcomes_with_gaps_are_fitted_as_if_alone(layout):
    rng = np.random.default_rng(2)
    factors = LAYOUTS[layout](lambda size: rng.integers(size, size=160))
    outcomes = sum(rng.normal(size=(f.max() + 1, 6))[f] for f in [*factors, np.arange(160)])
    outcomes[rng.random(outcomes.shape) < 0.15] = np.nan
    outcomes[factors[0] != factors[0][0], 4], outcomes[:, 5] = np.nan, np.nan
    fits = fit_with_gaps(design(*factors), outcomes, 0.95)
    assert (fits.status == RemlStatus.DESIGN_CHANGED).tolist() == [False] * 4 + [True] * 2
    for k, values in enumerate(outcomes.T[:4]):
        rows = ~np.isnan(values)
        own = design(*(codes[rows] for codes in factors)), values[rows, None]
        alone = fit_reml(*own, Wanted(0.95), tested=True)
        for found, expected in zip(fits, alone, strict=True):
            np.testing.assert_allclose(found[k], expected[0], atol=1e-9)
        assert fits.p_values[k] == pytest.approx(alone.p_values[0], rel=1e-8)


def test_interaction_of_many_subjects_matches_the_balanced_analysis_of_variance():
    rng, shapes = np.random.default_rng(0), [(6000, 1, 1), (3, 1), (6000, 3, 1), (6000, 3, 2)]
    y = sum(rng.normal(size=shape) for shape in shapes)
    cells, within = y.mean(axis=2), y.var(axis=2, ddof=1).mean()
    left = cells - cells.mean(axis=0) - cells.mean(axis=1, keepdims=True) + cells.mean()
    joint = np.sum(left**2) / (5999 * 2)
    a, b = cells.mean(axis=1).var(ddof=1) - joint / 3, cells.mean(axis=0).var(ddof=1) - joint / 6000
    data = dict(zip("ab", np.indices(y.shape).reshape(3, -1), strict=False)) | {"y": y.ravel()}
    found = variances(vs.components(data, "y", ["a", "b", "a:b"]))
    assert found == pytest.approx([a, b, joint - within / 2, within], rel=1e-8)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_p_value_is_that_of_least_squares_on_every_level(layout):
    rng = np.random.default_rng(1)
    factors, y = LAYOUTS[layout](lambda size: rng.integers(size, size=160)), rng.normal(size=160)
    columns = np.hstack([np.eye(codes.max() + 1)[codes] for codes in factors])
    coefficients, _, rank, _ = np.linalg.lstsq(columns, y, rcond=1e-9)
    left = np.sum((y - columns @ coefficients) ** 2)
    f = (160 * y.var() - left) / (rank - 1) / (left / (160 - rank))
    expected = stats.f.sf(f, rank - 1, 160 - rank)
    fits = fit_reml(design(*factors), y[:, None], Wanted(None), tested=True)
    assert fits.p_values == pytest.approx([expected], rel=1e-8)


def test_intervals_cover_with_heavy_tailed_effects():
    rng, a, b = np.random.default_rng(0), *np.divmod(np.arange(200), 5)
    draws = [rng.standard_t(6, (size, 1500)) for size in (40, 5, 200)]
    limits = fit_reml(design(a, b), 3 * draws[0][a] + draws[1][b] + draws[2], Wanted(0.95)).limits
    truth = np.array([9, 1, 1, 10]) / 11
    covered = ((limits[..., 0] <= truth) & (truth <= limits[..., 1])).mean(axis=0)
    assert ((covered > 0.9) & (covered < 0.995)).all()


def test_command_gives_the_same_answer(cli, penguins):
    path = penguins.with_name("simulated_ratings.csv")
    run = cli("components", path, "-y", "score", "-x", "school", "-x", "school:essay", "--json")
    assert json.loads(run.out) == vs.components(path, "score", ["school", "school:essay"]).to_dict()


def test_sparse_border_gives_the_dense_intervals_and_tests(monkeypatch):
    rng = np.random.default_rng(0)
    a, b, counts = rng.integers([[300], [60], [3]], size=(3, 4000))
    y = rng.normal(size=(300, 3))[a] + rng.normal(size=(60, 3))[b] + rng.normal(size=(4000, 3))
    data = {"a": a, "b": b, "n": counts + 1, "y0": y[:, 0], "y1": y[:, 1], "x": y[:, 2]}

    def figures(dense_cells):
        monkeypatch.setattr("varshare.models.mixed.layout.DENSE_BORDER_CELLS", dense_cells)
        parts = vs.components(data, "y0", ["a", "b", "a:b"], fixed="x", counts="n").parts
        many = vs.screen(data, ["y0", "y1"], ["a", "b", "a:b"], design="components")
        return [*(end for part in parts.values() for end in part.interval), *many.p_value]

    assert figures(0) == pytest.approx(figures(10**9), rel=1e-7, abs=0)
