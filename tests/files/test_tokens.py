"""Cells are cut as Python's csv module cuts them, and decimals are read as `float` reads them."""

import csv
import io
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from varshare.data.cells.decimals import short_decimals
from varshare.data.files.tokens import Tokens

SIGNS = st.sampled_from(["a", "é", " ", ",", ",", '"', '""', "\n", "\r", "\r\n", "b" * 31])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(SIGNS, max_size=60).map("".join))
def test_cells_are_those_of_pythons_reader(text):
    tokens = Tokens.of((text := text + "\n").encode(), ",")
    widths = enumerate(np.diff(tokens.firsts))
    found = [[c[0].as_py() for c in tokens.columns(np.array([at]), range(n))] for at, n in widths]
    expected = [row or [""] for row in csv.reader(io.StringIO(text, newline=""))]
    assert found == expected[: len(found)]
    # Only a quote that stays open, or a stray one, leaves rows over.
    assert len(found) >= len(expected) - 1 or tokens.has_stray_quote
    assert len(found) == len(expected) or '"' in text


def test_text_of_nothing_but_separators_has_room():
    assert np.diff(Tokens.of(b",\n" * 5000, ",").firsts).tolist() == [2] * 5000


def test_decimals_are_the_nearest_floats():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-3, 12, 20_000)).tolist()
    usual = [
        f"{v:.{digits}f}" for v, digits in zip(values, rng.integers(7, size=20_000), strict=True)
    ]
    usual += [repr(v) for v in values if 1e-3 < abs(v) < 1e6]
    assert short_decimals(pa.array(usual), ".").tolist() == list(map(float, usual))
    middles = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values]
    hard = [f"{Decimal(f'{m:.17e}'):f}" for m in middles] + [f"{2**53 + k}" for k in range(9)]
    hard += [f"{2**52 + k}.5" for k in range(9)]
    found, exact = short_decimals(pa.array(hard), "."), np.array(list(map(float, hard)))
    assert (found == exact).mean() > 0.99
    assert ((found == exact) | np.isnan(found)).all()


def test_all_but_a_plain_decimal_is_left_to_others():
    cells = [
        "",
        "-",
        ".",
        "1.",
        "1.2.3",
        "1,5",
        "1e5",
        " 1",
        "1 ",
        "--1",
        "1.-2",
        "1.5é",
        None,
    ]
    cells += ["9" * 19, "1." + "9" * 19, "0." + "0" * 22 + "1", "0.12345678x12345678", "1:5", "1./"]
    assert np.isnan(short_decimals(pa.array(cells), ".")).all()
    assert str(short_decimals(pa.array(["-0", "007", ",5"]), ",").tolist()) == "[-0.0, 7.0, 0.5]"


def test_any_jumble_is_read_as_python_reads_it_or_is_left():
    rng = np.random.default_rng(0)
    signs = list("0123456789" * 6 + "...--e /:é")
    cells = ["".join(rng.choice(signs, size)) for size in rng.integers(27, size=5_000)]
    for cell, found in zip(cells, short_decimals(pa.array(cells), "."), strict=True):
        is_plain = re.fullmatch(r"-?\d*\.?\d+", cell)
        assert np.isnan(found) or (is_plain and found == float(cell))
        assert not (is_plain and len(cell) < 16 and np.isnan(found))
