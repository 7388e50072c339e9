import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import varshare as vs
from varshare.cli.main import app, main

COMMANDS = list(get_command(app).commands)


def test_json_equals_to_dict(cli, penguins):
    run = cli("groups", penguins, "-y", "body_mass_g", "-x", "species", "-x", "sex", "--json")
    assert run.status == 0
    assert json.loads(run.out) == vs.groups(penguins, "body_mass_g", ["species", "sex"]).to_dict()


def test_answer_is_a_sentence_with_an_account_of_the_rows(cli, penguins):
    out = cli("groups", penguins, "-y", "body_mass_g", "-x", "species").out
    assert out.startswith("species explains 67% of the variance in body_mass_g (95% interval ")
    assert "342 rows used, 2 left out for a missing value. Read as numbers: body_mass_g" in out


def test_shared_options_reach_the_call(cli, tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("y,p,times\n10,9,1\n12,13,3\n")
    base = ["score", path, "-y", "y", "-p", "p", "--baseline", 0, "--json"]
    counted = json.loads(cli(*base, "--counts", "times", "--confidence-level", 0.8).out)
    assert counted["share"] == pytest.approx(1 - 4 / (100 + 3 * 144))
    assert (counted["n"], counted["confidence_level"]) == (4, 0.8)
    assert json.loads(cli(*base, "--no-interval").out)["interval"] is None


def test_compare_prints_both_scores(cli, tmp_path):
    path = tmp_path / "models.csv"
    path.write_text("y,line,rough\n3,2.6,4\n3,3.8,4\n6,5,5\n5,6.2,6\n8,7.4,6\n")
    out = cli("compare", path, "-y", "y", "-a", "line", "-b", "rough").out
    assert "80%" in out
    assert "56%" in out


def test_refusal_is_one_line_with_status_2(penguins):
    arguments = ["groups", penguins, "-y", "body_mas\x1b[2J", "-x", "species"]
    run = command(*arguments, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert "\x1b" not in run.stderr
    assert "body_mass_g" in run.stderr


def test_version(cli):
    assert cli("--version").out == f"varshare {vs.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"  varshare {command} " in cli(command, "--help").out.split("Example")[1]


def test_second_column_without_its_option_gets_a_hint(cli, penguins):
    run = cli("groups", penguins, "-y", "body_mass_g", "-x", "species", "sex")
    assert run.status == 2
    assert "-x sex" in run.err


def test_negative_seed_is_refused(cli, penguins):
    assert cli("apportion", penguins, "-y", "body_mass_g", "-x", "sex", "--rng", -1).status == 2


def command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "varshare", *map(str, arguments)], **options)


def test_input_is_not_overwritten_from_another_folder_or_through_a_pipe(tmp_path, monkeypatch):
    (path := tmp_path / "data.csv").write_bytes(content := b"g,y\na,1\na,2\nb,5\nb,7\n")
    monkeypatch.chdir(tmp_path)
    result = vs.screen("data.csv", "y", "g")
    monkeypatch.chdir(tmp_path.parent)
    with pytest.raises(vs.VarshareError, match="data that is being read"):
        result.save(path)
    arguments = ["screen", "-", "-y", "y", "-x", "g", "--output", path]
    assert command(*arguments, input=content, capture_output=True).returncode == 2
    assert path.read_bytes() == content


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_full_disk_is_a_refusal(penguins):
    with Path("/dev/full").open("w") as full:
        run = command("columns", penguins, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "No space left" in run.stderr


def test_column_pattern_is_not_expanded_as_a_file_name(monkeypatch):
    monkeypatch.setattr("varshare.cli.main.app", lambda *_, **options: asked.update(options))
    asked = {}
    main([])
    assert asked["windows_expand_args"] is False


def test_help_gives_a_commands_own_options_before_the_shared_ones(cli):
    own, _, shared = cli("drivers", "--help").out.partition("How the rows were sampled:")
    assert "-x COLUMN *" in own
    assert "--weights" not in own
    assert shared.index("--format") < shared.index("--encoding") < shared.index("* Repeat")
    assert "...\n" not in cli("--help").out.partition("Commands:")[2]


@pytest.mark.parametrize(
    "again", [["-y", "flipper_length_mm"], ["--weights", "year", "--weights=body_mass_g"]]
)
def test_a_second_value_for_a_single_option_is_refused(cli, again):
    run = cli("fit", "examples/penguins.csv", "-y", "body_mass_g", "-x", "bill_depth_mm", *again)
    assert f"{again[0]} is given 2 times, but fit takes one" in run.err


def test_anova_of_one_outcome_asks_for_a_factor_by_its_flag(cli, penguins):
    assert "-x is missing" in cli("anova", penguins, "-y", "body_mass_g").err


def test_icc_without_raters_says_what_is_correlated(cli, penguins):
    run = cli("icc", penguins, "-y", "body_mass_g", "--subject", "island")
    assert "the correlation of two values from the same island" in run.out
