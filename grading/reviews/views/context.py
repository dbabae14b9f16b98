"""Builds the template context of the review page."""

import json
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet

from grading.assignments.deadlines import get_submission_policy
from grading.assignments.grade_calculation import compute_overall_score
from grading.reviews.forms import ReviewForm
from grading.reviews.history import get_events_since
from grading.reviews.review_content import (
    MarkData,
    ReviewContent,
    get_current_content,
    get_mark_key,
)
from grading.submissions.grades import (
    calculate_review_grade,
    get_released_grade,
    has_same_grade_inputs,
)
from grading.submissions.models import Submission
from grading.submissions.rendering import annotate_essay
from grading.submissions.visibility import get_advisories


def build_annotation_context(
    submission: Submission, retained_marks: Sequence[MarkData]
) -> dict[str, Any]:
    """Return the essay annotated with `retained_marks` and with the dismissed, restorable marks."""
    retained_keys = {get_mark_key(mark) for mark in retained_marks}
    content = get_current_content(submission)
    all_marks = [
        *ReviewContent.from_result(submission.result).marks,
        *content.dismissed_marks,
        *content.marks,
    ]
    marks_by_key = {get_mark_key(mark): mark for mark in all_marks}
    marks = [
        *retained_marks,
        *(mark for key, mark in marks_by_key.items() if key not in retained_keys),
    ]
    essay = annotate_essay(submission.text, marks, submission.parts)
    for annotation in essay.annotations:
        annotation["is_dismissed"] = annotation["index"] >= len(retained_marks)
        annotation["json"] = json.dumps(marks[annotation["index"]])
    return {"essay": essay}


def build_grade_context(submission: Submission) -> dict[str, Any]:
    """Return the overall score and the grade for the current review content."""
    assignment, content = submission.assignment, get_current_content(submission)
    policy = get_submission_policy(assignment, submission.student)
    overall_score = compute_overall_score(assignment.spec, content.scores)
    grade = None if overall_score is None else calculate_review_grade(submission, content, policy)
    if submission.release and has_same_grade_inputs(submission.release.review, content):
        grade = submission.release.get_grade()
    return {
        "overall": overall_score,
        "grade": grade,
        "released_grade": get_released_grade(submission),
        "is_late": submission.is_late(policy),
        "is_penalized": policy.applies_penalty and submission.is_late(policy),
        "newer_attempt": _get_attempts(submission).filter(attempt__gt=submission.attempt).last(),
    }


def build_related_context(submission: Submission) -> dict[str, Any]:
    """Return the advisories, regrade requests and attempts, without identifying an anonymous
    student.
    """
    advisories = get_advisories(submission)
    return {
        "advisories": [
            advisory for advisory in advisories if advisory["message"] not in submission.failure
        ],
        "regrade_requests": list(submission.second_looks.select_related("answered_by")),
        "attempts": list(_get_attempts(submission)),
    }


def _get_attempts(submission: Submission) -> QuerySet[Any]:
    """Return the student's attempts. Anonymous and released attempts are never listed together."""
    attempts = submission.assignment.submissions.filter(student=submission.student_id)
    if submission.assignment.anonymous:
        attempts = attempts.filter(release__isnull=submission.is_anonymous)
    return attempts.order_by("attempt").values("pk", "attempt")


def build_conflict_context(form: ReviewForm, submission: Submission) -> dict[str, Any] | None:
    """Return the events since the revision in `form` and the current revision, or None if they
    match.
    """
    posted_revision = form.data.get("revision") if form.is_bound else None
    if not posted_revision or posted_revision == submission.revision:
        return None
    return {
        "events": get_events_since(submission, posted_revision),
        "revision": submission.revision,
    }
