"""Sends webhooks about a partner's students, signed according to Standard Webhooks."""

import base64
import hmac
import json
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from grading.jobs.outbox.exceptions import PermanentDeliveryError, RetryableDeliveryError
from grading.jobs.outbox.services import retry_jobs_now
from grading.jobs.services import enqueue_jobs
from grading.partners import selectors
from grading.partners.models import ExternalStudent, WebhookDelivery
from grading.partners.serializers import PartnerSubmissionSerializer
from grading.reviews.gradebook import get_gradebook_entry


def enqueue_webhooks(event: str, event_targets: Sequence[tuple[int, int, int | None]]) -> None:
    """Enqueue `event` for each `(assignment_id, user_id, submission_id)` in `event_targets`.

    `submission_id` may be None.
    """
    external_students = ExternalStudent.objects.exclude(partner__webhook_url="").filter(
        user__in={user_id for _, user_id, _ in event_targets},
        partner__courses__assignments__in={assignment_id for assignment_id, _, _ in event_targets},
    )
    id_triples = external_students.values_list("partner__courses__assignments", "user", "pk")
    external_ids = {(assignment_id, user_id): pk for assignment_id, user_id, pk in id_triples}
    enqueue_jobs(
        [
            WebhookDelivery(
                event=event,
                student_id=student_id,
                assignment_id=assignment_id,
                submission_id=submission_id,
            )
            for assignment_id, user_id, submission_id in event_targets
            if (student_id := external_ids.get((assignment_id, user_id)))
        ]
    )


def resend_webhooks(webhooks: QuerySet[WebhookDelivery]) -> None:
    """Requeue the finished `webhooks` under the same ids, and make the queued ones due now."""
    retry_jobs_now(webhooks)
    finished_webhooks = webhooks.exclude(finished_at=None).values(
        "key", "event", "student_id", "assignment_id", "submission_id"
    )
    enqueue_jobs([WebhookDelivery(**fields) for fields in finished_webhooks])


def send_webhook(webhook: WebhookDelivery) -> None:
    partner = webhook.student.partner
    is_in_scope = (
        selectors.get_partner_assignments(partner).filter(pk=webhook.assignment_id).exists()
    )
    if not (partner.webhook_url and is_in_scope):
        raise PermanentDeliveryError("The partner no longer has this course, or a webhook URL.")
    body, timestamp = (
        json.dumps(_build_payload(webhook)).encode(),
        str(int(timezone.now().timestamp())),
    )
    signing_key = base64.b64decode(partner.webhook_secret.removeprefix("whsec_"))
    signature = hmac.digest(signing_key, f"{webhook.key}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "Webhook-Id": str(webhook.key),
        "Webhook-Timestamp": timestamp,
        "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    response = partner.send_request("POST", partner.webhook_url, headers=headers, body=body)
    if not response.ok:
        # No teacher monitors webhooks, so every status except 410 Gone is retried.
        error_class = PermanentDeliveryError if response.status == 410 else RetryableDeliveryError
        raise error_class(f"The receiver answered HTTP {response.status}.")


def _build_payload(webhook: WebhookDelivery) -> dict[str, Any]:
    timestamp, student = timezone.now(), webhook.student
    entry = get_gradebook_entry(webhook.assignment, student.user)
    source_submission = webhook.submission or entry.submission
    submission = source_submission and selectors.get_submission(
        student.partner, source_submission.pk
    )
    return {
        "event": webhook.event,
        "as_of": timestamp.isoformat(),
        "assignment": webhook.assignment_id,
        "student_id": student.outside_id,
        "submission": submission and PartnerSubmissionSerializer(submission).data,
        "state": entry.state,
        "grade": entry.grade and entry.grade.to_dict(),
    }
