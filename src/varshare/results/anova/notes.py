"""What a reader must know of a design before quoting its figures."""

from collections.abc import Iterable, Mapping, Sequence

from varshare.errors import option
from varshare.notes import aside, serious
from varshare.present import words
from varshare.results.anova.parts import Effect

SIGNIFICANT = 0.05
# The two tests must differ by this factor, so that p-values either side of the line are spared.
FAR_APART = 2.0


def _which(names: Sequence[str]) -> str:
    """A sample of many names would be of no use, least of all in a paper."""
    return f" ({words.listing(names)})" * (len(names) <= words.MOST_NAMES)


def incomplete(names: Sequence[str], subjects: int, kept: bool, named: bool) -> str:
    one, which = len(names) == 1, _which(names) * named
    who = (
        f"{len(names):,} of the {subjects:,} subjects{which} "
        f"{'lacks' if one else 'lack'} some cells and {'was' if one else 'were'}"
    )
    if not kept:
        return serious(f"{who} left out, which biases the answer unless the gaps fell at random.")
    return (
        f"{who} kept. That assumes that a gap does not depend on the value that is missing, once "
        "the subject's other values are known."
    )


def absent(names: Sequence[str]) -> str:
    has, was = ("has", "was") if len(names) == 1 else ("have", "were")
    return (
        f"{words.count(len(names), 'subject')}{_which(names)} {has} a gap in every row, "
        f"and {was} left out."
    )


def changed_type(changed: bool, empty_cells: int) -> list[str]:
    if not changed:
        return []
    cause = "Some terms overlap exactly"
    if empty_cells:
        cause = f"The design has {words.count(empty_cells, 'empty cell')}"
    return [
        serious(
            f"{cause}, so Type III sums of squares are undefined. These are of Type II: each term "
            "is adjusted for those that do not contain it."
        )
    ]


def left_out(aliased: Sequence[str], pooled: Sequence[str]) -> list[str]:
    notes = []
    if aliased:
        have = "it has" if len(aliased) == 1 else "they have"
        notes.append(
            f"The design cannot tell {words.listing(aliased)} from the lower terms and any "
            f"covariates, which take whatever effect {have}."
        )
    if pooled:
        notes.append(
            serious(
                f"The cells have too few repeats to measure the noise, so {words.listing(pooled)} "
                "served as the error. If such an interaction is real, the other terms' shares and "
                "F are too low."
            )
        )
    return notes


def undefined(terms: Mapping[str, Effect], covariates: Mapping[str, Effect]) -> list[str]:
    notes = []
    if names := [name for name, each in terms.items() if each.df is None]:
        notes.append(
            serious(
                f"These are aliased: other terms can stand in for them wholly, so they have no "
                f"figures of their own: {words.listing(names)}. Leave out a factor that repeats "
                f"another, or choose the terms with {option('terms')}: a and a:b, for b within a."
            )
        )
    if names := [name for name, each in covariates.items() if each.df is None]:
        notes.append(
            "These covariates are constant, or follow from the other columns, so they have no "
            f"figures: {words.listing(names)}."
        )
    rows = (*terms.items(), *covariates.items())
    if names := [name for name, each in rows if each.df is not None and each.f is None]:
        notes.append(
            "No noise is left to compare these with, so they have no F, p-value or interval: "
            f"{words.listing(names)}."
        )
    return notes


def reduced(names: Sequence[str], parts: Mapping[str, Effect]) -> list[str]:
    if not (names := [name for name in names if parts[name].df is not None]):
        return []
    return [
        "These have fewer degrees of freedom than their levels suggest, and are tested only on the "
        f"contrasts that the design can tell from other terms: {words.listing(names)}."
    ]


def added(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [
        "A factor within subjects is crossed with every other term, which adds "
        f"{words.listing(names)}."
    ]


def unequal_variances(parts: Mapping[str, Effect], robust: Mapping[str, float]) -> list[str]:
    """Where a test that allows them comes to the other verdict."""
    changed = []
    for name, p in robust.items():
        if (classical := parts[name].p_value) is not None:
            low, high = sorted([classical, p])
            changed += [f"{name} ({words.p_value(p)})"] * (
                low < SIGNIFICANT < high > FAR_APART * low
            )
    if not changed:
        return []
    return [
        serious(
            "F takes every cell to be equally noisy. A test that does not, like the shares and "
            f"intervals here, comes to another verdict on {words.listing(changed)}."
        )
    ]


def above_interval(parts: Iterable[Effect]) -> list[str]:
    pairs = ((each.partial_eta_squared, each.partial_eta_squared_interval) for each in parts)
    if not any(plain and interval and plain > interval.high for plain, interval in pairs):
        return []
    return [
        aside(
            "An interval is for the population. η² counts chance as explained, so with many levels "
            "it can lie above its interval."
        )
    ]


def measurements(levels: Mapping[str, int]) -> list[str]:
    return [
        f"{name} has {count:,} different numbers, and each was taken as a level. If it is a "
        f"measurement, pass it in {option('given')}."
        for name, count in levels.items()
    ]


def averaged(most_rows: int) -> list[str]:
    if most_rows == 1:
        return []
    return [
        aside(
            f"A subject has up to {most_rows:,} rows in a cell. F, η² and ω² are of those rows' "
            "means, as is usual. The shares are of the variance of single rows, with every subject "
            "and cell counting equally."
        )
    ]
