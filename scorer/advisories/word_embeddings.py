"""Static word embeddings from WordLlama. A text's embedding is the sum of its words'."""

from functools import cache, lru_cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from scorer.types import Floats

_MAX_WORD_LENGTH = 40


@lru_cache(maxsize=20_000)
def embed_word(word: str) -> Floats:
    """Return the embedding of the lowercase `word`. More informative words have larger norms."""
    tokenizer, table = _load_model()
    token_ids = tokenizer.encode(word[:_MAX_WORD_LENGTH], add_special_tokens=False).ids
    return table[token_ids].sum(axis=0, dtype=np.float32)


def normalize_rows(vectors: Floats) -> Floats:
    """Return `vectors` with each row L2-normalized. Zero rows stay zero."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors)).clip(min=1e-6)
    return np.divide(vectors, norms[..., None], dtype=np.float32)


@cache
def _load_model() -> tuple[Tokenizer, NDArray[np.float16]]:
    # Only its files are read, since importing the package reconfigures the process's logging.
    locate_file = distribution("wordllama").locate_file
    tokenizer = locate_file("wordllama/tokenizers/l2_supercat_tokenizer_config.json")
    (table,) = load_file(str(locate_file("wordllama/weights/l2_supercat_256.safetensors"))).values()
    return Tokenizer.from_file(str(tokenizer)), table
