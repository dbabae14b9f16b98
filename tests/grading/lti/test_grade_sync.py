"""Grade synchronization against each vendor's simulated gradebook."""

import time
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from grading.assignments.services import save_assignment
from grading.lti.ags import services
from grading.lti.ags.grade_sync import EXCUSED_COMMENT, WITHDRAWN_COMMENT
from grading.lti.ags.payloads import format_timestamp
from grading.reviews.releases import set_status_override, withdraw_release
from tests.grading.reviews.factories import accept_grade_changes
from tests.support.browser import XSS_PAYLOAD
from tests.support.fixtures import score_queued_submissions
from tests.support.lms.fixtures import drain_outbox, for_each_vendor, parametrize_vendors
from tests.support.lms.server import Response
from tests.support.lms.vendors import GradebookEntry, LineItem

pytestmark = pytest.mark.slow


def post_sync_action(lms, web_client, **fields):
    sync_state = lms.get_sync_summary().sync_state
    url = reverse("lti:cell", args=[lms.assignment.course_id, sync_state.pk])
    page = web_client(lms.teacher).post(url, {"edit": sync_state.edit, **fields}, follow=True)
    drain_outbox()
    return page


@for_each_vendor
def test_grade_lifecycle_posts_each_change(lms):
    submission = lms.submit_essay()
    score_queued_submissions()
    drain_outbox()
    entry = lms.get_gradebook_entry()
    assert [post["activityProgress"] for post in entry.posts] == ["Submitted"]
    assert (entry.score, entry.submitted_at) == (None, format_timestamp(submission.created_at))
    for score, points, comment in ((3, 75, "Well argued."), (5, 100, "Even better.")):
        lms.release_grade(submission, score, comment)
        assert lms.get_sync_summary().status == "waiting"
        drain_outbox()
        assert (entry.score, entry.comments[-1]) == (points, comment)
        assert entry.posts[-1]["gradingProgress"] == "FullyGraded"
        assert lms.get_sync_summary().detail == f"The grade is {points} / 100."
    withdraw_release(submission, lms.teacher)
    drain_outbox()
    assert (entry.score, entry.comments[-1], len(entry.posts)) == (None, WITHDRAWN_COMMENT, 4)
    assert entry.attempts == (lms.vendor.product == "canvas")
    # No score was retried because of timestamps less than a second apart.
    assert sum(request.path.endswith("/scores") for request in lms.requests) == 4


@for_each_vendor
def test_new_attempt_preserves_grade(lms):
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    post_count = len(lms.get_gradebook_entry().posts)
    lms.submit_essay()
    drain_outbox()
    is_reported = lms.vendor.product == "canvas"
    assert (lms.get_gradebook_entry().score, len(lms.get_gradebook_entry().posts)) == (
        75,
        post_count + is_reported,
    )


@pytest.mark.parametrize(("edited_score", "expected_status"), [(None, "delivered"), (90, "asking")])
def test_canvas_attempt_after_grade_is_reported(lms, settings, edited_score, expected_status):
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    if edited_score:
        lms.get_gradebook_entry().override_score(edited_score)
    second_attempt, entry = lms.submit_essay(), lms.get_gradebook_entry()
    settings.PUBLIC_URL = "http://testserver"
    drain_outbox()
    assert (entry.attempts, entry.submitted_at) == (2, format_timestamp(second_attempt.created_at))
    assert entry.url.endswith(f"submission={second_attempt.pk}") and entry.is_result_empty
    lms.release_grade(second_attempt, 5)
    drain_outbox()
    assert (lms.get_sync_summary().status, entry.score) == (expected_status, edited_score or 100)


