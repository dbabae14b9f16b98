"""Comment candidates. A normalized score is a score's position on its scale, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass

from scorer.comments.aspects import Aspect

MEDIUM_SCORE = 0.5
HIGH_SCORE = 0.75


@dataclass(frozen=True)
class StrengthComment:
    aspect: Aspect
    weight: float
    """The ranking weight, from 0 to about 1."""
    text: str
    min_score: float = 0
    """The minimum normalized score that this comment is consistent with."""


@dataclass(frozen=True)
class ImprovementSuggestion:
    aspect: Aspect
    weight: float
    """The expected benefit to the essay, from 0 to about 1."""
    observation: str
    """The measured evidence. It is omitted for a high score, which it could seem to contradict."""
    recommendation: str
    """The recommended action, which must be understandable without `observation`."""
    next_step: str
    """A one-line version of `recommendation`, for the essay's next steps."""
    advanced_recommendation: str = ""
    """The replacement for `recommendation` when the score is high."""


CommentCandidate = StrengthComment | ImprovementSuggestion


def format_list(phrases: Sequence[str], conjunction: str = "and") -> str:
    return (
        f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}" if len(phrases) > 1 else phrases[0]
    )


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
