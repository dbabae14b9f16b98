"""The admin's status page: queues, workers, disk space and unresolved failures."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from grading.accounts.permissions import get_authenticated_admin
from grading.core.forms import add_errors_to_messages
from grading.core.models import ProcessStatus
from grading.core.strings import parse_id
from grading.jobs.models import Job
from grading.jobs.outbox.services import get_suspended_destinations, resume_suspended_destinations
from grading.operations.disk import get_disk_space
from grading.operations.failures import FAILURE_TYPES, summarize_failures
from grading.operations.metrics import measure_queues
from grading.submissions.models import ScoringJob

QUEUE_LABELS = {
    "scoring": "Scoring essays",
    "fitting": "Learning from teachers",
    "training": "Training models",
    "outbox": "Sending to an LMS",
    "sweep": "Recovering lost work",
}


def status_view(request: HttpRequest) -> HttpResponse:
    get_authenticated_admin(request)
    if request.method == "POST":
        if "resume" in request.POST:
            resume_suspended_destinations()
            messages.success(request, "Waiting grades and webhooks are on their way.")
        _retry_failures(request, *request.POST.get("retry", "").partition(":")[::2])
        return redirect("operations:status")
    postponed_jobs = ScoringJob.objects.filter(state=Job.State.QUEUED).exclude(error="")
    context = {
        "queues": list(_describe_queues()),
        "scoring_errors": postponed_jobs.values_list("error", flat=True).distinct()[:5],
        "suspended_destinations": get_suspended_destinations(),
        "disk": get_disk_space(),
        "failures": list(summarize_failures()),
    }
    return render(request, "operations/status.html", context)


def _retry_failures(request: HttpRequest, name: str, pk: str) -> None:
    """Retry the failure `pk` of the type `name`, or all of that type if `pk` is empty."""
    if not (failure_type := FAILURE_TYPES.get(name)):
        return
    failures = failure_type.get_failures()
    if pk:
        failures = failures.filter(pk=parse_id(pk) or 0)
    with add_errors_to_messages(request):
        failure_type.retry_failures(failures)
        messages.success(
            request, "Traitmark is trying again. Reload in a moment to see how it went."
        )


def _describe_queues() -> Iterator[dict[str, Any]]:
    metrics, now = measure_queues(), timezone.now()
    statuses_by_role = {
        status.role: status for status in ProcessStatus.objects.order_by("last_seen_at")
    }
    for role, label in QUEUE_LABELS.items():
        values = metrics.get(role, {})
        age = values.get("oldest_waiting_seconds")
        yield {
            "role": role,
            "label": label,
            "backlog": values["queue_depth"] + values["jobs_running"] if values else None,
            "oldest": now - timedelta(seconds=age) if age else None,
            "worker": statuses_by_role.get(role),
        }
