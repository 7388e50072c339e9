import json
import math

import pytest

import varshare as vs

STUDENTS = {"sxx": 40, "syy": 18, "sxy": 24}


def test_explained_part_is_sxy_squared_over_sxx():
    result = vs.from_summary(sxx=400, syy=90_000, sxy=-4800)
    assert (result.ss_explained, result.ss_residual) == pytest.approx((57_600, 32_400))
    assert (result.share, result.r) == pytest.approx((0.64, -0.8))
    assert "(-4800)² / 400 = 57600" in result.working()


@pytest.mark.parametrize(("r", "share"), [(0.7, 0.49), (0.9, 0.81), (-0.9, 0.81), (-0.6, 0.36)])
def test_share_is_the_square_of_r(r, share):
    result = vs.from_summary(r=r)
    assert (result.share, result.r, result.interval) == (pytest.approx(share), r, None)


@pytest.mark.parametrize(
    "statistics",
    [
        STUDENTS | {"n": 5},
        {"r": math.sqrt(0.8), "syy": 18, "n": 5},
        {"ss_residual": 3.6, "ss_total": 18, "n": 5},
        {"ss_explained": 14.4, "ss_total": 18, "n": 5},
        {"ss_explained": 14.4, "ss_residual": 3.6, "n": 5},
        {"f": 12, "df": (1, 3)},
        {"f": 12, "df": 3},
    ],
    ids=str,
)
def test_every_form_gives_the_five_students_answer(statistics):
    result = vs.from_summary(**statistics)
    assert (result.share, result.unexplained, result.adjusted) == pytest.approx((0.8, 0.2, 11 / 15))
    assert result.n == 5
    assert "= 0.8\n" in result.working()
    assert result.interval.low < result.adjusted < result.interval.high


def test_interval_for_many_rows_is_fishers():
    interval = vs.from_summary(r=0.6, n=5000).interval
    fisher = [math.tanh(math.atanh(0.6) + z / math.sqrt(4997)) ** 2 for z in (-1.96, 1.96)]
    assert [interval.low, interval.high] == pytest.approx(fisher, abs=3e-4)


def test_f_with_several_predictors_counts_them():
    result = vs.from_summary(f=9, df=(3, 27))
    assert (result.share, result.n, result.adjusted) == pytest.approx((0.5, 31, 1 - 0.5 * 30 / 27))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_change_the_share(unit):
    scaled = {name: value * unit * unit for name, value in STUDENTS.items()}
    assert vs.from_summary(**scaled).share == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("statistics", "message"),
    [
        ({"sxx": 1, "syy": 1, "sxy": 2}, "impossible"),
        ({"sxx": -1, "syy": 1, "sxy": 0}, "impossible"),
        ({"sxx": 0, "syy": 1, "sxy": 0}, "x is constant"),
        ({"sxx": 1, "syy": 0, "sxy": 0}, "no variance"),
        ({"r": 1.2}, "impossible"),
        ({"r": math.nan}, "finite number"),
        ({"r": "0.5"}, "finite number"),
        ({"r": 0.5, "n": 2}, "impossible"),
        ({"r": 0.5, "n": 10.5}, "whole number"),
        ({"ss_residual": 18, "ss_total": 3.6}, "swapped"),
        ({"f": -1, "df": (1, 3)}, "impossible"),
        ({"f": 1, "df": (1, 30), "n": 10}, "at least 32 rows"),
        ({"f": 1}, "exactly one of these sets"),
        ({"r": 0.5} | STUDENTS, "exactly one of these sets"),
        ({}, "No statistic"),
        ({"r": 0.5, "claimed": "half"}, "must be a number"),
    ],
    ids=str,
)
def test_impossible_or_incomplete_statistics_are_refused(statistics, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.from_summary(**statistics)


@pytest.mark.parametrize(
    ("statistics", "claimed", "slip"),
    [
        (STUDENTS, 0.2, "unexplained"),
        (STUDENTS, "20%", "unexplained"),
        (STUDENTS, 5, "upside_down"),
        (STUDENTS, 1.25, "upside_down"),
        (STUDENTS, 0.894, "r"),
        (STUDENTS, 0.799, "rounded_r"),
        (STUDENTS, 0.79, "rounded_r"),
        (STUDENTS, 0.6, "slope"),
        (STUDENTS, 0.25, "parts_compared"),
        (STUDENTS | {"n": 5}, 0.733, "adjusted"),
        (STUDENTS, 0.33, None),
        ({"r": -0.6}, -0.36, "minus_sign"),
        ({"r": -0.6}, -0.6, "r"),
        ({"r": 0.9}, 0.9, "r"),
    ],
    ids=str,
)
def test_wrong_claim_gets_its_slip_named(statistics, claimed, slip):
    result = vs.from_summary(**statistics, claimed=claimed)
    assert (result.claim.correct, result.claim.slip) == (False, slip)
    assert str(result).startswith(f"The claimed {claimed} is wrong")


@pytest.mark.parametrize("claimed", [0.7569, 0.757, 0.76, "0.76", 76, "75.7%", 0.8])
def test_claim_is_right_to_the_digits_given(claimed):
    assert vs.from_summary(r=0.87, claimed=claimed).claim.correct


def test_command_takes_negative_values_and_two_degrees_of_freedom(cli):
    assert "a minus sign was kept" in cli("from-summary", "--r", -0.6, "--claimed", -0.36).out
    run = cli("from-summary", "--f", 9, "--df", 3, "--df", 27, "--json")
    assert json.loads(run.out) == vs.from_summary(f=9, df=(3, 27)).to_dict()
    assert cli("from-summary", "--sxx", 1, "--syy", 1, "--sxy", 2).status == 2


def test_command_takes_degrees_of_freedom_as_they_are_printed(cli):
    run = cli("from-summary", "--f", 6, "--df", "2,3", "--json")
    assert json.loads(run.out)["share"] == pytest.approx(12 / 15)
    assert cli("from-summary", "--f", 6, "--df", "two").status == 2
