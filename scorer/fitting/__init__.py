"""Closed-form fitting of any rubric from a few labeled essays. See docs/training.md.

It works on stored vectors and needs only NumPy and SciPy, so a web process can use it.
`scorer.fitting.text_fitting`, which starts from text, loads the encoder.
"""

from scorer.fitting.cross_validation import CrossValidationMetrics
from scorer.fitting.fitted_model import Fit
from scorer.fitting.sampling import spread
from scorer.fitting.trainer import fit
from scorer.fitting.validation import MIN_ESSAYS, stack

__all__ = ["MIN_ESSAYS", "CrossValidationMetrics", "Fit", "fit", "spread", "stack"]
