from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

import varshare as vs


def test_share_is_the_leave_out_formula():
    y, g = np.array([1.0, 2, 6, 2, 3, 7, 11, 20, 22]), np.array(list("aaabbbbcc"))
    remaining = sum(np.mean(g == k) * y[g == k].var(ddof=1) for k in "abc")
    result = vs.groups(y=y, x=g)
    assert result.share == pytest.approx(1 - remaining / y.var(ddof=1), abs=1e-14)
    assert result.share + result.unexplained == pytest.approx(1)


def test_remaining_variance_is_exactly_unbiased_for_small_noisy_groups():
    # Every pattern of signs, with a pair that is five times as noisy as the other group.
    spread, g = np.array([5.0, 5, 1, 1, 1, 1]), list("aabbbb")
    samples = [spread * signs for signs in product((-1, 1), repeat=6)]
    explained = [vs.groups(y=y, x=g).raw * y.var(ddof=1) for y in samples]
    assert np.mean(explained) == pytest.approx(0, abs=1e-13)


def test_clipping_does_not_collapse_the_interval():
    result = vs.groups(y=[1, 2, 6, 2, 3, 7], x=list("aaabbb"))
    assert (result.share, result.interval.low) == (0, 0)
    assert result.raw < 0
    assert result.interval.high > 0.4
    assert "do not rule out a share of 0" in str(result)


def test_single_row_groups_borrow_a_variance_and_are_counted():
    y = np.array([1.0, 3, 10, 14, 20, 30])
    result = vs.groups(y=y, x=list("aabbcd"))
    assert result.raw == pytest.approx(1 - (2 + 8) / 2 / y.var(ddof=1))
    assert any("single row" in note and "2" in note for note in result.notes)


def test_several_columns_group_by_their_combinations():
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(3, size=(3, 200))
    y = a * b - c + rng.normal(size=200)
    crossed = vs.groups(y=y, x=np.column_stack([a, b, c]))
    assert crossed.share == pytest.approx(vs.groups(y=y, x=9 * a + 3 * b + c).share, abs=1e-12)
    assert crossed.n_groups == 27


def test_groups_without_spread_explain_everything_and_have_no_f():
    result = vs.groups(y=[1, 1, 1, 4, 4, 4], x=list("aaabbb"))
    assert (result.share, result.f, result.p_value) == (1, None, None)
    assert result.interval.low < 1
    assert any("undefined" in note for note in result.notes)


def test_equal_weights_change_nothing():
    rng = np.random.default_rng(1)
    g = rng.integers(4, size=50)
    y = g + rng.normal(size=50)
    plain, weighted = (vs.groups(y=y, x=g, weights=w) for w in (None, np.full(50, 37.5)))
    for name in ("raw", "eta_squared", "omega_squared", "epsilon_squared", "f", "p_value"):
        assert getattr(weighted, name) == pytest.approx(getattr(plain, name))
    assert weighted.interval.low == pytest.approx(plain.interval.low)


def test_weighted_eta_squared_is_the_weighted_formula():
    y, g, w = np.array([1.0, 2, 4, 7, 9]), np.array([0, 0, 1, 1, 1]), np.array([1, 2, 0.5, 3, 1])
    means = np.array([np.average(y[g == k], weights=w[g == k]) for k in (0, 1)])
    expected = 1 - w @ (y - means[g]) ** 2 / (w @ (y - np.average(y, weights=w)) ** 2)
    assert vs.groups(y=y, x=g, weights=w).eta_squared == pytest.approx(expected)


def test_clustered_share_compares_only_rows_of_different_clusters():
    rng = np.random.default_rng(2)
    g, cluster, y = rng.integers(3, size=40), rng.integers(6, size=40), rng.normal(size=40)

    def variance(rows):
        pairs = [(i, j) for i, j in combinations(rows, 2) if cluster[i] != cluster[j]]
        return np.mean([(y[i] - y[j]) ** 2 / 2 for i, j in pairs])

    remaining = sum(np.mean(g == k) * variance(np.flatnonzero(g == k)) for k in range(3))
    result = vs.groups(y=y, x=g, cluster=cluster)
    assert result.raw == pytest.approx(1 - remaining / variance(range(40)))


