"""An outcome with two labels, and `positive`."""

import json

import numpy as np
import pytest

import varshare as vs
from varshare.errors import VarshareError

X = [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("one", "zero"), [("Y", "N"), ("good", "bad"), ("+", "-"), ("mild", "none"), ("T", "F")]
)
def test_two_labels_are_one_and_zero(read, save, one, zero):
    cells = [zero, one, "NA", zero.upper()]
    for data in ({"y": cells}, save("y\n" + "\n".join(cells))):
        assert read(data, y="number")[:2] == ({"y": [0, 1, None, 0]}, {"y": f"number ({one} is 1)"})
        assert read(data, y="number", positive=zero).values["y"] == [1, 0, None, 1]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["bad", "good"], "bad"), ([1, 2], 1), ([1.0, 2.0], "1"), ([False, True], False)],
)
def test_positive_changes_the_sign_and_not_the_share(labels, positive):
    flags = np.array([0, 0, 1, 0, 1, 1])
    turned = vs.fit(y=np.array(labels)[flags], x=X, positive=positive)
    assert turned.share == pytest.approx(np.corrcoef(X, flags)[0, 1] ** 2)
    assert turned.predict(0.0) == pytest.approx(np.polyfit(X, 1 - flags, 1)[1])


def test_predictions_are_coded_as_the_outcome_is():
    y, told = list("aabbb"), list("abbbb")
    for positive in (None, "a", "b"):
        assert vs.score(y=y, prediction=told, positive=positive).share == pytest.approx(1 - 1 / 1.2)
    assert vs.score(y=y, prediction=[1, 1, 0, 0, 0], positive="a").share == 1


def test_second_label_may_come_late(read, save, small_blocks):
    path = save("y\n" + "well\n" * 900 + "ill\n")
    assert read(path, y="number").values["y"] == [1] * 900 + [0]
    with pytest.raises(VarshareError, match=r"'well' or 'ill', but row 1,801 .*'dead'"):
        read(save("y\n" + "well\nill\n" * 900 + "dead\n"), y="number")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vs.fit(y=list("aabbab"), x=X, positive="c"), "'c', but 'y' holds 'a', 'b'"),
        (lambda: vs.fit(y=X, x=X, positive=1), "more than two values"),
        (lambda: vs.fit(y=["3", "unknown"] * 3, x=X), "'unknown'.*--missing"),
        (lambda: vs.fit(y=list("aabbca"), x=X), "such as .a., .b., .c., but an outcome needs"),
        (lambda: vs.fit(y=X, x=X, weights=list("aabbab")), "numbers are needed"),
        (lambda: vs.icc({"p": list("abab"), "q": list("bccb")}, ["p", "q"]), "Only two labels"),
    ],
)
def test_what_is_not_one_pair_of_labels_is_refused(call, message):
    with pytest.raises(VarshareError, match=message):
        call()


def test_command_takes_positive(cli, penguins):
    run = cli("fit", penguins, "-y", "sex", "-x", "body_mass_g", "--positive", "female", "--json")
    assert json.loads(run.out)["columns"]["sex"] == "number (female is 1)"
