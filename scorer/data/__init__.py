"""Parsers for the score columns of training tables."""

from scorer.data.ielts_criteria import add_criterion_columns
from scorer.data.score_columns import build_trait_roles, parse_score

__all__ = ["add_criterion_columns", "build_trait_roles", "parse_score"]
