"""Many outcomes that each lack some rows, without a design of its own for each."""

import numpy as np

from varshare.arrays import Floats, Mask
from varshare.models.mixed.design import DesignWithGaps, MixedDesign
from varshare.models.mixed.f_test import FactorsTest
from varshare.models.mixed.identification import unidentified
from varshare.models.mixed.outcomes import CHUNK_CELLS, RemlStatus, chunks, fixed_products, prepare
from varshare.models.mixed.reml import fit_chunks, fit_scaled
from varshare.models.mixed.shares import MixedFits, Wanted
from varshare.runtime.threads import single_threaded_blas

# A fixed column that keeps less than this part of its variance on an outcome's rows is lost.
LOST = 1e-6


def fit_with_gaps(
    design: MixedDesign, outcomes: Floats, confidence_level: float | None
) -> MixedFits | None:
    """`outcomes` is rows by outcomes, with NaN for a gap. None if the design is too large."""
    layout = design.layout
    cells = max(max(layout.levels) * layout.slots, layout.rows * len(layout.columns))
    if cells > CHUNK_CELLS or layout.sparse_columns is not None:
        return None

    def fit(chunk: Floats) -> MixedFits:
        present = ~np.isnan(chunk := np.ascontiguousarray(chunk))
        any_value = chunk[np.arange(len(chunk)), present.argmax(axis=1)]
        theirs = DesignWithGaps(layout, present)
        scaled = prepare(theirs, np.where(present, chunk, any_value[:, None]))
        absorbed, aliased = unidentified(theirs, scaled.columns)
        changed = absorbed.any(axis=1) | aliased.any(axis=1) | ~_keeps_layout(theirs)
        scaled.status[changed] = RemlStatus.DESIGN_CHANGED
        scaled.columns.within[changed] = np.nan  # So that they stop at the first step.
        return fit_scaled(theirs, scaled, Wanted(confidence_level), FactorsTest(theirs))

    with single_threaded_blas():
        return fit_chunks(fit, chunks(layout, outcomes, cells // 2))


def _keeps_layout(design: DesignWithGaps) -> Mask:
    """Whether every fixed column is still there, and the factors still rank alike by levels."""
    layout, sizes = design.layout, design.sizes[:, None]
    seen = [
        (design.sizes > 0).sum(axis=1, keepdims=True),
        (design.to_slots(sizes)[:, 0] > 0) @ layout.patterns.members.T,
        (np.vecdot(design.column_sums.means, sizes) > 0) @ layout.border.members[:, :-1].T,
    ]
    levels = np.hstack(seen)[:, np.argsort(layout.order)]
    same_order = np.argsort(-levels, axis=1, kind="stable") == layout.order
    kept = fixed_products(design)[1] > LOST * sizes.sum(axis=2)
    keeps: Mask = same_order.all(axis=1) & kept.all(axis=1)
    return keeps
