from dataclasses import astuple

import pytest

import varshare as vs

NIST_ANOVA = ["AtmWtAg", "SiRstv", *(f"SmLs0{number}" for number in range(1, 10))]


@pytest.mark.parametrize("name", NIST_ANOVA)
@pytest.mark.parametrize("batch_rows", [None, 100])
def test_nist_anova_to_twelve_digits(nist, name, batch_rows, monkeypatch):
    if batch_rows:
        monkeypatch.setattr("varshare.data.table.BATCH_CELLS", 0)
        monkeypatch.setattr("varshare.data.table.FEWEST_BATCH_ROWS", batch_rows)
    result = vs.groups(nist[name]["path"], "y", "group")
    assert result.eta_squared == pytest.approx(float(nist[name]["r_squared_float64"]), rel=1e-13)


@pytest.mark.parametrize("name", ["plantgrowth_oneway", "chickwts_oneway"])
def test_matches_r(published, name):
    case = published[name]
    result, close = vs.groups(case["path"], case["y"], case["x"]), case["close"]
    assert (result.n, result.n_groups) == (close("n"), close("n_groups"))
    assert (result.f, result.p_value) == (close("f"), close("p_value"))
    assert result.eta_squared == close("eta2")
    assert result.epsilon_squared == close("epsilon2")
    assert result.omega_squared == close("omega2")
    assert list(astuple(result.classical_interval)) == close("share_ci")
