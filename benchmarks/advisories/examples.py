"""Builds the relevance classifiers' features from real and altered training essays."""

import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.advisories.essays import load_training_essays
from benchmarks.rated_essays import RatedEssay, is_different_prompt
from scorer.advisories.relevance_features import compute_answer_features, find_candidate_segments
from scorer.advisories.term_statistics import EssayTermStatistics, extract_prompt_features
from scorer.english.prompts import get_topic_words
from scorer.text import NormalizedText, normalize_text
from scorer.types import Floats

FOLD_COUNT = 4
ESSAYS_PER_CORPUS = {
    "ellipse": 3000,
    "argumentative": 1200,
    "source-dependent": 3600,
    "ielts": 1200,
    "chillies": 1200,
    "write-and-improve": 1200,
    "fce": 800,
}


@dataclass(frozen=True)
class Example:
    corpus: str
    score_tercile: int
    """The essay's tercile of the corpus by score, from 0 for the lowest."""
    fold: int
    """Essays on one prompt share a fold."""
    is_standard: bool
    """True if the essay and prompt are complete, and any padding is half-length and at the end."""
    features: Floats
    """One row per segment, or a single row for the whole essay."""
    labels: Sequence[bool]
    """For each row, whether it contains the alteration."""
    text: str
    prompt: str

    @property
    def is_real(self) -> bool:
        return not any(self.labels)


def iter_examples() -> Iterator[tuple[str, Example]]:
    """Yield `(classifier_name, example)` pairs."""
    for name, corpus in load_training_essays().items():
        builder = _ExampleBuilder(name, corpus)
        for index in range(min(ESSAYS_PER_CORPUS[name], len(corpus))):
            yield from builder.iter_examples(index)


