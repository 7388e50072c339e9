"""Delimited text as people save it."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest

import varshare as vs
from varshare.data.files import records
from varshare.errors import VarshareError

CLEAN = "who,y,g\nO'Neil,1.5,Liège\nBo,2,Bern\n'Tis,-3.25,Liège\nDi,4,Bern\n"
VALUES = {"y": [1.5, 2, -3.25, 4], "g": ["Liège", "Bern", "Liège", "Bern"]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

ORDINARY = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "comma in a name": EUROPEAN.replace("who", "last, first, middle, title"),
    "semicolon in a name": CLEAN.replace("who", "who; why"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": 'The "big survey, 2024; wave 2\n\nExported:,today\n' + CLEAN,
    "title opens a quote": '"Big survey\n' + CLEAN.replace("Bo", '"Bo"'),
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": "\n,,\n" + CLEAN.replace("Bo", "\n,,\n  \nBo") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator ends the rows only": CLEAN.replace("\n", ",\n").replace("g,", "g", 1),
    "separator ends the header only": CLEAN.replace("g\n", "g,\n", 1),
    "names in another case": CLEAN.replace("y,g", " Y , G "),
    "line break in a cell": CLEAN.replace("Bo", '"Bo,\n""B"",9,Rome"'),
    "line break in a name": CLEAN.replace("who", '"who\nis it"'),
    "inch mark": CLEAN.replace("Bo", 'Bo 5" tall'),
    "repeated unused name": CLEAN.replace("\n", ",who\n"),
    "footnote": CLEAN + "\nSource: our survey\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("variant", ORDINARY)
def test_ordinary_file_reads_as_the_clean_one(read, save, variant):
    assert read(save(ORDINARY[variant]), y="number", g="either").values == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("Bo,", ""), r"data.csv', row 2 \(line 3\) has 2 cells.*--sep"),
        (CLEAN.replace("1.5", "1,5"), r"row 1 \(line 2\) has 4 cells"),
        ("Title\n\n" + CLEAN.replace("Bo,2", "\nBo,two"), r"row 3 \(line 6\) has 'two'"),
        (CLEAN.replace("Bo", '"Bo'), r"row 2 .*opens a quote"),
        (CLEAN.replace("Bo", '"Bo').replace("Di", '"Di"'), r"row 2 .*opens a quote"),
        (CLEAN + 'Ed,5,"Ber', r"row 5 .*opens a quote"),
        (CLEAN.replace("who", "y"), "'y' is repeated"),
        (CLEAN.replace("y,g", "yy,g"), "Did you mean 'yy'"),
        (CLEAN.replace(",", ":"), "one column.*--sep"),
        ("y;g\n1.234;a\n512;b\n", "'1.234' at row 1.*--decimal"),
        ("y,g\n", "no rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        (bytes(range(256)), "--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "data.csv.*cut short"),
        (lzma.compress(CLEAN.encode())[:-30], "data.csv.*cut short"),
        (ORDINARY["zstandard"][:-5], "data.csv.*cut short"),
    ],
)
def test_faulty_file_is_refused_with_its_cause(read, save, content, message):
    with pytest.raises(VarshareError, match=message):
        read(save(content), y="number", g="either")


def test_flags_name_what_cannot_be_found(read, save):
    spaced = save(
        CLEAN.replace(",", " ").replace("Bern", "Берн").replace("è", "e"), encoding="cp1251"
    )
    assert read(spaced, g="group", sep=" ", encoding="cp1251").values["g"][1] == "Берн"


@pytest.mark.parametrize("reading", [{"sep": "ab"}, {"encoding": "nope"}, {"decimal": ";"}])
def test_bad_flag_is_refused(read, save, reading):
    with pytest.raises(VarshareError, match=repr(*reading.values())):
        read(save(CLEAN), y="number", **reading)


def test_other_columns_settle_a_decimal_comma(read, save):
    assert read(save("y;z\n1,234;0,5\n2,500;7\n"), y="number").values["y"] == [1.234, 2.5]
    assert read(save("y;z\n1.234;0,5\n512;7\n"), y="number").values["y"] == [1234, 512]
    assert read(save("y;z\n1.234;0.5\n512;7\n"), y="number").values["y"] == [1.234, 512]


def test_row_with_only_unused_cells_counts_as_left_out(save):
    result = vs.groups(save(CLEAN + "Ed,,\n,,\n"), "y", "g")
    assert (result.n, result.n_dropped) == (4, 1)


def test_line_past_the_limit_is_refused(read, save):
    long = "x" * (2 * records.LONGEST_LINE)
    for content in (long, CLEAN * 9 + long):
        with pytest.raises(VarshareError, match="limit of 16 MB"):
            read(save(content), g="group")


def test_columns_past_the_limit_are_refused(read, save):
    with pytest.raises(VarshareError, match="limit is 200,000"):
        read(save("y" + ",a" * 200_000 + "\n"), y="number")


def test_brackets_in_a_name_are_no_pattern(read, save):
    other = save("y\n9\n", "copy1.csv")
    with pytest.raises(VarshareError, match="no file"):
        read(other.with_name("copy[1].csv"), y="number")
    assert read(save("y\n1\n", "copy[1].csv"), y="number").values["y"] == [1]


def test_pattern_folder_and_list_are_one_table(read, save, tmp_path):
    paths = [save("y,g\n1,a\n", "in/1.csv"), save("Notes\nG;Y\nb;2\n", "in/2.csv")]
    save("Not a table", "in/README.txt")
    for data in (tmp_path / "in", tmp_path / "in" / "*.csv", paths, paths * 2):
        assert read(data, y="number", g="group").values == {"y": [1, 2], "g": ["a", "b"]}


@pytest.mark.parametrize(
    ("second", "message"), [("y\nx\n", r"line 2\) of .*2.csv"), ("z\n1\n", "2.csv.*No column")]
)
def test_fault_among_several_files_names_the_file(read, save, second, message):
    with pytest.raises(VarshareError, match=message):
        read([save("y\n1\n", "1.csv"), save(second, "2.csv")], y="number")


def test_standard_input_is_read(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ORDINARY["gzip"])))
    assert read("-", y="number", g="group").values == VALUES


def test_reading_a_file_does_not_import_pandas(save):
    untidy = save("y;g;day\n1,5 €;NA;31.01.2024\n2; a;2024-02-01\n3;b;\n;;\n6,5;Total;\n")
    script = (
        "import sys, varshare as vs; from varshare.data.files.survey import survey;"
        f"vs.fit({str(save(CLEAN, 'clean.csv'))!r}, 'y', 'g'); survey([{str(untidy)!r}], {{}});"
        "sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("remark", ["(3 rows affected)", "Source: the school, 2024"])
def test_closing_remark_below_an_empty_line_is_skipped(read, save, remark, end):
    rows = ["g,x,y", "a,1,3", "b,3,3", "c,5,6"]
    found = read(save(end.join([*rows, "", remark])), y="number")
    assert found.values["y"] == [3, 3, 6]
    assert "as a comment" in found.notes
    for ragged in ([remark], ["", "d,7"]):
        with pytest.raises(VarshareError, match="where the header has 3"):
            read(save(end.join(rows + ragged)), y="number")


def test_numbers_written_as_excel_formulas_are_numbers(read, save):
    found = read(save('g,y\na,="53.5"\nb,="-2"\nc,="7.25"\n'), y="either")
    assert found.values["y"] == [53.5, -2, 7.25]


XY = {"x": [5, 1, 40], "y": [2.5, 13, 7]}
ROWS = "5,2.5\n1,13\n40,7\n"
EXPORTS = {
    "lined up": "   x     y\n   5   2.5\n   1    13\n  40     7\n\n",
    "spaces in cells": "x   my town   y\n5   New York  2.5\n1   Rome      13\n40  Bern      7\n",
    "lined up, with a title": "Trial\n\nx   y\n5   2.5\n1   13\n# added later\n40  7\n",
    "gaps": " x who is it    y\n 5 Al De Sá   2.5\n 1             13\n40        Bo    7\n",
    "two words in every label": "  g   x     y\nA 1   5   2.5\nA 1   1    13\nB 2  40     7\n",
    "R's write.table": '"x" "g" "y"\n"1" 5 "a b" 2.5\n"2" 1 "c \\"d\\" e" 13\n"3" 40 NA 7\n',
    "R, with tabs and no quotes": "x\ty\nBRCA1\t5\t2.5\nTP53\t1\t13\nMYC\t40\t7\n",
    "R, with commas": '"x","y"\n"a",5,2.5\n"b",1,13\n"c",40,7\n',
    "R, with an empty last column": '"x"\t"y"\t"z"\n"1"\t5\t2.5\t\n"2"\t1\t13\t\n"3"\t40\t7\t\n',
    "R, with names": '"x"\t"y"\t"z"\n"a"\t5\t2.5\t\n"b"\t1\t13\t\n"c"\t40\t7\t\n',
    "quoted, with a spare cell": '"name";"x";"y"\n"a";5;2.5;\n"b";1;13;\n"c";40;7;\n',
    "R, with commas and no quotes": "x,y\n1,5,2.5\n2,1,13\n3,40,7\n",
    "a rule under the header": "x    y\n------\n5  2.5\n1   13\n40   7\n",
    "a rule above spaces": "x   town  y\n===========\n5   Le P  2.5\n1   Rome  13\n40  Bern  7\n",
    "header as a double comment": "## x,y\n" + ROWS,
    "named rows, with a spare cell": "id,x,y,z\n1,5,2.5,1,\n2,1,13,1,\n3,40,7,1,\n",
    "R's print": "   x    y\n1  5  2.5\n2  1 13.0\n3 40  7.0\n",
    "NumPy's savetxt": "# x y\n5e0 2.5e0\n1e0 1.3e1\n4e1 7e0\n",
    "header as a comment": "# Columns x and y\n# x,y\n" + ROWS,
    "units": "x,y\nmm,kg\n" + ROWS,
    "one unit": "x,y\n,(furlongs)\n" + ROWS,
    "survey tool": 'x,y\nAge?,"Happy, 1-20?"\n"{""Id"":""Q1""}","{""Id"":""Q2""}"\n' + ROWS,
}


@pytest.mark.parametrize("export", EXPORTS)
def test_export_reads_as_the_clean_file(read, save, cli, export):
    path = save(EXPORTS[export])
    assert read(path, x="number", y="number").values == XY
    shown = json.loads(cli("columns", path, "--json").out)["columns"]
    assert {column["name"]: column["high"] for column in shown}["x"] == 40


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2,5\n2,3,5\n", "3 cells where the header has 2"),
        ("x  y  z\n100  2  3\n4  6\n7  8  9\n", "2 cells where the header has 3"),
        ("x,y\n" + "1,2,\n" * 50 + "1,2,3\n", "row 51 .*right of the last name"),
        ("x\ty\n1.234\t1\n850\t2\n", "'1.234' at row 1.*--decimal"),
    ],
)
def test_cells_that_may_have_shifted_or_be_thousands_are_refused(read, save, content, message):
    with pytest.raises(VarshareError, match=message):
        read(save(content), x="number", y="number")


def test_three_decimals_throughout_a_tsv_are_decimals(read, save):
    assert read(save("x\tg\n1.234\ta\n2.500\tb\n"), x="number").values["x"] == [1.234, 2.5]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-32"])
def test_symbols_do_not_mislead_the_choice_of_encoding(read, save, encoding):
    found = read(save("€;µ\n1 €;±°\n2 €;½×\n", encoding=encoding), **{"€": "number", "µ": "group"})
    assert found.values == {"€": [1, 2], "µ": ["±°", "½×"]}


def test_zip_of_several_tables_is_refused(read, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("README.txt", "About")
        archive.writestr("a.csv", "y\n1\n")
    assert read(path, y="number").values["y"] == [1]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "y\n2\n")
    with pytest.raises(VarshareError, match="archive of 2 files"):
        read(path, y="number")


def test_hidden_folders_add_no_rows_unless_they_are_named(read, save, tmp_path):
    for name in ("t/a.csv", "t/_temporary/0/a.csv", "t/_backup/a.csv", "t/.old/a.csv"):
        save("y\n1\n", name)
    for typed in ("t", "t/**/*.csv", "t/*", "t/_backup", "t/_b*/*.csv"):
        assert read(tmp_path / typed, y="number").values["y"] == [1]


@pytest.mark.parametrize("typed", ["t", "t/*/*.csv", "t/year=1", "*/year=1/*"])
def test_delta_table_is_refused_however_it_is_named(read, save, tmp_path, typed):
    save("y\n1\n", "t/year=1/a.csv")
    save("{}", "t/_delta_log/0.json")
    with pytest.raises(VarshareError, match="is a Delta table"):
        read(tmp_path / typed, y="number")
    with pytest.raises(VarshareError, match="is a Delta table"):  # As a shell passes a pattern.
        read([save("y\n1\n", "t/b.csv"), save("y\n1\n", "t/c.csv")], y="number")


@pytest.mark.parametrize("content", ["y\n1,5\n2\n", '"y"\n"1" 1.5\n"2" 2\n', "y\n1.5\n2\n"])
def test_file_of_one_column(read, save, content):
    assert read(save(content), y="number").values["y"] == [1.5, 2]


def test_first_word_of_a_lined_up_label_is_no_row_name(read, save):
    path = save("         g y\nLeft  foot 1\nRight foot 2\n      Head 3\nLeft  foot 4\n")
    assert read(path, g="group").values["g"] == ["Left  foot", "Right foot", "Head", "Left  foot"]


def test_headings_of_a_survey_without_numbers_are_left_out(read, save):
    path = save('q,g\nHappy?,Town?\n"{""Id"":""1""}","{""Id"":""2""}"\nYes,a\nNo,b\n')
    assert read(path, q="number", g="group").values == {"q": [1, 0], "g": ["a", "b"]}


@pytest.mark.parametrize("sep", "\t,; ")
@pytest.mark.parametrize("names", [(1, 2, 3), (4, 17, 90), (2, 3, 1), ("TP53", "MYC", "EGFR")])
def test_row_names_before_an_empty_last_column_need_the_option(read, save, cli, sep, names):
    rows = "".join(f"{name},{row},\n" for name, row in zip(names, ROWS.split(), strict=True))
    path = save(("x,y,remark\n" + rows).replace(",", sep))
    with pytest.raises(VarshareError, match=r"one cell more.*--row-names.*--no-row-names"):
        read(path, x="number", y="number")
    assert read(path, x="number", y="number", row_names=True).values == XY
    shown = json.loads(cli("columns", path, "--json", "--no-row-names").out)["columns"]
    assert {column["name"]: column["high"] for column in shown}["y"] == 40


def test_late_remark_shows_that_rows_start_with_their_names(read, save):
    rows = "".join(f"{row}\t{2 * row}\t{'late' * (row == 90)}\n" for row in range(1, 100))
    assert read(save("y\tremark\n" + rows), y="number").values["y"] == list(range(2, 200, 2))


def test_zip_from_a_mac_has_one_table(read, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.data", "x,y\n" + ROWS)
        archive.writestr("__MACOSX/._t.data", "attributes")
    assert read(path, x="number", y="number").values == XY


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["<=50K", ">50K", "<=50K"], [0, 1, 0]),
        (["(1) Never", "(3) Often", "[2] Seldom"], [1, 3, 2]),
        (["850", "12 thousand", "1.5 million"], [850, 12e3, 1.5e6]),
    ],
)
def test_outcome_in_words_is_read_as_numbers(read, save, cells, numbers):
    path = save("x,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert read(path, y="number").values["y"] == numbers


def test_semicolon_in_a_few_cells_is_no_separator(save):
    from varshare.data.files.survey import survey

    rows, columns, _ = survey([str(save("g,x\na,1\nb; c,2\nd,3\ne,4\n"))], {})
    assert (rows, [column.name for column in columns]) == (4, ["g", "x"])
