"""Tests of labeling priorities, fitted predictions, and their interaction with reviews."""

import random

import pytest

from grading.assignments.rubrics.services import create_rubric
from grading.fits import refit_job
from grading.fits.models import FittedModel, RefitJob
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.models import Result, ScoringJob
from tests.grading.fits.factories import (
    build_rubric_definition,
    compute_true_scores,
    create_encoded_essays,
    encode_queued_essays,
    get_fit_status,
    get_predicted_scores,
    get_quality,
    label_essays,
    refresh_essays,
    run_workers_until_idle,
    submit_essays,
)
from tests.grading.reviews.factories import (
    create_assignment,
    extract_form_data,
    get_assignment_url,
    get_submission_url,
    update_assignment,
)
from tests.support.browser import XSS_PAYLOAD
from worker.tasks.fitting import process_next_refit

pytestmark = pytest.mark.slow


def get_queue_items(api_client, teacher, assignment):
    return api_client(teacher).get(f"/api/v1/queue/?assignment={assignment.pk}").json()["results"]


def test_fit_twenty_prioritized_labels_starts_predictions(api_client, custom_assignment, teacher):
    essays = {essay.pk: essay for essay in create_encoded_essays(custom_assignment, 45)}
    queue_items = get_queue_items(api_client, teacher, custom_assignment)
    assert [queue_item["mark_first"] for queue_item in queue_items] == [True] * 30 + [False] * 15
    prioritized_essays = [essays[queue_item["id"]] for queue_item in queue_items[:20]]
    assert {int(get_quality(essay) * 5) for essay in prioritized_essays} == {0, 1, 2, 3, 4}

    label_essays(prioritized_essays[:19], teacher)
    assert get_fit_status(custom_assignment, teacher).headline.startswith(
        "Mark 1 more essay to get suggested scores"
    )
    assert not any(get_predicted_scores(essay) for essay in essays.values())
    label_essays(prioritized_essays[19:], teacher)
    unlabeled_essays = [essay for essay in essays.values() if essay not in prioritized_essays]
    assert all(
        abs(get_predicted_scores(submission)["ideas"] - compute_true_scores(submission)["ideas"])
        <= 1
        for submission in unlabeled_essays
    )
    assert all(submission.result.traits["voice"]["comment"] for submission in unlabeled_essays)
    assert ScoringJob.objects.count() == 45, "No essay is read twice."

    status_data = (
        api_client(teacher).get(f"/api/v1/assignments/{custom_assignment.pk}/model/").json()
    )
    assert (status_data["stage"], status_data["agreement"]["kinds"]) == ("proposing", {"blind": 20})
    assert status_data["headline"] == "The suggested scores agree with you very well"
    assert (
        "This rests on 20 reviews: 20 marked with suggested scores hidden."
        in status_data["explanation"]
    )
    assert {submission.result.model_version for submission in unlabeled_essays} == {
        status_data["version"]
    }
    assert len(status_data["mark_first"]) == 10


@pytest.mark.parametrize(("class_size", "expected_count"), [(12, 0), (25, 20)])
def test_priorities_small_class_never_include_all_essays(
    custom_assignment, teacher, class_size, expected_count
):
    create_encoded_essays(custom_assignment, class_size)
    assert len(get_fit_status(custom_assignment, teacher).priority_ids) == expected_count


def test_priorities_with_advisories_include_only_short_essays(custom_assignment, teacher):
    essays = sorted(submit_essays(custom_assignment, 45), key=get_quality)
    encode_queued_essays()
    short_ids, off_topic_ids = (
        {essay.pk for essay in essay_group} for essay_group in (essays[:6], essays[20:26])
    )
    for ids, code in ((short_ids, "too_short"), (off_topic_ids, "off_topic")):
        advisories = [{"code": code, "message": "Look."}]
        Result.objects.filter(submission__in=ids).update(advisories=advisories, flagged=True)
    run_workers_until_idle()
    priority_ids = set(get_fit_status(custom_assignment, teacher).priority_ids)
    assert len(priority_ids & short_ids) >= 3 and not priority_ids & off_topic_ids


