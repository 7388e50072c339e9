"""A result carries its figures, and never shows rows that disagree with them."""

import copy
import pickle

import numpy as np
import pytest

import varshare as vs

ROWS = 50_000
CALLS = {
    "fit": lambda data: vs.fit(data, "y", ["x", "g"], cluster="person"),
    "explain": lambda data: vs.explain(data, "y", ["x", "g"]),
    "drivers": lambda data: vs.drivers(data, "y", ["x", "g"]),
    "headroom": lambda data: vs.headroom(data, "y", ["x", "g"], "w"),
    "ladder": lambda data: vs.ladder(data, "y", "x", max_degree=2),
    "anova": lambda data: vs.anova(data, "y", "g"),
    "groups": lambda data: vs.groups(data, "y", "g", weights=data["w"]),
    "apportion": lambda data: vs.apportion(data, "y", ["x", "g"]),
    "screen": lambda data: vs.screen(data, ["y", "x"], "g"),
    "score": lambda data: vs.score(data, "y", "x"),
    "compare": lambda data: vs.compare(data, "y", "x", "w"),
    "cross_validate": lambda data: vs.cross_validate(data, "y", "x"),
    "components": lambda data: vs.components(data, "y", "g"),
    "icc": lambda data: vs.icc(data, "y", subject="person"),
    "simulate": lambda data: vs.simulate(
        lambda rng, n: data["x"], lambda x, rng: x + rng.normal(size=ROWS), n=ROWS, vectorized=True
    ),
    "twins": lambda data: vs.twins(data, ["y", "x"]),
}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=ROWS), rng.integers(3, size=ROWS)
    return {
        "y": x + codes + rng.normal(size=ROWS),
        "x": x,
        "k": codes,
        "half": x > 0,
        "g": np.array(["a", "b", "c"])[codes],
        "w": rng.uniform(1, 2, ROWS),
        "person": np.char.add("secret", (np.arange(ROWS) // 10).astype(str)),
    }


@pytest.mark.parametrize("call", CALLS)
def test_pickle_holds_the_figures_and_no_rows(call, data):
    result = CALLS[call](data)
    stored = pickle.dumps(result)
    assert len(stored) < 20_000  # One column takes 400,000.
    assert b"secret" not in stored
    loaded = pickle.loads(stored)
    assert (loaded.to_dict(), str(loaded)) == (result.to_dict(), str(result))


def test_unpickled_fit_predicts_and_reports_but_has_no_residuals(data, tmp_path):
    result = vs.fit(data, "y", "x")
    loaded = pickle.loads(pickle.dumps(result))
    intercept, slope = result.coefficients.values()
    assert loaded.predict(2.0) == pytest.approx(intercept + 2 * slope)
    loaded.report(tmp_path / "page.html")
    assert "only the shares are drawn" in (tmp_path / "page.html").read_text("utf-8")
    with pytest.raises(vs.VarshareError, match="pickled result"):
        _ = loaded.residuals


def test_copy_of_a_result_keeps_its_rows(data):
    assert len(copy.deepcopy(vs.fit(data, "y", "x")).residuals) == ROWS


def swap_two(values):
    other = int(np.argmax(values != values[0]))
    values[[0, other]] = values[[other, 0]]


CHANGES = {
    "doubled": lambda data: data["y"].__imul__(2),
    "sorted": lambda data: data["y"].sort(),
    "last digit": lambda data: data["x"].put(7, np.nextafter(data["x"][7], 9)),
    "two outcomes swapped": lambda data: swap_two(data["y"]),
    "two groups swapped": lambda data: swap_two(data["k"]),
    "unknown group": lambda data: data["k"].put(0, 10**9),
    "two labels swapped": lambda data: swap_two(data["half"]),
    "weight": lambda data: data["w"].put(3, 5.0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_array_is_refused_wherever_rows_are_read_again(change, data):
    result = vs.fit(data, "y", ["x", "k", "half"], categorical="k", weights="w")
    CHANGES[change](data)
    for read in (lambda: result.residuals, result.predict, result.working, result.plot):
        with pytest.raises(vs.VarshareError, match="data has changed"):
            read()


def test_cross_validated_chart_never_pairs_new_outcomes_with_old_predictions(data):
    result = vs.cross_validate(data, "y", "x")
    data["y"].sort()
    with pytest.raises(vs.VarshareError, match="data has changed"):
        result.plot()


def test_small_file_that_is_rewritten_keeps_its_residuals(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("x,y\n1,3\n3,3\n5,6\n7,5\n9,8\n")
    result = vs.fit(path, "y", "x")
    path.write_text("x,y\n1,8\n3,3\n5,6\n7,5\n9,3\n")
    # A small file is held in memory, so its rows are still the ones that were fitted.
    np.testing.assert_allclose(result.residuals, [0.4, -0.8, 1, -1.2, 0.6])
