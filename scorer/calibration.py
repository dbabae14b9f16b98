"""Map raw predictions to rubric scores and prediction intervals, fitted on held-out essays.

Minimum-error predictions regress to the mean, so rounding them would underscore strong essays and
overscore weak ones. `score` is therefore rescaled to the variance of the raters' scores.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from scorer.results import TraitResult
from scorer.rubrics import Trait

COVERAGE = 0.8
MAX_STRETCH = 1.6
"""Matching the variance needs a factor of 1 / r, which for a weak model only amplifies noise."""


def compute_interval(errors: ArrayLike) -> tuple[float, float]:
    """Return the lower and upper offsets of the central `COVERAGE` interval of `errors`.

    Weibull plotting positions, k / (n + 1), keep the coverage valid for small samples.
    """
    quantiles = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    lower_offset, upper_offset = np.quantile(np.asarray(errors), quantiles, method="weibull")
    return min(float(lower_offset), 0), max(float(upper_offset), 0)


class Calibration(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    shift: float = 0
    """The bias added to each raw prediction, so that the mean equals the raters' mean."""
    centre: float
    stretch: float
    below: float
    above: float
    knee: float = 0
    steepen: float = 0
    """The extra slope below `knee`, for training data with few weak essays."""

    @classmethod
    def fit(cls, predictions: ArrayLike, labels: ArrayLike) -> Self:
        """Fit a calibration to `predictions` and `labels`. A missing label is NaN."""
        has_label = ~np.isnan(labels)
        y_pred, y_true = (
            np.asarray(predictions, float)[has_label],
            np.asarray(labels, float)[has_label],
        )
        shift = np.mean(y_true - y_pred)
        lower_offset, upper_offset = compute_interval(y_true - y_pred - shift)
        return cls(
            shift=shift,
            centre=y_true.mean(),
            stretch=np.clip(y_true.std() / max(y_pred.std(), 1e-9), 1, MAX_STRETCH),
            below=lower_offset,
            above=upper_offset,
        )

    def calibrate_prediction(self, trait: Trait, prediction: float) -> TraitResult:
        def clip_to_scale(value: float) -> float:
            return round(min(max(value, trait.min), trait.max), 3)

        prediction += self.shift
        prediction -= self.steepen * max(self.knee - prediction, 0)
        score = trait.round_to_scale(self.centre + (prediction - self.centre) * self.stretch)
        return TraitResult(
            score=score,
            estimate=clip_to_scale(prediction),
            low=min(clip_to_scale(prediction + self.below), score),
            high=max(clip_to_scale(prediction + self.above), score),
        )
