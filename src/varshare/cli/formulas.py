"""A formula on the command line: after the files, or with --formula."""

import glob
from collections.abc import Sequence
from typing import Any

from typer import Context

from varshare.errors import FORMULA_CALLS, VarshareError


def _is_formula(word: str) -> bool:
    """A path can have a ~ too: for a home folder, a backup or a short name on Windows."""
    left, _, right = word.partition("~")
    if not left.strip() or not right.strip() or word.endswith((".csv", ".parquet", ".xlsx")):
        return False
    return not glob.glob(glob.escape(word)) and not glob.glob(word)  # noqa: PTH207


def checked_files(context: Context, files: list[str] | None) -> list[str] | None:
    """Runs before a missing -y is complained of."""
    if all(option.name != "formula" for option in context.command.params):
        for word in filter(_is_formula, files or ()):
            raise VarshareError(
                f"{word!r} is no file, and {context.info_name} takes no formula: only "
                f"{FORMULA_CALLS} do. Name the columns with options, such as -y and -x."
            )
    return files


def take_formula(given: dict[str, Any]) -> str | None:
    """Takes it out of a command's arguments."""
    words: Sequence[str] = given["files"] or ()
    found = list(filter(_is_formula, words))
    given["files"] = [word for word in words if word not in found]
    if (flagged := given.pop("formula")) is not None:
        found.append(flagged)
    if len(found) > 1:
        raise VarshareError(f"There are two formulas, {found[0]!r} and {found[1]!r}. Pass one.")
    if "~" in words or (found and "~" not in found[0]):
        raise VarshareError("Put the whole formula in quotes, with its ~: 'y ~ a + b'.")
    if found and given["files"] and (given["y"] or given["x"]):
        raise VarshareError("A formula stands in place of -y and -x. Leave those out.")
    return found[0] if found else None


def require_columns(given: dict[str, Any], needed: Sequence[str]) -> None:
    """Where no formula was passed, unless -y holds one."""
    for name in needed:
        if not given[name] and "~" not in (given["y"] or ""):
            raise VarshareError(
                f"-{name} is missing. Name the columns with -y and -x, or add a formula in quotes: "
                "'y ~ a + b'."
            )
