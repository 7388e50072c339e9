"""A report: the answer in the order that a reader needs it, and what it says beyond that."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import varshare
from varshare.inference.interval import Interval
from varshare.notes import Gravity
from varshare.present import words
from varshare.present.answer import Answer, Grid
from varshare.present.charts.description import Series, Shares
from varshare.present.report import Report, Section
from varshare.results.notes import gravity, is_serious, without_options
from varshare.results.origin import Origin, design_sentences, reproduction
from varshare.results.terms import INTERVAL_LINES, Glossary, is_technical

DIGITS = 4
NOT_A_CAUSE = (
    "A share is not a cause. It says how well one thing predicts another, and not what would "
    "happen if you changed it."
)
SAID_ELSEWHERE = {"n", "n_dropped", "confidence_level"}
# A field that is not listed here reads well enough with spaces for its underscores.
LABELS = {
    "raw": "share before clipping",
    "linear": "straight-line share",
    "eta_squared": "η²",
    "epsilon_squared": "ε²",
    "omega_squared": "ω²",
    "r_squared": "R²",
    "adjusted": "adjusted R²",
    "leave_one_out": "leave-one-out R²",
    "uncentered": "uncentered R²",
    "ss_total": "total sum of squares",
    "ss_explained": "explained sum of squares",
    "ss_residual": "residual sum of squares",
    "minus_2_log_likelihood": "−2 log likelihood",
    "f": "F",
    "p_value": "p-value",
    "f_squared": "Cohen's f²",
    "n_sampled": "rows, if the predictors are sampled",
    "n_groups": "groups",
    "n_pairs": "pairs",
    "n_subjects": "subjects",
    "n_raters": "raters",
    "n_single": "twins without a co-twin",
    "k": "ratings in a mean",
    "sampling_error": "error from sampling the orders",
    "total_sd": "SD of the outcome",
    "rmse": "root mean squared error",
}


def report_of(
    result: Any,
    origin: Origin,
    answer: Answer,
    sections: Sequence[Section],
    title: str | None,
    working: str,
) -> Report:
    """`answer` gives the lead and the notes. Technical sentences and tables move to the close."""
    finding, *rest = answer.sentences
    # A terminal prints a caveat among the sentences. A page has a box for it.
    notes = [*(note for note in result.notes if note in rest), *answer.notes]
    warnings = list(filter(is_serious, notes))
    lead, moved = _divided(Section(sentences=[each for each in rest if each not in notes]))
    kept, technical = zip(*map(_divided, sections), strict=True)
    figures = list(_figures(getattr(result, "overall", result)))
    closing = Section(
        "For statisticians",
        sentences=[each for part in (moved, *technical) for each in part.sentences],
        grids=[grid for part in technical for grid in part.grids]
        + [Grid(("figure", "value"), figures)] * bool(figures),
    )
    level, rows = result.confidence_level, result.n if result.columns else None
    glossary, lead = Glossary(level), replace(lead, sentences=[finding, *lead.sentences])

    def explained(section: Section, *more: str) -> Section:
        texts = (text for text in (*_wording(section), *more) if text not in result.columns)
        return replace(section, terms=glossary.terms_in(texts))

    return Report(
        title=title,
        lead=explained(lead, *warnings),
        reminder=NOT_A_CAUSE,
        warnings=list(map(without_options, warnings)),
        sections=list(map(explained, kept)),
        working=working,
        notes=[without_options(note) for note in notes if gravity(note) == Gravity.ORDINARY],
        asides=[n for n in notes if gravity(n) == Gravity.ASIDE or without_options(n) != n],
        account=answer.account,
        closing=explained(closing, *answer.notes, *(label for label, _ in figures)),
        methods=_methods(origin, result.method, rows, result.n_dropped, level),
        command=reproduction(origin, level),
        signature=f"Made with varshare {varshare.__version__}.",
    )


def _divided(section: Section) -> tuple[Section, Section]:
    """What is for any reader, and what is technical."""
    sentences = [each for each in section.sentences if is_technical(each)]
    grids = [grid for grid in section.grids if all(map(is_technical, grid.header[1:]))]
    plain = replace(
        section,
        sentences=[each for each in section.sentences if each not in sentences],
        grids=[grid for grid in section.grids if grid not in grids],
    )
    return plain, Section(sentences=sentences, grids=grids)


def _wording(section: Section) -> Iterator[str]:
    yield from section.sentences
    for grid in section.grids:
        yield from grid.header
        yield from (row[-1] for row in grid.rows if grid.ends_in_words)
    if section.chart is not None:
        yield section.chart.caption
        for panel in section.chart.panels:
            yield from (panel.title, panel.y.label, panel.x.wording)
            yield from (layer.label for layer in panel.layers if isinstance(layer, Series))
            for layer in panel.layers:
                if isinstance(layer, Shares) and any(bar.interval for bar in layer.bars):
                    yield INTERVAL_LINES


def _figures(record: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Every public field that is one number or one interval."""
    for name in (f.name for f in fields(record)):
        if name.startswith("_") or name in SAID_ELSEWHERE:
            continue
        value, label = getattr(record, name), prefix + LABELS.get(name, name.replace("_", " "))
        if isinstance(value, Interval) and isinstance(value.low, float):
            yield label, f"{words.number(value.low, DIGITS)} to {words.number(value.high, DIGITS)}"
        elif isinstance(value, float):
            yield label, words.number(value, DIGITS)
        elif type(value) is int:
            yield label, f"{value:,}"
        elif is_dataclass(value) and not hasattr(value, "share"):
            yield from _figures(value, f"{label}: ")


def _methods(
    origin: Origin, method: str, n: int | None, n_dropped: int, confidence_level: float | None
) -> str:
    opening = f"The result was computed with varshare {varshare.__version__} ({origin.call})"
    if n is not None:
        opening += f" from {words.count(n, 'row')}"
    if n_dropped:
        opening += f", after leaving out {n_dropped:,} with a missing value"
    sentences = [f"{opening}.", f"Method: {method}", *design_sentences(origin)]
    if confidence_level is not None:
        sentences.append(f"The confidence level is {words.level(confidence_level)}.")
    return " ".join(sentences)
