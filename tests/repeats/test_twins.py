import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import varshare as vs
from varshare.data.source import Role
from varshare.data.table import open_table
from varshare.summaries.pair_matching import Matching

FARBER = Path(__file__).parents[2] / "examples" / "twins.csv"
SIMULATED = FARBER.with_name("simulated_twins.csv")
IQ = np.loadtxt(FARBER, delimiter=",", skiprows=1)


def sample(seed=0, n=200, mz=0.7, dz=0.45):
    rng, identical = np.random.default_rng(seed), np.arange(n) % 2 == 0
    common = np.where(identical, mz, dz)[:, None]
    y = np.sqrt(common) * rng.normal(size=(n, 1)) + np.sqrt(1 - common) * rng.normal(size=(n, 2))
    return y, np.where(identical, "MZ", "DZ")


def figures(result):
    return [f for part in result.parts.values() for f in (part.share, *astuple(part.interval))]


def test_farbers_twins_leave_21_percent_unexplained():
    result = vs.twins(FARBER, ["iq_a", "iq_b"])
    assert result.unexplained == pytest.approx(0.2059, abs=5e-5)
    assert astuple(result.interval) == pytest.approx((0.62, 0.89), abs=0.015)
    assert "share no environment" in str(result)


def test_pairs_match_r(published):
    case = published["farber_twins"]
    result = vs.twins(case["path"], case["y"])
    assert result.share == case["close"]("fisher_icc")
    assert list(astuple(result.classical_interval)) == case["close"]("icc1_ci")