@pytest.mark.parametrize(("counts", "points"), [("latest", 50), ("highest", 100)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_counted_attempt_is_independent_of_release_order(lms, counts, points, order):
    lms.link_assignment(counts=counts)
    attempts = [(lms.submit_essay(), score) for score in (3, 5, 1)]
    for index in order:
        lms.release_grade(*attempts[index])
        drain_outbox()
    assert lms.get_gradebook_entry().score == points


def test_points_change_and_excusal_are_synced(lms):
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    lms.assignment.points = 8
    save_assignment(lms.assignment)
    drain_outbox()
    entry = lms.get_gradebook_entry()
    assert entry.posts[-1]["scoreGiven"] == 75
    accept_grade_changes(lms.assignment, lms.teacher)
    drain_outbox()
    assert (entry.posts[-1]["scoreGiven"], entry.score, entry.comments) == (6, 75, ["Well argued."])
    set_status_override(lms.assignment, lms.get_user("student"), lms.teacher, "excused")
    drain_outbox()
    assert (entry.score, entry.comments[-1]) == (None, EXCUSED_COMMENT)


@parametrize_vendors("moodle")
def test_moodle_correction_preserves_comment(lms):
    submission = lms.submit_essay()
    for score in (3, 5):
        lms.release_grade(submission, score)
        drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_gradebook_entry().comments) == (
        100,
        ["Well argued."],
    )


@parametrize_vendors("blackboard")
def test_blackboard_comment_is_html_escaped(lms):
    lms.release_grade(lms.submit_essay(), comment=f"{XSS_PAYLOAD}\nA & B")
    drain_outbox()
    assert lms.get_gradebook_entry().comments == [
        "&lt;script&gt;alert(1)&lt;/script&gt;<br>A &amp; B"
    ]


@for_each_vendor
@pytest.mark.parametrize("edited_score", [90, None])
def test_platform_edit_is_replaced_only_after_approval(lms, web_client, edited_score):
    submission = lms.submit_essay()
    lms.release_grade(submission)
    drain_outbox()
    lms.get_gradebook_entry().override_score(edited_score)
    lms.release_grade(submission, 1)
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (
        edited_score,
        "asking",
    )
    assert ("90 / 100" if edited_score else "no grade") in lms.get_sync_summary().detail
    post_sync_action(lms, web_client)
    post_sync_action(lms, web_client, answer="keep")
    lms.submit_essay()
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (
        edited_score,
        "kept",
    )
    lms.get_gradebook_entry().is_overridden = False
    post_sync_action(lms, web_client, answer="replace")
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (50, "delivered")


@parametrize_vendors("moodle", "canvas")
def test_existing_platform_grade_requires_approval_per_edit(lms, web_client):
    lms.link.line_item.entries["student"] = GradebookEntry(score=60, timestamp=time.time())
    submission = lms.submit_essay()
    drain_outbox()
    assert (lms.get_gradebook_entry().score, len(lms.get_gradebook_entry().posts)) == (
        60,
        lms.vendor.product == "canvas",
    )
    lms.release_grade(submission)
    drain_outbox()
    lms.get_gradebook_entry().override_score(65)
    post_sync_action(lms, web_client, answer="replace")
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (65, "asking")
    assert (
        "has changed since"
        in post_sync_action(lms, web_client, answer="replace", edit="60 / 100").text
    )
    assert lms.get_gradebook_entry().score == 65
    lms.get_gradebook_entry().is_overridden = False
    post_sync_action(lms, web_client, answer="replace")
    assert (lms.get_gradebook_entry().score, lms.get_gradebook_entry().submitted_at) == (
        75,
        format_timestamp(submission.created_at),
    )


@parametrize_vendors("moodle")
def test_moodle_retained_override_is_reported_as_failed(lms, web_client):
    lms.link.line_item.entries["student"] = GradebookEntry(score=60, is_overridden=True)
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    post_sync_action(lms, web_client, answer="replace")
    assert (
        lms.get_sync_summary().status == "failed"
        and "still has 60 / 100" in lms.get_sync_summary().detail
    )


@parametrize_vendors("moodle")
@pytest.mark.parametrize(
    ("blocking_flag", "expected_hint"),
    [("is_overridden", "untick Overridden"), ("is_locked", "Unlock it")],
)
def test_moodle_blocked_correction_reports_recovery_hint(
    lms, web_client, blocking_flag, expected_hint
):
    submission = lms.submit_essay()
    drain_outbox()
    assert "Shown there" not in lms.get_sync_summary().detail
    lms.release_grade(submission)
    drain_outbox()
    setattr(lms.get_gradebook_entry(), blocking_flag, True)
    lms.release_grade(submission, 1)
    drain_outbox()
    assert (
        lms.get_sync_summary().status == "failed" and expected_hint in lms.get_sync_summary().detail
    )
    setattr(lms.get_gradebook_entry(), blocking_flag, False)
    post_sync_action(lms, web_client)
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (50, "delivered")


@parametrize_vendors("moodle")
def test_moodle_ignored_comment_is_reported_as_failed(lms):
    submission = lms.submit_essay()
    for comment in ("First.", "Second."):
        lms.release_grade(submission, comment=comment)
        drain_outbox()
        lms.get_gradebook_entry().is_overridden = True
    assert (
        lms.get_sync_summary().status == "failed"
        and "untick Overridden" in lms.get_sync_summary().detail
    )


def test_canvas_withdrawal_after_new_attempt_is_retried(lms):
    first_attempt = lms.submit_essay()
    lms.release_grade(first_attempt, comment="")
    drain_outbox()
    lms.submit_essay()
    drain_outbox()
    lms.queue_faults("/scores", Response("", 503))
    withdraw_release(first_attempt, lms.teacher)
    drain_outbox()
    assert lms.get_gradebook_entry().score is None


def test_concluded_course_error_is_explained(lms):
    lms.link.line_item.is_concluded = True
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    assert "has concluded" in lms.get_sync_summary().detail


@parametrize_vendors("moodle")
def test_unreadable_results_require_one_approval_per_assignment(lms, web_client):
    lms.scopes = ["score"]
    lms.link.line_item.entries["student"] = GradebookEntry(score=60)
    submission = lms.submit_essay()
    drain_outbox()
    lms.release_grade(submission)
    for subject in ("classmate", "kept"):
        lms.release_grade(lms.submit_essay(subject))
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (60, "asking")
    kept_state = lms.get_sync_summary("kept").sync_state
    services.resolve_conflict(kept_state, remote_grade=kept_state.edit, should_overwrite=False)
    post_sync_action(lms, web_client, answer="replace")
    assert lms.get_gradebook_entry("kept").posts == []
    lms.release_grade(lms.submit_essay("third"))
    drain_outbox()
    assert [lms.get_gradebook_entry(name).score for name in ("student", "classmate", "third")] == [
        75
    ] * 3


def test_unreadable_results_correction_requires_approval(lms, web_client):
    lms.scopes = ["score"]
    submission = lms.submit_essay()
    lms.release_grade(submission)
    drain_outbox()
    post_sync_action(lms, web_client, answer="replace")
    lms.release_grade(submission, 5)
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_sync_summary().status) == (75, "asking")
    post_sync_action(lms, web_client, answer="replace")
    assert lms.get_gradebook_entry().score == 100


