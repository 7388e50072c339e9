"""What a formula's text stands for. The terms are those of R's `terms`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import varshare as vs
from varshare.calls.common.formula.algebra import read_formula

COLUMNS = ["y", "a", "b", "c", "partner.status", "body mass", ".id"]


def read(text, columns=COLUMNS):
    return read_formula(text, lambda expected: columns, [])


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("a*b*c", "a; b; c; a:b; a:c; b:c; a:b:c"),
        ("b:a + a", "a; b:a"),
        ("a/b/c", "a; a:b; a:b:c"),
        ("(a + b)/c", "a; b; a:b:c"),
        ("a + b %in% a", "a; a:b"),
        ("(a+b+c)^2 - a:b", "a; b; c; a:c; b:c"),
        ("(a + b)**2", "a; b; a:b"),
        ("a:(b + c)", "a:b; a:c"),
        ("a + a + a:a", "a"),
        ("a*b - a", "b; a:b"),
        (". - b - `body mass`", "a; c; partner.status; .id"),
        ("partner.status*`body mass`", "partner.status; body mass; partner.status:body mass"),
        ("log(`body mass`+1) + sqrt (.id)", "log(`body mass` + 1); sqrt(.id)"),
        ("I(a**2) + I(a^2) + a**2 + a^3", "I(a^2); I(a^3)"),
        ("np.log(A) + C(b)", "log(a); C(b)"),
    ],
)
def test_terms_follow_the_rules_of_r(right, terms):
    assert read(f"y ~ {right}").terms == terms.split("; ")


@pytest.mark.parametrize(
    ("right", "intercept"),
    [("a", True), ("a - 1", False), ("-1+a", False), ("0 + a", False), ("a - 1 + 1", True)],
)
def test_the_last_word_on_the_intercept_holds(right, intercept):
    assert read(f"y~{right}").intercept is intercept


def test_bars_and_error_terms_are_kept_apart():
    found = read("y ~ a + (0 + a || b/c) + Error(.id/a)")
    assert (found.terms, found.error) == (["a"], [".id", ".id:a"])
    assert found.random == [(["a"], False, "b", False), (["a"], False, "b:c", False)]
    found = read("y ~ . | a + b:c", COLUMNS[:5])
    assert (found.terms, found.absorbed) == (["partner.status"], ["a", "b:c"])


@pytest.mark.parametrize(
    ("text", "by_hand"),
    [
        ("I(-x^2 + x)", lambda t: -(t.x**2) + t.x),
        ("I(x^-1.5e-1)", lambda t: t.x**-0.15),
        ("I(2^-z^2)", lambda t: 2 ** -(t.z**2)),
        ("I(x - z - 2*-z/x)", lambda t: t.x - t.z + 2 * t.z / t.x),
        ("log(x, base = 3)", lambda t: np.log(t.x) / np.log(3)),
        ("ifelse(z > 0, log(z), 0)", lambda t: np.log(t.z.where(t.z > 0, 1))),
        ("I(x * (g %in% c('a', 'b') & !z > 1))", lambda t: t.x * (t.g != "c") * (t.z <= 1)),
        ("scale(x, scale = FALSE)", lambda t: t.x - t.x.mean()),
        ("scale(x, center = F)", lambda t: t.x / np.sqrt((t.x**2).sum() / (len(t) - 1))),
        ("scale(scale(x)^2)", lambda t: ((s := (t.x - t.x.mean()) ** 2) - s.mean()) / s.std()),
    ],
)
def test_arithmetic_is_that_of_r(table, text, by_hand):
    found = vs.fit(table, f"y ~ {text}", confidence_level=None)
    slope, intercept = np.polyfit(by_hand(table), table.y, 1)
    assert list(found.coefficients.values()) == pytest.approx([intercept, slope], rel=1e-10)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x +", "cannot be read"),
        ("y ~ (x", "cannot be read"),
        ("y ~ x z", "backquotes"),
        ("y ~ x[1]", "cannot be read"),
        ("~ x", "cannot be read"),
        ("y ~ x ~ z", "one ~"),
        ("y ~ 1", "no predictor"),
        ("y ~ x + 2", "names no column"),
        ("y ~ (x - mean(x))^2", r"write I\(\(x - mean"),
        ("y ~ z + (x - 1)^2", "For arithmetic"),
        ("y ~ (x/z)^2", "For arithmetic"),
        ("y ~ y + x", "both sides"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ x - w", "No column is named 'w'"),
        ("y ~ sqr(x)", "Did you mean sqrt"),
        ("y ~ x + offset(z)", "from the outcome"),
        ("y ~ log(x, 2, 3)", "other arguments"),
        ("y ~ poly(x, z)", "plain numbers"),
        ("y ~ poly(x, 2.5)", "whole number"),
        ("y ~ poly(k, 3)", "needs 4 distinct values of k, and the rows have 3"),
        ("y ~ log(poly(x, 2))", "several columns"),
        ("y ~ log(g)", "'g'"),
        ("y ~ 'x'", "backquotes"),
        ("y ~ I(g == 'd')", "never 'd'"),
        ("y ~ x + (1 | g)", "Use components"),
        ("y ~ x * (1 | g)", "term of its own"),
        ("cbind(k, k) ~ x", "Use components"),
        ("y ~ poly(x, 3):factor(z)", "limit is 4,000"),
    ],
)
def test_a_faulty_formula_is_refused_with_its_cause(table, formula, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.fit(table, formula)


def test_too_many_terms_are_refused_before_they_are_all_made():
    with pytest.raises(vs.VarshareError, match="over 4,000 terms"):
        read("y ~ .^30", ["y", *(f"x{k}" for k in range(60))])


def test_a_long_sum_is_read():
    names = [f"x{k}" for k in range(1500)]
    assert read("y ~ " + " + ".join(names), ["y", *names]).terms == names


def test_neither_a_formula_nor_a_name_is_run_as_code(table, tmp_path):
    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    for text in (code, f"I({code})", f"{{{code}}}", "x.__class__", "__import__('os')"):
        with pytest.raises(vs.VarshareError):
            vs.fit(table, f"y ~ {text}")
    named = table[["y", "x"]].rename(columns={"x": code})
    for right in (".", f"`{code}`", f"I(2 * `{code}`)"):
        assert vs.fit(named, f"y ~ {right}").share == pytest.approx(table.y.corr(table.x) ** 2)
    assert not list(tmp_path.iterdir())


PIECES = "a b . 1 0 2 'u' + - * / : ^ ( ) ( ) | || , = == ! ~ ` % %in% log( I( poly( c( Error( ["


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=8))
def test_any_text_is_read_or_refused(pieces):
    try:
        found = read("y ~ " + " ".join(pieces))
    except vs.VarshareError:
        return
    assert len(set(found.terms)) == len(found.terms)
