import pytest

from grading.assignments.signals import grading_policy_changed


@pytest.fixture
def policy_change_signals():
    """The `student` argument of each `grading_policy_changed` signal sent."""
    students = []

    def record_signal(student, **kwargs):
        students.append(student)

    grading_policy_changed.connect(record_signal)
    yield students
    grading_policy_changed.disconnect(record_signal)
