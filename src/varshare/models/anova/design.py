"""The linear model between units, and the hypothesis that each of its terms stands for.

Every contrast of a subject's cells is an outcome of the same model. Its intercept is then a term
within subjects, and its other terms are interactions with that one.
"""

from collections.abc import Sequence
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


def fit_design(
    products: CrossProducts, levels: dict[int, Codes], terms: Sequence[Term], ss_type: int
) -> Design:
    """`levels` has each factor's level in each cell with rows. Covariates run categories first."""
    gram, terms = products.gram(), list(terms)
    blocks = _blocks(products, gram, effect_columns(terms, levels))
    first = len(blocks) - len(terms)
    columns = _Columns(blocks, gram, products.weight)
    aliased, pooled = [], list[Term]()
    if len(columns.forms) < len(columns.gram):
        aliased = [t for j, t in enumerate(terms) if len(t) > 1 and _is_aliased(columns, terms, j)]
    while True:
        kept = [j for j, term in enumerate(terms) if term not in aliased + pooled]
        if aliased or pooled:
            own = [*blocks[:first], *(blocks[first + j] for j in kept)]
            columns = _Columns(own, gram, products.weight)
        order = max((len(terms[j]) for j in kept), default=0)
        if len(columns.forms) < round(products.weight) or order < 2:
            break
        pooled += [terms[j] for j in kept if len(terms[j]) == order]
    terms = [terms[j] for j in kept]

    everything = range(len(columns.places))
    tests = [columns.test([j], [k for k in everything if k != j]) for j in everything]
    is_whole = [len(test.tested) == len(at) for test, at in zip(tests, columns.places, strict=True)]
    whole_fit = columns.in_turn([[0], range(1, first), range(first, len(everything))])
    hypotheses = [
        Hypothesis(part, np.vstack([part[:0], *whole_fit[k + 1 :]]))
        for k, part in enumerate(whole_fit)
    ]
    if ss_type == 3 and is_whole[0] and all(is_whole[first:]):
        # The intercept is taken at the covariates' means, which are a sample's.
        centred = [test.tested for test in tests[1:first]]
        tests[0] = tests[0]._replace(ignored=np.vstack([tests[0].ignored, *centred]))
    else:
        ss_type, tests[0] = 2, hypotheses[MEAN]
        for j, term in enumerate(terms):
            others = [first + k for k, other in enumerate(terms) if not set(term) <= set(other)]
            tests[first + j] = columns.test([first + j], [*range(first), *others])
    complete = [len(tests[j].tested) == len(columns.places[j]) for j in everything[first:]]
    forms = (columns.forms @ columns.coding)[1:, 1:]
    return Design(
        products, gram, forms, hypotheses + tests, terms, ss_type, aliased, pooled, complete
    )


def _blocks(products: CrossProducts, gram: Gram, effects: Sequence[Floats]) -> list[Floats]:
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
    categories = [coded(j, helmert(size)) for j, size in enumerate(sizes) if j]
    numbers = identity[1 + gram.coding.width :, None]
    return [identity[:1], *categories, *numbers, *(coded(0, each) for each in effects)]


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

    def test(self, tested: Sequence[int], after: Sequence[int]) -> Hypothesis:
        rest = [j for j in range(len(self.places)) if j not in tested and j not in after]
        if not rest and len(self.forms) == len(self.gram):
            # A column of the inverse is orthogonal to every column of the model but its own.
            dual = self.forms[:, [place for j in tested for place in self.places[j]]].T
            return Hypothesis(whitening(dual @ dual.T) @ dual, dual[:0])
        return Hypothesis(*self.in_turn([after, tested, rest])[1:])


def _is_aliased(columns: _Columns, terms: Sequence[Term], j: int) -> bool:
    first = len(columns.places) - len(terms)
    lower = [first + k for k, other in enumerate(terms) if len(other) < len(terms[j])]
    return not len(columns.in_turn([[*range(first), *lower], [first + j]])[1])
