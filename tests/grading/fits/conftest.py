import pytest

from tests.grading.fits.factories import (
    create_custom_assignment,
    create_encoded_essays,
    label_essays,
)


@pytest.fixture
def custom_assignment(course, teacher):
    """An assignment with a custom rubric, which has no model."""
    return create_custom_assignment(course, teacher)


@pytest.fixture
def fitted_essays(custom_assignment, teacher):
    """26 submissions to `custom_assignment`, of which the teacher has labeled the first 20."""
    essays = create_encoded_essays(custom_assignment, 26)
    label_essays(essays[:20], teacher)
    return essays
