"""The smoother's algebra, against dense matrices and refits without each row."""

from itertools import product

import numpy as np
import pytest

from varshare.models.smoother.cross_fit import CrossFitter
from varshare.models.smoother.observations import FOLDS, Observations
from varshare.models.smoother.predictors import Crossing, Predictors, Scope
from varshare.models.smoother.random_effects import RandomEffect
from varshare.models.smoother.regression.axes import Axes
from varshare.models.smoother.regression.bases import Products
from varshare.models.smoother.regression.candidates import best_prior
from varshare.models.smoother.regression.leverage import leverages
from varshare.models.smoother.regression.ridge import Block, RidgeFit, Term, TrainingRows
from varshare.models.smoother.trees import kernels
from varshare.models.smoother.trees.boosting import boosted

ROWS = 60
DESIGNS = pytest.mark.parametrize(("weighted", "grouped"), list(product([False, True], repeat=2)))


def observations(weighted, rows=ROWS):
    rng = np.random.default_rng(0)
    numbers, levels = (
        rng.normal(size=(3, rows)),
        rng.permuted(np.arange(rows) % np.array([[7], [11]]), axis=1),
    )
    y = np.sin(2 * numbers[0]) + numbers[1] + levels[0] / 3 + rng.normal(size=rows)
    weight = rng.uniform(0.3, 3, rows) if weighted else np.ones(rows)
    return Observations(Predictors(numbers.astype("f4"), levels), y / y.std(), weight, None)


def bases():
    frequencies = np.arange(1, 6)
    curve = Products.cosines([0], [frequencies], [frequencies], 5)[0]
    return Products.monomials([[0], [1], [2]]), curve


def fitted(weighted, grouped):
    data = observations(weighted)
    at = Axes.fit(data.predictors.numbers).coordinates(data.predictors)
    rows = TrainingRows(at, data.y, data.weight, data.predictors.levels[0] if grouped else None)
    fit = RidgeFit.of_mean(rows)
    for basis, variance in zip(bases(), (0.7, 2.0), strict=True):
        columns = rows.weighted(basis.columns(at))
        shape = 1 / np.arange(1, len(columns) + 1)
        fit = fit.adding(Block(Term("lines"), basis, columns, shape), variance)
    return fit


def design(fit):
    """The weighted columns, with one for each group, and their prior precisions."""
    rows, columns, prior = fit.rows, [block.columns for block in fit.blocks], [fit.prior]
    if rows.group is not None:
        columns.append(np.eye(7)[:, rows.group] * rows.root)
        prior.append(np.full(7, fit.group_variance))
    return np.vstack(columns).T, 1 / np.concatenate(prior)


def dense_log_likelihood(fit):
    """Harville's restricted likelihood, with the noise profiled out, up to a constant."""
    (x, precision), y = design(fit), fit.rows.root * fit.rows.y
    inverse = np.linalg.inv(np.eye(ROWS) + (x[:, 1:] / precision[1:]) @ x[:, 1:].T)
    ones = x[:, 0]
    squares = y @ inverse @ y - (ones @ inverse @ y) ** 2 / (ones @ inverse @ ones)
    log_determinant = np.log(ones @ inverse @ ones) - np.linalg.slogdet(inverse)[1]
    return -((fit.rows.size - 1) * np.log(squares) + log_determinant) / 2


@DESIGNS
def test_marginal_likelihood_and_evidence_match_the_dense_formula(weighted, grouped):
    fit = fitted(weighted, grouped)
    for block in fit.blocks[1:]:
        rest = fit.without([block])
        expected = dense_log_likelihood(fit) - dense_log_likelihood(rest)
        assert fit.log_likelihood - rest.log_likelihood == pytest.approx(expected, abs=1e-8)
        assert fit.evidence(block)[0] == pytest.approx(expected, abs=1e-8)


@DESIGNS
def test_a_candidates_bayes_factor_is_that_of_the_fit_with_it(weighted, grouped):
    fit = fitted(weighted, grouped)
    rest, block = fit.without(fit.blocks[-1:]), fit.blocks[-1]
    best = best_prior(rest, block.columns, np.arange(1.0, 6), (0.0, 2.0))
    chosen = Block(block.term, block.basis, block.columns[: len(best.shape)], best.shape)
    expected = dense_log_likelihood(rest.adding(chosen, best.variance)) - dense_log_likelihood(rest)
    assert best.log_bayes_factor == pytest.approx(expected, abs=1e-8)


