"""Train an MTAA recipe: encoder fine-tuning, head training, or both."""

import shutil

import numpy as np

from scorer.bundles import ENCODER_DIRECTORY, EncoderReference, get_base_encoder
from scorer.encoder.config import EncoderCheckpoint
from scorer.encoder.pooling import get_feature_slices
from scorer.errors import RecipeError
from scorer.mtaa.heads import compute_distance, run_heads
from scorer.parts import extract_body
from scorer.recipes import Recipe
from scorer.training.context import TrainingContext, TrainingOutput, sample_validation_mask
from scorer.training.embedding_cache import encode_texts
from scorer.training.fine_tuning import tune_encoder
from scorer.training.head_training import train_heads


def train_mtaa(recipe: Recipe, context: TrainingContext) -> TrainingOutput:
    encoder_checkpoint = EncoderCheckpoint(context.staging_directory / ENCODER_DIRECTORY)
    texts, scores = [extract_body(essay) for essay in context.data.essays], context.data.scores
    validation_mask = sample_validation_mask(context, recipe.validation, recipe.seed)
    if recipe.encoder and context.encoder:
        raise RecipeError(f"The recipe '{recipe.name}' names its own encoder.")
    if recipe.encoder and recipe.tune:
        weights = tune_encoder(
            recipe.encoder,
            recipe.tune,
            recipe.seed,
            texts=texts,
            scores=scores,
            validation_mask=validation_mask,
            corrected_texts=context.corrected_texts,
            output_checkpoint=encoder_checkpoint,
            checkpoint=context.get_checkpoint_path(
                recipe.model_dump_json(exclude={"heads", "description"})
            ),
            progress=context.progress,
        ).to_arrays()
    elif recipe.encoder:
        encoder_checkpoint.write_config(recipe.encoder)
    else:
        # Copy the encoder, so that the bundle still loads if a later release changes it.
        shutil.copytree((context.encoder or get_base_encoder()).path, encoder_checkpoint.path)

    if recipe.heads:
        held_out_indices = np.arange(len(texts))
        vectors = encode_texts(encoder_checkpoint, texts, context.work_directory, context.progress)
        block_slices = get_feature_slices(encoder_checkpoint.spec, vectors.shape[1])
        head_result = train_heads(
            vectors,
            scores,
            block_slices,
            recipe.heads,
            recipe.seed,
            context.groups,
            context.progress,
        )
        weights, y_pred = head_result.weights, head_result.y_out_of_fold
    else:
        assert recipe.tune
        held_out_indices = np.flatnonzero(validation_mask)
        vectors = encode_texts(
            encoder_checkpoint,
            [texts[essay_index] for essay_index in held_out_indices],
            context.work_directory,
            context.progress,
        )
        y_pred = run_heads(weights, recipe.tune.activation, vectors)[2]

    weights["hidden.weight"] = weights["hidden.weight"].astype(np.float16)
    encoder_config = encoder_checkpoint.spec
    return TrainingOutput(
        weights,
        held_out_indices,
        y_pred,
        EncoderReference(
            name=encoder_config.name,
            revision=encoder_config.revision,
            fingerprint=encoder_checkpoint.fingerprint,
        ),
        distance_p99=float(np.quantile(compute_distance(weights, vectors), 0.99)),
    )
