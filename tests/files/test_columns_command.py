import json


def test_columns_shows_how_penguins_is_read(cli, penguins):
    run = cli("columns", penguins)
    rows = [line.split() for line in run.out.splitlines()]
    assert run.out.startswith("344 rows, 8 columns.")
    assert ["body_mass_g", "number", "2", "2700", "to", "6300"] in rows
    assert ["sex", "groups", "11", "2:", "male,", "female"] in rows


def test_one_refused_column_does_not_hide_the_others(cli, save):
    path = save("Title\n\n;y;day\n;1,5;31.01.2024\n;oops;01.02.2024\n;2;\n")
    y, day = json.loads(cli("columns", path, "--json").out)["columns"]
    assert (y["read_as"], "'oops'" in y["refusal"]) == ("refused", True)
    assert (day["low"], day["high"], day["n_missing"]) == ("2024-01-31", "2024-02-01", 1)
    y, _ = json.loads(cli("columns", path, "--json", "--missing", "oops").out)["columns"]
    assert (y["low"], y["high"], y["n_missing"]) == (1.5, 2, 1)


def test_lines_of_a_long_cell_are_not_taken_for_the_header(cli, save):
    run = cli("columns", save('id,text\n1,"First\na, b, c, d\ne, f, g, h"\n'))
    assert run.out.startswith("1 row, 2 columns.")


def test_missing_file_exits_with_status_2(cli):
    run = cli("columns", "nowhere.csv")
    assert (run.status, "no file 'nowhere.csv'" in run.err) == (2, True)
