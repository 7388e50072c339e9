import json
import math

import numpy as np
import pandas as pd
import pytest

import varshare as vs

HOURS, SCORES = np.array([1.0, 3, 5, 7, 9]), np.array([3.0, 3, 6, 5, 8])
STUDENTS = {"hours": HOURS, "score": SCORES}
FILE = ("examples/students.csv", "-y", "score", "-x", "hours")


@pytest.fixture(scope="module")
def line():
    return vs.fit(STUDENTS, "score", "hours")


def test_five_students_line_explains_80_percent(line):
    assert (line.share, line.unexplained) == pytest.approx((0.8, 0.2), rel=1e-14)
    assert (line.ss_total, line.ss_explained, line.ss_residual) == pytest.approx(
        (18, 14.4, 3.6), rel=1e-14
    )
    assert line.coefficients == pytest.approx({"intercept": 2, "hours": 0.6}, rel=1e-14)
    assert line.r == pytest.approx(math.sqrt(0.8), rel=1e-14)
    assert line.predict() == pytest.approx([2.6, 3.8, 5, 6.2, 7.4])
    assert line.residuals == pytest.approx([0.4, -0.8, 1, -1.2, 0.6])
    assert line.adjusted == pytest.approx(1 - 0.2 * 4 / 3)
    assert line.leave_one_out == pytest.approx(0.49681, abs=5e-6)


def column_of(text, heading):
    lines = text.splitlines()
    start = next(index for index, each in enumerate(lines) if f"  {heading}" in each)
    end = lines[start].index(f"  {heading}") + 2 + len(heading)
    return [float(each[:end].split()[-1]) for each in lines[start + 1 : start + 6]]


def test_working_shows_each_step_with_the_users_numbers(line):
    text = line.working()
    assert column_of(text, "y − ȳ") == [-2, -2, 1, 0, 3]
    assert column_of(text, "prediction") == [2.6, 3.8, 5, 6.2, 7.4]
    assert column_of(text, "residual") == [0.4, -0.8, 1, -1.2, 0.6]
    for step in (
        "25 / 5 = 5",
        "Syy = 18",
        "Sxx = 40 and Sxy = 24",
        "score = 0.6 × hours + 2",
        "18 − 3.6 = 14.4",
        "R² = 14.4 / 18 = 0.8",
        "√(40 × 18) = 0.894",
        "0.894² gives 0.799",
    ):
        assert step in text


def test_working_is_abridged_for_a_long_table_but_totals_every_row():
    text = vs.fit(y=np.tile(SCORES, 1000), x=np.tile(HOURS, 1000)).working()
    assert len(text.splitlines()) < 60
    assert "R² = 14400 / 18000 = 0.8" in text


def test_working_spells_out_control_codes_in_a_name():
    assert "\x1b" not in vs.fit({"\x1b[2J": HOURS, "y": SCORES}, "y", "\x1b[2J").working()


def test_answer_labels_both_shares_and_keeps_the_sign_of_r_apart():
    text = str(vs.fit(y=SCORES, x=-HOURS))
    for part in ("explains 80%", "20% unexplained", "not a share of the points", "r = -0.894"):
        assert part in text


def test_units_never_drop_a_predictor():
    x = np.column_stack([HOURS, np.array([1, 0, 0, 1, 1]) * 1e8])
    assert vs.fit(y=SCORES, x=x).share == pytest.approx(0.80202, abs=5e-6)


def test_years_as_x_keep_a_cubic_right():
    cubic = vs.fit(y=SCORES, x=HOURS + 2015, degree=3)
    assert cubic.share == pytest.approx(23 / 28, rel=1e-13)
    assert cubic.predict(HOURS + 2015) == pytest.approx(
        np.polyval(np.polyfit(HOURS, SCORES, 3), HOURS)
    )


@pytest.mark.parametrize("offset", [1e8, 1e15])
def test_timestamps_keep_the_line_right(offset):
    line = vs.fit(y=SCORES + offset, x=HOURS + offset)
    assert line.share == pytest.approx(0.8, rel=1e-13)
    assert line.residuals == pytest.approx([0.4, -0.8, 1, -1.2, 0.6])


def test_no_intercept_does_not_change_the_meaning_of_the_share():
    line = vs.fit(y=[101, 99, 100, 99, 101], x=HOURS, intercept=False)
    assert line.share == pytest.approx(-3030.3, abs=0.05)
    assert line.uncentered == pytest.approx(0.75752, abs=5e-6)
    assert line.coefficients == pytest.approx({"x": 2500 / 165})
    assert line.interval.low < line.share < line.interval.high


def test_counts_are_repeats_and_not_precisions():
    line = vs.fit(y=SCORES, x=HOURS, counts=[1, 1, 1, 1, 5])
    assert (line.share, line.adjusted, line.n) == pytest.approx((0.89412, 0.87899, 9), abs=5e-6)


def test_equal_weights_give_the_unweighted_answer(line):
    weighted = vs.fit(y=SCORES, x=HOURS, weights=[0.3] * 5)
    assert (weighted.adjusted, weighted.leave_one_out) == pytest.approx(
        (line.adjusted, line.leave_one_out)
    )


def test_saturated_fit_has_no_leave_one_out_value():
    quartic = vs.fit(y=SCORES, x=HOURS, degree=4)
    assert quartic.share == 1
    assert quartic.leave_one_out is quartic.adjusted is quartic.interval is None
    assert "means nothing" in quartic.notes[0]


