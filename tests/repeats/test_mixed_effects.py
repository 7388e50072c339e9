"""`components` with fixed terms and slopes."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import varshare as vs
from varshare.results.origin import reproduction

R_CASES = "sleepstudy uncorrelated exam interaction of_a_category chicks nested at_two_levels"
R_CASES += " crossed none alone alone_of_a_category alone_nested"


@pytest.mark.parametrize("name", R_CASES.split())
def test_matches_lme4(published, name):
    case = published[f"slopes_{name}"]
    result = vs.components(case["path"], case["y"], case["x"], **case["options"])
    assert result.marginal == case["close"]("marginal")
    assert result.conditional == result.share == case["close"]("conditional")
    assert sum(part.share for part in result.parts.values()) == pytest.approx(1)
    effects = [
        value
        for factor in case["x"]
        for matrix in [result.covariances.get(factor, {0: {0: result.parts[factor].variance}})]
        for a, row in matrix.items()
        for b, value in row.items()
        if a <= b
    ]
    assert sorted(effects) == case["close"]("effects")


def growth(seed=0, people=25, rows=150, slopes=0.7):
    rng = np.random.default_rng(seed)
    person, site = rng.integers(people, size=rows), rng.integers(6, size=rows)
    time, dose = rng.uniform(1, 4, rows), rng.normal(size=rows)
    effects, sites = rng.normal(size=(people, 3))[person], rng.normal(size=(6, 2))[site]
    y = effects[:, 0] + (1 + slopes * (effects[:, 1] + sites[:, 1])) * time + sites[:, 0]
    y += dose * (0.5 + slopes * effects[:, 2]) + rng.normal(size=rows)
    arm = np.array(list("abc"))[person % 3]
    columns = {"y": y, "person": person, "site": site, "time": time, "dose": dose, "arm": arm}
    return pd.DataFrame(columns)


def dense_criterion(data, fixed, matrices, residual):
    """−2 restricted log likelihood from the textbook, for each factor's columns and matrix."""
    v = residual * np.eye(len(data))
    for factor, names, matrix in matrices:
        z, codes = data.assign(**{"(intercept)": 1.0})[names].to_numpy(), data[factor].to_numpy()
        v += (codes[:, None] == codes) * (z @ matrix @ z.T)
    x, y = np.column_stack([np.ones(len(data)), data[fixed]]), data["y"].to_numpy()
    solved = np.linalg.solve(v, np.column_stack([x, y]))
    products = np.column_stack([x, y]).T @ solved
    logs = np.linalg.slogdet(v)[1] + np.linalg.slogdet(products[:-1, :-1])[1]
    return logs + 1 / np.linalg.inv(products)[-1, -1]


@pytest.mark.parametrize("border", [False, True])
@pytest.mark.parametrize(("seed", "size"), [(0, 0.7), (1, 0.1), (2, 0), (3, 0)])
@pytest.mark.parametrize(
    "slopes",
    [
        ["time | person", "dose | person"],
        ["time | person", "time | site"],
        ["time || person", "time | site", "dose || site"],
    ],
)
def test_no_allowed_matrix_nearby_has_a_higher_likelihood(slopes, seed, size, border, monkeypatch):
    if border:
        monkeypatch.setattr("varshare.models.mixed.layout.NARROW", 1)
        monkeypatch.setattr("varshare.models.mixed.layout.CELL_COST", -1e6)
        monkeypatch.setattr("varshare.models.mixed.layout.DENSE_BORDER_CELLS", seed % 2 * 10**6)
    data = growth(seed, people=15, rows=90, slopes=size)
    result = vs.components(data, "y", ["person", "site"], fixed=["time", "dose"], slopes=slopes)
    terms = []
    for factor in ("person", "site"):
        alone = {"(intercept)": {"(intercept)": result.parts[factor].variance}}
        rows = result.covariances.get(factor, alone)
        for names in dict.fromkeys(tuple(row) for row in rows.values()):
            sizes, axes = np.linalg.eigh([[rows[a][b] for b in names] for a in names])
            assert sizes[0] > -1e-9
            terms.append((factor, list(names), axes * np.sqrt(sizes.clip(0))))

    def criterion(steps):
        steps, matrices = list(steps), []
        for factor, names, root in terms:
            root = root + np.reshape([steps.pop() for _ in range(root.size)], root.shape)
            matrices.append((factor, names, root @ root.T))
        residual = result.parts["residual"].variance * np.exp(steps.pop())
        return dense_criterion(data, ["time", "dose"], matrices, residual)

    start = np.full(1 + sum(root.size for *_, root in terms), 0.01)
    best = optimize.minimize(criterion, start, method="L-BFGS-B", options={"maxiter": 15})
    assert criterion(0 * start) <= best.fun + 1e-6


