import base64
import hashlib
import hmac
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from rest_framework.test import APIClient

from grading.accounts.models import User
from grading.assignments.services import duplicate_assignment
from grading.partners.models import Partner, WebhookDelivery
from grading.partners.services import issue_secrets
from grading.reviews.releases import release_review, withdraw_release
from grading.submissions.models import Submission
from tests.support.fixtures import ADVISORY_MESSAGE, ESSAY, score_queued_submissions
from tests.support.lms.fixtures import drain_outbox
from tests.support.lms.server import Response, run_server


def create_bearer_client(token):
    return APIClient(headers={"Authorization": f"Bearer {token}"})


def create_partner_client(course, **fields):
    partner = Partner.objects.create(name="Portal", **fields)
    partner.courses.add(course)
    return create_bearer_client(issue_secrets(partner)[0])


def post_essay(client, assignment, key="", **fields):
    url = reverse("api:partner-submit", args=[assignment.pk])
    fields = {"student_id": "s-1", **({} if "file" in fields else {"text": ESSAY}), **fields}
    return client.post(url, fields, headers={"Idempotency-Key": key})


@pytest.fixture
def partner_client(course):
    """A partner's API client.

    Its webhook receiver records `requests`, and returns `statuses` first.
    """
    requests, statuses = [], []

    def receive_webhook(request):
        requests.append(request)
        return Response("", statuses.pop(0) if statuses else 204)

    with run_server(receive_webhook) as port:
        client = create_partner_client(
            course, webhook_url=f"http://127.0.0.1:{port}/hook", allow_private=True
        )
        client.requests, client.statuses = requests, statuses
        yield client


def test_partner_submission_creates_external_student(partner_client, assignment):
    first_response = post_essay(partner_client, assignment, "once", student_name="A student")
    assert (first_response.status_code, first_response.json()["student_id"]) == (201, "s-1")
    assert (
        post_essay(partner_client, assignment, "once").json()["id"] == first_response.json()["id"]
    )
    file = SimpleUploadedFile("essay.txt", ESSAY.encode())
    assert post_essay(partner_client, assignment, file=file).json()["attempt"] == 2
    student = User.objects.get()
    assert (student.name, student.has_usable_password()) == ("A student", False)


def test_service_token_is_scoped_to_partner(partner_client, submission, other_course):
    assignment = submission.assignment
    assert (
        post_essay(partner_client, duplicate_assignment(assignment, other_course)).status_code
        == 404
    )
    assignments = partner_client.get("/api/v1/partner/assignments/").json()["results"]
    assert [assignment_data["id"] for assignment_data in assignments] == [
        assignment.pk
    ] and "reference" not in assignments[0]
    other_partner_submission_id = post_essay(
        create_partner_client(assignment.course), assignment
    ).json()["id"]
    assert post_essay(partner_client, assignment).json()["attempt"] == 1
    for pk in (submission.pk, other_partner_submission_id):
        assert partner_client.get(f"/api/v1/partner/submissions/{pk}/").status_code == 404
    assert partner_client.get("/api/v1/assignments/").status_code == 401
    Partner.objects.update(is_active=False)
    assert post_essay(partner_client, assignment).status_code == 401


@pytest.mark.parametrize(
    "fields",
    [{"student_id": ""}, {"student_id": "a\x00"}, {"student_id": "a" * 256}, {"text": " "}],
)
def test_rejected_submission_creates_no_user(partner_client, assignment, fields):
    assert post_essay(partner_client, assignment, **fields).status_code == 400
    assert not User.objects.exists()


def test_partner_submission_enforces_student_limits(partner_client, assignment):
    type(assignment).objects.update(max_attempts=1)
    post_essay(partner_client, assignment)
    assert post_essay(partner_client, assignment).json()["code"] == "no_attempts"
    assignment.course.memberships.update(is_active=False)
    assert post_essay(partner_client, assignment).status_code == 403


