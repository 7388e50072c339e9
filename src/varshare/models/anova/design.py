"""The linear model between units, and the hypothesis that each of its terms stands for.

Every contrast of a subject's cells is an outcome of the same model. Its intercept is then a term
within subjects, and its other terms are interactions with that one.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.models.anova.contrasts import Term, effect_columns, helmert
from varshare.models.linear.basis import Basis
from varshare.models.linear.coding import LinearForms
from varshare.models.linear.rank import orthogonalise, whitening
from varshare.summaries.cross_products import CrossProducts, Gram

BASIS = Basis(("cell", "given"))
# The first hypotheses divide the whole fit: the mean, then the covariates, then the factors.
MEAN, GIVEN, FACTORS, INTERCEPT = range(4)


class Hypothesis(NamedTuple):
    """Both are orthonormal rows in the model's orthonormal columns."""

    tested: Floats
    ignored: Floats
    """The part of the model that the test does not adjust for, and that chance can mix into it."""


@dataclass(frozen=True)
class Design:
    products: CrossProducts
    gram: Gram
    forms: Floats
    """The orthonormal columns but the constant one, as forms of the columns of `gram`."""
    hypotheses: list[Hypothesis]
    """The four that are named above, then one for each covariate, then one for each term."""
    terms: list[Term]
    ss_type: int
    aliased: list[Term]
    """Interactions that were left out, since lower terms can stand in for them wholly."""
    pooled: list[Term]
    """Interactions that were left out to serve as the error, since nothing else could."""
    complete: list[bool]
    """Whether each of `terms` has all the degrees of freedom that its levels allow."""

    @property
    def rank(self) -> int:
        return len(self.forms) + 1

    @property
    def units(self) -> int:
        return round(self.products.weight)

    @property
    def first_term(self) -> int:
        return len(self.hypotheses) - len(self.terms)

    @property
    def imbalance(self) -> float:
        """How much of the sampling error of a random design this one can have, from 0 to 1.

        Cells of equal size were chosen, not drawn. By the Cauchy–Schwarz inequality, unequal ones
        move any mean by at most √χ² standard errors, for Pearson's χ² against equal sizes.
        """
        if len(self.products.levels) > 1 or len(self.products.sums) > 1:
            return 1.0
        sizes = np.rint(self.products.levels[0][:, 0])
        sizes = sizes[sizes > 0]
        return min(float(np.sum((sizes - sizes.mean()) ** 2) / sizes.mean()), 1.0)

    def values(self, batch: Batch) -> Floats:
        return self.products.scale.deviations(
            [*BASIS.terms(batch), *batch.numbers["y"]], batch.rows
        )

    def linear_forms(self) -> LinearForms:
        """Of all the orthonormal columns."""
        forms = LinearForms.of(np.vstack([np.zeros(len(self.gram.xx)), self.forms]), self.gram)
        forms.numeric[0, 0] = self.units**-0.5
        return forms

    def columns(self, batch: Batch) -> Floats:
        return self.linear_forms().at(self.values(batch), BASIS.categories(batch))


class Model(NamedTuple):
    """What is to be fitted."""

    levels: dict[int, Codes]
    """Each factor's level in each cell that has rows."""
    terms: Sequence[Term]
    """By rising order."""
    covariates: Sequence[Sequence[int]]
    """The columns of each, counting the categories first and the numbers after them."""
    contained: Set[tuple[int, int]]
    """The pairs of covariates whose second is an interaction of the first."""
    ss_type: int


