"""The query count of every route is independent of the number of rows."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from grading.courses.services import create_course, enroll_user
from grading.reviews import services
from grading.reviews.releases import release_review, set_status_override, withdraw_release
from grading.reviews.saved_comments import create_saved_comment
from grading.submissions.models import Submission
from tests.grading.reviews.factories import create_assignment, create_submission
from tests.grading.test_every_route import (
    ACCESS_LEVELS,
    build_route_url,
    shared_records,  # noqa: F401
)
from tests.support.fixtures import ESSAY, create_user

pytestmark = pytest.mark.slow


def add_records(index, submission, teacher):
    """Add courses, assignments, users and submissions in every state."""
    assignment, student, course = (
        submission.assignment,
        submission.student,
        submission.assignment.course,
    )
    other_course = create_course(title=f"More {index}")
    enroll_user(other_course, teacher, "teacher")
    enroll_user(other_course, student, "student")
    create_submission(create_assignment(other_course), student)
    release_review(create_submission(create_assignment(course), student), teacher)
    release_review(create_submission(assignment, student), teacher)
    colleague = create_user(f"colleague-{index}", course, "teacher")
    withdraw_release(submission, colleague)
    release_review(submission, colleague, comment=f"Thought {index}.")
    submission.second_looks.create(release=submission.release, message="And now?")
    create_saved_comment(teacher, f"Comment {index}.")

    absent_student = create_user(f"absent-{index}", course, "student")
    section = course.sections.create(name=f"Group {index}")
    course.memberships.filter(user=absent_student).update(section=section)
    set_status_override(assignment, absent_student, teacher, "missing")
    assignment.extensions.create(student=absent_student, extra_attempts=1)
    create_submission(assignment, f"ready-{index}")
    create_submission(assignment, f"copier-{index}", text=ESSAY, is_flagged=True)
    services.save_review(
        create_submission(assignment, f"begun-{index}"), teacher, comment="So far."
    )
    release_review(create_submission(assignment, f"done-{index}"), teacher)


@pytest.mark.parametrize("role", ["teacher", "student"])
def test_query_count_is_constant_in_row_count(role, db, shared_records, web_client):  # noqa: F811
    client, arguments, teacher = (
        web_client(getattr(shared_records, role)),
        shared_records.arguments,
        shared_records.teacher,
    )
    submission = Submission.objects.get(pk=shared_records.submission.pk)

    def count_queries():
        query_counts = {}
        for name in ACCESS_LEVELS.keys() - {"api:schema"}:
            with CaptureQueriesContext(connection) as queries:
                if client.get(build_route_url(name, arguments)).status_code == 200:
                    query_counts[name] = len(queries)
        return query_counts

    add_records(0, submission, teacher)
    # Warm-up: the first requests create a CSRF secret and a key, and record the essay view.
    count_queries()
    baseline_counts = count_queries()
    add_records(1, submission, teacher)
    add_records(2, submission, teacher)
    assert count_queries() == baseline_counts
    assert {"dashboard:course", "api:submissions"} <= baseline_counts.keys()
    assert ({"reviews:all", "dashboard:assignment", "dashboard:csv"} <= baseline_counts.keys()) == (
        role == "teacher"
    )
