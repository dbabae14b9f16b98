"""The entry point for training a bundle from any recipe."""

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from scorer.bundles import WEIGHTS_FILE, Bundle, Manifest, MetricGroup, get_base_license_terms
from scorer.bundles.model_card import write_manifest
from scorer.calibration import Calibration
from scorer.datasets import Dataset, select_trainable
from scorer.errors import DataError
from scorer.evaluation.metrics import compute_mean_agreement
from scorer.marks.edit_tags import CorrectedText
from scorer.progress import ProgressCallback, ignore_progress
from scorer.recipes import LstmRecipe, Recipe
from scorer.training.context import TrainingContext, TrainingOutput
from scorer.training.lstm.trainer import train_lstm
from scorer.training.mtaa_trainer import train_mtaa

MIN_ESSAYS = 50


def train_bundle(
    data: Dataset,
    recipe: Recipe,
    output_directory: Path,
    *,
    group: str | None = None,
    corrected_texts: Sequence[CorrectedText] = (),
    encoder_bundle: Bundle | None = None,
    names: Collection[str] | None = None,
    work_directory: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Bundle:
    """Train, calibrate on held-out rows, and write the bundle atomically to `output_directory`.

    An interrupted run resumes from its checkpoint. Checkpoints and cached vectors are stored in
    `work_directory`, or else beside `output_directory` until the run finishes. An LSTM's vocabulary
    omits `names`, the names in the columns of `data`, and words that few authors use.
    """
    if output_directory.exists() and (
        not output_directory.is_dir() or any(output_directory.iterdir())
    ):
        raise DataError(
            f"{output_directory} already exists. Give a new folder, or remove that one first."
        )
    data = select_trainable(data, MIN_ESSAYS)
    groups = data.get_column(group) if group else None
    if groups and len(set(groups)) < 2:
        raise DataError(f"Splitting by '{group}' needs at least two different values in it.")
    scratch_directory = output_directory.resolve().with_name(
        f".{output_directory.resolve().name}.training"
    )
    encoder = encoder_bundle.encoder if encoder_bundle else None
    staging_directory = scratch_directory / "bundle"
    context = TrainingContext(
        data,
        groups,
        corrected_texts,
        encoder,
        work_directory or scratch_directory,
        staging_directory,
        progress,
        names,
    )
    shutil.rmtree(context.staging_directory, ignore_errors=True)
    context.staging_directory.mkdir(parents=True)
    context.work_directory.mkdir(parents=True, exist_ok=True)

    output = (
        train_lstm(recipe, context)
        if isinstance(recipe, LstmRecipe)
        else train_mtaa(recipe, context)
    )
    manifest = _build_manifest(data, recipe, output)
    if recipe.heads and recipe.encoder is None:
        manifest.terms = (
            encoder_bundle.manifest.terms if encoder_bundle else get_base_license_terms()
        )
    (context.staging_directory / WEIGHTS_FILE).write_bytes(save(output.weights))
    write_manifest(context.staging_directory, manifest)
    context.staging_directory.replace(output_directory)
    shutil.rmtree(scratch_directory)
    return Bundle(output_directory)


def _build_manifest(data: Dataset, recipe: Recipe, output: TrainingOutput) -> Manifest:
    y_true, y_pred = data.scores[output.held_out_indices], output.held_out_predictions
    calibration = {}
    for trait, predictions, scores in zip(data.rubric.traits, y_pred.T, y_true.T, strict=True):
        if np.isnan(scores).all():
            raise DataError(f"No validation essay has a score for '{trait.name}'. Add more scores.")
        calibration[trait.name] = Calibration.fit(predictions, scores)
    manifest = Manifest(
        kind=recipe.kind,
        name=data.rubric.name,
        rubric=data.rubric,
        encoder=output.encoder,
        recipe=recipe.model_dump(),
        calibration=calibration,
        usual_distance=output.distance_p99,
        data=[f"{len(data):,} scored essays."],
    )
    results = [manifest.build_result("", prediction) for prediction in y_pred]
    title = f"Validation on {len(y_true):,} training essays, which also set the calibration"
    manifest.metrics = [
        MetricGroup(title=title, values=compute_mean_agreement(data.rubric, results, y_true))
    ]
    return manifest
