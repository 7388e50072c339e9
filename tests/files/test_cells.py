"""What a column's cells mean. Each case goes through a file and through a dataframe."""

import csv
from datetime import UTC, datetime

import pytest

from varshare.errors import VarshareError


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.fixture
def in_file(read, tmp_path):
    def column(cells, kind="either", **reading):
        with (tmp_path / "cells.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "x"), *((f"r{i}", c) for i, c in enumerate(cells))])
        return read(tmp_path / "cells.csv", x=kind, **reading)

    return column


@pytest.fixture
def in_frame(read):
    return lambda cells, kind="either", **reading: read({"x": cells}, x=kind, **reading)


@pytest.fixture(params=["in_file", "in_frame"])
def column(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "NA", "n/a", "", "#DIV/0!", ".", "NaN", "2"], [1.5, *[None] * 6, 2]),
        (["11", "$12", "13"], [11, 12, 13]),
        (["44,973.93", "512", "1,234"], [44973.93, 512, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["$45,000", "$980"], [45000, 980]),
        (["12,34,567.5", "2"], [1234567.5, 2]),
        (["1,5", "2", "1,234"], [1.5, 2, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234,5 €", "1.234", "-2,5 €"], [1234.5, 1234, -2.5]),
        (["1\u202f234,5", "12 345"], [1234.5, 12345]),
        (["1'234.5", "CHF 7"], [1234.5, 7]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["71,5 kg", "80 kg", "NA", "64kg", "1,234 kg"], [71.5, 80, None, 64, 1.234]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["(1,200.50)", "−3", "4.5-", "-$6", "$-7", "+8"], [-1200.5, -3, -4.5, -6, -7, 8]),
        ([" 1.5 ", "\u00a02", "3\t"], [1.5, 2, 3]),
        (["1e-3", "$1.5E+2", ".5", "5."], [0.001, 150, 0.5, 5]),
        (["0.1234567890123456789", "1e-150"], [0.1234567890123456789, 1e-150]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, expected):
    assert column(cells).values["x"] == expected


@pytest.mark.parametrize("row", [0, 1, 700, 1999])
def test_text_in_number_column_names_the_row(column, row):
    cells = [str(i / 4) for i in range(2000)]
    cells[row] = "unknown"
    with pytest.raises(VarshareError, match=rf"row {row + 1:,}\b.*--missing unknown.*--categ"):
        column(cells)
    assert column(cells, missing="unknown").values["x"][row] is None


def test_column_that_is_mostly_one_stray_word_is_not_groups(column):
    with pytest.raises(VarshareError, match="holds numbers, but row 1"):
        column(["unknown"] * 90 + [str(i) for i in range(10)])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "512"], r"'1,234' at row 1.*--decimal"),
        (["1.5", "2.5", "3,5"], r"row 3.*'3,5'.*--decimal ,"),
        (["$5", "€6"], r"mixes \$ with €"),
        (["1", "2", "inf"], "finite"),
        (["03/04/2026", "04/04/2026"], r"'03/04/2026' at row 1.*--date-format %d/%m/%Y"),
        (["2026-01-05", "2026-02-30"], "holds dates, but row 2"),
        (["59:30", "1:02:03"], "'59:30' at row 1.*hours or minutes"),
        (["13/01/2026", "01/14/2026"], "holds dates, but row 2"),
    ],
)
def test_ambiguous_or_impossible_cells_are_refused(column, cells, message):
    with pytest.raises(VarshareError, match=message):
        column(cells)


def test_flags_settle_what_is_ambiguous(column):
    assert column(["1,234", "512"], decimal=",").values["x"] == [1.234, 512]
    assert column(["1,234", "512"], decimal=".").values["x"] == [1234, 512]
    assert column(["1.234", "512"], decimal=",").values["x"] == [1234, 512]
    assert column(["03/04/2026"], date_format="%m/%d/%Y").values["x"] == [seconds(2026, 3, 4)]
    assert column(["20260304"], date_format="%Y%m%d").values["x"] == [seconds(2026, 3, 4)]
    assert column(["1", "2", "3+"], categorical="x").values["x"] == ["1", "2", "3+"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31-01-2024", "31.01.2024"),
        *("31.01.24", "31 Jan 2024", "31-JAN-24", "31jan2024", "January 31st, 2024"),
        *("Wed, 31 Jan 2024 00:00:00 GMT", "2024-01-31T00:00:00Z", "1/31/2024 12:00 AM"),
        *("2024-01-30 19:00:00.000-05:00", "2024-01-31T05:30+0530"),
    ],
)
def test_usual_spellings_of_a_date_agree(column, cell):
    found = column([cell, "NA"])
    assert (found.values["x"], found.read_as["x"]) == ([seconds(2024, 1, 31), None], "date")


def test_one_late_day_above_twelve_settles_the_order(column):
    found = column(["03/04/2026"] * 900 + ["13/04/2026"] + ["03/04/2026"] * 50)
    assert found.values["x"][0] == seconds(2026, 4, 3)


def test_months_are_dates(column):
    found = column(["2010-10", "2010-11", "Dec 2010"])
    assert found.values["x"] == [seconds(2010, month, 1) for month in (10, 11, 12)]


