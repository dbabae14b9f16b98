import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from grading.accounts.models import User
from grading.courses.models import Course
from grading.privacy import retention
from grading.privacy.models import AuditLogEntry
from grading.submissions.models import Submission
from tests.grading.privacy.student_records import (
    LTI_SUBJECT,
    PERSONAL_STRINGS,
    USERNAME,
    find_locations_containing,
    read_zip,
)
from tests.grading.reviews.factories import create_assignment, create_submission
from tests.support.fixtures import ADVISORY_MESSAGE, create_user

STUDENTS_URL = reverse("admin:privacy_student_changelist")
RETENTION_URL = reverse("admin:privacy_retentionpolicy_changelist")
AUDIT_LOG_URL = reverse("admin:privacy_auditlogentry_changelist")


def get_admin_url(name, instance):
    return reverse(f"admin:{name}", args=[instance.pk])


def test_admin_exports_and_erases_student(student_records, admin_client, run_commit_hooks):
    assert USERNAME in admin_client.get(STUDENTS_URL, {"q": LTI_SUBJECT}).text
    for export_type in ("copy", "everything"):
        response = admin_client.post(
            get_admin_url("privacy_student_change", student_records.student),
            {"export": export_type},
        )
        assert (ADVISORY_MESSAGE in "".join(read_zip(response.getvalue()).values())) == (
            export_type != "copy"
        )
    confirmation_page = admin_client.get(
        get_admin_url("accounts_user_delete", student_records.student), follow=True
    )
    assert "Erase Zuleika Quarrington?" in confirmation_page.text
    erase_url = get_admin_url("privacy_student_delete", student_records.student)
    admin_client.post(erase_url, {"post": "yes"})
    assert student_records.student.submissions.exists()
    with run_commit_hooks():
        assert admin_client.post(erase_url, {"confirm": ""}).url == STUDENTS_URL
    assert find_locations_containing(PERSONAL_STRINGS) == set()
    assert "Deleted, and logged" in admin_client.get(AUDIT_LOG_URL).text
    assert [entry.action for entry in AuditLogEntry.objects.all()] == ["erasure", "export", "copy"]
    assert admin_client.post(erase_url, {"confirm": ""}).status_code == 404


@pytest.mark.parametrize("checkbox_data", [{}, {"accounts": "on"}])
def test_admin_deletes_course(scored_submission, course, admin_client, checkbox_data):
    delete_url = get_admin_url("courses_course_delete", course)
    assert "the 1 student who is in no other course" in admin_client.get(delete_url).text
    assert Submission.objects.exists()
    admin_client.post(delete_url, {"confirm": "", **checkbox_data})
    assert not (Course.objects.exists() or Submission.objects.exists())
    assert User.objects.filter(username="student").exists() == (not checkbox_data)


def test_retention_period_requires_confirmation(
    scored_submission, student, admin_client, web_client
):
    assert "greater than or equal to 30" in admin_client.post(RETENTION_URL, {"days": 3}).text
    assert "Delete work after 1,095 days?" in admin_client.post(RETENTION_URL, {"days": 1095}).text
    assert retention.get_policy() is None
    admin_client.post(RETENTION_URL, {"days": 1095, "confirm": ""})
    assert "idle for 1,095 days" in web_client(student).get(reverse("privacy:own-data")).text
    admin_client.post(RETENTION_URL, {"days": ""})
    assert retention.get_policy() is None


def test_privacy_pages_non_superuser_gets_403(scored_submission, student, course, web_client):
    staff_user = User.objects.create_user("clerk", is_staff=True)
    staff_user.user_permissions.set(Permission.objects.all())
    page_urls = [
        STUDENTS_URL,
        RETENTION_URL,
        AUDIT_LOG_URL,
        get_admin_url("courses_course_delete", course),
    ]
    page_urls += [
        get_admin_url(f"privacy_student_{page}", student) for page in ("change", "delete")
    ]
    for page_url in page_urls:
        assert web_client(staff_user).get(page_url).status_code == 403
        form_data = {"confirm": "", "export": "everything", "days": 30}
        assert web_client(staff_user).post(page_url, form_data).status_code == 403
    assert Submission.objects.exists() and not AuditLogEntry.objects.exists()


def test_unused_teacher_account_uses_default_delete_view(admin_client, teacher, colleague):
    admin_client.post(get_admin_url("accounts_user_delete", teacher), {"post": "yes"})
    assert not User.objects.filter(pk=teacher.pk).exists()


def test_privacy_pages_query_count_is_constant(scored_submission, student, course, admin_client):
    page_urls = [get_admin_url(f"privacy_student_{page}", student) for page in ("change", "delete")]

    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            for page_url in [
                STUDENTS_URL,
                get_admin_url("courses_course_delete", course),
                *page_urls,
            ]:
                assert admin_client.get(page_url).status_code == 200
            admin_client.post(RETENTION_URL, {"days": 30})
        return len(queries)

    count_queries()
    baseline_count = count_queries()
    for index in range(4):
        assignment = create_assignment(course)
        create_submission(assignment, student)
        create_submission(assignment, create_user(f"writer{index}", course, "student"))
    assert count_queries() == baseline_count
