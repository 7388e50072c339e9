"""`fit` beyond given columns and large categories, against R and against dummies written out."""

import json
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.models.linear import absorption, layout
from varshare.summaries import level_pairs

TABLES = ["sleep", "grunfeld", "states", "firms", "cigarettes", "men", "crime"]
TABLES += ["guns", "schools"]
IDS = ["worker", "firm"]


@pytest.fixture(params=["dummies", "absorbed", "factorised"])
def solver(request, monkeypatch):
    """Small tables take the way of large ones, and of poorly connected ones."""
    if request.param != "dummies":
        monkeypatch.setattr(layout, "MOST_WORK", 0)
        monkeypatch.setattr(layout, "MOST_WORK_IF_GIVEN", 0)
    if request.param == "factorised":
        monkeypatch.setattr(absorption, "PROGRESS", 0)
    return request.param


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=0)


def jobs(seed=0, workers=90, firms=30, moves=0.3):
    """Firms in three regions that nobody leaves, and some workers who are seen once."""
    rng = np.random.default_rng(seed)
    worker = np.repeat(np.arange(workers), rng.integers(1, 7, workers))
    n, first = len(worker), np.diff(worker, prepend=-1) > 0
    spell = (first | (rng.random(n) < moves)).cumsum()
    firm = rng.integers(firms // 3, size=n + 1)[spell] * 3 + worker % 3
    year = np.arange(n) - np.flatnonzero(first)[worker] + worker % 11
    effects = rng.normal(size=workers)[worker] + rng.normal(size=firms)[firm]
    a, b = rng.normal(size=n) + effects, rng.normal(size=n)
    y = effects + a - b / 2 + rng.normal(size=n) * (1 + b * b / 2)
    columns = {"y": y, "a": a, "b": b, "w": rng.uniform(0.3, 3, n), "c": rng.integers(1, 4, n)}
    labels = {"worker": worker, "firm": firm, "year": year, "age": year + worker % 7}
    labels |= {"region": firm % 3, "shift": rng.integers(3, size=n)}
    return pd.DataFrame(columns | {k: np.char.add(k[0], v.astype(str)) for k, v in labels.items()})


def left_by(rows, columns, outcomes, weights=1.0):
    """The residuals times √w, and the rank."""
    root = np.sqrt(weights * np.ones(len(rows)))[:, None]
    design = pd.get_dummies(rows[columns].assign(one=1.0), dtype=float).to_numpy() * root
    values = np.reshape(np.asarray(outcomes, float), (len(rows), -1)) * root
    solved, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-10)
    return values - design @ solved, rank


def slopes_and_errors(rows, x, given, weights=1.0):
    left, rank = left_by(rows, given, np.column_stack([rows.y, x]), weights)
    forms = np.linalg.pinv(left[:, 1:])
    slopes = forms @ left[:, 0]
    e, df = left[:, 0] - left[:, 1:] @ slopes, len(rows) - rank - len(slopes)
    within = 1 - e @ e / np.sum(left[:, 0] ** 2)
    return slopes, np.sqrt(forms**2 @ e**2 * len(rows) / df), df, within


@pytest.mark.parametrize(
    ("name", "solver"),
    [("lectures", "absorbed"), *product(TABLES, ["dummies", "factorised"])],
    indirect=["solver"],
)
def test_real_tables_match_r(published, solver, name):
    case = published[f"beyond_{name}"]
    expected, options, x = case["expected"], dict(case["options"]), case["x"]
    given, cluster = options.pop("given"), options.pop("cluster")
    rows, options["categorical"] = pd.read_csv(case["path"]), given
    fit = vs.fit(rows, case["y"], x, given=given, time=False, **options)
    for figure in ("n", "share", "given_share", "within_share", "coefficients"):
        assert getattr(fit, figure) == close(expected[figure])
    assert (fit.standard_errors, fit.standard_error_df) == (
        close(expected["robust"]),
        expected["df"],
    )
    if "weights" not in options:
        assert fit.within_adjusted == close(expected["within_adjusted"])
    clustered = vs.fit(rows, case["y"], x, given=given, cluster=cluster, **options)
    assert clustered.standard_errors == close(expected["clustered"])
    together = vs.fit(rows, case["y"], [*given, *x], cluster=cluster, **options)
    assert together.share == close(expected["share"] + expected["given_share"])
    assert {term: together.standard_errors[term] for term in x} == close(expected["clustered"])


