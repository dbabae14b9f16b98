import subprocess
import sys
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from grading.jobs.services import get_job_classes
from grading.submissions.models import ScoringJob
from grading.submissions.services import submit_essay
from tests.support.fixtures import ESSAY

TOKEN = "a-token-for-the-monitor"


def scrape_metrics(client):
    response = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    families = text_string_to_metric_families(response.text)
    samples = [sample for family in families for sample in family.samples]
    return {
        (sample.name.removeprefix("traitmark_"), sample.labels["queue"]): sample.value
        for sample in samples
    }


def test_probes_skip_host_validation_and_https_redirect(db, client, settings):
    settings.SECURE_SSL_REDIRECT = True
    for path in ("/healthz", "/readyz"):
        assert client.get(path, headers={"Host": "web:8000"}).json() == {"status": "ok"}
    for is_secure in (True, False):
        assert client.get("/", secure=is_secure, headers={"Host": "web:8000"}).status_code == 400


def test_readyz_pending_migration_returns_503(db, client):
    MigrationRecorder(connection).record_unapplied("sessions", "0001_initial")
    response = client.get("/readyz")
    assert (response.status_code, response.json()) == (503, {"status": "needs_migration"})


def raise_operational_error(*args):
    raise OperationalError


def test_error_page_without_database_includes_submitted_text(
    web_client, api_client, assignment, student
):
    page_client, token_client = web_client(student), api_client(student)
    page_client.raise_request_exception = token_client.raise_request_exception = False
    with connection.execute_wrapper(raise_operational_error):
        page_response = page_client.post(assignment.get_absolute_url(), {"text": "Some <words>"})
        api_response = token_client.get("/api/v1/courses/")
    assert (
        page_response.status_code == 500 and "Some &lt;words&gt;</textarea>" in page_response.text
    )
    assert (api_response.status_code, api_response.json()["code"]) == (500, "server_error")


def test_probes_without_database_report_alive_but_not_ready(db, client):
    with connection.execute_wrapper(raise_operational_error):
        assert client.get("/healthz").status_code == 200
        response = client.get("/readyz")
    assert (response.status_code, response.json()) == (503, {"status": "no_database"})


@pytest.mark.parametrize("header", ["", "Bearer ", "Bearer wrong", "Bearer é", f"Basic {TOKEN}"])
def test_metrics_invalid_token_is_rejected(client, settings, header):
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    assert client.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_metrics_report_job_counts_and_oldest_age_per_queue(client, settings, assignment, student):
    settings.METRICS_TOKEN = TOKEN
    idle_metrics = scrape_metrics(client)
    assert {queue for _, queue in idle_metrics} == {
        job_class.queue for job_class in get_job_classes()
    }
    assert set(idle_metrics.values()) == {0}

    now = timezone.now()
    for state, age in [("queued", 1), ("queued", 2), ("running", 3), ("failed", 8), ("done", 9)]:
        job = submit_essay(assignment, student, ESSAY).job
        timestamp = now - timedelta(hours=age)
        ScoringJob.objects.filter(pk=job.pk).update(
            state=state, created_at=timestamp, lease_until=timestamp
        )
    assert {
        name: value for (name, queue), value in scrape_metrics(client).items() if queue == "scoring"
    } == {
        "queue_depth": 2,
        "jobs_running": 1,
        "jobs_failed": 1,
        "leases_expired": 1,
        "oldest_waiting_seconds": pytest.approx(3 * 3600, abs=1800),
    }


def test_deploy_check_passes_only_with_https(embedded):
    command = [sys.executable, "-m", "grading.cli", "check", "--deploy", "--fail-level=WARNING"]
    for url, status in [("https://essays.example.edu", 0), ("http://essays.example.edu", 1)]:
        environment = {**embedded.environment, "TRAITMARK_URL": url}
        assert subprocess.run(command, env=environment, check=False).returncode == status