def fit_design(products: CrossProducts, model: Model) -> Design:
    gram, first = products.gram(), 1 + len(model.covariates)
    blocks = _blocks(products, gram, model)
    of_terms = dict(zip(model.terms, blocks[first:], strict=True))

    def columns_of(terms: Sequence[Term]) -> _Columns:
        return _Columns([*blocks[:first], *(of_terms[t] for t in terms)], gram, products.weight)

    columns = columns_of(terms := list(model.terms))
    aliased, pooled = _aliased(columns, terms), list[Term]()
    if aliased:
        columns = columns_of(terms := [term for term in terms if term not in aliased])
    while len(columns.forms) >= round(products.weight) and terms and len(terms[-1]) > 1:
        pooled += [term for term in terms if len(term) == len(terms[-1])]
        columns = columns_of(terms := [term for term in terms if term not in pooled])

    everything = range(len(columns.places))
    parts = columns.in_turn([[0], range(1, first), everything[first:]])
    whole = [
        Hypothesis(part, np.vstack([part[:0], *parts[k + 1 :]])) for k, part in enumerate(parts)
    ]
    tests = [columns.test(j, [k for k in everything if k != j]) for j in everything]
    # With one outcome there are no terms within subjects, and the intercept is of no interest.
    needed = [*[0] * (len(gram.yy) > 1), *everything[first:]]
    ss_type = model.ss_type if all(columns.is_whole(j, tests[j]) for j in needed) else 2
    if ss_type == 3:
        # The intercept is taken at the covariates' means, which are a sample's.
        centred = [test.tested for test in tests[1:first]]
        tests[0] = tests[0]._replace(ignored=np.vstack([tests[0].ignored, *centred]))
    else:
        tests[0] = whole[MEAN]
        for j in {1 + low for low, _ in model.contained}:
            others = [k for k in everything if k != j and (j - 1, k - 1) not in model.contained]
            tests[j] = columns.test(j, others)
        for j, term in enumerate(terms):
            others = [first + k for k, other in enumerate(terms) if not set(term) <= set(other)]
            tests[first + j] = columns.test(first + j, [*range(first), *others])
    complete = [columns.is_whole(j, tests[j]) for j in everything[first:]]
    forms = (columns.forms @ columns.coding)[1:, 1:]
    return Design(products, gram, forms, whole + tests, terms, ss_type, aliased, pooled, complete)


def _blocks(products: CrossProducts, gram: Gram, model: Model) -> list[Floats]:
    """The intercept, each covariate and each term, as forms of 1 and the columns of `gram`."""
    identity = np.eye(1 + len(gram.xx))

    def coded(category: int, contrasts: Floats) -> Floats:
        weights = products.levels[category][:, 0]
        table = np.zeros((contrasts.shape[1], len(weights)))
        table[:, weights > 0] = contrasts.T
        block = np.zeros((len(table), len(identity)))
        block[:, 0] = table @ weights / products.weight
        steps = table[:, gram.coding.levels[category]] - table[:, weights.argmax(), None]
        block[:, 1:][:, gram.coding.blocks[category]] = steps
        return block

    sizes = [int(np.count_nonzero(table[:, 0])) for table in products.levels]
    given = [coded(j, helmert(size)) for j, size in enumerate(sizes) if j]
    given += list(identity[1 + gram.coding.width :, None])
    covariates = (np.vstack([identity[:0], *(given[j] for j in own)]) for own in model.covariates)
    effects = (coded(0, each) for each in effect_columns(model.terms, model.levels))
    return [identity[:1], *covariates, *effects]


class _Columns:
    """The model's columns in blocks, of which the first is the intercept."""

    def __init__(self, blocks: Sequence[Floats], gram: Gram, weight: float) -> None:
        self.coding = np.vstack(blocks)
        means, centred = self.coding[:, 0], self.coding[:, 1:]
        self.gram = centred @ gram.xx @ centred.T + weight * np.outer(means, means)
        self.forms = whitening(self.gram)
        self.coordinates = self.gram @ self.forms.T
        ends = np.cumsum([len(block) for block in blocks]).tolist()
        self.places = [range(end - len(b), end) for b, end in zip(blocks, ends, strict=True)]

    def in_turn(self, sets: Sequence[Sequence[int]]) -> list[Floats]:
        """What each set of blocks adds to those before it."""
        places = [[place for j in blocks for place in self.places[j]] for blocks in sets]
        order = np.array([place for each in places for place in each])
        gram = self.gram[order[:, None], order]
        rows, kept, _ = orthogonalise(gram, gram.diagonal(), np.zeros(len(gram)))
        added, owner = (
            rows @ self.coordinates[order],
            np.repeat(range(len(sets)), [*map(len, places)]),
        )
        return [added[(owner == k) & (kept > 0)] for k in range(len(sets))]

    def is_whole(self, block: int, test: Hypothesis) -> bool:
        return len(test.tested) == len(self.places[block])

    def test(self, block: int, after: Sequence[int]) -> Hypothesis:
        rest = [j for j in range(len(self.places)) if j != block and j not in after]
        if not rest and len(self.forms) == len(self.gram):
            # A column of the inverse is orthogonal to every column of the model but its own.
            dual = self.forms[:, self.places[block]].T
            return Hypothesis(whitening(dual @ dual.T) @ dual, dual[:0])
        return Hypothesis(*self.in_turn([after, [block], rest])[1:])


def _aliased(columns: _Columns, terms: Sequence[Term]) -> list[Term]:
    if len(columns.forms) == len(columns.gram):
        return []
    first, orders = len(columns.places) - len(terms), list(map(len, terms))
    return [
        term
        for j, term in enumerate(terms)
        if len(term) > 1
        and not len(columns.test(first + j, range(first + orders.index(len(term)))).tested)
    ]
