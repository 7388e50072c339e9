"""Subjects measured under several conditions: each call counts the condition's signal once."""

import numpy as np
import pytest

import varshare as vs
from benchmarks.coverage.paired import DESIGNS, SHARES, table

SUBJECT, CONDITION, NOISE = SHARES[0]


def without_noise(k, subjects=40):
    """Orthogonal effects with the variances 4 and 1, whose shares are 0.8 and 0.2."""
    subject, wave = np.divmod(np.arange(subjects * k), k)
    effects, steps = np.cos(np.arange(subjects))[subject], np.sqrt(wave)
    y = 2 * effects / effects.std() + steps / steps.std()
    return {"y": y, "subject": subject.astype(str), "when": wave.astype(str), "steps": steps}


@pytest.mark.parametrize("x", ["when", "steps"])
@pytest.mark.parametrize("k", [2, 3, 7])
def test_balanced_condition_gets_its_own_variance(k, x):
    rows = without_noise(k)
    reading = {"categorical": ["subject", "when"] if x == "when" else "subject"}
    given = vs.apportion(rows, "y", x, given="subject", **reading)
    assert (given.raw, given.given_share) == pytest.approx((0.2, 0.8))
    both = vs.apportion(rows, "y", [x, "subject"], **reading)
    # A lone column keeps the textbook adjustment, which is of the order of 1 / n.
    assert both.parts[x].raw == pytest.approx(0.2, abs=1 / len(rows["y"]))
    assert both.parts[x].lmg == pytest.approx(0.2)
    assert both.parts[x].raw + both.parts["subject"].raw == pytest.approx(1.0)


def test_two_wide_crossed_factors_each_get_their_own_variance():
    parts = vs.apportion(
        without_noise(12, subjects=15), "y", ["when", "subject"], categorical=["when", "subject"]
    ).parts
    assert (parts["when"].raw, parts["subject"].raw) == pytest.approx((0.2, 0.8))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("call", "repeats"), [(vs.apportion, 30), (vs.explain, 10)])
def test_gain_beyond_subjects_is_unbiased_and_covered(call, repeats, design):
    rng = np.random.default_rng(0)
    samples = (table(rng, design, 150, 2, SHARES[0]) for _ in range(repeats))
    results = [call(rows, "y", x, given="subject") for rows, x in samples]
    assert np.mean([r.raw for r in results]) == pytest.approx(CONDITION, abs=0.025)
    assert np.mean([r.interval.low <= CONDITION <= r.interval.high for r in results]) >= 0.8


def test_explain_reports_the_subjects_and_the_straight_line_uninflated():
    rows, x = table(np.random.default_rng(0), "balanced", 2000, 2, SHARES[0])
    result = vs.explain(rows, "y", x, given="subject")
    assert result.given_share == pytest.approx(SUBJECT, abs=0.02)
    assert (result.share, result.linear) == pytest.approx((CONDITION, CONDITION), abs=0.02)


@pytest.mark.parametrize("subjects", [20, 300])
def test_explain_takes_subjects_that_are_numbered(subjects):
    rows, x = table(np.random.default_rng(0), "balanced", subjects, 2, SHARES[0])
    y, numbered = rows["y"], rows | {"subject": np.arange(2 * subjects) // 2}
    between_conditions = y.reshape(-1, 2).mean(axis=0).var() / y.var()
    result = vs.explain(numbered, "y", x, given="subject")
    assert result.share == pytest.approx(between_conditions, rel=0.1)


def test_explain_counts_a_balanced_curve_and_interaction_once():
    rng = np.random.default_rng(0)
    subject, cell = np.divmod(np.arange(1200), 6)
    dose, drug = cell % 3 - 1.0, cell // 3
    signal = dose**2 + dose * (2 * drug - 1)
    y = signal / signal.std() + rng.normal(size=200)[subject] + 0.3 * rng.normal(size=1200)
    rows = {"y": y, "dose": dose, "drug": drug, "subject": np.char.add("s", subject.astype(str))}
    result = vs.explain(rows, "y", ["dose", "drug"], given="subject")
    assert result.raw == pytest.approx(y.reshape(-1, 6).mean(axis=0).var() / y.var(), abs=0.005)


@pytest.mark.parametrize("call", [vs.apportion, vs.explain])
def test_what_only_tells_subjects_apart_adds_nothing_to_them(call):
    rows, x = table(np.random.default_rng(0), "age", 400, 2, (0.5, 0.0, 0.5))
    result = call(rows, "y", x, given="subject")
    assert result.share < 0.01
    assert result.interval.low == 0


def test_a_stand_in_for_the_subjects_gains_nothing_from_their_trees():
    rng = np.random.default_rng(1)
    samples = (table(rng, "age", 100, 2, (0.5, 0.0, 0.5)) for _ in range(40))
    lows = [vs.explain(rows, "y", x, given="subject").interval.low for rows, x in samples]
    assert np.mean(np.array(lows) > 0.001) <= 0.05


def test_the_subjects_part_is_as_uncertain_as_an_intraclass_correlation():
    """For pairs, its standard error is (1 − ρ²) / √subjects."""
    rows, x = table(np.random.default_rng(0), "balanced", 2000, 2, (0.5, 0.0, 0.5))
    result = vs.apportion(rows, "y", [*x, "subject"])
    for low, high in (result.interval, result.parts["subject"].interval):
        assert 0.95 < (high - low) / (2 * 1.96 * 0.75 / np.sqrt(2000)) < 1.2


def test_interval_allows_for_sampling_the_subjects():
    """With 20 rows each, most of the doubt is in the variance between 30 subjects."""
    rng = np.random.default_rng(0)
    samples = (table(rng, "balanced", 30, 20, SHARES[0]) for _ in range(40))
    limits = [vs.apportion(rows, "y", x, given="subject").interval for rows, x in samples]
    assert np.mean([low <= CONDITION <= high for low, high in limits]) >= 0.85


def test_fit_groups_and_screen_are_not_inflated_by_balance():
    rows, x = table(np.random.default_rng(0), "balanced", 2000, 2, SHARES[0])
    both = [*x, "subject"]
    assert vs.fit(rows, "y", both).adjusted == pytest.approx(1 - NOISE, abs=0.02)
    assert vs.screen(rows, ["y"], both, design="linear").share == pytest.approx(1 - NOISE, abs=0.02)
    assert vs.groups(rows, "y", x, cluster="subject").share == pytest.approx(CONDITION, abs=0.02)
    beyond = vs.screen(rows, ["y"], "subject", design="components", given=x)
    assert beyond.share == pytest.approx(SUBJECT / (SUBJECT + NOISE), abs=0.02)
