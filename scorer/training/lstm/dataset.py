"""The tokenized dataset for the LSTM. All preprocessing is fitted on the training rows only."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from scorer.datasets import Dataset
from scorer.lstm import reference_selection
from scorer.lstm.predictor import compute_topic_vector, get_scale_bounds
from scorer.lstm.tokenizer import TokenIds, Vocabulary, remove_identifying_tokens, tokenize_text
from scorer.parts import extract_body
from scorer.recipes import Lstm
from scorer.training.lstm.augmentation import build_synonym_table, replace_words, shuffle_sentences
from scorer.types import Floats, Integers

EMPTY_IDS: TokenIds = np.zeros(0, np.int64)
EMPTY_REFERENCE_PROBABILITY = 0.1
"""The probability of an empty reference instead of the prompt, since users may supply neither."""


class LstmDataset:
    def __init__(
        self,
        data: Dataset,
        config: Lstm,
        prompts: Integers,
        validation_mask: NDArray[np.bool_],
        names: Collection[str] | None = None,
        authors: Sequence[str] | None = None,
    ) -> None:
        self.config = config
        self.training_indices, self.validation_indices = (
            np.flatnonzero(~validation_mask),
            np.flatnonzero(validation_mask),
        )
        low, high = get_scale_bounds(data.rubric)
        self.targets: Floats = (data.scores - low) / (high - low)

        self._words = [tokenize_text(extract_body(essay), config.plain) for essay in data.essays]
        training_tokens = [self._words[index].tokens for index in self.training_indices]
        if names is not None:
            training_authors = [
                authors[index] if authors else index for index in self.training_indices.tolist()
            ]
            training_tokens = remove_identifying_tokens(training_tokens, training_authors, names)
        self.vocabulary = Vocabulary.from_texts(
            training_tokens, config.vocabulary, config.min_essays
        )
        self.essays = [self.vocabulary.encode_tokens(words.tokens) for words in self._words]
        self.prompts = [
            self.vocabulary.encode_tokens(tokenize_text(essay.prompt, config.plain).tokens)
            for essay in data.essays
        ]
        self.synonyms = (
            build_synonym_table(self.vocabulary, config.source) if config.synonyms else None
        )

        quality = np.nanmean(self.targets, axis=1)
        self.reference_indices: list[int | None] = [None] * len(data)
        if config.reference == "best":
            self.reference_indices = reference_selection.select_best_references(
                prompts, quality, self.training_indices
            )
        elif config.reference == "similar":
            texts = [self.essays[index] for index in self.training_indices]
            self.topics = reference_selection.fit_topics(texts, len(self.vocabulary))
            self.keys = np.array([compute_topic_vector(self.topics, ids) for ids in self.essays])
            self.exemplars = reference_selection.select_exemplars(quality, self.training_indices)
            self.reference_indices = reference_selection.select_similar_references(
                self.keys, self.exemplars
            )

    def sample_training_example(
        self, index: int, rng: np.random.Generator
    ) -> tuple[TokenIds, TokenIds]:
        """Return the augmented essay at `index` and a reference: an essay, the prompt or empty."""
        config, essay, reference = self.config, self.essays[index], self.reference_indices[index]
        shuffle_sample, prompt_sample, empty_sample = rng.random(3)
        if shuffle_sample < config.shuffle:
            essay = shuffle_sentences(essay, self._words[index].sentences, rng)
        if self.synonyms is not None:
            essay = replace_words(essay, self.synonyms, config.synonyms, rng)
        if reference is not None and prompt_sample >= config.prompt_share:
            return essay, self.essays[reference]
        is_empty = empty_sample < EMPTY_REFERENCE_PROBABILITY
        return essay, EMPTY_IDS if is_empty else self.prompts[index]

    def get_validation_example(self, index: int) -> tuple[TokenIds, TokenIds]:
        """Return the essay at `index` and its inference-time reference without a model answer."""
        reference = self.reference_indices[index] if self.config.reference == "similar" else None
        reference_ids = self.prompts[index] if reference is None else self.essays[reference]
        return self.essays[index], reference_ids
