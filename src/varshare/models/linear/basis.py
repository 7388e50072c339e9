"""The numeric columns that least squares works on, and the way back to the user's own."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Batch, Groups
from varshare.data.levels import read_only
from varshare.summaries.capacity import require_summable
from varshare.summaries.cross_products import CrossProducts
from varshare.summaries.row_products import own_thread
from varshare.summaries.scale import Scale


class Preconditioner(NamedTuple):
    """matrix · (the terms in `scale`): the same fit, from columns that are nearly orthogonal."""

    scale: Scale
    matrix: Floats


class Given(NamedTuple):
    """How many of the first columns of each kind are in the role `given`. They get no powers."""

    numbers: int = 0
    categories: int = 0


NOTHING_GIVEN = Given()


@dataclass(frozen=True)
class Basis:
    """How a batch becomes columns. Terms run by power, and by predictor within each power."""

    x: tuple[str, ...] = ("x",)
    """The roles that hold predictors."""
    y: str = "y"
    intercept: bool = True
    degree: int = 1
    spans: Floats | None = None
    """For a polynomial, each numeric predictor's midpoint and half range."""
    preconditioner: Preconditioner | None = None
    given: Given = NOTHING_GIVEN

    def categories(self, batch: Batch) -> list[Groups]:
        return [column for role in self.x for column in batch.groups.get(role, ())]

    def terms(self, batch: Batch, precision: Any = np.float64) -> list[Floats]:
        """Powers are Chebyshev polynomials over the predictor's range, which keeps their digits."""
        if self.spans is None:
            return [block for role in self.x for block in batch.numbers.get(role, ())]
        middle, half = self.spans.T[:, :, None]
        x = np.vstack([block.T for block in batch.numbers["x"]], dtype=precision)
        t = (x - middle) / half
        terms = np.empty((self.degree + 1, *t.shape), precision)
        terms[0] = 1.0 if self.intercept else x / (abs(middle) + half)
        terms[1] = t * terms[0]
        t *= 2
        for power in range(2, self.degree + 1):
            np.multiply(t, terms[power - 1], out=terms[power])
            terms[power] -= terms[power - 2]
        used = terms[1:] if self.intercept else terms[:-1]
        return [*batch.numbers.get("given", ()), read_only(used.reshape(-1, batch.rows).T)]

    def numbers(self, batch: Batch) -> list[Floats]:
        terms = self.terms(batch)
        if self.preconditioner is None:
            return terms
        scale, matrix = self.preconditioner
        values = scale.deviations(terms, batch.rows)
        with own_thread(values):
            return [read_only((matrix @ values[1:]).T)]

    def add(
        self, summary: CrossProducts | None, batch: Batch, origin: Floats | None = None
    ) -> CrossProducts:
        """Suits `Table.fold`."""
        require_summable(batch)
        columns = self.numbers(batch), self.categories(batch), batch.numbers[self.y]
        return CrossProducts.add(summary, *columns, batch.case_weights, origin)
