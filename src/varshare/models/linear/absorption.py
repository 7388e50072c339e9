"""Least squares on the levels of several categories at once, from the weights of their pairs.

The first category is taken out through its means. That leaves the others with the normal equations
S·a = b, for S = Z′WZ − C′N⁻¹C. Z marks their levels, N holds the first's weights, and C the weight
that each of its levels shares with each of theirs. Conjugate gradients solve them, and read no row.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import combinations, islice, pairwise
from typing import Any

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.errors import VarshareError
from varshare.models.linear.laplacian import WIDTH, LaplacianFactor
from varshare.runtime.compiled import kernel, summing_kernel
from varshare.runtime.threads import single_threaded_blas
from varshare.summaries.cross_products import CrossProducts

# What may be left of b, beside the column's own size. Sums of squares err by the square of this.
TOLERANCE = 1e-10
# Plain steps go on while each few of them shrink the residual this much. Slower ones mean poorly
# connected levels, which are worth a factorisation.
PLAIN_STEPS, PROGRESS, MOST_STEPS = 4, 0.05, 5000
# S is multiplied out only if that takes no more products than this, at 12 bytes each at worst.
MOST_PRODUCTS = 50_000_000
# Each redundancy among three or more categories costs one solution to find.
MOST_PROBES = 40
# A probe's part in a redundancy is about 1 / √levels, and the solver's error is far below this.
NO_REDUNDANCY = 1e-5


class Absorption:
    """Tables are levels by columns, one for each category in the order of `categories`."""

    def __init__(self, products: CrossProducts, categories: Sequence[int]) -> None:
        from scipy.sparse import block_array, diags_array, hstack

        self.categories = list(categories)
        self.weights = [products.levels[j][:, 0].copy() for j in categories]
        self._per_level = _inverse(self.weights[0])
        self._tables = {
            (j, k): products.between(categories[j], categories[k])
            for j, k in combinations(range(len(categories)), 2)
        }
        further = range(1, len(categories))
        edges = np.cumsum([0, *map(len, self.weights[1:])]).tolist()
        self._blocks = [slice(*ends) for ends in pairwise(edges)]
        # A level of the first that meets one level of another tells nothing of that one's effects.
        self._links, shares = map(
            list, zip(*(_with_several(self._tables[0, k]) for k in further), strict=True)
        )
        self._diagonal = np.concatenate(list(map(_diagonal, self._links, shares)))
        if len(further) == 1:
            self._shared, self._shares = self._links[0], shares[0]
            self._among = diags_array(self._shared.sum(axis=0), format="csr")
        else:
            self._shared = hstack([self._tables[0, k] for k in further], "csr")
            self._shares = self._per_level
            self._among = block_array([[self._table(j, k) for k in further] for j in further])
        self._factors: list[LaplacianFactor] = []
        self.sets = [self._connected(0, k)[1] for k in further]
        """For each further category, a code for the levels that the first connects."""
        self.rank, self.is_rank_exact = self._rank()

    def effects(
        self, totals: Sequence[Floats], sizes: Floats, tolerance: float = TOLERANCE
    ) -> list[Floats]:
        """From each column's Σ w·v within the levels, and its Σ w·v² in all."""
        means = totals[0] * self._per_level[:, None]
        shared = [self._tables[0, k] for k in range(1, len(totals))]
        left = np.vstack([own - c.T @ means for own, c in zip(totals[1:], shared, strict=True)])
        solved = self._solve(left, tolerance * np.sqrt(sizes))
        further = [np.ascontiguousarray(solved[block]) for block in self._blocks]
        for effects, c in zip(further, shared, strict=True):
            means -= c @ effects * self._per_level[:, None]
        return [means, *further]

    def further_leverage(self, codes: Sequence[Codes]) -> Floats:
        """What the further categories add to the leverage of rows with a weight of 1.

        It takes S for its diagonal, and scales each connected set to its true trace. That is exact
        for a level of the first that meets one of theirs, and close where levels are well mixed.
        """
        leverage = np.zeros(len(codes[0]))
        tables = zip(self.inverse_diagonals, self._of_means, strict=True)
        for k, (inverse, of_mean) in enumerate(tables, 1):
            c = self._tables[0, k]
            table = c.indptr, c.indices, c.data
            _add_leverage(*table, self._per_level, inverse, of_mean, codes[0], codes[k], leverage)
        return leverage

    @cached_property
    def inverse_diagonals(self) -> list[Floats]:
        """For each further category, 1 / the diagonal of S, scaled so that its leverages add up."""
        inverses = [
            (1 - 1 / np.bincount(sets)[sets]) * _inverse(self._diagonal[block])
            for block, sets in zip(self._blocks, self.sets, strict=True)
        ]
        trace = np.concatenate(inverses) @ self._diagonal
        scale = (self.rank - np.count_nonzero(self.weights[0])) / trace if trace else 0.0
        return [scale * inverse for inverse in inverses]

    @cached_property
    def _of_means(self) -> list[Floats]:
        inverses = enumerate(self.inverse_diagonals, 1)
        return [self._tables[0, k].power(2) @ each * self._per_level**2 for k, each in inverses]

    def _table(self, j: int, k: int) -> Any:
        from scipy.sparse import diags_array

        if j == k:
            return diags_array(self.weights[j])
        return self._tables[j, k] if j < k else self._tables[k, j].T

    def _times(self, effects: Floats) -> Floats:
        """S times levels by `WIDTH` columns."""
        product: Floats = self._among @ effects
        c = self._shared
        _subtract_shared(c.indptr, c.indices, c.data, self._shares, effects, product)
        return product

    def _solve(self, totals: Floats, allowed: Floats) -> Floats:
        """Each column of the residual is left no longer than it is `allowed`."""
        count = len(allowed)
        scaled = np.pad(totals * _inverse(allowed), ((0, 0), (0, -count % WIDTH)))
        with single_threaded_blas():
            pieces = list(map(self._solve_together, np.hsplit(scaled, scaled.shape[1] // WIDTH)))
        solved: Floats = np.hstack(pieces)[:, :count] * allowed
        return solved

    def _solve_together(self, totals: Floats) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg

        # In these units S has a diagonal of 1, and a residual's length is about that of its error.
        root = np.repeat(np.sqrt(self._diagonal), WIDTH)
        unit, shape = _inverse(root), (totals.size,) * 2

        def times(effects: Floats) -> Any:
            return self._times((effects * unit).reshape(-1, WIDTH)).ravel() * unit

        def preconditioned(left: Floats) -> Any:
            left, pairs = (
                (left * root).reshape(-1, WIDTH),
                zip(self._factors, self._blocks, strict=True),
            )
            return np.vstack([factor.solve(left[block]) for factor, block in pairs]).ravel() * root

        right = totals.ravel() * unit
        steps = partial(cg, LinearOperator(shape, times, dtype=float), right, rtol=0, atol=1)
        solution, unsolved = right, 1
        if not self._factors:
            with suppress(_Stalled):
                solution, unsolved = steps(maxiter=MOST_STEPS, M=_watching(shape))
        if unsolved:
            self._factors = self._factors or self._factorise()
            inverse = LinearOperator(shape, preconditioned, dtype=float)
            solution, unsolved = steps(maxiter=MOST_STEPS, M=inverse)
        if unsolved:
            raise VarshareError(
                f"The categories' effects did not settle in {MOST_STEPS:,} steps, since their "
                "levels are barely connected or their weights extremely unequal. Leave out one of "
                "the categories, or cross two of them into one."
            )
        return (solution * unit).reshape(-1, WIDTH)

    def _factorise(self) -> list[LaplacianFactor]:
        """Where many of the first's levels repeat the same links, S itself is the smaller."""
        from scipy.sparse import csr_array, triu

        c = self._shared
        if np.sum(np.diff(c.indptr).astype(float) ** 2) <= MOST_PRODUCTS:
            passed = c.T.tocsr() @ c.multiply(self._shares[:, None]).tocsr()
            if passed.nnz < c.nnz:
                self._among, self._shared, self._shares = (
                    self._among - passed,
                    c[:0],
                    self._shares[:0],
                )
                # A link between two levels is what a row leaves that has twice its weight in each.
                for k, block in enumerate(self._blocks):
                    links = triu(passed[block, block], 1, "coo")
                    entries = np.repeat(2 * links.data, 2), np.column_stack(links.coords).ravel()
                    shape = links.nnz, links.shape[1]
                    self._links[k] = csr_array((*entries, 2 * np.arange(links.nnz + 1)), shape)
        return list(map(LaplacianFactor.of, self._links))

    def _redundancies(self) -> Iterator[Floats]:
        """Random effects, less the solution for their own totals. They add up to 0 in every row."""
        rng = np.random.default_rng(0)
        while True:
            probes = rng.normal(size=(len(self._diagonal), WIDTH))
            allowed = TOLERANCE * np.sqrt(self._diagonal @ probes**2)
            yield from (probes - self._solve(self._times(probes), allowed)).T

    def _connected(self, j: int, k: int) -> tuple[Codes, Codes]:
        """A code for each connected set of levels of two categories, at each level of both."""
        table = self._tables[j, k]
        parents = np.arange(table.shape[1])
        of_rows = np.full(table.shape[0], -1)
        _join(table.indptr, table.indices, parents, of_rows)
        return of_rows, parents

    def _rank(self) -> tuple[int, bool]:
        """Each set that a category shares with an earlier one leaves a constant free.

        For two categories there is nothing else. Among more, the redundancies that the sets do not
        account for are counted.
        """
        used, partners = [weights > 0 for weights in self.weights], []
        for k in range(1, len(used)):
            options = ((j, *self._connected(j, k)) for j in range(k))
            counted = ((len(np.unique(sets[used[k]])), j, rows, sets) for j, rows, sets in options)
            partners.append(max(counted, key=lambda option: option[0]))
        rank = int(sum(map(np.count_nonzero, used)) - sum(count for count, *_ in partners))
        found: list[Floats] = []
        for probe in islice(self._redundancies(), MOST_PROBES * (len(used) > 2)):
            effects = [np.zeros(len(used[0])), *(probe[block] for block in self._blocks)]
            for k in range(len(used) - 1, 1, -1):
                _, j, rows, sets = partners[k - 1]
                constants = effects[k].copy()  # A set's code is one of its levels.
                effects[k] -= constants[sets]
                effects[j] += constants[rows]
            new = np.concatenate(effects[2:]) * np.concatenate(used[2:])
            for known in found * 2:  # Twice, so that rounding leaves no part along them.
                new -= known * (known @ new)
            if np.abs(new).max() < NO_REDUNDANCY:
                break
            found.append(new / np.linalg.norm(new))
        return rank - len(found), len(found) < MOST_PROBES


class _Stalled(Exception):
    """Plain steps make too little progress."""


def _watching(shape: tuple[int, int]) -> Any:
    """A preconditioner that changes nothing. It is where the solver shows its residuals."""
    from scipy.sparse.linalg import LinearOperator

    lengths: list[float] = []

    def watch(residual: Floats) -> Floats:
        lengths.append(float(np.linalg.norm(residual)))
        if len(lengths) > PLAIN_STEPS and lengths[-1] > PROGRESS * lengths[-1 - PLAIN_STEPS]:
            raise _Stalled
        return residual

    return LinearOperator(shape, watch, dtype=float)


def _inverse(values: Floats) -> Floats:
    return 1 / np.where(values > 0, values, np.inf)


def _with_several(table: Any) -> tuple[Any, Floats]:
    """The rows of a sparse table that have several entries, and 1 / the total of each."""
    several = np.diff(table.indptr) > 1
    table = table if several.all() else table[several]
    return table, _inverse(table @ np.ones(table.shape[1]))


def _diagonal(table: Any, per_row: Floats) -> Floats:
    left = table.data * (1 - table.data * np.repeat(per_row, np.diff(table.indptr)))
    return np.bincount(table.indices, left, table.shape[1]).clip(0.0)


@summing_kernel
def _subtract_shared(
    starts: Codes, columns: Codes, shared: Floats, per_row: Floats, effects: Floats, out: Floats
) -> None:
    """Subtract C′N⁻¹C·effects. Unsigned places skip the test for negative ones."""
    for row in range(len(per_row)):
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        a = b = c = d = 0.0
        for k in range(first, end):
            j, weight = np.uint64(columns[k]), shared[k]
            a, b = a + weight * effects[j, 0], b + weight * effects[j, 1]
            c, d = c + weight * effects[j, 2], d + weight * effects[j, 3]
        for k in range(first, end):
            j, weight = np.uint64(columns[k]), shared[k] * per_row[row]
            out[j, 0], out[j, 1] = out[j, 0] - weight * a, out[j, 1] - weight * b
            out[j, 2], out[j, 3] = out[j, 2] - weight * c, out[j, 3] - weight * d


@kernel
def _join(starts: Codes, columns: Codes, parents: Codes, of_rows: Codes) -> None:
    """Union and find, after which each column and row has the least column of its set."""
    for row in range(len(of_rows)):
        for k in range(starts[row], starts[row + 1]):
            root = np.int64(columns[k])
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            other = root if of_rows[row] < 0 else of_rows[row]
            parents[max(root, other)] = of_rows[row] = min(root, other)
    for column in range(len(parents)):
        parents[column] = parents[parents[column]]
    for row in range(len(of_rows)):
        of_rows[row] = parents[of_rows[row]]


@kernel
def _add_leverage(
    starts: Codes,
    columns: Codes,
    shared: Floats,
    per_row: Floats,
    inverse: Floats,
    of_mean: Floats,
    first: Codes,
    second: Codes,
    leverage: Floats,
) -> None:
    """Add (z − m)′·diag(inverse)·(z − m), where m is the mean of z in the row's first level."""
    for i in range(len(first)):
        row, column = first[i], second[i]
        low, left = np.int64(starts[row]), np.int64(starts[row + 1] - starts[row])
        while left > 1:
            half = left >> 1
            low, left = low + half * (columns[low + half] <= column), left - half
        own = (1 - 2 * shared[low] * per_row[row]) * inverse[column]
        leverage[i] += max(own + of_mean[row], 0.0)
