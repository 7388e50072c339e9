"""Text labels get the same codes however they are stored, and whichever thread meets them."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import varshare as vs
from varshare.data.levels import Levels
from varshare.data.source import Role
from varshare.data.table import open_table

# Of every length, and differing in one byte at every place.
LABELS = [None, *{"a" * at + end + "a" * n for at in range(36) for n in range(36) for end in "a\0"}]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_each_label_has_one_code_of_its_own(kind):
    cells = [LABELS[at] for at in np.random.default_rng(0).integers(len(LABELS), size=120_000)]
    array, levels = pa.array(cells, kind), Levels()
    codes = [levels.coded(levels.known(array[at:][:40_000])).with_gaps() for at in (0, 40_000)]
    codes.append(levels.known(array[80_000:]).with_gaps())
    labels = [*levels.labels(), None]
    assert [labels[code] for code in np.concatenate(codes)] == cells


@pytest.mark.parametrize("store", [pl.Series, lambda cells: np.array(cells, object)])
def test_label_may_first_occur_in_a_late_batch(store):
    cells = ["North", "a label of some length", None] * 200_000 + ["South", "".join("North")]
    table = open_table({"g": store(cells)}, {"g": Role("g", "either", missing="keep")}, {})
    codes = table.sample(len(cells)).groups["g"][0].codes
    assert np.array([*table.labels("g"), None])[codes].tolist() == cells


def test_shared_strings_that_hold_numbers_are_numbers():
    cells = np.array(["1.5", "2.5", "NA", "4.0"] * 20_000, object)
    found = vs.fit(y=np.tile([3.0, 5.0, 0.0, 8.0], 20_000), x=cells, confidence_level=None)
    assert (found.n, found.share) == (60_000, pytest.approx(1))
