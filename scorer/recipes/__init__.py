"""Recipes: training configurations. The JSON files in this package are the named recipes."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from scorer.encoder.config import EncoderConfig
from scorer.errors import RecipeError, format_validation_error
from scorer.mtaa.heads import Activation

_RECIPE_DIRECTORY = Path(__file__).parent


class OptimizerConfig(BaseModel):
    """Hyperparameters of one optimization run."""

    model_config = ConfigDict(extra="forbid")

    hidden: int = Field(gt=0)
    activation: Activation = "none"
    epochs: int = Field(gt=0)
    batch: int = Field(gt=0)
    rate: float = Field(gt=0)
    weight_decay: float = 0
    oc: float = 0
    """The weight of the Orthogonality Constraints."""
    alpha: float = 0
    """DLRD's exponent."""
    gamma: float = 1
    """DLRD's decay of the base rate, each epoch."""
    anneal: bool = False
    """Whether to use learning rate warmup followed by linear decay to zero."""
    patience: int | None = None
    """Stop after this many epochs with no better validation loss, and keep the best epoch."""


class FineTuningConfig(OptimizerConfig):
    """Train the encoder (its adapters if it has them, else all of it) with the heads."""

    head_rate: float | None = None
    """The heads' initial learning rate. Defaults to `rate`."""
    clip: float | None = None
    essay_share: float = Field(default=1, gt=0, le=1)
    """The fraction of essays used per epoch. The next epoch continues through the shuffle."""
    error_share: float = Field(default=1, gt=0, le=1)
    error_weight: float = 1


class HeadTrainingConfig(OptimizerConfig):
    """Train heads on the frozen encoder's vectors, once per fold, and average them."""

    folds: int = Field(default=5, ge=2)
    ridge: list[PositiveFloat] = []
    """Candidate penalties for initializing the heads by ridge regression. Empty for random."""
    dropout: float = Field(default=0, ge=0, lt=1)
    blocks: dict[Literal["means", "spreads", "counts", "errors"], float]
    """The target norm of each block of the standardized vector. Unlisted blocks are ignored."""

    @model_validator(mode="after")
    def _validate_hidden_size(self) -> Self:
        if self.ridge and self.hidden < 2:
            raise ValueError("starting from `ridge` needs two hidden units or more")
        return self


class EmbeddingSourceConfig(BaseModel):
    """A pretrained model, of which only the word vectors are used."""

    model_config = ConfigDict(extra="forbid")

    model: str
    revision: str = "main"


class Lstm(OptimizerConfig):
    """The dual-input LSTM, or one of its baselines. `hidden` is the dense layer's width."""

    activation: Literal["relu"] = "relu"
    vocabulary: int = Field(gt=0)
    min_essays: int = Field(default=1, gt=0)
    """The minimum document frequency of a word in the vocabulary."""
    length: int = Field(gt=0)
    """The truncation length in training, and the window size in inference, in tokens."""
    plain: bool
    """Drop case, punctuation and paragraph breaks."""
    embedding: int = Field(gt=0)
    units: int = Field(gt=0)
    reader: Literal["last", "attention", "bag"]
    """The pooling method: last LSTM state, attention over the states, or bag of words."""
    reference: Literal["best", "similar", "none"]
    """The reference essay: the best on the same prompt, or the most similar exemplar."""
    prompt_share: float = Field(default=0, ge=0, le=1)
    """The probability that training uses the prompt instead of the reference essay."""
    sees_length: bool = False
    """Whether the essay's length is an input to the dense layer."""
    source: EmbeddingSourceConfig
    pretrained: bool = False
    """Whether to use frozen embeddings from `source`."""
    synonyms: float = Field(default=0, ge=0, le=1)
    """The probability of replacing a word with its nearest neighbor in `source`."""
    shuffle: float = Field(default=0, ge=0, le=1)
    """The probability of shuffling an essay's sentences."""
    dropout: float = Field(default=0, ge=0, lt=1)


class GridSearchConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    units: list[PositiveInt] = Field(min_length=1)
    embedding: list[PositiveInt] = Field(min_length=1)
    rate: list[PositiveFloat] = Field(min_length=1)
    rounds: list[PositiveInt] = []
    """Successive halving: after each of these epochs, keep the best third of the grid points."""


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["mtaa", "lstm"] = "mtaa"
    name: str
    description: str
    seed: int = 0
    validation: float = Field(default=0.1, gt=0, lt=1)
    encoder: EncoderConfig | None = None
    """None for the encoder that the bundled models share."""
    tune: FineTuningConfig | None = None
    heads: HeadTrainingConfig | None = None

    @model_validator(mode="after")
    def _validate_stages(self) -> Self:
        if not (self.tune or self.heads):
            raise ValueError("a recipe needs `tune`, `heads` or both")
        if self.tune and not self.encoder:
            raise ValueError("`tune` needs an `encoder`")
        if self.encoder and not self.tune and (self.encoder.adapters or self.encoder.tagger):
            raise ValueError("adapters and an error head need `tune`")
        return self


class LstmRecipe(Recipe):
    lstm: Lstm
    grid: GridSearchConfig | None = None

    @model_validator(mode="after")
    def _validate_stages(self) -> Self:
        if self.encoder or self.tune or self.heads or self.lstm.oc:
            raise ValueError("an LSTM has no `encoder`, `tune`, `heads` or `oc`")
        return self


def list_recipe_names() -> list[str]:
    return sorted(path.stem for path in _RECIPE_DIRECTORY.glob("*.json"))


def read_recipe(name: str | Path) -> dict[str, Any]:
    """Return the settings of recipe or file `name`, merged over the recipe that it `extends`."""
    path = _RECIPE_DIRECTORY / f"{name}.json" if name in list_recipe_names() else Path(name)
    try:
        settings = dict(json.loads(path.read_bytes()))
    except OSError as error:
        names = ", ".join(list_recipe_names())
        raise RecipeError(f"No recipe '{name}'. Give a JSON file or one of: {names}.") from error
    except (ValueError, TypeError) as error:
        raise RecipeError(f"{path.name} is not a JSON object: {error}.") from error
    parent_name = settings.pop("extends", None)
    if parent_name is not None and parent_name not in list_recipe_names():
        raise RecipeError(f"{path.name} extends '{parent_name}', which is not a named recipe.")
    return _merge_settings(
        read_recipe(parent_name) if parent_name else {}, {"name": path.stem, **settings}
    )


def load_recipe(name: str | Path) -> Recipe:
    settings = read_recipe(name)
    try:
        return (LstmRecipe if settings.get("kind") == "lstm" else Recipe).model_validate(settings)
    except ValidationError as error:
        raise RecipeError(f"The recipe is not valid: {format_validation_error(error)}.") from error


def _merge_settings(base_settings: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    nested_settings = {
        key: _merge_settings(base_settings[key], value)
        for key, value in overrides.items()
        if isinstance(value, dict) and isinstance(base_settings.get(key), dict)
    }
    return base_settings | overrides | nested_settings
