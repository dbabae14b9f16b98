from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def _sync_rubrics(**kwargs: Any) -> None:
    from grading.assignments.rubrics.services import sync_bundled_rubrics

    if is_migrated():
        sync_bundled_rubrics()


class AssignmentsConfig(AppConfig):
    name = "grading.assignments"

    def ready(self) -> None:
        post_migrate.connect(_sync_rubrics, sender=self)
