"""The fit passed through a logistic or exponential link, for yes/no outcomes and counts.

A few events cannot show the link's shape, yet much of their share lies in it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from varshare.arrays import Floats
from varshare.estimators.explain.learning.bases import Basis
from varshare.estimators.explain.learning.points import Points
from varshare.estimators.explain.learning.ridge import Fit
from varshare.estimators.explain.learning.rows import Block
from varshare.estimators.explain.learning.terms import Term

MOST_STEPS, MOST_COLUMNS = 12, 150
# An outcome is count-like if this part of it lies at its lowest value.
AT_FLOOR = 0.05
# The evidence by which a link is preferred to a straight fit beforehand.
PREFERENCE = 3.0
LARGEST_EXPONENT = 30.0


@dataclass(frozen=True, eq=False)
class Linked:
    parts: list[tuple[Basis, Floats]]
    is_logistic: bool

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(sorted({axis for basis, _ in self.parts for axis in basis.axes}))

    def columns(self, points: Points) -> Floats:
        index = np.sum([basis.combine(points, values) for basis, values in self.parts], axis=0)
        return _mean(index, self.is_logistic)[None]

    def combine(self, points: Points, coefficients: Floats) -> Floats:
        return coefficients @ self.columns(points)


def _mean(index: Floats, is_logistic: bool) -> Floats:
    return expit(index) if is_logistic else np.exp(np.minimum(index, LARGEST_EXPONENT))


def linked(fit: Fit) -> Fit | None:
    """Penalised quasi-likelihood on the fit's own columns, with its priors carried over."""
    rows, is_logistic = fit.rows, fit.rows.is_yes_no
    y = (rows.y - rows.y.min()) / np.ptp(rows.y)
    is_suited = is_logistic or np.mean(y == 0) >= AT_FLOOR
    if not is_suited or not 1 < fit.width <= MOST_COLUMNS or fit.is_exact:
        return None
    columns, level = np.vstack([block.columns for block in fit.blocks]), rows.weight @ y / rows.size
    slope = level * (1 - level) if is_logistic else level
    penalty = np.diag(slope / fit.prior / 2)
    coefficients = np.zeros(fit.width)
    coefficients[0] = np.log(level / (1 - level * is_logistic))
    for _ in range(MOST_STEPS):
        mean = _mean(coefficients @ columns / rows.root, is_logistic)
        variance = mean * (1 - mean) if is_logistic else mean
        inverse = np.linalg.inv((columns * variance) @ columns.T + penalty)
        step = inverse @ (columns @ (rows.root * (y - mean)) - penalty @ coefficients)
        moves = np.abs(step @ columns / rows.root)
        coefficients += step / max(1.0, moves @ variance / variance.sum(), moves.max() / 5)
        if moves @ variance < 1e-3 * variance.sum():
            break
    leverage = np.einsum("ki,ki->i", inverse @ columns, columns) * variance
    hidden = max(leverage @ variance / variance.mean() - 2, 0.0)
    basis = Linked(
        [(block.basis, coefficients[fit.span(block)]) for block in fit.blocks], is_logistic
    )
    column = rows.weighted(basis.columns(rows.points))
    block = Block(Term("link"), basis, column, np.ones(1), 0.0, hidden)
    bare, variance = fit.without(fit.blocks[1:]), 1 / (column.var() + 1e-300)
    fresh = bare.adding(block, variance).tuned()
    gain = fit.degrees / 2 * np.log(fit.residual @ fit.residual / (fresh.residual @ fresh.residual))
    gain += PREFERENCE - max(hidden + 2 - fit.freedoms.sum(), 0) / 2
    if not gain > 0:
        return None
    # It owes what its columns cost the straight fit, or no rival could match its score.
    block = replace(block, fee=max(fresh.score - fit.score - gain, 0.0))
    return bare.adding(block, variance).tuned()
