"""SPSS, Stata and SAS files, through the `stats` extra."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from varshare.data.cells.missing import missing_codes
from varshare.data.cells.stored import absent_objects, from_objects, spelled
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, Run
from varshare.errors import VarshareError, option

STATA_START, STATA_END, XPORT_RECORD = b"<stata_dta>", b"</stata_dta>", 80


class StatisticalReader(Reader):
    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, request)
        self.encoding, self.codes = request.reading.get("encoding"), missing_codes(request.reading)
        _, about = self._load(metadataonly=True)
        _require_whole(file)
        self.used = request.pick(file, about.column_names)
        data, _ = self._load(usecols=list({used.name for used in self.used}))
        values = {name: np.array(column, object) for name, column in data.items()}
        rows = len(values[self.used[0].name])
        if about.number_rows not in (None, rows):
            raise file.damaged(f"it has {rows:,} of its {about.number_rows:,} rows")
        for column in values.values():
            column[np.isin(column, self.codes) | absent_objects(column)] = None
        labels = about.variable_value_labels
        seen = {name: set(values[name].tolist()) - {None} for name in values.keys() & labels.keys()}
        # A scale with only its ends labelled, or an age with a label for 99, stays a number.
        self._declare_groups(lambda c: c.name in seen and seen[c.name] <= labels[c.name].keys())
        self.notes = [
            note
            for used in self.used
            if used.kind != "group" and used.name in seen
            for note in _labelled_outliers(used.name, seen[used.name], labels[used.name])
        ]
        columns = [
            _as_arrow(values[used.name], labels.get(used.name) if used.kind == "group" else None)
            for used in self.used
        ]
        self.run = Run(columns, rows, 1.0)

    def _load(self, **options: Any) -> Any:
        try:
            import pyreadstat
        except ImportError:
            raise VarshareError(
                f"Reading {self.file.name} needs the stats extra. In a clone of varshare, run "
                'pip install ".[stats]". Or save the data as CSV.'
            ) from None
        if self.encoding and self.file.form != "por":
            options["encoding"] = self.encoding
        read = getattr(pyreadstat, f"read_{self.file.form}")
        with self.file.reading(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
            return read(str(self.file.path), output_format="dict", **options)

    def jobs(self) -> Iterator[Job]:
        yield lambda: self.run


def _require_whole(file: File) -> None:
    """pyreadstat returns what it has of these two formats, however early they end."""
    with file.reading(), file.path.open("rb") as stream:
        start = stream.read(len(STATA_START))
        stream.seek(max(0, file.size - XPORT_RECORD))
        end = stream.read()
    cut_stata = start == STATA_START and STATA_END not in end
    if cut_stata or (file.form == "xport" and file.size % XPORT_RECORD):
        raise file.damaged("it ends too early")


def _labelled_outliers(name: str, seen: set[Any], labels: Mapping[Any, str]) -> Iterator[str]:
    """A labelled value apart from the rest, such as 9 for 'Refused' after 1 to 5."""
    ordered = sorted(value for value in seen if isinstance(value, int | float))
    for end, neighbour in ((0, 1), (-1, -2)) if len(ordered) > 2 else ():
        if (code := ordered[end]) in labels and abs(code - ordered[neighbour]) > 1:
            yield (
                f"In {name!r}, {code:g} stands for {labels[code]!r} but was read as a number. "
                f"If it means missing, pass {option('missing', f'{code:g}')}."
            )


def _as_arrow(values: Any, labels: Mapping[Any, str] | None) -> Any:
    # Two codes with one label are still two groups.
    if labels and len(set(labels.values())) == len(labels):
        return spelled(np.array([labels.get(value, value) for value in values], object))
    array = from_objects(values)
    return spelled(values) if array is None else array