class _ExampleBuilder:
    def __init__(self, name: str, corpus: Sequence[RatedEssay]) -> None:
        self._name, self._corpus, self._rng = name, corpus, random.Random(name)
        self._score_ranks = np.argsort(
            np.argsort([rated_essay.score for rated_essay in corpus], kind="stable")
        )
        self._prompts = sorted({rated_essay.essay.prompt for rated_essay in corpus} - {""})
        self._folds = {
            prompt[:40]: index % FOLD_COUNT for index, prompt in enumerate(self._prompts)
        }
        self._passages: dict[str, str] = {}

    def iter_examples(self, index: int) -> Iterator[tuple[str, Example]]:
        text = normalize_text(self._corpus[index].essay.text)
        yield from self._iter_text_examples(index, text, True)
        # Short answers exist for only four prompts, so truncated essays are added as well.
        if self._prompts and len(text.words) > 250 and (index % 2 or len(self._corpus) < 1000):
            min_end = self._rng.randint(120, 700)
            end = next((end for _, end in text.sentences if end >= min_end), None)
            yield from self._iter_text_examples(index, normalize_text(text.clean[:end]), False)

    def _iter_text_examples(
        self, index: int, essay_text: NormalizedText, is_untruncated: bool
    ) -> Iterator[tuple[str, Example]]:
        essay, rng = self._corpus[index].essay, self._rng
        tercile = int(self._score_ranks[index]) * 3 // len(self._corpus)
        fold = self._folds.get(essay.prompt[:40], zlib.crc32(essay.text.encode()) % FOLD_COUNT)
        metadata = self._name, tercile, fold
        term_statistics = EssayTermStatistics(essay_text)
        if essay.prompt and term_statistics.stems:
            other_prompts = [
                candidate
                for candidate in rng.choices(self._prompts, k=12)
                if self._is_other_prompt(candidate, index)
            ]
            for prompt in (essay.prompt, *other_prompts[:2]):
                prompt_variant = (
                    self._generate_prompt_variant(prompt) if rng.random() < 0.4 else prompt
                )
                for prompt_text in dict.fromkeys((prompt, prompt_variant)):
                    if prompt_features := extract_prompt_features(prompt_text):
                        features, labels = (
                            compute_answer_features(term_statistics, prompt_features)[None],
                            [prompt != essay.prompt],
                        )
                        is_complete = is_untruncated and prompt_text == prompt
                        yield (
                            "answer",
                            Example(
                                *metadata,
                                is_complete,
                                features,
                                labels,
                                essay_text.clean,
                                prompt_text,
                            ),
                        )

        prompt_text = rng.choice(
            [essay.prompt] * 4 + ["", self._generate_prompt_variant(essay.prompt)]
        )
        prompt_features, is_complete = (
            extract_prompt_features(prompt_text),
            is_untruncated and prompt_text == essay.prompt,
        )
        prompt_text = prompt_text if prompt_features else ""
        if segments := find_candidate_segments(term_statistics, prompt_features):
            example_fields = (
                segments.features,
                [False] * len(segments.spans),
                essay_text.clean,
                prompt_text,
            )
            yield "part", Example(*metadata, is_complete, *example_fields)
        is_standard = rng.random() < 0.5
        text, start, end = self._insert_padding(
            index, term_statistics.text.clean, term_statistics.offsets, is_standard
        )
        term_statistics = EssayTermStatistics(normalize_text(text))
        if segments := find_candidate_segments(term_statistics, prompt_features):
            starts, ends = np.array(segments.spans).T
            intersection = np.minimum(ends, end) - np.maximum(starts, start)
            iou = intersection / (np.maximum(ends, end) - np.minimum(starts, start))
            labels = iou >= min(0.6, iou.max())
            example_fields = (
                segments.features,
                labels.tolist(),
                term_statistics.text.clean,
                prompt_text,
            )
            yield "part", Example(*metadata, is_complete and is_standard, *example_fields)

    def _is_other_prompt(self, prompt: str, index: int) -> bool:
        return not self._prompts or is_different_prompt(prompt, self._corpus[index].essay.prompt)

    def _generate_prompt_variant(self, prompt: str) -> str:
        """Return `prompt` as a title, a single question or a passage, as teachers write them."""
        random_value = self._rng.random()
        if not prompt or random_value < 0.3:
            return " ".join(get_topic_words(prompt)[: self._rng.randint(3, 6)])
        if random_value < 0.65 or len(self._prompts) > 50:
            text = normalize_text(prompt)
            sentences = [text.clean[start:end] for start, end in text.sentences]
            return max(sentences, key=lambda sentence: len(get_topic_words(sentence)))
        # The corpora have no source passages, so essays on the prompt substitute for one.
        if prompt not in self._passages:
            prompt_essays = [
                rated_essay.essay.text
                for rated_essay in self._corpus
                if rated_essay.essay.prompt == prompt
            ]
            self._passages[prompt] = "\n".join(prompt_essays[-4:])
        return self._passages[prompt]

    def _insert_padding(
        self, index: int, text: str, boundaries: list[int], is_standard: bool
    ) -> tuple[str, int, int]:
        """Return `text` with sentences from an essay on another prompt, and their offsets."""
        rng = self._rng
        while not self._is_other_prompt(
            (source_essay := rng.choice(self._corpus).essay).prompt, index
        ):
            pass
        source_text = normalize_text(source_essay.text)
        starts = [start for start, _ in source_text.sentences]
        padding_start = 0 if is_standard else rng.choice(starts[: len(starts) // 2 + 1])
        min_end = padding_start + len(text) * (0.5 if is_standard else rng.uniform(0.25, 0.9))
        ends = [end for _, end in source_text.sentences if end >= min_end]
        padding_text = source_text.clean[padding_start : min(ends, default=None)].strip()
        offset = (
            len(text) if is_standard else rng.choice([0, len(text), *rng.choices(boundaries, k=2)])
        )
        return (
            f"{text[:offset]}\n{padding_text}\n{text[offset:]}",
            offset,
            offset + len(padding_text),
        )
