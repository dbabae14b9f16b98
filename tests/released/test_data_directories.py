"""Data directories and backups of released versions load without loss, on both databases.

Each version's `create_fixtures.py` generated its files, which must never change.
"""

import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from grading.accounts.tokens import hash_token

pytestmark = pytest.mark.slow

FIXTURE_DIRECTORY = Path(__file__).parent
RELABELED_REVIEWS = {"0.1.0": {2: "blind", 3: "unopened", 4: "unopened", 5: "accepted"}}
"""The new `Review.kind` by version and review id. Only these and tokens change on upgrade."""
TOKEN_COLUMN = ("authtoken_token", "key")
ESTIMATE_TOLERANCE = 0.005


def drop_added_keys(actual, expected):
    """Return `actual` without the keys that were added after `expected` was recorded."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            key: drop_added_keys(actual[key], expected[key]) for key in expected if key in actual
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(drop_added_keys, actual, expected, strict=True))
    return actual


def load_snapshot(version):
    kinds = RELABELED_REVIEWS.get(version, {})

    def relabel_review(value):
        is_review = value.keys() >= {"id", "author", "kind"}
        return value | {"kind": kinds.get(value["id"], value["kind"])} if is_review else value

    with zipfile.ZipFile(FIXTURE_DIRECTORY / version / "home.zip") as archive:
        return json.loads(archive.read("record.json"), object_hook=relabel_review)


def assert_responses_unchanged(installation, snapshot):
    """Assert that the stored tokens authenticate, and that API responses match `snapshot`."""
    for recorded_call in snapshot["answers"]:
        response = installation.call_api(recorded_call["role"], recorded_call["path"])
        assert drop_added_keys(response, recorded_call["answer"]) == recorded_call["answer"], (
            recorded_call["path"]
        )
    original_file_response = installation.request(
        "GET",
        f"/api/v1/submissions/{snapshot['original']['submission']}/original/",
        headers={"Authorization": f"Token {installation.credentials['student']['token']}"},
    )
    assert original_file_response == (200, snapshot["original"]["text"].encode())


def assert_queued_scores_unchanged(installation, snapshot):
    """Score the queued essays. Since 0.2.0 they cover a bundled, a trained and a fitted model."""
    installation.spawn_command("traitmark-worker", "scoring", TRAITMARK_RUNTIME="openvino-float")
    for queued_essay in snapshot.get("queued") or [snapshot["waiting"]]:
        installation.wait_until_scored(queued_essay["assignment"])
        submission = installation.call_api("teacher", f"submissions/{queued_essay['submission']}/")
        assert submission["status"] == "scored"
        if "traits" in queued_essay:
            assert submission["model_version"] == queued_essay["model_version"]
            for name, expected in queued_essay["traits"].items():
                actual = submission["result"]["traits"][name]
                assert actual["score"] == expected["score"]
                assert abs(actual["estimate"] - expected["estimate"]) <= ESTIMATE_TOLERANCE


def assert_grade_change_requires_approval(installation, cells):
    """Assert that 23 of 25, released as 100%, becomes 92% only when the teacher accepts it."""
    flagged_assignment_ids = [
        pk for key, pk in cells.items() if key[::2] == ("reviews_gradecheck", "assignment_id")
    ]
    paths = [f"assignments/{pk}/grade-changes/" for pk in flagged_assignment_ids]
    proposals = {path: installation.call_api("teacher", path) for path in paths}
    changes = [
        (path, change) for path, proposal in proposals.items() for change in proposal["changes"]
    ]
    ((path, change),) = [pair for pair in changes if pair[1]["after"]["points"] == 92]
    assert change["before"]["points"] == 100
    installation.call_api("teacher", path, {"revision": proposals[path]["revision"]})
    submission = installation.call_api("teacher", f"submissions/{change['submission']}/")
    assert submission["grade"]["points"] == 92


def read_cells(installation):
    """Return every value in Traitmark's tables, keyed by (table, row id, column)."""
    with closing(sqlite3.connect(installation.home / "traitmark.sqlite3")) as database:
        database.row_factory = sqlite3.Row
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            (name, row["row"], column): row[column]
            for (name,) in tables
            if not name.startswith(("sqlite_", "django_", "auth_"))
            for row in database.execute(f'SELECT rowid AS row, * FROM "{name}"')
            for column in row.keys()  # noqa: SIM118
        }


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_data_directory_on_sqlite_keeps_every_value(embedded, version):
    shutil.unpack_archive(FIXTURE_DIRECTORY / version / "home.zip", embedded.home)
    original_cells = read_cells(embedded)
    embedded.run("traitmark", "migrate")
    migrated_cells = read_cells(embedded)
    hashed_tokens = {
        key: hash_token(original_cells[key]) for key in original_cells if key[::2] == TOKEN_COLUMN
    }
    assert {
        key: migrated_cells[key]
        for key in original_cells
        if migrated_cells[key] != original_cells[key]
    } == hashed_tokens | {
        ("reviews_review", pk, "kind"): kind
        for pk, kind in RELABELED_REVIEWS.get(version, {}).items()
    }

    embedded.start_server("traitmark", "serve", f"--port={embedded.port}")
    assert_responses_unchanged(embedded, load_snapshot(version))
    assert_queued_scores_unchanged(embedded, load_snapshot(version))
    if version == "0.2.0":
        assert_grade_change_requires_approval(embedded, migrated_cells)


def test_first_release_migrates_on_postgresql(embedded, postgres):
    # A restore creates the tables as the backup had them, fills them, and only then migrates.
    shutil.unpack_archive(FIXTURE_DIRECTORY / "0.1.0/home.zip", embedded.home)
    embedded.run("traitmark", "backup", "old.zip")
    embedded.environment["DATABASE_URL"] = postgres.create_database("upgraded")
    embedded.run("traitmark", "restore", "old.zip")
    (embedded.home / "traitmark.sqlite3").unlink()
    embedded.start_server("traitmark", "serve", f"--port={embedded.port}")
    assert_responses_unchanged(embedded, load_snapshot("0.1.0"))


@pytest.mark.parametrize("database", ["embedded", "networked"])
def test_released_backup_restores_all_data(request, database):
    installation, snapshot = request.getfixturevalue(database), load_snapshot("0.2.0")
    installation.run("traitmark", "restore", FIXTURE_DIRECTORY / "0.2.0/backup.zip")
    with zipfile.ZipFile(FIXTURE_DIRECTORY / "0.2.0/home.zip") as archive:
        archive.extract("demo.json", installation.home)
    installation.start_server("traitmark", "serve", f"--port={installation.port}")
    assert_responses_unchanged(installation, snapshot)
    if database == "networked":
        assert_queued_scores_unchanged(installation, snapshot)
