"""The sentences of `drivers` speak in the table's own labels and units."""

import re

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.present import words
from varshare.present.charts.axes import predictor_axis
from varshare.present.charts.description import Axis


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    owns, (age, debt, noise) = rng.random(1500) < 0.5, rng.normal(size=(3, 1500))
    is_good = rng.random(1500) < 0.3 + 0.4 * owns
    table = {"status": np.where(is_good, "good", "bad"), "owns": np.where(owns, "yes", "no")}
    table |= {"age": age, "debt": debt, "kind": rng.choice(["a", "b"], 1500)}
    return pd.DataFrame(table | {"wait": pd.to_timedelta(9 + 3 * owns + noise / 4, "h")})


@pytest.mark.parametrize(("label", "way"), [("good", "higher"), ("bad", "lower")])
def test_a_rate_is_said_to_be_of_its_label(loans, label, way):
    result = vs.drivers(loans.drop(columns="wait"), "status", positive=label)
    assert f"whether status is {label}" in str(result).splitlines()[0]
    assert f"direction (of the rate of {label})" in str(result)
    assert result.parts["owns"].direction.endswith(f"points {way} where owns is yes")
    assert str(result).endswith(
        f"Read as 1 for {label}: status; as groups: owns and kind; as numbers: age and debt."
    )


def test_durations_have_their_units(loans):
    part = vs.drivers(loans, "wait", ["owns", "age"]).parts["owns"]
    assert part.direction == "about 3 hours higher where owns is yes"
    assert " minutes." in str(vs.explain(loans, "wait", "owns"))
    late = (loans.wait > pd.Timedelta(hours=10.5)) + loans.age / 5
    result = vs.headroom(loans.assign(y=late, p=0.5), "y", "wait", "p")
    assert " hours or " in result.parts["wait"].where


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(1, "1 second"), (90, "90 seconds"), (9000, "2.5 hours"), (6e5, "6.94 days")],
)
def test_a_duration_takes_the_unit_that_suits_it(seconds, said):
    assert words.duration(seconds) == said


def test_an_outcome_that_is_computed_from_its_predictors_is_pointed_out(loans):
    table = loans.assign(mean=(loans.age + loans.debt) / 2)
    assert "mean may be computed from" in str(vs.drivers(table, "mean", ["age", "debt"]))


def test_whole_numbers_get_no_ticks_between_them():
    assert predictor_axis(Axis("level"), np.array([0, 1, np.nan, 3])).scale == "whole"
    assert predictor_axis(Axis("level"), np.array([0, 1.5, 3])).scale == "number"


def test_an_infinite_predictor_is_not_said_to_cost_its_row(loans):
    with pytest.raises(vs.VarshareError, match=r"must be finite.*as a gap"):
        vs.drivers(loans.assign(age=[np.inf, *loans.age[1:]]), "debt", "age")


@pytest.mark.parametrize("kind", ["whole numbers", "mostly zeros", "rare flag"])
def test_low_and_high_are_the_outer_tenths_of_the_rows(kind, rng):
    z, other, noise = rng.normal(size=(3, 1000))
    x = {
        "whole numbers": np.round(6 * z),
        "mostly zeros": np.maximum(np.round(8 * z + 5), 0),
        "rare flag": 20.0 * (z > 1.8),
    }[kind]
    rise = 20 if kind == "rare flag" else np.sort(x)[-100:].mean() - np.sort(x)[:100].mean()
    result = vs.drivers(y=x + 5 * other + noise, x={"x": x, "other": other})
    said = re.fullmatch(r"rises by about (\d+) from low to high x", result.parts["x"].direction)
    assert int(said[1]) == pytest.approx(rise, abs=1)
