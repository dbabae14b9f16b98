"""Train the bundled encoder's error detector on corrected texts.

Run `python -m benchmarks.checker` whenever that encoder changes. It takes about 3 GB of memory, and
excludes the texts of `benchmarks.marks --validation`.
"""

import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.nn.utils.rnn import pad_sequence

from benchmarks.corpora import get_data_directory
from scorer.bundles import get_bundled_encoder
from scorer.datasets import read_corrected_texts
from scorer.encoder.error_detector import HIDDEN_SIZE, INPUT_LAYER_COUNT, ErrorDetector
from scorer.encoder.network import load_tokenizer_json, use_mixed_precision
from scorer.encoder.openvino_runtime import OpenVinoRuntime
from scorer.encoder.windowing import Window, WindowSplitter, batch_by_length
from scorer.training.fine_tuning import ERROR_VALIDATION_STRIDE, tag_windows

EPOCHS = 3
STEP_TOKENS = 3000
INPUT_DROPOUT = 0.4
TAG_LOSS_WEIGHT = 0.5
"""The weight of the auxiliary loss on each word's tag."""
INT8_STEPS_PER_STD = 28


@dataclass(frozen=True)
class Example:
    window: Window
    tags: Tensor
    is_exam: bool
    """True for FCE texts, whose correctors are more lenient. A separate head absorbs that bias."""


def load_examples() -> list[Example]:
    config, directory = get_bundled_encoder().spec, get_data_directory() / "errors"
    write_and_improve = read_corrected_texts([directory / "wi-train.csv.gz"])
    corrected_texts = [*write_and_improve, *read_corrected_texts([directory / "fce.csv.gz"])]
    _, tagged_texts = tag_windows(
        corrected_texts, WindowSplitter(load_tokenizer_json(config), config.window)
    )
    return [
        Example(tagged_window.window, tagged_window.tags, index >= len(write_and_improve))
        for index, text in enumerate(tagged_texts)
        if index % ERROR_VALIDATION_STRIDE
        for tagged_window in text
    ]


def encode_windows(windows: Sequence[Window]) -> tuple[list[Tensor], Tensor, Tensor]:
    """Return each window's standardized int8 token vectors, with their mean and std."""
    checkpoint = get_bundled_encoder()
    model = OpenVinoRuntime(checkpoint, int8=False).float_model

    def encode_window(window: Window) -> Tensor:
        layer_outputs = model(window.ids)[: len(checkpoint.spec.taps)][-INPUT_LAYER_COUNT:]
        return torch.from_numpy(np.concatenate(layer_outputs, axis=-1)[0, : len(window.ids)])

    def quantize_window(window: Window) -> Tensor:
        standardized_vectors = (encode_window(window) - center) / std
        return (standardized_vectors * INT8_STEPS_PER_STD).round().clip(-127, 127).char()

    sample = torch.cat([encode_window(window)[1:-1] for window in windows[::100]])
    center, std = sample.mean(0), sample.std(0)
    with ThreadPoolExecutor(model.streams) as executor:
        return list(executor.map(quantize_window, windows)), center, std


def train_detector(examples: Sequence[Example], vectors: Sequence[Tensor]) -> ErrorDetector:
    torch.manual_seed(0)
    rng = random.Random(0)
    detector = ErrorDetector(vectors[0].shape[1] // INPUT_LAYER_COUNT)
    exam_head, tag_head = (
        nn.Linear(HIDDEN_SIZE, 1),
        nn.Linear(HIDDEN_SIZE, max(example.tags.max() for example in examples) + 1),
    )
    for value in (detector.last.weight, *exam_head.parameters()):
        nn.init.zeros_(value)
    nn.init.constant_(detector.last.bias, -2)
    groups = list(
        batch_by_length([example.window for example in examples], STEP_TOKENS, max_padding=0.2)
    )
    steps = [group for _ in range(EPOCHS) for group in rng.sample(groups, len(groups))]
    parameters = nn.ModuleList([detector, exam_head, tag_head]).parameters()
    optimizer = torch.optim.AdamW(parameters, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1.5e-3, len(steps), pct_start=0.1)
    for group in steps:
        batch = [examples[index] for index in group]
        token_vectors = pad_sequence([vectors[index] for index in group], batch_first=True)
        mask = pad_sequence([torch.ones(len(vectors[index])) for index in group], batch_first=True)
        keep_mask = torch.rand(len(group), 1, token_vectors.shape[2]) >= INPUT_DROPOUT
        with use_mixed_precision(token_vectors.device):
            states = detector.compute_hidden_state(
                token_vectors * (keep_mask / (INT8_STEPS_PER_STD * (1 - INPUT_DROPOUT))), mask
            )
        words = torch.cat(
            [
                window_states[example.window.word_offsets]
                for window_states, example in zip(states, batch, strict=True)
            ]
        )
        words, tags = words.float(), torch.cat([example.tags for example in batch])
        is_exam = torch.cat([torch.full_like(example.tags, example.is_exam) for example in batch])
        logits = detector.last(words)[:, 0] + exam_head(words)[:, 0] * is_exam
        loss = binary_cross_entropy_with_logits(logits, (tags > 0).float())
        optimizer.zero_grad()
        (loss + TAG_LOSS_WEIGHT * cross_entropy(tag_head(words), tags)).backward()
        optimizer.step()
        schedule.step()
    return detector.requires_grad_(False)


def main() -> None:
    all_examples = load_examples()
    vectors, center, std = encode_windows([example.window for example in all_examples])
    print(f"Read {sum(map(len, vectors)):,} tokens.", flush=True)
    detector = train_detector(all_examples, vectors)
    detector.first.weight /= std
    detector.first.bias -= detector.first.weight @ center
    path = get_bundled_encoder().detector_path
    path.parent.mkdir(exist_ok=True)
    save_file({name: value.half() for name, value in detector.state_dict().items()}, path)


if __name__ == "__main__":
    main()
