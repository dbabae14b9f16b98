"""Detect near-duplicate essays with bottom-k MinHash signatures, without storing their texts.

Store `compute_signature(essay)`, at most 512 bytes, with each submission. Then pass it to
`check_similarity` with the other students' signatures for the same assignment. The overlap is
symmetric, so the advisory applies equally to the earlier essay.
"""

import zlib
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from scorer.english.ngrams import get_casefolded_words, iter_ngrams
from scorer.parts import extract_body
from scorer.results import MAX_CHARACTERS, Advisory, Essay
from scorer.text import normalize_text

ADVISORY_CODE = "similar_to_classmate"
SIMILARITY_THRESHOLD = 0.5
"""The minimum `estimate_overlap` for the advisory."""

_SHINGLE_LENGTH = 4
_SIGNATURE_LENGTH = 128
_MIN_SHINGLES = 30


def compute_signature(essay: Essay) -> bytes:
    """Return the smallest hashes of the essay's 4-grams, excluding the prompt's and source's.

    With too few 4-grams the signature is empty, and matches nothing.
    """
    hashes = (
        _hash_shingles(extract_body(essay))
        - _hash_assignment_text(essay.prompt)
        - _hash_assignment_text(essay.source)
    )
    return (
        np.array(sorted(hashes)[:_SIGNATURE_LENGTH], "<u4").tobytes()
        if len(hashes) >= _MIN_SHINGLES
        else b""
    )


def estimate_overlap(first_signature: bytes, second_signature: bytes) -> float:
    """Estimate the fraction of the shorter essay's 4-grams that the other contains."""
    hash_arrays = [
        np.frombuffer(signature, "<u4") for signature in (first_signature, second_signature)
    ]
    # A full signature says nothing about hashes above its last, so compare only below that.
    limit = min(
        (hashes[-1] for hashes in hash_arrays if len(hashes) == _SIGNATURE_LENGTH),
        default=2**32 - 1,
    )
    first_hashes, second_hashes = (set(hashes[hashes <= limit].tolist()) for hashes in hash_arrays)
    return len(first_hashes & second_hashes) / max(
        min(len(first_hashes), len(second_hashes)), _MIN_SHINGLES // 3
    )


def check_similarity(signature: bytes, classmates: Mapping[str, bytes]) -> Advisory | None:
    """Return an advisory naming the most similar of `classmates`, or None below the threshold."""
    overlaps = (
        (estimate_overlap(signature, other_signature), name)
        for name, other_signature in classmates.items()
    )
    overlap, name = max(overlaps, default=(0.0, ""))
    return build_similarity_advisory(overlap, name) if overlap >= SIMILARITY_THRESHOLD else None


def build_similarity_advisory(overlap: float, classmate: str = "a classmate") -> Advisory:
    """Return the advisory for `overlap`, for callers that store pairwise overlaps."""
    return Advisory(
        code=ADVISORY_CODE,
        message=f"This essay and one by {classmate} are nearly the same: about {overlap:.0%} "
        "of the shorter one's wording is in both. That doesn't show who wrote it first.",
    )


@lru_cache(maxsize=64)
def _hash_assignment_text(text: str) -> frozenset[int]:
    """Return the shingle hashes of a prompt or source, cached because a class shares them."""
    return frozenset(_hash_shingles(text))


def _hash_shingles(text: str) -> set[int]:
    words = get_casefolded_words(normalize_text(text[:MAX_CHARACTERS]))
    return {zlib.crc32(" ".join(ngram).encode()) for ngram in iter_ngrams(words, _SHINGLE_LENGTH)}
