"""The advisories' trained classifiers and statistics.

`python -m benchmarks.advisories` writes them.
"""

import json
from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from scorer.types import Floats

DATA_DIRECTORY = Path(__file__).parent
UNCERTAIN_LOGIT_RANGE = (-4, 2)
"""A logit of the classifier `answer` in this range is passed to the classifier `closer`."""


@cache
def load_stem_rates() -> dict[str, float]:
    """Return each common stem's document frequency among essays on other topics."""
    return dict(json.loads((DATA_DIRECTORY / "stems.json").read_bytes()))


@cache
def load_bigram_vocabulary() -> dict[str, int]:
    """Return the row index in the `pairs` weights of each word and suffix."""
    return {
        word: row_index
        for row_index, word in enumerate(json.loads((DATA_DIRECTORY / "words.json").read_bytes()))
    }


@cache
def load_classifier_weights(name: str) -> dict[str, Floats]:
    return load_file(DATA_DIRECTORY / f"{name}.safetensors")


def compute_logits(name: str, features: Floats) -> Floats:
    """Return the logit of the classifier `name` for each row of `features`. Positive means flag."""
    parameters = load_classifier_weights(name)
    hidden_activations = (
        features @ parameters["hidden.weight"].T + parameters["hidden.bias"]
    ).clip(min=0)
    return hidden_activations @ parameters["output.weight"] + parameters["output.bias"]
