"""`plan` against R's pwr, and against the studies that it plans."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

import varshare as vs


def test_rows_and_power_are_those_of_pwr(published):
    cases = [case for name, case in published.items() if name.startswith("plan_")]
    assert len(cases) == 12
    for case in cases:
        result = vs.plan(**case["options"])
        assert (result.n, result.power) == (case["expected"]["n"], case["close"]("power"))


@pytest.mark.parametrize(("share", "predictors"), [(0.06, 3), (0.5, 1), (0.9, 2), (0.2, 40)])
def test_sampled_predictors_follow_fishers_distribution_of_r_squared(share, predictors):
    def power(n):
        terms, rest = np.arange(5000), (n - predictors - 1) / 2
        beyond = stats.beta.sf(
            stats.beta.isf(0.05, predictors / 2, rest), predictors / 2 + terms, rest
        )
        return stats.nbinom.pmf(terms, (n - 1) / 2, 1 - share) @ beyond

    n = vs.plan(share=share, predictors=predictors, power=0.8).n_sampled
    assert power(n - 1) < 0.8 <= power(n)


@pytest.mark.parametrize(("share", "predictors", "width"), [(0.25, 1, 0.2), (0.6, 5, 0.3)])
def test_fit_gives_the_planned_width(share, predictors, width):
    n, rng = vs.plan(share=share, predictors=predictors, width=width).n, np.random.default_rng(0)
    widths = []
    for _ in range(150):
        x = rng.normal(size=(n, predictors))
        y = np.sqrt(share) * x[:, 0] + np.sqrt(1 - share) * rng.normal(size=n)
        low, high = vs.fit(y=y, x=x, time=False).interval
        widths.append(high - low)
    assert np.median(widths) == pytest.approx(width, rel=0.04)


def test_many_rows_follow_the_large_sample_variance_of_r_squared():
    # Var R² = 4ρ²(1 − ρ²)² / n.
    expected = 4 * 0.3 * 0.7**2 * (2 * stats.norm.isf(0.05) / 0.002) ** 2
    assert vs.plan(share=0.3, width=0.002, confidence_level=0.9).n == pytest.approx(expected, 1e-3)


@settings(max_examples=40)
@example(0.0022, 5501, 0.9999, 0.004)
@given(st.floats(1e-5, 0.999), st.integers(1, 500), st.floats(0.2, 0.9999), st.floats(1e-9, 0.1))
def test_the_rows_are_the_fewest_that_reach_the_power(share, predictors, power, alpha):
    result = vs.plan(share=share, predictors=predictors, power=power, alpha=alpha)
    assert power <= result.power <= 1
    if (df := result.n - predictors - 2) > 0:
        critical = stats.f.isf(alpha, predictors, df)
        fewer = stats.ncf.sf(critical, predictors, df, result.f_squared * (result.n - 1))
        assert fewer < power + 1e-6


def test_with_a_vast_noncentrality_only_the_noise_varies():
    k, result = 20_000, vs.plan(share=0.999999, predictors=20_000, power=0.8, alpha=1e-5)
    df, signal = result.n - k - 1, 1 + result.f_squared * result.n / k
    expected = stats.chi2.cdf(df * signal / stats.f.isf(1e-5, k, df), df)
    assert result.power == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"share": 0.1}, "one goal"),
        ({"share": 0.1, "power": 0.8, "width": 0.1}, "one goal"),
        ({"share": 6, "power": 0.8}, "pass 0.06"),
        ({"share": float("nan"), "power": 0.8}, "finite number"),
        ({"share": 0.1, "power": 80}, "pass 0.8"),
        ({"share": 0.1, "power": 0.04}, "between 0.05 and 1"),
        ({"share": 0.1, "width": 0}, "between 0 and 1"),
        ({"share": 0.1, "power": 0.8, "predictors": 1.5}, "whole number"),
        ({"share": 0.1, "power": 0.8, "alpha": 5}, "pass 0.05"),
        ({"share": 0, "power": 0.8}, "smallest share that would matter"),
        ({"share": 0.5, "width": 1e-9}, "Pass a larger"),
        ({"share": 0.5, "width": 0.1, "confidence_level": None}, "Pass a confidence level"),
    ],
)
def test_refusals_name_the_way_out(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.plan(**arguments)


def test_the_command_in_a_fresh_process():
    arguments = [
        "-m",
        "varshare",
        "plan",
        "--share",
        "0.06",
        "--predictors",
        "3",
        "--power",
        "0.8",
        "--json",
    ]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    assert json.loads(done.stdout)["n"] == 175
