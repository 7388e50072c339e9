"""Symbols and figures as the APA's Publication Manual (7th edition) writes them."""

import math
from collections.abc import Iterable, Sequence

from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.paper.description import Bounded, Phrase, Statistic, Symbol

B, DF, F, P, Q, R, SE, T = map(Symbol, ("b", "df", "F", "p", "q", "r", "SE", "t"))
N, GROUP_N = Symbol("N"), Symbol("n")
R_SQUARED, ETA_SQUARED, OMEGA_SQUARED = (Symbol(letter, "2") for letter in "Rηω")
PARTIAL_ETA_SQUARED, GENERALIZED_ETA_SQUARED = Symbol("η", "2", "p"), Symbol("η", "2", "G")
ADJUSTED_R_SQUARED = ("adjusted ", R_SQUARED)
CONDITIONAL_R_SQUARED = ("conditional ", R_SQUARED)
NONPARAMETRIC_R_SQUARED = ("nonparametric ", R_SQUARED)
CORRECTED_ETA_SQUARED = ("bias-corrected ", ETA_SQUARED)
R_SQUARED_CHANGE = (Symbol("Δ"), R_SQUARED)
UNDEFINED = "—"
MOST_NAMES = 10
NUMERALS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# Outside these, a figure is written with a power of ten.
SMALLEST_IN_FULL, LARGEST_IN_FULL = 1e-4, 1e12


def fixed(value: float, decimals: int) -> str:
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def bounded(value: float | None, decimals: int) -> str:
    if value is None or not math.isfinite(value):
        return UNDEFINED
    text = fixed(value, decimals)
    return text.replace("0.", ".", 1) if text.lstrip("−").startswith("0.") else text


def number(value: float | None) -> Phrase:
    """Two decimals, and more where that would leave fewer than two significant digits."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value and not SMALLEST_IN_FULL <= abs(value) < LARGEST_IN_FULL:
        digits, power = f"{value:.2e}".split("e")
        return f"{fixed(float(digits), 2)} × ", Symbol("10", str(int(power)).replace("-", "−"))
    return fixed(value, max(2, 1 - math.floor(math.log10(abs(value) or 1))))


def limits(interval: Interval | None) -> "Phrase | None":
    """Of a figure that can pass 1, such as a slope."""
    return interval and ("[", number(interval.low), ", ", number(interval.high), "]")


def p_value(p: float | None) -> str:
    if p is not None and p < 0.001:
        return "< .001"
    return "> .999" if p is not None and p > 0.999 else bounded(p, 3)


def degrees(*each: float) -> str:
    """Of freedom, which take no thousands separator."""
    return ", ".join(f"{one:.2f}".removesuffix(".00") for one in each)


def count(amount: int, noun: str) -> str:
    """'two rows', '12 rows'. Under 10, a number is a word."""
    figure, _, counted = words.count(amount, noun).partition(" ")
    return f"{NUMERALS[amount] if amount < len(NUMERALS) else figure} {counted}"


def share(symbol: Phrase, value: float | None, interval: Interval | None = None) -> Statistic:
    return Statistic(symbol, Bounded(value), interval)


def size(n: int) -> Statistic:
    return Statistic(N, f"{n:,}")


def f_test(f: float | None, df1: float, df2: float, p: float | None) -> list[Statistic]:
    """Nothing, where the test is undefined."""
    if f is None or p is None or not math.isfinite(f):
        return []
    return [Statistic(F, fixed(f, 2), degrees=degrees(df1, df2)), Statistic(P, p_value(p))]


def joined(phrases: Iterable[Phrase], separator: str = ", ") -> tuple[Phrase, ...]:
    return tuple(piece for each in phrases if each for piece in (separator, each))[1:]


def sentence(*clauses: Phrase) -> Phrase:
    """Words and statistics, with commas between them."""
    return *joined(clauses), "."


def listing(names: Sequence[str], noun: str = "predictors") -> str:
    """'a, b, and c', with the serial comma. Too many to name are counted."""
    if len(names) > MOST_NAMES:
        return f"a set of {len(names):,} {noun}"
    return " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])}, and {names[-1]}"


def explained(names: Sequence[str], share: float | None, whole: str) -> str:
    """'a and b explained 30% of the variance in y'. A name keeps its own capitals."""
    subject = listing(names) if len(names) <= MOST_NAMES else listing(names).capitalize()
    return f"{subject} explained {words.percent(share)} of {whole}"
