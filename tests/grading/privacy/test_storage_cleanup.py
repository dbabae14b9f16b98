from contextlib import suppress

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from grading.submissions import pending_files
from grading.submissions.services import submit_file
from tests.support.fixtures import ESSAY


def test_uncommitted_submission_file_is_deleted(
    assignment, student, settings, tmp_path, monkeypatch
):
    settings.HOME, settings.MEDIA_ROOT = tmp_path, tmp_path / "files"
    committed_submission = submit_file(
        assignment, student, SimpleUploadedFile("a.txt", ESSAY.encode())
    )
    with suppress(MemoryError), transaction.atomic():
        submit_file(assignment, student, SimpleUploadedFile("b.txt", b"Other words."))
        raise MemoryError
    originals_directory = tmp_path / "files/originals"
    pending_files.delete_abandoned_files()
    assert len(list(originals_directory.iterdir())) == 2
    monkeypatch.setattr(pending_files, "ABANDONED_AFTER_SECONDS", -1)
    pending_files.delete_abandoned_files()
    assert [str(path) for path in originals_directory.iterdir()] == [
        committed_submission.original.path
    ]


LARGE_DATABASE_SCRIPT = """
from django.db import connection
from grading.core.models import SiteSettings
from grading.privacy import storage_cleanup

def count_free_pages():
    return connection.cursor().execute("PRAGMA freelist_count").fetchone()[0]

storage_cleanup.MAX_IMMEDIATE_VACUUM_BYTES = 0
SiteSettings.objects.create(pk=1, notice="text " * 10**5).delete()
storage_cleanup.compact_database()
assert count_free_pages() > 0
storage_cleanup.run_hourly_cleanup()
assert count_free_pages() == 0
"""


def test_sweep_vacuums_large_sqlite_database(embedded):
    migration_script = "from django.core.management import call_command; call_command('migrate')"
    embedded.run("traitmark", "shell", "-c", migration_script + LARGE_DATABASE_SCRIPT)
