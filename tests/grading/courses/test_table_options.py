"""Column mapping and encodings in rosters and imports. The tables are model-written."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import User
from grading.courses.models import StagedTable
from grading.courses.services import enroll_user
from grading.imports.models import ImportBatch, ImportItem
from grading.operations.periodic_tasks import HOURLY_TASKS
from grading.privacy.deletion import delete_scope
from grading.privacy.models import AuditLogEntry
from grading.privacy.scopes import build_student_scope
from grading.submissions.models import Submission
from tests.grading.courses.table_options import apply_options

TABLES_DIRECTORY = Path(__file__).parents[2] / "scorer/documents/tables"
FIRST_ESSAY = "Schools should start later because students need more sleep than they get."
SECOND_ESSAY = "Our town needs a second library because every chair is taken by four."
TWO_ESSAYS = (
    f"Name,Essay,Response\nThe "
    f"student,{FIRST_ESSAY},{SECOND_ESSAY}\nNobody,{FIRST_ESSAY}!,{SECOND_ESSAY}!\n"
)


def build_file(content):
    if isinstance(content, Path):
        content = content.read_bytes()
    return SimpleUploadedFile("t.csv", content.encode() if isinstance(content, str) else content)


@pytest.fixture
def post_roster(api_client, teacher, course):
    url = f"/api/v1/courses/{course.pk}/roster/"
    return lambda content, **body: api_client(teacher).post(
        url, {"file": build_file(content), **body}
    )


@pytest.fixture
def post_import(api_client, teacher, assignment):
    url = f"/api/v1/assignments/{assignment.pk}/imports/"
    return lambda content, **body: api_client(teacher).post(
        url, {"file": build_file(content), **body}
    )


@pytest.fixture
def open_roster(web_client, teacher, course):
    url = reverse("courses:roster", args=[course.pk])
    return lambda content: web_client(teacher).post(url, {"file": build_file(content)}, follow=True)


@pytest.fixture
def open_import(web_client, teacher, assignment):
    url = reverse("imports:start", args=[assignment.course_id, assignment.pk])
    return lambda content: web_client(teacher).post(url, {"file": build_file(content)}, follow=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            TABLES_DIRECTORY / "roster-apostrophe-login.csv",
            {"Sean O'Brien": "sean.obrien@example.edu"},
        ),
        (
            TABLES_DIRECTORY / "roster-brightspace.csv",
            {"Tavi Okonma": "tokonma", "Rui Vale": "rvale"},
        ),
        (TABLES_DIRECTORY / "roster-colon.csv", {"Maria Lopez": "maria.lopez"}),
        (TABLES_DIRECTORY / "roster-gworkspace.csv", {"Maria Lopez": "m"}),
        (
            TABLES_DIRECTORY / "roster-names-s.csv",
            {"Maria Lopez": "maria.lopez", "Juan Lopez": "juan.lopez"},
        ),
        (
            TABLES_DIRECTORY / "roster-outlook.csv",
            {"Maria Lopez": "m", "John Smith": "john.smith", "Wei Chen": "wei.chen"},
        ),
        (TABLES_DIRECTORY / "roster-sims.csv", {"Maria Lopez": "maria.lopez"}),
        (TABLES_DIRECTORY / "roster-student-first.csv", {"Maria Lopez": "m"}),
        (TABLES_DIRECTORY / "roster-summary-rows.csv", {"Tavi Okonma": "tokonma"}),
        (
            TABLES_DIRECTORY / "roster-total.csv",
            {"Maria Lopez": "maria.lopez", "John Smith": "john.smith"},
        ),
        (TABLES_DIRECTORY / "roster-twoblocks.csv", {"Maria Lopez": "m", "John Smith": "j"}),
        ("Maria Lopez\nJuan Lopez", {"Maria Lopez": "maria.lopez", "Juan Lopez": "juan.lopez"}),
        ("Maria Lopez,m@example.edu", {"Maria Lopez": "m"}),
        ("Oppilas,Posti\nMaria Lopez,m@example.edu", {"Maria Lopez": "m"}),
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,Essay (7)\n,,,,,Manual Posting\n"
            '    Points Possible,,,,,10\n"Vale, Rui",4,S4,rvale,A,8\n"Student, Test",5,,9f3e,A,',
            {"Vale, Rui": "rvale"},
        ),
        (
            "Last Name\tFirst Name\tUsername\tStudent ID\nVale\tRui\trvale\t4\n"
            "Hill_PreviewUser\tJo\tjhill_previewuser\t".encode("utf-16"),
            {"Rui Vale": "rvale"},
        ),
        ("Student_Number\tLastFirst\tGrade_Level\n4\tVale, Rui\t9", {"Vale, Rui": "vale.rui"}),
    ],
)
def test_roster_export_enrolls_each_student_once(post_roster, content, expected):
    rows = post_roster(content).json()["rows"]
    assert [(row["name"], row["username"]) for row in rows] == list(expected.items())
    assert {row["outcome"] for row in post_roster(content).json()["rows"]} == {"present"}


@pytest.mark.parametrize(
    "name",
    ["forename", "gforms", "name-surname", "student-email", "text-and-essay"],
)
def test_import_export_assigns_essay_to_author(post_import, course, name):
    maria = User.objects.create_user("mlopez", name="Maria Lopez", email="m@example.edu")
    enroll_user(course, maria, "student")
    assert post_import(TABLES_DIRECTORY / f"import-{name}.csv").json()["ready"] == 1
    import_item = ImportItem.objects.get()
    assert import_item.student == maria and import_item.text.startswith(
        "Schools should start later"
    )


def test_import_moodle_quiz_reads_the_response(post_import):
    content = (
        TABLES_DIRECTORY / "table-response-column.csv"
    ).read_bytes() + b"Overall average,,,,,\n"
    (table,) = post_import(content).json()["tables"]
    assert table["columns"]["text"] == "response_1"
    assert ImportItem.objects.get().text.startswith("Our town has one library")


def test_import_mixed_encodings_names_the_row(post_import):
    assert "row 3 is not" in post_import(TABLES_DIRECTORY / "import-mixed.csv").json()["detail"]


def test_roster_api_partial_name_requires_columns(post_roster):
    content = "Etunimi,Surname\nMaria,Lopez\nJuan,Lopez\nTotal,2\n"
    assert "Etunimi" in post_roster(content).json()["fields"]["columns"][0]
    report = post_roster(content, columns=json.dumps({"first_name": "Etunimi"})).json()
    assert [row["name"] for row in report["rows"]] == ["Maria Lopez", "Juan Lopez"]
    assert report["ignored_rows"] == [4] and not StagedTable.objects.exists()
    assert report["table"]["columns"] == {"first_name": "etunimi", "last_name": "surname"}


@pytest.mark.parametrize(
    "body", [{"columns": "[1]"}, {"columns": "{"}, {"encoding": "rot13"}, {"header_row": -1}]
)
def test_roster_api_invalid_option_is_named(post_roster, body):
    assert post_roster("Name\nJo Hill", **body).json()["fields"].keys() == body.keys()


def test_roster_api_legacy_encoding_requires_the_option(post_roster):
    response = post_roster(TABLES_DIRECTORY / "roster-encoding.csv")
    assert "macintosh: José Núñez, Zoë Bräm" in response.json()["fields"]["encoding"][0]
    rows = post_roster(TABLES_DIRECTORY / "roster-encoding.csv", encoding="macintosh").json()[
        "rows"
    ]
    assert [row["name"] for row in rows] == ["José Núñez", "Zoë Bräm"]


def test_import_api_options_select_the_column(post_import, student):
    content = TWO_ESSAYS.replace("Nobody", "Zoë").encode("cp1252")
    assert "encoding" in post_import(content).json()["fields"] and not ImportBatch.objects.exists()
    post_import(content, encoding="cp1252", columns='{"text": "Response"}')
    assert ImportItem.objects.get(student=student).text == SECOND_ESSAY


def test_roster_page_encoding_is_chosen_without_another_upload(open_roster):
    page = open_roster(TABLES_DIRECTORY / "roster-encoding.csv")
    assert "JosŽ" in page.text and "Add to the course" not in page.text
    page = apply_options(page, encoding="macintosh")
    assert [match.entry.name for match in page.context["usable_matches"]] == [
        "José Núñez",
        "Zoë Bräm",
    ]


def test_roster_page_unapplied_change_is_previewed_not_enrolled(open_roster):
    page = open_roster("Name,Known as\nJo Hill,Joanna Hill\n")
    page = apply_options(page, {"rows": page.context["rows"]}, column_name="known_as")
    assert (
        page.context["usable_matches"][0].entry.name == "Joanna Hill" and User.objects.count() == 1
    )
    apply_options(page, {"rows": page.context["rows"]})
    assert User.objects.filter(name="Joanna Hill").exists()


def test_roster_page_other_courses_upload_is_not_shown(
    open_roster, other_course, other_teacher, web_client
):
    open_roster("Name\nJo Hill")
    url = (
        f"{reverse('courses:roster', args=[other_course.pk])}?upload={StagedTable.objects.get().pk}"
    )
    assert "Jo Hill" not in web_client(other_teacher).get(url, follow=True).text


def test_import_page_remapping_keeps_choices_and_submits_nothing(open_import, student, classmate):
    page = open_import(TWO_ESSAYS)
    unmatched_item = ImportItem.objects.get(student=None)
    form_data = {
        "item": unmatched_item.pk,
        f"student-{unmatched_item.pk}": "The classmate",
        "submit": "",
    }
    page = apply_options(page, form_data, column_text="response")
    assert "Nothing was submitted" in page.text and not Submission.objects.exists()
    apply_options(page, {"submit": ""})
    essays = dict(Submission.objects.values_list("student", "text"))
    assert essays == {student.pk: SECOND_ESSAY, classmate.pk: f"{SECOND_ESSAY}!"}
    assert not StagedTable.objects.exists()


def test_import_page_ambiguous_table_requires_column_choice(open_import, student):
    page = open_import(TWO_ESSAYS.replace("Response", "Text"))
    assert "could be the column “Essay” or “Text”" in page.text
    apply_options(page, column_text="essay")
    assert ImportItem.objects.get(student=student).text == FIRST_ESSAY


def test_import_page_anonymous_assignment_shows_no_samples(open_import, assignment, student):
    assignment.anonymous = True
    assignment.save()
    page = open_import(TWO_ESSAYS).text
    assert "Response" in page and FIRST_ESSAY[:20] not in page


def test_erasure_deletes_staged_tables(open_import, open_roster, student):
    open_import(TWO_ESSAYS), open_roster("Name\nThe student")
    assert StagedTable.objects.count() == 2
    delete_scope(
        build_student_scope([student]),
        AuditLogEntry(action=AuditLogEntry.Action.RETENTION, by="test"),
    )
    assert not StagedTable.objects.exists() and ImportItem.objects.count() == 1


def test_discard_import_deletes_staged_table(open_import, api_client, teacher):
    open_import(TWO_ESSAYS)
    api_client(teacher).delete(f"/api/v1/imports/{ImportBatch.objects.get().pk}/")
    assert not StagedTable.objects.exists()


def test_staged_table_expires_within_a_day(open_roster):
    open_roster("Name\nJo Hill")
    StagedTable.objects.update(created_at=timezone.now() - timedelta(hours=23))
    open_roster("Name\nRui Vale")
    for task in HOURLY_TASKS:
        task()
    assert bytes(StagedTable.objects.get().data) == b"Name\nRui Vale"
