"""Against exact identities, least squares written out, and populations with a known answer."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import varshare as vs
from varshare.models.anova import missing


def trial(subjects=12, times=3, seed=0):
    rng = np.random.default_rng(seed)
    subject, time = np.divmod(np.arange(subjects * times), times)
    lasting, z = rng.normal(size=(2, subjects))[:, subject]
    y = lasting + time * (subject % 2) + rng.normal(size=len(time))
    return pd.DataFrame({"id": subject, "t": time, "g": subject % 2, "z": z, "y": y})


def residual_squares(y, *columns):
    x = np.column_stack([np.ones(len(y)), *columns]).astype(float)
    return np.sum((y - x @ np.linalg.lstsq(x, y)[0]) ** 2)


def test_one_factor_agrees_with_groups(penguins):
    whole, result = (call(penguins, "body_mass_g", "species") for call in (vs.groups, vs.anova))
    part = result.parts["species"]
    assert (result.share, part.share) == pytest.approx((whole.share, whole.share), rel=1e-12)
    assert (part.f, part.omega_squared) == pytest.approx((whole.f, whole.omega_squared), rel=1e-12)


def test_two_conditions_give_the_paired_t_test():
    rows = trial(times=2)
    paired = stats.ttest_rel(rows.y[rows.t == 0], rows.y[rows.t == 1])
    part = vs.anova(rows, "y", "t", "id").parts["t"]
    assert (part.f, part.p_value) == pytest.approx((paired.statistic**2, paired.pvalue))
    assert (part.df, part.epsilon) == ((1, 11), None)


def test_epsilon_needs_no_more_subjects_than_cells():
    rows = trial(subjects=4, times=9)
    wide = rows.y.to_numpy().reshape(4, 9)
    roots = np.linalg.eigvalsh(np.cov((wide - wide.mean(axis=1, keepdims=True)).T))
    part = vs.anova(rows, "y", "t", "id").parts["t"]
    assert part.epsilon == pytest.approx(roots.sum() ** 2 / (8 * roots @ roots))
    assert part.p_value == pytest.approx(stats.f.sf(part.f, 8 * part.epsilon, 24 * part.epsilon))


def test_balanced_shares_add_up_to_the_whole():
    result = vs.anova(trial(), "y", ["g", "t"], "id")
    assert list(result.parts) == ["g", "t", "g:t"]
    assert sum(part.raw for part in result.parts.values()) == pytest.approx(result.raw)


def test_moments_of_cells_give_the_intervals_of_the_rows():
    rows = trial(40).sample(70, random_state=1).assign(row=range(70), y=lambda rows: rows.y**3)
    streamed, held = (vs.anova(rows, "y", ["g", "t"], subject) for subject in (None, "row"))
    for name, part in streamed.parts.items():
        assert list(part.interval) == pytest.approx(list(held.parts[name].interval), abs=1e-9)


def test_share_is_unbiased_where_small_cells_are_noisy():
    rng, a = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [3, 3, 20, 20])
    tables = ({"y": rng.normal(size=46) * np.where(a < 2, 3, 1), "a": a} for _ in range(150))
    parts = [vs.anova(table, "y", "a", confidence_level=None).parts["a"] for table in tables]
    excess = [part.raw * (part.sum_of_squares + part.error_sum_of_squares) for part in parts]
    assert abs(np.mean(excess)) < 3 * stats.sem(excess)
    assert np.mean([part.f for part in parts]) > 2


def test_repeats_are_averaged_for_f_but_count_in_the_share():
    rows = trial(times=30).assign(y=lambda rows: rows.y + 50 * (rows.t % 2))
    twice = pd.concat([rows.assign(y=rows.y + step) for step in (-2, 2)])
    single, both = (vs.anova(each, "y", ["g", "t"], "id").parts["g:t"] for each in (rows, twice))
    assert (both.f, both.eta_squared) == pytest.approx((single.f, single.eta_squared))
    assert both.raw == pytest.approx(single.raw * rows.y.var(ddof=0) / twice.y.var(ddof=0))


def test_dropout_after_low_values_makes_no_effect_of_time():
    rows = trial(2000, 2).query("g == 0")
    first = rows.groupby("id").y.transform("first")
    rows = rows[(rows.t == 0) | (first > -0.5)]
    kept, dropped = (vs.anova(rows, "y", "t", "id", incomplete=how) for how in ("keep", "drop"))
    assert kept.parts["t"].interval.low == 0 < dropped.parts["t"].interval.low
    assert kept.n_subjects - dropped.n_subjects == len(kept.incomplete_subjects) > 300
    assert dropped.dropped_subjects == kept.incomplete_subjects
    assert (kept.n, dropped.n + dropped.n_dropped) == (len(rows), len(rows))


def test_a_fit_to_gaps_that_still_crawls_is_kept_but_not_one_that_moves(monkeypatch):
    rows = trial(20, 5).sample(frac=0.85, random_state=0)
    settled = vs.anova(rows, "y", ["g", "t"], "id")
    monkeypatch.setattr(missing, "TOLERANCE", -1.0)
    assert vs.anova(rows, "y", ["g", "t"], "id").share == pytest.approx(settled.share, rel=1e-8)
    monkeypatch.setattr(missing, "MOST_STEPS", 2)
    with pytest.raises(vs.VarshareError, match="cannot be made up for"):
        vs.anova(rows, "y", ["g", "t"], "id")


def test_subjects_with_gaps_are_counted_and_named():
    rows = trial()
    rows.loc[(rows.id == 5) | (rows.index == 31), "y"] = np.nan
    result = vs.anova(rows.drop(7), "y", ["g", "t"], "id")
    assert (result.incomplete_subjects, result.dropped_subjects) == (("2", "10"), ("5",))
    assert "2 of the 11 subjects (2 and 10) lack some cells and were kept" in str(result)
    assert "1 subject (5) has a gap in every row" in result.to_apa()


def test_one_row_in_each_cell_makes_the_interaction_the_error():
    rows = trial()
    blocks, repeated = vs.anova(rows, "y", ["t", "id"]), vs.anova(rows, "y", "t", "id")
    assert blocks.parts["t"].f == pytest.approx(repeated.parts["t"].f)
    assert blocks.parts["t:id"].share is None
    assert "t:id served as the error" in blocks.notes[0]


def test_empty_cell_gives_type_two_and_says_so():
    rows = trial().query("g == 0 or t > 0")
    result, t = vs.anova(rows, "y", ["g", "t"]), pd.get_dummies(rows.t)
    gain = residual_squares(rows.y, t) - residual_squares(rows.y, t, rows.g)
    assert result.parts["g"].sum_of_squares == pytest.approx(gain)
    assert (result.ss_type, result.parts["g:t"].df[0]) == (2, 1)
    assert "1 empty cell" in str(result).splitlines()[1]


def test_aliased_factors_have_no_figures_but_the_whole_has():
    rows = trial().assign(h=lambda rows: 1 - rows.g)
    result = vs.anova(rows, "y", ["g", "h"])
    assert [part.f for part in result.parts.values()] == [None] * 3
    assert result.raw == pytest.approx(vs.groups(rows, "y", "g").raw)
    assert "aliased" in str(result)


def test_nested_term_takes_the_margin_that_is_left_out():
    rows = trial()
    nested, crossed = vs.anova(rows, "y ~ g/t"), vs.anova(rows, "y ~ g*t").parts
    expected = crossed["t"].sum_of_squares + crossed["g:t"].sum_of_squares
    assert nested.parts["g:t"].sum_of_squares == pytest.approx(expected)
    assert "interaction" not in str(nested)


def test_covariate_of_several_columns_is_one_term():
    rows = trial()
    part = vs.anova(rows, "y ~ g + poly(z, 2)").covariates["poly(z, 2)"]
    gain = residual_squares(rows.y, rows.g) - residual_squares(rows.y, rows.g, rows.z, rows.z**2)
    assert (part.sum_of_squares, part.df) == (pytest.approx(gain), (2, 32))


@pytest.mark.parametrize("subject", ["", " + (1 | id)"])
@pytest.mark.parametrize("terms", ["{p}", "{q}", "{p}*{q}", "factor(g)*{p} + I(z)"])
def test_computed_factors_are_their_own_columns(terms, subject):
    rows = trial(24).assign(t=lambda rows: np.array(list("abc"))[rows.t])
    made = rows.assign(p=rows.t == "c", q=rows.z > 0)
    found = vs.anova(rows, "y ~ " + terms.format(p="I(t == 'c')", q="I(z > 0)") + subject)
    expected = vs.anova(made, "y ~ " + terms.format(p="p", q="q") + subject)
    for part, same in zip(found.parts.values(), expected.parts.values(), strict=True):
        assert (part.f, *part.df) == pytest.approx((same.f, *same.df))
    assert ("I(z)" in found.covariates) == ("I(z)" in terms)


def test_type_two_tests_a_covariate_before_its_interaction():
    rows = trial().assign(w=np.arange(36) % 7)
    part = vs.anova(rows, "y", "g", given=["z", "w", "z:w"], ss_type=2).covariates["z"]
    without, with_it = (residual_squares(rows.y, rows.g, rows.w, *z) for z in ([], [rows.z]))
    assert part.sum_of_squares == pytest.approx(without - with_it)


def test_terms_are_matched_as_loosely_as_columns():
    assert list(vs.anova(trial(), "y", ["G", "T"], terms=["G", "G : T"]).parts) == ["g", "g:t"]


def test_measurement_in_a_formula_gets_a_note_however_many_the_rows():
    rows = trial(200).assign(z=lambda rows: (4 * rows.z).round())
    assert "If it is a measurement" in " ".join(vs.anova(rows, "y ~ g + z").notes)


def test_covariate_that_looks_like_codes_gets_a_note():
    assert "codes for groups" in vs.anova(trial(), "y", "t", given="id").notes[0]


def test_exact_fit_has_shares_but_no_test():
    rows = trial().assign(y=lambda rows: 1000 + 0.1 * rows.g + 0.7 * rows.t)
    part = vs.anova(rows, "y", ["g", "t"]).parts["g"]
    assert part.share == pytest.approx(0.05**2 / rows.y.var(ddof=0))
    assert (part.f, part.p_value, part.interval) == (None, None, None)


@pytest.mark.parametrize("subject", ["(1 | id)", "(t | id)", "Error(id)", "Error(id/t)"])
def test_formula_names_the_subject(subject):
    expected = vs.anova(trial(), "y", ["g", "t"], "id").to_dict()
    assert vs.anova(trial(), f"y ~ g*t + {subject}").to_dict() == expected


@pytest.mark.parametrize("incomplete", ["keep", "drop"])
def test_wide_table_gives_the_answer_of_the_long_one(incomplete, cli, tmp_path):
    long = trial().drop(7).rename(columns={"t": "measure"})
    wide = long.pivot(index=["id", "g", "z"], columns="measure", values="y").add_prefix("t")
    wide.to_csv(path := tmp_path / "wide.csv")
    options = {"given": "z", "incomplete": incomplete}
    expected = vs.anova(long, "y", ["g", "measure"], "id", **options)
    found = vs.anova(path, list(wide), "g", "id", **options)
    for name, part in expected.parts.items():
        own = found.parts[name]
        assert [own.f, *own.interval] == pytest.approx([part.f, *part.interval])
    assert (found.n, found.incomplete_subjects) == (expected.n_subjects, ("2",))
    assert "t2" in found._chart().panels[1].x.categories
    alone = json.loads(cli("anova", path, "-y", "t0", "-y", "t1", "-y", "t2", "--json").out)
    assert alone["share"] == pytest.approx(vs.anova(long, "y", "measure", "id").share)


def test_wide_table_takes_a_pattern_and_a_name_for_its_factor(cli, tmp_path):
    long = trial().rename(columns={"t": "week"})
    wide = long.pivot(index=["id", "g"], columns="week", values="y").add_prefix("week")
    wide.assign(**{"why?": wide.week0}).to_csv(path := tmp_path / "wide.csv")
    expected = vs.anova(long, "y", ["g", "week"], "id").parts["g:week"].f
    found = json.loads(
        cli("anova", path, "-y", "week*", "-x", "g", "--within", "week", "--json").out
    )
    assert found["parts"]["g:week"]["f"] == pytest.approx(expected)
    assert "measure varies within" in cli("anova", path, "-y", "week?").out
    assert vs.anova(path, "why?", "g").within == ()
    with pytest.raises(vs.VarshareError, match="within='time'"):
        vs.anova(path, "week*", ["g", "time"])
    with pytest.raises(vs.VarshareError, match="pass that in x"):
        vs.anova(long, "y", "g", "id", within="week")


def test_no_term_explains_more_than_all_do():
    a, b, sign = np.indices((2, 4, 2)).reshape(3, -1)
    # b and a:b have no squares at all, so their estimates lie below 0.
    found = vs.anova(y=3 * a + (-1) ** sign, x={"a": a, "b": b})
    assert found.raw < found.parts["a"].raw
    assert found.share == found.parts["a"].share == pytest.approx(1 - found.unexplained)
    assert found.interval.low <= found.share <= found.interval.high


def test_segments_are_their_own_analyses():
    rows = trial()
    found = vs.anova(rows, "y", "t", "id", by="g")
    assert found["1"].parts["t"].f == pytest.approx(
        vs.anova(rows[rows.g == 1], "y ~ t + (1 | id)").parts["t"].f
    )


def test_command_and_pickle_give_the_same_answer(cli, tmp_path):
    trial().drop(4).to_csv(path := tmp_path / "trial.csv", index=False)
    result = vs.anova(path, "y", ["g", "t"], "id", given="z", ss_type=2)
    flags = ["-y", "y", "-x", "g", "-x", "t", "--subject", "id", "--given", "z", "--ss-type", 2]
    assert json.loads(cli("anova", path, *flags, "--json").out) == result.to_dict()
    formula = ["y ~ g*t + (1 | id)", *flags[-4:]]
    assert json.loads(cli("anova", path, *formula, "--json").out) == result.to_dict()
    copy = pickle.loads(pickle.dumps(result))
    assert (str(copy), copy.to_apa()) == (str(result), result.to_apa())


ROWS = trial()
MIXED = {"y": "y", "x": ["g", "t"], "subject": "id"}


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        (ROWS.assign(y=3.3), MIXED, "no variance"),
        (ROWS.assign(y=3.3), {"y": "y", "x": "g"}, "no variance"),
        (ROWS.assign(y=3.3), {"y": "y", "x": "g", "given": "z"}, "no variance"),
        (ROWS.assign(g=1), MIXED, "same 'g'"),
        (ROWS.head(3), MIXED, "same 'id'"),
        (ROWS.head(6), MIXED, "nothing is left to measure the noise"),
        (ROWS, {"y": "z", "x": "y"}, "Every x is a factor"),
        (ROWS.assign(g=ROWS.g.where(ROWS.index != 5, 0)), MIXED, r"within 1 subject \(1\)"),
        (ROWS.query("g == 0 or t > 0"), MIXED, "no subject has one of them"),
        (ROWS.assign(t=range(36)), MIXED, "half or more of the cells"),
        (ROWS.assign(z=ROWS.t), MIXED | {"given": "z"}, "'z' varies within 12 subjects"),
        (ROWS.assign(z=ROWS.g), {"y": "y", "x": "g", "given": "z"}, "follow exactly from 'z'"),
        (ROWS, {"y": "y", "x": ["g", "g"]}, "twice in x"),
        (ROWS, MIXED | {"terms": ["g", "g:u"]}, "'u', which is not in x"),
        (ROWS, {"y": ["y", "z"], "counts": "t"}, "does not go with"),
        (ROWS.assign(z=np.nan), {"y": ["y", "z"]}, "have a value in 'z'"),
        (ROWS, MIXED | {"ss_type": 1}, "Pass 3"),
        (ROWS, {"y": "y ~ t + (1 | id) + (1 | g)"}, "one sampled factor"),
        (ROWS, {"y": "y ~ t*scale(z)"}, "one slope"),
        (ROWS, {"y": "y ~ t + Error(floor(id/2))"}, "must be a column"),
        (ROWS.assign(**{"g:t": ROWS.z > 0}), {"y": "y", "x": ["g", "t", "g:t"]}, "names both"),
        ({"y": np.arange(9000.0), "a": np.arange(9000) // 3}, {"y": "y", "x": "a"}, "limit"),
    ],
)
def test_refusal_names_the_cause(rows, arguments, cause):
    with pytest.raises(vs.VarshareError, match=cause):
        vs.anova(rows, **arguments)
