"""`apportion` against the definition, R's answers and theory."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varshare as vs
from varshare.models.shapley import subsets
from varshare.models.shapley.game import Game

U = {"a": [0, 0, 0, 0, 1, 1, 1, 1], "b": [0, 0, 0, 1, 0, 1, 1, 1], "y": [1, 2, 3, 5, 4, 7, 8, 9]}
L = {"x": [1, 3, 5, 7, 9], "y": [3, 3, 6, 5, 8], "z": [1, 0, 0, 1, 1]}
HOME = "varshare.models.shapley"


def bare(*arguments, **options):
    return vs.apportion(*arguments, **options, confidence_level=None)


def figure(result, name):
    return np.array([getattr(part, name) for part in result.parts.values()])


def r_squared(y, blocks):
    """As fitted and adjusted."""
    design = np.column_stack([np.ones(len(y)), *blocks])
    coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-10)
    left = np.var(y - design @ coefficients) / np.var(y)
    return np.array([1 - left, 1 - left * (len(y) - 1) / (len(y) - rank)])


def over_all_orders(y, blocks, fixed):
    """Orders by players by (as fitted, adjusted). The orders that start or end with each."""
    orders = np.array(list(permutations(range(len(blocks)))))
    gains = np.empty((*orders.shape, 2))
    for row, order in enumerate(orders):
        fits = [r_squared(y, fixed + [blocks[j] for j in order[:k]]) for k in range(len(order) + 1)]
        gains[row, order] = np.diff(fits, axis=0)
    players = range(len(blocks))
    ends = ([gains[orders[:, end] == j][0, j, 0] for j in players] for end in (0, -1))
    return *gains.mean(axis=0).T, *ends


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    kinds=st.lists(
        st.sampled_from(["number", "category", "bundle", "copy"]), min_size=1, max_size=4
    ),
    held=st.booleans(),
    kernel_columns=st.sampled_from([1, 3, 96]),
)
def test_values_equal_a_brute_force_over_all_orders(seed, kinds, held, kernel_columns):
    rng, rows = np.random.default_rng(seed), 40
    common = rng.normal(size=rows)
    data = {"first": common + rng.normal(size=rows), "held": common + rng.normal(size=rows)}
    x, blocks = {"first": "first"}, [data["first"]]
    for j, kind in enumerate(kinds):
        number = data[f"n{j}"] = common + rng.normal(size=rows)
        codes = np.digitize(number + rng.normal(size=rows), [-1, 0, 1])
        data[f"c{j}"], dummies = np.array(list("pqrs"))[codes], np.eye(4)[codes]
        x[f"x{j}"], block = {
            "number": (f"n{j}", number),
            "category": (f"c{j}", dummies),
            "bundle": ([f"n{j}", f"c{j}", "first"], np.c_[number, dummies, data["first"]]),
            "copy": ("first", data["first"]),
        }[kind]
        blocks.append(block)
    data["y"] = common + rng.normal(size=rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(f"{HOME}.subsets.MOST_COLUMNS", kernel_columns)
        result = bare(data, "y", x, given="held" if held else None)
    expected = over_all_orders(data["y"], blocks, [data["held"]] * held)
    for name, values in zip(("lmg", "raw", "alone", "unique"), expected, strict=True):
        assert figure(result, name) == pytest.approx(values, abs=1e-10), name


def test_swiss_matches_relaimpo(published):
    case = published["swiss_lmg"]
    result = vs.apportion(case["path"], case["y"], case["x"])
    assert result.r_squared == case["close"]("r2")
    assert {name: part.lmg for name, part in result.parts.items()} == case["close"]("lmg")


@pytest.mark.parametrize("name", ["mtcars_linear", "states_weighted"])
def test_partial_and_semi_partial_match_r(published, name):
    case = published[name]
    parts = bare(case["path"], case["y"], case["x"], weights=case["options"].get("weights")).parts
    assert {x: part.unique for x, part in parts.items()} == case["close"]("semipartial_r2")
    assert {x: part.partial for x, part in parts.items()} == case["close"]("partial_r2")


def test_term_order_does_not_decide_the_part():
    a, b = vs.apportion(U, "y", ["a", "b"]).parts.values()
    assert (a.alone, a.unique, a.lmg) == pytest.approx((0.61359, 0.15924, 0.38641), abs=1e-5)
    assert (b.alone, b.unique, b.lmg) == pytest.approx((0.76645, 0.31210, 0.53928), abs=1e-5)


def test_duplicated_predictor_gets_equal_halves_and_a_note():
    result = vs.apportion(L, "y", ["x", "x"])
    assert list(result.parts) == ["x", "x (2)"]
    assert figure(result, "lmg") == pytest.approx([0.4, 0.4])
    assert figure(result, "unique") == pytest.approx([0, 0])
    assert "repeat one another" in result.notes[0]


def test_constant_predictors_get_nothing():
    result = vs.apportion(L | {"k": [0.1] * 5, "c": ["a"] * 5}, "y", ["k", "x", "c"])
    assert figure(result, "lmg") == pytest.approx([0, 0.8, 0])
    assert result.parts["c"].interval is None
    assert "do not vary" in result.notes[0]


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "c"}])
def test_exact_fit_leaves_no_partial_for_the_bystander(design):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 50))
    data = {"a": a, "b": b, "y": 2 * a, "w": rng.uniform(1, 2, 50), "c": np.arange(50) // 2}
    result = vs.apportion(data, "y", ["a", "b"], **design)
    assert result.share == pytest.approx(1)
    assert (result.parts["a"].partial, result.parts["b"].partial) == (pytest.approx(1), None)
    assert result.parts["a"].interval.low < result.parts["a"].share <= 1


def test_powers_of_a_year_keep_the_whole_fit_between_them():
    rng = np.random.default_rng(0)
    t, other = rng.uniform(-4, 4, (2, 400))
    y, year = t**3 - 10 * t + rng.normal(size=400), 2020 + t
    result = bare(y=y, x={"1": year, "2": year**2, "3": year**3, "other": other})
    centred = r_squared(y, [t, t**2, t**3, other])
    assert figure(result, "lmg").sum() == pytest.approx(centred[0], abs=1e-5)
    assert result.parts["other"].lmg < 0.01


def survey(rng, rows=300):
    x = rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1))
    data = {f"x{j}": column for j, column in enumerate(x.T)}
    data["y"] = x @ np.linspace(0, 1, 6) + 2 * rng.normal(size=rows)
    return data | {"w": rng.lognormal(size=rows), "c": rng.integers(30, size=rows)}


@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "c"}])
def test_parts_add_up_to_the_adjusted_share_of_fit(design):
    data = survey(np.random.default_rng(0))
    result, fit = (call(data, "y", "x?", **design) for call in (vs.apportion, vs.fit))
    assert figure(result, "raw").sum() == pytest.approx(fit.adjusted, abs=1e-12)
    assert figure(result, "lmg").sum() == pytest.approx(fit.share, abs=1e-12)
    assert (result.raw, result.interval) == (fit.adjusted, fit.interval)
    beyond = vs.apportion(data, "y", ["x1", "x2", "x3", "x4", "x5"], given="x0", **design)
    assert figure(beyond, "raw").sum() + beyond.given_share == pytest.approx(fit.adjusted)


def test_order_of_the_columns_changes_no_figure():
    data, names = survey(np.random.default_rng(1)), [f"x{j}" for j in range(6)]
    one, other = (vs.apportion(data, "y", x).to_dict()["parts"] for x in (names, names[::-1]))
    for name in names:
        assert one[name].pop("interval") == pytest.approx(other[name].pop("interval"))
        assert one[name] == pytest.approx(other[name])


@pytest.mark.parametrize("weights", ["none", "unrelated", "informative"])
def test_random_40_level_factor_gets_about_0(weights):
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        x, noise = rng.normal(size=(2, 1600))
        y = x + noise
        chance = {
            "none": np.full(len(y), 0.25),
            "unrelated": rng.choice([0.1, 0.4], len(y)),
            "informative": np.where(np.abs(y) > 1.4, 0.55, 0.11),
        }[weights]
        kept = rng.random(len(y)) < chance
        predictors = {"x": x[kept], "noise": rng.integers(40, size=kept.sum())}
        design = {} if weights == "none" else {"weights": 1 / chance[kept]}
        part = bare(y=y[kept], x=predictors, categorical="noise", **design).parts["noise"]
        found.append([part.raw, part.lmg])
    raw, lmg = np.mean(found, axis=0)
    assert abs(raw) < 0.012
    assert lmg > 0.05


def test_unrelated_predictor_that_is_constant_within_clusters_gets_about_0():
    rng, cluster, found = np.random.default_rng(0), np.repeat(np.arange(30), 10), []
    for _ in range(100):
        x, noise = rng.normal(size=(2, 300))
        y = x + noise + 2 * rng.normal(size=30)[cluster]
        predictors = {"x": x, "kind": rng.integers(5, size=30)[cluster]}
        results = (bare(y=y, x=predictors, categorical="kind", cluster=c) for c in (cluster, None))
        found.append([result.parts["kind"].raw for result in results])
    with_clusters, without = np.mean(found, axis=0)
    assert abs(with_clusters) < 0.015
    assert without > 0.05


def test_interval_has_the_width_of_the_sampling_scatter():
    rng, x = np.random.default_rng(0), [f"x{j}" for j in range(6)]
    scatter = np.std([figure(bare(survey(rng, 4000), "y", x), "raw") for _ in range(300)], axis=0)
    intervals = figure(vs.apportion(survey(rng, 4000), "y", x), "interval")
    widths = [interval.high - interval.low for interval in intervals]
    assert widths == pytest.approx(2 * 1.96 * scatter, rel=0.2)


def exchangeable(players, among, with_y):
    matrix = np.full((players + 1, players + 1), among)
    matrix[0] = matrix[:, 0] = with_y
    np.fill_diagonal(matrix, 1.0)
    return matrix


@pytest.mark.parametrize("walks_all", [False, True])
def test_shapley_values_of_two_correlated_players_and_a_lone_one(walks_all):
    matrix = np.array([[1, 0.5, 0, 0.6], [0.5, 1, 0, 0.3], [0, 0, 1, 0.4], [0.6, 0.3, 0.4, 1]])
    game = Game(matrix, np.ones(3, int), np.zeros(3))
    # The second adds nothing to the first's 0.36, so it gets half of its own 0.09.
    values = subsets.exact(game, np.full(2, 0.52), walks_all)
    np.testing.assert_allclose(values, [[0.315, 0.045, 0.16]] * 2)


def test_25_exchangeable_predictors_get_equal_parts_exactly():
    result = bare(exchangeable(25, 0.4, 0.3), 0, list(range(1, 26)), n=500)
    assert result.sampling_error == 0
    assert figure(result, "lmg") == pytest.approx(0.3**2 / (1 + 24 * 0.4), rel=1e-10)


def test_60_exchangeable_predictors_are_sampled_to_the_stated_error():
    result = vs.apportion(exchangeable(60, 0.4, 0.3), 0, list(range(1, 61)), n=500)
    assert result.sampling_error <= 0.001
    assert figure(result, "lmg") == pytest.approx(0.3**2 / (1 + 59 * 0.4), abs=1e-8)


def test_sampled_orders_come_within_their_stated_error_of_the_exact_values(monkeypatch):
    data = survey(np.random.default_rng(2))
    x = ["x?", "c", "x5"]
    exact = bare(data, "y", x, categorical="c")
    monkeypatch.setattr(f"{HOME}.decomposition.MOST_EXACT_PLAYERS", 0)
    sampled = bare(data, "y", x, categorical="c")
    assert 0 < sampled.sampling_error <= 0.001
    assert "Sampling them" in sampled.notes[-1]
    for name in ("lmg", "raw"):
        errors = figure(sampled, name) - figure(exact, name)
        assert np.abs(errors).max() < 1.5 * sampled.sampling_error
        assert errors.sum() == pytest.approx(0, abs=1e-12)


def test_correlation_matrix_gives_what_its_rows_give(tmp_path):
    frame = pd.DataFrame(survey(np.random.default_rng(3)))
    matrix, x = frame.corr(), {"early": ["x1", "x2"], "late": "x5"}
    triangle = matrix.where(np.tri(len(matrix), dtype=bool))
    triangle.to_csv(tmp_path / "matrix.csv")
    expected = vs.apportion(frame, "y", x, given="x0")
    for data in (matrix, matrix.iloc[::-1], triangle, tmp_path / "matrix.csv"):
        result = vs.apportion(data, "y", x, given="x0", n=300)
        assert result.n == 300
        for name in ("raw", "lmg", "alone", "unique", "partial"):
            assert figure(result, name) == pytest.approx(figure(expected, name))
        assert result.interval.low == pytest.approx(expected.interval.low, abs=0.02)


def test_note_says_when_a_line_misses_the_relation():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 400))
    x = {"a": a, "b": b}
    assert "misses part of the relation" in vs.apportion(y=a**2 + b / 3 + noise / 2, x=x).notes[0]
    assert not vs.apportion(y=a + b / 3 + noise / 2, x=x).notes
    assert not bare(y=a**2 + b / 3 + noise / 2, x=x).notes


def test_matrix_among_arrays_is_a_bundle():
    x = np.random.default_rng(0).normal(size=(30, 4))
    result = bare(y=x[:, 3], x={"pair": x[:, :2], "single": x[:, 2]})
    assert result.parts["pair"].alone == pytest.approx(r_squared(x[:, 3], [x[:, :2]])[0])


IMPOSSIBLE = [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]
WIDE = np.random.default_rng(0).normal(size=(3, 1001))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0.1] * 3, "x": [1, 2, 4]}, "no variance to explain"),
        ({"y": [1, 2, 4], "x": [[1, 0], [0, 1], [3, 3]]}, "at least 4 are needed"),
        ({"y": [1, 2, 4], "x": WIDE}, "limit is 1,000"),
        ({"data": L, "y": "y", "x": {"empty": []}}, "does not list column names"),
        ({"data": L, "y": "y", "x": "x", "cluster": [1] * 5}, "cluster"),
        ({"data": IMPOSSIBLE, "y": 0, "x": [1, 2], "n": 50}, "No data can have"),
        ({"data": [[1, 0.2], [0.3, 1]], "y": 0, "x": 1, "n": 50}, "both 0.3 and 0.2"),
        ({"data": [[1, np.nan], [np.nan, 1]], "y": 0, "x": 1, "n": 50}, "is missing"),
        ({"data": L, "y": "y", "x": "x", "n": 50}, "does not hold correlations"),
        ({"data": np.eye(3), "y": 0, "x": [1, 2], "n": 3}, "at least 4 rows"),
        ({"data": np.eye(3), "y": 0, "x": 1, "n": 9.5}, "n is 9.5"),
        ({"data": np.eye(3), "y": 0, "x": 1, "n": 9, "weights": 2}, "no rows for"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.apportion(**arguments)


@pytest.mark.parametrize("x", [["a"], ["a", "b"], ["a", "b", "c"]])
def test_correlation_matrix_without_n_is_not_taken_for_rows(x):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("yabc"))
    with pytest.raises(vs.VarshareError, match="Say how many rows"):
        vs.apportion(rows.corr(), "y", x)
    assert vs.apportion(rows / rows.abs().max(), "y", x).n == 30
