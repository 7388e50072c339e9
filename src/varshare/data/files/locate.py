"""From what the user typed to a list of files, each with its format."""

import atexit
import glob
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from varshare.errors import VarshareError

# A file's first bytes say more than its name, and standard input has no name.
SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0\0": "arrow",
    b"\xff\xff\xff\xff": "arrow stream",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*******LIB": "xport",
}
SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "text"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "arrow"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **{".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta"},
    **{".sas7bdat": "sas7bdat", ".xpt": "xport"},
}
COMPRESSIONS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": "zstd",
}
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# A folder's notes and settings have these names too, so they count only if nothing else does.
DOUBTFUL_SUFFIXES = (".txt", ".dat", ".json")


class File(NamedTuple):
    path: Path
    """Absolute, since a worker has another current folder."""
    as_typed: Path | None
    """None for the copy of a pipe."""
    name: str
    """For messages, with its quotes."""
    form: str
    compression: str | None
    size: int
    changed: int
    row_groups: range | None = None
    """The part of a Parquet file to read; all of it by default."""

    @contextmanager
    def reading(self, *errors: type[BaseException]) -> Iterator[None]:
        """Turn a library's complaint about the file into a refusal that names it."""
        try:
            yield
        except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException, *errors) as error:
            raise self.damaged(str(error)) from None

    def damaged(self, cause: str) -> VarshareError:
        cause = " ".join(cause.split())[:200].rstrip(".")
        return VarshareError(
            f"Cannot read {self.name}: {cause}. It may be damaged or cut short; save it again."
        )

    def require_unchanged(self) -> None:
        with self.reading():
            status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self.changed):
            raise VarshareError(f"{self.name} changed since it was opened. Run the call again.")


def find_files(typed: Sequence[str]) -> list[File]:
    files: dict[str, File] = {}
    for given in typed:
        try:
            for path, name in _paths(given):
                files.setdefault(os.path.realpath(path), _identify(path, name))
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise VarshareError(f"Cannot open {given!r}: {cause}. Check the path.") from None
    return list(files.values())


def _paths(given: str) -> list[tuple[Path, str]]:
    if given == "-":
        return [(_spool(sys.stdin.buffer), "standard input")]
    path = Path(os.path.expanduser(given))  # noqa: PTH111  Path's own raises on an unknown user.
    if given and path.exists():  # So copy[1].csv is itself, and not a pattern.
        if not (path.is_file() or path.is_dir()):
            with path.open("rb") as pipe:
                return [(_spool(pipe), repr(given))]
        found = [path]
    else:
        # Brackets alone make no pattern: a mistyped copy[1].csv must not find copy1.csv.
        patterns = [str(path).replace("[", "[[]"), str(path)] if {*"*?"} & {*given} else []
        matches = (glob.glob(pattern, recursive=True) for pattern in patterns)  # noqa: PTH207
        found = sorted(map(Path, next(filter(None, matches), [])))
        found = [path for path in found if not _is_clutter(path.name)]
    if not found:
        hint = "Download it first." if "://" in given else "Check the path."
        raise VarshareError(f"There is no file {given!r}. {hint}")
    paths = [inner for path in found for inner in (_inside(path) if path.is_dir() else [path])]
    return [(path, repr(str(path))) for path in paths]


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$", "_SUCCESS", "_metadata", "_common_metadata", "_temporary"))


def _inside(folder: Path) -> list[Path]:
    everything = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(map(_is_clutter, path.relative_to(folder).parts))
    ]
    if (folder / "_delta_log").is_dir():
        raise VarshareError(
            f"{str(folder)!r} is a Delta table, whose files include replaced rows. "
            "Load it as a dataframe, or export it to Parquet."
        )
    for suffixes in (SUFFIXES.keys() - DOUBTFUL_SUFFIXES, DOUBTFUL_SUFFIXES):
        if tables := [path for path in everything if _suffix(path) in suffixes]:
            return tables
    raise VarshareError(f"The folder {str(folder)!r} holds no data files. Name the files to read.")


def _suffix(path: Path) -> str:
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path
    return inner.suffix.lower()


def _spool(stream: IO[bytes]) -> Path:
    """A copy on disk, since a pipe can be read only once."""
    import shutil
    import tempfile

    with tempfile.NamedTemporaryFile(prefix="varshare-input-", delete=False) as copy:
        atexit.register(_remove, Path(copy.name), os.getpid())
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        path.unlink(missing_ok=True)


def _identify(path: Path, name: str) -> File:
    with path.open("rb") as stream:
        start, status = stream.read(32), os.fstat(stream.fileno())
    if not start:
        raise VarshareError(f"{name} is empty. Check that it was saved or downloaded in full.")
    compression = _by_start(COMPRESSIONS, start)
    form = _by_start(SIGNATURES, start) or SUFFIXES.get(_suffix(path))
    if form == "excel" and not _by_start(SIGNATURES, start) and not compression:
        form = "text"  # Many programs export text under an Excel name.
    if compression and form not in (None, "text", "json"):
        raise VarshareError(f"{name} is compressed, which suits only text files. Unpack it first.")
    form = form or ("json" if start.lstrip(b"\xef\xbb\xbf[ \r\n").startswith(b"{") else "text")
    as_typed = path if name == repr(str(path)) else None
    return File(
        path.absolute(), as_typed, name, form, compression, status.st_size, status.st_mtime_ns
    )


def _by_start(meanings: dict[bytes, str], start: bytes) -> Any:
    return next((meaning for mark, meaning in meanings.items() if start.startswith(mark)), None)