def test_border_gives_the_intervals_of_the_blocks(monkeypatch):
    def figures():
        slopes = ["time | person", "time | site"]
        result = vs.components(growth(), "y", ["person", "site"], fixed="dose", slopes=slopes)
        return [end for part in result.parts.values() for end in part.interval]

    expected = figures()
    monkeypatch.setattr("varshare.models.mixed.layout.NARROW", 1)
    monkeypatch.setattr("varshare.models.mixed.layout.CELL_COST", -1e6)
    assert figures() == pytest.approx(expected, abs=1e-6)


def test_people_who_differ_in_slope_get_their_share():
    rng, (person, time) = np.random.default_rng(0), np.divmod(np.arange(8000), 8)
    time = time - 3.5
    effects = rng.normal(size=(2, 1000))[:, person]
    y = 0.3 * effects[0] + (1 + 0.8 * effects[1]) * time + rng.normal(size=8000)
    result = vs.components(y=y, x=person, given={"time": time}, slopes="time")
    variance = 0.09 + 0.64 * time.var()
    assert result.interval.low < variance / (variance + 1) < result.interval.high
    assert result.interval.high - result.interval.low < 0.05
    assert (result.marginal, result.marginal_interval) == (0, None)


@pytest.mark.parametrize("slopes", ["time | x", "time || x"])
def test_noise_that_grows_at_the_ends_does_not_pass_for_slopes(slopes):
    rng, person = np.random.default_rng(0), np.arange(12_000) // 6
    time = rng.uniform(-np.sqrt(3), np.sqrt(3), 12_000)
    y = rng.normal(size=2000)[person] + np.sqrt(0.3 + 0.7 * time**2) * rng.normal(size=12_000)
    result = vs.components(y=y, x=person, fixed={"time": time}, slopes=slopes)
    assert result.share > 0.53
    assert 0.46 < result.interval.low < 0.5
    assert "both readings" in result.notes[0]


def test_fixed_parts_are_the_shapley_values_of_the_fitted_values():
    data = growth(slopes=0)
    data["dose"] += data["time"]
    data["y"] = 2 * data["time"] - data["dose"] + (data["arm"] == "a")
    lmg = vs.apportion(data, "y", ["time", "dose", "arm"])
    data["y"] += 1e-5 * np.random.default_rng(1).normal(size=150)
    result = vs.components(data, "y", "person", fixed=["time", "dose", "arm"])
    for name, part in lmg.parts.items():
        assert result.parts[name].share == pytest.approx(part.lmg, abs=1e-4)


def test_parts_do_not_depend_on_how_an_interaction_is_coded():
    def parts(data, fixed):
        result = vs.components(data, "y", "person", fixed=fixed)
        return sorted(figure for p in result.parts.values() for figure in (p.share, *p.interval))

    data = growth()
    recoded = data.assign(time=2000 - 3 * data["time"]).sort_values("arm", ascending=False)
    assert parts(recoded, ["time:arm", "arm", "time"]) == pytest.approx(
        parts(data, ["time", "arm", "arm:time"]), abs=1e-7
    )


def test_many_terms_still_add_up():
    data = growth()
    columns = dict(
        zip("abcdefghijkl", np.random.default_rng(1).normal(size=(12, 150)), strict=True)
    )
    result = vs.components(y=data["y"] + 3 * columns["a"], x=data["person"], fixed=columns)
    assert sum(result.parts[name].share for name in columns) == pytest.approx(result.marginal)
    assert max(columns, key=lambda name: result.parts[name].share) == "a"
    assert any("sample of their orders" in note for note in result.notes)


def test_given_leaves_the_total_and_fixed_stays_in_it():
    fixed, given = (
        vs.components(growth(), "y", "person", **{k: "time"}) for k in ("fixed", "given")
    )
    assert fixed.parts["person"].share / (1 - fixed.marginal) == pytest.approx(given.share)


def test_forms_of_slopes_agree():
    data = growth()
    expected = vs.components(data, "y", "person", fixed="time", slopes=["time | person"])
    for slopes in ("time", {"person": "time"}, "time|person"):
        assert vs.components(data, "y", "person", slopes=slopes).parts == expected.parts


def test_aliased_terms_and_empty_cells_are_said():
    data = growth(2, slopes=0).query("not (arm == 'a' and site == 0)").eval("twice = 2 * time")
    fixed = ["time", "twice", "arm:site"]
    result = vs.components(data, "y", "person", fixed=fixed, categorical="site")
    assert result.parts["time"].share == pytest.approx(result.parts["twice"].share)
    for words in ("follow exactly", "no effect: 1."):
        assert any(words in note for note in result.notes)


