"""No teacher page or API response links an anonymous submission to its student."""

import csv
import io

import pytest

from grading.reviews.releases import release_review, set_status_override, withdraw_release
from tests.grading.reviews.factories import (
    create_submission,
    get_assignment_url,
    get_submission_url,
    update_assignment,
)
from tests.support.fixtures import create_user


@pytest.fixture
def anonymous_submission(assignment):
    return create_submission(
        update_assignment(assignment, anonymous=True), "quill", 4.5, text="Bells ring too early."
    )


def test_submission_views_anonymous_omit_student_name(
    web_client, anonymous_submission, teacher, assignment
):
    set_status_override(assignment, anonymous_submission.student, teacher, "excused")
    urls = ["/queue/", get_assignment_url(assignment), "/api/v1/queue/"]
    urls += [
        get_submission_url(anonymous_submission, name)
        for name in ("reviews:review", "reviews:history")
    ]
    urls += [
        get_submission_url(anonymous_submission, "dashboard:sheet"),
        f"/api/v1/submissions/{anonymous_submission.pk}/",
    ]
    client = web_client(teacher)
    assert "quill" not in client.get(anonymous_submission.get_absolute_url()).text
    for url in urls:
        text = client.get(url).text
        assert (
            anonymous_submission.student_label in text
            and "quill" not in text
            and "excused" not in text
        ), url
    release_review(anonymous_submission, teacher)
    assert "The quill" in client.get(get_submission_url(anonymous_submission)).text
    withdraw_release(anonymous_submission, teacher)
    assert "quill" not in client.get(get_submission_url(anonymous_submission)).text


def test_student_views_anonymous_omit_submission(
    web_client, anonymous_submission, teacher, assignment, course
):
    client, base_url = web_client(teacher), f"/api/v1/assignments/{assignment.pk}"
    page = client.get(get_assignment_url(assignment, "reviews:students")).text
    assert "The quill" in page and get_submission_url(anonymous_submission) not in page
    (student_entry,) = client.get(f"{base_url}/students/").json()["results"]
    assert (student_entry["standing"], student_entry["submission"]) == ("submitted", None)
    (student_entry,) = client.get(f"/api/v1/courses/{course.pk}/growth/").json()["results"]
    assert student_entry["points"] == []
    student_row, essay_row = csv.DictReader(
        io.StringIO(client.get(f"{base_url}/export.csv").text[1:])
    )
    assert [cell for cell in student_row.values() if cell] == ["The quill", "quill", "Submitted"]
    assert (essay_row["Student"], essay_row["Essay"]) == (
        anonymous_submission.student_label,
        anonymous_submission.text,
    )
    assert not (essay_row["Username"] or essay_row["Submitted"] or essay_row["Section"])


def test_queue_filter_by_name_or_small_section_excludes_anonymous(
    api_client, anonymous_submission, teacher, assignment, course
):
    section = course.sections.create(name="Period 1")
    course.memberships.filter(user=anonymous_submission.student).update(section=section)
    client, base_url = api_client(teacher), f"/api/v1/assignments/{assignment.pk}"

    def count_matches():
        params = {"section": section.pk}
        return [
            client.get("/api/v1/queue/", params).json()["count"],
            client.get(f"{base_url}/dashboard/", params).json()["essays"],
            len(client.get(f"{base_url}/release/", params).json()["ready"]),
            client.get(f"{base_url}/export.csv", params).text.count(anonymous_submission.text),
        ]

    assert client.get("/api/v1/queue/", {"q": "quill"}).json()["count"] == 0
    assert count_matches() == [0] * 4
    for index in range(4):
        course.memberships.create(user=create_user(f"more{index}"), role="student", section=section)
    assert count_matches() == [1] * 4


def test_review_page_released_attempt_does_not_link_anonymous_attempt(
    web_client, anonymous_submission, teacher, assignment
):
    release_review(anonymous_submission, teacher)
    second_attempt, client = (
        create_submission(assignment, anonymous_submission.student),
        web_client(teacher),
    )
    assert (
        get_submission_url(anonymous_submission)
        not in client.get(get_submission_url(second_attempt)).text
    )
    assert "Attempt 2" not in client.get(get_submission_url(anonymous_submission)).text
    assert (
        get_submission_url(second_attempt)
        not in client.get(get_assignment_url(assignment, "reviews:students")).text
    )
