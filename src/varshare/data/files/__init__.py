"""Files as a source."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.csv
import pyarrow.parquet

from varshare.data.memory import MemorySource
from varshare.data.source import Reading, Role, Source, as_list
from varshare.errors import VarshareError


def open_files(given: Any, roles: Mapping[str, Role], reading: Reading) -> Source:
    path = Path(as_list(given)[0])
    if not path.is_file():
        raise VarshareError(f"There is no file {str(path)!r}. Check the path.")
    if path.suffix == ".parquet":
        table = pyarrow.parquet.read_table(path)
    else:
        options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
        table = pyarrow.csv.read_csv(path, convert_options=options)
    source = MemorySource(table, roles, reading)
    source.paths = [path]
    return source
