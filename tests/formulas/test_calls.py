"""A formula gives what its columns give when they are made by hand, on every source."""

import json
import pickle
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import varshare as vs
from varshare.data import table as tables
from varshare.results.origin import reproduction

FORMULA = "log(y) ~ poly(x, 2) + scale(z)*g + g*h + I(h == 'u'):sqrt(x)"


@pytest.fixture
def short_batches(monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CELLS", 1)


def coefficients(data, formula=FORMULA, **options):
    return dict(vs.fit(data, formula, confidence_level=None, **options).coefficients)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "lazy", "records", "dask"])
def test_what_terms_learn_depends_on_no_source_or_batch(table, tmp_path, request, form):
    whole = coefficients(table)
    request.getfixturevalue("short_batches")
    if form in ("csv", "parquet"):
        getattr(table, f"to_{form}")(data := tmp_path / f"rows.{form}", index=False)
    elif form == "dask":
        data = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=4)
    else:
        lazy = pl.from_pandas(table).lazy()
        data = {"frame": table, "lazy": lazy, "records": table.to_dict("records")}[form]
    assert coefficients(data) == pytest.approx(whole, rel=1e-9)


def test_a_polynomial_keeps_its_digits_far_from_zero(table, short_batches):
    table["x"] = np.round(table.x * 1024) / 1024
    moved = coefficients(table.assign(x=table.x + 2.0**40), "y ~ poly(x, 8)")
    assert moved == pytest.approx(coefficients(table, "y ~ poly(x, 8)"), rel=1e-9)


@pytest.mark.parametrize("formula", ["y ~ x*g", "y ~ x*z*g", "y ~ x:g | g", "y ~ 0 + g + x:g"])
def test_a_timestamp_keeps_its_interactions(table, formula):
    late = table.assign(x=1.8e9 + 100 * table.x)
    found, expected = vs.fit(late, formula), vs.fit(table, formula)
    assert found.share == pytest.approx(expected.share, rel=1e-7)
    assert found.predict(late) == pytest.approx(expected.predict(), abs=1e-6)
    assert {"I(x - 1800000000):g[c]", "g[c]:I(x - 1800000000)"} & set(found.coefficients)


@pytest.mark.parametrize(
    ("formula", "offset"),
    [
        ("y ~ x*z", 2.0**30),
        ("y ~ x*z*w", -(2.0**19)),
        ("y ~ x*z*g", 2.0**11),
        ("y ~ x + z + I(x * z / 100)", 2.0**30),
        ("y ~ I(x^3) + x^2 + x", 2.0**20),
        ("y ~ (x + I(x^2))*g", 2.0**30),
        ("y ~ poly(x, 6, raw = TRUE)", 2.0**11),
    ],
)
def test_products_and_powers_far_from_zero_fit_as_they_do_near_it(formula, offset):
    rng = np.random.default_rng(0)
    x, z, w, noise = np.round(rng.normal(size=(4, 500)) * 1024) / 1024
    near = pd.DataFrame({"x": x, "z": z, "w": w, "g": rng.choice(["a", "b"], 500)})
    near["y"] = x * z * (1 + w) + x * x + x**3 / 3 + noise
    far = near.assign(x=x + offset, z=z + offset, w=w + offset)
    found, expected = vs.fit(far, formula), vs.fit(near, formula)
    assert found.predict(far) == pytest.approx(expected.predict(), abs=1e-5)
    assert found.unexplained == pytest.approx(expected.unexplained, rel=1e-7)
    assert "collinear" not in str(found)


@pytest.mark.parametrize("terms", ["x:z", "0 + x*z", "x + I(x^3)"])
def test_a_product_keeps_an_origin_that_the_model_depends_on(table, terms):
    found = vs.fit(table.assign(x=table.x + 1e6, z=table.z + 1e6), f"y ~ {terms}")
    assert list(found.coefficients)[-1] in ("x:z", "I(x^3)")


def test_a_timestamp_keeps_its_interactions_among_fixed_terms(table):
    found, expected = (
        [part.share for part in vs.components(rows, "y ~ x*g + x*z + (1 | k)").parts.values()]
        for rows in (table.assign(x=1.8e9 + 100 * table.x), table)
    )
    assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("term", ["poly(x, 1)", "I(z > 99):x"])
def test_the_working_shows_a_term_of_one_column(table, term):
    fit = vs.fit(table[::100], f"y ~ {term}")
    assert f"= {fit.share:.6g}" in fit.working()


def test_counts_are_repeated_rows(table):
    repeated = table.loc[table.index.repeat(table.k)]
    assert coefficients(table, counts="k") == pytest.approx(coefficients(repeated), rel=1e-9)


