"""A paper's text in the format that was asked for."""

from varshare.present.paper import latex, markdown, plain
from varshare.present.paper.description import Paper
from varshare.present.paper.setting import set_paper
from varshare.present.text import Verbatim

RENDERERS = {"apa": plain.render, "markdown": markdown.render, "latex": latex.render}


def written(paper: Paper, confidence_level: float | None, form: str) -> str:
    return Verbatim(RENDERERS[form](*set_paper(paper, confidence_level)))
