"""Run the encoder in torch: on a GPU where there is one, in batches of similar length."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import torch

from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.network import EncoderNetwork, get_torch_device, load_tokenizer_json
from scorer.encoder.pooling import WindowOutput, pool_windows
from scorer.encoder.windowing import Window, batch_by_length
from scorer.types import Floats


class TorchRuntime:
    is_asynchronous = False

    def __init__(self, checkpoint: EncoderCheckpoint) -> None:
        device = self._device = get_torch_device()
        self.name = f"torch-{device.type}"
        self.tokenizer = load_tokenizer_json(checkpoint.spec)
        self._network = EncoderNetwork.load(checkpoint).to(device)
        self._max_batch_tokens = 32_768 if device.type == "cuda" else 2048

    def run(self, windows: Iterable[Window]) -> Iterator[WindowOutput]:
        """Encode `windows`.

        An out-of-memory error halves the batch size for this and later calls.
        """
        all_windows = list(windows)
        while True:
            try:
                return iter(self._run_batches(all_windows))
            except torch.OutOfMemoryError:
                if self._max_batch_tokens <= self._network.spec.window:
                    raise
                self._max_batch_tokens //= 2

    @torch.inference_mode()
    def _run_batches(self, windows: Sequence[Window]) -> list[WindowOutput]:
        outputs_by_index: dict[int, WindowOutput] = {}
        to_device = partial(torch.as_tensor, device=self._device)
        for indices in batch_by_length(windows, self._max_batch_tokens, max_padding=0.25):
            batch = [windows[index] for index in indices]
            outputs = [output.float() for output in self._network.encode_windows(batch)]
            window_outputs = pool_windows(
                self._network.spec, batch, outputs, torch, to_device, _to_numpy
            )
            outputs_by_index.update(zip(indices, window_outputs, strict=True))
        return [outputs_by_index[index] for index in range(len(windows))]


def _to_numpy(tensor: torch.Tensor) -> Floats:
    return tensor.numpy(force=True)