def test_each_segment_is_fitted_as_it_would_be_alone(table):
    found = vs.fit(table, FORMULA, by="k", confidence_level=None)
    assert found["2"].coefficients == pytest.approx(coefficients(table[table.k == 2]), rel=1e-9)
    found = vs.fit(table, "log(y) ~ x", by="k", confidence_level=None)
    assert found.overall.share == pytest.approx(np.log(table.y).corr(table.x) ** 2)


def test_a_slope_and_a_coefficient_have_the_same_reference_level(table):
    rows = table.assign(dose=np.where(table.h == "u", 5, 10), id=np.arange(len(table)) % 30)
    found = vs.components(rows, "y ~ factor(dose) + (factor(dose) | id)", confidence_level=None)
    assert "factor(dose)[10]" in found.covariances["id"]
    assert "factor(dose)[10]" in coefficients(rows, "y ~ factor(dose)")


def test_a_dot_skips_the_columns_that_have_another_role(table):
    found = vs.fit(
        table.reset_index(names="rownames"),
        "log(y) ~ .",
        weights="k",
        cluster="h",
        confidence_level=None,
    )
    assert list(found.coefficients) == ["intercept", "x", "z", "g[b]", "g[c]"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(y) ~ x", r"log\(y\) has no finite value at row 701, where y is 0.*log1p"),
        ("x ~ I(1/y):g", "1/y has no finite value at row 701, where y is 0"),
        ("x ~ I(sqrt(y - 0.001) > 1)", r"sqrt\(y - 0.001\) has no finite value at row 701"),
        ("x ~ poly(log(y), 2)", r"log\(y\) has no finite value, where y is 0"),
    ],
)
def test_an_undefined_value_is_refused_and_never_dropped(table, short_batches, formula, message):
    table.loc[700, "y"], table.loc[690, "x"] = 0.0, np.nan
    for call in (vs.fit, vs.apportion):
        with pytest.raises(vs.VarshareError, match=message):
            call(table, formula)


@pytest.mark.parametrize("call", [vs.fit, vs.apportion])
def test_an_undefined_value_in_an_interaction_is_refused_with_its_row(table, call):
    with pytest.raises(vs.VarshareError, match=r"at row \d"):
        call(table, "y ~ log(z)*g")


def test_a_row_with_a_gap_is_left_out_whatever_its_other_values(table):
    table.loc[:399, "z"], table.loc[0, "y"], table.loc[400, "g"] = np.nan, -1.0, None
    found = vs.fit(table, FORMULA, time=False)
    assert (found.n, found.n_dropped) == (1099, 401)
    assert found.coefficients == pytest.approx(coefficients(table.dropna()), rel=1e-9)
    assert any(note.startswith("log(y) differs between the rows kept") for note in found.notes)


def test_predictions_use_what_the_fit_learnt(table):
    found = vs.fit(table, FORMULA)
    new = table.iloc[[1400, 3, 900]].drop(columns="y")
    expected = found.predict()[[1400, 3, 900]]
    assert pickle.loads(pickle.dumps(found)).predict(new) == pytest.approx(expected)
    assert found.predict(new.iloc[0].to_dict()) == pytest.approx(expected[0])
    assert np.isnan(found.predict(new.assign(g=[None, "b", "b"]))).tolist() == [True, False, False]
    with pytest.raises(vs.VarshareError, match="no row where g is 'd'"):
        found.predict(new.assign(g="d"))
    curve = vs.fit(table, "y ~ log(x)")
    assert curve.predict(np.e) == pytest.approx(sum(curve.coefficients.values()))
    with pytest.raises(vs.VarshareError, match="where x is -1"):
        curve.predict([1, -1])


def test_an_empty_cell_is_named_and_has_no_prediction(table):
    found = vs.fit(table[(table.g != "c") | (table.h != "v")], "y ~ g*h")
    assert "Cells of g:h that have no rows, and so no effect: 1." in found.notes
    with pytest.raises(vs.VarshareError, match="no row where g is 'c' and h is 'v'"):
        found.predict({"g": "c", "h": "v"})


def test_sentences_and_charts_name_the_terms(table):
    found = vs.fit(table, "log(y) ~ sqrt(x)")
    text = " ".join(str(found).split())
    assert "in sqrt(x) explains" in text
    assert "of the variance in log(y)" in text
    assert found.columns == {"y": "number", "x": "number"}
    panel = found._chart().panels[1]
    assert (panel.x.label, panel.y.label) == ("sqrt(x)", "log(y)")
    assert "A linear fit in z, g and z:g explains" in str(vs.fit(table, "y ~ z*g"))


def test_a_curve_in_one_column_is_drawn_along_that_column(table):
    found = vs.fit(table, "log(y) ~ x + log(x) + I(x > 3)")
    panel = found._chart().panels[1]
    _, curve, points = panel.layers
    assert panel.x.label == "x"
    assert (points.x, points.y) == (pytest.approx(table.x), pytest.approx(np.log(table.y)))
    assert curve.y == pytest.approx(found.predict(curve.x))
    assert "not its rows" in pickle.loads(pickle.dumps(found))._checked_chart({}).caption