def test_webhooks_are_signed_and_omit_unreleased_grades(partner_client, submission, teacher):
    partner_submission = Submission.objects.get(
        pk=post_essay(partner_client, submission.assignment).json()["id"]
    )
    score_queued_submissions()
    drain_outbox()
    (scoring_payload,) = (request.json for request in partner_client.requests)
    assert (scoring_payload["event"], scoring_payload["student_id"]) == ("scored", "s-1")
    assert (scoring_payload["grade"], scoring_payload["submission"]["result"]) == (None, None)
    assert (
        partner_client.get(f"/api/v1/partner/submissions/{partner_submission.pk}/").json()["result"]
        is None
    )

    release_review(partner_submission, teacher, comment="Well argued.")
    drain_outbox()
    (release_payload,) = (
        request.json for request in partner_client.requests if request.json["event"] == "released"
    )
    assert release_payload["grade"]["points"] == 75
    assert release_payload["submission"]["result"]["comment"] == "Well argued."
    withdraw_release(partner_submission, teacher)
    drain_outbox()
    withdrawal_payload = partner_client.requests[-1].json
    assert (
        withdrawal_payload["event"],
        withdrawal_payload["state"],
        withdrawal_payload["grade"],
    ) == ("grade_changed", "submitted", None)

    signing_key = base64.b64decode(Partner.objects.get().webhook_secret[6:])
    for request in partner_client.requests:
        signed_prefix = "{Webhook-Id}.{Webhook-Timestamp}.".format_map(request.headers).encode()
        expected_signature = hmac.new(
            signing_key, signed_prefix + request.body, hashlib.sha256
        ).digest()
        assert (
            request.headers["Webhook-Signature"]
            == f"v1,{base64.b64encode(expected_signature).decode()}"
        )
        assert ADVISORY_MESSAGE.encode() not in request.body


def test_webhook_retry_and_resend_keep_id(partner_client, assignment, admin_client):
    partner_client.statuses += [503, 404, 410]
    post_essay(partner_client, assignment)
    score_queued_submissions()
    drain_outbox()
    failed_delivery = WebhookDelivery.objects.get(state="failed")
    form_data = {"action": "resend_webhooks", "_selected_action": failed_delivery.pk}
    admin_client.post(reverse("admin:partners_webhookdelivery_changelist"), form_data)
    drain_outbox()
    assert [request.headers["Webhook-Id"] for request in partner_client.requests] == [
        str(failed_delivery.key)
    ] * 4
    assert WebhookDelivery.objects.latest("pk").state == "done"


def test_admin_service_token_is_shown_once_and_replaceable(admin_client, assignment):
    def extract_token(page):
        return re.search(r"Service token for Portal: (\S+)", page.text)[1]

    fields = {"name": "Portal", "is_active": "on", "courses": assignment.course_id}
    old_token = extract_token(
        admin_client.post(reverse("admin:partners_partner_add"), fields, follow=True)
    )
    assert post_essay(create_bearer_client(old_token), assignment).status_code == 201
    assert old_token not in str(Partner.objects.values().get())
    form_data = {"action": "replace_secrets", "_selected_action": Partner.objects.get().pk}
    page = admin_client.post(reverse("admin:partners_partner_changelist"), form_data, follow=True)
    assert post_essay(create_bearer_client(old_token), assignment).status_code == 401
    assert post_essay(create_bearer_client(extract_token(page)), assignment).status_code == 201


def test_practice_feedback_is_readable_and_sends_webhook(partner_client, assignment):
    assignment.feedback = "instant"
    assignment.save()
    pk = post_essay(partner_client, assignment).json()["id"]
    score_queued_submissions(flagged=False)
    result = partner_client.get(reverse("api:partner-submission", args=[pk])).json()["result"]
    assert (result["overall"], result["automatic"]) == (3, True)
    drain_outbox()
    assert len(partner_client.requests) == 1


def test_partner_submission_ignores_internal_student_id(course, assignment, student):
    response = post_essay(create_partner_client(course), assignment, student=student.pk)
    assert (response.status_code, response.json()["student_id"]) == (201, "s-1")
    assert not student.submissions.exists()
