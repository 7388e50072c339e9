"""A row is left out when its label says that it is a total, and its numbers agree."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import varshare as vs
from varshare.data.files.tokens import Tokens
from varshare.data.files.total_labels import MEANS, SUMS, SUMS_IN_OTHER_SCRIPTS, WHOLES, labels_of
from varshare.errors import VarshareError

STUDENTS = "name,x,y\nAl,1,3\nBo,3,3\nCy,5,6\nDi,7,5\nEd,9,8\n"
Y = [3, 3, 6, 5, 8]


@pytest.mark.parametrize(
    "ending",
    [
        "Total,25,25",
        "TOTAL:,,25",
        ",Total,25",
        "Итого,25,25",
        "Total,24,26",
        "Total,25 h,25 pts",
        "Total (5 students),5,25",
        "Average,5,5",
        "Median,5,5",
        "Min,1,3\nMax,9,8\nMedian,5,5",
        ",,\nSum,25,25\nMean,5.0,5.0\nSD,3.16,2.12",
        "Total,$25.00,$25.00\nSource: the school",
    ],
)
def test_summary_row_is_left_out_with_a_note(save, ending):
    result = vs.fit(save(STUDENTS + ending), "y", "x")
    assert (result.share, result.n) == (pytest.approx(0.8), 5)
    assert any("total or average: row" in note for note in result.notes)


@pytest.mark.parametrize("below", ["Al", "Cy"])
def test_total_above_or_among_the_rows_is_left_out(read, save, below):
    assert read(save(STUDENTS.replace(below, f"Total,25,25\n{below}")), y="number").values["y"] == Y


@pytest.mark.parametrize(
    "content",
    [
        STUDENTS + "Total Recall,11,9",
        STUDENTS + "Total,40,70",
        STUDENTS + "Max,9,8",
        STUDENTS + "Median,4,6",
        STUDENTS + "Flo,11,25",
        STUDENTS + "Average,20,1",
        STUDENTS + "ALL,5,5",
        STUDENTS.replace("Bo", "Average") + "Average,5,5",
        STUDENTS.replace("Bo", "Total") + "Total,2,7",
        STUDENTS.replace("Al,", "Giant,30,40\nAl,").strip(),
        "name,x,y\nHDL,1,2\nTotal cholesterol,1,5\nHDL,2,1\nTotal cholesterol,2,6",
        "x,y\n1,1\n2,2\n4,3\n5,4\n3,10",
        "x,y" + "".join(f"\n{2**k},{1000 / 2**k}" for k in range(24)),
    ],
)
def test_label_alone_or_a_chance_sum_is_data(read, save, content):
    found = read(save(content), x="number", y="number")
    assert (len(found.values["y"]), "Left out" in found.notes) == (content.count("\n"), False)


@pytest.mark.parametrize("name", ["Max", "N", "Total Recall", "Colgate Total", "All Saints"])
@pytest.mark.parametrize("pupil", ["Bo", "Ed"])
def test_real_row_with_such_a_label_does_not_hide_the_total(read, save, name, pupil):
    path = save(STUDENTS.replace(pupil, name) + "Total,25,25")
    assert read(path, y="number").values["y"] == Y


def test_totals_can_be_kept(read, save):
    for label in ("Total", ""):
        path = save(STUDENTS + f"{label},25,25")
        assert read(path, y="number", keep="total").values["y"] == [*Y, 25]


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False, row_group_size=5000),
    "arrow": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
}


@pytest.fixture(params=[*WRITERS, "streamed csv", "streamed jsonl", "split csv", "split parquet"])
def rows_of(request, read, tmp_path):
    """The values of `cases` that are read from a frame, once it is saved."""
    way, _, form = request.param.rpartition(" ")
    if form == "dta":
        pytest.importorskip("pyreadstat")

    def saved(frame):
        if way == "streamed":
            request.getfixturevalue("small_blocks")
        for name, rows in (
            {"a": frame[:50], "b": frame[50:]} if way == "split" else {"a": frame}
        ).items():
            WRITERS[form](rows, tmp_path / f"{name}.{form}")
        return read(tmp_path, cases="number").values["cases"]

    return saved


@pytest.fixture(scope="module")
def census():
    rng = np.random.default_rng(0)
    levels = [list("ABCDEFGH"), [2020, 2021, 2022], ["men", "women"], ["young", "old"]]
    frame = pd.MultiIndex.from_product(levels, names=["land", "year", "sex", "age"]).to_frame()
    people, cases = rng.integers(100, 900, (2, len(frame)))
    return frame.reset_index(drop=True).assign(people=people, cases=cases)


def sums(frame, by, **labels):
    summed = frame.groupby(by or (lambda _: 0), sort=False)[["people", "cases"]].sum()
    return summed.reset_index(drop=not by).assign(**labels)


def with_subtotals(frame, above=False):
    parts = []
    for land, rows in frame.groupby("land"):
        inner = [(part, sums(part, [], land=f"{y} Total")) for y, part in rows.groupby("year")]
        block = [each for pair in inner for each in (pair[::-1] if above else pair)]
        total = sums(rows, [], land=f"{land} Total")
        parts += [total, *block] if above else [*block, total]
    return [*parts, sums(frame, [], land="Grand Total")]


LAYOUTS = {
    "last": lambda f: [f, sums(f, [], land="Total")],
    "first": lambda f: [f[:0], sums(f, [], land="Total"), f],
    "rounded": lambda f: [f, sums(f, [], land="Total US").eval("cases = cases + 2")],
    "mean": lambda f: [f, f[["people", "cases"]].mean().round(1).to_frame().T.assign(land="Mean")],
    "nested": with_subtotals,
    "nested above": lambda f: [f[:0], *with_subtotals(f, above=True)],
    "block of margins": lambda f: [f, sums(f, ["land", "year", "age"], sex="Total")],
    "both margins": lambda f: [
        f,
        sums(f, ["land", "year", "age"], sex="Both sexes"),
        sums(f, ["land", "year", "sex"], age="All ages"),
        sums(f, ["land", "year"], sex="Both sexes", age="All ages"),
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_totals_are_found_whatever_they_cover(rows_of, census, layout):
    assert rows_of(pd.concat(LAYOUTS[layout](census))) == census.cases.tolist()


def test_margins_among_the_rows_are_found(rows_of, census):
    both = pd.concat([census, sums(census, ["land", "year", "age"], sex="All")])
    assert sorted(rows_of(both.sample(frac=1, random_state=0))) == sorted(census.cases)


@pytest.mark.parametrize("label", ["All", "Average", "Total"])
def test_real_category_stays_beside_a_true_total(rows_of, census, label):
    frame = census.replace({"old": label})
    assert rows_of(frame) == census.cases.tolist()
    assert rows_of(pd.concat([frame, sums(frame, [], land="Total")])) == census.cases.tolist()


@pytest.mark.parametrize("row", [0, 40, 96])
def test_sum_without_a_label_is_refused(rows_of, census, row):
    frame = pd.concat([census[:row], sums(census, [], land="World"), census[row:]])
    with pytest.raises(
        VarshareError, match=rf"row ({row + 1}|{row - 49})\b.*sum of all the other.*--keep total"
    ):
        rows_of(frame)


def test_small_ratings_are_never_taken_for_totals(read, save):
    rng = np.random.default_rng(0)
    for _ in range(150):
        labels = rng.choice(["Poor", "Good", rng.choice(["All", "Average"])], rng.integers(8, 40))
        rows = "".join(f"{label},{rng.integers(1, 6)},{rng.integers(1, 6)}\n" for label in labels)
        assert len(read(save("g,x,y\n" + rows), y="number").values["y"]) == len(labels)


@pytest.mark.parametrize("label", ["{} Total", "Total {}", "{} Average", '"All of {}, so far"'])
@pytest.mark.parametrize("streamed", [False, True])
def test_subtotals_are_found_below_real_rows_with_the_same_word(
    read, save, request, label, streamed
):
    if streamed:
        request.getfixturevalue("small_blocks")
    rng = np.random.default_rng(1)
    lines, real = ["shop,remark,x,y"], []
    for shop in "ABC":
        values = rng.integers(10, 900, (150, 2))
        remarks = rng.choice(["Average", "all of it", "Total loss", '"a, b"'], len(values))
        lines += [
            f"{shop},{remark},{x},{y}" for remark, (x, y) in zip(remarks, values, strict=True)
        ]
        x, y = values.mean(0).round(2) if "Average" in label else values.sum(0)
        lines.append(f"{label.format(shop)},,{x},{y}")
        real += values[:, 1].tolist()
    path = save("\n".join(lines + ["D,none,5,5"] * 100))
    assert read(path, y="number").values["y"] == real + [5] * 100


def test_appended_description_is_left_out(read, save, census):
    frame = census[["land", "people", "cases"]]
    path = save(frame.to_csv(index=False) + frame.describe().to_csv(header=False))
    assert read(path, cases="number").values["cases"] == census.cases.tolist()


def test_last_percentages_are_no_quartiles(read, save):
    path = save("x,y,z\n10%,1,1\n90%,9,9\n25%,4,4\n50%,5,5\nMax,5,5\n")
    assert read(path, y="number").values["y"] == [1, 9, 4, 5, 5]


def test_closing_statistics_are_found_wherever_a_block_ends(read, save, small_blocks):
    for count in range(80, 130):
        path = save("g,x,y\n" + "a,1,2\nb,3,8\n" * count + "Min,1,2\nMax,3,8\n")
        assert read(path, y="number").values["y"] == [2, 8] * count


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_each_file_may_have_its_own_total_and_all_a_grand_one(read, tmp_path, census, form):
    for land, rows in census.groupby("land"):
        WRITERS[form](pd.concat([rows, sums(rows, [], land="Total")]), tmp_path / f"{land}.{form}")
    WRITERS[form](sums(census, [], land="Total"), tmp_path / f"C_and_all.{form}")
    assert read(tmp_path, cases="number").values["cases"] == census.cases.tolist()


@pytest.mark.parametrize("form", ["csv", "parquet", "arrow"])
@pytest.mark.parametrize("place", [0, 40_000])
def test_total_of_a_long_table_is_found_by_an_unused_column(read, tmp_path, form, place):
    rng = np.random.default_rng(0)
    people, rate = rng.integers(100, 900, 40_000), rng.random(40_000).round(2)
    frame = pd.DataFrame(
        {"town": rng.choice(["Ayr", "Ely"], 40_000), "people": people, "rate": rate}
    )
    frame["remark"] = "a remark that makes the text fill two blocks"
    total = pd.DataFrame({"town": ["Total"], "people": people.sum(), "rate": 0.37})
    WRITERS[form](pd.concat([frame[:place], total, frame[place:]]), tmp_path / f"t.{form}")
    assert read(tmp_path, rate="number").values["rate"] == rate.tolist()


@pytest.mark.parametrize("quoted", [False, True])
def test_quick_look_misses_no_label(small_blocks, quoted):
    words = [
        "Grand total",
        "sub-total",
        *f"{SUMS} {MEANS} {WHOLES} {SUMS_IN_OTHER_SCRIPTS}".split(),
    ]
    forms = ["{}", " {}: ", "({})", "North {}", "{} 2020", "1. {}*", "\u00a0{}\u00a0", "{} of US"]
    cells = [form.format(w) for word in words for form in forms for w in (word, word.upper())]
    cells += (near := ["Female", "Allen", "Summer", "Graduate", "Meant", "12", "", "al", "Subtle"])
    lines = (f'1,"{cell}"\r\n' if quoted else f"1,{cell}\n" for cell in cells)
    tokens = Tokens.of("".join(lines).encode(), ",")
    flags = tokens.flags(np.arange(len(cells)), [1], np.zeros(1, np.int64))
    assert flags[labels_of(pa.array(cells)) > 0].all()
    assert not flags[-len(near) :].any()


@pytest.mark.parametrize("rows", [50, 20_000])
@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_unused_parquet_columns_of_any_sort_do_no_harm(read, tmp_path, rows, encoding):
    y = np.arange(rows) % 7 + 1.5
    others = {
        "town": ["All Saints", *["Ayr"] * (rows - 1)],
        "empty": pa.nulls(rows, pa.string()),
        "coded": pa.array(["a"] * rows).dictionary_encode(),
        "view": pa.array(["b"] * rows, pa.string_view()),
        "s": [{"t": "Total"}] * rows,
        "s.t": ["c"] * rows,
        "list": [[1]] * rows,
        "flag": [True] * rows,
        "bytes": [b"\xff"] * rows,
    }
    table = pa.table({"y": y, **others}).append_column("view", pa.array(y))
    options = {"use_dictionary": False, "column_encoding": {"town": encoding}} if encoding else {}
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=7000, **options)
    assert read(tmp_path, y="number").values["y"] == y.tolist()
    assert read(tmp_path, town="group").values["town"] == others["town"]
