"""The input and output types of scoring."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

MIN_WORDS = 10
MAX_WORDS = 20_000
MAX_CHARACTERS = 200_000
MAX_TOKENS = 40_000
"""Encoder tokens. `MAX_WORDS` words of English are about 28,000."""


@dataclass(frozen=True)
class Essay:
    """An essay's original text, with its assignment's prompt, model answer and source passage."""

    text: str
    id: str = ""
    prompt: str = ""
    reference: str = ""
    """The teacher's model answer."""
    source: str = ""
    """The passage that the essay responds to."""


class TraitResult(BaseModel):
    score: float
    """The score on the rubric's scale, calibrated to the variance of the raters' scores."""
    estimate: float
    """The minimum-error prediction."""
    low: float
    """The lower bound of the 80% prediction interval for a rater's score."""
    high: float
    comment: str = ""


class Mark(BaseModel):
    """An error annotation on `text[start:end]`, in code points. An insertion has `start == end`."""

    start: int
    end: int
    kind: str
    message: str
    suggestion: str | None = None
    """The replacement: None for no suggestion, and empty to delete."""


type PartKind = Literal[
    "heading", "title", "prompt", "references", "word_count", "quotation", "citation", "url"
]

UNSCORED_KINDS: tuple[PartKind, ...] = ("heading", "title", "prompt", "references", "word_count")
"""The other kinds lie inside the body: they are scored with it, and get no marks."""


class Part(BaseModel, frozen=True):
    """A span `text[start:end]`, in code points, that is not the student's own prose."""

    start: int
    end: int
    kind: PartKind


class Advisory(BaseModel):
    """A warning to the teacher about a whole essay."""

    code: str
    message: str


class Vector(BaseModel):
    """An essay's pooled features, from which any head on the same encoder can score it again."""

    encoder: str
    """The fingerprint of the encoder that made it."""
    data: bytes
    """Little-endian float16."""

    @classmethod
    def from_array(cls, encoder: str, values: ArrayLike) -> Self:
        return cls(encoder=encoder, data=np.asarray(values, "<f2").tobytes())


class Result(BaseModel):
    """The output for one essay.

    An unscorable essay has no traits, no overall score, and an advisory that gives the reason.
    """

    id: str
    model: str
    overall: float | None = None
    traits: dict[str, TraitResult] = {}
    marks: list[Mark] = []
    parts: list[Part] = []
    advisories: list[Advisory] = []
    next_steps: list[str] = []
    vector: Vector | None = Field(default=None, exclude=True, repr=False)
