import io
import sqlite3
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command

from grading.courses.models import Course
from grading.privacy import retention
from grading.privacy.models import AuditLogEntry
from grading.submissions.models import Submission
from tests.grading.privacy.student_records import read_zip
from tests.grading.privacy.test_retention import advance_days
from tests.support.fixtures import ADVISORY_MESSAGE

SEED_SCRIPT = """
from django.core.files.uploadedfile import SimpleUploadedFile as File
from grading.assignments.models import Assignment, Rubric
from grading.courses.services import create_course, enroll_user
from grading.submissions.services import submit_file
course = create_course(title="Writing 9")
assignment = Assignment.objects.create(course=course, rubric=Rubric.objects.get(name="ellipse"))
for username, word in [("zuleika", "marzipan "), ("neighbour", "liquorice ")]:
    student = User.objects.create_user(username)
    enroll_user(course, student, "student")
    for length in (20, 300, 2000):
        submit_file(assignment, student, File(f"{username}.txt", word.encode() * length))
"""


@pytest.fixture
def run_command(monkeypatch, capsys):
    def call_with_stdin(*args, stdin_text=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin_text))
        call_command(*map(str, args))
        return capsys.readouterr().out

    return call_with_stdin


def test_erase_student_leaves_no_bytes_in_sqlite(embedded):
    def find_files_containing(word):
        files = (path for path in embedded.home.rglob("*") if path.is_file())
        return [path.name for path in files if word in path.read_bytes()]

    embedded.run("traitmark", "migrate")
    # An open connection, as the web server has, keeps the write-ahead log from being removed.
    with closing(sqlite3.connect(embedded.home / "traitmark.sqlite3")) as open_connection:
        open_connection.execute("SELECT * FROM accounts_user").fetchall()
        embedded.run("traitmark", "shell", "-c", SEED_SCRIPT)
        embedded.run("traitmark", "erase_student", "zuleika", "--yes")
        assert find_files_containing(b"marzipan") == find_files_containing(b"zuleika") == []
        assert len(find_files_containing(b"liquorice")) == 4
    assert "Erasure. Account 1" in embedded.log.read_text()


def test_export_student_writes_new_private_file(scored_submission, run_command, tmp_path):
    copy_path, full_path = tmp_path / "copy.zip", tmp_path / "whole.zip"
    run_command("export_student", "STUDENT", copy_path)
    run_command("export_student", "student", full_path, "--everything")
    assert ADVISORY_MESSAGE not in "".join(read_zip(copy_path.read_bytes()).values())
    assert ADVISORY_MESSAGE in "".join(read_zip(full_path.read_bytes()).values())
    assert copy_path.stat().st_mode & 0o777 == 0o600
    for path, expected_error in [
        (copy_path, "exists already"),
        (tmp_path / "no" / "x.zip", "No such file"),
    ]:
        with pytest.raises(CommandError, match=expected_error):
            run_command("export_student", "student", path)
    assert [entry.by for entry in AuditLogEntry.objects.all()] == ["The command line"] * 2


def test_erase_student_requires_username_and_confirmation(scored_submission, run_command):
    with pytest.raises(CommandError, match=r"one of these:\n  student \(account"):
        run_command("erase_student", "The student", "--yes")
    for stdin_text in ("", "no\n"):
        with pytest.raises(CommandError, match="Nothing was changed"):
            run_command("erase_student", "student", stdin_text=stdin_text)
    assert Submission.objects.exists()
    assert "Deleted, and logged" in run_command("erase_student", "student", stdin_text="yes\n")
    assert not Submission.objects.exists()


def test_delete_course_requires_valid_id_and_confirmation(scored_submission, course, run_command):
    with pytest.raises(CommandError, match="There is no course"):
        run_command("delete_course", 10**30, "--yes")
    with pytest.raises(CommandError, match="Nothing was changed"):
        run_command("delete_course", course.pk)
    assert "  Accounts: 1" in run_command("delete_course", course.pk, "--accounts", "--yes")
    assert not Course.objects.exists() and AuditLogEntry.objects.get().counts["Accounts"] == 1


def test_retention_command_shows_sets_applies_and_disables_policy(scored_submission, run_command):
    assert "everything is kept" in run_command("retention")
    for args, expected_error in [
        (["--days=3", "--yes"], "from 30"),
        (["--days=30"], "Nothing was changed"),
    ]:
        with pytest.raises(CommandError, match=expected_error):
            run_command("retention", *args)
    run_command("retention", "--days=30", "--yes")
    advance_days(31)
    assert "  Essays: 1" in run_command("retention") and Submission.objects.exists()
    assert "Deleted, and logged" in run_command("retention", "--apply")
    assert (
        "everything is kept" in run_command("retention", "--off") and retention.get_policy() is None
    )
