from typing import NamedTuple

import pytest

from varshare.data.source import Role
from varshare.data.table import open_table


class Read(NamedTuple):
    values: dict
    """Each column as a list, with None where it is missing."""
    read_as: dict
    notes: str


def read_table(data, **columns):
    """`name="number"` asks for a column as a kind; the other keywords are reading options."""
    kinds = {n: k for n, k in columns.items() if k in ("number", "group", "either", "any")}
    reading = {name: value for name, value in columns.items() if name not in kinds}
    table = open_table(data, {n: Role(n, k, missing="keep") for n, k in kinds.items()}, reading)
    batch, values = table.collect(), {}
    for name in kinds:
        if name in batch.numbers:
            values[name] = [None if v != v else v for v in batch.column(name).tolist()]
        elif name in batch.groups:
            labels = table.labels(name)
            values[name] = [None if c < 0 else labels[c] for c in batch.groups[name][0].codes]
        else:
            values[name] = list(batch.objects[name][0])
    return Read(values, table.read_as(), " ".join(table.notes()))


@pytest.fixture(scope="session")
def read():
    return read_table


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes stream, as one of gigabytes does."""
    from varshare.data.files import columnar, delimited, json_lines, pieces, total_labels

    for name in ("SMALLEST_BLOCK", "LARGEST_BLOCK", "HEAD_BYTES"):
        monkeypatch.setattr(delimited, name, 512)
    monkeypatch.setattr(delimited, "BLOCK_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(total_labels, "BYTES_WORTH_A_KERNEL", 0)
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", 512)
    monkeypatch.setattr(columnar, "CELLS_PER_RUN", 1)
    monkeypatch.setattr(columnar, "MOST_CELLS_AT_ONCE", 1)
    monkeypatch.setattr(columnar, "ROWS_PER_PART", 1000)
    monkeypatch.setattr(pieces, "HELD_FILE_BYTES", -(1 << 40))
