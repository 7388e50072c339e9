"""Every kind of result draws, reports and can be reproduced, whatever its names hold."""

import json
import shlex
import shutil
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from matplotlib.text import Text

import varshare as vs
from tests.present.kinds import FROM_DATA, KINDS, hostile_table, result_of
from varshare.present.text import printable
from varshare.results.origin import reproduction

OWN_TAGS = (
    "html head meta link title style body main h1 h2 span p div strong figure figcaption picture "
    "source img wbr table thead tbody tr th td ul li pre code footer h3 dl dt dd aside section"
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


def test_every_call_is_among_the_kinds():
    calls = {name for name in vs.__all__ if name.islower()} - {"r2_score"}
    assert calls <= KINDS.keys()


@pytest.mark.filterwarnings("error::UserWarning")  # Such as a missing glyph, or a failed layout.
@pytest.mark.parametrize("kind", KINDS)
def test_chart_keeps_its_text_plain_and_inside_the_figure(kind):
    with matplotlib.rc_context({"text.parse_math": True, "font.size": 20}):
        figure = result_of(kind).plot()
        figure.draw_without_rendering()
    assert "%" in figure.get_suptitle() or "points" in figure.get_suptitle()
    marked = [text for text in figure.findobj(Text) if "$" in text.get_text()]
    assert not any(text.get_parse_math() for text in marked)
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)
    assert all(ax.get_window_extent().width / figure.dpi > 1.5 for ax in figure.axes)


@pytest.mark.parametrize("kind", KINDS)
def test_report_is_self_contained_and_says_what_the_result_says(kind, tmp_path):
    result, path = result_of(kind), tmp_path / "report.html"
    result.report(path)
    page = Page(path.read_text("utf-8"))
    assert path.stat().st_size < 1_000_000
    assert page.tags <= set(OWN_TAGS.split())
    assert all(url.startswith("data:") for url in page.values("src", "srcset", "href"))
    assert not page.values("onerror")
    assert "\x1b" not in page.text
    assert len(page.values("alt")[0]) > len(result._checked_chart({}).title) + 20
    answer = result._answer()
    for text in (*answer.sentences, *answer.notes, answer.account, result.method):
        assert printable(text) in page.text
    assert page.text.count("is not a cause") == 1
    assert "Effect of" not in page.text + "".join(page.values("alt"))
    assert "clipping" not in page.text.partition("For statisticians")[0]


def test_notebook_view_has_the_sentence_and_the_chart_and_no_markup_of_the_users():
    result = KINDS["compare"]()
    page = Page(result._repr_html_())
    assert page.tags <= set(OWN_TAGS.split())
    assert str(result).splitlines()[0] in page.text
    assert page.values("src")[0].startswith("data:image/png")


def test_report_of_thousands_of_long_names_stays_under_a_megabyte(tmp_path):
    rng = np.random.default_rng(0)
    data = {f"{n} {'<' * 400}": rng.normal(size=12) for n in range(3000)}
    vs.screen(data | {"x": list("abc") * 4}, list(data), "x").report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_000_000


def command_of(result):
    return reproduction(result._origin, result.confidence_level)


def run_python(code, **names):
    *setup, last = code.splitlines()
    exec("\n".join(setup), names)
    return eval(last, names)


@pytest.mark.parametrize("kind", FROM_DATA)
def test_python_call_reproduces_the_answer(kind):
    result = result_of(kind)
    again = run_python(command_of(result), data=hostile_table(), **FROM_DATA[kind][1])
    assert again.to_dict() == result.to_dict()


@pytest.mark.parametrize("kind", FROM_DATA)
def test_command_reproduces_the_answer_from_a_file(kind, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyarrow.parquet.write_table(pa.table(hostile_table()), "it's data.parquet")
    call, arguments = FROM_DATA[kind]
    result = call("it's data.parquet", **arguments)
    command = command_of(result)
    assert str(tmp_path) not in command
    if kind in ("cross_validate", "score several", "apportion bundles"):  # No flags say these.
        assert run_python(command, model=arguments.get("model")).to_dict() == result.to_dict()
    else:
        program, *words = shlex.split(command)
        assert (program, json.loads(cli(*words, "--json").out)) == ("varshare", result.to_dict())


def test_arrays_and_batches_appear_as_variables():
    y, prediction = [3, 3, 6, 5, 8], [2.6, 3.8, 5, 6.2, 7.4]
    scored = command_of(vs.score(y=y, prediction=prediction))
    assert scored.endswith("vs.score(y=y, prediction=prediction)")
    streamed = command_of(vs.Scorer().update(y, prediction).result())
    assert run_python(streamed, batches=[(y, prediction)]).share == pytest.approx(0.8)


def test_command_does_not_name_the_home_folder(penguins, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    path = shutil.copy(penguins, tmp_path / "my birds.csv")
    command = command_of(vs.groups(path, "body_mass_g", "species"))
    assert command == "varshare groups ~/'my birds.csv' -y body_mass_g -x species"
