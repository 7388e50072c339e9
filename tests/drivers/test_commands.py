"""The commands `apportion` and `screen`, and the files that they write."""

import csv
import json

import numpy as np
import pyarrow.parquet
import pytest

import varshare as vs

NAMES = ["=1+1", "+cmd", "-2", "@SUM(A1)", "a;=1", "gene-1"]


@pytest.fixture
def genes(tmp_path):
    values = np.random.default_rng(0).normal(size=(30, len(NAMES)))
    with (tmp_path / "genes.csv").open("w", newline="") as file:
        rows = ([*row, "abc"[i % 3]] for i, row in enumerate(values))
        csv.writer(file).writerows([[*NAMES, "=tissue"], *rows])
    return tmp_path / "genes.csv"


def screen(cli, genes, *more):
    return cli("screen", genes, *(f"-y{name}" for name in NAMES), "-x", "=tissue", *more)


def test_apportion_command_gives_the_calls_answer(cli, penguins):
    bundle = ["--bundle", "bill=bill_length_mm", "--bundle", "bill=bill_depth_mm"]
    run = cli("apportion", penguins, "-y", "body_mass_g", "-x", "species", *bundle, "--json")
    x = {"species": "species", "bill": "bill_*"}
    assert json.loads(run.out) == vs.apportion(penguins, "body_mass_g", x).to_dict()


@pytest.mark.parametrize("more", [[], ["--bundle", "species"]])
def test_apportion_command_needs_a_predictor(cli, penguins, more):
    run = cli("apportion", penguins, "-y", "body_mass_g", *more)
    assert run.status == 2
    assert "--bundle" in run.err


def test_names_stay_text_in_a_spreadsheet(cli, genes):
    output = genes.with_name("shares.csv")
    assert screen(cli, genes, "--design", "components", "--output", output).status == 0
    with output.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert [row[0] for row in rows] == ["'=1+1", "'+cmd", "'-2", "'@SUM(A1)", "a;'=1", "gene-1"]
    assert "'=tissue_share" in header


def test_parquet_output_holds_the_whole_table(cli, genes):
    output = genes.with_name("shares.parquet")
    run = screen(cli, genes, "--output", output, "--json")
    written = pyarrow.parquet.read_table(output).to_pydict()
    assert written["name"] == NAMES
    assert written["raw"] == json.loads(run.out)["raw"]


def test_output_is_never_written_over_the_input(cli, genes):
    before = genes.read_bytes()
    for given in (genes, genes.parent):
        run = screen(cli, given, "--output", genes)
        assert (run.status, genes.read_bytes()) == (2, before)
        assert "is the data that is being read" in run.err
