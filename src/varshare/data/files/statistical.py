"""SPSS, Stata and SAS files, through the `stats` extra."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from varshare.arrays import Codes, Mask
from varshare.data import arrow
from varshare.data.cells.missing import missing_codes, without_codes
from varshare.data.cells.stored import from_objects, spelled
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, Run, as_groups
from varshare.data.files.total_labels import flag_columns
from varshare.errors import VarshareError, option

STATA_START, STATA_END, XPORT_RECORD = b"<stata_dta>", b"</stata_dta>", 80


class StatisticalReader(Reader):
    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file)
        self.encoding = request.reading.get("encoding")
        _, about = self._load(metadataonly=True)
        _require_whole(file)
        self.names, types = about.column_names, about.readstat_variable_types
        self.used = request.pick(file, self.names)
        self._about, self._codes = about, missing_codes(request.reading)
        text = [at for at in self.checked if types[self.names[at]] == "string"]
        self._loaded = values = self._values([*self.positions, *text])
        rows = len(values[self.used[0].name])
        if about.number_rows not in (None, rows):
            raise file.damaged(f"it has {rows:,} of its {about.number_rows:,} rows")
        labels = about.variable_value_labels
        seen = {name: set(values[name].to_pylist()) - {None} for name in values.keys() & labels}
        # A scale with only its ends labelled, or an age with a label for 99, stays a number.
        self.used = as_groups(
            self.used, lambda c: c.name in seen and seen[c.name] <= labels[c.name].keys()
        )
        self.notes, columns = [], []
        for used in self.used:
            column, named = values[used.name], labels.get(used.name, {})
            by_label = used.role == "y" and request.reading.get("positive") in named.values()
            # Two codes with one label are still two groups.
            if (used.kind == "group" or by_label) and 0 < len({*named.values()}) == len(named):
                column = spelled([named.get(value, value) for value in column.to_pylist()])
            elif used.kind != "group" and named:
                self.notes += _labelled_outliers(used.name, seen[used.name], named)
            columns.append(column)
        self.rows, self.of_used = rows, columns

    def _values(self, positions: Sequence[int]) -> dict[str, Any]:
        data, _ = self._load(usecols=list({self.names[at] for at in positions}))
        about, codes = self._about, self._codes
        columns = {}
        for name, values in data.items():
            column = from_objects(values := np.array(values, object))
            column = spelled(values) if column is None else column
            of_day = self.file.form == "dta" or "TOD" in str(about.original_variable_types[name])
            if pa.types.is_time(column.type) and not of_day:  # It comes without its whole days.
                seconds = self._load(usecols=[name], disable_datetime_conversion=True)[0][name]
                column = arrow.from_times((1e6 * np.array(seconds, float)).round().astype("m8[us]"))
            elif arrow.is_number(column.type):
                numbers = arrow.numbers(column)
                if about.readstat_variable_types[name] == "float":  # -99.9 is not that double.
                    numbers = numbers.astype(np.float32)
                column = arrow.from_numbers(numbers, np.isnan(without_codes(numbers, codes)))
            columns[name] = column
        return columns

    def _load(self, **options: Any) -> Any:
        try:
            import pyreadstat
        except ImportError:
            raise VarshareError(
                f"Reading {self.file.name} needs the stats extra. In a clone of varshare, run "
                'pip install ".[stats]". Or save the data as CSV.'
            ) from None
        if self.encoding and self.file.form != "por":
            options["encoding"] = codecs.lookup(self.encoding).name.replace("iso8859", "iso-8859")
        read = getattr(pyreadstat, f"read_{self.file.form}")
        with self.file.reading(pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError):
            return read(str(self.file.path), output_format="dict", **options)

    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        if positions == self.positions:
            yield lambda: Run(self.of_used, self.rows, grid=self)
        else:
            yield lambda: Run(self.columns(np.arange(self.rows), positions), self.rows)

    def columns(self, records: Codes, positions: Sequence[int]) -> list[Any]:
        if lacking := [at for at in positions if self.names[at] not in self._loaded]:
            self._loaded |= self._values(lacking)
        return [arrow.take(self._loaded[self.names[at]], records) for at in positions]

    def flags(self, records: Codes, positions: Sequence[int], ignored: Codes) -> Mask:
        columns = [self._loaded.get(self.names[at], pa.nulls(self.rows)) for at in positions]
        return flag_columns(columns, ignored)[records]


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
