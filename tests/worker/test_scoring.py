"""The scoring task, run in-process with the bundled model."""

import logging

from django.db.models.functions import Now
from django.urls import reverse

from grading.assignments.models import Rubric
from grading.submissions.models import Result, ScoringJob
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY
from worker.model_cache import get_model
from worker.tasks.scoring import score_next_batch

FAILING_ESSAY = "This particular essay makes the model raise, and it does so every single time."


def score_all_jobs():
    while score_next_batch():
        ScoringJob.objects.update(next_try_at=Now())


def test_scoring_exception_fails_one_job_and_allows_manual_grading(
    assignment, student, teacher, web_client, api_client, monkeypatch, caplog
):
    model = get_model("ellipse")
    original_score = model.score

    def score_or_raise(essays):
        if any(essay.text == FAILING_ESSAY for essay in essays):
            raise ValueError(FAILING_ESSAY)
        return original_score(essays)

    caplog.handler.setFormatter(logging.getHandlerByName("stderr").formatter)
    monkeypatch.setattr(model, "score", score_or_raise)
    first_submission, failing_submission, last_submission = (
        submit_essay(assignment, student, text) for text in (ESSAY, FAILING_ESSAY, ESSAY)
    )
    score_all_jobs()

    jobs = ScoringJob.objects.order_by("pk").values_list("state", "attempts")
    assert list(jobs) == [("done", 1), ("failed", 3), ("done", 1)]
    for result in (first_submission.results.get(), last_submission.results.get()):
        assert result.model_version == model.version and result.vector
    assert "ValueError" in caplog.text and FAILING_ESSAY not in caplog.text
    url = reverse("reviews:review", args=[assignment.course_id, failing_submission.pk])
    assert "stopped with an error (ValueError)" in web_client(teacher).get(url).text
    scores = {f"trait-{index}": "2.5" for index in range(6)}
    web_client(teacher).post(url, {**scores, "revision": "0.0", "release": ""})
    assert (
        api_client(student)
        .get(f"/api/v1/submissions/{failing_submission.pk}/")
        .json()["result"]["overall"]
        == 2.5
    )


def test_unscorable_essay_fails_with_advisory(assignment, student, teacher, api_client):
    submission = submit_essay(assignment, student, "Hello")
    score_all_jobs()
    body = api_client(teacher).get(f"/api/v1/submissions/{submission.pk}/").json()
    assert (body["status"], body["result"]["traits"]) == ("failed", {})
    assert body["result"]["advisories"][0]["message"] in body["failure"]


def test_model_load_failure_postpones_jobs(submission, teacher, api_client, admin_client):
    url = f"/api/v1/submissions/{submission.pk}/"
    Rubric.objects.filter(name="ellipse").update(bundle="no-such-model")
    for _ in range(5):
        assert (score_next_batch(), score_next_batch()) == (1, 0)
        ScoringJob.objects.update(next_try_at=Now())
    assert api_client(teacher).get(url).json()["status"] == "queued"
    assert "t be loaded" in admin_client.get(reverse("operations:status")).text
    Rubric.objects.filter(name="ellipse").update(bundle="ellipse")
    score_all_jobs()
    assert (api_client(teacher).get(url).json()["status"], Result.objects.count()) == ("scored", 1)


def test_get_model_second_call_returns_the_cached_model():
    assert get_model("ellipse") is get_model("ellipse")
