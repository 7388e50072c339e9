import math
import pickle

import numpy as np
import pytest

import varshare as vs

A, B = 7, 0.1
PARTS = [(1 + B * math.pi**4 / 5) ** 2 / 2, A**2 / 8, 0]
TOTAL = A**2 / 8 + B * math.pi**4 / 5 + B**2 * math.pi**8 / 18 + 1 / 2


@pytest.mark.parametrize("known", range(3))
def test_ishigami_first_order_indices_match_their_closed_form(known):
    def ishigami(x, rng):
        inputs = rng.uniform(-math.pi, math.pi, (3, len(x)))
        inputs[known] = x
        return np.sin(inputs[0]) * (1 + B * inputs[2] ** 4) + A * np.sin(inputs[1]) ** 2

    result = vs.simulate(
        lambda rng, n: rng.uniform(-math.pi, math.pi, n),
        ishigami,
        n=200_000,
        vectorized=True,
        confidence_level=0.999,
    )
    assert result.interval.low <= PARTS[known] / TOTAL <= result.interval.high
    assert result.interval.high - result.interval.low < 0.02
    assert result.total_variance == pytest.approx(TOTAL, rel=0.01)
    assert result.remaining_variance == pytest.approx(TOTAL - PARTS[known], rel=0.02)


def test_x_can_be_any_object():
    def hand(rng):
        return {"dice": set(rng.permutation(6)[:1].tolist())}

    result = vs.simulate(hand, lambda x, rng: max(x["dice"]) + rng.integers(6), n=3000)
    assert result.share == pytest.approx(0.5, abs=0.05)


def test_share_is_the_pair_formula():
    draws = iter([1, 2, 5, 4, 9, 9])
    result = vs.simulate(lambda rng: None, lambda x, rng: next(draws), n=3)
    assert result.share == pytest.approx(1 - 2 / 58)


def test_seed_fixes_the_answer():
    def share(**options):
        return vs.simulate(lambda r: r.random(), lambda x, r: x + r.random(), n=50, **options).share

    assert share() == share() != share(rng=1)


def test_simulator_without_fresh_noise_gets_a_note():
    result = vs.simulate(lambda rng: rng.random(), lambda x, rng: x, n=50)
    assert result.share == 1
    assert "always agreed" in result.notes[0]


def test_infinite_variance_gets_a_note():
    result = vs.simulate(lambda rng: rng.random(), lambda x, rng: rng.standard_cauchy(), n=2000)
    assert "A few draws carry most" in result.notes[0]


@pytest.mark.parametrize(
    ("draw_y", "options", "message"),
    [
        (lambda x, rng: 0.1, {}, "no variance"),
        (lambda x, rng: math.nan, {}, "finite"),
        (lambda x, rng: None, {}, "one number"),
        (lambda x, rng: "3", {}, "one number"),
        (lambda x, rng: rng.random(), {"vectorized": True}, "10 numbers"),
        (lambda x, rng: rng.random(), {"n": 1}, "whole number"),
        (3, {}, "must be a function"),
    ],
)
def test_bad_simulator_is_refused(draw_y, options, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.simulate(lambda *_: 0, draw_y, **{"n": 10} | options)


def test_function_with_other_arguments_is_told_how_it_is_called():
    with pytest.raises(vs.VarshareError, match=r"draw_x\(rng\)"):
        vs.simulate(lambda: 1, lambda x, rng: x)
    with pytest.raises(vs.VarshareError, match=r"draw_y\(x, rng\)"):
        vs.simulate(lambda rng: 1, lambda x: x)


def test_result_of_lambdas_pickles():
    result = vs.simulate(lambda rng: rng.normal(), lambda x, rng: x + rng.normal(), n=1e2)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
