"""`drivers` and `headroom` on tables that are far from the usual."""

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.calls.common import true_share
from varshare.models.drivers import effects


@pytest.mark.parametrize(("levels", "clusters"), [(100, 40), (50, 150), (300, 600)])
def test_a_large_category_gets_none_of_the_clusters_own_variance(rng, levels, clusters):
    rows, found = 4 * max(clusters, 100), []
    for _ in range(16):
        cluster, a = rng.integers(clusters, size=rows), rng.normal(size=rows)
        label = cluster % levels if clusters > levels else rng.integers(levels, size=rows)
        y = a + 0.8 * rng.normal(size=rows) + 0.6 * rng.normal(size=clusters)[cluster]
        result = vs.drivers(y=y, x={"a": a, "label": [f"n{k}" for k in label]}, cluster=cluster)
        found.append((result.share - np.corrcoef(a, y)[0, 1] ** 2, result.parts["label"].share))
    assert np.mean(found, axis=0) == pytest.approx([0.0, 0.0], abs=0.025)


def test_a_cause_that_puts_the_rows_in_order_is_no_copy(rng):
    steps, noise = np.arange(60), rng.normal(size=60)
    days = np.datetime64("2020-01-01") + rng.integers(1, 4, 60).cumsum()
    for y, cause in [
        (np.exp(steps / 20), 1960 + steps),
        (np.exp(steps / 20), days),
        (noise + 30 * (steps % 2), np.where(steps % 2, "adult", "chick")),
        (noise + 10 * (steps % 5) ** 2, (steps % 5) ** 2),
    ]:
        result = vs.drivers({"y": y, "cause": cause, "other": rng.normal(size=60)}, "y")
        assert not result.set_aside
        assert result.parts["cause"].share > 0.9


def test_where_every_column_is_left_out_nothing_is_ruled_out(rng):
    y = rng.normal(size=100)
    data = {"y": y, "twice": 2 * y}
    assert tuple(vs.drivers(data, "y").interval) == (0, 1)
    assert not vs.headroom({"y": y, "id": np.arange(100), "p": y / 2}, "y", "id", "p").too_good


def test_a_rare_level_that_carries_the_share_is_named(rng):
    label = np.where(np.arange(1000) < 8, "rare", rng.choice(["p", "q"], 1000))
    result = vs.drivers(y=20 * (label == "rare") + rng.normal(size=1000), x=label)
    assert result.parts["x"].direction.startswith("highest for rare")


def test_an_additive_part_is_not_said_to_act_with_others(rng):
    code, a, noise = np.arange(600) // 5, *rng.normal(size=(2, 600))
    y = a + 2 * rng.normal(size=120)[code] + noise
    result = vs.drivers(y=y, x={"code": code, "a": a}, time=False)
    assert "together" not in result.parts["code"].direction


def test_a_peak_within_a_day_has_its_hour(rng):
    minutes = np.arange(0, 600, 2)
    y = 5 * np.exp(-(((minutes - 210) / 80) ** 2)) + rng.normal(size=300) / 2
    result = vs.drivers(y=y, x=np.datetime64("2020-01-01T00:00") + minutes)
    assert result.parts["x"].direction.startswith("peaks near 2020-01-01 03:")


def test_no_part_is_surer_than_the_whole(rng):
    x = rng.normal(size=(60, 2))
    result = vs.drivers(y=x[:, 0] > 0, x={"sign": np.where(x[:, 0] > 0, "+", "m"), "b": x[:, 1]})
    assert result.parts["sign"].interval.low <= result.interval.low < 1


def test_a_column_may_recur_but_not_in_two_bundles(rng):
    a, b, noise = rng.normal(size=(3, 300))
    data = {"y": a + noise, "a": a, "b": b}
    parts = vs.drivers(data, "y", ["a", "b", "a"]).parts
    assert parts["a"].share == pytest.approx(parts["a (2)"].share, abs=0.01)
    assert parts["b"].share < 0.03
    with pytest.raises(vs.VarshareError, match="'a' is in more than one"):
        vs.drivers(data, "y", {"one": ["a", "b"], "two": "a"})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("of_y", "of_x"), [(1e300, 1), (1e-300, 1), (1, 1e300)])
