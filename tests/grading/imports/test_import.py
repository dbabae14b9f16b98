import io
import zipfile
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import User
from grading.courses.services import enroll_user
from grading.imports import parser, services
from grading.imports.models import ImportBatch, ImportItem
from grading.reviews.grade_changes import find_grade_changes
from grading.reviews.releases import release_review
from grading.submissions.models import Submission
from grading.submissions.services import BACKGROUND_PRIORITY, submit_essay
from scorer.documents import TableOptions
from tests.support.fixtures import ESSAY

FILES_DIRECTORY = Path(__file__).parents[2] / "scorer/documents/files"


def build_file(name, data):
    return SimpleUploadedFile(name, data.encode() if isinstance(data, str) else data)


def build_zip(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        for name, data in members.items():
            zip_file.writestr(name, data)
    return build_file("submissions.zip", archive.getvalue())


@pytest.fixture
def add_student(course):
    def create_student(username, name, email=""):
        user = User.objects.create_user(username, name=name, email=email)
        enroll_user(course, user, "student")
        return user

    return create_student


@pytest.fixture
def start_import(assignment, teacher):
    return lambda *files, **options: services.start_import(assignment, teacher, files, **options)


def get_assigned_usernames(batch):
    return [
        import_item.student and import_item.student.username for import_item in batch.items.all()
    ]


@pytest.mark.parametrize(
    "path",
    [
        "deltaoneéfirst_42_9001_essay.txt",
        "deltaoneefirst_LATE_42_9001_essay.txt",
        "Éfirst Delta-One_77_assignsubmission_file/essay.txt",
        "Éfirst Delta-One_77_assignsubmission_file_essay.txt",
        "Delta-One, Éfirst.txt",
        "class/EFIRST_DELTA_ONE final draft.txt",
        "d1/essay.txt",
    ],
)
def test_import_file_name_matches_student(add_student, start_import, classmate, path):
    add_student("d1", "Éfirst Delta-One")
    assert get_assigned_usernames(start_import(build_zip({path: ESSAY}))) == ["d1"]


def test_import_lms_id_matches_no_user(add_student, start_import, student):
    add_student("77", "Seventy Seven")
    names = [f"No Body_{pk}_assignsubmission_file/a.txt" for pk in (77, student.pk)]
    assert (
        get_assigned_usernames(
            start_import(build_zip(dict.fromkeys([*names, "nobody_77_1_a.txt"], ESSAY)))
        )
        == [None] * 3
    )


def test_import_ambiguous_files_are_unmatched(add_student, start_import):
    (
        add_student("twin1", "Same Name"),
        add_student("twin2", "Same Name"),
        add_student("only", "Only One"),
    )
    names = ["namesame_1_1_a.txt", "oneonly_2_2_a.txt", "oneonly_3_3_a.txt"]
    batch = start_import(build_zip(dict.fromkeys(names, ESSAY)))
    ambiguous_note, first_note, second_note = (
        import_item.note for import_item in batch.items.all()
    )
    assert get_assigned_usernames(batch) == [None] * 3
    assert "Same Name (twin1) or Same Name (twin2)" in ambiguous_note
    assert (
        first_note == second_note and "More than one essay here is named for Only One" in first_note
    )


def test_import_conflicting_columns_are_unmatched(add_student, start_import):
    add_student("twin1", "Same Name", "home@example.org"), add_student("twin2", "Same Name")
    add_student("third", "Third One", "home@example.org"), add_student("4", "Fourth One")
    rows = ["Same Name,,HOME@example.org", "Third One,twin2,", ",,home@example.org", "No Body,,"]
    table = "Name,Username,Email,id,Essay\n" + "".join(f"{row},4,Some words\n" for row in rows)
    assert get_assigned_usernames(start_import(build_file("t.csv", table))) == [
        "twin1",
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(("separator", "encoding"), [(";", "cp1252"), ("\t", "utf-16")])
def test_import_invalid_rows_are_reported_and_skipped(
    start_import, student, classmate, teacher, separator, encoding
):
    rows = ["Class list", "", "FIRST NAME|Surname|Full Text", "The|student|Café words", "||"]
    rows += ["The|classmate|", "The|classmate|one|too many", f"A|B|{'word ' * 20_001}"]
    table = build_file("t.csv", "\r\n".join(rows).replace("|", separator).encode(encoding))
    batch = start_import(table, options=TableOptions(encoding=encoding))
    unreadable_notes = dict(batch.items.filter(state="unreadable").values_list("place", "note"))
    assert (
        "empty" in unreadable_notes["t.csv, row 6 (The classmate)"]
        and "4 cells" in unreadable_notes["t.csv, row 7"]
    )
    assert "20,001 words" in unreadable_notes["t.csv, row 8 (A B)"] and len(unreadable_notes) == 3
    assert services.submit_import(batch, teacher) == 1
    assert Submission.objects.get(student=student).text == "Café words"


def test_import_api_zip_preview_assign_and_submit(
    api_client, assignment, teacher, student, classmate
):
    assignment.due_at, assignment.is_open = timezone.now() - timedelta(days=3), False
    assignment.save()
    client, docx = api_client(teacher), (FILES_DIRECTORY / "tracked.docx").read_bytes()
    members = {
        "studentthe_1_1_essay.docx": docx,
        "studentthe_1_2_locked.pdf": (FILES_DIRECTORY / "locked.pdf").read_bytes(),
        "nickname_2_3_essay.txt": ESSAY,
        "other_3_link.html": "<p>This submission was a url</p>",
    }
    batch = client.post(
        f"/api/v1/assignments/{assignment.pk}/imports/", {"file": build_zip(members)}
    )
    counts = {state: batch.json()[state] for state in ImportItem.State.values}
    assert counts == {"unmatched": 1, "unreadable": 2, "ready": 1, "submitted": 0}
    assert not Submission.objects.exists()

    url = f"/api/v1/imports/{batch.json()['id']}/"
    unmatched_item, link_item, encrypted_item, _ = client.get(f"{url}items/").json()["results"]
    assert "link" in link_item["note"] and "password" in encrypted_item["note"]

    def assign_item(import_item, user):
        return client.patch(f"{url}items/{import_item['id']}/", {"student": user.pk}, format="json")

    assert assign_item(unmatched_item, teacher).status_code == 400
    assert assign_item(encrypted_item, classmate).status_code == 409
    assert assign_item(unmatched_item, classmate).json()["text"] == ESSAY
    for _ in range(2):
        assert client.post(f"{url}submit/").json()["submitted"] == 2
    assert client.delete(url).status_code == 204 and not ImportItem.objects.exists()

    submission = Submission.objects.get(student=student)
    assert (submission.submitted_by, submission.job.priority) == (teacher, BACKGROUND_PRIORITY)
    assert api_client(student).get(f"/api/v1/submissions/{submission.pk}/").json()["late"] is False
    assert (
        api_client(student).get(f"/api/v1/submissions/{submission.pk}/original/").getvalue() == docx
    )
    assert Submission.objects.get(student=classmate).text == ESSAY


def test_submit_import_is_idempotent(start_import, teacher, student):
    batches = [start_import(build_file("student.txt", ESSAY)) for _ in range(2)]
    assert [services.submit_import(batch, teacher) for batch in batches] == [1, 0]
    assert Submission.objects.count() == 1


def test_rematch_finds_new_students_and_preserves_choices(add_student, start_import, student):
    batch = start_import(build_file("Late Comer.txt", ESSAY), build_file("student.txt", ESSAY))
    services.assign_students(batch, {batch.items.last().pk: None})
    add_student("late", "Late Comer")
    services.rematch_import(batch)
    assert get_assigned_usernames(batch) == ["late", None]


def test_submit_import_skips_inactive_student(start_import, teacher, student, classmate):
    batch = start_import(build_file("student.txt", ESSAY), build_file("classmate.txt", ESSAY))
    student.memberships.update(is_active=False)
    assert services.submit_import(batch, teacher) == 1
    assert "has left the course" in batch.items.first().note


@pytest.mark.parametrize(
    ("upload", "message"),
    [
        (("a.zip", b"PK\x03\x04 cut short"), "a.zip: "),
        (("a.csv", 'name,essay\nA,"open'), "quotation mark"),
        (("a.csv", "name,essay\n"), "no essays"),
        (("a.csv", "essay\none\ntwo\nthree"), "at most 2 essays"),
    ],
)
def test_import_page_invalid_upload_is_rejected(
    web_client, teacher, assignment, monkeypatch, upload, message
):
    monkeypatch.setattr(parser, "MAX_ITEMS", 2)
    url = reverse("imports:start", args=[assignment.course_id, assignment.pk])
    assert message in web_client(teacher).post(url, {"file": build_file(*upload)}).text
    assert not ImportBatch.objects.exists()


def test_import_page_accepts_zip_above_document_limit(web_client, teacher, student, assignment):
    upload = build_zip({"student.txt": ESSAY, "film.mov": bytes(12 * 2**20)})
    url = reverse("imports:start", args=[assignment.course_id, assignment.pk])
    page = web_client(teacher).post(url, {"file": upload}, follow=True).text
    assert "Ready: 1" in page and "limit of 10 MB" in page


def test_preview_saves_only_changed_fields(web_client, start_import, teacher, student, classmate):
    batch = start_import(
        build_file("<b>.txt", "<script>alert(1)</script> words"), build_file("student.txt", ESSAY)
    )
    first_item_id, second_item_id = batch.items.values_list("pk", flat=True)
    client, url = web_client(teacher), batch.get_absolute_url()
    assert "<script>alert" not in (page := client.get(url).text) and "<b>" not in page
    services.assign_students(
        batch, {second_item_id: None}
    )  # Simulates a concurrent edit by a colleague.
    stale_form_data = {
        f"{prefix}student-{second_item_id}": "The student" for prefix in ("", "initial-")
    }
    form = {"item": [first_item_id, second_item_id], **stale_form_data, "submit": ""}

    page = client.post(url, {**form, f"student-{first_item_id}": "Nobody"}).text
    assert "No student here is called “Nobody”" in page and not Submission.objects.exists()
    client.post(url, {**form, f"student-{first_item_id}": "the CLASSMATE"})
    assert Submission.objects.get().student == classmate


def test_preview_query_count_is_constant(web_client, start_import, add_student, teacher):
    client = web_client(teacher)

    def count_queries(size):
        students = [add_student(f"s{size}-{index}", "") for index in range(size)]
        batch = start_import(*(build_file(f"{user.username}.txt", ESSAY) for user in students))
        with CaptureQueriesContext(connection) as queries:
            assert f"Ready: {size}" in client.get(batch.get_absolute_url()).text
        return len(queries)

    count_queries(1)  # The first page stores the session's CSRF secret.
    assert count_queries(2) == count_queries(6)


def test_submit_for_student_accepts_text_or_file(
    web_client, assignment, teacher, student, classmate
):
    client = web_client(teacher)
    url = reverse("imports:for-student", args=[assignment.course_id, assignment.pk, student.pk])
    assert "not both" in client.post(url, {"text": ESSAY, "file": build_file("a.txt", ESSAY)}).text
    client.post(url, {"text": ESSAY})
    assert Submission.objects.get(student=student).submitted_by == teacher
    client.post(url, {"file": build_file("classmate.txt", "Other words")})
    assert (
        get_assigned_usernames(ImportBatch.objects.get()) == ["student"]
        and Submission.objects.count() == 1
    )


def test_submit_import_orders_attempts_and_skips_duplicates(
    start_import, teacher, student, submission, monkeypatch
):
    monkeypatch.setattr(services, "BATCH_SIZE", 3)
    texts = ["Second words", ESSAY, "Second words", "Third words", "Second words"]
    batch = start_import(*(build_file(f"{index}.txt", text) for index, text in enumerate(texts)))
    services.assign_students(
        batch, {import_item.pk: student.pk for import_item in batch.items.all()}
    )
    assert services.submit_import(batch, teacher) == 2
    stored_attempts = student.submissions.values_list("attempt", "text", "job__state")
    assert list(stored_attempts) == [
        (index + 1, text, "queued") for index, text in enumerate([ESSAY, *texts[::3]])
    ]
    import_items = batch.items.all()
    assert [import_item.submission.attempt for import_item in import_items] == [2, 1, 2, 3, 2]
    assert [bool(import_item.note) for import_item in import_items] == [
        False,
        True,
        True,
        False,
        True,
    ]


def test_submit_import_query_count_is_constant(start_import, add_student, teacher):
    def count_queries(size):
        students = [add_student(f"s{size}-{index}", "") for index in range(size)]
        batch = start_import(*(build_file(f"{user.username}.txt", ESSAY) for user in students))
        with CaptureQueriesContext(connection) as queries:
            assert services.submit_import(batch, teacher) == size
        return len(queries)

    assert count_queries(2) == count_queries(8)


def test_import_late_file_name_applies_one_day_penalty(assignment, student, teacher, start_import):
    assignment.late_policy = "penalise"
    assignment.save()
    services.submit_import(
        start_import(build_file("studentthe_LATE_1_2_essay.txt", ESSAY)), teacher
    )
    scores = {trait.name: 3 for trait in assignment.spec.traits}
    assert release_review(Submission.objects.get(), teacher, scores=scores).grade["penalty"] == 10
    assignment.due_at = timezone.now() + timedelta(days=1)
    assert [change.after.penalty for change in find_grade_changes(assignment)] == [0]


def test_preview_warns_of_a_second_essay(submission, teacher, web_client, start_import):
    batch = start_import(
        build_file("student.txt", "Another text, for a student who has submitted.")
    )
    assert (
        services.ALREADY_SUBMITTED_WARNING in web_client(teacher).get(batch.get_absolute_url()).text
    )


def test_import_anonymous_assignment_hides_author(
    assignment, student, teacher, web_client, api_client, start_import
):
    assignment.anonymous = True
    assignment.save()
    client, batch = (
        web_client(teacher),
        start_import(build_file("student.txt", "Unmistakable opening words.")),
    )
    item_url = f"/api/v1/imports/{batch.pk}/items/{batch.items.get().pk}/"
    for text in (client.get(batch.get_absolute_url()).text, api_client(teacher).get(item_url).text):
        assert "Unmistakable" not in text and "3 words" not in text and '"word_count":3' not in text

    submission = submit_essay(assignment, student, ESSAY)
    assert client.get(submission.get_absolute_url()).url.endswith("/review/")
    url = reverse("imports:for-student", args=[assignment.course_id, assignment.pk, student.pk])
    assert "still anonymous" in client.post(url, {"text": "A marker."}).text
    assert services.submit_import(batch, teacher) == 0
    assert "still anonymous" in batch.items.get().note and assignment.submissions.count() == 1
