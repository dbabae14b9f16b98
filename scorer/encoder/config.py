"""An encoder's configuration, and its checkpoint directory."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from scorer.errors import BundleError, format_validation_error

CONFIG_FILE = "encoder.json"
WEIGHTS_FILE = "weights.safetensors"
_DETECTOR_DIRECTORY = Path(__file__).parents[1] / "bundled" / "checkers"


class LoraConfig(BaseModel):
    """Low-rank updates to every dense layer from `first_layer` up."""

    model_config = ConfigDict(extra="forbid")

    rank: int = Field(gt=0)
    first_layer: int = Field(default=1, gt=0)


class TaggerConfig(BaseModel):
    """The error head: two dense layers over the `taps` hidden states of each word's first token."""

    model_config = ConfigDict(extra="forbid")

    taps: list[int]
    hidden: int = Field(gt=0)
    tags: list[str] = []


class EncoderConfig(BaseModel):
    """An encoder's architecture. Layers are numbered from 1."""

    model_config = ConfigDict(extra="forbid")

    name: str
    """A Hugging Face Hub model id, or a local directory."""
    revision: str = "main"
    layers: int = Field(gt=0)
    """The number of leading transformer layers to keep."""
    window: int = Field(default=512, ge=16)
    taps: list[int] = Field(min_length=1)
    """The layers that are pooled into an essay's vector, in ascending order."""
    adapters: LoraConfig | None = None
    tagger: TaggerConfig | None = None

    @model_validator(mode="after")
    def _validate_taps(self) -> Self:
        taps = self.taps + (self.tagger.taps if self.tagger else [])
        if not all(1 <= tap <= self.layers for tap in taps):
            raise ValueError(f"taps must be layers from 1 to {self.layers}")
        return self


@dataclass(frozen=True)
class EncoderCheckpoint:
    """A directory with an `EncoderConfig` and any weights trained on the pretrained model."""

    path: Path

    @cached_property
    def spec(self) -> EncoderConfig:
        try:
            return EncoderConfig.model_validate_json((self.path / CONFIG_FILE).read_bytes())
        except OSError as error:
            raise BundleError(f"The encoder has no readable {CONFIG_FILE}.") from error
        except ValidationError as error:
            raise BundleError(
                f"{CONFIG_FILE} is damaged: {format_validation_error(error)}."
            ) from error

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS_FILE

    @property
    def detector_path(self) -> Path:
        """The path of the optional `ErrorDetector` weights, keyed by the encoder's fingerprint."""
        return _DETECTOR_DIRECTORY / f"{self.fingerprint}.safetensors"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the config and weights, which ties heads and stored vectors to this encoder."""
        config_json = self.spec.model_dump_json(exclude_defaults=True)
        digest = hashlib.sha256(config_json.encode())
        if self.weights.exists():
            with self.weights.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def write_config(self, config: EncoderConfig) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / CONFIG_FILE).write_text(config.model_dump_json(indent=1) + "\n")
