"""Synthetic scores: the model and the raters each observe a true score with noise."""

import numpy as np
import pytest

from scorer.datasets import Dataset
from scorer.results import Essay, Result, TraitResult
from scorer.rubrics import parse_rubric

RUBRIC = parse_rubric(
    {
        "name": "story",
        "traits": [
            {"name": "ideas", "min": 1, "max": 5, "step": 0.5},
            {"name": "word_choice", "min": 1, "max": 5, "step": 0.5},
        ],
    }
)


def build_scored_dataset(y_true, estimates, rubric=RUBRIC, **columns):
    """Return a dataset and its results. Each interval is the estimate plus or minus 0.5."""
    essays = [Essay("", id=f"e{index}") for index in range(len(y_true))]
    cells = [
        {key: str(cells[index]) for key, cells in columns.items()} for index in range(len(y_true))
    ]
    results = []
    for essay, essay_estimates in zip(essays, estimates, strict=True):
        traits = {
            trait.name: TraitResult(
                score=trait.round_to_scale(value), estimate=value, low=value - 0.5, high=value + 0.5
            )
            for trait, value in zip(rubric.traits, essay_estimates, strict=True)
        }
        overall_score = rubric.compute_overall(
            {name: trait.score for name, trait in traits.items()}
        )
        results.append(Result(id=essay.id, model="made-up", overall=overall_score, traits=traits))
    return Dataset(rubric, essays, np.array(y_true, np.float32), cells), results


def generate_scores(count, noise=0.3, seed=0):
    """Return human scores and model estimates, each of shape (`count`, 2)."""
    rng = np.random.default_rng(seed)
    true_scores = rng.normal(3, 0.7, (count, 1))
    y_true = np.clip(np.round(2 * (true_scores + rng.normal(0, 0.25, (count, 2)))) / 2, 1, 5)
    return y_true, np.clip(true_scores + rng.normal(0, noise, (count, 2)), 1, 5).round(2)


@pytest.fixture
def custom_rubric():
    return RUBRIC


@pytest.fixture
def dataset_factory():
    return build_scored_dataset


@pytest.fixture
def score_factory():
    return generate_scores