def test_unrelated_trait_of_clusters_gets_about_zero():
    rng, cluster = np.random.default_rng(3), np.repeat(np.arange(30), 10)
    results, naive = [], []
    for _ in range(150):
        y = 2 * rng.normal(size=30)[cluster] + rng.normal(size=300)
        g = rng.integers(6, size=30)[cluster]
        results.append(vs.groups(y=y, x=g, cluster=cluster))
        naive.append(vs.groups(y=y, x=g).raw)
    assert abs(np.mean([result.raw for result in results])) < 0.03 < 0.1 < np.mean(naive)
    assert np.mean([result.interval.low == 0 for result in results]) >= 0.9


@pytest.mark.parametrize("rows", [40, 3_000, 60_000, 400_000])
def test_classical_interval_puts_f_in_the_tails_of_the_noncentral_f(rows):
    rng = np.random.default_rng(rows)
    g = rng.integers(4, size=rows)
    result = vs.groups(y=g + rng.normal(size=rows), x=g)
    limits = np.array([result.classical_interval.low, result.classical_interval.high])
    below = stats.ncf.cdf(result.f, 3, rows - 4, rows * limits / (1 - limits))
    assert below == pytest.approx([0.975, 0.025], abs=2e-4)


def test_higher_confidence_is_wider_and_none_skips_the_intervals():
    data = {"y": [1, 2, 4, 3, 7, 9, 6, 8], "g": list("aaaabbbb")}
    narrow, wide = (vs.groups(data, "y", "g", confidence_level=c).interval for c in (0.8, 0.99))
    assert wide.low < narrow.low < narrow.high < wide.high
    bare = vs.groups(data, "y", "g", confidence_level=None)
    assert (bare.interval, bare.classical_interval) == (None, None)


def test_note_appears_only_when_a_few_rows_carry_the_variance():
    rng = np.random.default_rng(4)
    y, g = rng.normal(size=200), rng.integers(3, size=200)
    assert not vs.groups(y=y, x=g).notes
    y[:2] = 40
    assert "A few rows" in vs.groups(y=y, x=g).notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [3, 3, 6, 5, 8], "x": [1, 3, 5, 7, 9]}, "Use explain"),
        ({"y": [0.1, 0.1, 0.1], "x": list("aab")}, "'y' is 0.1 on all 3 rows"),
        ({"y": [1, 2, 3], "x": list("aaa")}, "no groups to compare"),
        ({"y": [1, 2], "x": list("aa")}, "Too few rows"),
        ({"y": [1, 2, 3, 5], "x": list("aabb"), "cluster": list("ccdd")}, "within one cluster"),
        ({"y": [1, 2, 3, 5], "x": list("aabb"), "confidence_level": 95}, "pass 0.95"),
    ],
)
def test_refusal_names_the_cause(arguments, message):
    with pytest.raises(vs.VarshareError, match=message):
        vs.groups(**arguments)


@pytest.mark.parametrize("seed", range(20))
def test_interval_stays_finite_when_one_weight_dwarfs_the_rest(seed):
    rng = np.random.default_rng(seed)
    result = vs.groups(y=rng.normal(size=80), x=np.arange(80) % 4, weights=rng.lognormal(0, 6, 80))
    assert 0 <= result.interval.low <= result.share <= result.interval.high <= 1


def test_interval_covers_when_only_a_few_rows_share_a_group():
    rng, x = np.random.default_rng(0), np.r_[np.arange(60), 0, 1]
    results = [vs.groups(y=rng.normal(size=62), x=x) for _ in range(400)]
    assert np.mean([result.interval.low == 0 for result in results]) > 0.9
    assert any("rests on the 4 that share one" in note for note in results[0].notes)


def test_sentence_gives_the_f_test_for_a_paper():
    a, b = [1, 2, 6, 4], [7, 9, 5]
    f, p = stats.f_oneway(a, b)
    assert f"F(1, 5) = {f:.3g}, p = {p:.2g}" in str(vs.groups(y=a + b, x=list("aaaabbb")))
