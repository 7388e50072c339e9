import numpy as np
import pytest

from varshare import Interval
from varshare.present import text as terminal
from varshare.present import words
from varshare.present.answer import Grid


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0.624, "62%"),
        (0.036, "3.6%"),
        (0.0004, "0.04%"),
        (0.9996, "99.96%"),
        (1 - 1e-15, "100%"),
        (-0.0, "0%"),
        (-24.2, "-2,420%"),
        (None, "undefined"),
        (float("nan"), "undefined"),
    ],
)
def test_percent_never_rounds_to_all_or_nothing(share, text):
    assert words.percent(share) == text


def test_narrow_interval_keeps_its_ends_apart():
    assert words.percent_range(Interval(0.6201, 0.6209)) == "62.01% to 62.09%"


def test_a_share_never_reads_as_outside_its_interval():
    rng = np.random.default_rng(0)
    for centre, spread in zip(rng.random(3000), 10 ** rng.uniform(-5, 0, 3000), strict=True):
        low, share, high = np.sort(centre + spread * rng.normal(size=3)).clip(0, 1)
        figure, limits = words.share_cells(share, Interval(low, high))
        shown = [float(text.removesuffix("%")) for text in (figure, *limits.split(" to "))]
        assert shown[1] <= shown[0] <= shown[2]


def test_a_table_leaves_out_unheaded_columns_and_fills_short_rows():
    grid = Grid(["name", None, "p"], [["a", "x", "1"], ["more"]])
    assert terminal.render_grid(grid) == "name  p\na     1\nmore"


def test_long_listing_counts_the_rest():
    assert words.listing("ab") == "a and b"
    assert words.listing("abcdefg") == "a, b, c and 4 others"


def test_columns_line_up_under_wide_characters():
    assert terminal.aligned([["体重", "1"], ["mass", "22"]], [True, False]) == "体重   1\nmass  22"
