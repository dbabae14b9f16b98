from unittest.mock import Mock

from django.urls import reverse

from grading.jobs import services
from grading.jobs.outbox.models import SUSPENDED_UNTIL
from grading.jobs.outbox.services import deliver_due_jobs
from grading.lti.models import Registration
from grading.operations.heartbeat import record_status
from grading.scoring.services import claim_batch
from tests.support.lms.fixtures import drain_outbox, parametrize_vendors
from tests.support.lms.server import Response

NO_FAILURES_MESSAGE = "There are no open failures."


def test_status_page_shows_backlog_workers_and_failed_essays(submission, admin_client):
    url = reverse("operations:status")
    record_status("scoring")
    queues = {queue["role"]: queue for queue in admin_client.get(url).context["queues"]}
    assert queues["scoring"]["backlog"] == 1 and queues["scoring"]["worker"].is_alive
    assert queues["training"]["worker"] is None

    services.fail_job(*claim_batch("ellipse"), "It broke.", should_retry=False)
    assert "Writing 9 › A later bell › The student" in admin_client.get(url).text
    assert NO_FAILURES_MESSAGE in admin_client.post(url, {"retry": "essays"}, follow=True).text
    assert len(claim_batch("ellipse")) == 1


@parametrize_vendors("canvas")
def test_status_page_lists_failed_grade_until_delivered(lms, admin_client):
    url, submission = reverse("operations:status"), lms.submit_essay()
    drain_outbox()
    lms.release_grade(submission)
    lms.queue_faults("/scores", Response("The column is locked.", 422))
    drain_outbox()
    assert f"{lms.registration} › {lms.assignment.course}" in admin_client.get(url).text
    assert "1 grade post failing" in admin_client.get(reverse("lti:setup")).text
    admin_client.post(url, {"retry": "grades"})
    drain_outbox()
    assert (
        lms.get_gradebook_entry().score == 75 and NO_FAILURES_MESSAGE in admin_client.get(url).text
    )


@parametrize_vendors("moodle")
def test_connection_test_reports_failing_step(lms, admin_client):
    def run_connection_test():
        form = {"test": lms.registration.pk}
        response = admin_client.post(reverse("lti:setup"), form, follow=True)
        return [message.level_tag for message in response.context["messages"]]

    assert run_connection_test() == ["success", "success"]
    lms.queue_faults("/token", Response("", 401))
    assert run_connection_test() == ["success", "error"]


def test_full_disk_fails_readiness(db, client, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: Mock(free=4096, total=10**9))
    response = client.get("/readyz")
    assert (response.status_code, response.json()) == (503, {"status": "cannot_store"})


@parametrize_vendors("moodle")
def test_suspended_destination_receives_nothing_until_resumed(lms, admin_client):
    lms.release_grade(lms.submit_essay())
    Registration.objects.update(quiet_until=SUSPENDED_UNTIL)
    assert not deliver_due_jobs() and "until an admin confirms" in lms.get_sync_summary().detail
    assert "restored from a backup" in admin_client.get(reverse("operations:status")).text
    admin_client.post(reverse("operations:status"), {"resume": ""})
    assert deliver_due_jobs() and lms.get_gradebook_entry().score == 75
