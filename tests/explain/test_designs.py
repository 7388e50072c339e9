"""`given`, weights, clusters, a user's model, and tables larger than the learning sample."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import varshare as vs


def test_given_takes_the_further_share_of_the_total(rng):
    z, x, noise = rng.normal(size=(3, 3000))
    result = vs.explain({"y": z * z + z * x + noise, "x": x, "z": z}, "y", "x", given="z")
    assert result.interval.low < 1 / 4 < result.interval.high < result.interval.low + 0.1
    assert result.given_share == pytest.approx(2 / 4, abs=0.06)
    assert result.share + result.given_share + result.unexplained == pytest.approx(1)
    assert "total variance in y beyond z" in str(result)


def test_a_proxy_for_the_given_column_adds_nothing(rng):
    z, blur, noise = rng.normal(size=(3, 500))
    result = vs.explain(y=z * z + noise, x=z * z + blur / 10, given=z)
    assert result.interval.low == 0
    assert result.interval.high < 0.03


def test_weights_undo_sampling_that_favoured_high_outcomes(rng):
    x = rng.uniform(-1, 1, 12_000)
    y = np.sqrt(3) * x + rng.normal(size=len(x))
    chance = np.where(np.abs(y) > 2, 0.9, 0.1)
    kept = rng.random(len(x)) < chance
    assert vs.explain(y=y[kept], x=x[kept]).share > 0.6
    weighted = vs.explain(y=y[kept], x=x[kept], weights=1 / chance[kept])
    assert weighted.share == pytest.approx(0.5, abs=0.03)


def test_an_unrelated_trait_of_clusters_gets_about_nothing(rng):
    cluster, results = np.repeat(np.arange(30), 10), []
    for _ in range(40):
        x, effect = rng.normal(size=(2, 30))[:, cluster]
        y = effect + rng.normal(size=300)
        results.append(vs.explain(y=y, x=x, cluster=cluster))
    assert vs.explain(y=y, x=x).share > 0.2
    assert np.mean([result.share for result in results]) < 0.03
    assert np.mean([result.interval.low == 0 for result in results]) >= 0.9


def test_a_slope_between_clusters_counts_though_there_is_none_within(rng):
    cluster = np.repeat(np.arange(300), 6)
    trait, effect = rng.normal(size=(2, 300))[:, cluster]
    x, y = trait + rng.normal(size=1800), 2 * trait + effect + rng.normal(size=1800)
    assert vs.explain(y=y, x=x, cluster=cluster).share == pytest.approx(1 / 3, abs=0.07)


def test_a_pipeline_lets_text_explain(rng):
    words = rng.choice(["good", "bad", "table", "chair", "lamp", "door"], (500, 8))
    mean = (words == "good").sum(axis=1) - (words == "bad").sum(axis=1)
    y, texts = mean + rng.normal(size=500), [" ".join(row) for row in words]
    result = vs.explain(y=y, x=texts, model=make_pipeline(CountVectorizer(), Ridge()))
    assert result.share == pytest.approx(1 - np.mean((y - mean) ** 2) / y.var(), abs=0.02)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_model_that_memorises_gains_nothing(rng, repeats):
    x, y = np.repeat(rng.normal(size=(2, 300)), repeats, axis=1)
    assert vs.explain(y=y, x=x, model=DecisionTreeRegressor()).share < 0.02


def test_a_large_sorted_file_is_sampled_throughout_and_measured_in_full(rng, tmp_path):
    x = np.sort(rng.uniform(0, 20, 700_000))
    y = np.sin(x) + rng.normal(size=len(x))
    pyarrow.parquet.write_table(pa.table({"x": x, "y": y}), tmp_path / "rows.parquet")
    result = vs.explain(tmp_path / "rows.parquet", "y", "x")
    assert result.n == len(x)
    assert "sample of 500,000 rows" in str(result)
    assert result.share == pytest.approx(1 - np.mean((y - np.sin(x)) ** 2) / y.var(), abs=0.0003)
    assert result.interval.high - result.interval.low < 0.012


def test_very_many_levels_agree_with_groups(rng):
    level = rng.integers(40_000, size=160_000)
    data = {"y": rng.normal(size=40_000)[level] + rng.normal(size=len(level)), "level": level}
    result = vs.explain(data, "y", "level", categorical="level")
    assert result.share == pytest.approx(vs.groups(data, "y", "level").share, abs=0.002)


def test_one_wild_x_does_not_swamp_the_rest(rng):
    x = rng.normal(size=100_000)
    y = x + rng.normal(size=len(x))
    x[77] = 1e12
    assert vs.explain(y=y, x=x).share == pytest.approx(0.5, abs=0.01)


def test_a_table_of_counts_gives_the_share_of_its_rows():
    result = vs.explain(y=[0, 1, 0, 1], x=list("aabb"), counts=[900_000, 100_000, 400_000, 600_000])
    assert result.share == pytest.approx(0.25**2 / (0.35 * 0.65), abs=1e-3)


def test_calls_from_several_threads_agree_and_results_pickle(rng):
    x = rng.normal(size=(300, 2))
    y = x[:, 0] * x[:, 1] + rng.normal(size=300)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: vs.explain(y=y, x=x), range(3))
    assert others == [first, first]
    assert pickle.loads(pickle.dumps(first)).to_dict() == first.to_dict()


def test_uneven_weights_keep_a_plain_line():
    rng = np.random.default_rng(3)
    x, noise, log_weights = rng.normal(size=(3, 1000))
    result = vs.explain(y=x + noise, x=x, weights=np.exp(1.5 * log_weights))
    assert 0.3 < result.interval.low < 0.5 < result.interval.high < 0.7


def test_counts_are_taken_at_their_word(rng):
    x = np.repeat(np.arange(40.0), 5)
    data = {"y": np.sin(x / 5) + rng.normal(size=200), "x": x, "times": np.full(200, 50)}
    result, textbook = (call(data, "y", "x", counts="times") for call in (vs.explain, vs.groups))
    assert result.share == pytest.approx(textbook.share, abs=0.002)
    assert result.interval.low == pytest.approx(textbook.interval.low, abs=0.005)
    assert "duplicates" not in str(result)


def test_counted_rows_are_not_predicted_by_their_own_repeats(rng):
    x, y = rng.normal(size=(2, 300))
    assert vs.explain(y=y, x=x, counts=rng.integers(1, 5, 300)).share < 0.03


@pytest.mark.parametrize("form", ["labels", "numbers", "arrays"])
def test_given_may_name_the_clusters(rng, form):
    person = np.repeat(rng.permutation(300), 6)
    x = rng.normal(size=1800)
    y = np.sqrt(2) * rng.normal(size=300)[person] + x + rng.normal(size=1800)
    if form == "arrays":
        result = vs.explain(y=y, x=x, given=person, cluster=person)
    else:
        data = {"y": y, "x": x, "person": person.astype(str) if form == "labels" else person}
        data["person"] = np.char.add("p", data["person"]) if form == "labels" else person
        result = vs.explain(data, "y", "x", given="person", cluster="person")
    assert result.given_share == pytest.approx(2 / 4, abs=0.07)
    assert result.interval.low < 1 / 4 < result.interval.high < result.interval.low + 0.1


def test_the_headline_does_not_credit_a_column_that_was_left_out(rng):
    person, x = np.repeat(np.arange(100), 4), rng.normal(size=400)
    data = {"y": x + rng.normal(size=400), "x": x, "person": np.char.add("p", person.astype(str))}
    assert str(vs.explain(data, "y", ["person", "x"], cluster="person")).startswith("x explains")


def test_a_model_gains_nothing_from_a_category_that_is_noise(rng):
    level = np.char.add("g", rng.integers(100, size=400).astype(str))
    assert vs.explain(y=rng.normal(size=400), x=level, model=Ridge()).interval.low == 0
