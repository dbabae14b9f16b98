"""Inputs and outputs shared by all trainers."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scorer.bundles import EncoderReference
from scorer.datasets import Dataset
from scorer.encoder.config import EncoderCheckpoint
from scorer.marks.edit_tags import CorrectedText
from scorer.parts import extract_body
from scorer.progress import ProgressCallback
from scorer.types import Floats, Integers


@dataclass(frozen=True)
class TrainingContext:
    data: Dataset
    groups: Sequence[str] | None
    """Essays of one group are never on both sides of a split."""
    corrected_texts: Sequence[CorrectedText]
    encoder: EncoderCheckpoint | None
    work_directory: Path
    """The directory for checkpoints and cached vectors."""
    staging_directory: Path
    """The directory that is renamed to the bundle's path when training finishes."""
    progress: ProgressCallback
    names: Collection[str] | None = None
    """Personal names to exclude from the bundle, in addition to those in `data`."""

    def get_checkpoint_path(self, settings: str) -> Path:
        """Return a checkpoint path keyed by a hash of `settings` and the training data."""
        texts = [extract_body(essay) for essay in self.data.essays]
        digest = hashlib.sha256(
            ascii([settings, texts, self.groups, self.corrected_texts]).encode()
        )
        digest.update(self.data.scores.tobytes())
        return self.work_directory / f"checkpoint-{digest.hexdigest()[:16]}.safetensors"


@dataclass(frozen=True)
class TrainingOutput:
    weights: dict[str, NDArray[Any]]
    held_out_indices: Integers
    held_out_predictions: Floats
    """Out-of-sample predictions for `held_out_indices`, used for calibration."""
    encoder: EncoderReference | None = None
    distance_p99: float | None = None


def sample_validation_mask(
    context: TrainingContext, fraction: float, seed: int
) -> NDArray[np.bool_]:
    """Return a mask of validation essays: a seeded `fraction` of the groups, or of the essays."""
    _, group_ids = np.unique(context.groups or range(len(context.data)), return_inverse=True)
    group_count = group_ids.max() + 1
    validation_groups = np.random.default_rng(seed).permutation(group_count)[
        : max(round(group_count * fraction), 1)
    ]
    return np.isin(group_ids, validation_groups)