def test_times_are_seconds_since_midnight(column):
    assert column(["9:30", "1:00:05 pm", "00:00:00.5"]).values["x"] == [34200, 46805, 0.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34", "65+"],
        ["AA", "Aa", "aa"],
        ["None", "Some", "Na", "Nan"],
        ["+", "-", "+"],
        ["2010-11", "2011-12"],
        ["1.2.10", "1.3.0"],
        ["low", "high", "0"],
        ["5 mg", "10 mg", "20 mg", "40 mg"] * 2,
    ],
)
def test_valid_labels_stay_as_they_are(column, cells):
    found = column(cells)
    assert (found.values["x"], found.notes) == (cells, "")


def test_column_asked_for_as_groups_keeps_its_labels(column):
    cells = ["01", "1", "1.0", "1e0", "2024-01-01", "9007199254740993", "9007199254740992"]
    assert column(cells, "group").values["x"] == cells


def test_na_is_missing_in_a_file_but_a_label_in_a_dataframe(in_file, in_frame):
    cells = ["EU", "NA", "AS"]
    assert in_frame(cells).values["x"] == cells
    assert in_file(cells).values["x"] == ["EU", None, "AS"]
    assert "--keep NA" in in_file(cells).notes
    assert in_file(["1", "NA", "2"], categorical="x").notes == ""
    assert in_file(cells, keep="NA") == (({"x": cells}), {"x": "groups"}, "")


def test_padding_and_stored_accents_do_not_split_a_group(in_file):
    assert set(in_file(["Liège", " Liège ", "Lie\u0300ge"]).values["x"]) == {"Liège"}


@pytest.mark.parametrize("kind", ["either", "group"])
@pytest.mark.parametrize("code", [-999, "-999", -999.0])
def test_missing_code_works_however_it_is_typed(column, kind, code):
    found = column(["1.5", "-999", "-999.0", "2.5"], kind, missing=[code])
    assert [value is None for value in found.values["x"]] == [False, True, True, False]


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["21", "35", "-999", "80"], "--missing -999"),
        (["1", "5", "98", "99", "2"], "--missing 99"),
        (["01234", "90210"], "--categorical x"),
        (["12.5", "-", "3"], "read as missing, not 0"),
        (["1", "2", "4,6"], "a comma was read as the decimal mark"),
        (["North", "north", "South"], "both 'North' and 'north'"),
    ],
)
def test_likely_misreadings_get_a_note(in_file, cells, note):
    assert note in in_file(cells).notes


@pytest.mark.parametrize("cells", [["12", "60", "99"], ["-999", "-500", "700"], ["0", "1"] * 9])
def test_ordinary_numbers_get_no_note(in_file, cells):
    assert in_file(cells).notes == ""


def test_true_and_false_are_groups_unless_a_number_is_needed(column):
    assert column(["True", "False"]).read_as["x"] == "groups"
    assert column(["True", "false", "NA"], "number").values["x"] == [1, 0, None]


def test_text_outcome_is_refused(column):
    with pytest.raises(VarshareError, match=r"'x' holds text, but numbers are needed: row 2.*'a'"):
        column(["", "a", "b"], "number")


@pytest.mark.parametrize("kind", ["either", "number"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["850", "1.2k", "15k", "3.4M", "7K"], [850, 1200, 15_000, 3.4e6, 7000]),
        (["1.2k", "3k", "15k", "7k"], [1200, 3000, 15_000, 7000]),
        (["850", "920", "600", "$1.5B"], [850, 920, 600, 1.5e9]),
        (["280.5 K", "290 K", "300 K", "310 K"], [280.5, 290, 300, 310]),
        (["1 - Disagree", "2", "4", "5 = Strongly agree", "Neutral (3)"], [1, 2, 4, 5, 3]),
        (["1 days 02:00:00", "0 days 00:01:00", "-1 day, 23:00:00"], [93_600, 60, -3600]),
    ],
)
def test_letters_beside_a_number_count(column, cells, expected, kind):
    assert column(cells, kind).values["x"] == expected


def test_scale_in_words_is_groups_unless_a_number_is_needed(column):
    cells = ["1 - Disagree", "2 - Neutral", "3 - Agree"]
    assert column(cells).values["x"] == cells
    assert column(cells, "number").values["x"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.2 kg", "3.4 kg", "2 kg", "5 kg", "850"], "unit 'kg', but row 5 .*'850'"),
        (["12", "14", "15", "12B"], "holds numbers, but row 4"),
    ],
)
def test_letters_on_only_some_numbers_are_refused(column, cells, message):
    with pytest.raises(VarshareError, match=message):
        column(cells)


@pytest.mark.parametrize("limit", ["<0.01", "> 100", "≤5", "<LOD", "65+"])
@pytest.mark.parametrize("others", [["1", "2", "3"], ["1"]])
def test_limit_is_never_called_missing(column, limit, others):
    with pytest.raises(VarshareError, match="That is a limit") as refusal:
        column([*others, limit], "number")
    assert "--missing" not in str(refusal.value)


@pytest.mark.parametrize("date_format", [None, "%m/%d/%y"])
@pytest.mark.parametrize("ago", [[72, 65, 59, 42, 28], [2, 1, -3, -8], [97, 80, 60, 40, 20, 7]])
def test_two_digit_years_keep_their_order(column, ago, date_format):
    years = [datetime.now(UTC).year - each for each in ago]
    found = column([f"6/15/{year % 100:02}" for year in years], date_format=date_format)
    assert found.values["x"] == [seconds(year, 6, 15) for year in years]
    assert f"read as {years[0]} to {years[-1]}" in found.notes
