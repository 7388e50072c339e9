"""A paper's text as LaTeX, for any engine and font encoding."""

import re
import unicodedata
from collections.abc import Sequence

from varshare.present.paper.description import Symbol
from varshare.present.paper.setting import Run, SetTable

# More lines than this would run off the page in a float.
MOST_FLOATING_LINES = 35
# A column of words is wrapped once a cell is longer than this, into lines of about half as much.
LONGEST_UNWRAPPED = 36
_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK = f"{_LOWER} upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_MATHS = {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('MB', 'M')}"
    ): f"\\{name}"
    for name in _GREEK.split()
} | {
    **{each: each for each in "<>|"},
    **{low: f"_{digit}" for digit, low in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{high: f"^{digit}" for digit, high in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{"−": "-", "⁻": "^-", "×": r"\times", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq"},
    **{"≈": r"\approx", "∞": r"\infty", "√": r"\surd"},
}
_SPELLINGS = str.maketrans(
    {character: f"${maths}$" for character, maths in _MATHS.items()}
    | {each: "\\" + each for each in "{}$&#%_"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {'"': r"\texttt{\char34}", "`": r"\textasciigrave{}", "—": "---"}
)
# TeX would join these pairs into a dash or a quotation mark.
_WITHIN_LIGATURE = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)")


def render(paragraph: Run, tables: Sequence[SetTable]) -> str:
    packages = "booktabs" + ",longtable" * any(map(_is_long, tables))
    blocks = [_text(paragraph), *map(_table, tables)]
    return f"% Needs \\usepackage{{{packages}}}\n" + "\n\n".join(blocks)


def _is_long(table: SetTable) -> bool:
    lengths = [max(map(_length, row)) for row in table.rows]
    wrapped = sum(each * 2 // LONGEST_UNWRAPPED for each in lengths)
    return len(lengths) + wrapped * (max(lengths) > LONGEST_UNWRAPPED) > MOST_FLOATING_LINES


def _length(cell: Run) -> int:
    return sum(len(piece) for piece in cell if isinstance(piece, str))


def _table(table: SetTable) -> str:
    columns = "@{}" + "".join(_column(table, j) for j in range(len(table.header))) + "@{}"
    header, *rows = map(_row, (table.header, *table.rows))
    caption, head = rf"\caption{{{_text(table.title)}}}", [r"\toprule", header, r"\midrule"]
    note = [rf"\par\smallskip\raggedright\textit{{Note.}} {_text(table.note)}\par"]
    note *= bool(table.note)
    size = r"\small\setlength{\tabcolsep}{4pt}"
    if _is_long(table):
        lines = [rf"\begingroup{size}", rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\"]
        lines += [*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{longtable}", *note, r"\endgroup"])
    lines = [r"\begin{table}[htbp]", caption, rf"\smallskip\centering{size}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", *head, *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, *note, r"\end{table}"])


def _column(table: SetTable, j: int) -> str:
    if not table.worded[j]:
        return "r"
    longest = max(_length(row[j]) for row in table.rows)
    return "l" if longest <= LONGEST_UNWRAPPED else r"p{0.25\linewidth}"


def _row(cells: Sequence[Run]) -> str:
    line = " & ".join(map(_text, cells))
    # The line break before it would take a bracket or a star for its own argument.
    return "{}" * line.lstrip().startswith(("[", "*")) + line + r" \\"


def _text(run: Run) -> str:
    text = "".join(_symbol(each) if isinstance(each, Symbol) else _escaped(each) for each in run)
    return re.sub(r"(?<!\\)\$\$", "{}", text)  # Neighbouring formulas become one.


def _symbol(symbol: Symbol) -> str:
    letters = _MATHS.get(symbol.letters, symbol.letters)
    if symbol.is_italic and len(letters) > 1:
        letters = rf"\mathit{{{letters}}}"
    power = f"^{{{symbol.power.replace('−', '-')}}}" * bool(symbol.power)
    subscript = rf"_{{\mathrm{{{symbol.subscript}}}}}" * bool(symbol.subscript)
    return f"${letters}{power}{subscript}$"


def _escaped(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)
    return "{}".join(piece.translate(_SPELLINGS) for piece in _WITHIN_LIGATURE.split(composed))