def test_columns_after_the_bar_are_categories_there_alone(table):
    found = vs.fit(table, "y ~ x + k:z | k + g^h")
    expected = vs.fit(table, "y ~ x + k:z + factor(k) + g*h")
    assert found.share + found.given_share == pytest.approx(expected.share)
    assert found.coefficients["k:z"] == pytest.approx(expected.coefficients["k:z"])
    assert found.predict(table.head()) == pytest.approx(expected.predict(table.head()))
    assert "of k and g:h" in found._title()
    first, second = (
        vs.apportion(each, "y ~ x + x:g | g").parts["x:g"].lmg
        for each in (table, table.assign(x=table.x + 1e6, g=table.g.replace({"a": "z"})))
    )
    assert first == pytest.approx(second)


@pytest.mark.parametrize("given", ["g", "g^k + h"])
def test_a_pickle_predicts_within_given_levels(table, given):
    fit = vs.fit(table, f"y ~ x | {given}")
    twice = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fit))))
    assert twice.predict(table[::-1]) == pytest.approx(table.y[::-1] - fit.residuals[::-1])


def test_screen_takes_an_interaction_among_given_columns(table):
    found = vs.screen(table, ["y"], "k", design="components", given=["g:h"])
    assert found.share[0] == pytest.approx(vs.components(table, "y", "k", given="g:h").share)
    assert found.n == 1500


def test_a_column_whose_name_has_a_tilde_or_a_colon_wins(table):
    table["y ~ z"], table["x:z"] = table.x**2, table.k
    assert vs.fit(table, "y ~ z", "x").share == pytest.approx(table.x.corr(table.x**2) ** 2)
    with pytest.raises(vs.VarshareError, match="name the other columns too"):
        vs.fit(table, "y ~ z")
    assert vs.fit(table, "y", ["x:z"]).share == pytest.approx(table.y.corr(table.k) ** 2)


@pytest.mark.parametrize("call", ["explain", "groups", "ladder", "drivers", "score"])
def test_other_calls_say_that_they_take_no_formula(table, call):
    with pytest.raises(vs.VarshareError, match="fit, apportion, anova and components"):
        getattr(vs, call)(table, "y ~ x")


def test_the_order_of_r_is_refused_with_the_right_one(table):
    for args, kwargs in [
        (("y ~ x",), {"data": table}),
        (("y ~ x", table), {}),
        ((table,), {"formula": "y ~ x"}),
    ]:
        with pytest.raises(vs.VarshareError, match="table first, and the formula second"):
            vs.fit(*args, **kwargs)
    with pytest.raises(vs.VarshareError, match="A transform goes in a formula"):
        vs.fit(table, "log(y)", "x")


def test_a_colon_joins_columns_among_names_and_values(table):
    expected = coefficients(table.assign(w=table.x**2), "y ~ z*g + w")
    found = vs.fit(table, "y", ["Z", "z : g", "g", (table.x**2).rename("w")])
    assert found.coefficients == pytest.approx(expected)
    found = vs.fit(table, "y", ["x", table.x**2, (table.z * 2).to_numpy()])
    assert found.share == pytest.approx(vs.fit(table, "y ~ x + x^2 + z").share)
    assert list(found.coefficients) == ["intercept", "x", "x1", "x2"]


def test_a_degree_does_not_go_with_interactions(table):
    with pytest.raises(vs.VarshareError, match="would raise x:z to powers"):
        vs.fit(table, "y ~ x*z", degree=2)


def test_an_interaction_gets_what_its_margins_lack():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 20_000))
    table = pd.DataFrame({"a": a, "b": b, "y": a + a * b + noise})
    parts = vs.apportion(table, "y", ["a", "b", "a:b"]).parts
    assert [part.share for part in parts.values()] == pytest.approx([1 / 3, 0, 1 / 3], abs=0.02)


@pytest.mark.parametrize("formula", ["y ~ x*z*g + g*h", "y ~ g*x + h + h:z + g:z + z"])
def test_parts_depend_on_no_origin_or_reference_level(table, formula):
    moved = table.assign(x=table.x + 1e6, z=1e6 - 3 * table.z, g=table.g.replace({"a": "z"}))
    first, second = (vs.apportion(each, formula, time=False).parts for each in (table, moved))
    for name, part in first.items():
        other = second[name]
        assert (other.lmg, other.raw, other.interval.high) == pytest.approx(
            (part.lmg, part.raw, part.interval.high), abs=1e-7
        )


