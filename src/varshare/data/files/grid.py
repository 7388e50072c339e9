"""What text files and sheets share: rows of cells, of which some are not data."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from varshare.arrays import Mask
from varshare.data import arrow
from varshare.data.cells.text import trimmed
from varshare.data.files.header import count_headings
from varshare.data.files.locate import File
from varshare.data.files.reader import Job, Reader, Request, Run


class GridReader(Reader):
    has_types = False

    def __init__(
        self, file: File, request: Request, names: Sequence[str], below: Sequence[Sequence[str]]
    ) -> None:
        super().__init__(file)
        self.used, self.names = request.pick(file, names), names
        self.headings = count_headings(names, below)

    @abstractmethod
    def parses(self) -> Iterator[Job]:
        """As `jobs`, for runs that have a grid and no columns yet."""

    def jobs(self, positions: Sequence[int]) -> Iterator[Job]:
        for index, parse in enumerate(self.parses()):
            yield partial(self._read, parse, positions, 0 if index else self.headings)

    def _read(self, parse: Job, positions: Sequence[int], headings: int) -> Run:
        if (run := parse()).fault or (grid := run.grid) is None:
            return run
        run = run._replace(columns=grid.columns(records := run.kept_records(), positions))
        if (blank := _blank_rows(run.columns)).any():
            blank[blank] = _blank_rows(grid.columns(records[blank], range(len(self.names))))
            run = run.without(blank)
        return run.without(run.kept_records() < headings, "as a heading: {}") if headings else run


def _blank_rows(columns: Sequence[Any]) -> Mask:
    if arrow.is_text(columns[0].type):
        blank = arrow.edge_bytes(columns[0], last=True) <= ord(" ")
    else:
        blank = np.isnan(arrow.numbers(columns[0]))
    for column in columns:
        if not blank.any():
            break
        cells = trimmed(arrow.as_text(column.filter(arrow.from_mask(blank))))
        blank[blank] = ~(arrow.numbers(pc.binary_length(cells)) > 0)
    return blank
