"""Scores shown with a grade are consistent with it, and do not identify anonymous students."""

from django.urls import reverse

from grading.assignments.services import save_assignment
from grading.reviews.releases import release_review, set_status_override
from grading.submissions.selectors import get_submission
from grading.submissions.services import submit_essay
from tests.grading.reviews.factories import accept_grade_changes
from tests.support.fixtures import ESSAY, build_scorer_result, score_queued_submissions


def update_assignment(assignment, **settings):
    for name, value in settings.items():
        setattr(assignment, name, value)
    save_assignment(assignment)


def test_released_overall_uses_current_weights(
    api_client, teacher, student, assignment, scored_submission
):
    release_review(get_submission(teacher, scored_submission.pk), teacher, scores={"grammar": 5.0})
    url = f"/api/v1/submissions/{scored_submission.pk}/"
    assert api_client(student).get(url).json()["result"]["overall"] == 3.5
    update_assignment(assignment, weights={"grammar": 20})
    assert api_client(student).get(url).json()["result"]["overall"] == 4.5
    history = api_client(student).get(f"/api/v1/courses/{assignment.course_id}/progress/").json()
    assert history["results"][0]["overall"] == 4.5
    assert api_client(teacher).get(url).json()["review"]["overall"] == 4.5
    assert api_client(teacher).get(f"{url}reviews/").json()["results"][0]["overall"] == 4.5


def test_result_overall_uses_current_weights(
    api_client, teacher, student, assignment, submission, monkeypatch
):
    def build_uneven_result(*args):
        result = build_scorer_result(*args)
        grammar = result.traits["grammar"].model_copy(update={"score": 5.0})
        return result.model_copy(update={"traits": result.traits | {"grammar": grammar}})

    monkeypatch.setattr("tests.support.fixtures.build_scorer_result", build_uneven_result)
    score_queued_submissions(flagged=False)
    update_assignment(assignment, feedback="instant", weights={"grammar": 20})
    for user in (student, teacher):
        body = api_client(user).get(f"/api/v1/submissions/{submission.pk}/").json()
        assert body["result"]["overall"] == 4.5


def test_diff_between_released_and_anonymous_is_hidden_from_teacher(
    api_client, web_client, teacher, student, assignment, scored_submission
):
    update_assignment(assignment, anonymous=True)
    release_review(get_submission(teacher, scored_submission.pk), teacher)
    second_attempt = submit_essay(assignment, student, f"{ESSAY} More.")
    page, url = (
        second_attempt.get_absolute_url(),
        f"/api/v1/submissions/{second_attempt.pk}/changes/",
    )
    assert "What changed" not in web_client(teacher).get(page).text
    assert web_client(teacher).get(f"{page}changes/").url == page
    assert api_client(teacher).get(url).json()["earlier"] is None
    assert "What changed" in web_client(student).get(page).text
    assert api_client(student).get(url).json()["earlier"] == scored_submission.pk
    score_queued_submissions()
    release_review(get_submission(teacher, second_attempt.pk), teacher)
    assert api_client(teacher).get(url).json()["earlier"] == scored_submission.pk


def test_feedback_sheet_uncounted_grade_shows_notice(
    web_client, teacher, student, assignment, scored_submission
):
    release_review(get_submission(teacher, scored_submission.pk), teacher)
    second_attempt = submit_essay(assignment, student, f"{ESSAY} More.")
    score_queued_submissions(2.0)
    release_review(get_submission(teacher, second_attempt.pk), teacher)

    def find_in_sheets(text):
        urls = [
            reverse("dashboard:sheets", args=[assignment.course_id, assignment.pk]),
            reverse("dashboard:sheet", args=[assignment.course_id, second_attempt.pk]),
        ]
        return [text in web_client(teacher).get(url).text for url in urls]

    assert find_in_sheets("The grade that counts") == [False, False]
    update_assignment(assignment, counts="highest")
    accept_grade_changes(assignment, teacher)
    assert find_in_sheets("that counts is that of attempt 1, your highest") == [True, True]
    set_status_override(assignment, student, teacher, "excused")
    assert find_in_sheets("this grade doesn't count") == [True, True]