def test_pair_formula_is_the_grouped_one_doubled_and_fishers_correlation():
    unexplained = vs.twins(y=IQ).unexplained
    grouped = vs.groups(y=IQ.ravel(), x=np.arange(64) // 2)
    assert unexplained == pytest.approx(2 * (1 - grouped.eta_squared))
    assert unexplained == pytest.approx(1 - np.corrcoef(IQ.ravel(), IQ[:, ::-1].ravel())[0, 1])


@pytest.mark.parametrize("with_zygosity", [False, True])
def test_order_within_a_pair_does_not_matter(with_zygosity):
    y, kinds = sample()
    y[:9, 0] = np.nan
    zygosity = kinds if with_zygosity else None
    sorted_pairs = vs.twins(y=np.sort(y, axis=1), zygosity=zygosity)
    assert figures(sorted_pairs) == pytest.approx(figures(vs.twins(y=y, zygosity=zygosity)))


@pytest.mark.parametrize("with_given", [False, True])
@pytest.mark.parametrize("with_zygosity", [False, True])
def test_long_table_equals_the_wide_one(with_zygosity, with_given):
    y, kinds = sample()
    y[:9, 0] = np.nan
    columns = {"weights": 1.0 + np.arange(200) % 3} | ({"zygosity": kinds} if with_zygosity else {})
    columns |= {"given": np.arange(200.0)} if with_given else {}
    wide = vs.twins(y=[y[:, 0], y[:, 1]], **columns)
    repeated = {name: np.repeat(column, 2) for name, column in columns.items()}
    long = vs.twins(y=y.ravel(), pair=np.arange(400) // 2, **repeated)
    assert figures(long) == pytest.approx(figures(wide))
    assert long.n_pairs == wide.n_pairs == 191
    assert (long.n, long.n_dropped) == ((391, 9) if with_zygosity else (382, 18))


def test_negative_pair_correlation_gives_zero_with_an_interval():
    result = vs.twins(y=[[1, 5], [2, 4], [0, 6], [3, 3]])
    assert (result.share, result.raw, result.interval.low) == (0, pytest.approx(-1), 0)
    assert result.interval.high > 0.5


@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
@pytest.mark.parametrize("pairs", ["fiml", "complete"])
@pytest.mark.parametrize("model", ["ace", "ae", "ade"])
def test_matches_openmx_in_any_unit(published, model, pairs, unit):
    case = published[f"twin_bmi_{model}_{pairs}"]
    data, close = pd.read_csv(case["path"]), case["close"]
    data = data.dropna() if pairs == "complete" else data
    result = vs.twins(y=data[case["y"]] * unit, zygosity=data["zygosity"], model=model)
    assert {name: part.share for name, part in result.parts.items()} == close("share")
    assert {n: part.variance / unit**2 for n, part in result.parts.items()} == close("variance")
    for name, limits in case["expected"]["share_ci"].items():
        assert list(astuple(result.parts[name].classical_interval)) == close("share_ci", limits)
    people = 2 * result.n_pairs + result.n_single
    assert result.minus_2_log_likelihood - 2 * people * np.log(unit) == close("minus2ll")
    assert result.mean / unit == close("mean")
    assert result.pairs == case["expected"]["n_complete_pairs"]
    assert any("ADE model" in note for note in result.notes) == (model != "ade")


@pytest.mark.parametrize("model", ["ACE", "ADE", "AE", "CE"])
@pytest.mark.parametrize(("mz", "dz"), [(0.7, 0.45), (0.1, 0.5), (0.95, 0.1)])
def test_fit_is_the_peak_of_the_bivariate_normal_likelihood(model, mz, dz):
    y, kinds = sample(n=30, mz=mz, dz=dz)
    shared = {"A": (1, 0.5), "C": (1, 1), "D": (1, 0.25), "E": (0, 0)}

    def deviance(mean, *variances):
        total, between = sum(variances), np.dot(variances, [shared[name] for name in model])
        return -2 * sum(
            stats.multivariate_normal.logpdf(
                y[kinds == k], [mean] * 2, [[total, c], [c, total]]
            ).sum()
            for k, c in zip(("MZ", "DZ"), between, strict=True)
        )

    result = vs.twins(y=y, zygosity=kinds, model=model)
    at_fit = deviance(result.mean, *(part.variance for part in result.parts.values()))
    bounds = [(None, None), *[(0, None)] * (len(model) - 1), (1e-3, None)]
    best = optimize.minimize(lambda p: deviance(*p), [0, *[0.3] * len(model)], bounds=bounds)
    assert result.minus_2_log_likelihood == pytest.approx(at_fit)
    assert at_fit == pytest.approx(best.fun, abs=1e-5)


def test_falconer_is_twice_the_gap_between_the_correlations():
    y, kinds = sample()
    mz, dz = (vs.twins(y=y[kinds == kind]).raw for kind in ("MZ", "DZ"))
    assert vs.twins(y=y, zygosity=kinds).falconer == pytest.approx(2 * (mz - dz))


def test_models_are_compared_by_their_likelihoods():
    y, kinds = sample()
    models = vs.twins(y=y, zygosity=kinds).models
    rise = models["CE"].minus_2_log_likelihood - models["ACE"].minus_2_log_likelihood
    assert models["CE"].p_value == pytest.approx(stats.chi2.sf(rise, 1) / 2)
    assert models["CE"].aic - models["ACE"].aic == pytest.approx(rise - 2)


def test_heritability_under_ade_adds_the_dominant_genes():
    y, kinds = sample(dz=0.25, n=2000)
    result = vs.twins(y=y, zygosity=kinds, model="ade")
    assert result.share == pytest.approx(result.parts["A"].share + result.parts["D"].share)


def test_heavy_tails_widen_only_the_main_interval():
    y, kinds = sample(n=20_000)

    def widening(values):
        part = vs.twins(y=values, zygosity=kinds).parts["E"]
        return np.ptp(astuple(part.interval)) / np.ptp(astuple(part.classical_interval))

    # Noise whose variance is 1 ± 0.8 raises the variance of a squared difference by 1.5 × 0.8².
    scale = np.sqrt(np.random.default_rng(1).choice([0.2, 1.8], (20_000, 1)))
    middle = y.mean(axis=1, keepdims=True)
    assert widening(y) == pytest.approx(1, abs=0.05)
    assert 1.15 < widening(middle + (y - middle) * scale) < 1.96**0.5


def test_given_columns_are_taken_out_even_with_many_levels():
    y, _ = sample(n=6000, mz=0.6, dz=0.6)
    rng = np.random.default_rng(1)
    town, sex = np.arange(6000) // 3, rng.integers(2, size=(6000, 2))
    y += 2 * rng.normal(size=2000)[town, None]
    wide = vs.twins(y=y, given=town.astype(str), categorical="given")
    given = {"town": np.repeat(town, 2), "sex": sex.ravel()}
    pair = np.arange(12_000) // 2
    long = vs.twins(y=(y + 3 * sex).ravel(), pair=pair, given=given, categorical="town")
    assert [wide.share, long.share] == pytest.approx([0.6, 0.6], abs=0.025)


def test_weights_give_the_estimate_of_repeated_pairs():
    (y, kinds), times = sample(), 1 + np.arange(200) % 3
    weighted = vs.twins(y=y, zygosity=kinds, weights=times / 7)
    counted = vs.twins(y=y, zygosity=kinds, counts=times)
    assert weighted.share == pytest.approx(counted.share)
    assert weighted.interval.low < counted.interval.low
    assert weighted.minus_2_log_likelihood is None


@pytest.mark.parametrize(
    ("mz", "dz", "options"),
    [
        ("Identical", "FRATERNAL", {}),
        ("mzf", "DZ-OS", {}),
        ("monozygotic", "non-identical", {}),
        (1, 3, {"identical": 1}),
        (1.0, 3.0, {"identical": "1", "fraternal": [3]}),
    ],
)
def test_zygosity_labels_are_understood(mz, dz, options):
    y, kinds = sample()
    result = vs.twins(y=y, zygosity=np.where(kinds == "MZ", mz, dz), **options)
    assert result.share == pytest.approx(vs.twins(y=y, zygosity=kinds).share)


Y, KINDS = sample(n=8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.full((3, 2), 0.1)}, "no variance to explain"),
        ({"y": np.full((8, 2), 0.1), "given": np.arange(8)}, "no variance to explain"),
        ({"y": Y[:, [0, 0]], "given": 3 * Y[:, 0]}, "can account for all"),
        ({"y": Y[:2]}, "Too few pairs"),
        ({"y": Y[:, 0]}, "--pair"),
        ({"y": Y, "model": "AE"}, "--zygosity"),
        ({"y": Y, "zygosity": KINDS, "model": "ACDE"}, "Choose ACE"),
        ({"y": Y, "zygosity": [1, 2] * 4}, "Which pairs are identical"),
        ({"y": Y, "zygosity": [1, 2] * 4, "identical": 5}, "No pair has '5'"),
        ({"y": Y, "zygosity": ["MZ"] * 8}, "Too few fraternal pairs"),
        ({"y": Y * np.nan, "zygosity": KINDS}, "Too few identical pairs"),
        ({"y": Y[:, [0, 0]], "zygosity": KINDS}, "No identical pair differs"),
        ({"y": Y[:, 0], "pair": list("aabbbccd")}, "'b' in 'pair' has 3 rows"),
        ({"y": Y[:, 0], "pair": list("aabbccdd"), "zygosity": KINDS}, "both identical and frat"),
        ({"y": Y[:, 0], "pair": list("aabbccdd"), "counts": [1] * 8}, "a pair in each row"),
    ],
)
def test_refusal_says_why(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.twins(**arguments)


def test_command_gives_the_same_answer(cli):
    options = ["--zygosity", "zygosity", "--model", "AE", "--given", "age", "--json"]
    run = cli("twins", SIMULATED, "-y", "score_a", "-y", "score_b", *options)
    expected = vs.twins(SIMULATED, "score_*", zygosity="zygosity", model="AE", given="age")
    assert json.loads(run.out) == expected.to_dict()


def test_chart_has_a_panel_for_each_zygosity():
    y, kinds = sample()
    result = vs.twins(y=y.ravel(), pair=np.arange(400) // 2, zygosity=np.repeat(kinds, 2))
    for panel, kind in zip(result._chart().panels, ("MZ", "DZ"), strict=True):
        points = panel.layers[0]
        np.testing.assert_array_equal(np.column_stack([points.x, points.y]), y[kinds == kind])


def test_twins_in_neighbouring_rows_are_not_kept():
    y, _ = sample(n=5000)
    roles = {"y": Role(y.ravel(), "number"), "pair": Role(np.arange(10_000) // 2, "group")}
    table = open_table(None, roles, {})
    table.batch_rows = 1001
    matching = table.fold(lambda summary, batch: Matching.add(summary, batch, None))
    assert len(matching.left_over(0).pair) == 10  # Five batches end within a pair.


def test_two_arrays_take_zygosity_as_a_plain_list():
    pairs, kinds = np.random.default_rng(0).normal(size=(20, 2)), ["MZ", "DZ"] * 10
    apart = vs.twins(y=[pairs[:, 0], pairs[:, 1]], zygosity=kinds)
    assert apart.correlations == pytest.approx(vs.twins(y=pairs, zygosity=kinds).correlations)


@pytest.mark.parametrize("label", [lambda k: k * 1024, "family {}".format])
def test_twins_far_apart_are_matched_through_a_temporary_file(label, monkeypatch, tmp_path):
    rng, n = np.random.default_rng(0), 3000
    y, age = rng.normal(size=n) + rng.normal(size=(2, n)), rng.normal(size=n)
    wide = pd.DataFrame({"a": y[0], "b": y[1], "z": rng.choice(["MZ", "DZ"], n), "age": age})
    wide.loc[:99, "b"], wide["id"] = np.nan, list(map(label, range(n)))
    long = wide.melt(["id", "z", "age"], value_name="y").sample(frac=1, random_state=0)
    expected = vs.twins(wide, ["a", "b"], zygosity="z", given="age")
    for name in ("summaries.buckets.RUN_ROWS", "data.spill.MOST_BYTES"):
        monkeypatch.setattr(f"varshare.{name}", 1)
    monkeypatch.setattr("varshare.summaries.buckets.BUCKET_BITS", 3)
    monkeypatch.setattr("varshare.data.table.FEWEST_BATCH_ROWS", 500)
    monkeypatch.setattr("varshare.data.table.BATCH_CELLS", 500)

    def from_file(rows):
        rows.to_parquet(path := tmp_path / "people.parquet", row_group_size=500)
        return vs.twins(path, "y", pair="id", zygosity="z", given="age")

    found = from_file(long)
    assert (found.n_pairs, found.n_single) == (2900, 100)
    assert [found.share, *found.interval] == pytest.approx([expected.share, *expected.interval])
    with pytest.raises(vs.VarshareError, match=f"'{label(700)}' in 'id' has 3 rows"):
        from_file(pd.concat([long, long.loc[[700]]]))
    long.loc[700, "z"] = {"MZ": "DZ", "DZ": "MZ"}[long.loc[700, "z"]]
    with pytest.raises(vs.VarshareError, match=f"'{label(700)}' in 'id' is both"):
        from_file(long)
