import numpy as np
import pyarrow.csv
import pytest

import varshare as vs

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{number}" for number in range(1, 6)]
DIAGNOSED = ["mtcars_linear", "anscombe_1", "anscombe_2", "anscombe_3"]


def nist_fit(case):
    table = pyarrow.csv.read_csv(case["path"]).to_pandas()
    options = {"degree": case["degree"], "intercept": case["intercept"]}
    return table, vs.fit(case["path"], "y", list(table.columns[1:]), **options)


@pytest.mark.parametrize("name", NIST)
def test_nist_r_squared_has_13_digits(nist, name):
    case, (_, fit) = nist[name], nist_fit(nist[name])
    centred = case.get("r_squared_centered_float64", case["r_squared_float64"])
    assert fit.share == pytest.approx(float(centred), rel=1e-13, abs=0)
    if not case["intercept"]:
        assert fit.uncentered == pytest.approx(float(case["r_squared_float64"]), rel=1e-13, abs=0)


@pytest.mark.parametrize("name", NIST)
def test_nist_coefficients_are_no_worse_than_numpys(nist, name):
    case, (table, fit) = nist[name], nist_fit(nist[name])
    certified = np.array(case["coefficients_float64"], float)
    if case["intercept"] and "x" in table:
        theirs = np.polynomial.Polynomial.fit(table.x, table.y, case["degree"]).convert().coef
    else:
        design = table.assign(y=1.0) if case["intercept"] else table[["x"]]
        theirs = np.linalg.lstsq(design, table.y)[0]
    ours = np.array(list(fit.coefficients.values()))
    assert abs(ours / certified - 1).max() <= max(abs(theirs / certified - 1).max(), 1e-15)


def test_filips_powers_as_plain_columns_keep_their_fit(nist):
    table = pyarrow.csv.read_csv(nist["Filip"]["path"]).to_pandas()
    fit = vs.fit(y=table.y, x=np.vander(table.x, 11)[:, :-1])
    assert fit.share == pytest.approx(float(nist["Filip"]["r_squared"]), rel=1e-9)


def published_fit(case):
    options = {name: value for name, value in case["options"].items() if name != "diagnostics"}
    return vs.fit(case["path"], case["y"], case["x"], **options)


@pytest.mark.parametrize(
    "name", [*DIAGNOSED, "anscombe_4", "anscombe_2_quadratic", "states_weighted"]
)
def test_fit_matches_r(published, name):
    case, fit = published[name], published_fit(published[name])
    close, expected = case["close"], case["expected"]
    assert (fit.n, fit.share) == (expected["n"], close("r2"))
    assert fit.leave_one_out == (expected["press_r2"] and close("press_r2"))
    if "weights" not in case["options"]:  # R takes weights for precisions.
        assert fit.adjusted == close("adj_r2")
    if "coefficients" in expected:
        assert fit.coefficients == close("coefficients")


@pytest.mark.parametrize("name", DIAGNOSED)
def test_checks_match_rs_reset_and_breusch_pagan(published, name):
    case, fit = published[name], published_fit(published[name])
    close, expected, terms = case["close"], case["expected"], len(case["x"])
    bend, spread = fit.checks["curvature"], fit.checks["unequal_spread"].statistic
    assert bend.statistic == close("reset", expected["reset"]["statistic"])
    assert bend.p_value == close("reset", expected["reset"]["p_value"])
    chi_square = fit.n * spread * terms / (spread * terms + fit.n - terms - 1)
    assert chi_square == close("bp", expected["breusch_pagan_studentized"]["statistic"])


@pytest.mark.parametrize(
    ("number", "checks", "words"),
    [
        (1, [], ""),
        (2, ["curvature"], "bend"),
        (3, ["dominant_point"], "outlier at x3 = 13"),
        (4, ["dominant_point"], "x4 = 19, y4 = 12.5 lies so far"),
    ],
)
def test_anscombes_four_sets_get_four_verdicts(published, number, checks, words):
    fit = published_fit(published[f"anscombe_{number}"])
    assert [name for name, check in fit.checks.items() if check.flagged] == checks
    assert words in fit.notes[0] if words else not fit.notes
