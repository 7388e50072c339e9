"""Yes/no and binomial outcomes in `components` and `icc`."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import expit, ndtri
from scipy.stats import qmc

import varshare as vs
from varshare.data.batch import Groups
from varshare.models.mixed.cells import Cells
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.logistic import LogisticModel
from varshare.models.mixed.terms import Slopes, random_terms

LOGISTIC = np.pi**2 / 3
NODES, MASSES = np.polynomial.hermite_e.hermegauss(30)
MASSES /= MASSES.sum()
R_CASES = "verbagg cbpp contraception slopes bacteria prenatal immunisation situations nested"
R_CASES += " wheeze hearing respiratory"


@pytest.mark.parametrize("name", R_CASES.split())
def test_matches_glmer(published, name):
    case = published[f"latent_{name}"]
    result = vs.components(case["path"], case["y"], case["x"], **case["options"])
    assert result.marginal == case["close"]("marginal")
    assert result.conditional == case["close"]("conditional")
    assert ("quadrature" in result.method) == case["expected"]["quadrature"]
    assert (result.scale, result.parts["residual"].variance) == ("latent", pytest.approx(LOGISTIC))
    assert "on the latent scale" in str(result).splitlines()[0]


def answers(seed=0, subjects=40, items=6, trials=1):
    rng, (subject, item) = (
        np.random.default_rng(seed),
        np.divmod(np.arange(subjects * items), items),
    )
    dose = rng.normal(size=len(item))
    odds = dose + 1.5 * rng.normal(size=subjects)[subject] + rng.normal(size=items)[item] - 0.5
    y = rng.binomial(trials, expit(odds))
    return pd.DataFrame({"y": y, "subject": subject, "item": item, "dose": dose, "n": trials})


def figures(result):
    return [f for part in result.parts.values() for f in (part.share, *part.interval)]


@pytest.mark.parametrize("slope", [None, (0, True), (1, True), (0, False)])
def test_gradient_for_crossed_factors_is_near_that_of_the_exact_likelihood(slope):
    """The exact one averages over quasi-random effects."""
    data = answers(subjects=4, items=3, trials=2)
    factors = [Groups(data[name].to_numpy(), 4) for name in ("subject", "item")]
    dose, y = data["dose"].to_numpy(), data["y"].to_numpy(float)
    slopes = [Slopes(slope[0], ["dose"], dose[None], slope[1])] if slope else []
    layout = Layout(random_terms(factors, slopes), np.array([dose**0, dose]), None, bordered=False)
    size, draws = layout.covariances.size, ndtri(qmc.Sobol(12, seed=0).random(2**15)).T
    point = np.append(layout.covariances.start + 0.3 * (np.arange(size) > 0), [-1, 1])

    def deviance(p):
        covariance = 0.0
        for term, cells in zip(layout.terms, layout.covariances.cells, strict=True):
            z = np.array([dose**0 if each is None else each for each in term.columns])
            covariance += z.T @ p[cells] @ z * (term.groups.codes[:, None] == term.groups.codes)
        sizes, axes = np.linalg.eigh(covariance)
        odds = (p[size:] @ layout.fixed)[:, None] + axes * np.sqrt(abs(sizes)) @ axes.T @ draws
        return -2 * np.log(np.exp(y @ odds - 2 * np.logaddexp(0, odds).sum(axis=0)).mean())

    steps = 1e-3 * np.eye(len(point))[0 if layout.absorbs else 1 :]
    exact = [(deviance(point + step) - deviance(point - step)) / 2e-3 for step in steps]
    model = LogisticModel(Cells(layout, y, np.full(12, 2.0)))
    laplace, found = (model.gradient(point, each).values[-len(steps) :] for each in (0, 2))
    assert abs(found - exact).max() < abs(laplace - exact).max()
    assert found[:-2] == pytest.approx(exact[:-2], abs=0.03)


def test_pairs_of_answers_give_the_true_latent_share():
    """Laplace's approximation alone gives about 30% here."""
    rng = np.random.default_rng(0)
    y = np.sqrt(LOGISTIC) * rng.normal(size=(8000, 1)) + rng.logistic(size=(8000, 2)) > 0
    result = vs.icc(y=y.ravel(), subject=np.arange(16_000) // 2)
    assert result.share == pytest.approx(0.5, abs=0.03)
    assert result.interval.low < 0.5 < result.interval.high < result.interval.low + 0.08
    assert result.scale == "latent"


def test_upper_limit_at_a_variance_of_0_is_near_the_profile_likelihoods():
    """Half of 100 pairs differ. Laplace's curvature would put the limit a third lower."""

    def deviance(variance):
        chance = expit(np.sqrt(variance) * NODES)
        differ = 2 * chance * (1 - chance) @ MASSES
        return -100 * np.log(differ * (1 - differ))

    high = optimize.brentq(lambda variance: deviance(variance) - deviance(0) - 3.84, 0.5, 10)
    y = np.repeat([[0, 0], [0, 1], [1, 1]], [25, 50, 25], axis=0).ravel()
    found = vs.icc(y=y, subject=np.arange(200) // 2).interval.high
    assert found == pytest.approx(high / (high + LOGISTIC), abs=0.02)


def grid_peak(y, deviance, start):
    """The share at the peak of a likelihood whose first parameters are the roots of variances."""
    roots = optimize.minimize(partial(deviance, 2 * y - 1), start, tol=1e-4).x[:-1]
    return roots @ roots / (roots @ roots + LOGISTIC)


def test_slopes_with_few_answers_reach_the_peak_of_the_exact_likelihood():
    rng, x = np.random.default_rng(0), np.array([-3, -1, 1, 3]) / np.sqrt(5)
    level, slope = 1.5 * rng.normal(size=(2, 300, 1))
    y = level + slope * x + rng.logistic(size=(300, 4)) > 0
    y = np.vstack([y, y[:, ::-1]])  # So that the mean slope and the correlation are 0.
    patterns, counts = np.unique(y, axis=0, return_counts=True)

    def deviance(signs, p):
        odds = p[2] + p[0] * NODES[:, None, None] + p[1] * NODES[:, None] * x
        return -counts @ np.log(expit(signs[:, None, None] * odds).prod(axis=3) @ MASSES @ MASSES)

    data = {"y": y.ravel(), "g": np.arange(y.size) // 4, "x": np.tile(x, len(y))}
    expected = grid_peak(patterns, deviance, [1, 1, 0])
    for slopes in ("x | g", "x || g"):
        assert vs.components(data, "y", "g", slopes=slopes).share == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize(("mean", "inner"), [(0, 3), (-3, 2), (-5, 3)])
def test_small_nested_levels_reach_the_peak_of_the_exact_likelihood(mean, inner):
    """Laplace's approximation is far from it."""
    rng = np.random.default_rng(0)
    odds = mean + 1.5 * (rng.normal(size=(600, 1, 1)) + rng.normal(size=(600, inner, 1)))
    y = odds + rng.logistic(size=(600, inner, 2)) > 0
    patterns, counts = np.unique(y, axis=0, return_counts=True)

    def deviance(signs, p):
        odds = p[2] + p[0] * NODES[:, None] + p[1] * NODES
        inner = expit(signs[..., None, None] * odds).prod(axis=2) @ MASSES
        return -counts @ np.log(inner.prod(axis=1) @ MASSES)

    rows = np.arange(y.size)
    result = vs.components(
        {"y": y.ravel(), "a": rows // (2 * inner), "b": rows // 2}, "y", ["a", "b"]
    )
    assert result.share == pytest.approx(grid_peak(patterns, deviance, [1, 1, 0]), abs=0.001)


def test_many_small_nested_levels_of_a_rare_answer_get_tight_intervals_about_the_truth():
    rng, pupil = np.random.default_rng(1), np.arange(12_000) // 2
    odds = 3**0.5 * (rng.normal(size=6000)[pupil] + rng.normal(size=3000)[pupil // 2])
    y = odds - 3 + rng.logistic(size=12_000) > 0
    parts = vs.components(y=y, x={"pupil": pupil, "family": pupil // 2}).parts
    for low, high in (parts["pupil"].interval, parts["family"].interval):
        assert low < 3 / (6 + LOGISTIC) < high < low + 0.12


def test_slopes_that_sort_every_answer_are_named_as_separation():
    x, g = np.tile([-1, 0.5, 1], 8), np.arange(24) // 3
    with pytest.raises(vs.VarshareError, match=r"slopes, can predict.*separation.*slope out"):
        vs.components({"y": (x > 0) == g % 2, "x": x, "g": g}, "y", "g", slopes="x")


def test_fixed_level_with_one_outcome_is_named():
    data = answers().eval("y = y * (item != 4)")
    with pytest.raises(vs.VarshareError, match=r"where 'item' is '4' is the same.*Merge it"):
        vs.components(data, "y", "subject", fixed="item", categorical="item")


def test_given_level_with_one_outcome_says_nothing_of_the_shares():
    data, options = answers().eval("y = y * (item != 4)"), {"given": "item", "categorical": "item"}
    result = vs.components(data, "y", "subject", fixed="dose", **options)
    rest = vs.components(data.query("item != 4"), "y", "subject", fixed="dose", **options)
    assert figures(result) == pytest.approx(figures(rest))
    assert any("leaves out 40 answers" in note for note in result.notes)


@pytest.mark.parametrize(("change", "given"), [("y = dose > 0", "dose"), ("y = y", "pair")])
def test_given_columns_that_separate_leave_the_observed_scale(change, given):
    data = answers().eval(change).assign(pair=[f"p{row % 119}" for row in range(240)])
    result = vs.components(data, "y", "subject", given=given)
    assert result.parts == vs.components(data, "y", "subject", given=given, scale="observed").parts
    assert "(separation)" in result.notes[0]
    with pytest.raises(vs.VarshareError, match="separation"):
        vs.components(data, "y", "subject", given=given, scale="latent")


def test_many_given_levels_for_the_answers_get_a_note():
    for subjects, noted in ((3, True), (9, False)):
        data = answers(subjects=subjects, items=60).eval("y = (subject + item * item) % 3 > 0")
        result = vs.components(data, "y", "subject", given="item", categorical="item")
        assert any("biases the shares" in note for note in result.notes) == noted


def in_sites(subjects, k, sites, nested=True, variance=2.0):
    rng, subject = np.random.default_rng(0), np.arange(subjects * k) // k
    site = (subject if nested else rng.permutation(subjects * k)) % sites
    dose = rng.normal(size=len(site))
    odds = dose + 0.3 * rng.normal(size=sites)[site] + rng.logistic(size=len(site))
    odds += variance**0.5 * rng.normal(size=subjects)[subject]
    data = {"y": odds > 0, "subject": subject, "site": site, "dose": dose}
    return partial(
        vs.components, data, "y", "subject", fixed="dose", given="site", categorical="site"
    )


def test_subjects_in_many_given_sites_keep_their_variance():
    """Maximum likelihood leaves them about half of it."""
    fit = in_sites(600, 20, 200)
    result = fit()
    low, high = result.parts["subject"].interval
    assert low < 2 / (3 + LOGISTIC) < high < low + 0.1
    assert "less the bias" in result.method
    assert fit(confidence_level=None).share == pytest.approx(result.share)


def test_many_given_levels_across_subjects_do_not_inflate_the_log_odds():
    """Maximum likelihood gives about 1.09."""
    result = in_sites(100, 60, 400, nested=False)()
    assert result.coefficients["dose"] == pytest.approx(1, abs=0.05)


def test_slight_bias_moves_the_limits_alone(monkeypatch):
    fit = in_sites(120, 10, 8)
    result = fit()
    monkeypatch.setattr("varshare.models.mixed.latent.correction", lambda _, peak: peak)
    plain = fit()
    assert (result.share, result.method) == (plain.share, plain.method)
    assert result.interval.high > plain.interval.high + 0.005


def test_correction_lifts_a_variance_from_0_only_as_far_as_the_rows_allow():
    part = in_sites(200, 10, 100, variance=0.0)().parts["subject"]
    assert part.interval.low == 0 <= part.share < part.interval.high < 0.2


def test_raters_who_differ_only_in_strictness_leave_the_observed_scale():
    ratings = 1.0 * (np.arange(30)[:, None] > np.arange(2, 30, 4))
    result = vs.icc(y=ratings)
    assert (result.scale, result.forms) == ("observed", vs.icc(y=ratings, scale="observed").forms)


def test_icc_has_the_forms_of_components():
    data = answers()
    result, parts = (
        vs.icc(data, "y", "subject", rater="item"),
        vs.components(data, "y", ["subject", "item"]).parts,
    )
    assert result.share == pytest.approx(parts["subject"].share)
    assert result.forms["ICC3"].share == pytest.approx(result.share / (1 - parts["item"].share))
    wide = vs.icc(y=data["y"].to_numpy().reshape(40, 6))
    assert wide.share == pytest.approx(result.share)


def test_observed_scale_is_that_of_the_numbers():
    data = answers()
    noisy = data.assign(y=data["y"] + 1e-9 * data["dose"])
    found = vs.icc(data, "y", "subject", scale="observed")
    assert found.share == pytest.approx(vs.icc(noisy, "y", "subject").share)
    assert found.scale == "observed"


def test_any_two_values_in_either_order_give_the_same_shares():
    data = answers()
    expected = figures(vs.components(data, "y", "subject", fixed="dose"))
    for values in ([2, 1], ["no", "yes"]):
        recoded = data.assign(y=np.array(values)[data["y"]])
        found = figures(vs.components(recoded, "y", "subject", fixed="dose"))
        assert found == pytest.approx(expected, abs=1e-3)


def test_trials_proportions_and_counted_rows_agree():
    data = answers(trials=7)
    expected = figures(vs.components(data, "y", ["subject", "item"], trials="n"))
    printed = data.assign(y=(data["y"] / 7).round(3))
    assert figures(vs.components(printed, "y", ["subject", "item"], trials="n")) == expected
    counted = pd.concat([data.assign(y=1, n=data["y"]), data.assign(y=0, n=7 - data["y"])])
    found = figures(vs.components(counted, "y", ["subject", "item"], counts="n"))
    assert found == pytest.approx(expected, abs=1e-5)


def test_millions_of_trials_give_the_shares_of_their_log_odds():
    data = answers(trials=10**7, subjects=12, items=8)
    data["cell"] = np.arange(96) // 2
    data["y"] = data["y"].to_numpy()[data["cell"] * 2]
    data["odds"] = np.log(data["y"] / (data["n"] - data["y"]))
    latent = vs.components(data, "y", ["subject", "cell"], trials="n").parts
    linear = vs.components(data[::2], "odds", "subject").parts
    assert latent["cell"].variance == pytest.approx(linear["residual"].variance, rel=1e-3)


def test_each_row_of_trials_may_be_a_level():
    result = vs.components(answers(trials=30), "y", "subject:item", trials="n")
    assert result.interval.low > 0.3


def test_variance_at_zero_has_an_interval():
    result = vs.components(y=[0, 1] * 30, x=np.arange(60) // 4)
    assert result.share == result.interval.low == 0 < result.interval.high
    assert result.raw < 0


def test_perfect_agreement_is_all_of_the_variance():
    result = vs.icc(y=[0, 0, 1, 1, 0, 0, 1, 1], subject=list("aabbccdd"))
    assert (result.share, result.scale) == (1, "observed")
    assert "infinite" in result.notes[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("y = dose > 0", {"fixed": "dose"}, "separation"),
        ("y = y * (item > 0)", {"fixed": "item", "categorical": "item"}, "separation"),
        ("y = subject % 2", {"scale": "latent"}, "No 'subject' has both outcomes"),
        ("y = dose", {"scale": "latent"}, "more than two values"),
        ("y = y", {"scale": "logit"}, "no scale 'logit'"),
        ("y = 2 * y", {"trials": "n"}, "'y' is 2 where 'n' is 1"),
        ("y = 0.3 * y", {"trials": "n"}, "'y' is 0.3 where"),
        ("n = 1.5", {"trials": "n"}, "whole numbers"),
        ("y = n", {"trials": "n"}, "ended the same way"),
        ("y = y", {"trials": "n", "scale": "observed"}, "--counts"),
    ],
)
def test_refusal_says_why(change, options, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.components(answers().eval(change), "y", "subject", **options)


def test_fit_that_did_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr("varshare.models.mixed.marginal.MOST_EVALUATIONS", 1)
    with pytest.raises(vs.VarshareError, match="did not converge"):
        vs.components(answers(), "y", "subject")


def test_commands_give_the_same_answers(cli, tmp_path):
    answers().to_csv(path := tmp_path / "rows.csv", index=False)
    run = cli("components", path, "-y", "y", "-x", "subject", "--trials", "n", "--json")
    assert json.loads(run.out) == vs.components(path, "y", "subject", trials="n").to_dict()
    run = cli("icc", path, "-y", "y", "--subject", "subject", "--scale", "observed", "--json")
    assert json.loads(run.out) == vs.icc(path, "y", "subject", scale="observed").to_dict()