@pytest.mark.parametrize("name", ["chicks", "salaries"])
def test_errors_of_levels_and_intercept_match_sandwich(published, name):
    case = published[f"errors_{name}"]
    for kind, cluster in (("robust", None), ("clustered", case["options"]["cluster"])):
        diet = "Diet" if name == "chicks" else None
        fit = vs.fit(
            case["path"], case["y"], case["x"], cluster=cluster, categorical=diet, time=False
        )
        assert list(fit.coefficients.values()) == close(case["expected"]["coefficients"])
        assert [fit.standard_errors[t] for t in fit.coefficients] == close(case["expected"][kind])


@pytest.mark.parametrize("intercept", [True, False])
def test_errors_of_powers_are_those_of_the_powers_written_out(intercept):
    rows = jobs()
    fit = vs.fit(rows, "y", ["a", "b"], degree=2, intercept=intercept)
    design = np.column_stack([rows.a**0, rows.a, rows.b, rows.a**2, rows.b**2])[:, not intercept :]
    forms = np.linalg.pinv(design)
    e = rows.y - design @ forms @ rows.y
    errors = np.sqrt(forms**2 @ e**2 * len(e) / (len(e) - len(forms)))
    assert [fit.standard_errors[term] for term in fit.coefficients] == close(errors)


@pytest.mark.parametrize(
    "given",
    [IDS, [*IDS, "region"], [*IDS, "year", "shift"], ["worker", "year", "age"], ["b"], [*IDS, "b"]],
    ids="+".join,
)
@pytest.mark.parametrize("weights", [None, "w"])
def test_disconnected_nested_and_aliased_levels_count_once(solver, given, weights):
    rows = jobs()
    fit = vs.fit(rows, "y", "a", given=given, degree=2, weights=weights)
    powers, w = np.column_stack([rows.a, rows.a**2]), rows.w.to_numpy() if weights else 1.0
    slopes, errors, df, within = slopes_and_errors(rows, powers, given, w)
    assert fit.coefficients == close(dict(zip(["a", "a^2"], slopes, strict=True)))
    assert list(fit.standard_errors.values()) == close(errors)
    assert (fit.standard_error_df, fit.within_share) == (df, close(within))
    assert fit.share + fit.given_share + fit.unexplained == close(1)
    residuals = left_by(rows.assign(square=powers[:, 1]), [*given, "a", "square"], rows.y, w)[0]
    assert fit.residuals * np.sqrt(w) == pytest.approx(residuals[:, 0], abs=1e-8)
    assert fit.predict(rows) == pytest.approx(rows.y - fit.residuals, abs=1e-9)


@pytest.mark.parametrize("given", [["worker"], ["shift"], ["b"], ["worker", "year"]], ids="+".join)
def test_a_large_category_can_be_what_is_added(solver, given):
    rows = jobs()
    fit = vs.fit(rows, "y", ["firm", "a"], given=given)
    (before, first), (after, rank) = (left_by(rows, given + x, rows.y) for x in ([], ["firm", "a"]))
    left = np.sum(after**2) / np.sum(before**2)
    assert fit.within_share == close(1 - left)
    assert fit.within_adjusted == close(1 - left * (len(rows) - first) / (len(rows) - rank))
    assert fit.within_interval.low < fit.within_adjusted < fit.within_interval.high


def test_categories_in_x_give_the_whole_fit_and_the_same_within_share(solver):
    rows = jobs()
    fit, beyond = vs.fit(rows, "y", [*IDS, "a"]), vs.fit(rows, "y", "a", given=IDS)
    residuals, rank = left_by(rows, [*IDS, "a"], rows.y)
    assert fit.adjusted == close(1 - np.sum(residuals**2) / (len(rows) - rank) / rows.y.var())
    assert (fit.within_share, *fit.within_interval) == close(
        (beyond.within_share, *beyond.within_interval)
    )
    assert fit.standard_errors == close(beyond.standard_errors)
    assert fit.leave_one_out is None
    table = str(fit).split("\nterm")[1].splitlines()
    assert [line.split()[0] for line in table[1:4]] == ["a", "worker", "firm"]


