"""`twins` with yes/no traits, and with other kin."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import varshare as vs
from varshare.models.twins.threshold import NODES, fill_rule, orthant
from varshare.results.origin import reproduction

RELATED = {"MZ": 1, "DZ": 0.5, "sibling": 0.5, "half": 0.25, "adopted": 0}
R_CASES = """heavy_women_ace heavy_women_ade heavy_men heavy_older_women heavy_older_men tall_women
tall_older_women yes_no measured_ace measured_ade no_twins cousins with_gaps rare adoptees ridges"""


@pytest.mark.parametrize("name", R_CASES.split())
def test_matches_openmx(published, name):
    case = published[f"kin_{name}"]
    result = vs.twins(case["path"], case["y"], zygosity="kind", **case["options"])
    assert {name: part.share for name, part in result.parts.items()} == case["close"]("share")
    assert list(result.parts[result.model[0]].classical_interval) == case["close"]("first_ci")
    assert result.minus_2_log_likelihood == case["close"]("minus2ll")


def relatives(kinds=("MZ", "DZ"), n=3000, a=0.5, c=0.2, seed=0):
    rng, kind = np.random.default_rng(seed), np.repeat(kinds, n)
    related = np.repeat([RELATED[each] for each in kinds], n)
    common = (a * related + c)[:, None]
    y = np.sqrt(common) * rng.normal(size=common.shape)
    y = y + np.sqrt(1 - common) * rng.normal(size=(len(kind), 2))
    return pd.DataFrame({"y1": y[:, 0], "y2": y[:, 1], "kind": kind, "related": related})


def above(data, threshold):
    return data.assign(y1=1.0 * (data["y1"] > threshold), y2=1.0 * (data["y2"] > threshold))


def figures(result):
    return [f for part in result.parts.values() for f in (part.share, *part.interval)]


def holds(part, truth):
    return part.interval.low <= truth <= part.interval.high


@pytest.mark.parametrize(
    ("h", "k", "r"), [(0, 0, 0.5), (-2, -2, 0.9), (-1, 1, -0.99), (1, -0.3, 0.7)]
)
def test_orthant_is_scipys(h, k, r):
    expected = stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf([h, k])
    fill_rule(rule := np.empty((len(NODES), 3)), abs(r))
    found = orthant(float(h), float(k), np.sign(r), abs(r), rule)
    assert found[0] == pytest.approx(expected, abs=1e-7)


def test_rare_additive_trait_is_on_the_liability_scale():
    data = above(relatives(n=20_000, a=0.8, c=0), 1.645)
    result = vs.twins(data, "y*", zygosity="kind")
    assert holds(result, 0.8)
    assert result.interval.low > 0.65
    assert result.correlations == pytest.approx({"MZ": 0.8, "DZ": 0.4}, abs=0.05)
    assert "on the liability scale" in str(result).splitlines()[0]
    observed = vs.twins(data, "y*", zygosity="kind", scale="observed")
    assert (result.scale, observed.scale) == ("liability", "observed")
    assert observed.share < 0.5


def test_pairs_alone_give_the_tetrachoric_correlation():
    """At a threshold of 0, two yeses have the chance 1/4 + arcsin(r) / 2π."""
    result = vs.twins(y=[[1, 1], [1, 0], [0, 1], [0, 0], [1, None]], counts=[41, 21, 19, 41, 30])
    assert result.share == pytest.approx(np.sin(2 * np.pi * (41 / 122 - 1 / 4)))
    complete = vs.twins(y=[[1, 1], [1, 0], [0, 1], [0, 0]], counts=[41, 21, 19, 41])
    assert figures(result) == pytest.approx(figures(complete))


def test_given_columns_move_each_twins_threshold():
    data, rng = relatives(n=4000), np.random.default_rng(1)
    data["age"], data[["sex1", "sex2"]] = rng.normal(size=8000), rng.integers(2, size=(8000, 2))
    for k in "12":
        data[f"y{k}"] += data["age"] + data[f"sex{k}"]
    wide = above(data, 1).reset_index()
    result = vs.twins(wide, "y*", zygosity="kind", given=["age", "sex1", "sex2"], model="ACE")
    assert holds(result.parts["A"], 0.5)
    assert holds(result.parts["C"], 0.2)
    assert result.parts["C"].interval.high < 0.4


@pytest.mark.parametrize("options", [{}, {"given": "site"}])
def test_long_weighted_and_twice_entered_tables_agree(options):
    wide = above(relatives(n=300), 0.5).assign(site=list("ab") * 300, w=7.0).reset_index()
    wide.loc[:20, "y2"] = np.nan
    expected = figures(vs.twins(wide, ["y1", "y2"], zygosity="kind", **options))
    long = pd.wide_to_long(wide, "y", "index", "twin").reset_index()
    long["y"] = long["y"].map({0: "no", 1: "yes"})
    found = vs.twins(long, "y", pair="index", zygosity="kind", weights="w", **options)
    assert figures(found) == pytest.approx(expected, abs=1e-6)
    twice = pd.concat([wide, wide.rename(columns={"y1": "y2", "y2": "y1"})])
    found = vs.twins(twice, ["y1", "y2"], zygosity="kind", **options)
    assert figures(found) == pytest.approx(expected, abs=1e-6)


def test_identical_pairs_that_all_agree_leave_no_own_environment():
    data = above(relatives(n=40), 0)
    data["y2"] = data["y2"].mask(data["kind"] == "MZ", data["y1"])
    part = vs.twins(data, "y*", zygosity="kind").parts["E"]
    assert part.share == pytest.approx(0, abs=1e-9)
    assert 0 < part.interval.high < 0.1


@pytest.mark.parametrize("kinds", [tuple(RELATED), ("sibling", "half"), ("sibling", "adopted")])
def test_other_kin_give_the_true_shares(kinds):
    data = relatives(kinds)
    others = {kind: RELATED[kind] for kind in kinds if kind not in ("MZ", "DZ")}
    result = vs.twins(data, "y*", zygosity="kind", relatedness=others)
    assert holds(result.parts["A"], 0.5)
    assert holds(result.parts["C"], 0.2)
    assert result.pairs == dict.fromkeys(kinds, 3000)
    assert vs.twins(data, "y*", relatedness="related").share == pytest.approx(result.share)
    assert result._chart().panels[-1].title.endswith(" pairs")


def test_relatedness_of_twins_is_their_zygosity():
    data = relatives(n=200)
    expected = figures(vs.twins(data, "y*", zygosity="kind", model="ADE"))
    assert figures(vs.twins(data, "y*", relatedness="related", model="ADE")) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("kinds", "options", "message"),
    [
        (("MZ", "DZ", "half"), {"zygosity": "kind"}, "other kin with --relatedness"),
        (("DZ", "half"), {"zygosity": "kind", "relatedness": {"half": 25}}, "from 0 to 1"),
        (("DZ", "half"), {"zygosity": "kind", "relatedness": {"step": 0}}, "No pair has 'step'"),
        (("DZ", "half"), {"zygosity": "kind", "relatedness": "related"}, "either a column"),
        (("DZ", "half"), {"relatedness": {"half": 0.25}}, "either a column"),
        (("DZ", "half"), {"relatedness": "kind"}, "one in 'kind' is"),
        (("DZ", "sibling"), {"relatedness": "related"}, "cannot tell the sources of the ACE"),
        (("DZ", "adopted"), {"relatedness": "related", "model": "ADE"}, "cannot tell"),
        (("MZ", "DZ"), {"zygosity": "kind", "scale": "liability"}, "more than two values"),
    ],
)
def test_refusal_says_why(kinds, options, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.twins(relatives(kinds, n=20), "y*", **options)


def test_given_level_with_one_outcome_is_refused():
    data = above(relatives(n=100), 0.5)
    data["site"] = np.where((data["y1"] + data["y2"] == 0) & (data.index < 30), "a", "b")
    with pytest.raises(vs.VarshareError, match="separation"):
        vs.twins(data, "y*", zygosity="kind", given="site")


@pytest.mark.parametrize(
    "options",
    [
        {"zygosity": "kind", "relatedness": {"half": 0.25}},
        {"relatedness": "related", "scale": "observed"},
    ],
)
def test_command_gives_the_same_answer_and_is_reproduced(cli, tmp_path, options):
    above(relatives(("MZ", "DZ", "half"), 100), 0).to_csv(path := tmp_path / "kin.csv", index=False)
    result = vs.twins(path, ["y1", "y2"], **options)
    command = shlex.split(reproduction(result._origin, 0.95))
    assert json.loads(cli(*command[1:], "--json").out) == result.to_dict()
