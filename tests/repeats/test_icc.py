import json
from dataclasses import astuple

import numpy as np
import pytest

import varshare as vs

FORMS = ["ICC1", "ICC2", "ICC3", "ICC1k", "ICC2k", "ICC3k"]


def table(seed=0, subjects=24, raters=5):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(subjects, raters))
    return 2 * rng.normal(size=(subjects, 1)) + rng.normal(size=raters) + noise


def long(ratings):
    subject, rater = np.indices(ratings.shape).reshape(2, -1)
    return {"y": ratings.ravel(), "subject": subject, "rater": rater}


def with_gaps(ratings):
    subject, rater = np.indices(ratings.shape)
    return np.where((subject + rater) % 5 == 0, np.nan, ratings)


@pytest.mark.parametrize("name", FORMS)
def test_matches_psych(published, name):
    case = published["shrout_fleiss_icc"]
    form, expected = (
        vs.icc(case["path"], "rating", "target", rater="judge").forms[name],
        case["expected"][name],
    )
    found = [
        form.share,
        *astuple(form.classical_interval),
        form.f,
        form.df1,
        form.df2,
        form.p_value,
    ]
    wanted = [
        expected["icc"],
        *expected["ci"],
        *(expected[k] for k in ("f", "df1", "df2", "p_value")),
    ]
    assert found == case["close"](name, wanted)


def test_unbalanced_subjects_use_every_row():
    result = vs.icc(y=[1, 2, 4, 5, 6, 8, 9], subject=list("aabbbcc"))
    assert (result.n, result.k) == (7, pytest.approx(2.25))
    assert result.share == pytest.approx(0.9403, abs=5e-5)
    assert list(result.forms) == ["ICC1", "ICC1k"]


def test_missing_ratings_keep_every_subject():
    data = long(with_gaps(table()))
    result = vs.icc(**data)
    parts = vs.components(data, "y", ["subject", "rater"]).parts
    subject, residual = parts["subject"].share, parts["residual"].share
    assert (result.n_subjects, result.n, result.n_dropped) == (24, 96, 24)
    assert result.share == pytest.approx(subject)
    assert result.forms["ICC3"].share == pytest.approx(subject / (subject + residual))
    assert result.forms["ICC3"].classical_interval is None


def test_agreement_and_consistency_differ_by_the_raters_offset():
    result = vs.icc(y=[1, 2, 3, 3, 4, 5], subject=list("abcabc"), rater=list("pppqqq"))
    assert [result.forms[name].share for name in FORMS[:3]] == pytest.approx([0, 1 / 3, 1])
    for form in result.forms.values():
        assert np.isfinite([*astuple(form.interval), *astuple(form.classical_interval)]).all()
    assert result.forms["ICC3"].f is None


def test_complete_table_agrees_with_reml_where_no_variance_is_negative():
    data = long(table())
    result, part = vs.icc(**data), vs.components(data, "y", ["subject", "rater"]).parts["subject"]
    assert result.share == pytest.approx(part.share, abs=1e-9)
    assert astuple(result.interval) == pytest.approx(astuple(part.interval), abs=2e-3)


def test_interval_nears_the_exact_one_for_many_normal_subjects():
    form = vs.icc(y=table(subjects=20_000)).forms["ICC3"]
    width = form.classical_interval.high - form.classical_interval.low
    assert astuple(form.interval) == pytest.approx(astuple(form.classical_interval), abs=width / 25)


@pytest.mark.parametrize("ratings", [table(), with_gaps(table())])
def test_column_for_each_rater_equals_the_long_table(ratings):
    wide, expected = vs.icc(y=np.vstack([ratings, [np.nan] * 5])), vs.icc(**long(ratings))
    assert (wide.n, wide.n_dropped) == (24, 1)
    for name in FORMS:
        assert wide.forms[name].share == pytest.approx(expected.forms[name].share)


def test_repeated_ratings_count_a_raters_bias_on_a_subject_as_error():
    rng = np.random.default_rng(0)
    data = {name: np.repeat(column, 3) for name, column in long(table()).items()}
    data["y"] = data["y"] + 0.3 * rng.normal(size=360)
    means = long(data["y"].reshape(24, 5, 3).mean(axis=2))
    subject = vs.components(means, "y", ["subject", "rater"]).parts["subject"]
    within = data["y"].reshape(-1, 3).var(axis=1, ddof=1).mean()
    total = subject.variance / subject.share + within * 2 / 3
    assert vs.icc(**data).share == pytest.approx(subject.variance / total)


def test_reliability_is_the_best_r_squared_against_the_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=40_000)
    ratings = truth[:, None] + rng.normal(size=(40_000, 6))
    result = vs.icc(y=ratings[:, :2])
    assert result.reliability(2) == result.forms["ICC2k"].share
    assert result.reliability(6) == pytest.approx(
        vs.r2_score(ratings.mean(axis=1), truth), abs=0.01
    )
    with pytest.raises(vs.VarshareError, match="1 or more"):
        result.reliability(0)


@pytest.mark.parametrize("gaps", [False, True])
def test_consistency_is_undefined_where_only_raters_differ(gaps):
    ratings = np.tile([0.1, 0.7, 0.3, 0.9, 0.5], (8, 1))
    result = vs.icc(y=with_gaps(ratings) if gaps else ratings)
    assert result.share == pytest.approx(0, abs=1e-9)
    assert result.forms["ICC3"].share is None
    assert "undefined" in str(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0.1, 0.1, 0.1], "subject": list("aab")}, "no variance to explain"),
        ({"y": [1, 2, 3], "subject": list("abc")}, "more than one rating"),
        ({"y": [1, 2, 3], "subject": list("aaa")}, "Add subjects"),
        ({"y": [1, 2, 3]}, "--subject"),
        ({"y": np.full((3, 2), np.nan)}, "Every rating is missing"),
    ],
)
def test_refusal_says_why(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.icc(**arguments)


def test_command_gives_the_same_answer(cli, penguins):
    path = penguins.with_name("simulated_ratings.csv")
    run = cli("icc", path, "-y", "score", "--subject", "essay", "--rater", "marker", "--json")
    assert json.loads(run.out) == vs.icc(path, "score", "essay", rater="marker").to_dict()


@pytest.mark.parametrize("wide", [False, True])
def test_chart_shows_each_raters_ratings(wide):
    result = vs.icc(y=table()) if wide else vs.icc(**long(table()))
    *raters, means = result._chart().panels[0].layers
    np.testing.assert_array_equal([layer.y for layer in raters], table().T)
    np.testing.assert_allclose(means.y, np.sort(table().mean(axis=1)))


def test_few_subjects_are_taken_to_have_the_residuals_long_tail():
    """By their own fourth moments, which miss it, the interval would cover about 87%."""
    rng, held = np.random.default_rng(1), []
    for _ in range(300):
        y = 0.6**0.5 * rng.lognormal(size=(60, 1)) + 0.4**0.5 * rng.lognormal(size=(60, 4))
        low, high = vs.icc(y=y).forms["ICC1"].interval
        held.append(low < 0.6 < high)
    assert np.mean(held) > 0.92
