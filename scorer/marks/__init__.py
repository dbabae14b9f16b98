"""Marks: error annotations on the spans of an essay that the error head detects."""

from scorer.marks.kinds import ERROR_CATEGORIES, KINDS

__all__ = ["ERROR_CATEGORIES", "KINDS"]
