"""Least squares from cross-products, with further passes wherever those would lose digits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.models.linear.absorption import Absorption
from varshare.models.linear.basis import Basis, Preconditioner
from varshare.models.linear.coding import LinearForms
from varshare.models.linear.layout import Layout, largest_absorbed
from varshare.models.linear.rank import orthogonalise
from varshare.summaries.cross_products import CrossProducts, Gram
from varshare.summaries.scale import Scale, beyond_rounding
from varshare.summaries.totals import Fold

# Cross-products lose four digits where only this part of the squares that cancelled is new in a
# column. That is when another pass is worth its time.
SOUND = 1e-4
# What is new in a column is rounding if it is this small beside values written to 15 digits,
# unless it is a visible part of the column's own spread.
ROUNDING, VISIBLE = 1e-14, 1e-3
MOST_PASSES = 5


@dataclass
class Solution:
    """The fit of every outcome. Sums of squares are in the square of `outcome_unit`."""

    basis: Basis
    products: CrossProducts
    gram: Gram
    whitening: Floats
    """It turns the centred columns orthonormal, and redundant ones to zero. It is lower triangular
    once the columns of the layout's base are put first."""
    total: Floats
    """Each outcome's squares about its mean. It is 0 for a constant outcome."""
    layout: Layout
    absorption: Absorption | None = None
    """Where several categories are absorbed."""
    measured: Floats | None = None
    """The residual squares as summed over the rows, for a fit so close that it matters."""

    @cached_property
    def effects(self) -> Floats:
        """The coefficients of the orthonormal columns, by outcome."""
        effects: Floats = np.dot(self.whitening, self.gram.xy)
        return effects

    @cached_property
    def _fitted_squares(self) -> Floats:
        squares: Floats = np.vecdot(self.effects.T, self.effects.T)
        return squares

    @cached_property
    def residual(self) -> Floats:
        if self.measured is not None:
            return self.measured
        return np.maximum(self.gram.yy - self._fitted_squares, 0.0)

    @property
    def explained(self) -> Floats:
        if self.measured is not None:
            return self.total - self.measured
        return self._fitted_squares + (self.total - self.gram.yy)

    @cached_property
    def rank(self) -> int:
        """The coefficients that were fitted, the intercept among them."""
        return self.absorbed_rank + int(np.count_nonzero(self.whitening.diagonal()))

    @property
    def absorbed_rank(self) -> int:
        if self.absorption is not None:
            return self.absorption.rank
        return int(
            np.count_nonzero(self.gram.weights) if self.layout.absorbed else self.basis.intercept
        )

    @cached_property
    def in_base(self) -> Mask:
        """The columns that the others are measured beyond."""
        return self.layout.base_columns(self.gram, self.basis.given.numbers)

    @cached_property
    def is_own(self) -> Mask:
        """The columns that were fitted, outside the base."""
        own: Mask = (self.whitening.diagonal() != 0) & ~self.in_base
        return own

    @cached_property
    def orthonormal_forms(self) -> LinearForms:
        return LinearForms.of(self.whitening, self.gram)

    @cached_property
    def level_signals(self) -> list[Floats]:
        """Outcomes by levels: the absorbed categories' effects, less the overall mean."""
        first, *further = (each[:, len(self.whitening) :].T for each in self.gram.effects)
        return [first - self.outcome_mean[:, None], *map(np.ascontiguousarray, further)]

    @property
    def weight(self) -> float:
        """The sum of the case weights."""
        return self.products.weight

    @property
    def numeric_columns(self) -> int:
        return len(self.products.sums) - 1

    @property
    def outcome_unit(self) -> Floats:
        units: Floats = self.products.scale.unit[-len(self.total) :]
        return units

    @property
    def mean(self) -> float:
        """Of a single outcome, as the user has it."""
        (origin, unit), sums = self.products.scale, self.products.sums
        return float(origin[-1] + sums[0, -1] / sums[0, 0] * unit[-1])

    @cached_property
    def outcome_mean(self) -> Floats:
        """As a distance from the origin of `products`, in `outcome_unit`."""
        return self.products.sums[0, -len(self.total) :] / self.weight

    def of_degree(self, degree: int) -> "Solution":
        """The fit that leaves out the higher powers."""
        per_degree = (self.numeric_columns - self.basis.given.numbers) // self.basis.degree
        columns = len(self.whitening)
        return self.with_only(
            np.arange(columns) < columns - per_degree * (self.basis.degree - degree)
        )

    def with_only(self, first_columns: Mask) -> "Solution":
        return replace(self, whitening=self.whitening * first_columns[:, None], measured=None)


