"""A call parses its text once, and leaves no temporary file behind."""

import errno
import io
import tempfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import varshare as vs
from varshare.data import spill
from varshare.data.files import delimited, pieces
from varshare.data.files.tokens import Tokens
from varshare.errors import VarshareError

ROWS, BLOCK = 30_000, 100_000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x, codes = rng.normal(5, 1, ROWS).round(4), rng.integers(900, size=ROWS)
    towns = np.array(["All Saints", *(f"Town {code}" for code in range(899))])[codes]
    days = np.datetime64("2020-01-01") + rng.integers(900, size=ROWS)
    y = (x + rng.normal(size=ROWS)).round(4)
    return pd.DataFrame(
        {"id": range(ROWS), "g": towns, "s": codes % 3, "day": days, "x": x, "y": y}
    )


@pytest.fixture
def parsed(monkeypatch):
    """The bytes of each block that is parsed, in a file that counts as large."""
    sizes, parse = [], Tokens.of
    monkeypatch.setattr(Tokens, "of", lambda text, sep: sizes.append(len(text)) or parse(text, sep))
    monkeypatch.setattr(delimited, "SMALLEST_BLOCK", BLOCK)
    monkeypatch.setattr(delimited, "LARGEST_BLOCK", BLOCK)
    monkeypatch.setattr(pieces, "HELD_FILE_BYTES", -(1 << 40))
    return sizes


@pytest.fixture
def opened(monkeypatch):
    """The temporary files, where memory holds next to nothing."""
    files = []

    def make():
        files.append(tempfile.TemporaryFile())  # noqa: SIM115
        return files[-1]

    monkeypatch.setattr(spill, "MOST_BYTES", 50_000)
    monkeypatch.setattr(spill, "tempfile", SimpleNamespace(TemporaryFile=make))
    return files


CALLS = {
    "fit": lambda data: vs.fit(data, "y", ["x", "day"]),
    "groups": lambda data: vs.groups(data, "y", "g", cluster="id"),
    "by": lambda data: vs.fit(data, "y", "x", by="s"),
    "formula": lambda data: vs.fit(data, "y ~ x + C(s)"),
    "apportion": lambda data: vs.apportion(data, "y", ["x", "day"]),
}


@pytest.mark.parametrize("with_total", [False, True])
@pytest.mark.parametrize("call", CALLS)
def test_text_is_parsed_once(frame, save, parsed, opened, call, with_total):
    total = f",Total,,,{frame.x.sum():.4f},{frame.y.sum():.4f}\n"
    path = save(frame.to_csv(index=False) + total * with_total)
    found, expected = CALLS[call](path), CALLS[call](frame)
    assert (found.n, found.share) == (ROWS, pytest.approx(expected.share, abs=1e-12))
    assert any("as a total" in note for note in found.notes) == with_total
    assert sum(parsed) < path.stat().st_size + 1.5 * BLOCK  # The first rows show the categories.
    assert opened
    assert all(file.closed for file in opened)


@pytest.mark.parametrize(
    "spellings",
    [
        ["north", " south ", "NA", "east"],
        ["2020-01-31", "2020-02-29", "", "2020-12-01"],
        ["$1.50", "$12.00", "n/a", "($3.00)"],
        ["True", "False", "", "True"],
    ],
)
def test_cells_that_repeat_read_the_same_in_a_large_file(
    frame, save, parsed, opened, monkeypatch, spellings
):
    codes = np.digitize(frame.x, [4, 5, 6])
    path = save(frame.assign(g=np.array(spellings)[codes]).to_csv(index=False))
    found = vs.fit(path, "y", "g")
    assert found.n == np.count_nonzero(codes != 2)
    monkeypatch.undo()
    whole = vs.fit(path, "y", "g")
    assert (found.share, found.notes) == (pytest.approx(whole.share), whole.notes)


def test_labels_are_kept_as_codes(frame, save, parsed, opened, monkeypatch):
    sizes, close = [0], spill._close

    def measured(file):
        sizes.append(file.seek(0, 2) if file and not file.closed else 0)
        close(file)

    monkeypatch.setattr(spill, "_close", measured)
    vs.groups(save(frame.assign(g="A long name " + frame.s.astype(str)).to_csv()), "y", "g")
    assert 8 * ROWS < sum(sizes) < 12 * ROWS


@pytest.mark.parametrize("by", [[], ["--by", "s"]])
def test_command_draws_its_page_from_the_same_parse(frame, save, parsed, opened, cli, tmp_path, by):
    path, page = save(frame.to_csv(index=False)), tmp_path / "page.html"
    cli("fit", path, "-y", "y", "-x", "x", "--report", page, *by)
    assert "<svg" in page.read_text() or "<img" in page.read_text()
    assert sum(parsed) < path.stat().st_size + 1.5 * BLOCK
    assert {file.closed for file in opened} == {True}


def test_result_reads_the_file_again_for_its_rows(frame, save, parsed, opened):
    path = save(frame.to_csv(index=False) + f",Total,,,{frame.x.sum()},{frame.y.sum()}\n")
    expected = vs.fit(frame, "y", ["x", "day"]).residuals
    np.testing.assert_allclose(vs.fit(path, "y", ["x", "day"]).residuals, expected, atol=1e-9)


@pytest.mark.parametrize(("late", "mark"), [("1,5", "."), ("1.5", ",")])
def test_one_decimal_mark_holds_for_all_the_blocks(frame, save, parsed, late, mark):
    text = frame[["x", "y"]].to_csv(index=False, sep=";", decimal=mark)
    with pytest.raises(VarshareError, match=f"decimal mark, but row 30,001.*{late}"):
        vs.fit(save(f"{text}{late};{late}\n"), "y", "x")


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_file_is_closed_however_the_call_ends(frame, save, parsed, opened, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("varshare.data.passes.fold_in_lanes", fail)
    with pytest.raises(error):
        vs.fit(save(frame.to_csv(index=False)), "y", "x")
    assert {file.closed for file in opened} == {True}


def test_full_disk_is_named(frame, save, parsed, opened, monkeypatch):
    class Full(io.BytesIO):
        def flush(self):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(
        spill.tempfile, "TemporaryFile", lambda: opened.append(Full()) or opened[-1]
    )
    with pytest.raises(VarshareError, match=r"No space left.*Set TMPDIR"):
        vs.fit(save(frame.to_csv(index=False)), "y", "x")
    assert {file.closed for file in opened} == {True}
