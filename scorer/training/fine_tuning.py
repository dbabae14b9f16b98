"""Fine-tune the encoder jointly with the scoring heads and the optional error head."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from scorer.encoder.config import EncoderCheckpoint, EncoderConfig
from scorer.encoder.network import (
    EncoderNetwork,
    get_torch_device,
    load_tokenizer_json,
    use_mixed_precision,
)
from scorer.encoder.windowing import Window, WindowSplitter, batch_by_length
from scorer.marks.edit_tags import CorrectedText, build_tag_vocabulary, get_base_tag, tag_words
from scorer.mtaa.torch_heads import MultiTaskHeads
from scorer.progress import ProgressCallback
from scorer.recipes import FineTuningConfig
from scorer.text import normalize_text
from scorer.training.loop import run_training_loop, sample_batch_indices
from scorer.types import Floats

BATCH_TOKENS = 4096
MAX_PADDING_FRACTION = 0.12
ERROR_VALIDATION_STRIDE = 40
"""Every nth corrected text is held out for validation."""


@dataclass
class TaggedWindow:
    window: Window
    tags: Tensor


class _FineTuningTask:
    name = "Training the encoder"

    def __init__(
        self,
        network: EncoderNetwork,
        config: FineTuningConfig,
        seed: int,
        essays: Sequence[list[Window]],
        scores: Floats,
        validation_mask: NDArray[np.bool_],
        tagged_texts: Sequence[list[TaggedWindow]],
    ) -> None:
        self.device = get_torch_device()
        self.network, self.config, self.seed = network.to(self.device), config, seed
        self.essays, self.scores = essays, torch.from_numpy(scores).to(self.device)
        self.training_indices = np.flatnonzero(np.logical_not(validation_mask))
        self.validation_indices = np.flatnonzero(validation_mask)
        self.heads = MultiTaskHeads(
            network.width, config.hidden, config.activation, scores[self.training_indices]
        )
        self.heads.to(self.device)
        self.steps = math.ceil(len(self.training_indices) * config.essay_share / config.batch)
        self.tagged_validation_texts = tagged_texts[::ERROR_VALIDATION_STRIDE]
        self.tagged_texts = [
            text for position, text in enumerate(tagged_texts) if position % ERROR_VALIDATION_STRIDE
        ]
        self.tagged_batch_size = math.ceil(len(self.tagged_texts) * config.error_share / self.steps)
        if self.device.type == "cpu":
            network.body.set_attn_implementation("eager")  # faster backward pass on CPU
        if use_mixed_precision(self.device)._enabled:
            # Avoid casting the frozen weights and the adapters' inputs at every step.
            for module in network.modules():
                if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                    module.bfloat16()
                module.cast_input_dtype_enabled = False  # type: ignore[assignment]

    def get_parameter_groups(self) -> Iterable[tuple[Sequence[nn.Parameter], float]]:
        body_parameters = [value for value in self.network.body.parameters() if value.requires_grad]
        yield body_parameters, self.config.rate
        if self.network.spec.tagger:
            yield list(self.network.tagger.parameters()), self.config.head_rate or self.config.rate

    def accumulate_gradients(self, step: int) -> Tensor:
        essay_indices = self.training_indices[
            sample_batch_indices(len(self.training_indices), self.config.batch, step, self.seed)
        ]
        losses, orthogonality_loss = self.heads.compute_losses(
            self._pool_essays(essay_indices), self.scores[essay_indices]
        )
        (losses.mean() + self.config.oc * orthogonality_loss).backward()
        if self.tagged_texts:
            indices = sample_batch_indices(
                len(self.tagged_texts), self.tagged_batch_size, step, self.seed
            )
            for loss in self._iter_tag_losses([self.tagged_texts[index] for index in indices]):
                (loss * self.config.error_weight).backward()
        if self.config.clip:
            parameters = [*self.network.parameters(), *self.heads.parameters()]
            nn.utils.clip_grad_norm_(parameters, self.config.clip)
        return losses.detach()

    def compute_validation_losses(self) -> dict[str, float]:
        losses, _ = self.heads.compute_losses(
            self._pool_essays(self.validation_indices), self.scores[self.validation_indices]
        )
        validation_losses = {"validation": float(losses.mean())}
        if self.tagged_texts:
            validation_losses["error tags"] = float(
                sum(self._iter_tag_losses(self.tagged_validation_texts))
            )
        return validation_losses

    def _pool_essays(self, essay_indices: Iterable[int]) -> Tensor:
        """Return the mean of the last tapped layer over the windows of each of `essay_indices`."""
        indexed_windows = [
            (position, window)
            for position, dataset_index in enumerate(essay_indices)
            for window in self.essays[dataset_index]
        ]
        windows = [window for _, window in indexed_windows]
        means: dict[int, Tensor] = {}
        for batch_indices in batch_by_length(windows, BATCH_TOKENS, MAX_PADDING_FRACTION):
            outputs = self.network.encode_windows([windows[index] for index in batch_indices])
            for index, states in zip(
                batch_indices, outputs[len(self.network.spec.taps) - 1], strict=True
            ):
                essay_index, window = indexed_windows[index]
                weights = torch.from_numpy(window.weights).to(self.device)
                means[essay_index] = (
                    means.get(essay_index, 0) + weights @ states[: len(weights)].float()
                )
        return torch.stack([means[essay_index] for essay_index in range(len(means))])

    def _iter_tag_losses(self, texts: Sequence[list[TaggedWindow]]) -> Iterator[Tensor]:
        """Yield per-batch terms of the mean cross-entropy over words, to bound memory use."""
        tagged_windows = [tagged_window for text in texts for tagged_window in text]
        word_count = sum(len(tagged_window.tags) for tagged_window in tagged_windows)
        for batch_indices in batch_by_length(
            [tagged_window.window for tagged_window in tagged_windows],
            BATCH_TOKENS,
            MAX_PADDING_FRACTION,
        ):
            batch = [tagged_windows[index] for index in batch_indices]
            logits = self.network.encode_windows([tagged_window.window for tagged_window in batch])[
                -1
            ]
            word_logits = [
                window_logits[tagged_window.window.word_offsets]
                for window_logits, tagged_window in zip(logits, batch, strict=True)
            ]
            tags = torch.cat([tagged_window.tags for tagged_window in batch]).to(self.device)
            yield cross_entropy(torch.cat(word_logits).float(), tags, reduction="sum") / word_count


def tune_encoder(
    encoder_config: EncoderConfig,
    config: FineTuningConfig,
    seed: int,
    *,
    texts: Sequence[str],
    scores: Floats,
    validation_mask: NDArray[np.bool_],
    corrected_texts: Sequence[CorrectedText],
    output_checkpoint: EncoderCheckpoint,
    checkpoint: Path,
    progress: ProgressCallback,
) -> MultiTaskHeads:
    """Fine-tune the encoder, write it to `output_checkpoint`, and return the trained heads."""
    torch.manual_seed(seed)
    splitter = WindowSplitter(load_tokenizer_json(encoder_config), encoder_config.window)
    encoder_config = encoder_config.model_copy(deep=True)
    tagged_texts: list[list[TaggedWindow]] = []
    if encoder_config.tagger and corrected_texts:
        encoder_config.tagger.tags, tagged_texts = tag_windows(corrected_texts, splitter)
    else:
        encoder_config.tagger = None
    network = EncoderNetwork(encoder_config)
    if tagged_texts:
        # Initialize the bias to the log prior of each tag, to speed up early training.
        counts = torch.cat(
            [tagged_window.tags for text in tagged_texts for tagged_window in text]
        ).bincount()
        network.tagger.get_parameter("2.bias").data = (counts / counts.sum()).log()
    essays = [splitter.split(normalize_text(text)) for text in texts]
    task = _FineTuningTask(network, config, seed, essays, scores, validation_mask, tagged_texts)
    run_training_loop(task, config, config.head_rate or config.rate, progress, checkpoint)
    output_checkpoint.write_config(encoder_config)
    network.save(output_checkpoint.weights)
    return task.heads.cpu()


def tag_windows(
    corrected_texts: Sequence[CorrectedText], splitter: WindowSplitter
) -> tuple[list[str], list[list[TaggedWindow]]]:
    texts = [normalize_text(text) for text, _ in corrected_texts]
    labels = [
        tag_words(text, edits) for text, (_, edits) in zip(texts, corrected_texts, strict=True)
    ]
    names = build_tag_vocabulary(labels)
    tag_ids = {name: index for index, name in enumerate(names)}
    tagged_texts = []
    for text, tags in zip(texts, labels, strict=True):
        windows = splitter.split(text)
        label_ids = torch.tensor(
            [tag_ids[tag if tag in tag_ids else get_base_tag(tag)] for tag in tags]
        )
        window_labels = label_ids.split([len(window.word_offsets) for window in windows])
        tagged_texts.append(
            [TaggedWindow(*pair) for pair in zip(windows, window_labels, strict=True)]
        )
    return names, tagged_texts
