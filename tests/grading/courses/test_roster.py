import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from grading.accounts.models import User
from grading.accounts.services import set_password
from grading.courses.models import StagedTable
from tests.support.fixtures import create_user

ROSTER = "Name,Section\nZoë Student,Period 1\nSecond Student,period 1\n"


def build_file(content):
    return SimpleUploadedFile(
        "class.csv", content if isinstance(content, bytes) else content.encode()
    )


@pytest.fixture
def upload_roster(api_client, teacher, course):
    def post_roster(content, **options):
        url = f"/api/v1/courses/{course.pk}/roster/"
        return api_client(teacher).post(url, {"file": build_file(content), **options}).json()

    return post_roster


def get_outcomes(report):
    return [(row["username"], row["outcome"]) for row in report["rows"]]


def test_roster_page_enrolls_on_confirm_and_issues_valid_links(web_client, client, teacher, course):
    teacher_client, url = web_client(teacher), reverse("courses:roster", args=[course.pk])
    preview_url = teacher_client.post(url, {"file": build_file(ROSTER)}).url
    preview = teacher_client.get(preview_url)
    assert "zoe.student" in preview.text and User.objects.count() == 1
    assert teacher_client.post(preview_url, {"rows": preview.context["rows"][:-1]}).url == url
    links_page = teacher_client.post(preview_url, {"rows": preview.context["rows"]}).text
    assert not StagedTable.objects.exists()
    assert [section.memberships.count() for section in course.sections.all()] == [2]
    first_link, _ = re.findall(r"<code>(.+?)</code>", links_page)
    password_data = dict.fromkeys(["new_password1", "new_password2"], "several plain words")
    assert "Writing 9" in client.post(first_link, password_data, follow=True).text
    reissued_page = teacher_client.post(reverse("courses:welcome-links", args=[course.pk])).text
    assert "second.student" in reissued_page and "zoe.student" not in reissued_page


@pytest.mark.parametrize(
    "content",
    [
        "Class 9\n\nFIRST NAME;Last Name;Period\nZoë;Student;A\n;;\n",
        "Name\tSurname\tGroup\r\n Zoë \tStudent\tA\r\n".encode("utf-16"),
        'Student,ID,Section\n    Points Possible,,\nZoë  Student,7,A\n"Student, Test",8,A\n',
        "Name,First name,Section\nZoë Student,Zoë,A\n",
        "Name,First name,Section\nStudent,Zoë,A\n",
    ],
)
def test_roster_export_formats_are_parsed(upload_roster, content):
    (row,) = upload_roster(content)["rows"]
    assert (row["name"], row["section"], row["outcome"]) == ("Zoë Student", "A", "new")


def test_roster_second_upload_updates_existing_members(upload_roster, course):
    upload_roster(ROSTER)
    course.memberships.filter(user__username="second.student").update(is_active=False)
    report = upload_roster('Name,Section\n"Student, Zoë",Period 2\nSecond Student,\n')
    assert get_outcomes(report) == [("zoe.student", "present"), ("second.student", "returned")]
    assert report["links"] == []
    memberships = course.memberships.filter(role="student", is_active=True).order_by("pk")
    assert [membership.section.name for membership in memberships] == ["Period 2", "Period 1"]


def test_roster_invalid_rows_are_reported_and_skipped(upload_roster):
    rows = upload_roster(
        "name,username,email,section\n"
        "Good One,,,\n"
        "Bad Login,has space,,\n"
        "Bad Address,,nowhere,\n"
        "Good One,,,\n"
        ",,,A\n"
        "Too,many,cells,in,this\n"
        f"{'n' * 201},,,\n"
    )["rows"]
    assert [row["row"] for row in rows if row["problem"]] == [3, 4, 5, 6, 7, 8]
    assert list(User.objects.filter(awaits_password=True)) == [User.objects.get(name="Good One")]


def test_roster_shared_name_or_email_creates_separate_accounts(upload_roster):
    roster = "name,email\nSame Name,a@example.com\nSame Name,b@example.com\nSibling,a@example.com\n"
    assert get_outcomes(upload_roster(roster)) == [("a", "new"), ("b", "new"), ("a2", "new")]
    assert get_outcomes(upload_roster(roster)) == [
        ("a", "present"),
        ("b", "present"),
        ("a2", "present"),
    ]
    assert "More than one" in upload_roster("name\nSame Name\n")["rows"][0]["problem"]


def test_roster_other_users_accounts_are_skipped(
    upload_roster, other_teacher, other_course, admin_user, course
):
    other_student, passwordless_student = (
        create_user(name, other_course, "student") for name in ("theirs", "unclaimed")
    )
    set_password(other_student, "several plain words")
    report = upload_roster(
        "username,name\n"
        "other-teacher,The other-teacher\n"
        "teacher,The teacher\n"
        "admin,\n"
        "theirs,Somebody else\n"
        "theirs,\n"
        "unclaimed,The unclaimed\n"
        "THEIRS,The theirs\n"
    )
    assert get_outcomes(report) == [(None, "skipped")] * 6 + [("theirs", "added")]
    assert (
        report["links"] == []
        and not passwordless_student.memberships.filter(course=course).exists()
    )
    assert course.memberships.get(user__username="teacher").role == "teacher"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mark,grade\n1,2\n", "No column of names, usernames or email addresses"),
        ("name\n", "no students"),
        (b"%PDF-1.7", "not a table"),
        ("name\n" + "A student\n" * 2_001, "The limit is 2,000"),
        ("name\n" + "a" * 2**21, "at most 2 MB"),
    ],
    ids=["no header", "no rows", "pdf", "rows", "bytes"],
)
def test_roster_invalid_file_reports_reason(upload_roster, content, message):
    assert message in upload_roster(content)["detail"] and User.objects.count() == 1


def test_roster_query_count_is_constant(upload_roster):
    def count_queries(names):
        with CaptureQueriesContext(connection) as queries:
            report = upload_roster("name,section\n" + "".join(f"{name},{name}\n" for name in names))
        assert len(report["links"]) == len(names)
        return len(queries)

    count_queries("a")
    assert count_queries("bc") == count_queries("defghijklm")


def test_roster_links_are_mailed_only_with_mail_option(upload_roster, settings, monkeypatch):
    settings.SENDS_MAIL, emails = True, []
    monkeypatch.setattr("grading.core.mail.send_on_commit", emails.extend)
    upload_roster("name,email\nFirst,a@example.com\n")
    report = upload_roster("name,email\nSecond,b@example.com\nThird,\n", mail=True)
    assert [link["mailed"] for link in report["links"]] == [True, False]
    assert [email.to for email in emails] == [["b@example.com"]]


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("Zoe\u0308 O’Student", "present"), ("O'Student Zoë", "new"), ("```", "skipped")],
)
def test_roster_name_match_normalizes_characters_not_order(upload_roster, name, outcome):
    upload_roster("name\nZoë O'Student\n")
    assert upload_roster(f"name\n{name}\n")["rows"][0]["outcome"] == outcome
