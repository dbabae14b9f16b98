"""Computes stem document frequencies, and trains the word-order embeddings."""

import json
import random
from collections import Counter, defaultdict

import numpy as np
import torch
from safetensors.numpy import save_file

from benchmarks.advisories.essays import load_training_essays
from scorer.advisories.classifiers import DATA_DIRECTORY
from scorer.advisories.word_order import UNKNOWN_TOKEN, get_row_indices, get_suffix_token
from scorer.english.dictionary import is_known_word
from scorer.english.words import get_content_stems
from scorer.text import split_words

ESSAYS_PER_CORPUS = 2000
"""The remaining essays are used to choose thresholds."""
_GROUP_SIZE = 60
_VOCABULARY_SIZE, _SUFFIX_COUNT, _EMBEDDING_SIZE = 2500, 150, 24


def fit_stem_frequencies() -> None:
    """Write each stem's mean rate over essay groups, excluding the top tenth of groups."""
    groups = defaultdict(list)
    for name, corpus in load_training_essays().items():
        prompts = Counter(rated_essay.essay.prompt for rated_essay in corpus)
        for index, rated_essay in enumerate(corpus):
            prompt = rated_essay.essay.prompt
            key = prompt if prompt and prompts[prompt] >= 30 else f"{name} {index % 12}"
            if len(groups[key]) < 2 * _GROUP_SIZE:
                groups[key].append(
                    set(get_content_stems(split_words(rated_essay.essay.text.lower())))
                )
    counts = [
        (Counter(stem for essay_stems in group for stem in essay_stems), len(group))
        for group in groups.values()
    ]
    stems = sorted({name for count, _ in counts for name in count})
    rates = np.sort([[count[name] / size for name in stems] for count, size in counts], axis=0)
    mean_rates = rates[: len(rates) * 9 // 10].mean(axis=0).round(3).tolist()
    _write_json(
        "stems", {name: rate for name, rate in zip(stems, mean_rates, strict=True) if rate > 0.001}
    )


def fit_pair_embeddings() -> None:
    """Train two vectors per word, whose dot product separates adjacent from nearby words."""
    essays = [
        split_words(rated_essay.essay.text.lower().replace("’", "'"))
        for corpus in load_training_essays().values()
        for rated_essay in corpus[: min(ESSAYS_PER_CORPUS, len(corpus) * 3 // 4)]
    ]
    document_counts = Counter(word for words in essays for word in sorted(set(words)))
    vocabulary = [
        word
        for word, _ in document_counts.most_common()
        if is_known_word(word) or word in ".,!?;:\"'-()\n"
    ]
    suffixes = Counter(
        map(get_suffix_token, vocabulary[_VOCABULARY_SIZE:] + ["0"] * 1000)
    ).most_common(_SUFFIX_COUNT)
    tokens = [UNKNOWN_TOKEN, *(name for name, _ in suffixes), *vocabulary[:_VOCABULARY_SIZE]]
    index_by_token = {name: index for index, name in enumerate(tokens)}

    rng = random.Random(0)
    words = [word for words in essays for word in words]
    # Replace 5% of common words by their endings, as happens when they are misspelled.
    masked_words = [f"#{word}" if len(word) > 4 and rng.random() < 0.05 else word for word in words]
    token_ids = torch.tensor(get_row_indices(masked_words, index_by_token))
    torch.manual_seed(0)
    left_embeddings, right_embeddings = (
        torch.randn(len(index_by_token), _EMBEDDING_SIZE).mul(0.1).requires_grad_()
        for _ in range(2)
    )
    optimizer = torch.optim.AdamW([left_embeddings, right_embeddings], 0.03, weight_decay=0.05)
    step_count = 1200
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, step_count)
    look_up_embeddings, softplus = torch.nn.functional.embedding, torch.nn.functional.softplus
    for _ in range(step_count):
        index = torch.randint(20, len(token_ids) - 20, (8192,))
        nearby_index = index + torch.randint(2, 20, index.shape) * (
            torch.randint(2, index.shape) * 2 - 1
        )
        left_vectors = look_up_embeddings(token_ids[index], left_embeddings)
        adjacent_logits, nearby_logits = (
            (left_vectors * look_up_embeddings(token_ids[target_index], right_embeddings)).sum(1)
            for target_index in (index + 1, nearby_index)
        )
        optimizer.zero_grad()
        (softplus(-adjacent_logits) + softplus(nearby_logits)).mean().backward()
        optimizer.step()
        schedule.step()
    _write_json("words", tokens)
    tables = {
        "before": left_embeddings.detach().half().numpy(),
        "after": right_embeddings.detach().half().numpy(),
    }
    save_file(tables, DATA_DIRECTORY / "pairs.safetensors")


def _write_json(name: str, content: object) -> None:
    (DATA_DIRECTORY / f"{name}.json").write_text(json.dumps(content) + "\n")
