"""Grade synchronization under rejections, outages and lost responses."""

import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from grading.jobs import services
from grading.jobs.outbox.exceptions import RetryableDeliveryError
from grading.jobs.outbox.services import deliver_due_jobs
from grading.lti.ags import sync_status
from grading.lti.models import AccessToken, GradeSyncJob, GradeSyncState, ResourceLink
from grading.reviews.releases import withdraw_release
from grading.submissions.models import Submission
from tests.support.fixtures import ESSAY
from tests.support.lms.fixtures import drain_outbox, for_each_vendor, parametrize_vendors
from tests.support.lms.platform import LOST_RESPONSE
from tests.support.lms.server import Response

pytestmark = pytest.mark.slow

FAULTS = [
    LOST_RESPONSE,
    Response("", 503),
    Response("", 429, {"Retry-After": "30"}),
    Response("403 Forbidden (Rate Limit Exceeded)", 403),
    Response("", 409),
    Response("Provided timestamp is too early", 400),
]


def get_grades_url(lms):
    return reverse("lti:grades", args=[lms.assignment.course_id, lms.assignment.pk])


@parametrize_vendors("canvas", "moodle")
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: getattr(fault, "status", "lost"))
def test_grade_after_transient_failure_is_delivered_once(lms, fault):
    submission = lms.submit_essay()
    for step in (lambda: None, lambda: lms.release_grade(submission)):
        step()
        lms.queue_faults("/scores", fault)
        drain_outbox(rounds=1)
        assert (
            lms.get_sync_summary().status == "waiting"
            and "keeps trying" in lms.get_sync_summary().detail
        )
        drain_outbox()
    entry = lms.get_gradebook_entry()
    assert (entry.score, entry.comments) == (75, ["Well argued."])
    assert sum("scoreGiven" in post for post in entry.posts) == 1
    assert entry.attempts == (lms.vendor.product == "canvas")


@for_each_vendor
@pytest.mark.parametrize("fault", FAULTS[:2], ids=["lost", "503"])
def test_comment_after_transient_failure_is_delivered_once(lms, fault):
    submission = lms.submit_essay()
    lms.release_grade(submission)
    drain_outbox()
    lms.queue_faults("/scores", fault)
    lms.release_grade(submission, comment="On <second>\nthoughts.")
    drain_outbox()
    assert sum("second" in post.get("comment", "") for post in lms.get_gradebook_entry().posts) == 1


def test_correction_after_lost_response_has_no_conflict(lms):
    submission = lms.submit_essay()
    drain_outbox()
    lms.queue_faults("/scores", LOST_RESPONSE)
    lms.release_grade(submission)
    drain_outbox(rounds=1)
    lms.release_grade(submission, 5)
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_gradebook_entry().comments) == (
        100,
        ["Well argued."],
    )


def test_withdrawal_after_lost_response_without_results_is_retained(lms):
    lms.scopes = ["score"]
    submission = lms.submit_essay()
    ResourceLink.objects.update(allows_unchecked_posts=True)
    drain_outbox()
    lms.queue_faults("/scores", LOST_RESPONSE)
    lms.release_grade(submission)
    drain_outbox(rounds=1)
    withdraw_release(submission, lms.teacher)
    drain_outbox()
    assert (
        lms.get_sync_summary().status == "asking"
        and "Yours is withdrawn" in lms.get_sync_summary().detail
    )


def test_release_during_post_is_synced_afterward(lms):
    submission = lms.submit_essay()
    lms.release_grade(submission)
    (claimed_job,) = services.claim_jobs(GradeSyncJob.get_due_jobs())
    claimed_job.run_handler()
    lms.release_grade(submission, 5)
    assert not GradeSyncJob.get_due_jobs().exists()
    assert services.complete_jobs(claimed_job)
    claimed_job.run_attempt_handler()
    drain_outbox()
    assert lms.get_gradebook_entry().score == 100


def test_worker_with_expired_lease_posts_nothing(lms):
    lms.release_grade(lms.submit_essay())
    (stalled_job,) = services.claim_jobs(GradeSyncJob.get_due_jobs())
    GradeSyncJob.objects.update(lease_until=timezone.now() - timedelta(minutes=1))
    services.sweep_jobs()
    drain_outbox()
    lms.get_gradebook_entry().override_score(None)
    with pytest.raises(RetryableDeliveryError):
        stalled_job.run_handler()
    assert lms.get_gradebook_entry().comments == ["Well argued."]


def test_access_token_is_cached_until_expired_or_rejected(lms):
    submission = lms.submit_essay()

    def count_token_requests(score):
        lms.requests.clear()
        lms.release_grade(submission, score)
        drain_outbox(rounds=1)
        assert lms.get_sync_summary().status == "delivered"
        return sum(request.path == "/token" for request in lms.requests)

    assert count_token_requests(1) and count_token_requests(2) == 0
    lms.tokens.clear()
    assert count_token_requests(3) == 2
    AccessToken.objects.update(expires_at=timezone.now())
    assert count_token_requests(4) == 2


