import signal

import kombu
import pytest
from kombu.exceptions import OperationalError

from grading.jobs import broker, services
from grading.submissions.services import submit_essay
from tests.grading.jobs.test_http_client import write_certificate
from tests.support.fixtures import ESSAY
from tests.support.servers import find_free_port


@pytest.fixture
def submit_and_notify(
    redis, settings, monkeypatch, assignment, student, django_capture_on_commit_callbacks
):
    def submit_and_commit():
        with django_capture_on_commit_callbacks(execute=True):
            return submit_essay(assignment, student, ESSAY)

    settings.REDIS_URL, settings.JOB_SWEEP_SECONDS = redis.url, 3600
    monkeypatch.setattr(broker, "_paused_until", 0.0)
    broker._get_publisher.cache_clear()
    yield submit_and_commit
    broker._get_publisher.cache_clear()


def test_submit_notifies_worker_and_sweep_replaces_lost_message(
    submit_and_notify, redis, monkeypatch
):
    monkeypatch.setattr(broker, "TIMEOUT_SECONDS", 60)  # A busy machine may be slower than that.
    submit_and_notify()
    assert redis.client.llen("scoring") == 1
    redis.client.flushall()
    services.sweep_jobs()
    assert redis.client.llen("scoring") == 1


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP], ids=["down", "hung"])
def test_submit_without_redis_succeeds_and_publishes_once(
    submit_and_notify, redis, caplog, signal_number
):
    redis.process.send_signal(signal_number)
    assert [submit_and_notify().attempt for _ in range(3)] == [1, 2, 3]
    assert caplog.text.count("Failed to notify the scoring worker") == 1


def test_rediss_url_verifies_certificate_and_hostname(redis, settings, tmp_path):
    certificate, port = str(write_certificate(tmp_path)), find_free_port()
    redis.stop()
    redis.command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
    redis.command += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    redis.start()

    def connect_to_broker(host, query=""):
        settings.REDIS_URL = f"rediss://{host}:{port}/0{query}"
        with kombu.Connection(broker.build_celery_config()["broker_url"]) as connection:
            connection.ensure_connection(max_retries=0)

    connect_to_broker("localhost", f"?ssl_ca_certs={certificate}")
    for arguments in [("localhost",), ("127.0.0.1", f"?ssl_ca_certs={certificate}")]:
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            connect_to_broker(*arguments)
