import json

import pytest

from grading.core.exceptions import ConflictError
from grading.reviews.models import Release, Review
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.services import submit_essay
from scorer.comments import write_feedback
from scorer.results import Mark
from tests.grading.reviews.factories import (
    SCRIPT,
    create_custom_assignment,
    extract_form_data,
    get_submission_url,
)
from tests.support.fixtures import ADVISORY_MESSAGE, ESSAY, score_queued_submissions

COMMENT_MARK = {
    "start": 0,
    "end": 25,
    "kind": "comment",
    "message": "Which ones?",
    "suggestion": None,
}


def get_comments(review):
    return {name: trait["comment"] for name, trait in review.traits.items()}


def build_expected_feedback(submission, review, marks):
    essay, rubric = submission.to_essay(), submission.assignment.spec
    return write_feedback(
        rubric, review.scores, essay, [Mark(**mark) for mark in marks], ["off_topic"]
    )


def test_save_review_score_change_regenerates_comments(scored_submission, teacher):
    low_review, high_review = (
        save_review(scored_submission, teacher, scores={"grammar": score}) for score in (1, 5)
    )
    assert get_comments(low_review)["grammar"] != get_comments(high_review)["grammar"]
    assert (
        get_comments(high_review)
        == build_expected_feedback(
            scored_submission, high_review, scored_submission.result.marks
        ).comments
    )
    restored_review = save_review(scored_submission, teacher, scores={"grammar": 3})
    assert (restored_review.traits, restored_review.next_steps) == (
        scored_submission.result.scores_and_comments,
        scored_submission.result.next_steps,
    )


def test_save_review_dismissed_marks_regenerates_feedback(scored_submission, teacher):
    review = save_review(scored_submission, teacher, marks=[COMMENT_MARK])
    feedback = build_expected_feedback(scored_submission, review, [])
    assert (get_comments(review), review.next_steps) == (feedback.comments, feedback.next_steps)
    assert review.next_steps != scored_submission.result.next_steps


def test_save_review_custom_text_persists_until_cleared(scored_submission, teacher, colleague):
    save_review(scored_submission, teacher, comments={"grammar": "Mine."}, next_steps=["See me."])
    review = save_review(scored_submission, colleague, scores={"grammar": 1}, marks=[])
    assert (get_comments(review)["grammar"], review.next_steps) == ("Mine.", ["See me."])
    review = save_review(scored_submission, teacher, comments={"grammar": None}, next_steps=None)
    feedback = build_expected_feedback(scored_submission, review, [])
    assert (get_comments(review), review.next_steps) == (feedback.comments, feedback.next_steps)


def test_student_views_after_release_show_only_review(
    api_client, web_client, scored_submission, teacher, student
):
    body = {"marks": [{**COMMENT_MARK, "message": SCRIPT}], "comments": {"syntax": "Vary it."}}
    api_client(teacher).post(
        f"/api/v1/submissions/{scored_submission.pk}/release/", body, format="json"
    )
    response = api_client(student).get(f"/api/v1/submissions/{scored_submission.pk}/")
    assert response.json()["result"]["marks"] == [{**COMMENT_MARK, "message": SCRIPT}]
    page = web_client(student).get(scored_submission.get_absolute_url()).text
    assert "Vary it." in page and SCRIPT not in page
    for text in (response.text, page):
        assert "Plural subject." not in text and ADVISORY_MESSAGE not in text
    review_page = web_client(teacher).get(get_submission_url(scored_submission)).text
    assert (
        "Restore" in review_page and ADVISORY_MESSAGE in review_page and SCRIPT not in review_page
    )


def test_release_unchanged_form_is_accepted(web_client, scored_submission, teacher):
    client, url = web_client(teacher), get_submission_url(scored_submission)
    client.post(url, extract_form_data(client.get(url).text, release=""))
    review = Release.objects.get().review
    assert (review.kind, review.marks) == ("accepted", scored_submission.result.marks)
    assert review.traits == scored_submission.result.scores_and_comments


def test_autosave_partial_scores_saves_incomplete_review(web_client, course, teacher, student):
    essay = submit_essay(create_custom_assignment(course, teacher), student, ESSAY)
    client, url = web_client(teacher), get_submission_url(essay)
    form = extract_form_data(
        client.get(url).text, **{"trait-0": "4", "comment-1": "A clear voice."}
    )
    body = client.post(get_submission_url(essay, "reviews:save"), form).json()
    assert "Score every criterion" in body["parts"]["totals"]
    assert (Review.objects.get().scores, Review.objects.get().overall) == ({"ideas": 4}, None)
    page = client.get(url).text
    assert "A clear voice." in page
    form = extract_form_data(page, release="", **{"comment-1": "A clear voice."})
    assert "no score yet for: Voice" in client.post(url, form).text
    client.post(url, {**form, "trait-1": "30"})
    assert Release.objects.get().review.traits == {
        "ideas": {"score": 4, "comment": ""},
        "voice": {"score": 30, "comment": "A clear voice."},
    }