def test_absorbing_hardly_moves_what_rests_on_leverages(monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"g": rng.integers(200, size=4000), "h": rng.integers(60, size=4000)})
    rows["a"], rows["k"] = rng.normal(size=4000), rng.integers(80, size=4000)
    rows["y"] = np.sin(rows.g) + rows.a + np.cos(rows.h) + rng.normal(size=4000)
    options = {"y": "y", "x": ["g", "h", "a"], "categorical": ["g", "h"]}
    exact = [vs.fit(rows, **options, cluster=cluster) for cluster in (None, "k")]
    monkeypatch.setattr(layout, "MOST_WORK", 0)
    near = [vs.fit(rows, **options, cluster=cluster) for cluster in (None, "k")]
    assert near[0].leave_one_out == pytest.approx(exact[0].leave_one_out, abs=1e-4)
    for one, other in zip(near, exact, strict=True):
        assert tuple(one.interval) == pytest.approx(tuple(other.interval), abs=2e-3)
        assert one.checks["curvature"].p_value == pytest.approx(
            other.checks["curvature"].p_value, rel=1e-3
        )


def test_small_levels_do_not_pass_for_unequal_spread():
    """The two residuals of a pair are the same size, whatever the noise."""
    rng, pair = np.random.default_rng(0), np.arange(600) // 2
    a, noise = rng.normal(size=(2, 600))
    fit = vs.fit(y=a + noise, x={"a": a, "pair": pair}, categorical="pair")
    assert not fit.checks["unequal_spread"].flagged


def test_rows_that_alone_link_two_firms_borrow_the_noise_of_movers():
    rng, worker = np.random.default_rng(0), np.arange(80_000) // 4
    spell = ((np.arange(80_000) % 4 == 0) | (rng.random(80_000) < 0.2)).cumsum()
    firm = rng.integers(10_000, size=spell.max() + 1)[spell]
    y = rng.normal(size=80_000) * (1 + 2 * (np.ptp(firm.reshape(-1, 4), axis=1) > 0))[worker]
    fit = vs.fit(y=y, x={"worker": worker, "firm": firm}, categorical=IDS, time=False)
    assert fit.interval.low == 0


def test_a_long_chain_of_firms_is_solved():
    """Each worker links two neighbours, so plain steps would need as many as there are firms."""
    rng, (worker, visit) = np.random.default_rng(0), np.divmod(np.arange(60_000), 3)
    firm, a = worker + (visit == 2), rng.normal(size=len(worker))
    y = a + firm / 1000 + rng.normal(size=len(a))
    fit = vs.fit(y=y, x=a, given={"worker": worker, "firm": firm}, categorical=IDS, time=False)
    # Every move is fitted exactly, which leaves the differences between the first two visits.
    da, dy = a[::3] - a[1::3], y[::3] - y[1::3]
    assert fit.coefficients["x"] == close(da @ dy / (da @ da))
    assert fit.standard_error_df == len(da) - 1