def test_units_move_nothing(rng, of_y, of_x):
    x, noise = rng.normal(size=(2, 200))
    y, guess = x + noise, x / 4
    gap = vs.headroom(y=of_y * y, x=of_x * x, prediction=of_y * guess)
    assert gap.share == pytest.approx(vs.headroom(y=y, x=x, prediction=guess).share, abs=1e-4)
    assert vs.drivers(y=of_y * y, x=of_x * x).parts["x"].direction.startswith("rises")


@pytest.mark.filterwarnings("error")
def test_an_event_that_the_sample_lacks(rng, monkeypatch):
    y, x = np.arange(3000) == 77, rng.normal(size=(3000, 2))
    monkeypatch.setattr(effects, "MOST_ROWS", 50)
    assert np.isfinite(
        [(*part.interval, part.alone) for part in vs.drivers(y=y, x=x).parts.values()]
    ).all()
    monkeypatch.setattr(true_share, "MOST_ROWS", 50)
    with pytest.raises(vs.VarshareError, match="drawn to learn from"):
        vs.explain(y=y, x=x)


def test_the_interval_covers_a_gap_beyond_the_total(rng):
    """Predictions of 3b for a + noise leave 11 of a total of 2, where 1 is the least."""
    hits = np.zeros(2)
    for _ in range(40):
        a, b, noise = rng.normal(size=(3, 300))
        result = vs.headroom(y=a + noise, x={"a": a, "b": b}, prediction=3 * b)
        whole, part = result.interval, result.parts["b"].interval
        hits += whole.low <= 5 <= whole.high, part.low <= 4.5 <= part.high
    assert hits.min() >= 34


def test_a_constant_prediction_leaves_all_that_the_ceiling_allows(rng):
    y, x = np.arange(200) < 4, rng.normal(size=(200, 3))
    result = vs.headroom(y=y, x=x, prediction=np.full(200, 0.02), time=False)
    assert result.interval.high >= result.ceiling_interval.high - 1e-9


def test_the_gap_is_placed_beyond_an_offset_and_within_the_week(rng):
    days, (age, noise) = pd.date_range("2020-01-01", periods=700), rng.normal(size=(2, 700))
    y = 10 + 3 * (days.weekday > 4) + 3 * (age > 1) + noise
    result = vs.headroom(y=y, x={"day": days, "age": age}, prediction=np.zeros(700))
    assert result.parts["day"].where.endswith("the day of the week")
    assert 0.5 < float(result.parts["age"].where.split()[-3]) < 1.5


@pytest.mark.parametrize(("rows", "count"), [(16, 6), (50, 30)])
def test_limits_allow_for_predictors_that_the_rows_have_no_room_for(rng, rows, count):
    """All are the same factor with noise of their own, so their parts are equal."""
    factor, hits = rng.normal(size=(8, rows)), []
    for each in factor:
        x = each[:, None] + 0.2 * rng.normal(size=(rows, count))
        parts = vs.drivers(y=each + 0.1 * rng.normal(size=rows), x=x).parts.values()
        true = count / (count + 0.04) / 1.01 / count
        hits += [part.interval.low <= true <= part.interval.high for part in parts]
    assert np.mean(hits) > 0.85


def test_the_gap_may_lie_wherever_a_number_is_known(rng):
    is_known = rng.random(600) < 0.3
    x, y = np.where(is_known, rng.normal(size=600), np.nan), 3 * is_known + rng.normal(size=600)
    result = vs.headroom(y=y, x=x, prediction=np.zeros(600))
    assert result.parts["x"].where.endswith("too low where x is known")


def test_bands_of_an_outcome_that_was_then_rounded_are_a_copy(rng):
    x, noise = rng.normal(size=(2, 2000))
    data = {"y": (x + noise).round(1), "x": x, "band": np.where(x + noise < -2, "low", "not low")}
    assert vs.drivers(data, "y").set_aside == {"band": "a copy of the outcome"}
