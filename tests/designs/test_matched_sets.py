"""Clusters within pairs or blocks. The predictor and the set each explain a quarter."""

import numpy as np
import pandas as pd
import pytest

import varshare as vs

CALLS = {
    "fit": lambda rows: vs.fit(rows, "y", "x", given="set", cluster="school"),
    "apportion": lambda rows: vs.apportion(rows, "y", "x", given="set", cluster="school"),
    "explain": lambda rows: vs.explain(rows, "y", "x", given="set", cluster="school"),
    "apportion beside": lambda rows: part(vs.apportion, rows),
    "drivers beside": lambda rows: part(vs.drivers, rows),
}


def part(call, rows):
    return call(rows, "y", ["x", "set"], cluster="school").parts["x"]


def schools(predictor, sets=500, each=2, slope=1.0, seed=0):
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(sets * each), rng.integers(3, 9, sets * each))
    trait, effects = rng.normal(size=(2, sets * each))[:, school]
    own, noise = rng.normal(size=(2, len(school)))
    x = {"treatment": school % 2 * 2.0 - 1, "of schools": trait, "of pupils": own}[predictor]
    y = slope * x + rng.normal(size=sets)[school // each] + 0.7 * effects + 1.51**0.5 * noise
    rows = pd.DataFrame({"y": y, "x": x, "school": school, "set": school // each})
    return rows.astype({"set": str}).assign(set=lambda rows: "s" + rows["set"])


@pytest.mark.parametrize("predictor", ["treatment", "of schools", "of pupils"])
@pytest.mark.parametrize("call", CALLS)
def test_interval_holds_the_true_share(call, predictor):
    """Chance lets pairs fit half of a trait of the schools, and none of a treatment."""
    low, high = CALLS[call](schools(predictor)).interval
    assert 0.14 < low < 0.25 < high < 0.39


def test_standard_error_of_a_paired_treatment_is_that_of_the_pairs():
    rows = schools("treatment", sets=30)
    by_school, by_pair = (
        vs.fit(rows, "y", "x", given="set", cluster=unit) for unit in ("school", "set")
    )
    assert by_school.standard_errors == pytest.approx(by_pair.standard_errors)
    assert by_school.standard_error_df == 29
    assert any("30 levels were taken as the clusters" in note for note in by_school.notes)


@pytest.mark.parametrize("call", [vs.fit, vs.apportion])
def test_strata_of_two_clusters_are_pairs(call):
    """Within such a stratum the two scores are equal, so the variance between them is nil."""
    rows = schools("of schools", sets=30, slope=0.0)
    paired, stratified = (
        call(rows, "y", "x", given="set", cluster="school", **design)
        for design in ({}, {"strata": "set"})
    )
    assert stratified.interval.low == paired.interval.low == 0
    assert stratified.interval.high == pytest.approx(paired.interval.high, rel=0.1)


@pytest.mark.parametrize("sets", [[], ["set"]])
@pytest.mark.parametrize("kind", [float, str])
@pytest.mark.parametrize("call", [vs.fit, vs.apportion])
def test_many_covariates_of_the_clusters_take_nothing_from_a_trait(call, kind, sets):
    """Chance lets 150 columns fit 15% of a trait of 1,000 schools, or 30% of it within pairs."""
    rows = schools("of schools")
    plain = call(rows, "y", "x", given=sets or None, cluster="school")
    names = [f"z{j}" for j in range(150)]
    values = np.random.default_rng(1).choice([-1, 1], (1000, 150))[rows["school"]].astype(kind)
    rows = rows.join(pd.DataFrame(np.char.add("v", values) if kind is str else values, None, names))
    found = call(rows, "y", "x", given=sets + names, cluster="school")
    shares = [each.adjusted if call is vs.fit else each.share for each in (plain, found)]
    assert shares[1] == pytest.approx(shares[0], abs=0.025)


def test_covariates_of_paired_schools_take_nothing_from_the_treatment():
    shares, names = [], [f"z{j}" for j in range(20)]
    for seed in range(6):
        rows = schools("treatment", sets=100, seed=seed)
        noise = np.random.default_rng(seed + 10).normal(size=(200, 20))[rows["school"]]
        covariates = pd.DataFrame(noise, columns=names)
        rows = rows.assign(y=rows["y"] + noise.sum(axis=1) / 20**0.5).join(covariates)
        shares.append(vs.explain(rows, "y", "x", given=["set", *names], cluster="school").share)
    assert np.mean(shares) == pytest.approx(1 / 5, abs=0.025)


def test_sets_of_many_clusters_leave_the_clusters_as_they_were_declared():
    result = vs.fit(schools("of schools", 20, 30), "y", "x", given="set", cluster="school")
    assert result.standard_error_df == 599


def test_pupil_who_moved_does_not_hide_the_sets():
    rows = schools("of schools")
    moved = rows.assign(set=np.where(rows.index == 0, "s7", rows["set"]))
    assert CALLS["fit"](moved).adjusted == pytest.approx(CALLS["fit"](rows).adjusted, abs=0.005)


@pytest.mark.parametrize("seed", range(6))
def test_unrelated_predictor_is_not_taken_for_a_fine_pattern(seed):
    low, high = CALLS["explain"](schools("of pupils", 50, 4, 0.0, seed)).interval
    assert low == 0 < high < 0.3


@pytest.mark.parametrize("call", [vs.apportion, vs.drivers])
def test_sets_beside_several_balanced_predictors_keep_their_own_part(call):
    rows = schools("treatment", 200, 4)
    rows["arm"] = np.array(list("abcd"))[rows["school"] % 4]
    rows["form"] = np.array(list("uvw"))[rows.index % 3]
    parts = call(rows, "y", ["arm", "form", "set"], cluster="school").parts
    assert [parts[name].share for name in ("arm", "form", "set")] == pytest.approx(
        [0.25, 0, 0.25], abs=0.05
    )


def test_trait_of_the_sets_adds_nothing_to_them():
    rows = schools("treatment", 30).assign(x=lambda rows: rows["school"] // 2 % 7)
    assert CALLS["apportion"](rows).share == 0


def test_counts_equal_the_repeated_rows():
    rows = schools("of schools", sets=40).assign(n=lambda rows: 1 + rows.index % 3)
    counted = vs.fit(rows, "y", "x", given="set", cluster="school", counts="n")
    repeated = CALLS["fit"](rows.loc[rows.index.repeat(rows["n"])])
    assert [counted.adjusted, *counted.interval] == pytest.approx(
        [repeated.adjusted, *repeated.interval]
    )