@pytest.mark.parametrize("given", [IDS, [*IDS, "year"]], ids="+".join)
def test_a_ring_of_firms_that_many_workers_repeat_is_solved(solver, given):
    rng, row = np.random.default_rng(0), np.arange(900)
    labels = {"worker": row // 6, "firm": row % 44, "year": row % 6}
    rows = pd.DataFrame(labels).astype(str).assign(a=rng.normal(size=900), y=rng.normal(size=900))
    fit = vs.fit(rows, "y", "a", given=given, categorical=given)
    (slope,), (error,), df, _ = slopes_and_errors(rows, rows.a, given)
    assert (fit.coefficients["a"], fit.standard_errors["a"]) == close((slope, error))
    assert fit.standard_error_df == df


def test_effects_that_do_not_settle_are_refused(monkeypatch):
    monkeypatch.setattr(layout, "MOST_WORK_IF_GIVEN", 0)
    monkeypatch.setattr(absorption, "PROGRESS", 0)
    monkeypatch.setattr(absorption, "MOST_STEPS", 1)
    with pytest.raises(vs.VarshareError, match="did not settle"):
        vs.fit(jobs(), "y", "a", given=IDS)


def test_a_predictor_that_the_categories_absorb_has_no_slope(solver):
    rows = jobs()
    rows["both"] = 1e6 + rows.worker.str[1:].astype(int) ** 2 - rows.firm.str[1:].astype(int) / 7
    fit = vs.fit(rows, "y", ["both", "a", "region"], given=IDS)
    alone = vs.fit(rows, "y", "a", given=IDS)
    lost = dict.fromkeys(["both", "region[r1]", "region[r2]"])
    assert fit.coefficients == lost | {"a": close(alone.coefficients["a"])}
    assert fit.standard_errors == lost | {"a": close(alone.standard_errors["a"])}
    assert "both and region" in " ".join(fit.notes)
    with pytest.raises(vs.VarshareError, match="Nothing is left of 'both'"):
        vs.fit(rows, "y", "both", given=IDS)
    with pytest.raises(vs.VarshareError, match="can account for all"):
        vs.fit(rows, "both", "a", given=IDS)


def test_singletons_leave_the_within_share_and_its_interval_alone():
    rows = jobs()
    several = rows[rows.duplicated("worker", keep=False)]
    fit, fewer = (vs.fit(each, "y", "a", given="worker") for each in (rows, several))
    assert fit.n > fewer.n
    assert fit.within_adjusted == close(fewer.within_adjusted)
    assert tuple(fit.within_interval) == pytest.approx(tuple(fewer.within_interval), abs=5e-3)


def figures(fit):
    shares = fit.share, fit.adjusted, *fit.interval, fit.within_adjusted, *fit.within_interval
    return [fit.n, *shares, *fit.coefficients.values(), *fit.standard_errors.values()]


@pytest.mark.parametrize("cluster", [None, "firm"])
def test_counts_repeat_rows(solver, cluster):
    rows, options = jobs(), {"given": IDS, "cluster": cluster, "time": False}
    counted = vs.fit(rows, "y", ["a", "shift"], counts="c", **options)
    repeated = vs.fit(rows.loc[rows.index.repeat(rows.c)], "y", ["a", "shift"], **options)
    assert figures(counted) == close(figures(repeated))


def test_files_gaps_and_segments_give_the_figures_of_their_rows(solver, tmp_path, monkeypatch):
    rows = jobs(workers=400)
    rows.loc[::17, "firm"], rows.loc[::29, "a"] = None, np.nan
    rows.to_parquet(path := tmp_path / "jobs.parquet")
    whole, part = (
        vs.fit(r, "y", "a", given=IDS) for r in (rows.dropna(), rows[rows.region == "r1"])
    )
    monkeypatch.setattr("varshare.data.table.BATCH_CELLS", 1)
    monkeypatch.setattr(level_pairs, "MOST_WAITING", 1200)
    assert figures(vs.fit(path, "y", "a", given=IDS)) == close(figures(whole))
    assert figures(vs.fit(path, "y", "a", given=IDS, by="region")["r1"]) == close(figures(part))


@pytest.mark.parametrize("balanced", [True, False])
def test_the_adjusted_share_is_apportions(balanced):
    rng, (person, after) = np.random.default_rng(0), np.divmod(np.arange(500), 2)
    after = after if balanced else rng.permutation(after)
    y = rng.normal(size=250)[person] + after + rng.normal(0, 0.5, 500)
    arguments = {"y": y, "x": after, "given": person, "categorical": "given"}
    fit = vs.fit(**arguments)
    assert fit.interval.low < 1 / 6 < fit.interval.high
    assert fit.adjusted == pytest.approx(
        vs.apportion(**arguments, confidence_level=None).raw, abs=5e-3
    )


def test_a_level_that_one_cluster_has_to_itself_gets_no_error():
    fit = vs.fit(jobs(), "y", ["a", "region"], cluster="region")
    assert [name for name, error in fit.standard_errors.items() if error is not None] == ["a"]


@pytest.mark.parametrize("given", [None, "worker"])
def test_the_headline_names_the_predictors_that_matter(given):
    rows, rng = jobs(), np.random.default_rng(1)
    noise = {f"n{j}": rng.normal(size=len(rows)) for j in range(5)}
    rows = rows.assign(**noise, twin=noise["n0"] + 1e-4 * rng.normal(size=len(rows)))
    rows["y"] = 3 * rows.b + 4 * (rows["shift"] == "s1") + 0.6 * rows.a + rng.normal(size=len(rows))
    fit = vs.fit(rows, "y", [*noise, "twin", "year", "a", "shift", "b"], given=given)
    assert str(fit).startswith("A linear fit in b, shift, a and 7 others")


def test_the_command_gives_json_working_a_page_and_a_paper(cli, tmp_path):
    jobs().to_csv(path := tmp_path / "jobs.csv")
    words = "fit", path, "-y", "y", "-x", "a", "--given", "worker", "--given", "firm"
    fit = vs.fit(path, "y", "a", given=IDS)
    printed = json.loads(cli(*words, "--json").out)
    assert printed["standard_errors"] == fit.standard_errors
    assert printed["within_interval"]["low"] == fit.within_interval.low
    assert (
        f"= {fit.within_share:.6g}" in cli(*words, "--working", "--report", tmp_path / "a.html").out
    )
    assert "--given worker --given firm" in (tmp_path / "a.html").read_text()
    assert "beyond worker and firm" in fit.to_apa()
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
