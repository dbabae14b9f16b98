import pytest

from grading.assignments.rubrics.services import create_rubric
from tests.grading.reviews.factories import create_assignment
from tests.scorer import tiny_models
from worker.model_cache import get_model


@pytest.fixture
def custom_rubric(teacher):
    """A rubric with no model."""
    return create_rubric(teacher, {"label": "Story", "traits": tiny_models.RUBRIC["traits"]})


@pytest.fixture
def custom_assignment(course, custom_rubric):
    return create_assignment(course, "A story", rubric=custom_rubric)


@pytest.fixture(autouse=True)
def recipes_directory(settings, tmp_path):
    """A per-test directory for recipe overrides. Also isolates `MEDIA_ROOT`."""
    settings.MEDIA_ROOT, settings.RECIPES = tmp_path / "files", tmp_path / "recipes"
    settings.RECIPES.mkdir()
    return settings.RECIPES


@pytest.fixture(scope="session")
def reader():
    """The cached base encoder, so that each run doesn't reload it."""
    return get_model("")
