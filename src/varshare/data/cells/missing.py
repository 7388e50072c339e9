"""The ways of writing that a value is missing."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varshare.data.source import Reading, as_list

# Matched exactly, since Na is sodium and Nan is a name.
IN_ANY_COLUMN = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
# Some people write these for zero, so they earn a note.
PERHAPS_ZERO = frozenset({"-", "--", "---", "–", "—", "none", "nil"})
# These could be labels, but not numbers or dates. Matched in any case.
AMONG_NUMBERS = (
    {spelling.lower() for spelling in IN_ANY_COLUMN}
    | PERHAPS_ZERO
    | {".", "..", "...", "…", "?", "n.a.", "n.a", "-nan", "nat", "missing", "(blank)", "(null)"}
    | {"#na", "#nv", "#wert!", "#zahl!", "#bezug!", "#n/d", "#valeur!", "#¡div/0!", "#error!"}
)


def missing_codes(reading: Reading) -> list[float]:
    """The numbers among the user's missing values, whether given as -999 or as '-999'."""
    codes = []
    for given in as_list(reading.get("missing")):
        with suppress(TypeError, ValueError, OverflowError):
            codes.append(float(given))
    return codes


def without_codes(values: NDArray[Any], codes: list[float]) -> NDArray[Any]:
    if not codes:
        return values
    with np.errstate(over="ignore"):  # A float32 column holds -99.9 to its own precision.
        coded = np.isin(values, np.array(codes, values.dtype if values.dtype.kind == "f" else None))
    return np.where(coded, np.nan, values) if coded.any() else values


def given_spellings(reading: Reading) -> set[str]:
    """The user's missing values as text."""
    spellings = {str(given).strip() for given in as_list(reading.get("missing"))}
    whole = (int(code) for code in missing_codes(reading) if code.is_integer())
    return spellings | {spelling for code in whole for spelling in (f"{code}", f"{code}.0")}


def kept_spellings(reading: Reading) -> set[str]:
    return {str(kept).strip() for kept in as_list(reading.get("keep"))}


def missing_numbers(reading: Reading) -> set[str]:
    """What stands for a missing number or date, in lower case."""
    kept = {spelling.lower() for spelling in kept_spellings(reading) if spelling}
    return (AMONG_NUMBERS - kept) | {spelling.lower() for spelling in given_spellings(reading)}
