"""A calculation written out step by step, as a teacher would."""

import math
from collections.abc import Sequence

from varshare.present.answer import Grid
from varshare.present.text import Verbatim, printable, render_grid
from varshare.present.words import number

DIGITS = 6
UNROUNDED = "Figures are rounded for display only: every step uses all their digits."


def figure(value: float, beside: float = 0.0) -> str:
    """A number in a step, with enough digits to show differences the size of `beside`."""
    extra = math.log10(abs(value) / beside) if 0 < beside < abs(value) < math.inf else 0.0
    if abs(value) < 1e-12 * beside:  # What is left of a difference that should be 0.
        return "0"
    return number(value, min(DIGITS + int(extra), 15), separator="")


def share_text(share: float) -> str:
    """Three digits, and more where a share would otherwise read as exactly 1."""
    nines = math.ceil(-math.log10(1 - share)) if 0.99 < share < 1 else 0
    return number(share, max(3, nines + 1), separator="")


def numbered(steps: Sequence[Sequence[str | Grid]]) -> Verbatim:
    """Each step is a heading, then lines and tables that are set in beneath it."""
    paragraphs = []
    for place, step in enumerate(steps, 1):
        parts = (render_grid(part) if isinstance(part, Grid) else printable(part) for part in step)
        paragraphs.append(f"{place}. " + "\n".join(parts).replace("\n", "\n   "))
    return Verbatim("\n\n".join([*paragraphs, UNROUNDED]))
