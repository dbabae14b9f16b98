"""Derives which rows belong to a user or a course from the models' foreign keys.

A new model needs no code here: export, erasure and retention follow its keys.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.db import models

from grading.accounts.models import User
from grading.submissions.models import Submission

ModelClass = type[models.Model]
AnyForeignKey = models.ForeignKey[Any, Any]
ForeignKeyPath = tuple[AnyForeignKey, ...]

SUBJECT_KEY_NAMES = ("student", "user")
"""Names of foreign keys to a row's data subject. Any other key to `User` identifies an actor."""


def get_foreign_keys_to(model_class: ModelClass) -> list[AnyForeignKey]:
    return [
        field
        for model in apps.get_models()
        for field in model._meta.local_fields
        if isinstance(field, models.ForeignKey) and field.related_model is model_class
    ]


def is_subject_key(key: AnyForeignKey) -> bool:
    return key.name in SUBJECT_KEY_NAMES and key.model is not LogEntry


def get_actor_keys() -> list[AnyForeignKey]:
    """Return the foreign keys to `User` that record a teacher's or admin's action."""
    return [key for key in get_foreign_keys_to(User) if not is_subject_key(key)]


@cache
def get_ownership_paths(owner: ModelClass) -> dict[ModelClass, list[ForeignKeyPath]]:
    """Return the foreign key paths to `owner` from each model that it owns.

    The shortest non-null path is sufficient. A model without one keeps all its paths.
    """
    paths_by_model = defaultdict(list)
    for model_class, path in _iter_paths(owner, ()):
        paths_by_model[model_class].append(path)
    for model_class, paths in paths_by_model.items():
        if non_null_paths := [path for path in paths if not any(key.null for key in path)]:
            paths_by_model[model_class] = [min(non_null_paths, key=len)]
    return dict(paths_by_model)


def build_lookup(path: ForeignKeyPath) -> str:
    return "__".join(key.name for key in path) or "pk"


def get_owner_lookup(owner: ModelClass, model_class: ModelClass) -> str:
    return build_lookup(min(get_ownership_paths(owner)[model_class], key=len))


def _iter_paths(
    model_class: ModelClass, path: ForeignKeyPath
) -> Iterator[tuple[ModelClass, ForeignKeyPath]]:
    yield model_class, path
    for key in get_foreign_keys_to(model_class):
        if _is_ownership_key(key) and key not in path:
            yield from _iter_paths(key.model, (key, *path))


def _is_ownership_key(key: AnyForeignKey) -> bool:
    if key.related_model is User and not is_subject_key(key):
        return False
    # `Submission` uses PROTECT against every deletion except this app's.
    is_protected_submission = (
        key.model is Submission and key.remote_field.on_delete is models.PROTECT
    )
    return is_protected_submission or key.remote_field.on_delete is models.CASCADE
