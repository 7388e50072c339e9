"""An answer as HTML: a report to send on, or a view for a notebook."""

import base64
from functools import cache, partial
from typing import NamedTuple

import jinja2
from markupsafe import Markup

from varshare.present.answer import Answer, Grid
from varshare.present.charts.description import Chart
from varshare.present.charts.render.outlets import picture
from varshare.present.report import Report
from varshare.present.text import JOINT, printable, shortened

PIXELS_PER_INCH = 96
# These keep a page under 1 MB, whatever the names.
MOST_CHARACTERS, MOST_CELL_CHARACTERS, MOST_ROWS, MOST_NOTES = 1500, 150, 100, 30
# In base 64, these leave a quarter of the page to its text.
PICTURE_BYTES = 540_000
LONGEST_UNBROKEN = 16
# A phone's line holds about this many characters of a table, of which its names take at least some.
PHONE_CHARACTERS, NAME_CHARACTERS = 44, 11


class _Image(NamedTuple):
    source: str
    width: int
    height: int


def render_report(report: Report) -> str:
    """Each chart is drawn twice, for a desk and for a phone."""
    charts = sum(section.chart is not None for section in report.sections)
    image = partial(_image, most_bytes=PICTURE_BYTES // max(2 * charts, 1))
    return _environment().get_template("report.html").render(report=report, image=image)


def render_view(answer: Answer, chart: Chart | None) -> str:
    image = partial(_image, most_bytes=PICTURE_BYTES // 2)
    return _environment().get_template("view.html").render(answer=answer, chart=chart, image=image)


def _image(chart: Chart, phone: bool = False, *, most_bytes: int) -> _Image:
    png, width, height = picture(chart, titled=False, phone=phone, most_bytes=most_bytes)
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return _Image(source, round(width * PIXELS_PER_INCH), round(height * PIXELS_PER_INCH))


def _cell(text: str) -> Markup:
    """A long name may wrap where its words meet, and only failing that within one."""
    words = shortened(printable(text), MOST_CELL_CHARACTERS).split(" ")
    return Markup(" ").join(Markup("<wbr>").join(_unbroken(word)) for word in words)


def _unbroken(word: str) -> list[str]:
    most, joined = LONGEST_UNBROKEN, JOINT.split(word) if len(word) > LONGEST_UNBROKEN else [word]
    return [each[at : at + most] for each in joined for at in range(0, len(each), most)]


def _fits_a_phone(grid: Grid) -> bool:
    """With every cell wrapped at its spaces, and any phrases under their rows."""
    columns = (" ".join(cells).split() for cells in zip(grid.header, *grid.rows, strict=True))
    names, *figures = (min(max(map(len, words), default=0), LONGEST_UNBROKEN) for words in columns)
    figures = figures[: len(figures) - grid.ends_in_words]
    return max(names, NAME_CHARACTERS) + sum(figures) + len(figures) <= PHONE_CHARACTERS


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("varshare.present"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = lambda text: shortened(printable(text), MOST_CHARACTERS)
    environment.filters["short"] = lambda text: shortened(printable(text), 2 * LONGEST_UNBROKEN)
    environment.filters["cell"] = _cell
    environment.tests["narrow"] = _fits_a_phone
    environment.filters["lines"] = lambda text: "\n".join(map(printable, text.split("\n")))
    environment.globals.update(most_rows=MOST_ROWS, most_notes=MOST_NOTES)
    return environment
