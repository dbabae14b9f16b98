"""Query counts and polling intervals that limit the load at a deadline."""

from datetime import timedelta

from django.utils import timezone

from grading.submissions.models import ScoringJob, Submission
from grading.submissions.services import BACKGROUND_PRIORITY, LIVE_PRIORITY
from tests.support.fixtures import ESSAY, score_queued_submissions


def test_submit_api_uses_few_queries_and_matches_get(
    api_client, assignment, student, django_assert_max_num_queries
):
    client, url = api_client(student), f"/api/v1/assignments/{assignment.pk}/submissions/"

    def post_essay():
        return client.post(url, {"text": ESSAY}, format="json", HTTP_IDEMPOTENCY_KEY="a").json()

    with django_assert_max_num_queries(14):
        body = post_essay()
    assert body == client.get(f"/api/v1/submissions/{body['id']}/").json()
    score_queued_submissions()
    assert post_essay() == client.get(f"/api/v1/submissions/{body['id']}/").json() != body


def test_poll_interval_grows_with_queue_length_and_age(web_client, submission, student):
    client, url = web_client(student), submission.get_absolute_url()

    def enqueue_jobs(priority):
        jobs = (ScoringJob(submission=submission, priority=priority) for _ in range(400))
        ScoringJob.objects.bulk_create(jobs)

    enqueue_jobs(BACKGROUND_PRIORITY)
    assert 'hx-trigger="every 2s"' in client.get(url).text
    assert client.get(url, {"seen": "reading", "every": 2}).status_code == 204
    enqueue_jobs(LIVE_PRIORITY)
    fragment = client.get(url, {"seen": "reading", "every": 2}).text
    assert 'hx-trigger="every 60s"' in fragment and "<html" not in fragment
    Submission.objects.update(created_at=timezone.now() - timedelta(hours=1))
    assert 'hx-trigger="every 300s"' in client.get(url).text
