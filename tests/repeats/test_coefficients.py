"""The coefficients of the fixed terms in `components`, and the directions that they show."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import varshare as vs

R_CASES = "sleep growth cake curves own_slopes nested crossed given"
R_CASES += " herds contraception aggression wheeze immunisation"


@pytest.mark.parametrize("name", R_CASES.split())
def test_matches_lme4(published, name):
    case = published[f"effects_{name}"]
    result = vs.components(case["path"], case["y"], **case["options"])
    expected, tolerance = case["expected"], case["tolerance"]["default"]

    def in_any_order(figures):
        return {frozenset(name.split(":")): value for name, value in figures.items()}

    errors = in_any_order(expected["errors"])
    assert in_any_order(result.standard_errors) == pytest.approx(errors, rel=tolerance)
    found = in_any_order(result.coefficients)
    for name, value in in_any_order(expected["coefficients"]).items():
        assert found[name] == pytest.approx(value, abs=tolerance * errors[name])


@pytest.fixture
def trial(rng):
    person, dose = np.arange(240) // 8, rng.integers(8, size=240)
    arm, site = np.array(list("abc"))[person % 3], rng.choice(["north", "south"], 240)
    y = 2 * (arm == "c") - 0.5 * dose + 0.5 * rng.normal(size=30)[person] + rng.normal(size=240)
    return pd.DataFrame({"y": y, "person": person, "dose": dose, "arm": arm, "site": site})


def figures(result):
    return np.array([list(each.values()) for each in (result.coefficients, result.standard_errors)])


@pytest.mark.parametrize(("y", "dose"), [(1e100, 1e-100), (1e-100, 1e150), (1, 1e-300)])
def test_they_are_in_the_units_of_the_columns(trial, y, dose):
    formula = "y ~ dose * site + (1 | person)"
    found = vs.components(trial.assign(y=trial["y"] * y, dose=trial["dose"] * dose), formula)
    expected = figures(vs.components(trial, formula)) * [y / dose, y, y / dose]
    assert figures(found) == pytest.approx(expected, rel=1e-7, abs=0)


def test_timestamp_in_an_interaction_keeps_its_slopes(trial):
    formula = "y ~ dose * site + (1 | person)"
    found = vs.components(trial.assign(dose=trial["dose"] + 1.8e9), formula)
    expected = figures(vs.components(trial, formula))
    assert figures(found)[:, ::2] == pytest.approx(expected[:, ::2], rel=1e-5)
    assert found.coefficients["site[south]"] == pytest.approx(-1.8e9 * expected[0, 2], rel=1e-5)


def test_none_is_given_where_rounding_would_decide(trial, rng):
    far = trial.assign(dose=trial["dose"] + 1e9, age=rng.normal(size=240) + 1e9)
    result = vs.components(far, "y ~ dose * age + (1 | person)")
    assert set(result.coefficients.values()) == {None}
    assert any("too far from 0" in note for note in result.notes)


@pytest.mark.parametrize("outcome", ["y", "y > -1"])
def test_counts_are_repeated_rows(trial, outcome):
    trial = trial.assign(y=trial.eval(outcome), n=1 + np.arange(240) % 3)
    formula = "y ~ dose + arm + (1 | person)"
    expected = figures(vs.components(trial.loc[trial.index.repeat(trial["n"])], formula))
    assert figures(vs.components(trial, formula, counts="n")) == pytest.approx(expected, rel=1e-3)


def test_cells_without_their_margins_are_measured_from_the_first(trial):
    cells = vs.components(trial, "y", "person", fixed="arm:site")
    joined = vs.components(trial.assign(c=trial["arm"] + trial["site"]), "y", "person", fixed="c")
    assert next(iter(cells.coefficients)) == "arm[a]:site[south]"
    assert figures(cells) == pytest.approx(figures(joined))


def test_column_that_repeats_others_has_none_and_no_direction_is_given(trial):
    result = vs.components(trial.eval("less = -dose"), "y", "person", fixed=["dose", "less"])
    assert result.coefficients["less"] is result.standard_errors["less"] is None
    assert "direction" not in str(result)


def test_directions_are_said(trial):
    text = str(vs.components(trial, "y", "person", fixed=["dose", "arm"]))
    assert all(way in text for way in ("falls with dose", "not clear", "higher than for a"))


@pytest.mark.parametrize("terms", ["dose * site", "dose + I(dose^2)", "poly(dose, 2)"])
def test_column_in_several_terms_has_no_direction(trial, terms):
    text = str(vs.components(trial, f"y ~ arm + {terms} + (1 | person)"))
    assert "higher than for a" in text
    assert "falls with" not in text
    assert "rises with" not in text


@pytest.mark.parametrize(("change", "way"), [(1.01, "higher than"), (0.99, "not clear")])
def test_direction_between_few_levels_is_that_of_students_test_on_their_means(rng, change, way):
    means, noise = np.array([0.0, 5, 9, 9, 12, 17]), rng.normal(size=(6, 10))
    p = stats.ttest_ind(means[:3], means[3:]).pvalue
    y = means[:, None] + noise - noise.mean(axis=1, keepdims=True)
    data = {"y": y.ravel(), "g": np.arange(60) // 10, "arm": np.repeat(["a", "b"], 30)}
    assert way in str(vs.components(data, "y", "g", fixed="arm", confidence_level=1 - change * p))


def test_every_form_of_the_result_has_them(trial, tmp_path):
    result = vs.components(trial, "y", "person", fixed=["dose", "arm"])
    assert json.loads(json.dumps(result.to_dict()))["coefficients"] == result.coefficients
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    result.report(page := tmp_path / "page.html")
    assert "falls with dose" in page.read_text(encoding="utf-8")
    by_site = vs.components(trial, "y", "person", fixed="dose", by="site")
    alone = vs.components(trial[trial["site"] == "north"], "y", "person", fixed="dose")
    for text in (result.to_apa(), result.to_markdown(), result.to_latex(), by_site.to_apa()):
        assert "Fixed Effects" in text
    assert by_site["north"].coefficients == pytest.approx(alone.coefficients)
