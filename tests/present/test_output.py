"""Files are written whole or not at all, and never over an input."""

import os
import shutil
import stat

import pytest

import varshare as vs
from varshare.runtime.output import check_output, writing

GROUPS = ("-y", "body_mass_g", "-x", "species")


def test_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")

    def fail():
        with writing(path, [".txt"]) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(vs.VarshareError, match="No space left"):
        fail()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_rewriting_keeps_a_link_and_a_private_mode(tmp_path):
    (real := tmp_path / "real.txt").write_text("old")
    real.chmod(0o600)
    (link := tmp_path / "link.txt").symlink_to(real)
    with writing(link, [".txt"]) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.gif", "End it in .png"),
        ("a", "End it in .png"),
        ("absent/a.png", "does not exist"),
        (".", "is a folder"),
        ("n" * 300 + ".png", "cannot be written"),
        ("a\0.png", "cannot be written"),
    ],
)
def test_bad_place_is_refused_with_its_cause(tmp_path, name, cause):
    with pytest.raises(vs.VarshareError, match=cause):
        check_output(tmp_path / name, [".png"])


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_report_never_replaces_the_data_under_another_name(tmp_path, penguins, link):
    data = shutil.copy(penguins, tmp_path / "data.csv")
    link(data, tmp_path / "page.html")
    with pytest.raises(vs.VarshareError, match="data that is being read"):
        vs.groups(data, "body_mass_g", "species").report(tmp_path / "page.html")
    assert data.read_bytes() == penguins.read_bytes()


@pytest.mark.parametrize(
    ("suffix", "start"), [(".png", b"\x89PNG"), (".SVG", b"<?xml"), (".pdf", b"%PDF")]
)
def test_command_writes_the_format_of_the_suffix(cli, penguins, tmp_path, suffix, start):
    path = tmp_path / f"chart{suffix}"
    run = cli("groups", penguins, *GROUPS, "--plot", path)
    assert (run.status, run.out) == (0, cli("groups", penguins, *GROUPS).out)
    assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--plot", "a.html"), "End it in .png or .svg or .pdf"),
        (("--report", "a.png"), "End it in .html"),
        (("--report", "absent/a.html"), "does not exist"),
        (("--at", "3"), "Add --plot"),
    ],
)
def test_command_refuses_a_bad_output_before_it_reads_the_data(cli, options, cause):
    run = cli("groups", "no such file.csv", *GROUPS, *options)
    assert (run.status, run.out) == (2, "")
    assert cause in run.err


@pytest.mark.parametrize(
    ("call", "x", "at", "usual"),
    [("groups", "species", "Gentoo", "Adelie"), ("explain", "flipper_length_mm", "173", "2")],
)
def test_command_passes_at_to_the_chart(cli, penguins, tmp_path, call, x, at, usual):
    page = tmp_path / "page.html"
    assert (
        cli(call, penguins, "-y", "body_mass_g", "-x", x, "--report", page, "--at", at).status == 0
    )
    assert f" at {at}" in page.read_text("utf-8")
    assert f" at {usual}" not in page.read_text("utf-8")
