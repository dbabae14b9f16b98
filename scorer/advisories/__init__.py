"""Advisories: warnings to the teacher that an essay's scores may be unreliable."""

from scorer.advisories.codes import LABELS, student_advice
from scorer.advisories.similarity import (
    SIMILARITY_THRESHOLD,
    build_similarity_advisory,
    compute_signature,
    estimate_overlap,
)

__all__ = [
    "LABELS",
    "SIMILARITY_THRESHOLD",
    "build_similarity_advisory",
    "compute_signature",
    "estimate_overlap",
    "student_advice",
]
