"""Train an LSTM recipe, with an optional grid search."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scorer.encoder.network import get_torch_device, use_mixed_precision
from scorer.errors import DataError, RecipeError
from scorer.lstm.numpy_inference import NumpyLstm
from scorer.lstm.predictor import LstmPredictor
from scorer.lstm.reference_selection import group_prompts
from scorer.lstm.tokenizer import TokenIds
from scorer.recipes import GridSearchConfig, Lstm, LstmRecipe
from scorer.training.context import TrainingContext, TrainingOutput, sample_validation_mask
from scorer.training.loop import TrainingHistory, run_training_loop
from scorer.training.lstm.dataset import LstmDataset
from scorer.training.lstm.network import LstmNetwork
from scorer.training.lstm.pretrained_embeddings import compute_word_vectors, reduce_dimensions
from scorer.types import Integers

BATCHES_PER_BUCKET = 4
"""The number of batches sorted by length together, to reduce padding but keep randomness."""
MIN_PROMPTS = 10
"""The minimum prompt count for a split by prompt. With fewer, the split has high variance."""
HALVING_KEEP_FRACTION = 1 / 3
AUTHOR_COLUMN_PATTERN = re.compile(
    r"(student|pupil|writer|author)_?(name|id)?|e_?mail"
    r"|(full|first|last|given|family|sur|user)?_?name"
)


class _LstmTask:
    def __init__(self, name: str, dataset: LstmDataset, config: Lstm, seed: int) -> None:
        self.name, self.dataset, self.config, self.seed = name, dataset, config, seed
        self.device = get_torch_device()
        self.steps = math.ceil(len(dataset.training_indices) / config.batch)
        self.targets = torch.from_numpy(dataset.targets).to(self.device)
        torch.manual_seed(seed)
        means = np.nanmean(dataset.targets[dataset.training_indices], axis=0)
        self.heads = LstmNetwork(config, len(dataset.vocabulary), means)
        if config.pretrained:
            vectors, _ = compute_word_vectors(config.source, dataset.vocabulary.words)
            self.heads.set_frozen_embedding(reduce_dimensions(vectors, config.embedding))
        self.heads.to(self.device)

    def get_parameter_groups(self) -> Iterable[tuple[Sequence[nn.Parameter], float]]:
        return [(self.heads.get_shared_parameters(), self.config.rate)]

    def accumulate_gradients(self, step: int) -> Tensor:
        """Backpropagate the sum of the traits' mean squared errors, and return them."""
        epoch, batch_index = divmod(step, self.steps)
        essay_indices = self._build_epoch_batches(epoch)[batch_index]
        rng = np.random.default_rng([self.seed, epoch, batch_index])
        torch.manual_seed(rng.integers(2**32))
        self.heads.train()
        losses = self._compute_losses(
            essay_indices,
            [
                self.dataset.sample_training_example(essay_index, rng)
                for essay_index in essay_indices
            ],
        )
        losses.sum().backward()
        return losses.detach()

    def compute_validation_losses(self) -> dict[str, float]:
        self.heads.eval()
        essay_indices = self.dataset.validation_indices
        inputs = [
            self.dataset.get_validation_example(essay_index)
            for essay_index in essay_indices.tolist()
        ]
        return {"validation": float(self._compute_losses(essay_indices, inputs).sum())}

    def _build_epoch_batches(self, epoch: int) -> list[Integers]:
        rng, batch_size = np.random.default_rng([self.seed, epoch]), self.config.batch
        shuffled_indices, bucket_size = (
            rng.permutation(self.dataset.training_indices),
            BATCHES_PER_BUCKET * batch_size,
        )
        lengths = np.array(
            [len(self.dataset.essays[essay_index]) for essay_index in shuffled_indices]
        )
        sorted_indices = shuffled_indices[
            np.lexsort((lengths, np.arange(len(shuffled_indices)) // bucket_size))
        ]
        return [
            sorted_indices[index * batch_size : (index + 1) * batch_size]
            for index in rng.permutation(self.steps)
        ]

    def _compute_losses(
        self, essay_indices: Integers, inputs: Sequence[tuple[TokenIds, TokenIds]]
    ) -> Tensor:
        batch_size = self.config.batch
        batches = (
            zip(*inputs[index : index + batch_size], strict=True)
            for index in range(0, len(essay_indices), batch_size)
        )
        with use_mixed_precision(self.device):
            y_pred = torch.cat([self.heads(*batch) for batch in batches])
        has_label = ~self.targets[essay_indices].isnan()
        squared_errors = (y_pred - self.targets[essay_indices].nan_to_num()).square() * has_label
        return squared_errors.sum(0) / has_label.sum(0).clamp(min=1)


def train_lstm(recipe: LstmRecipe, context: TrainingContext) -> TrainingOutput:
    """Train `recipe`. The grid search result is written to `recipe.lstm`, for the manifest."""
    if context.encoder or context.corrected_texts:
        raise RecipeError(f"The recipe '{recipe.name}' trains no encoder and no error head.")
    prompts = group_prompts([essay.prompt for essay in context.data.essays])
    names, authors = _find_authors(context)
    if context.groups is None and len(set(prompts)) >= MIN_PROMPTS:
        context = replace(context, groups=list(map(str, prompts)))
    validation_mask = sample_validation_mask(context, recipe.validation, recipe.seed)
    if np.isnan(context.data.scores[~validation_mask]).all(axis=0).any():
        raise DataError("Holding out essays for validation left a trait with no scores to learn.")
    dataset = LstmDataset(context.data, recipe.lstm, prompts, validation_mask, names, authors)

    # Gradients vanish to denormal numbers over hundreds of tokens, which is slow on a CPU.
    torch.set_flush_denormal(True)
    try:
        if recipe.grid:
            recipe.lstm = _search_grid(recipe.lstm, recipe.grid, dataset, recipe.seed, context)
        network, _ = _train_network("Training the LSTM", recipe.lstm, dataset, recipe.seed, context)
    finally:
        torch.set_flush_denormal(False)

    weights = _export_weights(network, dataset)
    essays = [context.data.essays[essay_index] for essay_index in dataset.validation_indices]
    y_pred = LstmPredictor(context.data.rubric, recipe.lstm, weights).predict(essays)
    return TrainingOutput(weights, dataset.validation_indices, y_pred)


def _train_network(
    name: str, config: Lstm, dataset: LstmDataset, seed: int, context: TrainingContext
) -> tuple[LstmNetwork, TrainingHistory]:
    """Train a network, resuming from any checkpoint with the same settings and fewer epochs."""
    settings = config.model_dump_json(exclude=None if config.anneal else {"epochs"})
    prompts = [essay.prompt for essay in context.data.essays]
    essay_indices, words = dataset.validation_indices.tolist(), dataset.vocabulary.words
    checkpoint = context.get_checkpoint_path(ascii([settings, seed, prompts, essay_indices, words]))
    task = _LstmTask(name, dataset, config, seed)
    return task.heads, run_training_loop(task, config, config.rate, context.progress, checkpoint)


def _search_grid(
    config: Lstm, grid: GridSearchConfig, dataset: LstmDataset, seed: int, context: TrainingContext
) -> Lstm:
    """Return the config with the lowest validation loss, found by successive halving."""
    points = [
        {"units": units, "embedding": embedding, "rate": rate}
        for units, embedding, rate in product(grid.units, grid.embedding, grid.rate)
    ]

    def compute_validation_loss(point: dict[str, float], epochs: int) -> float:
        name = ", ".join(f"{key} {value:g}" for key, value in point.items())
        trial_config = config.model_copy(update=point | {"epochs": min(epochs, config.epochs)})
        return min(
            _train_network(f"Trying {name}", trial_config, dataset, seed, context)[1].validation
        )

    for epochs in [*grid.rounds, config.epochs]:
        ranked_indices = np.argsort(
            [compute_validation_loss(point, epochs) for point in points], kind="stable"
        )
        points = [
            points[index]
            for index in ranked_indices[: math.ceil(HALVING_KEEP_FRACTION * len(points))]
        ]
    return config.model_copy(update=points[0])


def _export_weights(network: LstmNetwork, dataset: LstmDataset) -> dict[str, NDArray[Any]]:
    """Return the arrays to store. Exemplars are stored as vectors, never as text."""
    weights = network.to_arrays()
    if dataset.config.reference == "similar":
        numpy_network = NumpyLstm(network.config, weights)
        encodings = [
            numpy_network.encode_text("reference", dataset.essays[essay_index])
            for essay_index in dataset.exemplars
        ]
        weights["topics"], weights["exemplars.keys"] = (
            dataset.topics,
            dataset.keys[dataset.exemplars],
        )
        weights["exemplars.summaries"] = np.array(encodings)
    float16_weights = {name: value.astype(np.float16) for name, value in weights.items()}
    return {**float16_weights, "vocabulary": dataset.vocabulary.to_array()}


def _find_authors(context: TrainingContext) -> tuple[set[str], Sequence[str] | None]:
    """Return all author names and identifiers, and an author key for each essay."""
    cells = [
        [
            value
            for key, value in row_cells.items()
            if AUTHOR_COLUMN_PATTERN.fullmatch(key) and value.strip()
        ]
        for row_cells in context.data.cells
    ]
    names = {*(context.names or ()), *(value for row_cells in cells for value in row_cells)}
    # A caller that passes `names` groups the essays by author.
    if context.names is not None and context.groups:
        return names, context.groups
    return names, [" ".join(row_cells) or f"row {index}" for index, row_cells in enumerate(cells)]
