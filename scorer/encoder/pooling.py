"""Pool an essay's windows into the feature vector that every head takes as input.

A change here invalidates stored vectors and trained heads, so it needs a new bundle format.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scorer.encoder.config import EncoderConfig
from scorer.encoder.windowing import Window
from scorer.text import NormalizedText
from scorer.types import Floats

COUNT_FEATURES = ("words", "different words", "sentences", "paragraphs", "letters a word")


@dataclass(frozen=True)
class WindowOutput:
    """One window's contribution to the essay's per-layer means, and its tag probabilities."""

    mean: Floats
    mean_square: Floats
    tags: Floats
    adjusted_tags: Floats
    """`tags`, with each word's error probability adjusted by the `ErrorDetector`."""


@dataclass(frozen=True)
class EncoderOutput:
    """The output of one encoder pass over an essay."""

    text: NormalizedText
    vector: NDArray[np.float16]
    tags: Floats
    """For each of `text.words`, the probability of each of `tag_names`."""
    tag_names: Sequence[str]


def get_feature_slices(config: EncoderConfig, length: int) -> dict[str, slice]:
    """Return the slice of each feature block in a vector of `length`.

    The vector starts with the last tapped layer's mean, as in the MTAA paper.
    """
    errors_start = length - (len(config.tagger.tags) if config.tagger else 0)
    counts_start = errors_start - len(COUNT_FEATURES)
    return {
        "means": slice(0, counts_start // 2),
        "spreads": slice(counts_start // 2, counts_start),
        "counts": slice(counts_start, errors_start),
        "errors": slice(errors_start, length),
    }


def pool_windows(
    config: EncoderConfig,
    windows: Sequence[Window],
    outputs: Sequence[Any],
    xp: Any = np,
    to_device: Callable[[Any], Any] = np.asarray,
    to_numpy: Callable[[Any], Floats] = np.asarray,
) -> list[WindowOutput]:
    """Pool the network's `outputs` for `windows`, which ran as one padded batch.

    `xp` is NumPy or torch. `to_device` and `to_numpy` move arrays to and from its device, so that
    token vectors can stay on a GPU.
    """
    token_weights = np.zeros(outputs[0].shape[:2], np.float32)
    for row, window in zip(token_weights, windows, strict=True):
        row[: len(window.weights)] = window.weights
    weights, layers = to_device(token_weights), outputs[len(config.taps) - 1 :: -1]
    # einsum stays on this thread, where a BLAS call would compete with the runtime's threads.
    means = [xp.einsum("bt,bth->bh", weights, layer) for layer in layers]
    squares = [xp.einsum("bt,bth->bh", weights, layer * layer) for layer in layers]

    counts = [len(window.word_offsets) for window in windows]
    tags = adjusted_tags = np.empty((sum(counts), 0), np.float32)
    if config.tagger:
        row_indices = np.repeat(np.arange(len(windows)), counts)
        word_indices = (
            to_device(row_indices),
            to_device(np.concatenate([window.word_offsets for window in windows])),
        )
        logits = outputs[-1][word_indices]
        exp_logits = xp.exp(logits - xp.amax(logits, axis=1, keepdims=True))
        tags = adjusted_tags = to_numpy(exp_logits / exp_logits.sum(axis=1, keepdims=True))
        if len(outputs) > len(config.taps) + 1:
            adjusted_tags = _adjust_tags(tags, to_numpy(outputs[-2][word_indices]))
    mean, mean_square = (
        to_numpy(xp.concatenate(layer_arrays, axis=1)) for layer_arrays in (means, squares)
    )
    tags_by_window = (np.split(table, np.cumsum(counts)[:-1]) for table in (tags, adjusted_tags))
    return list(map(WindowOutput, mean, mean_square, *tags_by_window, strict=True))


def _adjust_tags(tags: Floats, detector_logits: Floats) -> Floats:
    """Return `tags` with each word's error logit averaged with `detector_logits`."""
    adjusted_tags = tags.copy()
    adjusted_tags[:, 0] = (
        np.sqrt(tags[:, 0] * tags[:, 1:].sum(axis=1)) * np.exp(-detector_logits / 2) + 1e-30
    )
    return np.divide(adjusted_tags, adjusted_tags.sum(axis=1, keepdims=True), dtype=np.float32)


def combine_windows(
    config: EncoderConfig, text: NormalizedText, outputs: Sequence[WindowOutput]
) -> EncoderOutput:
    mean = np.sum([output.mean for output in outputs], axis=0)
    variance = np.sum([output.mean_square for output in outputs], axis=0) - mean**2
    tags = np.concatenate([output.tags for output in outputs])
    is_unique = ~np.array(text.is_repeated)
    error_rates = np.sqrt(tags[is_unique].mean(axis=0))
    vector = np.concatenate(
        [mean, np.sqrt(variance.clip(min=0)), _compute_count_features(text), error_rates]
    )
    adjusted_tags = np.concatenate([output.adjusted_tags for output in outputs])
    names = config.tagger.tags if config.tagger else []
    return EncoderOutput(text, vector.astype(np.float16), adjusted_tags, names)


def _compute_count_features(text: NormalizedText) -> Floats:
    """Return log1p of the `COUNT_FEATURES` of `text`, counting repeated text once."""
    unique_words = [
        word
        for word, is_repeated in zip(text.words, text.is_repeated, strict=True)
        if not is_repeated
    ]
    words = [word.casefold() for word in unique_words if word[0].isalnum()]
    sentences = {text.clean[start:end] for start, end in text.sentences}
    mean_word_length = sum(map(len, words)) / max(len(words), 1)
    paragraph_count = max(unique_words.count("\n"), 1)
    return np.log1p(
        [len(words), len(set(words)), len(sentences), paragraph_count, mean_word_length]
    )
