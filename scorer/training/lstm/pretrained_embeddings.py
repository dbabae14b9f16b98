"""Word vectors from a pretrained model's input embeddings, for synonyms and frozen embeddings."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from tokenizers import Tokenizer

from scorer.encoder.config import EncoderConfig
from scorer.encoder.network import EncoderNetwork, load_tokenizer_json
from scorer.recipes import EmbeddingSourceConfig
from scorer.types import Floats


def compute_word_vectors(
    source: EmbeddingSourceConfig, words: Sequence[str]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each word's mean subword embedding, and whether it is a single token."""
    tokenizer, embedding_table = _load_embeddings(source.model, source.revision)
    prefixed_words = [f" {word}" if word[0].isalnum() else word for word in words]
    token_ids = [
        encoding.ids
        for encoding in tokenizer.encode_batch(prefixed_words, add_special_tokens=False)
    ]
    vectors = np.array(
        [embedding_table[ids].sum(axis=0) / max(len(ids), 1) for ids in token_ids], np.float32
    )
    return vectors, np.array([len(ids) == 1 for ids in token_ids])


def reduce_dimensions(vectors: Floats, width: int) -> Floats:
    """Project `vectors` on `width` principal components, scaled to a mean variance of 1."""
    components = PCA(min(width, *vectors.shape), random_state=0).fit_transform(vectors)
    return np.pad(components / components.std(), [(0, 0), (0, width - components.shape[1])])


@lru_cache(maxsize=1)
def _load_embeddings(model: str, revision: str) -> tuple[Tokenizer, Floats]:
    encoder_config = EncoderConfig(name=model, revision=revision, layers=1, taps=[1])
    embedding_table = (
        EncoderNetwork(encoder_config).body.get_input_embeddings().weight.detach().numpy()
    )
    return Tokenizer.from_str(
        load_tokenizer_json(encoder_config)
    ), embedding_table - embedding_table.mean(axis=0)