@DESIGNS
def test_tuning_reaches_the_maximum_of_the_marginal_likelihood(weighted, grouped):
    from scipy.optimize import minimize

    fit = fitted(weighted, grouped)

    def loss(logs):
        variances = np.append(fit.variances[0], np.exp(logs[:2]))
        return -dense_log_likelihood(RidgeFit(fit.gram, variances, np.exp(logs[2]) * grouped))

    best = -minimize(loss, np.zeros(3), method="Nelder-Mead").fun
    assert dense_log_likelihood(fit.tuned()) == pytest.approx(best, abs=0.1)


@DESIGNS
def test_leverages_and_leave_out_errors_match_refits(weighted, grouped):
    fit = fitted(weighted, grouped)
    (x, precision), y = design(fit), fit.rows.root * fit.rows.y
    hat = x @ np.linalg.solve(x.T @ x + np.diag(precision), x.T)
    np.testing.assert_allclose(leverages(fit), hat.diagonal(), atol=1e-9)
    errors = []
    for row in range(ROWS):
        others, theirs = np.delete(x, row, axis=0), np.delete(y, row)
        coefficients = np.linalg.solve(others.T @ others + np.diag(precision), others.T @ theirs)
        errors.append(y[row] - x[row] @ coefficients)
    np.testing.assert_allclose(fit.residual / (1 - leverages(fit)), errors, atol=1e-8)


@pytest.mark.parametrize("factors", [0, 2])
def test_each_model_of_a_cross_fit_solves_the_mixed_model_equations_without_its_fold(factors):
    data = observations(True)
    axes, (lines, curve) = Axes.fit(data.predictors.numbers), bases()
    effects = [RandomEffect.of(Crossing((c,)), data)._replace(variance=0.5) for c in range(factors)]
    regression, cross_fit = CrossFitter(data, axes, [lines, curve], np.ones(8)).solved(effects)
    at = axes.coordinates(data.predictors)
    dummies = [np.eye(effect.factor.size)[:, effect.codes] for effect in effects]
    x = np.vstack([lines.columns(at), curve.columns(at), *dummies])
    precision = np.diag(np.append(np.ones(8), np.full(len(x) - 8, 2.0)))
    for model in range(FOLDS + 1):
        weight = data.weight * (data.fold != model)
        expected = np.linalg.solve((x * weight) @ x.T + precision, x @ (weight * data.y)) @ x
        np.testing.assert_allclose(cross_fit[model], expected, atol=1e-3 if factors else 1e-8)
        np.testing.assert_allclose(regression(data.predictors, model), cross_fit[model], atol=1e-9)


def test_a_tree_takes_the_best_split_of_all():
    rng = np.random.default_rng(1)
    bins, y = rng.integers(9, size=(200, 4), dtype=np.uint8), rng.normal(size=200)
    nodes, values, ridge = np.zeros((1, 3, 3), np.uint16), np.zeros((1, 3)), 3.0
    nodes[..., 1], nodes[..., 2] = kernels.LAST_BIN, range(3)
    rows, histograms = np.arange(200, dtype="u4"), np.empty((2, 4, 9, 2), "f4")
    scratch = rows.copy(), np.empty((200, 2), "f4"), histograms, histograms.reshape(2, -1)
    scratch += np.empty((2, 4), np.int64), np.empty(kernels.STRIP, "u4")
    kernels.boost(
        bins, np.full(4, 9), np.arange(4)[None], np.ones(1, int), rows, y, np.ones(200),
        (2**32, 1, 1.0, ridge, 1.0), scratch, nodes, values, np.zeros(200),
    )  # fmt: skip
    (nodes,), (values,) = nodes, values

    def sides(column, cut):
        return [y[(bins[:, column] > cut) == side] for side in (False, True)]

    def gain(split):
        return sum(side.sum() ** 2 / (len(side) + ridge) for side in sides(*split))

    best = max(product(range(4), range(8)), key=gain)
    assert tuple(nodes[0, :2]) == best
    np.testing.assert_allclose(values[1:], [s.sum() / (len(s) + ridge) for s in sides(*best)], 1e-5)


def test_trees_predict_new_rows_as_they_did_their_own_and_never_saw_their_fold():
    data, scope = observations(True, 600), Scope((0, 1, 2), (0, 1))
    trees, cross_fit = boosted(data, scope, None)
    for model in range(FOLDS + 1):
        np.testing.assert_allclose(
            trees(data.predictors, data.y, model), cross_fit[model], atol=1e-9
        )
    changed = Observations(
        data.predictors, data.y + 0.1 * (data.fold == 0), data.survey_weight, None
    )
    first_trees = boosted(changed, Scope((0, 1, 2), ()), None)[0].steps[0][0]
    np.testing.assert_array_equal(
        first_trees.values, boosted(data, Scope((0, 1, 2), ()), None)[0].steps[0][0].values
    )
