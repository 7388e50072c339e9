"""The call behind a result, and how to tell someone else to repeat it."""

import inspect
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import varshare
from varshare.data.sealed import SealedTable
from varshare.data.table import Table
from varshare.present import words

PYTHON_ONLY_CALLS, PYTHON_ONLY_OPTIONS = {"cross_validate"}, {"multioutput"}
# A longer value is no longer something to read or retype, so a variable stands in for it.
MOST_CHARACTERS = 20_000
OMITTED = "\0"
"""Among a call's arguments, it marks a role of the table that the user did not pass."""
DESIGN_SENTENCES = {
    "weights": "Rows were weighted by {}.",
    "counts": "Each row was repeated as often as {} says.",
    "cluster": "Rows with the same {} were treated as a cluster.",
    "strata": "Sampling was within strata of {}.",
    "time": "The rows were a series, ordered by {}.",
}
DESIGN_PHRASES = {
    "weights": "weighted by {}",
    "cluster": "clustered by {}",
    "strata": "stratified by {}",
    "time": "ordered by {}",
}


@dataclass(frozen=True)
class Origin:
    """The call behind a result: enough to read its rows again, or to tell someone how to."""

    call: str
    arguments: Mapping[str, Any]
    """The options beyond the table's own columns, by their Python names."""
    table: SealedTable | None = None

    def __deepcopy__(self, memo: Any) -> "Origin":
        return self

    def __getstate__(self) -> dict[str, Any]:
        # An argument can be an array, or a model that has seen the rows.
        arguments = {name: _literal(name, value) for name, value in self.arguments.items()}
        return vars(self) | {"arguments": arguments}


class _Variable(str):
    """Stands for something that cannot be written out: an array, a frame or a function."""

    def __repr__(self) -> str:
        return str(self)


def design_sentences(origin: Origin) -> list[str]:
    return _of_design(origin, DESIGN_SENTENCES)


def design_phrases(origin: Origin) -> list[str]:
    return _of_design(origin, DESIGN_PHRASES)


def _of_design(origin: Origin, wordings: Mapping[str, str]) -> list[str]:
    return [
        wording.format(words.listing(names))
        for role, wording in wordings.items()
        if origin.table is not None and (names := origin.table.names(role))
    ]


def reproduction(origin: Origin, confidence_level: float | None) -> str:
    """A shell command where files were read, and otherwise a Python call."""
    arguments = _arguments(origin, confidence_level)
    files = _files(origin.table)
    in_shell = (
        files
        and origin.call not in PYTHON_ONLY_CALLS
        and PYTHON_ONLY_OPTIONS.isdisjoint(arguments)
        and all(map(_fits_a_flag, arguments.values()))
    )
    if in_shell:
        flags = (flag for name, value in arguments.items() for flag in _flags(name, value))
        return " ".join(["varshare", origin.call, *map(_shell_path, files), *flags])
    written = [f"{name}={value!r}" for name, value in arguments.items()]
    if files:
        written.insert(0, repr(files[0] if len(files) == 1 else files))
    elif origin.table is not None and origin.table.named:
        written.insert(0, "data")
    call = f"vs.{origin.call}({', '.join(written)})"
    if origin.call == "Scorer":
        call = f"scorer = {call}\nfor y, prediction in batches:\n"
        call += "    scorer.update(y, prediction)\nscorer.result()"
    return f"import varshare as vs\n\n{call}"


def _arguments(origin: Origin, confidence_level: float | None) -> dict[str, Any]:
    """What was passed, in the call's own order, leaving out what it would assume anyway."""
    parameters = inspect.signature(getattr(varshare, origin.call)).parameters
    table, passed = origin.table, dict[str, Any]()
    if table is not None:
        passed = {
            field.role: table.named.get(field.role, _Variable(field.role))
            for field in table.fields
            if field.role in parameters
        }
    passed |= {name: value for name, value in origin.arguments.items() if value is not None}
    passed |= {} if table is None else table.stated
    passed = {n: v for n, v in passed.items() if not (isinstance(v, str) and v == OMITTED)}
    passed["confidence_level"] = confidence_level
    arguments = {
        name: value
        for name, parameter in parameters.items()
        if name in passed and (value := _literal(name, passed[name])) != parameter.default
    }
    reading: Mapping[str, Any] = {} if table is None else table.reading
    # Where the work ran changes no answer, and is nobody else's business.
    stated = (name for name, value in reading.items() if value is not None and name != "scheduler")
    return arguments | {name: _literal(name, reading[name]) for name in stated}


def _literal(name: str, value: Any) -> Any:
    """Plain Python, or else a variable. An object's own repr could hold data or folders."""
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.size <= 100):
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        value = [_literal(name, item) for item in value]
        plain = not any(isinstance(item, _Variable) for item in value)
    elif isinstance(value, Mapping):
        value = {_literal(name, key): _literal(name, item) for key, item in value.items()}
        plain = not any(isinstance(item, _Variable) for item in (*value, *value.values()))
    else:
        plain = value is None or isinstance(value, str | int | float)
    return value if plain and len(repr(value)) <= MOST_CHARACTERS else _Variable(name)


def _files(table: Table | None) -> list[str]:
    """As they were typed. A shell spells out ~ before we see it, so that is undone."""
    typed = getattr(table.source, "typed", ()) if table is not None else ()
    home = str(Path("~").expanduser()) + os.sep
    return [f"~/{name.removeprefix(home)}" if name.startswith(home) else name for name in typed]


def _shell_path(name: str) -> str:
    return "~/" + shlex.quote(name[2:]) if name.startswith("~/") else shlex.quote(name)


def _fits_a_flag(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, _Variable | dict | list) for item in items)


def _flags(name: str, value: Any) -> list[str]:
    word = name.replace("_", "-")
    if value is None:
        return ["--no-interval"]
    if name == "time" and value is False:
        return ["--independent"]
    if isinstance(value, bool):
        return [f"--{word}" if value else f"--no-{word}"]
    flag = f"-{word}" if word in ("x", "y") else f"--{word}"
    values = value if isinstance(value, list) else [value]
    return [f"{flag} {shlex.quote(str(item))}" for item in values]
