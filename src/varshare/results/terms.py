"""The terms that a page explains, each under the first part that uses it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from varshare.present import words
from varshare.present.report import Term


class Entry(NamedTuple):
    pattern: str
    """Found in a sentence or a label. Between ^ and $, it is the whole heading of a column."""
    name: str
    meaning: str
    is_technical: bool = False
    """Whether a sentence that uses it belongs in the closing section."""


INTERVAL_LINES = "lines on bars"
"""Stands for them among a chart's words."""
GLOSSARY = (
    Entry(
        r"of the (total )?varia(nce|tion)",
        "Share of the variance",
        "Variance measures how much the values differ from one another. The share is how much of "
        "that can be predicted: 0% is no better than always guessing the mean, and 100% is exact.",
    ),
    Entry(
        r"\binterval\b",
        "{level} interval",
        "These rows are a sample, so the true figure may differ. Ranges made in this way hold it "
        "about {level} of the time.",
    ),
    Entry("% power", "Power", "The chance that a study finds a share that is really there."),
    Entry(INTERVAL_LINES, "Thin black lines", "The {level} interval of each bar."),
    Entry(r"\bpredictors?\b", "Predictor", "A column that is used to predict the outcome."),
    Entry(
        r"explains? at least|^at least$",
        "At least",
        "A floor that holds even if the rows were too few to show the whole pattern.",
    ),
    Entry(
        "typical miss|root mean squared error",
        "Typical miss",
        "How far a prediction tends to lie from the real value, in the outcome's own units (the "
        "root mean squared error).",
    ),
    Entry("R²", "R²", "The share that one fitted line or model explains, written from 0 to 1."),
    Entry(
        "Adjusted for chance|^adjusted",
        "Adjusted",
        "Any fit explains a little by luck. The adjusted share takes that off.",
    ),
    Entry(
        "from the others gives|leave-one-out",
        "Leave-one-out",
        "The share when each row is predicted by a fit that has not seen it.",
        is_technical=True,
    ),
    Entry("linear (model|fit)", "Linear", "A straight line in each number, a step for each group."),
    Entry(r"Degree \d|^degree$", "Degree", "1 is a straight line. Each further one allows a bend."),
    Entry(
        r"its score|\bscores -?\d|^score$|squared error",
        "Score",
        "The share that the predictions explain, going by their squared errors. Below 0, always "
        "guessing the mean would have done better.",
    ),
    Entry(r"\d points", "Points", "A difference of percentages: 30% is 10 points above 20%."),
    Entry(
        "^alone$",
        "A predictor's share, or part",
        "Where predictors overlap, they divide the credit, so that the parts add up to the whole.",
    ),
    Entry("^alone$", "Alone", "What a predictor explains if no other is known."),
    Entry("^unique$", "Unique", "What it adds once all the others are known."),
    Entry(
        r"^direction($| \(of )",
        "Direction",
        "How the outcome moves with the predictor while the others stay as they are.",
    ),
    Entry("^gain$", "Gain", "The share that a model could add by using this predictor better."),
    Entry("^ceiling", "Ceiling", "The share that a perfect model of these predictors would reach."),
    Entry("^marginal", "Marginal, conditional", "The fixed terms' share, and that of all terms."),
    Entry("^differs$", "Unclear", "The segments may differ, but these rows are too few to tell."),
    Entry("^LMG$", "LMG", "The predictor's share before luck is taken off."),
    Entry("^partial$", "Partial", "Of what the others leave unexplained, the part that it adds."),
    Entry(r"\bSD\b", "SD", "Standard deviation: how far the values tend to lie from their mean."),
    Entry(r"\bfitted\b", "Fitted", "Predicted from the pattern that was found in these rows."),
    Entry(r"\(log scale\)", "Log scale", "Equal steps along the axis multiply, and do not add."),
    Entry(r"\b[Rr]esiduals?\b", "Residual", "What is left unexplained."),
    Entry(
        "serially dependent",
        "Serially dependent",
        "Neighbouring rows resemble each other, so they tell less than separate ones would.",
    ),
    Entry(r"^levels$", "Levels", "How many different groups there are."),
    Entry(
        r"\bICC|reliability",
        "Reliability (ICC)",
        "The share of the variance in ratings that comes from real differences between subjects.",
    ),
    Entry(
        r"\b(ACE|ADE|AE|CE) model",
        "A, C, D and E",
        "Genes whose effects add up, the environment that twins share, genes that dominate, and "
        "all that is each twin's own.",
    ),
    Entry("Falconer", "Falconer's estimate", "Twice the gap between the two correlations."),
    Entry(
        "false discovery rate|^q$",
        "False discovery rate (q)",
        "Of the outcomes that pass, the part that is expected to have passed by luck.",
    ),
    Entry(
        r"\bp [<=] \d|^p$|p-value",
        "p-value",
        "How often luck alone would give a pattern this strong, if there were none.",
    ),
    Entry(
        r"F\(\d|^F$",
        "F",
        "The variation that is explained, as a multiple of what luck would give.",
        is_technical=True,
    ),
    Entry("^df$", "df", "Degrees of freedom: how many comparisons the term and its noise rest on."),
    Entry(
        "^Greenhouse",
        "Greenhouse–Geisser ε",
        "Below 1, a subject's measurements vary unevenly, and the p-value has been made to allow "
        "for that.",
    ),
    Entry(
        "factors interact|their interaction",
        "Interaction (a:b)",
        "The effect of one factor depends on the level of another.",
    ),
    Entry(
        "[ηεω]²",
        "η², ε² and ω²",
        "The textbook shares for groups. η² counts luck as explained; the others take it off.",
        is_technical=True,
    ),
    Entry(
        "correlation is r|^r$",
        "Correlation (r)",
        "How closely the rows follow a straight line, from −1 for a falling one to 1 for a rising.",
        is_technical=True,
    ),
    Entry(
        "^coefficient$",
        "Coefficient",
        "The change in the outcome for one unit more, or against the first group, while the other "
        "predictors stay as they are.",
        is_technical=True,
    ),
    Entry(
        "standard error",
        "Standard error",
        "How far a coefficient would typically move in another sample.",
        is_technical=True,
    ),
    Entry(
        "within R²|^within ",
        "Within",
        "Out of what is left once the columns named first are accounted for, not out of the total.",
    ),
    Entry("uncentered", "Uncentered", "Measured against 0, not the mean.", is_technical=True),
    Entry(
        "before clipping",
        "Before clipping",
        "Taking luck off can carry an estimate below 0 or above 1. The share is kept within those.",
    ),
    Entry("straight-line share", "Straight-line share", "What straight lines alone would explain."),
    Entry("^given share", "Given share", "What the columns that were accounted for first explain."),
    Entry("sum of squares|squares total", "Sum of squares", "Gaps, each squared and then added."),
    Entry("classical interval", "Classical interval", "One that assumes bell-shaped, even noise."),
    Entry(
        "^loss: ",
        "Loss",
        "The part of the variance lost to a constant offset, to a wrong slope, or to scatter.",
    ),
    Entry("log likelihood|^aic$", "−2 log likelihood, AIC", "The lower, the better a model fits."),
)


def is_technical(text: str) -> bool:
    return any(entry.is_technical and re.search(entry.pattern, text) for entry in GLOSSARY)


class Glossary:
    """For one page. It gives no term twice."""

    def __init__(self, confidence_level: float | None) -> None:
        self._level = "" if confidence_level is None else words.level(confidence_level)
        self._unused = [each for each in GLOSSARY if self._level or "{level}" not in each.meaning]

    def terms_in(self, texts: Iterable[str]) -> list[Term]:
        text = "\n".join(texts)
        used = [each for each in self._unused if re.search(each.pattern, text, re.MULTILINE)]
        self._unused = [each for each in self._unused if each not in used]
        return [
            Term(each.name.format(level=self._level), each.meaning.format(level=self._level))
            for each in used
        ]