def test_refit_new_labels_updates_only_unreviewed_results(
    custom_assignment, teacher, fitted_essays
):
    partially_reviewed_essay, overridden_essay, unreviewed_essay = refresh_essays(
        fitted_essays[20:23]
    )
    first_version = unreviewed_essay.result.model_version
    save_review(partially_reviewed_essay, teacher, comment="So far.")
    release_review(overridden_essay, teacher, scores={"ideas": 1, "voice": 40})
    reviewed_ids = [
        (submission.result_id, submission.review_id)
        for submission in refresh_essays(fitted_essays[:22])
    ]
    run_workers_until_idle()
    assert [
        (submission.result_id, submission.review_id)
        for submission in refresh_essays(fitted_essays[:22])
    ] == reviewed_ids
    assert refresh_essays([unreviewed_essay])[0].result.model_version != first_version
    fit_status = get_fit_status(custom_assignment, teacher)
    assert fit_status.agreement.kinds == {"blind": 20, "edited": 1}
    assert "scores hidden are the fair test. On those alone" in fit_status.explanation[-1]
    assert FittedModel.objects.count() == 1


def test_release_after_refit_uses_viewed_scores(web_client, teacher, fitted_essays):
    essay = fitted_essays[-1]
    viewed_scores = get_predicted_scores(essay)
    page = web_client(teacher).get(get_submission_url(essay)).text
    label_essays(
        fitted_essays[:20],
        teacher,
        lambda submission: {"voice": round(get_quality(submission) * 10)},
    )
    assert get_predicted_scores(essay) != viewed_scores
    assert (
        web_client(teacher)
        .post(get_submission_url(essay), extract_form_data(page, release=""))
        .status_code
        == 302
    )
    review = refresh_essays([essay])[0].release.review
    assert (review.scores, review.kind) == (viewed_scores, "accepted")


def test_review_opened_before_prediction_is_blind(web_client, custom_assignment, teacher):
    *training_essays, essay = create_encoded_essays(custom_assignment, 21)
    page = web_client(teacher).get(get_submission_url(essay)).text
    label_essays(training_essays, teacher)
    assert get_predicted_scores(essay)
    form_data = extract_form_data(page, release="", **{"trait-0": "2", "trait-1": "7"})
    assert web_client(teacher).post(get_submission_url(essay), form_data).status_code == 302
    assert refresh_essays([essay])[0].review.kind == "blind"


def test_scoring_with_existing_fit_predicts_without_refit(
    custom_assignment, teacher, fitted_essays
):
    (late_essay,) = submit_essays(custom_assignment, 1)
    encode_queued_essays()
    assert get_predicted_scores(late_essay).keys() == {"ideas", "voice"}
    assert late_essay.result.model_version == get_fit_status(custom_assignment, teacher).version


def test_fit_random_labels_shows_reason_and_no_predictions(web_client, custom_assignment, teacher):
    essays, rng = create_encoded_essays(custom_assignment, 26), random.Random(1)
    label_essays(essays[:24], teacher, lambda _: {"ideas": rng.randint(1, 5), "voice": 20})
    assert not get_predicted_scores(essays[-1])
    page = web_client(teacher).get(get_assignment_url(custom_assignment)).text
    assert "No suggested scores yet" in page
    assert "for Ideas. It did no better than giving every essay the average score." in page
    assert "for Voice. Every essay was given 20, so it has nothing to go on." in page


def test_fit_constant_trait_predicts_only_other_traits(
    api_client, web_client, custom_assignment, teacher
):
    *labeled_essays, essay, unreviewed_essay = create_encoded_essays(custom_assignment, 22)
    label_essays(
        labeled_essays, teacher, lambda submission: compute_true_scores(submission) | {"voice": 20}
    )
    assert get_predicted_scores(essay).keys() == {"ideas"}
    assert (
        api_client(teacher).post(f"/api/v1/submissions/{unreviewed_essay.pk}/release/").status_code
        == 409
    )
    release_review(essay, teacher, scores={"voice": 20})
    statistics = (
        api_client(teacher).get(f"/api/v1/assignments/{custom_assignment.pk}/dashboard/").json()
    )
    assert [trait["same"] for trait in statistics["agreement"]["traits"]] == [1, 0]
    for name in ("dashboard:assignment", "dashboard:csv", "fits:model", "reviews:bulk"):
        assert (
            web_client(teacher).get(get_assignment_url(custom_assignment, name)).status_code == 200
        )