@pytest.mark.parametrize(("lms_applies_penalty", "points"), [(False, 75 - 10), (True, 75 - 7)])
def test_late_penalty_is_applied_once(lms, lms_applies_penalty, points):
    lms.link_assignment(
        late_policy="penalise", late_percent=10, lms_applies_late_penalty=lms_applies_penalty
    )
    due_at = lms.link.line_item.due_at = timezone.now() - timedelta(hours=2)
    lms.link.line_item.late_deduction, lms.dates["student"] = 7, (due_at, None)
    submission = lms.submit_essay()
    lms.release_grade(submission)
    drain_outbox()
    assert lms.get_gradebook_entry().score == points
    assert ("the LMS has made 68" in lms.get_sync_summary().detail) == lms_applies_penalty
    lms.release_grade(submission, 5)  # The platform's late penalty isn't treated as a conflict.
    drain_outbox()
    assert lms.get_gradebook_entry().score == points + 25


def test_canvas_exhausted_attempts_still_receives_grade(lms):
    lms.link.line_item.allowed_attempts = 1
    for _ in range(2):
        submission = lms.submit_essay()
        drain_outbox()
    lms.release_grade(submission)
    drain_outbox()
    assert (lms.get_gradebook_entry().score, lms.get_gradebook_entry().attempts) == (75, 1)


@parametrize_vendors("brightspace")
def test_omitted_line_item_is_found_on_later_page(lms):
    lms.line_items_by_course["1"][:0] = [
        LineItem(10, link=f"other-{index}") for index in range(450)
    ]
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    assert (lms.get_gradebook_entry().score, len(lms.line_items_by_course["1"])) == (75, 451)


@parametrize_vendors("brightspace", "moodle")
def test_missing_line_item_is_created_once(lms):
    lms.link = lms.add_link()
    page = lms.launch_tool("teacher", lms.link)
    page.client.post(page.current_url, {"assignment": lms.assignment.pk})
    for subject in ("student", "classmate"):
        lms.release_grade(lms.submit_essay(subject))
    drain_outbox()
    assert (
        lms.get_gradebook_entry().score,
        lms.get_gradebook_entry("classmate").score,
        len(lms.line_items_by_course["1"]),
    ) == (75, 75, 2)


def test_grade_without_scope_fails_until_scope_is_granted(lms):
    lms.scopes = []
    lms.link_assignment()
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    assert (
        lms.get_sync_summary().status == "failed"
        and "no gradebook column" in lms.get_sync_summary().detail
    )
    lms.scopes = ["score", "result.readonly"]
    lms.launch_tool("teacher", lms.link)
    drain_outbox()
    assert lms.get_gradebook_entry().score == 75
