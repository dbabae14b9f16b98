from datetime import timedelta

import pytest
from django.apps import apps
from django.db.models import DateTimeField, F
from django.db.models.functions import Now
from django.utils import timezone

from grading.accounts.models import User
from grading.core.exceptions import ServiceError
from grading.courses.services import enroll_user
from grading.lti.models import GradeSyncJob
from grading.operations.periodic_tasks import HOURLY_TASKS
from grading.partners.models import WebhookDelivery
from grading.privacy import retention
from grading.privacy.models import AuditLogEntry
from grading.reviews.services import save_review
from grading.submissions.drafts import save_draft
from grading.submissions.models import Submission
from grading.submissions.services import rescore_submission
from grading.training.models import Run
from tests.grading.privacy.student_records import (
    PERSONAL_STRINGS,
    build_essay_text,
    find_locations_containing,
)
from tests.grading.reviews.factories import create_assignment, create_submission, update_assignment
from tests.support.fixtures import score_queued_submissions


def advance_days(days):
    for model_class in apps.get_models():
        date_fields = [
            field.name
            for field in model_class._meta.local_fields
            if isinstance(field, DateTimeField)
        ]
        if date_fields:
            model_class._base_manager.update(
                **{name: F(name) - timedelta(days=days) for name in date_fields}
            )


@pytest.fixture
def expired_submission(scored_submission):
    retention.set_retention_period(365, "admin")
    advance_days(366)
    return scored_submission


def test_retention_without_policy_deletes_nothing(scored_submission):
    advance_days(20_000)
    assert retention.delete_expired_records().pk is None and Submission.objects.exists()


def test_sweep_erases_expired_student(student_records, run_commit_hooks, monkeypatch):
    monkeypatch.setattr("grading.privacy.storage_cleanup._truncate_write_ahead_log", lambda: None)
    score_queued_submissions()
    for job_class in (GradeSyncJob, WebhookDelivery, Run):
        job_class.objects.update(state="done", finished_at=Now())
    retention.set_retention_period(365, "admin")
    advance_days(364)
    assert retention.delete_expired_records().pk is None
    advance_days(3)
    expected_counts = retention.preview_policy(retention.get_policy()).counts
    with run_commit_hooks():
        for task in HOURLY_TASKS:
            task()
    assert find_locations_containing(PERSONAL_STRINGS) == set()
    counts = AuditLogEntry.objects.get(action="retention", by="The sweep").counts
    for label, count in {"Essays": 6, "Accounts": 2, "Training tables": 1}.items():
        assert expected_counts[label] == counts[label] == count
    assert (
        student_records.course.memberships.get().user == student_records.teacher
        and student_records.course.assignments.exists()
    )


ACTIVITIES = {
    "a draft": lambda submission, teacher: save_draft(
        submission.assignment, submission.student, "Again"
    ),
    "a review": lambda submission, teacher: save_review(submission, teacher, comment="At last."),
    "a new assignment": lambda submission, teacher: create_assignment(submission.assignment.course),
    "a due date": lambda submission, teacher: update_assignment(
        submission.assignment, due_at=timezone.now()
    ),
    "a waiting job": lambda submission, teacher: rescore_submission(submission),
}


@pytest.mark.parametrize("activity", ACTIVITIES)
def test_retention_recent_activity_preserves_work(teacher, expired_submission, activity):
    expired_submission.refresh_from_db()
    ACTIVITIES[activity](expired_submission, teacher)
    retention.delete_expired_records()
    assert Submission.objects.get() == expired_submission


def test_retention_deletes_only_expired_course_work(expired_submission, other_course):
    enroll_user(other_course, expired_submission.student, "student")
    recent_submission = create_submission(
        create_assignment(other_course), expired_submission.student, text=build_essay_text("now")
    )
    retention.delete_expired_records()
    assert Submission.objects.get() == recent_submission


def test_retention_recent_login_preserves_only_account(expired_submission, web_client):
    web_client(expired_submission.student)
    retention.delete_expired_records()
    assert User.objects.get() == expired_submission.student and not Submission.objects.exists()


def test_grace_period_applies_only_to_new_or_shorter_policy(expired_submission):
    retention.set_retention_period(366, "admin")
    assert retention.get_policy().applies_from < timezone.now()
    retention.set_retention_period(30, "admin")
    advance_days(6)
    assert retention.delete_expired_records().pk is None
    advance_days(2)
    assert retention.delete_expired_records().counts["Essays"] == 1


def test_disabling_retention_preserves_work_and_is_logged(expired_submission):
    retention.set_retention_period(None, "admin")
    assert retention.delete_expired_records().pk is None
    assert [entry.about for entry in AuditLogEntry.objects.all()] == ["Off", "365 days"]


@pytest.mark.parametrize("days", [-1, 0, 29, 10**9])
def test_set_period_out_of_range_is_rejected(db, days):
    with pytest.raises(ServiceError, match="from 30 to"):
        retention.set_retention_period(days, "admin")
