"""Rows that sum up the others."""

import numpy as np
import pytest

import varshare as vs
from varshare.errors import VarshareError

STUDENTS = "name,x,y\nAl,1,3\nBo,3,3\nCy,5,6\nDi,7,5\nEd,9,8\n"
Y = [3, 3, 6, 5, 8]


@pytest.mark.parametrize(
    "ending",
    [
        "Total,25,25",
        "TOTAL:,,25",
        ",25,25",
        "Yhteensä,25,25",
        ",Total,25",
        "Total,24,26",
        "Total (5 students),5,25",
        "Average,5,5",
        "Min,1,3\nMax,9,8\nMedian,5,5",
        ",,\nSum,25,25\nMean,5.0,5.0\nSD,3.16,2.12",
        "Total,$25.00,$25.00\nSource: the school",
    ],
)
def test_summary_row_is_left_out_with_a_note(save, ending):
    result = vs.fit(save(STUDENTS + ending), "y", "x")
    assert (result.share, result.n) == (pytest.approx(0.8), 5)
    assert any("total or average: row" in note for note in result.notes)


@pytest.mark.parametrize("below", ["Al", "Cy"])
def test_total_above_or_among_the_rows_is_left_out(read, save, below):
    assert read(save(STUDENTS.replace(below, f"Total,25,25\n{below}")), y="number").values["y"] == Y


def test_subtotals_are_left_out(read, save):
    content = "g,y\na,1\na,2\na Total,3\nb,4\nb,6\nb Total,10\nGrand Total,13\n"
    assert read(save(content), y="number", g="group").values["y"] == [1, 2, 4, 6]


@pytest.mark.parametrize(
    "content",
    [
        STUDENTS + "Total Recall,11,9",
        STUDENTS + "Max,11,8",
        STUDENTS + "Flo,11,25",
        STUDENTS + "Average,20,1",
        STUDENTS.replace("Bo", "Average") + "Average,5,5",
        STUDENTS.replace("Bo", "Total") + "Total,2,7",
        "name,x,y\nHDL,1,2\nTotal cholesterol,1,5\nHDL,2,1\nTotal cholesterol,2,6",
        "name,x,y\na,1,1\nb,2,2\nc,3,3",
    ],
)
def test_ordinary_last_row_stays(read, save, content):
    found = read(save(content), x="number", y="number")
    assert (len(found.values["y"]), found.notes) == (content.count("\n"), "")


@pytest.mark.parametrize("ending", ["", "Total,25,25", "Total,24,26"])
def test_last_pupil_called_max_stays(read, save, ending):
    assert read(save(STUDENTS.replace("Ed", "Max") + ending), y="number").values["y"] == Y


def test_total_can_be_kept(read, save):
    assert read(save(STUDENTS + "Total,25,25"), y="number", keep="total").values["y"] == [*Y, 25]


@pytest.mark.parametrize("ending", ["Total,{sum}", "Everyone,{sum}", "Mean,{mean:.2f}"])
def test_summary_of_a_streamed_file_is_left_out(read, save, small_blocks, ending):
    y = np.random.default_rng(0).integers(1, 50, 1000)
    rows = "".join(f"g{value % 3},{value}\n" for value in y)
    path = save("g,y\n" + rows + ending.format(sum=y.sum(), mean=y.mean()))
    found = read(path, y="number", g="group")
    assert found.values["y"] == y.tolist()
    assert "row 1,001 (line 1,002)" in found.notes


def test_subtotals_in_a_streamed_file_are_refused(read, save, small_blocks):
    with pytest.raises(VarshareError, match="subtotals"):
        read(save("g,y\n" + "a,1\na,2\nSubtotal,3\n" * 200), y="number", g="group")


def test_first_row_that_sums_the_rest_is_left_out_whatever_its_label(save):
    result = vs.fit(save(STUDENTS.replace("Al,", "Whole class,25,25\nAl,")), "y", "x")
    assert (result.share, result.n) == (pytest.approx(0.8), 5)
    assert any("total or average: row 1 " in note for note in result.notes)
    assert vs.fit(save(STUDENTS.replace("Al,", "Giant,30,40\nAl,")), "y", "x").n == 6