@pytest.mark.parametrize("balanced", [False, True])
def test_no_margin_keeps_what_it_fits_of_an_interaction_by_chance(balanced):
    rng, rows, found = np.random.default_rng(0), np.arange(96), []
    for _ in range(120):
        h, g = (rows % 2, rows // 2 % 6) if balanced else rng.integers([[2], [6]], size=(2, 96))
        y = (2 * h - 1) * (0.3**0.5 + 0.6**0.5 * (-1) ** g) + 0.1**0.5 * rng.normal(size=96)
        table = {"y": y, "h": h, "g": g}
        parts = vs.apportion(table, "y ~ h*factor(g)", confidence_level=None).parts
        found.append([part.raw for part in parts.values()])
    assert np.mean(found, axis=0) == pytest.approx([0.3, 0.0, 0.6], abs=0.015)


def test_bundles_and_given_columns_hold_interactions(table):
    found = vs.apportion(table, "y", {"z": ["z", "z:g"], "x": "x"}, given=["g:h"])
    whole, before = vs.fit(table, "y ~ g*h + g*z + x"), vs.fit(table, "y ~ g*h")
    assert list(found.parts) == ["z", "x"]
    assert found.r_squared == pytest.approx(whole.share - before.share)
    assert vs.apportion(table, "y ~ z + z:g + x | g:h").r_squared == pytest.approx(found.r_squared)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ (1 | g/h)", {"x": ["g", "g:h"]}),
        ("y ~ z + (1 | factor(k)) + (0 + z | k)", {"x": "k", "slopes": "z || k"}),
        ("y ~ z + (0 + z | k)", {"x": "k", "slopes": "0 + z | k"}),
        ("y ~ log(x)*h + (log(x) | g)", {"x": "g", "fixed": ["w", "h", "w:h"], "slopes": "w"}),
        ("y ~ poly(x, 2) + (1 | g)", {"x": "g", "fixed": ["x", "square"]}),
        ("cbind(k, 4 - k) ~ z + (1 | g)", {"y": "k", "x": "g", "fixed": "z", "trials": "four"}),
    ],
)
def test_components_takes_the_formulas_of_lme4(table, formula, options):
    by_hand = table.assign(w=np.log(table.x), square=table.x**2, four=4)
    found = vs.components(table, formula, confidence_level=None)
    expected = vs.components(by_hand, **{"y": "y"} | options, confidence_level=None)
    assert (found.marginal, found.conditional) == pytest.approx(
        (expected.marginal, expected.conditional), abs=1e-6
    )


@pytest.mark.parametrize(
    "formula", ["y ~ x", "y ~ (1 | g) + (0 + x + z | g)", "y ~ 0 + x + (1 | g)"]
)
def test_components_refuses_a_model_that_it_would_have_to_change(table, formula):
    with pytest.raises(vs.VarshareError, match=r"intercept|no sampled factor"):
        vs.components(table, formula)


@pytest.mark.parametrize(
    ("call", "formula"),
    [("fit", "y ~ 0 + z*g"), ("apportion", "log(y) ~ x*z | g"), ("components", "y ~ (z | g)")],
)
def test_the_command_and_the_one_on_a_page_give_the_same(table, tmp_path, cli, call, formula):
    table.to_csv(path := tmp_path / "rows~1.csv", index=False)
    found = getattr(vs, call)(path, formula)
    repeated = shlex.split(reproduction(found._origin, 0.95))[1:]
    assert repeated == [call, str(path), "-y", formula]
    for words in ([call, path, formula], [call, "--formula", formula, path], repeated):
        assert json.loads(cli(*words, "--json").out)["share"] == found.share


def test_the_command_refuses_a_formula_that_is_out_of_place(cli, penguins):
    assert "explain takes no formula" in cli("explain", penguins, "year ~ sex").err
    assert "in quotes" in cli("fit", penguins, "year", "~", "sex").err
    assert "in place of -y" in cli("fit", penguins, "year ~ sex", "-x", "sex").err
    assert "-x is missing" in cli("fit", penguins, "-y", "year").err


def test_a_stream_is_read_once_and_only_a_formula_loads_the_parser(table):
    script = (
        "import sys, varshare as vs\n"
        "rows = {'y': [1, 3, 2], 'a': [1, 2, 4], 'b': [2, 1, 1]}\n"
        "vs.fit(rows, 'y', 'a:b', confidence_level=None)\n"
        "assert 'formulaic' not in sys.modules\n"
        "from varshare.cli.main import main\n"
        "main(['fit', '-', 'log(y) ~ . + scale(x):g', '--json', '--no-interval'])"
    )
    rows = table.to_csv(index=False, sep=";")
    done = subprocess.run(
        [sys.executable, "-c", script], input=rows, text=True, capture_output=True
    )
    expected = coefficients(table, "log(y) ~ . + scale(x):g")
    assert json.loads(done.stdout)["coefficients"] == pytest.approx(expected)
