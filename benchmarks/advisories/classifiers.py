"""Trains the relevance classifiers, and sets their thresholds on held-out prompts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from safetensors.torch import save_file

from benchmarks.advisories.essays import NOISY_CORPUS
from benchmarks.advisories.examples import FOLD_COUNT, Example
from scorer.advisories.classifiers import DATA_DIRECTORY, UNCERTAIN_LOGIT_RANGE
from scorer.advisories.sentence_embeddings import SentenceSimilarity

MAX_FLAG_RATES = {"part": 0.014, "answer": 0.011, "closer": 0.014}
"""The fraction of real essays that each classifier may flag, averaged over corpora.

Some flags are correct: an essay may end in its grader's comment, or have a misclassified prompt.
"""

_SENTENCE_SAMPLE_STRIDE = 6
"""The sentence encoder is slow, so only every nth wrong answer is encoded."""
_HIDDEN_SIZE = 32
_STEPS = 2500
_FALSE_POSITIVE_COSTS = (2.0, 1.0, 1.0)
"""The cost of flagging a real essay, from the weakest third to the strongest."""
_MASKED_LOGIT = -1e4


def fit_classifier(name: str, examples: Sequence[Example]) -> np.ndarray:
    """Train and save the classifier `name`. Return each example's out-of-fold logit."""
    classifier = _CrossValidatedClassifier(examples, _STEPS)
    essay_logits = classifier.essay_logits - classifier.save_weights(
        name, _compute_threshold(name, classifier.essay_logits, examples)
    )
    _report_flag_rates(name, examples, essay_logits > 0)
    return essay_logits


def fit_sentence_classifier(examples: Sequence[Example], essay_logits: np.ndarray) -> None:
    """Train the second-stage classifier for essays whose `answer` logit is uncertain."""
    sample_indices = [
        index
        for index, example in enumerate(examples)
        if example.is_real or index % _SENTENCE_SAMPLE_STRIDE == 0
    ]
    examples, essay_logits, sentence_similarity = (
        [examples[index] for index in sample_indices],
        essay_logits[sample_indices],
        SentenceSimilarity(),
    )
    uncertain_indices = np.flatnonzero(
        (UNCERTAIN_LOGIT_RANGE[0] < essay_logits) & (essay_logits < UNCERTAIN_LOGIT_RANGE[1])
    )
    classifier = _CrossValidatedClassifier(
        [
            _add_sentence_features(sentence_similarity, examples[index], essay_logits[index])
            for index in uncertain_indices
        ],
        300,
    )
    essay_logits = np.where(essay_logits > 0, np.inf, -np.inf)
    essay_logits[uncertain_indices] = classifier.essay_logits
    essay_logits -= classifier.save_weights(
        "closer", _compute_threshold("closer", essay_logits, examples)
    )
    _report_flag_rates("closer", examples, essay_logits > 0)


def _add_sentence_features(
    sentence_similarity: SentenceSimilarity, example: Example, logit: float
) -> Example:
    return replace(
        example,
        features=sentence_similarity.compute_features(example.text, example.prompt, logit)[None],
    )


