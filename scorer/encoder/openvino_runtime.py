"""Run the encoder on a CPU with OpenVINO, in floating point or, for long windows, optionally int8.

Each window is a separate request, so scores don't depend on batch composition.
"""

import mmap
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scorer.encoder import export
from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.openvino_import import openvino
from scorer.encoder.pooling import WindowOutput, pool_windows
from scorer.encoder.windowing import Window, pad_window
from scorer.types import Floats, Integers

MAX_PROBE_ERROR = 0.2
"""The maximum int8 error in token vectors, as a fraction of their standard deviation."""

SETTINGS = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": False}
_FP32 = {"INFERENCE_PRECISION_HINT": "f32"}


class CompiledModel:
    def __init__(self, path: Path, max_length: int, settings: dict[str, Any]) -> None:
        self._max_length = max_length
        with path.with_suffix(".bin").open("rb") as file:
            weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self._tensor = openvino.Tensor(np.frombuffer(weights, np.uint8), shared_memory=True)
        core = openvino.Core()
        model = core.read_model(path.read_text(), self._tensor)
        self._model = core.compile_model(model, "CPU", settings)
        self.streams: int = self._model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._local = threading.local()
        # Warm up: OpenVINO's bindings initialize lazily, and deadlock if two threads race to do so.
        self(np.full(3, 5))
        # All weights but the embeddings are now repacked, so the mapped pages can be released.
        if hasattr(mmap, "MADV_DONTNEED"):
            weights.madvise(mmap.MADV_DONTNEED)

    def __call__(self, ids: Integers) -> tuple[Floats, ...]:
        """Return the outputs for `ids` as a batch of one, valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        # Unlike `infer`, this queues the request on the compiled model's own threads.
        self._local.request.start_async(pad_window(ids, self._max_length))
        self._local.request.wait()
        return tuple(output.data for output in self._local.request.output_tensors)


class OpenVinoRuntime:
    name = "openvino"
    is_asynchronous = True

    def __init__(
        self, checkpoint: EncoderCheckpoint, int8: bool = False, fp32: bool = False
    ) -> None:
        """Open the export of `checkpoint`. Without `fp32`, a CPU that supports bf16 uses it."""
        self._settings = SETTINGS | (_FP32 if fp32 else {})
        self._allows_int8 = int8 and checkpoint.spec.window >= export.MIN_INT8_TOKENS
        self._export_directory = export.get_or_create_export(checkpoint, self._allows_int8)
        self.tokenizer = (self._export_directory / export.TOKENIZER_FILE).read_text()
        self._spec = checkpoint.spec
        self._executor: ThreadPoolExecutor | None = None

    def run(self, windows: Iterable[Window]) -> Iterator[WindowOutput]:
        """Submit `windows` to the thread pool, and return an iterator over their outputs."""
        futures = []
        for window in windows:
            model = (len(window.ids) >= export.MIN_INT8_TOKENS and self.int8) or self.float_model
            # Two requests per stream, so that no stream idles while Python holds the GIL.
            self._executor = self._executor or ThreadPoolExecutor(2 * model.streams)
            futures.append(self._executor.submit(self._run_window, model, window))
        return (future.result() for future in futures)

    def _run_window(self, model: CompiledModel, window: Window) -> WindowOutput:
        return pool_windows(self._spec, [window], model(window.ids))[0]

    @cached_property
    def float_model(self) -> CompiledModel:
        return CompiledModel(
            self._export_directory / export.FLOAT_MODEL_FILE, self._spec.window, self._settings
        )

    @cached_property
    def int8(self) -> CompiledModel | None:
        """The int8 model, or None if it is disabled or its error exceeds `MAX_PROBE_ERROR`."""
        if not self._allows_int8:
            return None
        model = CompiledModel(
            self._export_directory / export.INT8_MODEL_FILE, self._spec.window, self._settings
        )
        with np.load(self._export_directory / export.PROBE_FILE) as probe:
            expected, actual = probe["vectors"], model(probe["ids"])[len(self._spec.taps) - 1][0]
        error = np.median((actual - expected).std(axis=0)) / np.median(expected.std(axis=0))
        return model if error <= MAX_PROBE_ERROR else None
