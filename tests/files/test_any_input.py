"""Whatever the cells or the bytes, the outcome is an answer or a refusal."""

import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from varshare.data.files.survey import survey
from varshare.errors import VarshareError

FRAGMENTS = [*"0123456789.,-+/: $%()eT\"'\n\0é−٣²", "NA", "inf", "Jan", "2024", "pm", "Total", "12"]
CELL = st.one_of(
    st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join),
    st.text(max_size=6),
    st.floats().map(str),
    st.datetimes().map(str),
    st.dates().map(lambda day: f"{day.day}/{day.month}/{day.year}"),
)
OBJECT = st.one_of(
    CELL,
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.decimals(),
    st.dates(),
    st.times(),
    st.timedeltas(),
    st.binary(max_size=3),
)
KIND = st.sampled_from(["number", "group", "either", "any"])
READING = st.fixed_dictionaries(
    {},
    optional={"missing": CELL, "keep": CELL, "decimal": st.sampled_from(".,"), "date_format": CELL},
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "data.csv"


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(errors="replace")


@settings(max_examples=300)
@given(st.lists(OBJECT, min_size=1, max_size=6), KIND, READING)
def test_any_objects_give_one_value_a_row_or_a_refusal(read, cells, kind, reading):
    with suppress(VarshareError):
        assert len(read({"x": cells}, x=kind, **reading).values["x"]) == len(cells)


@settings(max_examples=300)
@given(st.lists(CELL, min_size=1, max_size=8), KIND, READING, st.sampled_from(",;\t"))
def test_any_cells_lose_no_row_in_silence(read, path, cells, kind, reading, separator):
    path.write_bytes(as_csv([("id", "x"), *(("r", cell) for cell in cells)], separator))
    with suppress(VarshareError):
        found = read(path, x=kind, **reading)
        assert len(found.values["x"]) == len(cells) or "Left out" in found.notes


@settings(max_examples=200)
@given(
    st.one_of(
        st.binary(max_size=40),
        st.lists(CELL).map("\n".join).map(lambda t: t.encode(errors="replace")),
    )
)
def test_any_bytes_are_surveyed_or_refused(path, content):
    path.write_bytes(content)
    with suppress(VarshareError):
        rows, columns, _ = survey([str(path)], {})
        assert all(column.to_dict()["n_missing"] in (None, *range(rows + 1)) for column in columns)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=4),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", " {}% "]),
)
def test_formatted_amounts_are_read_back_exactly(read, path, cents, marks, dress):
    swap = str.maketrans(",.", marks)
    cells = [dress.format(f"{amount / 100:,.2f}".translate(swap)) for amount in cents]
    path.write_bytes(as_csv([("id", "x"), *(("r", cell) for cell in cells)]))
    assert read(path, x="either").values["x"] == [amount / 100 for amount in cents]
