import pickle
import tracemalloc
from dataclasses import astuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import varshare as vs

Y = np.array([3.0, 3, 6, 5, 8])
P = 0.6 * np.array([1, 3, 5, 7, 9]) + 2


def share(y, p):
    return vs.score(y=y, prediction=p).share


@pytest.mark.parametrize("call", [share, vs.r2_score])
@pytest.mark.parametrize(
    ("y", "p", "expected", "within"),
    [
        (Y, P, 0.8, 1e-14),
        ((Y + 1e4).astype("f4"), (P + 1e4).astype("f4"), 0.8, 1e-3),
        (Y * 1e-3, P[::-1] * 1e-3, -2.4, 1e-12),
        (Y, Y + 100, 1 - 50_000 / 18, 1e-9),
        ([1, 2, 3, 4], [10, 8, 6, 4], -24.2, 1e-12),
        (Y * 1e-200, P * 1e-200, 0.8, 1e-14),
        (Y * 1e200, P * 1e200, 0.8, 1e-14),
        (np.array([1, 2, 3, 4], "u1"), np.array([2, 3, 4, 5], "u1"), 0.2, 1e-14),
        ([True, False, True, False], [0.75, 0.25, 0.75, 0.25], 0.75, 1e-14),
        (Y, P[:, None], 0.8, 1e-14),
    ],
)
def test_hard_inputs_get_the_exact_score(call, y, p, expected, within):
    assert call(y, p) == pytest.approx(expected, abs=within)


def test_biased_predictions_lose_by_offset_alone_and_are_called_worse():
    result = vs.score(y=Y, prediction=Y + 100)
    assert astuple(result.loss) == pytest.approx((50_000 / 18, 0, 0), abs=1e-9)
    assert "worse than always guessing the mean" in str(result)


def test_scatter_is_what_the_best_line_on_the_predictions_leaves():
    rng = np.random.default_rng(0)
    y = rng.normal(size=99)
    p = 2 * y + rng.normal(size=99) + 1
    result = vs.score(y=y, prediction=p)
    assert result.loss.scatter == pytest.approx(1 - np.corrcoef(y, p)[0, 1] ** 2)
    assert result.loss.offset == pytest.approx((y.mean() - p.mean()) ** 2 / y.var())
    assert sum(astuple(result.loss)) == pytest.approx(result.unexplained)


def test_baseline_is_a_number_or_a_column():
    assert vs.score(y=[10, 12], prediction=[9, 13], baseline=0).share == pytest.approx(1 - 2 / 244)
    data = {"y": Y, "p": P, "naive": Y + 2}
    assert vs.score(data, "y", "p", baseline="naive").share == pytest.approx(1 - 3.6 / 20)


def test_predicting_the_mean_scores_zero_with_an_interval_around_it():
    result = vs.score(y=Y, prediction=[5] * 5)
    assert result.share == 0
    assert result.interval.low < 0 < result.interval.high


def test_no_mistake_in_a_few_yes_or_no_rows_does_not_prove_perfection():
    y = np.arange(30) % 2
    # Three mistakes in 30 would go unseen 4% of the time, and would score 0.6.
    assert vs.score(y=y, prediction=y).interval.low < 0.6


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("multioutput", ["uniform_average", "variance_weighted", [1, 2, 5]])
def test_several_outputs_match_scikit_learn(multioutput, weighted):
    rng = np.random.default_rng(1)
    y = rng.normal(size=(50, 3)) * [1, 10, 100]
    p, w = y + 3 * rng.normal(size=(50, 3)), rng.uniform(size=50) if weighted else None
    expected = pytest.approx(metrics.r2_score(y, p, sample_weight=w, multioutput=multioutput))
    assert vs.r2_score(y, p, sample_weight=w, multioutput=multioutput) == expected
    assert vs.r2_score(pd.DataFrame(y), p, sample_weight=w, multioutput=multioutput) == expected
    result = vs.score(y=y, prediction=p, weights=w, multioutput=multioutput)
    assert result.share == expected
    each = metrics.r2_score(y, p, sample_weight=w, multioutput="raw_values")
    assert [part.share for part in result.parts.values()] == pytest.approx(each)
    assert vs.r2_score(y, p, sample_weight=w, multioutput="raw_values") == pytest.approx(each)


def test_r2_score_is_a_plain_float_that_works_as_a_scikit_learn_metric():
    from sklearn.linear_model import LinearRegression

    x = np.array([[1], [3], [5], [7], [9]])
    value = metrics.make_scorer(vs.r2_score)(LinearRegression().fit(x, Y), x, Y)
    assert type(vs.r2_score(Y, P)) is float
    assert value == pytest.approx(0.8)


def test_far_first_row_and_weightless_half_cost_no_digits():
    rng = np.random.default_rng(2)
    y = rng.normal(size=600_000)
    p, w = y + rng.normal(size=len(y)), (np.arange(len(y)) >= 300_000).astype(float)
    y[:300_000] = 1e9
    expected = metrics.r2_score(y[300_000:], p[300_000:])
    assert vs.r2_score(y, p, sample_weight=w) == pytest.approx(expected, abs=1e-12)


def test_constant_outcome_is_refused_or_nan():
    with pytest.raises(vs.VarshareError, match=r"0\.1 on all 3 rows"):
        vs.score(y=[0.1] * 3, prediction=[0.1, 0.2, 0.1])
    with pytest.warns(UserWarning, match="constant"):
        assert np.isnan(vs.r2_score([0.1] * 3, [0.1, 0.2, 0.1]))


