"""Generate per-trait comments and next steps.

No model is required, so a web process can rerun it.
"""

from scorer.comments.generator import GeneratedFeedback, write_feedback

__all__ = ["GeneratedFeedback", "write_feedback"]
