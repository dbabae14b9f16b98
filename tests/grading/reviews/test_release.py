import pytest

from grading.reviews import signals
from grading.reviews.models import Release, Review
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.services import rescore_submission
from tests.grading.reviews.factories import capture_signal, extract_form_data, get_submission_url
from tests.support.fixtures import score_queued_submissions

MARK = {"start": 0, "end": 8, "kind": "comment", "message": "Who?"}
INVALID_MARKS = [{"start": -1}, {"start": 9}, {"end": 10**30}, {"kind": "odd"}, {"message": " "}]


@pytest.fixture
def post_action(api_client, teacher, submission):
    def send_request(body=None, action="release", user=teacher):
        return api_client(user).post(
            f"/api/v1/submissions/{submission.pk}/{action}/", body, format="json"
        )

    return send_request


def test_release_empty_body_accepts_scores_idempotently(post_action, scored_submission, teacher):
    body = post_action().json()
    assert (body["status"], body["review"]["overall"]) == ("released", 3)
    assert body["review"]["kind"] == "unopened"
    assert post_action().json() == body
    assert Release.objects.get().author == Review.objects.get().author == teacher


def test_release_changed_score_updates_overall_and_preserves_result(post_action, scored_submission):
    body = post_action({"scores": {"grammar": 5, "syntax": 4}}).json()
    assert (body["review"]["overall"], body["result"]["overall"]) == (3.5, 3)
    assert body["review"]["traits"]["cohesion"]["score"] == 3
    assert body["review"]["kind"] == "edited"


def test_release_correction_appends_review(
    post_action, api_client, teacher, student, scored_submission
):
    post_action({"comment": "First"})
    assert post_action({"scores": {"grammar": 2}}, "reviews").status_code == 201
    post_action()
    history = (
        api_client(teacher)
        .get(f"/api/v1/submissions/{scored_submission.pk}/reviews/")
        .json()["results"]
    )
    assert [review_data["traits"]["grammar"]["score"] for review_data in history] == [2, 3]
    student_result = (
        api_client(student).get(f"/api/v1/submissions/{scored_submission.pk}/").json()["result"]
    )
    assert (student_result["traits"]["grammar"]["score"], student_result["comment"]) == (2, "First")


@pytest.mark.parametrize(
    "body",
    [
        *(
            {"scores": {"grammar": score}}
            for score in (0, 5.5, 3.2, 1e308, 10**400, "nan", True, None)
        ),
        {"scores": {"style": 3}},
        {"scores": [3]},
        {"traits": {"grammar": 2}},
        {"comment": "a\x00"},
        {"comments": {"style": "Fine."}},
        {"next_steps": ["Again."] * 11},
        *({"marks": [{**MARK, **fields}]} for fields in INVALID_MARKS),
        {"marks": [MARK, MARK]},
        [],
    ],
)
def test_release_invalid_changes_returns_400(post_action, scored_submission, body):
    assert post_action(body).status_code == 400
    assert not Review.objects.exists()


@pytest.mark.parametrize("action", ["release", "reviews", "rescore", "withdraw"])
def test_review_api_student_gets_403(post_action, scored_submission, student, action):
    assert post_action(action=action, user=student).status_code == 403


def test_review_page_student_gets_403(web_client, scored_submission, student):
    assert web_client(student).get(get_submission_url(scored_submission)).status_code == 403


def test_release_unscored_submission_requires_all_scores(post_action, assignment):
    assert (
        post_action().json()["code"]
        == post_action({"scores": {"grammar": 3}}).json()["code"]
        == "unscored"
    )
    scores = {trait.name: 2 for trait in assignment.spec.traits}
    assert post_action({"scores": scores}).json()["review"]["overall"] == 2


def test_rescore_released_submission_preserves_review(
    api_client, post_action, teacher, student, scored_submission
):
    release_review(scored_submission, teacher)
    url = f"/api/v1/submissions/{scored_submission.pk}/"
    original_body = api_client(student).get(url).json()
    rescore_submission(scored_submission)
    rescore_submission(scored_submission)
    score_queued_submissions(5)
    post_action()
    assert [result.overall for result in scored_submission.results.order_by("pk")] == [3, 5]
    assert api_client(student).get(url).json() == original_body


def test_release_unviewed_new_result_reports_conflict(web_client, teacher, submission):
    client, url = web_client(teacher), get_submission_url(submission)
    form = extract_form_data(
        client.get(url).text, release="", **{f"trait-{index}": "2" for index in range(6)}
    )
    score_queued_submissions()
    assert "This essay got new suggested scores while" in client.post(url, form).text
    assert not Release.objects.exists()


def test_review_page_save_creates_no_release(web_client, teacher, scored_submission):
    client, url = web_client(teacher), get_submission_url(scored_submission)
    client.post(url, extract_form_data(client.get(url).text, save="", **{"trait-0": "4.5"}))
    assert Review.objects.get().traits["cohesion"]["score"] == 4.5
    assert not Release.objects.exists()


def test_withdraw_hides_feedback_and_preserves_review(
    api_client, post_action, student, scored_submission
):
    url = f"/api/v1/submissions/{scored_submission.pk}/"
    assert post_action(action="withdraw").json()["code"] == "not_released"
    with (
        capture_signal(signals.grade_changed) as grade_changed_calls,
        capture_signal(signals.reviews_released) as released_calls,
    ):
        post_action({"comment": "Too soon."})
        assert post_action(action="withdraw").json()["status"] == "scored"
    assert [call["students"] for call in grade_changed_calls] == [(student.pk,)] * 2
    assert released_calls == [{"submissions": [scored_submission]}]
    assert api_client(student).get(url).json()["result"] is None
    post_action()
    assert api_client(student).get(url).json()["result"]["comment"] == "Too soon."


def test_withdraw_view_repeated_reports_conflict(web_client, teacher, scored_submission):
    release_review(scored_submission, teacher)
    client, url = web_client(teacher), get_submission_url(scored_submission, "reviews:withdraw")
    assert "Withdrawn." in client.post(url, follow=True).text
    assert "nothing was withdrawn" in client.post(url, follow=True).text


def test_save_review_after_release_is_hidden_from_student(
    api_client, web_client, teacher, student, scored_submission
):
    release_review(scored_submission, teacher)
    save_review(scored_submission, teacher, scores={"grammar": 1})
    student_result = (
        api_client(student).get(f"/api/v1/submissions/{scored_submission.pk}/").json()["result"]
    )
    assert student_result["traits"]["grammar"]["score"] == 3
    assert (
        "have your changes yet"
        in web_client(teacher).get(get_submission_url(scored_submission)).text
    )
    assert api_client(teacher).get("/api/v1/queue/").json()["count"] == 1
