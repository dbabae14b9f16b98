from functools import partial

import pytest

from tests.grading.privacy.student_records import StudentRecords
from tests.support.fixtures import create_user


@pytest.fixture(autouse=True)
def isolated_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def run_commit_hooks(django_capture_on_commit_callbacks, monkeypatch):
    """A context manager that runs `on_commit` callbacks on exit.

    Compaction is stubbed, since VACUUM can't run in a transaction. test_commands.py covers it.
    """
    monkeypatch.setattr("grading.privacy.storage_cleanup.compact_database", lambda: None)
    return partial(django_capture_on_commit_callbacks, execute=True)


@pytest.fixture
def student_records(lms, admin_user):
    return StudentRecords(lms, create_user("neighbour"), admin_user)
