"""Factories and helpers for the review tests."""

import html
import re
from contextlib import contextmanager

from django.urls import reverse

from grading.assignments.models import Assignment, Rubric
from grading.assignments.services import save_assignment
from grading.reviews.grade_changes import apply_grade_changes, find_grade_changes, get_revision
from grading.scoring.services import claim_batch, store_results
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY, build_scorer_result, create_user

SCRIPT = "<script>alert(1)</script>"


def create_submission(
    assignment, student, score=3.0, *, is_flagged=False, interval_radius=0.5, text=None, marks=None
):
    """Return a scored submission. `student` is a user, or the username of a student to enroll."""
    if isinstance(student, str):
        student = create_user(student, assignment.course, "student")
    # Unique words per student prevent the similarity check from flagging the essays.
    unique_words = " ".join(f"{student.username}{index}" for index in range(12))
    submission = submit_essay(assignment, student, text or f"{ESSAY[:25]} {unique_words}.")
    result = build_scorer_result(submission, score, is_flagged)
    result.marks = result.marks if marks is None else marks
    for trait in result.traits.values():
        trait.low, trait.high = score - interval_radius, score + interval_radius
    (job,) = claim_batch("ellipse")
    store_results([job], [result], "test-version")
    submission.refresh_from_db()
    return submission


def update_assignment(assignment, **fields):
    for name, value in fields.items():
        setattr(assignment, name, value)
    return save_assignment(assignment)


def accept_grade_changes(assignment, teacher):
    apply_grade_changes(assignment, teacher, get_revision(find_grade_changes(assignment)))


def create_assignment(course, title="Another", **fields):
    fields.setdefault("rubric", Rubric.objects.get(name="ellipse"))
    return save_assignment(Assignment(course=course, title=title, **fields))


def create_custom_assignment(course, teacher):
    """Return an assignment with a custom rubric that no model scores."""
    traits = [{"name": "ideas", "min": 0, "max": 6}, {"name": "voice", "min": 0, "max": 40}]
    definition = {"name": "story", "traits": traits}
    rubric = Rubric.objects.create(name="story", definition=definition, owner=teacher)
    return create_assignment(course, "A story", rubric=rubric)


def get_submission_url(submission, route_name="reviews:review"):
    return reverse(route_name, args=[submission.assignment.course_id, submission.pk])


def get_assignment_url(assignment, route_name="reviews:queue"):
    return reverse(route_name, args=[assignment.course_id, assignment.pk])


def extract_form_data(page, **changes):
    """Return the form data that a browser would post from `page`, with `changes` applied."""
    fields = re.findall(r'name="(trait-\d+)" value="([^"]+)"[^>]* checked', page)
    fields += re.findall(r'type="hidden" name="(revision|marks|ready)" value="([^"]+)"', page)
    return {**{name: html.unescape(value) for name, value in fields}, **changes}


@contextmanager
def capture_signal(signal):
    calls = []

    def record_call(sender, signal, **arguments):
        calls.append(arguments)

    signal.connect(record_call)
    try:
        yield calls
    finally:
        signal.disconnect(record_call)
