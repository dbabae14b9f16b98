"""Measures the encoder on a GPU against DeBERTa in bf16 at its fastest batch size."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.reporting import Measurement
from benchmarks.speed.baseline import MAX_LENGTH, build_deberta, load_essays
from scorer.bundles import get_bundled_encoder
from scorer.encoder.runtime import Encoder
from scorer.encoder.torch_runtime import TorchRuntime
from scorer.text import normalize_text

BATCH_SIZES = (8, 16, 32, 64, 128)


def measure_gpu_rates(_: int) -> Iterator[Measurement]:
    """Measure the essays per second of both encoders, excluding tokenization."""
    if not torch.cuda.is_available():
        yield Measurement("The encoder on a GPU", "Not measured: there is none")
        return
    traitmark_rate, baseline_rate = compare_with_baseline(torch.device("cuda"), len(load_essays()))
    name = f"The encoder on {torch.cuda.get_device_name()}"
    yield Measurement(
        name, f"{traitmark_rate:,.0f} essays/s", "≥ 1,000 on an H100", traitmark_rate >= 1000
    )
    value_text = f"{traitmark_rate / baseline_rate:.1f} times {baseline_rate:,.0f} essays/s"
    yield Measurement(
        "Against stock transformers", value_text, "≥ 2 times", traitmark_rate >= 2 * baseline_rate
    )


def compare_with_baseline(device: torch.device, count: int) -> tuple[float, float]:
    encoder = Encoder(get_bundled_encoder(), TorchRuntime(get_bundled_encoder()))
    baseline, batch = build_deberta().to(device, torch.bfloat16), load_essays()[:count]
    windows = [
        window for essay in batch for window in encoder.splitter.split(normalize_text(essay.text))
    ]
    tokenizer = encoder.splitter.tokenizer
    token_sequences = [
        torch.tensor(tokenizer.encode(essay.text).ids[:MAX_LENGTH]) + 1 for essay in batch
    ]
    traitmark_seconds = _time_warm_run(lambda: list(encoder.runtime.run(windows)))
    baseline_seconds = min(
        _time_warm_run(partial(_run_baseline, baseline, token_sequences, size))
        for size in BATCH_SIZES
    )
    return count / traitmark_seconds, count / baseline_seconds


def _run_baseline(
    model: torch.nn.Module, token_sequences: Sequence[torch.Tensor], size: int
) -> None:
    for start in range(0, len(token_sequences), size):
        ids = pad_sequence(token_sequences[start : start + size], batch_first=True).to(model.device)
        model(ids, attention_mask=ids > 0).last_hidden_state.mean(1).cpu()


def _time_warm_run(run: Callable[[], object]) -> float:
    """Time the second call of `run`. Each call fetches its results, which waits for the GPU."""
    run()
    start = time.perf_counter()
    run()
    return time.perf_counter() - start
