"""A per-process LRU cache of loaded models, keyed by immutable bundle name.

A promotion only changes the name that the next batch requests, so it needs no restart.
"""

import logging

from grading.training.model_registry import open_bundle
from scorer.model import BaseScorer, Model, Reader

logger = logging.getLogger(__name__)

WARMUP_ESSAY = "This short sentence is the first thing that each newly loaded model reads."
MAX_MODELS = 12
MAX_ENCODERS = 3
"""Models with the same encoder share it, and it accounts for nearly all of their memory."""

_loaded_models: dict[str, BaseScorer] = {}


def get_model(bundle_name: str) -> BaseScorer:
    """Return the cached model.

    For an empty `bundle_name`, return a `Reader`, which gives no scores.
    """
    models = _loaded_models
    model = models[bundle_name] = (
        models.pop(bundle_name) if bundle_name in models else _load_model(bundle_name)
    )
    while (
        len(models) > MAX_MODELS
        or len({cached_model.encoder for cached_model in models.values()}) > MAX_ENCODERS
    ):
        del models[next(iter(models))]  # the least recently used
    return model


def _load_model(bundle_name: str) -> BaseScorer:
    name = bundle_name or Reader.name
    logger.info("Loading the %s model. The first time, this downloads its encoder.", name)
    model: BaseScorer
    if bundle_name:
        with open_bundle(bundle_name) as opened_bundle:
            model = Model(opened_bundle)
    else:
        model = Reader()
    # Warm up: word lists and other resources are loaded lazily.
    model.score([WARMUP_ESSAY])
    logger.info("The %s model is ready (version %s).", name, model.version)
    return model
