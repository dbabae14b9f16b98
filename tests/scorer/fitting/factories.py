"""Synthetic vectors in the stock encoder's layout, with scores that depend on latent factors."""

import numpy as np

from scorer.rubrics import parse_rubric

WIDTH = 2 * 24 + 5
WORD_COUNT_INDEX = WIDTH - 5
RUBRIC = parse_rubric(
    {
        "name": "story",
        "traits": [
            {"name": "detail", "min": 0, "max": 6},
            {"name": "voice", "min": -50, "max": 50, "step": 2.5},
        ],
    }
)


def generate_examples(count, seed=0, rubric=RUBRIC):
    """Return vectors and scores. Trait 0 depends on length; the others on an independent factor."""
    rng = np.random.default_rng(seed)
    length, voice = rng.standard_normal((2, count))
    vectors = rng.standard_normal((count, WIDTH))
    vectors[:, :WORD_COUNT_INDEX] += voice[:, None] * np.resize([2, -2], WORD_COUNT_INDEX)
    vectors[:, WORD_COUNT_INDEX : WORD_COUNT_INDEX + 3] = (
        5 + 0.4 * length[:, None] + 0.05 * vectors[:, WORD_COUNT_INDEX : WORD_COUNT_INDEX + 3]
    )
    columns = []
    for index, trait in enumerate(rubric.traits):
        latent_scores = (voice if index else length) + 0.4 * rng.standard_normal(count)
        midpoint, scale_range = (trait.min + trait.max) / 2, trait.max - trait.min
        columns.append(
            [
                trait.round_to_scale(midpoint + latent_score * scale_range / 5)
                for latent_score in latent_scores
            ]
        )
    return vectors.astype(np.float16), np.array(columns, float).T


def predict_estimates(fitted_model, vectors):
    return np.array(
        [
            [trait.estimate for trait in result.traits.values()]
            for result in fitted_model.predict(vectors)
        ]
    )