def test_points_on_a_line_give_exactly_1_and_no_alarm():
    x = np.linspace(0.1, 7.3, 40)
    line = vs.fit(y=0.3 * x + 1000.7, x=x)
    assert (line.share, line.ss_residual, line.notes) == (1, 0, ())


def test_tiny_residuals_keep_their_digits():
    residuals = 2.0**-30 * np.array([1, -2, 0, 2, -1])
    assert vs.fit(y=HOURS + residuals, x=HOURS).ss_residual == pytest.approx(
        10 * 2.0**-60, rel=1e-6, abs=0
    )


@pytest.mark.parametrize("copy", [HOURS, HOURS * 0.1 + 273.15, np.full(5, 0.1)])
def test_collinear_predictor_gives_the_right_share_and_a_note(copy, line):
    twice = vs.fit(STUDENTS | {"copy": copy}, "score", ["hours", "copy"])
    assert (twice.share, twice.adjusted) == pytest.approx((0.8, line.adjusted), rel=1e-12)
    assert twice.coefficients["copy"] is None
    assert twice.coefficients["hours"] == pytest.approx(0.6)
    assert "collinear" in twice.notes[0]


def test_nearly_collinear_predictor_is_kept():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-99, 99, (2, 50)).astype(float)
    y = b + rng.normal(size=50)
    near = vs.fit(y=y, x=np.column_stack([a, a + b * 2.0**-32]))
    assert near.share == pytest.approx(vs.fit(y=y, x=np.column_stack([a, b])).share, rel=1e-7)


def test_estimate_alone_skips_the_second_pass(line):
    bare = vs.fit(STUDENTS, "score", "hours", confidence_level=None)
    assert (bare.share, bare.adjusted, bare.coefficients) == (
        line.share,
        line.adjusted,
        line.coefficients,
    )
    assert (bare.interval, bare.leave_one_out, bare.checks) == (None, None, {})


def test_predict_takes_a_number_a_list_or_a_table(line):
    assert line.predict(10) == pytest.approx(8)
    assert line.predict([0, math.nan]) == pytest.approx([2, math.nan], nan_ok=True)
    assert line.predict(pd.DataFrame({"other": ["a"], "hours": [1e200]})) == pytest.approx([6e199])
    assert line.predict("examples/students.csv") == pytest.approx([2.6, 3.8, 5, 6.2, 7.4])


def test_predict_refuses_a_level_that_the_fit_never_saw():
    fit = vs.fit(y=[1, 2, 3, 7, 8, 9], x=list("aaabbb"))
    assert fit.predict(["b", "a"]) == pytest.approx([8, 2])
    with pytest.raises(vs.VarshareError, match=r"'c'.*never saw"):
        fit.predict(["c"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0.1] * 3, "x": [1, 2, 3]}, "no variance"),
        ({"y": [0.1] * 3, "x": [1, 2, 3], "intercept": False}, "no variance"),
        ({"y": [1], "x": [1]}, "Too few rows"),
        ({"y": SCORES, "x": [0.1] * 5}, "same 'x'"),
        ({"y": SCORES, "x": [1, 1, 2, 2, 3], "degree": 3}, "too few distinct.*2 or less"),
        ({"y": SCORES, "x": HOURS, "degree": 0}, "whole number from 1 to 30"),
        ({"y": SCORES, "x": HOURS, "degree": 1.5}, "whole number"),
        ({"y": SCORES, "x": HOURS, "degree": 10**9}, "from 1 to 30"),
        ({"y": SCORES, "x": list("aabbb"), "degree": 2}, "numeric predictor"),
        ({"y": SCORES, "x": HOURS, "cluster": [1] * 5}, "one cluster"),
        ({"y": SCORES, "x": np.eye(5, 4001)}, "limit is 4,000"),
        ({"y": [1.7e308, -1.7e308, 0, 1.6e308], "x": [1, 2, 3, 4]}, "too large"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.fit(**arguments)


def test_command_prints_the_working_and_then_the_answer(cli, line):
    run = cli("fit", *FILE, "--working")
    assert run.out == f"{line.working()}\n\n{line}\n"


def test_commands_json_equals_to_dict_even_with_working(cli):
    run = cli("fit", *FILE, "--degree", 2, "--no-intercept", "--working", "--json")
    assert (
        json.loads(run.out)
        == vs.fit(STUDENTS, "score", "hours", degree=2, intercept=False).to_dict()
    )


def test_chart_gives_both_totals(line):
    titles = [panel.title for panel in line._chart().panels]
    assert titles[0].endswith("total 18")
    assert titles[1].endswith("total 3.6")


def test_rounding_is_not_printed_as_an_intercept_or_a_slope():
    x = np.array([1.0, 2, 3, 4, 7])
    through_zero = vs.fit(y=0.1 * x, x=x)
    assert "The line is y = 0.1 × x." in str(through_zero)
    level = vs.fit(y=[1, 2, 3, 2, 1], x=[0.1, 0.2, 0.3, 0.4, 0.5])
    assert (level.share, level.r) == (0, 0)
    assert "y = 0 × x + 1.8" in str(level)
    for result in (through_zero, level):
        assert "e-" not in str(result) + result.working()


def test_fit_that_is_worse_than_the_mean_says_so_in_words():
    result = vs.fit(y=[101, 99, 100, 99, 101], x=HOURS, intercept=False)
    assert "predicts y worse than always guessing the mean (R² = -3030)." in str(result)


def test_line_in_a_date_names_its_unit():
    result = vs.fit(y=SCORES, x=pd.date_range("2020-01-01", periods=5))
    assert "seconds since 1970" in str(result)
