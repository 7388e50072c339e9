"""Files as a source.

locate     what was typed -> files, each with its format
reader     one file -> runs of Arrow arrays (delimited, excel, columnar, json_lines, statistical)
pieces     all the files -> one stream of runs, which can name their rows
source     pieces -> numbers and labels, as `data.columns` decides
"""

import os
from collections.abc import Mapping
from typing import Any

from varshare.data.files.reader import Request
from varshare.data.files.source import FileSource
from varshare.data.source import Reading, Role, as_list
from varshare.errors import VarshareError


def open_files(given: Any, roles: Mapping[str, Role], reading: Reading) -> FileSource:
    """Paths, folders and patterns as one table; '-' is standard input."""
    paths = as_list(given)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise VarshareError("The data mixes paths with other things. Pass paths alone.")
    return FileSource([os.fsdecode(path) for path in paths], Request.of(roles, reading))