def test_release_failed_scoring_accepts_manual_scores(web_client, submission, teacher):
    submission.jobs.update(state="failed", error="It ran out of memory.")
    client, url = web_client(teacher), get_submission_url(submission)
    page = client.get(url).text
    assert "It ran out of memory." in page
    client.post(
        url, extract_form_data(page, release="", **{f"trait-{index}": "2" for index in range(6)})
    )
    assert (Release.objects.get().review.overall, Review.objects.get().kind) == (2, "blind")


def test_release_late_result_completes_partial_review(submission, teacher):
    save_review(submission, teacher, scores={"grammar": 1}, marks=[COMMENT_MARK])
    score_queued_submissions(4)
    review = release_review(submission, teacher).review
    assert (review.scores["grammar"], review.scores["syntax"]) == (1, 4)
    assert [mark["kind"] for mark in review.marks] == ["comment", "agreement"]


def test_review_page_concurrent_edit_reports_conflict_and_merges(
    web_client, teacher, colleague, scored_submission
):
    client, url = web_client(teacher), get_submission_url(scored_submission)
    form = extract_form_data(client.get(url).text, comment="My own words.", **{"trait-0": "5"})
    form["marks"] = json.dumps([*json.loads(form["marks"]), COMMENT_MARK])
    save_review(scored_submission, colleague, scores={"grammar": 1, "cohesion": 2}, marks=[])

    error_html = client.post(get_submission_url(scored_submission, "reviews:save"), form).json()[
        "problem"
    ]
    page = client.post(url, {**form, "release": ""}).text
    for text in (error_html, page):
        assert "The colleague saved" in text and "Grammar from 3 to 1" in text
    assert "My own words." in page and "Which ones?" in page
    assert (Review.objects.count(), Release.objects.count()) == (1, 0)

    client.post(url, {**form, "onto": scored_submission.revision})
    merged_review = Review.objects.latest("pk")
    assert (merged_review.scores["cohesion"], merged_review.scores["grammar"]) == (5, 1)
    assert (merged_review.comment, merged_review.marks) == ("My own words.", [COMMENT_MARK])


def test_save_review_outdated_onto_raises_conflict(teacher, colleague, scored_submission):
    base_revision = scored_submission.revision
    save_review(scored_submission, colleague, comment="One.")
    onto_revision = scored_submission.revision
    save_review(scored_submission, colleague, comment="Two.")
    with pytest.raises(ConflictError):
        save_review(
            scored_submission, teacher, comment="Mine.", revision=base_revision, onto=onto_revision
        )


def test_autosave_retry_is_idempotent(web_client, teacher, scored_submission):
    client, url = web_client(teacher), get_submission_url(scored_submission, "reviews:save")
    form = extract_form_data(
        client.get(get_submission_url(scored_submission)).text, comment="Once."
    )
    assert client.post(url, form).json() == client.post(url, form).json()
    assert Review.objects.count() == 1
    assert "The teacher saved" in client.post(url, {**form, "comment": "Older."}).json()["problem"]


@pytest.mark.parametrize(
    "invalid_data",
    [{"marks": "{"}, {"marks": "[1]"}, {"trait-0": "9"}, {"revision": "9" * 99 + ".x"}],
)
def test_review_form_invalid_saves_nothing_and_preserves_input(
    web_client, teacher, scored_submission, invalid_data
):
    client, url = web_client(teacher), get_submission_url(scored_submission)
    form = extract_form_data(client.get(url).text, comment="Keep me.", release="", **invalid_data)
    assert (
        "notice error"
        in client.post(get_submission_url(scored_submission, "reviews:save"), form).json()[
            "problem"
        ]
    )
    assert "Keep me." in client.post(url, form).text
    assert not Review.objects.exists()


def test_history_lists_authors_and_changes(
    api_client, web_client, scored_submission, teacher, colleague
):
    save_review(scored_submission, teacher, scores={"grammar": 2}, comment="Go")
    save_review(scored_submission, teacher, scores={"grammar": 4}, comment="Good.")
    release_review(scored_submission, colleague, marks=[COMMENT_MARK])
    api_client(teacher).post(f"/api/v1/submissions/{scored_submission.pk}/withdraw/")
    events = (
        api_client(teacher)
        .get(f"/api/v1/submissions/{scored_submission.pk}/history/")
        .json()["results"]
    )
    assert [(event["author_name"], event["action"], event["details"]) for event in events[1:]] == [
        (
            "The teacher",
            "Changed the review",
            ["Grammar from 3 to 4", "Comment for the student: “Good.”"],
        ),
        (
            "The colleague",
            "Changed the review",
            [
                "Added the comment on “Students learns more when”: “Which ones?”",
                "Dismissed the agreement correction on “learns”",
            ],
        ),
        ("The colleague", "Released it", ["Grade: 75 / 100"]),
        ("The teacher", "Withdrew the release", []),
    ]
    assert events[0]["author"] is None and "test-version" in events[0]["action"]
    assert (
        "Grammar from 3 to 4"
        in web_client(teacher).get(get_submission_url(scored_submission, "reviews:history")).text
    )
