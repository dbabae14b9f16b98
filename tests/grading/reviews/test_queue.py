import pytest

from grading.courses.services import enroll_user
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.models import RegradeRequest
from grading.submissions.services import submit_essay
from tests.grading.reviews.factories import (
    create_assignment,
    create_submission,
    extract_form_data,
    get_assignment_url,
    get_submission_url,
    update_assignment,
)
from tests.support.fixtures import ESSAY


@pytest.fixture
def get_queue_ids(api_client, teacher):
    def get_ids(**filters):
        return [
            entry["id"]
            for entry in api_client(teacher).get("/api/v1/queue/", filters).json()["results"]
        ]

    return get_ids


def test_queue_orders_by_review_priority(get_queue_ids, assignment, teacher, student, other_course):
    enroll_user(other_course, teacher, "teacher")
    confident_submission = create_submission(assignment, "sure", interval_radius=0.2)
    uncertain_submission = create_submission(
        create_assignment(other_course), "unsure", interval_radius=0.9
    )
    flagged_submission = create_submission(
        assignment, "flagged", interval_radius=0.1, is_flagged=True
    )
    regrade_requested, released_submission = (
        create_submission(assignment, "asked", interval_radius=0.1),
        create_submission(assignment, "done"),
    )
    release_review(released_submission, teacher)
    RegradeRequest.objects.create(
        submission=regrade_requested,
        release=release_review(regrade_requested, teacher),
        message="Why?",
    )
    pending_submission = submit_essay(assignment, student, ESSAY)
    assert get_queue_ids() == [
        flagged_submission.pk,
        regrade_requested.pk,
        uncertain_submission.pk,
        confident_submission.pk,
        pending_submission.pk,
    ]
    assert get_queue_ids(show="released") == [released_submission.pk]
    assert (
        get_queue_ids(course=other_course.pk)
        == get_queue_ids(q="anoth")
        == get_queue_ids(q="UNSURE")
        == [uncertain_submission.pk]
    )
    assert get_queue_ids(only="flagged") == [flagged_submission.pk]
    assert get_queue_ids(only="second_look") == [regrade_requested.pk]
    save_review(confident_submission, teacher, comment="Begun.")
    assert get_queue_ids(only="started") == [confident_submission.pk]


def test_queue_multiple_attempts_lists_latest(get_queue_ids, assignment, student):
    create_submission(assignment, student, is_flagged=True)
    latest_attempt = create_submission(assignment, student, text="Owls would rather start at dusk.")
    assert (
        get_queue_ids(show="all")
        == get_queue_ids(assignment=assignment.pk, q="at dusk")
        == [latest_attempt.pk]
    )


def test_queue_excludes_teachers_own_submissions(get_queue_ids, teacher, other_course):
    enroll_user(other_course, teacher, "student")
    create_submission(create_assignment(other_course), teacher)
    assert get_queue_ids(show="all") == []


def test_queue_archived_assignment_requires_assignment_filter(get_queue_ids, assignment):
    submission = create_submission(assignment, "writer")
    update_assignment(assignment, archived=True)
    assert (get_queue_ids(), get_queue_ids(assignment=assignment.pk)) == ([], [submission.pk])


def test_queue_section_filter_excludes_other_students(
    get_queue_ids, web_client, teacher, assignment, course
):
    first_submission, second_submission = (
        create_submission(assignment, "first"),
        create_submission(assignment, "second"),
    )
    section = course.sections.create(name="Period 1")
    course.memberships.filter(user=first_submission.student).update(section=section)
    assert get_queue_ids(section=section.pk) == [first_submission.pk]
    page = web_client(teacher).get(get_assignment_url(assignment), {"section": section.pk}).text
    assert (
        get_submission_url(first_submission) in page
        and get_submission_url(second_submission) not in page
    )


@pytest.mark.parametrize("invalid_filters", [{"show": "x"}, {"course": "1.5"}, {"section": "x"}])
def test_queue_invalid_filter_fails_in_api_and_is_ignored_on_page(
    api_client, web_client, teacher, scored_submission, invalid_filters
):
    assert api_client(teacher).get("/api/v1/queue/", invalid_filters).status_code == 400
    assert (
        get_submission_url(scored_submission)
        in web_client(teacher).get("/queue/", invalid_filters).text
    )


def test_release_redirects_to_next_and_wraps_around(web_client, teacher, assignment):
    first_submission, second_submission, third_submission = (
        create_submission(assignment, f"w{index}", interval_radius=1 / index) for index in (2, 3, 4)
    )
    client, visited_urls, url = web_client(teacher), [], get_submission_url(second_submission)
    for _ in range(3):
        url = client.post(url, extract_form_data(client.get(url).text, release="")).url
        visited_urls.append(url.partition("?")[0])
    assert visited_urls == [
        get_submission_url(third_submission),
        get_submission_url(first_submission),
        get_assignment_url(assignment),
    ]


def test_release_in_global_queue_redirects_across_courses(
    web_client, teacher, assignment, other_course
):
    enroll_user(other_course, teacher, "teacher")
    first_submission, second_submission = (
        create_submission(assignment, "one", is_flagged=True),
        create_submission(create_assignment(other_course), "two"),
    )
    client, url = web_client(teacher), f"{get_submission_url(first_submission)}?show=todo"
    response = client.post(url, extract_form_data(client.get(url).text, release=""))
    assert response.url == f"{get_submission_url(second_submission)}?show=todo"


def test_reply_view_answers_regrade_request_once(
    get_queue_ids, web_client, teacher, scored_submission
):
    regrade_request = RegradeRequest.objects.create(
        submission=scored_submission,
        release=release_review(scored_submission, teacher),
        message="Why a 3?",
    )
    client, url = web_client(teacher), get_submission_url(scored_submission, "reviews:reply")
    assert "Why a 3?" in client.get(get_submission_url(scored_submission)).text
    client.post(url, {"text": "See the second paragraph."})
    regrade_request.refresh_from_db()
    assert (regrade_request.reply, get_queue_ids()) == ("See the second paragraph.", [])
    assert "A second answer." in client.post(url, {"text": "A second answer."}, follow=True).text


def test_release_repeated_closes_regrade_request(get_queue_ids, teacher, scored_submission):
    RegradeRequest.objects.create(
        submission=scored_submission,
        release=release_review(scored_submission, teacher),
        message="Why?",
    )
    assert get_queue_ids() == [scored_submission.pk]
    release_review(scored_submission, teacher)
    assert get_queue_ids() == []
