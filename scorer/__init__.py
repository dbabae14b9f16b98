"""The essay scoring library: `scorer.load("ellipse").score([...])`.

Importing this package loads neither a model nor torch.
"""

from scorer.errors import ScorerError
from scorer.model import Model, Reader, load
from scorer.results import Essay, Result

__all__ = ["Essay", "Model", "Reader", "Result", "ScorerError", "load"]
