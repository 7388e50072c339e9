import pytest

from varshare import Interval
from varshare.present import text as terminal
from varshare.present import words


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


def test_long_listing_counts_the_rest():
    assert words.listing("ab") == "a and b"
    assert words.listing("abcdefg") == "a, b, c and 4 others"


def test_columns_line_up_under_wide_characters():
    assert terminal.aligned([["体重", "1"], ["mass", "22"]], [True, False]) == "体重   1\nmass  22"
