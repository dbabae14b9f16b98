"""The `fetch` command: download the pretrained models ahead of their first use."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import scorer
from scorer.encoder.config import CONFIG_FILE, EncoderCheckpoint, EncoderConfig
from scorer.recipes import LstmRecipe, Recipe, load_recipe
lazy from scorer.encoder.network import EncoderNetwork, load_tokenizer_json


def fetch(
    recipes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RECIPE]...", help="Also fetch what these recipes train from."),
    ] = None,
) -> None:
    """Download the pretrained models that scoring needs, into Hugging Face's cache."""
    encoder_configs = [
        EncoderCheckpoint(path.parent).spec for path in Path(scorer.__path__[0]).rglob(CONFIG_FILE)
    ]
    required_models = {
        (encoder_config.name, encoder_config.revision) for encoder_config in encoder_configs
    }
    for recipe in map(load_recipe, recipes or []):
        required_models |= _get_pretrained_models(recipe)

    for name, revision in sorted(required_models):
        # Loading the model downloads only the files that it needs.
        encoder_config = EncoderConfig(name=name, revision=revision, layers=1, taps=[1])
        load_tokenizer_json(encoder_config)
        EncoderNetwork(encoder_config)
        print(f"{name} is ready.", file=sys.stderr)


def _get_pretrained_models(recipe: Recipe) -> set[tuple[str, str]]:
    if isinstance(recipe, LstmRecipe):
        return {(recipe.lstm.source.model, recipe.lstm.source.revision)}
    return {(recipe.encoder.name, recipe.encoder.revision)} if recipe.encoder else set()
