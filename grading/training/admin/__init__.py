"""Admin pages for training. Each module registers one model."""

from grading.training.admin import active_models, datasets, exclusions, model_versions, runs

__all__ = ["active_models", "datasets", "exclusions", "model_versions", "runs"]
