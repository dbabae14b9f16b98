from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


def _sync_versions(**kwargs: Any) -> None:
    from grading.assignments.apps import is_migrated
    from grading.training.model_registry import sync_bundled_versions

    if is_migrated():
        sync_bundled_versions()


class TrainingConfig(AppConfig):
    name = "grading.training"

    def ready(self) -> None:
        post_migrate.connect(_sync_versions, sender=self)
