"""Against car, afex, effectsize and nlme."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.models.anova import missing
from varshare.models.anova.contrasts import Strata

CASES = json.loads((Path(__file__).parents[1] / "r/answers/anova.json").read_text())["cases"]


@pytest.mark.parametrize("name", [name for name in CASES if "unstructured" not in name])
def test_every_term_matches_r(published, name):
    case = published[name]
    result = vs.anova(case["path"], case["y"], case["x"], **case["options"])
    rows = {row["name"]: row for row in result.to_table().to_pylist()}
    assert rows.keys() == case["expected"].keys()
    for term, figures in case["expected"].items():
        known = {field: value for field, value in figures.items() if value is not None}
        found = {field: rows[term][field] for field in known}
        assert found == pytest.approx(known, rel=case["tolerance"]["default"], abs=0), term


def test_gaps_without_shrinkage_give_the_unstructured_reml_fit(published, monkeypatch):
    monkeypatch.setattr(missing, "prior_subjects", lambda *_: 0.0)
    case = published["unstructured_orthodont"]
    wide = pd.read_csv(case["path"]).pivot(index=["Sex", "Subject"], columns="age")
    sexes = np.array([wide.index.get_level_values(0) == sex for sex in ("Male", "Female")])
    columns = sexes / np.sqrt(sexes.sum(axis=1, keepdims=True))
    filled = missing.complete(wide.to_numpy(), columns, Strata.of({0: 4})).means
    assert np.ravel([filled[own].mean(axis=0) for own in sexes]).tolist() == case["close"]("means")
    result = vs.anova(case["path"], case["y"], case["x"], **case["options"])
    assert result.parts["Sex"].f == case["close"]("f")