def test_fit_enabled_on_bundled_rubric_carries_over(api_client, web_client, assignment, teacher):
    *labeled_essays, essay = create_encoded_essays(assignment, 21)
    label_essays(labeled_essays, teacher)
    assert set(get_predicted_scores(essay).values()) == {3}
    assert "Follow my marking" in web_client(teacher).get(get_assignment_url(assignment)).text
    web_client(teacher).post(get_assignment_url(assignment, "fits:choose"), {"learn": ""})
    run_workers_until_idle()
    assert (
        abs(get_predicted_scores(essay)["grammar"] - compute_true_scores(essay)["grammar"]) <= 0.5
    )
    assert essay.result.model == "ellipse-fitted"

    (low_quality_essay,) = submit_essays(create_assignment(assignment.course), 1)
    encode_queued_essays()
    assert get_predicted_scores(low_quality_essay)["grammar"] <= 2

    url = f"/api/v1/assignments/{assignment.pk}/model/"
    assert api_client(teacher).patch(url, {"learn": False}, format="json").json()["stage"] == "off"
    run_workers_until_idle()
    assert set(get_predicted_scores(essay).values()) == {3}


def test_fit_labels_match_bundled_model_keeps_bundled_scores(api_client, assignment, teacher):
    *labeled_essays, essay = create_encoded_essays(assignment, 21)
    api_client(teacher).patch(f"/api/v1/assignments/{assignment.pk}/model/", {"learn": True})
    label_essays(labeled_essays, teacher, get_predicted_scores)
    assert refresh_essays([essay])[0].result.model == "ellipse"
    assert get_fit_status(assignment, teacher).headline == "The rubric’s scoring model stays"


def test_fit_api_practice_assignment_rejects_changes(api_client, assignment, teacher):
    update_assignment(assignment, feedback="instant")
    url = f"/api/v1/assignments/{assignment.pk}/model/"
    for form_data in ({"learn": True}, {"blind_percent": 10}):
        assert api_client(teacher).patch(url, form_data, format="json").json()["code"] == "practice"
    for form_data in ({"blind": 10}, {"blind_percent": 101}, [1]):
        assert api_client(teacher).patch(url, form_data, format="json").status_code == 400


def test_scoring_corrupt_fit_continues_and_refits(custom_assignment, fitted_essays):
    FittedModel.objects.update(data=b"damaged")
    (late_essay,) = submit_essays(custom_assignment, 1)
    assert encode_queued_essays() == 1 and not get_predicted_scores(late_essay)
    run_workers_until_idle()
    assert get_predicted_scores(late_essay)


def test_refit_failure_is_reported_and_keeps_predictions(
    custom_assignment, teacher, fitted_essays, monkeypatch
):
    original_scores = get_predicted_scores(fitted_essays[-1])
    monkeypatch.setattr(refit_job, "get_or_train_fit", lambda *_: 1 / 0)
    monkeypatch.setattr(RefitJob, "max_attempts", 1)
    save_review(fitted_essays[20], teacher, scores=compute_true_scores(fitted_essays[20]))
    assert process_next_refit()
    assert get_predicted_scores(fitted_essays[-1]) == original_scores
    assert (
        "The last attempt to update it failed."
        in get_fit_status(custom_assignment, teacher).explanation[-1]
    )


def test_fit_pages_html_in_trait_label_is_escaped(web_client, course, teacher):
    traits = [{"name": "odd", "label": XSS_PAYLOAD, "min": 1, "max": 5}]
    assignment = create_assignment(
        course, rubric=create_rubric(teacher, build_rubric_definition(traits))
    )
    label_essays(create_encoded_essays(assignment, 20), teacher, lambda _: {"odd": 2})
    for name in ("reviews:queue", "fits:model"):
        page = web_client(teacher).get(get_assignment_url(assignment, name)).text
        assert "&lt;script&gt;alert" in page and XSS_PAYLOAD not in page