class _CrossValidatedClassifier:
    """One network per fold. `essay_logits` are out of fold."""

    def __init__(self, examples: Sequence[Example], step_count: int) -> None:
        pad_sequence = torch.nn.utils.rnn.pad_sequence
        features = pad_sequence(
            [torch.from_numpy(example.features) for example in examples], batch_first=True
        )
        is_present = pad_sequence(
            [torch.ones(len(example.labels), dtype=bool) for example in examples], batch_first=True
        )
        is_altered_row = pad_sequence(
            [torch.tensor(example.labels, dtype=bool) for example in examples], batch_first=True
        )
        self._center, self._std = features[is_present].mean(0), features[is_present].std(0)
        features, is_altered = (features - self._center) / self._std, is_altered_row.any(1)
        # An altered essay must be flagged on its altered segment, and a real essay on none.
        loss_mask = torch.where(is_altered[:, None], is_altered_row, is_present)
        costs = torch.where(
            is_altered,
            0.5,
            torch.tensor([_FALSE_POSITIVE_COSTS[example.score_tercile] for example in examples]),
        )
        folds = torch.tensor([example.fold for example in examples])

        torch.manual_seed(0)
        self._networks, logits = [], torch.zeros(is_present.shape)
        for mask in (folds == fold for fold in range(FOLD_COUNT)):
            training_tensors = (
                tensor[~mask] for tensor in (features, loss_mask, is_altered, costs)
            )
            self._networks.append(_train_network(*training_tensors, step_count))
            logits[mask] = self._networks[-1](features[mask])[..., 0]
        self.essay_logits = logits.masked_fill(~is_present, _MASKED_LOGIT).amax(1).numpy()

    def save_weights(self, name: str, threshold: float) -> float:
        """Save the networks' mean as one network, with `threshold` subtracted from its bias."""
        hidden_layers, _, output_layers = zip(*self._networks, strict=True)
        hidden_weight = torch.cat([layer.weight for layer in hidden_layers]) / self._std
        merged_weights = {
            "hidden.weight": hidden_weight,
            "hidden.bias": torch.cat([layer.bias for layer in hidden_layers])
            - hidden_weight @ self._center,
            "output.weight": torch.cat([layer.weight[0] for layer in output_layers]) / FOLD_COUNT,
            "output.bias": sum(layer.bias[0] for layer in output_layers) / FOLD_COUNT - threshold,
        }
        save_file(merged_weights, DATA_DIRECTORY / f"{name}.safetensors")
        return threshold


def _train_network(
    features: torch.Tensor,
    loss_mask: torch.Tensor,
    is_altered: torch.Tensor,
    costs: torch.Tensor,
    step_count: int,
) -> torch.nn.Sequential:
    nn = torch.nn
    network = nn.Sequential(
        nn.Linear(features.shape[2], _HIDDEN_SIZE), nn.ReLU(), nn.Linear(_HIDDEN_SIZE, 1)
    )
    optimizer = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, step_count)
    for batch in torch.randint(len(features), (step_count, 256)):
        logits = (
            network(features[batch])[..., 0]
            .masked_fill(~loss_mask[batch], _MASKED_LOGIT)
            .logsumexp(1)
        )
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(
            logits, is_altered[batch].float(), costs[batch]
        ).backward()
        optimizer.step()
        schedule.step()
    return network.requires_grad_(False)


def _compute_threshold(name: str, essay_logits: np.ndarray, examples: Sequence[Example]) -> float:
    is_real = np.array(
        [
            example.is_standard and example.is_real and example.corpus != NOISY_CORPUS
            for example in examples
        ]
    )
    names = np.array([example.corpus for example in examples])[is_real]
    _, corpus, sizes = np.unique(names, return_inverse=True, return_counts=True)
    quantile, weights = 1 - MAX_FLAG_RATES[name], 1 / sizes[corpus]
    return float(
        np.quantile(essay_logits[is_real], quantile, weights=weights, method="inverted_cdf")
    )


def _report_flag_rates(
    classifier_name: str, examples: Sequence[Example], is_flagged: np.ndarray
) -> None:
    print(f"{classifier_name}, with each prompt held out:")
    example_attributes = (
        (example.is_real, example.is_standard, example.score_tercile, example.corpus)
        for example in examples
    )
    is_real, is_standard, terciles, corpus = map(np.array, zip(*example_attributes, strict=True))
    for name in dict.fromkeys(corpus.tolist()):
        mask = corpus == name
        tercile_rates = (
            f"{is_flagged[mask & is_real & is_standard & (terciles == index)].mean():.1%}"
            for index in range(3)
        )
        print(
            f"  {name:18} real {is_flagged[mask & is_real & is_standard].mean():.1%} "
            f"({', '.join(tercile_rates)}), "
            f"altered {is_flagged[mask & ~is_real & is_standard].mean():.1%}; with varied prompts "
            f"and padding "
            f"{is_flagged[mask & is_real].mean():.1%} and {is_flagged[mask & ~is_real].mean():.1%}",
            flush=True,
        )
