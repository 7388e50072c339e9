"""How segments are named, found, shown and refused."""

import csv
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import varshare as vs

LEVELS = pytest.mark.parametrize("level", [0.95, None])


def lines(labels, level=0.95, rows=12):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, rows * len(labels)))
    table = pd.DataFrame({"y": x + noise, "x": x, "g": list(labels) * rows})
    return vs.fit(table, "y", "x", by="g", confidence_level=level)


@LEVELS
def test_segments_go_in_natural_order_under_text_names(level):
    assert list(lines([10, 9, 2020, -1], level)) == ["-1", "9", "10", "2020"]
    assert list(lines(["week 10", "Week 9", "all"], level)) == ["all", "Week 9", "week 10"]
    assert next(iter(lines(pd.cut([5, -5, 0.5], [-10, -1, 1, 10]), level))) == "(-10, -1]"
    result = lines([2020.0, 0.5], level)
    assert result[2020] is result["2020"] is result[np.int64(2020)]
    assert 0.5 in result
    assert lines([True, False], level)[True].n == 12
    days = pd.to_datetime(["2024-02-01", "2024-01-01"])
    by_day = lines(days, level)
    assert list(by_day) == ["2024-01-01", "2024-02-01"]
    assert by_day[days[0]] is by_day[days[0].date()] is by_day["2024-02-01"]


def test_several_columns_make_a_segment_of_each_combination(sales):
    result = vs.fit(sales, "y", "x", by=["region", "kind"])
    assert result["North", "a"] is result["North, a"]
    assert dict(result.items()).keys() == {
        f"{region}, {kind}" for region, kind in sales[["region", "kind"]].dropna().to_numpy()
    }
    assert result.n_unlabelled == sales["kind"].isna().sum()


def test_commas_in_values_do_not_merge_segments(sales):
    first = sales["x"] > 0
    table = sales.assign(a=np.where(first, "p, q", "p"), b=np.where(first, "r", "q, r"))
    result = vs.fit(table, "twin", "w", by=["a", "b"])
    assert (len(result), result["p, q", "r"].n) == (2, first.sum())


@LEVELS
def test_rows_with_a_gap_in_by_are_in_the_whole_table_only(level, sales):
    gaps = int(sales["kind"].isna().sum())
    result = vs.fit(sales, "twin", "x", by="kind", confidence_level=level)
    assert (list(result), result.n_unlabelled) == (["a", "b", "c", "d"], gaps)
    assert result.overall.n == len(sales) == gaps + sum(each.n for each in result.values())
    assert f"in no segment: {gaps}." in str(result)
    with pytest.raises(vs.VarshareError, match="Every row has a gap in 'kind'"):
        vs.fit(sales.assign(kind=np.nan), "y", "x", by="kind", confidence_level=level)


def test_a_refused_or_unknown_segment_says_why(sales):
    table = pd.concat([sales, sales.dropna().head(1).assign(region="East")])
    result = vs.fit(table, "y", "x", by="region")
    assert "East" not in result
    with pytest.raises(vs.VarshareError, match=r"'East' has no answer\. Too few rows: 1"):
        result["East"]
    with pytest.raises(KeyError, match="The segments are 'North', 'South' and 'West'"):
        result["north"]
    rows = {row["segment"]: row for row in result.to_table().to_pylist()}
    assert (rows["East"]["share"], rows["East"]["refusal"]) == (None, result.refused["East"])
    assert (rows["West"]["share"], rows["West"]["refusal"]) == (result["West"].share, None)


@LEVELS
def test_too_many_segments_are_refused_before_any_fit(level, monkeypatch):
    y, x, measure = np.random.default_rng(0).normal(size=(3, 30_003))
    monkeypatch.setattr("varshare.calls.fit.fit_result", None)
    for by in (np.arange(len(y)) // 3, measure):
        with pytest.raises(vs.VarshareError, match="more than 10,000 segments"):
            vs.fit(y=y, x=x, by=by, confidence_level=level)


def test_bad_input_is_refused_as_without_by(sales):
    with pytest.raises(vs.VarshareError, match="Did you mean 'region'"):
        vs.groups(sales, "y", "kind", by="regoin")
    with pytest.raises(vs.VarshareError, match=r"None of the 420 segments of 'day'"):
        vs.groups(sales, "y", "kind", by="day")
    with pytest.raises(vs.VarshareError, match="is inf at row 8,"):
        vs.fit(sales.assign(x=sales["x"].mask(sales.index == 7, np.inf)), "y", "x", by="region")
    with pytest.raises(vs.VarshareError, match="by"):
        vs.fit(y=sales["y"].to_numpy(), x=sales["x"].to_numpy(), by=["a", "b"])


def test_labels_stay_text_in_every_output(cli, tmp_path):
    labels = ["007", "7", "=1+1", "<script>alert(1)</script>", "$x^$", "\x1b[2J"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 3)), columns=["a", "b", "x"])
    table.assign(g=labels * 20).to_csv(path := tmp_path / "rows.csv", index=False)
    page, saved, chart = (tmp_path / name for name in ("page.html", "out.csv", "chart.svg"))
    command = ["screen", path, "-y", "a", "-y", "b", "-x", "x", "--by", "g"]
    run = cli(*command, "--report", page, "--output", saved, "--plot", chart)
    assert (run.status, "\x1b" in run.out) == (0, False)
    assert "<script>" not in page.read_text() + chart.read_text()
    assert "&lt;script&gt;alert(1)" in page.read_text()
    with saved.open() as file:
        assert {"007", "7", "'=1+1"} <= {row["segment"] for row in csv.DictReader(file)}
    assert set(json.loads(cli(*command, "--json").out)["segments"]) == set(labels)


