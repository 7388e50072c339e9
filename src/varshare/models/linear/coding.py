"""Linear forms of numeric columns and dummy-coded categories, evaluated on rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.data.batch import Groups
from varshare.summaries.cross_products import Gram


class LinearForms(NamedTuple):
    """Forms of a `Gram`'s centred columns, as tables that need no matrix of dummies."""

    numeric: Floats
    """Forms by (1, the numeric columns)."""
    by_level: list[Floats]
    """For each category, forms by level."""

    @staticmethod
    def of(coefficients: Floats, gram: Gram) -> "LinearForms":
        """`coefficients` are forms by the columns, which may run on into the outcomes."""
        coding, width = gram.coding, coefficients.shape[1]
        centres = [-np.dot(coefficients, each[:, :width].T) for each in gram.effects]
        numeric = np.zeros((len(coefficients), 1 + width - coding.width))
        numeric[:, 1:] = coefficients[:, coding.width :]
        if not coding.absorbed:
            numeric[:, :1] = centres[0]
        return LinearForms(numeric, coding.by_level(coefficients, centres))

    def at(self, values: Floats, categories: Sequence[Groups], rows: slice = slice(None)) -> Floats:
        """Forms by rows. `values` are the `Scale.deviations` of the numbers and outcomes."""
        forms: Floats = np.matmul(self.numeric, values[: self.numeric.shape[1], rows])
        for table, (codes, _) in zip(self.by_level, categories, strict=True):
            forms += table.take(codes[rows], axis=1)
        return forms