@pytest.mark.parametrize(
    ("lms", "role", "reason"),
    [
        ("canvas", "Learner", "unpublished"),
        ("canvas", "Instructor", "enrolled as a student"),
        ("moodle", "Instructor", "enrolled as a student"),
        ("brightspace", "Instructor", "be graded there"),
        ("brightspace", "left", "enrolled in the course"),
        ("brightspace", None, "know this person"),
    ],
    indirect=["lms"],
)
def test_rejected_score_is_explained_and_retryable(lms, web_client, role, reason):
    submission = lms.submit_essay()
    drain_outbox()
    lms.link.line_item.is_published = False
    lms.enroll_user("student", role)
    lms.release_grade(submission)
    drain_outbox()
    teacher_client, course_id = web_client(lms.teacher), lms.assignment.course_id
    assert reason in teacher_client.get(get_grades_url(lms)).text
    assert (
        reason
        in teacher_client.get(reverse("reviews:review", args=[course_id, submission.pk])).text
    )
    queue_url = reverse("reviews:queue", args=[course_id, lms.assignment.pk])
    assert "1 failed" in teacher_client.get(queue_url).text
    lms.link.line_item.is_published = True
    lms.enroll_user("student")
    teacher_client.post(get_grades_url(lms))
    drain_outbox()
    assert (
        lms.get_gradebook_entry().score == 75
        and "1 delivered." in teacher_client.get(queue_url).text
    )


def test_access_token_rejected_twice_fails_sync(lms):
    lms.release_grade(lms.submit_essay())
    lms.queue_faults("/results", *[Response("", 401)] * 3)
    drain_outbox()
    assert (
        lms.get_sync_summary().status == "failed"
        and "isn't allowed" in lms.get_sync_summary().detail
    )


def test_throttled_platform_does_not_block_others(lms, start_platform):
    other_platform = start_platform("moodle")
    other_platform.link_assignment()
    drain_outbox()
    for platform, subject in ((lms, "one"), (lms, "two"), (other_platform, "one")):
        platform.release_grade(platform.submit_essay(subject))
    lms.queue_faults("/scores", FAULTS[2])
    while deliver_due_jobs():
        pass
    assert (
        lms.get_gradebook_entry("two").posts,
        other_platform.get_gradebook_entry("one").score,
    ) == ([], 75)


def test_grades_page_query_count_is_constant(lms, web_client):
    query_counts = []
    for subjects in ("a", "bcde"):
        for subject in subjects:
            lms.release_grade(lms.submit_essay(subject))
        drain_outbox()
        teacher_client = web_client(lms.teacher)
        with CaptureQueriesContext(connection) as queries:
            assert teacher_client.get(get_grades_url(lms)).status_code == 200
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


def test_bulk_release_during_outage_is_delivered_once(start_platform):
    """Release 60 grades per platform during an outage, then recover with intermittent faults."""
    rng, subjects = random.Random(0), [f"s{index}" for index in range(60)]
    platforms = [
        start_platform(product) for product in ("canvas", "moodle", "blackboard", "brightspace")
    ]
    for lms in platforms:
        for subject in subjects:
            lms.enroll_user(subject)
        lms.link_assignment()
        drain_outbox()
    for lms in platforms:
        lms.inject_fault = lambda request: FAULTS[1]
        students = lms.registration.identities.exclude(user=lms.teacher).select_related("user")
        submission_fields = {
            "assignment": lms.assignment,
            "attempt": 1,
            "text": ESSAY,
            "word_count": 26,
        }
        submissions = Submission.objects.bulk_create(
            Submission(student=identity.user, **submission_fields) for identity in students
        )
        for student, submission in zip(students, submissions, strict=True):
            lms.release_grade(
                submission, 1 + int(student.subject[1:]) % 5, f"For {student.subject}."
            )
        assert deliver_due_jobs() and deliver_due_jobs()
    assert sync_status.count_syncs_by_status(GradeSyncState.objects.all()) == {"waiting": 240}

    for lms in platforms:
        lms.inject_fault = lambda request: rng.choice([*FAULTS[:3], LOST_RESPONSE, *[None] * 46])
    drain_outbox(rounds=500)
    assert sync_status.count_syncs_by_status(GradeSyncState.objects.all()) == {"delivered": 240}
    for lms in platforms:
        for index, subject in enumerate(subjects):
            entry = lms.get_gradebook_entry(subject)
            assert (entry.score, entry.comments) == (50 + 12.5 * (index % 5), [f"For {subject}."])
            assert sum("scoreGiven" in post for post in entry.posts) == 1
            # Only the submission report consumes a Canvas attempt; grades and retries don't.
            assert entry.attempts == (lms.vendor.product == "canvas")
