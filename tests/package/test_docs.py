"""Every example in the README, the docs and the docstrings runs, and prints what it shows."""

import doctest
import pkgutil
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import varshare

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULES = [
    module.name
    for module in pkgutil.walk_packages(varshare.__path__, "varshare.")
    if module.name.startswith("varshare.calls")
]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def run_session(text, names, where):
    session = doctest.DocTestParser().get_doctest(text, names, where, where, 0)
    report = []
    doctest.DocTestRunner(optionflags=LOOSELY).run(session, out=report.append, clear_globs=False)
    assert not report, "".join(report)
    names.update(session.globs)


def run_commands(text, cli):
    for entry in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, _, shown = entry.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        assert program == "varshare", "only varshare's own commands can be checked"
        run = cli(*arguments)
        assert run.status == (2 if shown.startswith("varshare: ") else 0), run.err
        printed = run.out + run.err
        matches = not shown.strip() or doctest.OutputChecker().check_output(shown, printed, LOOSELY)
        assert matches, f"$ {line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples(page, cli):
    names = {}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "console":
            run_commands(text, cli)
        elif ">>> " in text:
            run_session(text, names, page.name)
        else:
            exec(compile(text, page.name, "exec"), names)


def anchors_of(page):
    """The page's headings, as GitHub turns them into anchors."""
    prose = FENCED.sub("", page.read_text(encoding="utf-8"))
    headings = re.findall(r"^#+ (.+)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert broken_links(page) == []


def test_a_link_needs_its_file_and_its_heading(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "## Yes/no `r2_score`\n```sh\n# Comment\n```\n"
        "[1](#yesno-r2_score) [2](a.md#yesno-r2_score) [3](#comment) [4](a.md#yes) [5](b.md)"
    )
    assert broken_links(page) == ["#comment", "a.md#yes", "b.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_linked_source_files_define_the_names_that_link_to_them(page):
    links = re.findall(r"\[`(\w+)`\]\(([^)]+\.py)\)", page.read_text(encoding="utf-8"))
    for name, target in links:
        source = (page.parent / target).read_text(encoding="utf-8")
        assert re.search(rf"\b(def|class) {name}\b", source), f"{target} lacks {name}"


def test_docstring_examples():
    modules = map(import_module, ["varshare", *MODULES])
    found = [test for module in modules for test in doctest.DocTestFinder().find(module)]
    with_examples = [test for test in found if test.examples]
    for test in with_examples:
        run_session(test.docstring, test.globs, test.name)
    calls = {name for name in varshare.__all__ if name.islower()}
    assert calls <= {test.name.rpartition(".")[2] for test in with_examples}
