"""Backup round trips through both databases and both file storages."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.end_to_end.remote_call import call_in_installation
from tests.support.fixtures import ESSAY
from tests.support.installation import temporary_installation

TRAITMARK_EXECUTABLE = Path(sys.executable).with_name("traitmark")


def read_contents(installation):
    call_in_installation(installation, "dump_contents")
    return json.loads((installation.directory / "contents.json").read_text())


def test_backup_round_trips_across_databases_and_storages(embedded, postgres, bucket, tmp_path):
    embedded.run("traitmark", "migrate")
    call_in_installation(embedded, "populate_installation")
    original_contents = read_contents(embedded)
    assert original_contents["reviews.Release"] and original_contents["lti.ToolKey"]
    embedded.run("traitmark", "backup", "embedded.zip")

    # Migrate to PostgreSQL: the same data directory with a new database.
    postgres_installation = embedded
    postgres_installation.environment["DATABASE_URL"] = postgres.create_database("moved")
    postgres_installation.run("traitmark", "restore", "--resume-posts", "embedded.zip")
    (postgres_installation.home / "traitmark.sqlite3").unlink()
    assert read_contents(postgres_installation) == original_contents

    # A new machine with a bucket, already migrated, as under Compose. The backup goes by pipe.
    for name in ("second", "third"):
        (tmp_path / name).mkdir()
    database = postgres.create_database("restored")
    with temporary_installation(
        tmp_path / "second", DATABASE_URL=database, **bucket.environment
    ) as s3_installation:
        s3_installation.run("traitmark", "migrate")
        backup_bytes = subprocess.check_output(
            [TRAITMARK_EXECUTABLE, "backup", "-"], env=postgres_installation.environment
        )
        command = [TRAITMARK_EXECUTABLE, "restore", "--resume-posts", "-"]
        subprocess.run(command, input=backup_bytes, env=s3_installation.environment, check=True)
        assert read_contents(s3_installation) == original_contents and len(bucket.list_keys()) == 2
        s3_installation.run("traitmark", "backup", "second.zip")

        # Existing tokens still work, and new rows get new ids.
        shutil.copy(postgres_installation.home / "demo.json", s3_installation.home)
        s3_installation.start_server("traitmark", "serve", f"--port={s3_installation.port}")
        submission = s3_installation.call_api(
            "student", "assignments/1/submissions/", {"text": f"{ESSAY} Again."}
        )
        assert submission["id"] == len(original_contents["submissions.Submission"]) + 1

    with temporary_installation(tmp_path / "third") as sqlite_installation:
        sqlite_installation.run("traitmark", "restore", "../second/second.zip")
        restored_contents = read_contents(sqlite_installation)
        assert "until an admin confirms" in sqlite_installation.log.read_text()
        changed_labels = {
            label
            for label in original_contents
            if restored_contents[label] != original_contents[label]
        }
        assert changed_labels == {"lti.Registration"}
        assert "9000-01-01" in str(restored_contents["lti.Registration"])


def test_restore_migrates_old_backup_and_keeps_conflicting_file(embedded, tmp_path):
    embedded.run("traitmark", "migrate", "reviews", "0001")
    for home_directory, text in [(embedded.home, "ours"), (tmp_path / "new", "theirs")]:
        (home_directory / "files").mkdir(parents=True)
        (home_directory / "files/note").write_text(text)
    embedded.run("traitmark", "backup", "old.zip")

    embedded.environment["TRAITMARK_HOME"] = str(tmp_path / "new")
    assert embedded.spawn_command("traitmark", "restore", "old.zip").wait() == 1
    assert "note isn't the backup's" in embedded.log.read_text()
    (tmp_path / "new/files/note").unlink()
    embedded.run("traitmark", "restore", "old.zip")
    embedded.run("traitmark", "migrate", "--check")
    assert (tmp_path / "new/files/note").read_text() == "ours"