def least_squares(
    fold: Fold, basis: Basis, arrange: Callable[[CrossProducts], Layout] = largest_absorbed
) -> Solution:
    """Fit every outcome. One pass serves, unless the numeric columns are nearly collinear."""
    origin = first = None
    for passes in range(1, MOST_PASSES + 1):
        products: CrossProducts = fold(partial(basis.add, origin=origin))
        numeric = replace(products, levels=[]) if products.levels else products
        gram = numeric.gram()
        k, total = len(gram.xx), gram.yy
        # Very unequal weights can leave the origin far from the outcome's mean.
        centred = not np.count_nonzero(total < SOUND * products.squares)
        centre = products.scale.origin[k:] / products.scale.divisor[k:]
        total = beyond_rounding(total, products.weight, centre)
        if not basis.intercept:
            means, about_zero = (
                _means(products, gram),
                products.scale.about(np.zeros(k + len(total))),
            )
            total = total * products.scale.change_to(about_zero)[0][k:] ** 2
            products = products.in_scale(about_zero)
            gram = products.gram(centred=False)
        first = first or (products, gram)
        floors = np.zeros(k) if passes == 1 else _floors(basis, *first, products.scale.divisor[:k])
        rows, kept, soundness = orthogonalise(gram.xx, gram.sizes, floors)
        if (soundness >= SOUND and centred) or passes == MOST_PASSES:
            break
        means = _means(products, gram) if basis.intercept else means
        basis = _preconditioned(basis, Scale(means[:k], products.scale.unit[:k]), rows)
        origin = np.concatenate([np.zeros(k), means[k:]])
    layout, absorption, whitening = arrange(products), None, rows * kept[:, None]
    if products.levels:
        if len(layout.absorbed) > 1:
            absorption = Absorption(products, layout.absorbed)
        gram = products.gram(layout.absorbed, absorption.effects if absorption else None)
        floors = np.concatenate([np.zeros(gram.coding.width), np.where(kept, 0.0, np.inf)])
        order = np.argsort(~layout.base_columns(gram, basis.given.numbers), kind="stable")
        square, whitening = np.ix_(order, order), np.empty(gram.xx.shape)
        rows, kept, _ = orthogonalise(gram.xx[square], gram.sizes[order], floors[order])
        whitening[square] = rows * kept[:, None]
    return Solution(basis, products, gram, whitening, total, layout, absorption)


def _means(products: CrossProducts, gram: Gram) -> Floats:
    means: Floats = products.scale.value(gram.means[0])
    return means


def _preconditioned(basis: Basis, scale: Scale, rows: Floats) -> Basis:
    if not len(rows):
        return basis
    rows = rows / np.abs(rows).max(axis=1, keepdims=True)
    if basis.preconditioner is None:
        scale = Scale(scale.origin * basis.intercept, scale.unit)
    else:
        scale, rows = basis.preconditioner.scale, rows * scale.inverse @ basis.preconditioner.matrix
    return replace(basis, preconditioner=Preconditioner(scale, rows))


def _floors(basis: Basis, products: CrossProducts, gram: Gram, unit: Floats) -> Floats:
    """The squares that rounding of the user's values would leave in each preconditioned column."""
    if basis.preconditioner is None:
        return np.zeros(0)
    scale, matrix = basis.preconditioner
    offsets = products.scale.origin[: len(matrix)] * scale.inverse
    rounding = ROUNDING**2 * matrix**2 @ (gram.sizes + products.weight * offsets**2)
    visible = (VISIBLE * matrix.diagonal()) ** 2 * gram.xx.diagonal()
    floors: Floats = np.minimum(rounding, visible) / unit**2
    return floors
