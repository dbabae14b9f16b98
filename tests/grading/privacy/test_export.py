import json
import re

import pytest
from django.urls import reverse

from grading.accounts.models import User
from grading.privacy import services
from grading.privacy.models import AuditLogEntry
from grading.privacy.ownership_graph import get_ownership_paths
from grading.reviews.releases import release_review
from tests.grading.privacy.student_records import EMAIL, read_zip
from tests.grading.reviews.factories import SCRIPT, create_submission, update_assignment
from tests.support.fixtures import ADVISORY_MESSAGE

ACCOUNT_DATA_URL = reverse("privacy:own-data")
UNRELEASED_STRINGS = ["Not yet", "Taken back", ADVISORY_MESSAGE, "3.0625", "2.375", "vector"]


def download_export(client):
    return read_zip(client.post(ACCOUNT_DATA_URL, {"download": ""}).getvalue())


def read_feedback_json(files, submission):
    return json.loads(files[f"essays/{submission.pk}/feedback.json"])


def test_student_export_has_only_released_feedback(student_records):
    files = download_export(student_records.browser)
    for submission in student_records.student.submissions.all():
        assert files[f"essays/{submission.pk}/essay.txt"] == submission.text
        assert (read_feedback_json(files, submission)["feedback"] is None) == (
            submission != student_records.released_submission
        )
    assert (
        files[f"essays/{student_records.released_submission.pk}/original.txt"]
        == student_records.released_submission.text
    )
    metadata = read_feedback_json(files, student_records.released_submission)
    assert (metadata["grade"]["points"], metadata["feedback"]["overall"]) == (75, 3)
    assert metadata["second_looks"][0]["message"] == "What about the marzipan?"
    assert json.loads(files["account.json"])["email"] == EMAIL
    all_text = "".join(files.values())
    assert "An unfinished marzipan" in all_text and "marzipanc0" in all_text
    assert [
        word for word in [*UNRELEASED_STRINGS, "neighbour", "honestly"] if word in all_text
    ] == []
    links = re.findall(r'href="([^"]+)"', files["index.html"])
    assert len(links) == 8 and set(links) <= set(files)
    entry = AuditLogEntry.objects.get()
    assert (entry.action, entry.about) == ("copy", f"Account {student_records.student.pk}")


@pytest.mark.parametrize("is_flagged", [False, True])
def test_student_export_practice_feedback_matches_page(assignment, student, web_client, is_flagged):
    submission = create_submission(
        update_assignment(assignment, feedback="instant"), student, is_flagged=is_flagged
    )
    metadata = read_feedback_json(download_export(web_client(student)), submission)
    assert metadata["grade"] is None
    assert metadata["feedback"] is None if is_flagged else metadata["feedback"]["automatic"]


def test_full_export_has_all_tables_without_secrets_or_classmates(student_records):
    files = read_zip(
        b"".join(
            services.export_student(student_records.student, "admin", include_all_records=True)
        )
    )
    tables = {model._meta.db_table.replace("_", ".", 1) for model in get_ownership_paths(User)}
    assert {f"records/{table}.jsonl" for table in tables} <= set(files)
    assert "records/submissions.secondlook.jsonl" in files
    all_text = "".join(files.values())
    assert [word for word in UNRELEASED_STRINGS if word not in all_text] == []
    secrets = [
        student_records.student.password,
        student_records.student.auth_token.key,
        student_records.student.reset_links.get().digest,
    ]
    classmate_strings = ["neighbour", "honestly", "theirs0", "Is this your own"]
    assert [word for word in secrets + classmate_strings if word in all_text] == []
    assert AuditLogEntry.objects.get().action == "export"


def test_export_html_escapes_user_text(assignment, student, teacher, web_client):
    submission = create_submission(
        update_assignment(assignment, title=SCRIPT), student, text=f"{SCRIPT} " * 12
    )
    release_review(submission, teacher, comment=SCRIPT)
    files = download_export(web_client(student))
    for name in ("index.html", f"essays/{submission.pk}/index.html"):
        assert "<script" not in files[name] and "&lt;script" in files[name]


def test_export_lists_missing_files(student_records):
    student_records.released_submission.original.storage.delete(
        student_records.released_submission.original.name
    )
    assert (
        f"essays/{student_records.released_submission.pk}/original.txt"
        in download_export(student_records.browser)["MISSING.txt"]
    )


def test_export_api_is_per_user_and_rate_limited(
    scored_submission, classmate, api_client, web_client
):
    url = reverse("api:own-data")
    response = api_client(scored_submission.student).post(
        url, headers={"Accept": "application/zip"}
    )
    assert (
        read_zip(response.getvalue())[f"essays/{scored_submission.pk}/essay.txt"]
        == scored_submission.text
    )
    for _ in range(services.MAX_DOWNLOADS_PER_HOUR):
        classmate_files = read_zip(api_client(classmate).post(url).getvalue())
    assert set(classmate_files) == {"index.html", "style.css", "account.json"}
    assert api_client(classmate).post(url).status_code == 429
    assert "tried too often" in web_client(classmate).post(ACCOUNT_DATA_URL, {"download": ""}).text
    assert AuditLogEntry.objects.count() == 1 + services.MAX_DOWNLOADS_PER_HOUR
