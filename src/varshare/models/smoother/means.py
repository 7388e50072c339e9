"""The fitted conditional means as functions of a batch, so that they can meet any row."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from varshare.arrays import Codes, Floats
from varshare.data.batch import Batch
from varshare.models.predictions.coding import InputCoding
from varshare.models.predictions.folds import out_of_fold
from varshare.models.predictions.user_model import FittedModel, UserModel
from varshare.models.smoother.learning import FittedMean
from varshare.models.smoother.observations import Observations
from varshare.models.smoother.predictors import Predictors
from varshare.models.smoother.sample.drawing import Encoder
from varshare.models.smoother.sample.sketch import Sketch


class FoldModel(NamedTuple):
    """The user's model as one fold fitted it, for the rows outside the sample."""

    model: FittedModel
    coding: InputCoding

    @staticmethod
    def fit(
        model: UserModel, coding: InputCoding, batch: Batch, data: Observations
    ) -> tuple["FoldModel", Floats]:
        """Also gives the sample's out-of-fold predictions."""
        weights = data.weight if np.ptp(data.weight) else None
        held_out = out_of_fold(model, coding.inputs(batch), batch.column("y"), weights, data.fold)
        return FoldModel(held_out.model, coding), held_out.predictions

    def __call__(self, batch: Batch) -> Floats:
        return self.model.predict(self.coding.inputs(batch))


@dataclass(frozen=True)
class ConditionalMeans:
    """E[Y | X, given] and E[Y | given], for the standardised outcome."""

    sketch: Sketch | None
    encoder: Encoder
    model: FoldModel | None
    full: FittedMean
    base: FittedMean | None
    centre: float
    block_folds: Codes | None
    """The fold of each block of time, if blocks were held out."""

    def predictors(self, batch: Batch) -> Predictors:
        encoder = self.encoder
        predictors = encoder(encoder.reader(self.sketch(batch) if self.sketch else batch))
        if self.model is None:
            return predictors
        return predictors.with_number(encoder.encoding.y(self.model(batch)))

    def held_out(
        self, batch: Batch, predictors: Predictors | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """The outcome and both means, less its own. A row meets a model that lacked one fold: that
        of its block, if it is in any."""
        predictors = predictors or self.predictors(batch)
        fits = np.empty((2, batch.rows))
        turns: list[tuple[int, Any, Predictors]] = [(0, slice(None), predictors)]
        if self.block_folds is not None:
            fold = self.block_folds[batch.groups["block"][0].codes]
            by_fold = ((k, np.flatnonzero(fold == k)) for k in np.unique(fold).tolist())
            turns = [(k, rows, predictors.take(rows)) for k, rows in by_fold]
        for fit, mean in zip(fits, (self.full, self.base), strict=True):
            for model, rows, own in turns:
                fit[rows] = mean(own, model) if mean else self.centre
        full, base = fits - self.centre
        return self.encoder.encoding.y(batch.column("y")) - self.centre, full, base

    def signal_and_residual(self, batch: Batch) -> tuple[Floats, Floats]:
        y, full, _ = replace(self, base=None).held_out(batch)
        return full[None], (y - full)[None]
