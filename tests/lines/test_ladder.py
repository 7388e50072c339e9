import json

import numpy as np
import pytest

import varshare as vs

STUDENTS = {"hours": [1, 3, 5, 7, 9], "score": [3, 3, 6, 5, 8]}


@pytest.fixture(scope="module")
def ladder():
    return vs.ladder(STUDENTS, "score", "hours")


def test_r_squared_rises_while_leave_one_out_falls(ladder):
    assert [round(fit.share, 3) for fit in ladder.fits] == [0.8, 0.816, 0.821, 1]
    first, second, third, fourth = (fit.leave_one_out for fit in ladder.fits)
    assert (round(first, 3), round(second, 3), round(third, 1), fourth) == (
        0.497,
        -0.041,
        -25.9,
        None,
    )


def test_quartic_predicts_10_4_at_no_hours(ladder):
    assert round(ladder.fits[3].predict(0), 1) == 10.4


def test_line_is_picked_and_the_quartics_1_is_explained_away(ladder):
    assert (ladder.best_degree, ladder.share) == (1, pytest.approx(0.8))
    assert "The quartic's R² of 1 means nothing" in str(ladder)
    assert ladder.to_table()["best"].to_pylist() == [True, False, False, False]


def test_scores_that_level_off_get_the_quadratic():
    assert vs.ladder(y=[2, 5, 7, 8, 8.5], x=STUDENTS["hours"]).best_degree == 2


def test_cubic_term_is_found_behind_a_useless_square():
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 200)
    assert vs.ladder(y=x**3 - x + 0.1 * rng.normal(size=200), x=x, max_degree=8).best_degree == 3


def test_exact_quadratic_gets_no_further_terms():
    x = np.linspace(0.1, 3, 30)
    assert vs.ladder(y=0.7 * x**2 - x, x=x).best_degree == 2


@pytest.mark.parametrize("unequal", [False, True])
def test_straight_data_seldom_gets_a_curve(unequal):
    rng = np.random.default_rng(1)
    ladders = (
        vs.ladder(y=x + rng.normal(size=100) * (x if unequal else 1), x=x, confidence_level=None)
        for x in rng.normal(size=(300, 100))
    )
    assert np.mean([ladder.best_degree > 1 for ladder in ladders]) < 0.08


def test_each_rung_is_the_fit_of_that_degree(penguins):
    call = (penguins, "body_mass_g", ["flipper_length_mm", "species", "bill_depth_mm"])
    for rung in vs.ladder(*call, max_degree=3).fits:
        fit = vs.fit(*call, degree=rung.degree)
        assert rung.coefficients == pytest.approx(fit.coefficients, rel=1e-7)
        assert (rung.leave_one_out, rung.interval.low) == pytest.approx(
            (fit.leave_one_out, fit.interval.low)
        )


def test_degree_beyond_the_distinct_values_is_refused():
    with pytest.raises(vs.VarshareError, match="4 or less"):
        vs.ladder(STUDENTS, "score", "hours", max_degree=5)


def test_command_matches_the_call(cli):
    run = cli(
        "ladder", "examples/students.csv", "-y", "score", "-x", "hours", "--max-degree", 3, "--json"
    )
    assert json.loads(run.out) == vs.ladder(STUDENTS, "score", "hours", max_degree=3).to_dict()


def test_curves_run_past_the_data_to_show_the_quartics_swing(ladder):
    quartic = ladder._chart().panels[0].layers[-1]
    assert quartic.x.min() < 0
    assert quartic.y[0] > 10.4
