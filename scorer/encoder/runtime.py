"""Encode essays on the fastest available runtime."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol
from weakref import WeakValueDictionary

from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.devices import select_device
from scorer.encoder.pooling import EncoderOutput, WindowOutput, combine_windows
from scorer.encoder.windowing import Window, WindowSplitter
from scorer.errors import BundleError
from scorer.text import NormalizedText
lazy from scorer.encoder.openvino_runtime import OpenVinoRuntime
lazy from scorer.encoder.torch_runtime import TorchRuntime


class Runtime(Protocol):
    name: str
    tokenizer: str
    is_asynchronous: bool
    """Whether `run` returns immediately and computes in other threads."""

    def run(self, windows: Iterable[Window]) -> Iterator[WindowOutput]:
        """Consume all of `windows`, then return an iterator over their outputs, in order."""


class Encoder:
    def __init__(self, checkpoint: EncoderCheckpoint, runtime: Runtime) -> None:
        self.spec = checkpoint.spec
        self.fingerprint = checkpoint.fingerprint
        self.runtime = runtime
        self.splitter = WindowSplitter(runtime.tokenizer, self.spec.window)

    def encode(self, texts: Sequence[NormalizedText]) -> list[EncoderOutput]:
        """Return one output for each of `texts`, which must all be non-empty."""
        return list(self.stream(texts))

    def stream(self, texts: Iterable[NormalizedText]) -> Iterator[EncoderOutput]:
        """Return an iterator that yields each output while later `texts` are being encoded."""
        window_counts: list[tuple[NormalizedText, int]] = []

        def iter_windows() -> Iterator[Window]:
            for text in texts:
                text_windows = self.splitter.split(text)
                window_counts.append((text, len(text_windows)))
                yield from text_windows

        window_outputs = self.runtime.run(iter_windows())
        return (
            combine_windows(self.spec, text, list(islice(window_outputs, count)))
            for text, count in window_counts
        )


_DEFAULT_RUNTIMES = {"cuda": "torch", "cpu": "openvino"}
_encoder_cache: WeakValueDictionary[tuple[str, str, int], Encoder] = WeakValueDictionary()


def open_encoder(checkpoint: EncoderCheckpoint) -> Encoder:
    """Return the `Encoder` for `checkpoint`, shared by all models in this process."""
    runtime_name = os.environ.get("TRAITMARK_RUNTIME") or _DEFAULT_RUNTIMES[select_device()]
    key = (checkpoint.fingerprint, runtime_name, os.getpid())
    encoder = _encoder_cache.get(key)
    if encoder is None:
        encoder = _encoder_cache[key] = Encoder(
            checkpoint, _create_runtime(runtime_name, checkpoint)
        )
    return encoder


def _create_runtime(runtime_name: str, checkpoint: EncoderCheckpoint) -> Runtime:
    if runtime_name in ("openvino", "openvino-float", "openvino-int8"):
        return OpenVinoRuntime(
            checkpoint, int8=runtime_name == "openvino-int8", fp32=runtime_name == "openvino-float"
        )
    if runtime_name == "torch":
        return TorchRuntime(checkpoint)
    raise BundleError(
        f"TRAITMARK_RUNTIME is '{runtime_name}'. Unset it, or set openvino, openvino-float, "
        "openvino-int8 or torch."
    )
