"""The torch definition of the encoder, used for training and as the source of exports."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import constants as hub_constants
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
lazy import peft

from scorer.encoder.config import EncoderCheckpoint, EncoderConfig
from scorer.encoder.devices import select_device
from scorer.encoder.error_detector import ErrorDetector
from scorer.encoder.windowing import Window
from scorer.errors import BundleError

_DENSE_LAYERS = ["query", "key", "value", "dense", "query_proj", "key_proj", "value_proj"]
"""The dense layers' module names in BERT, RoBERTa and DeBERTa."""

# Some mirrors advise a timeout of decades, and httpcore2 raises OverflowError above 24 days.
hub_constants.HF_HUB_ETAG_TIMEOUT = min(hub_constants.HF_HUB_ETAG_TIMEOUT, 86_400)


def get_torch_device() -> torch.device:
    return torch.device(select_device())


def use_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a bf16 autocast context, enabled only with native support: emulation is slower."""
    if device.type == "cuda":
        is_supported = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_supported = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_supported)


@contextmanager
def suppress_transformers_logging() -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


@contextmanager
def _prepare_pretrained_load(config: EncoderConfig) -> Iterator[dict[str, Any]]:
    """Yield `from_pretrained` arguments, suppress its unused-layer warnings and wrap `OSError`."""
    try:
        with suppress_transformers_logging():
            yield {"pretrained_model_name_or_path": config.name, "revision": config.revision}
    except OSError as error:
        raise BundleError(
            f"The encoder {config.name} could not be fetched from huggingface.co or from the local "
            f"cache: {str(error).splitlines()[0]}"
        ) from error


def load_tokenizer_json(config: EncoderConfig) -> str:
    with _prepare_pretrained_load(config) as pretrained_kwargs:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            **pretrained_kwargs, trust_remote_code=False
        )
    return str(tokenizer.backend_tokenizer.to_str())


class EncoderNetwork(nn.Module):
    def __init__(self, encoder_config: EncoderConfig) -> None:
        super().__init__()
        self.spec = encoder_config
        with _prepare_pretrained_load(encoder_config) as pretrained_kwargs:
            self.body: Any = transformers.AutoModel.from_pretrained(
                **pretrained_kwargs,
                num_hidden_layers=encoder_config.layers,
                hidden_dropout_prob=0.0,
                attention_probs_dropout_prob=0.0,
                dtype=torch.float32,
                trust_remote_code=False,
            )
        self.body.pooler = None
        self.width: int = self.body.config.hidden_size
        self._pad_token_id: int = self.body.config.pad_token_id
        if encoder_config.adapters:
            lora_config = peft.LoraConfig(
                r=encoder_config.adapters.rank,
                lora_alpha=encoder_config.adapters.rank,
                target_modules=_DENSE_LAYERS,
                layers_to_transform=list(
                    range(encoder_config.adapters.first_layer - 1, encoder_config.layers)
                ),
            )
            self.body = peft.get_peft_model(self.body, lora_config)
        self.checker: ErrorDetector | None = None
        self.tagger = nn.Sequential()
        if encoder_config.tagger:
            self.tagger = nn.Sequential(
                nn.Linear(
                    self.width * len(encoder_config.tagger.taps), encoder_config.tagger.hidden
                ),
                nn.GELU(),
                nn.Linear(encoder_config.tagger.hidden, len(encoder_config.tagger.tags)),
            )

    @classmethod
    def load(cls, checkpoint: EncoderCheckpoint) -> EncoderNetwork:
        """Load `checkpoint` for inference, with its adapters merged."""
        network = cls(checkpoint.spec)
        if checkpoint.weights.exists():
            try:
                unexpected_keys = network.load_state_dict(
                    load_file(checkpoint.weights), strict=False
                )[1]
            except (SafetensorError, RuntimeError) as error:
                raise BundleError(f"The encoder's weights are damaged: {error}") from error
            if unexpected_keys:
                raise BundleError(
                    f"The encoder's weights don't fit it: {unexpected_keys[0]} is unknown."
                )
        if checkpoint.detector_path.exists():
            network.checker = ErrorDetector(network.width)
            network.checker.load_state_dict(load_file(checkpoint.detector_path))
        if checkpoint.spec.adapters:
            network.body = network.body.merge_and_unload()
        return network.eval().requires_grad_(False)

    def save(self, path: Path) -> None:
        """Save the trainable parameters to `path`. Adapters use fp16, with negligible loss."""
        dtype = torch.float16 if self.spec.adapters else torch.float32
        trainable_parameters = {
            name: value for name, value in self.named_parameters() if value.requires_grad
        }
        state_dict = {
            name: value.detach().to("cpu", dtype) for name, value in trainable_parameters.items()
        }
        path.write_bytes(save(state_dict))

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """Return the tapped hidden states, then the detector and tag logits if present."""
        states = self.body(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        outputs = [states.hidden_states[tap] for tap in self.spec.taps]
        if self.checker:
            outputs.append(self.checker(outputs, mask))
        if self.spec.tagger:
            tapped_states = [states.hidden_states[tap] for tap in self.spec.tagger.taps]
            outputs.append(self.tagger(torch.cat(tapped_states, dim=-1)))
        return tuple(outputs)

    def encode_windows(self, windows: Sequence[Window]) -> tuple[Tensor, ...]:
        """Run `windows` as one padded batch, in mixed precision."""
        device = next(self.parameters()).device
        sequences = [torch.from_numpy(window.ids) for window in windows]
        ids = pad_sequence(sequences, batch_first=True, padding_value=self._pad_token_id)
        mask = pad_sequence([torch.ones_like(sequence) for sequence in sequences], batch_first=True)
        with use_mixed_precision(device):
            return self(ids.to(device), mask.to(device))