def test_slopes_that_are_all_alike_are_said_to_lie_at_a_bound():
    person, time = np.divmod(np.arange(40), 4)
    y = person + time + np.array([1, -1, -1, 1])[time] * np.cos(person)
    result = vs.components(y=y, x=person, fixed={"time": time}, slopes="time")
    assert result.covariances["x"]["time"]["time"] == pytest.approx(0, abs=1e-9)
    assert any("at a bound" in note for note in result.notes)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (["person", "site"], {"slopes": "time"}, "several factors"),
        ("person", {"slopes": "time | site"}, "'site' is not in x"),
        ("person", {"slopes": np.arange(150)}, "takes names"),
        ("person", {"slopes": ["time", "twice"]}, "constant or follows from the others"),
        ("person", {"slopes": "arm"}, "slopes of 'person' cannot be told apart"),
        ("site", {"slopes": "name"}, "the limit is 8"),
        ("person", {"fixed": "person"}, "named twice"),
        ("person", {"fixed": "name"}, "cannot be told apart from the given or fixed"),
        ("person", {"fixed": "one"}, "'one' adds nothing"),
        ("person", {"fixed": "twice", "given": "time"}, "'twice' adds nothing"),
        ("person", {"fixed": "copy"}, "can account for all"),
        ("person", {"fixed": "time:dsoe"}, "Did you mean 'dose'"),
    ],
)
def test_refusal_says_why(x, options, message):
    data = growth().eval("twice = 2 * time").eval("copy = y + 1").assign(one=1.5)
    data["name"] = "p" + data["person"].astype(str)
    with pytest.raises(vs.VarshareError, match=message):
        vs.components(data, "y", x, **options)


def test_screen_gives_each_outcome_what_components_gives():
    data = growth().assign(y2=growth(1)["y"], y3=growth()["y"].mask(np.arange(150) < 20))
    options = {"fixed": ["time", "arm", "time:arm"], "given": "dose"}
    result = vs.screen(data, ["y", "y2", "y3"], ["person", "site"], **options)
    for k, name in enumerate(result.names):
        single = vs.components(data, name, ["person", "site"], **options)
        assert list(result.parts) == list(single.parts)
        assert result.marginal[k] == pytest.approx(single.marginal)
        assert result.marginal_interval.high[k] == pytest.approx(single.marginal_interval.high)
        for term, part in result.parts.items():
            found = [part.share[k], part.interval.low[k], part.interval.high[k]]
            expected = [single.parts[term].share, *single.parts[term].interval]
            assert found == pytest.approx(expected, abs=1e-6)
    assert "marginal_interval_low" in result.to_table().column_names


def test_screens_test_covers_the_fixed_terms():
    data = growth(slopes=0).assign(y=np.random.default_rng(5).normal(size=150))
    found = vs.screen(data, ["y"], "person", fixed="time").p_value
    expected = vs.screen(data, ["y"], ["person", "time"], categorical="person").p_value
    assert found == pytest.approx(expected)


def test_command_gives_the_same_answer_and_is_reproduced(cli, tmp_path):
    growth().to_csv(path := tmp_path / "rows.csv", index=False)
    options = {"fixed": ["time:arm", "arm"], "slopes": {"person": "time"}}
    result = vs.components(path, "y", ["person", "site"], **options)
    command = shlex.split(reproduction(result._origin, 0.95))
    assert json.loads(cli(*command[1:], "--json").out) == result.to_dict()


@pytest.mark.parametrize("noise", [0, 1e-6, 1e-3])
def test_lines_through_one_point_with_next_to_no_noise(noise):
    """Their matrix is huge beside the residual, and singular. REML is then the slopes' variance."""
    rng, x = np.random.default_rng(0), np.tile(np.arange(6.0), 15)
    slopes, g = rng.normal(size=15), np.arange(90) // 6
    data = {"y": slopes[g] * x + noise * rng.normal(size=90), "x": x, "g": g}
    result = vs.components(data, "y", "g", slopes="x")
    assert result.covariances["g"]["x"]["x"] == pytest.approx(slopes.var(ddof=1), rel=1e-3)
    assert result.share == pytest.approx(1, abs=1e-6)


def test_outliers_on_both_sides_leave_an_interval_near_the_bootstraps(published):
    """lme4's parametric bootstrap gives 69% to 86%, for normal residuals. These are not normal."""
    case = published["slopes_sleepstudy"]
    low, high = vs.components(case["path"], case["y"], case["x"], **case["options"]).interval
    assert 0.55 < low < 0.69
    assert 0.86 < high < 0.93
