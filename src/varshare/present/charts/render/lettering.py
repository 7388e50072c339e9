"""Users' text on a chart: never markup, in a font that has its letters, and cut to fit."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager

from varshare.present.charts.render.style import INK
from varshare.present.text import JOINT, printable, shortened

FONT = "DejaVu Sans"  # It comes with Matplotlib.
# These come with Matplotlib too, but hold placeholders or TeX's own symbols in a letter's place.
FALSE_FONTS = ("Last Resort", "LastResort", ".LastResort", "cm", "STIXNonUnicode")
MOST_CHARACTERS = 1000
# Fitting letters to pixels makes text a little wider than its outlines.
HINTING = 1.04


class Glyph(NamedTuple):
    family: str
    width: float
    """As a multiple of the font's size."""


@cache
def _fonts() -> list[font_manager.FontEntry]:
    """The regular face of each installed family, with ours first."""
    entries = sorted(
        (
            entry
            for entry in font_manager.fontManager.ttflist
            if not entry.name.startswith(FALSE_FONTS)
        ),
        key=lambda entry: (entry.name != FONT, entry.style != "normal", entry.weight != 400),
    )
    regular: dict[str, font_manager.FontEntry] = {}
    for entry in entries:
        regular.setdefault(entry.name, entry)
    return list(regular.values())


@lru_cache(maxsize=4096)
def _glyph(character: str) -> Glyph | None:
    """From the first font that has the character."""
    for entry in _fonts():
        try:
            font = font_manager.get_font(entry.fname)
            if font.get_char_index(ord(character)):
                font.set_size(1, 72)
                return Glyph(entry.name, font.load_char(ord(character)).linearHoriAdvance / 65536)
        except (OSError, RuntimeError):  # Matplotlib's list of fonts can outlive a font.
            continue
    return None


def drawable(text: str) -> str:
    """One line, in which a character that no font has is spelled as its code."""
    line = shortened(printable(text), MOST_CHARACTERS)
    return "".join(c if _glyph(c) else ascii(c)[1:-1] for c in line)


def width(text: str, size: float) -> float:
    """Of the longest line, in points."""
    lines = text.split("\n")
    return HINTING * size * max(sum(g.width for g in map(_glyph, line) if g) for line in lines)


def fitted(text: str, size: float, room: float, lines: int = 1) -> str:
    """Wrapped to `room` points. What needs more than `lines` lines loses its middle."""
    whole = drawable(text)
    kept = len(whole)
    while len(wrapped := _wrapped(shortened(whole, kept), size, room)) > lines and kept > 1:
        kept = min(kept - 1, kept * (lines + 1) // len(wrapped))
    return "\n".join(wrapped)


def _wrapped(text: str, size: float, room: float) -> list[str]:
    lines, ends = [], np.cumsum([0, *(width(character, size) for character in text)])
    start, joints = 0, [joint.start() for joint in JOINT.finditer(text)]
    while ends[-1] - ends[start] > room:
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] + room, "right")) - 1)
        # Break before a closing remark in brackets, or else at a space, or else within a name.
        remark = text.rfind(" (", start, stop + 2)
        fits = remark > start and text.endswith(")") and ends[-1] - ends[remark] <= room
        after = remark if fits else text.rfind(" ", start, stop + 1)
        if after <= start:
            after = max(
                (at for at in joints if (3 * start + stop) // 4 < at <= stop), default=start
            )
        stop = after if after > start else stop
        lines.append(text[start:stop])
        start = stop + text.startswith(" ", stop)
    return [*lines, text[start:]]


def plain(text: str, size: float, colour: str = INK) -> dict[str, Any]:
    """The properties under which `text` is drawn as it is written."""
    families = dict.fromkeys([FONT, *(g.family for g in map(_glyph, text) if g)])
    return {
        "fontfamily": list(families),
        "fontsize": size,
        "fontweight": "normal",
        "color": colour,
        "parse_math": False,
        "usetex": False,
    }
