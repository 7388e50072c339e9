"""Values typed on the command line give the answer of the same values in Python."""

import json

import pytest

import varshare as vs

X, Y = [1, 3, 5, 7, 9], [3, 3, 6, 5, 8]


def answer(cli, *words):
    run = cli(*words, "--json")
    assert run.status == 0, run.err
    return json.loads(run.out)


def test_homework_needs_no_file(fresh_cli):
    run = fresh_cli("fit", "-x", "1,3,5,7,9", "-y", "3,3,6,5,8")
    assert "explains 80% of the variance in y" in run.out


@pytest.mark.parametrize(
    "x",
    [
        "1, 3, 5, 7, 9",
        "1 3 5 7 9",
        "[1, 3, 5, 7, 9]",
        "1,3,5,7,9,",
        "-4,-2,0,2,4",
        "−4,−2,0,2,4",
        ".1,.3,.5,.7,.9",
        "0,5;1,5;2,5;3,5;4,5",
        "1,000;3,000;5,000;7,000;9,000.0",
        "10%,30%,50%,70%,90%",
        "2024-01-01,2024-01-03,2024-01-05,2024-01-07,2024-01-09",
        "hours studied=1,3,5,7,9",
    ],
)
def test_list_may_be_written_in_any_usual_way(cli, x):
    assert answer(cli, "fit", "-x", x, "-y", "3,3,6,5,8")["share"] == pytest.approx(0.8)


def test_names_and_gaps(cli):
    found = answer(cli, "fit", "-x", "hours=1,3,,5,7,9,4", "-y", "score=3,3,1,6,5,8,NA")
    assert found["coefficients"] == pytest.approx({"intercept": 2, "hours": 0.6})
    assert (found["n"], found["n_dropped"]) == (5, 2)


@pytest.mark.parametrize(
    ("words", "call", "options"),
    [
        ("ladder -x 1,3,5,7,9", vs.ladder, {"x": X}),
        ("explain -x 1,3,5,7,9", vs.explain, {"x": X}),
        ("groups -x a,a,b,b,b", vs.groups, {"x": list("aabbb")}),
        ("fit -x 1,3,5,7,9 -x 0,1,0,1,1", vs.fit, {"x": {"a": X, "b": [0, 1, 0, 1, 1]}}),
        ("fit -x 1,3,5,7,9 --counts 1,2,1,1,3", vs.fit, {"x": X, "counts": [1, 2, 1, 1, 3]}),
        ("fit -x 1,1,2,3,3 --categorical x", vs.fit, {"x": list("aabcc")}),
        ("score -p 1,3,5,7,9 --baseline 4.5", vs.score, {"prediction": X, "baseline": 4.5}),
        ("compare -a 1,3,5,7,9 -b 4,4,5,6,6", vs.compare, {"a": X, "b": [4, 4, 5, 6, 6]}),
    ],
)
def test_other_commands_and_options_take_lists(cli, words, call, options):
    found = answer(cli, *words.split(), "-y", "3,3,6,5,8")
    assert found["share"] == pytest.approx(call(y=Y, **options).share)


@pytest.mark.parametrize("call", ["icc", "twins"])
def test_one_list_for_each_rater_or_twin(cli, call):
    expected = getattr(vs, call)({"a": X, "b": Y}, ["a", "b"])
    found = answer(cli, call, "-y", "1,3,5,7,9", "-y", "3,3,6,5,8")
    assert found["share"] == pytest.approx(expected.share)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("-x", "hours", "-y", "score"), "Name a file"),
        (("-x", "hours", "-y", "1,2,4"), "-x is 'hours', but no file is named"),
        (("-x", "1,2", "-y", "1,2,4"), "'y' has 3 values, but 'x' has 2"),
        (("-x", "1,", "2,", "3", "-y", "1,2,4"), "without spaces"),
        (("-x", "1,000,2,000", "-y", "1,2,4,3"), "commas seem to be within numbers"),
        (("-x", "1,5 2,5 3,5", "-y", "1,2,4,3"), "commas seem to be within numbers"),
        (("-x", "a=1,2,3", "-y", "a=1,2,4"), "Two lists are named 'a'"),
        (("-x", "1,2,3,4", "-y", "1,2,4o,3"), "4o"),
        (("-x", "1,2,3,4o", "-y", "1,2,4,3"), "4o"),
    ],
)
def test_bad_list_is_refused_with_its_cause(cli, words, cause):
    run = cli("fit", *words)
    assert run.status == 2
    assert cause in run.err
