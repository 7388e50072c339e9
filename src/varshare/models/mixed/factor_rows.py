"""One factor's effects by themselves, as a small matrix for each level."""

from typing import NamedTuple

import numpy as np

from varshare.arrays import Floats
from varshare.models.mixed.covariances import principal_axes
from varshare.models.mixed.layout import Layout
from varshare.models.mixed.ratings import totals_by


class NormalLevels(NamedTuple):
    """Each level's effects, given the other factors', where its rows have the information S."""

    roots: Floats
    variances: Floats
    """V = roots′·roots = (Γ⁻¹ + S)⁻¹."""
    shrink: Floats
    """I − VS."""
    traces: Floats
    """The derivative of Σ log det(I + ΓS) in γ."""


class FactorRows:
    """The rows by level of one factor, with the columns of its intercept and all its slopes."""

    def __init__(self, layout: Layout, factor: int, successes: Floats, trials: Floats) -> None:
        own, covariances = np.flatnonzero(layout.order == factor).tolist(), layout.covariances
        terms = [layout.terms[k] for k in own]
        self.codes, self.successes, self.trials = terms[0].groups.codes, successes, trials
        self.size = covariances.size
        self.order = np.argsort(self.codes, kind="stable")
        self.starts = np.append(0, np.bincount(self.codes).cumsum())
        columns = [each for term in terms for each in term.columns]
        self.columns = np.array([np.ones(len(trials)) if z is None else z for z in columns])
        self.cells = np.full((len(columns), len(columns)), covariances.size)
        """The place in γ of each entry of the effects' covariance, or one past its end for a 0."""
        ends = np.cumsum([len(term.columns) for term in terms])
        for k, term, end in zip(own, terms, ends, strict=True):
            block = slice(end - len(term.columns), end)
            self.cells[block, block] = covariances.cells[k]

    def totals(self, values: Floats) -> Floats:
        """Z′·values, as a column for each level."""
        return np.array([totals_by(self.codes, z * values) for z in self.columns]).T[..., None]

    def products(self, weights: Floats) -> Floats:
        """Z′·diag(weights)·Z for each level."""
        return np.concatenate([self.totals(z * weights) for z in self.columns], axis=2)

    def by_row(self, effects: Floats) -> Floats:
        """Z times a column for each level."""
        rows: Floats = (effects[..., 0].T.take(self.codes, axis=1) * self.columns).sum(axis=0)
        return rows

    def forms(self, matrices: Floats) -> Floats:
        """z′Az for each row, with its level's A."""
        each = [z * self.by_row(matrices[..., a, None]) for a, z in enumerate(self.columns)]
        forms: Floats = np.sum(each, axis=0)
        return forms

    def in_ratios(self, matrices: Floats) -> Floats:
        """From each level's derivative in its covariance matrix to the whole one in γ."""
        cells = np.bincount(self.cells.ravel(), matrices.sum(axis=0).ravel(), self.size + 1)
        return cells[:-1].astype(np.float64)

    def normal(self, weights: Floats, ratios: Floats) -> NormalLevels:
        information = self.products(weights)
        sizes, axes = principal_axes(np.append(ratios, 0.0)[self.cells])
        root, unit = axes * np.sqrt(sizes) @ axes.T, np.eye(len(sizes))
        if len(sizes) == 1:
            roots = root / np.sqrt(1 + sizes * information)
        else:
            roots = np.linalg.inv(np.linalg.cholesky(unit + root @ information @ root)) @ root
        shrink = unit - (variances := roots.mT @ roots) @ information
        return NormalLevels(roots, variances, shrink, self.in_ratios(information @ shrink))