def test_missing_outcome_is_dropped_but_missing_prediction_is_refused():
    result = vs.score(y=[*Y, None], prediction=[*P, None])
    assert (result.share, result.n, result.n_dropped) == (pytest.approx(0.8), 5, 1)
    with pytest.raises(vs.VarshareError, match="'prediction' is missing at row 6"):
        vs.score(y=[*Y, 4], prediction=[*P, np.nan])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, np.nan, 3], [1, 2, 3]), {}, "y_true is missing .* row 2"),
        (([1, 2, 3], [1, 2, np.inf]), {}, "y_pred is infinite at row 3"),
        (([1, 2, 3], [1, 2]), {}, "3 rows but 'y_pred' has 2"),
        (([], []), {}, "no rows"),
        ((list("abc"), [1, 2, 3]), {}, "y_true"),
        (([1, 2, 3], [1, 2, 4]), {"sample_weight": [1, -1, 1]}, "row 2, but weights cannot"),
        (([1, 2, 3], [1, 2, 4]), {"sample_weight": [0, 0, 0]}, "Every sample_weight is 0"),
        (([1, 2, 3], [1, 2, 4]), {"sample_weight": [1, np.nan, 1]}, "sample_weight is missing"),
        (([1, 2, 3], [1, 2, 4]), {"multioutput": "mean"}, "uniform_average"),
    ],
)
def test_r2_score_refusal_names_the_cause(arguments, options, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.r2_score(*arguments, **options)


@pytest.mark.parametrize("call", [share, vs.r2_score])
def test_series_with_different_indexes_are_refused(call):
    with pytest.raises(vs.VarshareError, match="different pandas indexes"):
        call(pd.Series(Y), pd.Series(P).iloc[[3, 1, 4, 0, 2]])


@pytest.mark.parametrize("call", [share, vs.r2_score])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_memory_does_not_grow_with_the_rows(call, dtype, monkeypatch):
    monkeypatch.setenv("VARSHARE_THREADS", "1")
    y = np.random.default_rng(3).normal(size=4_000_000).astype(dtype)
    p = y / 2
    call(y[:9], p[:9])
    tracemalloc.start()
    call(y, p)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6


def test_r2_score_reads_long_chunked_columns_in_slices():
    y = np.random.default_rng(6).normal(size=700_000)
    chunked = pa.chunked_array(np.split(y, [5, 300_000]))
    assert vs.r2_score(chunked, y / 2) == pytest.approx(metrics.r2_score(y, y / 2), abs=1e-12)
    with pytest.raises(vs.VarshareError, match=r"y_pred is missing .* row 700,000"):
        vs.r2_score(chunked, pa.chunked_array([y[:-1], pa.nulls(1, pa.float64())]))


def test_note_appears_when_a_few_rows_carry_the_error():
    rng = np.random.default_rng(4)
    y = 100 * rng.normal(size=300)
    p = y + rng.normal(size=300)
    assert not vs.score(y=y, prediction=p).notes
    p[7] += 90
    assert "the error" in vs.score(y=y, prediction=p).notes[0]


def test_clusters_of_one_row_give_the_unclustered_interval():
    alone = vs.score(y=Y, prediction=P, cluster=range(5)).interval
    assert astuple(alone) == pytest.approx(astuple(vs.score(y=Y, prediction=P).interval))


def test_scorer_pools_batches_instead_of_averaging_them():
    scorer = vs.Scorer().update([0, 1], [1, 0]).update([10, 11], [11, 10])
    assert scorer.result().share == pytest.approx(1 - 4 / 101)


@pytest.mark.parametrize("baseline", [None, 2.0])
def test_merged_scorers_equal_one_score(baseline):
    rng = np.random.default_rng(5)
    y, w = np.sort(rng.normal(size=90)), rng.uniform(size=90)
    p, y[:3] = y + rng.normal(size=90), np.nan
    total = vs.Scorer(baseline=baseline)
    for rows in np.split(np.arange(90), [0, 3, 4, 40]):
        part = vs.Scorer(baseline=baseline).update(y[rows], p[rows], weights=w[rows])
        total.merge(pickle.loads(pickle.dumps(part)))
    result, expected = total.result(), vs.score(y=y, prediction=p, weights=w, baseline=baseline)
    assert (result.n, result.n_dropped) == (87, 3)
    for name in ("interval", "loss"):
        assert astuple(getattr(result, name)) == pytest.approx(astuple(getattr(expected, name)))


def test_refused_batch_leaves_the_scorer_as_it_was():
    scorer = vs.Scorer().update(Y, P)
    with pytest.raises(vs.VarshareError, match="missing"):
        scorer.update([1, 2], [1, np.nan])
    with pytest.raises(vs.VarshareError, match="2 outputs"):
        scorer.update(np.eye(2), np.eye(2))
    assert (scorer.result().share, scorer.result().n) == (pytest.approx(0.8), 5)
    with pytest.raises(vs.VarshareError, match="no rows"):
        vs.Scorer().result()


def test_comparison_with_a_baseline_does_not_speak_of_variance():
    sentence = str(vs.compare(y=Y, a=P, b=P + 1, baseline=0)).splitlines()[0]
    assert "baseline 0" in sentence
    assert "variance" not in sentence


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_each_output_keeps_its_interval_whatever_the_others_units(unit):
    result = vs.score(y=np.c_[Y, Y * unit], prediction=np.c_[P, P * unit])
    alone = vs.score(y=Y, prediction=P)
    for part in result.parts.values():
        assert astuple(part.interval) == pytest.approx(astuple(alone.interval))
