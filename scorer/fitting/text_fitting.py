"""Encode essay texts and fit a model to their vectors."""

from pathlib import Path
from tempfile import TemporaryDirectory

from scorer.bundles import get_base_encoder
from scorer.datasets import Dataset, select_trainable
from scorer.fitting.fitted_model import Fit
from scorer.fitting.trainer import fit
from scorer.fitting.validation import MIN_ESSAYS
from scorer.parts import extract_body
from scorer.progress import ProgressCallback, ignore_progress
from scorer.training.embedding_cache import encode_texts


def fit_essays(
    data: Dataset,
    *,
    group: str | None = None,
    cache_directory: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Fit:
    """Encode and fit `data`. `group` is a column name; vectors are cached in `cache_directory`."""
    data = select_trainable(data, MIN_ESSAYS)
    groups = data.get_column(group) if group else None
    with TemporaryDirectory() as temporary_directory:
        texts = [extract_body(essay) for essay in data.essays]
        vectors = encode_texts(
            get_base_encoder(), texts, cache_directory or Path(temporary_directory), progress
        )
    return fit(data.rubric, vectors, data.scores, groups=groups)