def test_codes_in_a_file_keep_their_zeros(sales, tmp_path):
    codes = sales["region"].map({"North": "01", "South": "02", "West": "10"})
    sales.assign(region=codes).to_csv(path := tmp_path / "sales.csv", index=False)
    assert list(vs.fit(path, "y", "x", by="region")) == ["01", "02", "10"]


def test_the_report_gives_a_command_that_repeats_it(cli, penguins):
    from varshare.results.origin import reproduction

    result = vs.groups(penguins, "body_mass_g", "sex", by="species")
    for each in (result, result["Gentoo"]):
        _, *arguments = shlex.split(reproduction(each._origin, 0.95))
        assert json.loads(cli(*arguments, "--json").out) == result.to_dict()
    assert "rows used where species is Gentoo" in str(result["Gentoo"])


def test_drivers_by_region_from_a_workbook_to_a_page(sales, tmp_path, fresh_cli):
    sales[["region", "y", "x", "kind"]].to_excel(tmp_path / "sales.xlsx", index=False)
    command = "drivers sales.xlsx -y y --by region --report sales.html --json"
    answer = json.loads(fresh_cli(*command.split()).out)
    assert set(answer["overall"]["parts"]) == {"x", "kind"}
    assert any("leave out region" in note for note in answer["notes"])
    assert answer["part_differences"]["x"]["p_value"] < 0.001
    assert "The part that differs most clearly is x" in (tmp_path / "sales.html").read_text()


def test_every_panel_has_one_scale_that_holds_every_interval(sales):
    result = vs.apportion(sales, "y", ["x", "z", "kind"], by="region")
    ranges = {ax.get_xlim() for ax in result.plot().axes if ax.patches}
    ((low, high),) = ranges
    assert len(result._chart().panels) == 4
    assert low == 0 < max(each.interval.high for each in result.values()) <= high


def test_a_tiny_segment_sets_neither_the_finding_nor_the_test_nor_the_scale(sales):
    tiny = sales.dropna().head(3).assign(region="East", y=[0.0, 1, 2], x=[0.1, 1, 1.9], twin=9.0)
    table = pd.concat([sales, tiny])
    result = vs.fit(table, "y", "x", by="region", time=False)
    assert result["East"].adjusted > result["North"].adjusted
    assert result._title().endswith("for North, where the rows are enough to tell")
    assert result.difference == vs.fit(sales, "y", "x", by="region", time=False).difference
    assert "were not compared: East." in str(result)
    scores = vs.score(table.assign(x=table["x"].mask(table["y"] == 2, 0)), "y", "x", by="region")
    assert scores["East"].interval.low < -2
    assert scores._chart().panels[0].x.limits[0] > -1.1


def test_notes_that_differ_only_in_their_figures_are_given_once():
    rng = np.random.default_rng(0)
    x, by = rng.uniform(size=2000), np.arange(2000) % 20
    result = vs.fit(y=x**3 + rng.normal(size=2000) * 0.05, x=x, by=by, time=False)
    assert len({note for each in result.values() for note in each.notes if "bend" in note}) > 5
    assert str(result).count("and likewise") <= 2
    assert str(result).count("bend") == 2


def test_of_many_segments_the_highest_and_lowest_are_shown():
    result = lines([f"s{i}" for i in range(50)], None)
    ranked = sorted(result, key=lambda name: result[name].adjusted)
    shown = [line.split()[0] for line in str(result).splitlines() if line.startswith("s")]
    assert (len(shown), shown[0], shown[-1]) == (30, ranked[-1], ranked[0])
    assert len(result.to_table()) == 50
    assert len(result._chart().panels[0].layers[0].values) == 50


def test_a_small_part_that_differs_is_shown_before_larger_ones_that_do_not():
    rng = np.random.default_rng(0)
    x, by = rng.normal(size=(6000, 14)), np.arange(6000) % 2
    y = x[:, :13].sum(axis=1) + 0.8 * by * x[:, 13] + rng.normal(size=6000)
    result = vs.apportion(y=y, x=x, by=by, time=False)
    assert min(result.overall.parts, key=lambda name: result.overall.parts[name].share) == "x13"
    assert "x13" in [panel.title for panel in result._chart().panels]
    assert ["x13", "yes"] in [line.split()[:2] for line in str(result).splitlines()]
