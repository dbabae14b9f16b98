"""Prometheus metrics, read from the database so that all web servers report the same values."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Max, Q
from django.db.models.functions import Now
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from grading.jobs.models import Job
from grading.jobs.services import get_job_classes

_IS_QUEUED, _IS_RUNNING = Q(state=Job.State.QUEUED), Q(state=Job.State.RUNNING)
_COUNT_METRICS = {
    "queue_depth": ("Jobs that wait for a worker or for their next try.", _IS_QUEUED),
    "jobs_running": ("Jobs that a worker has claimed.", _IS_RUNNING),
    "jobs_failed": ("Jobs that were given up, of all that are stored.", Q(state=Job.State.FAILED)),
    "leases_expired": (
        "Jobs whose worker has gone, and that no sweep has taken back.",
        _IS_RUNNING & Q(lease_until__lt=Now()),
    ),
}
_OLDEST_AGE_METRIC = "oldest_waiting_seconds"


class QueueMetricsCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        queues = measure_queues()
        descriptions = {name: description for name, (description, _) in _COUNT_METRICS.items()}
        for name, description in (
            descriptions | {_OLDEST_AGE_METRIC: "The oldest unfinished job's age."}
        ).items():
            gauge = GaugeMetricFamily(f"traitmark_{name}", description, labels=["queue"])
            for queue, values in queues.items():
                gauge.add_metric([queue], values[name])
            yield gauge


def measure_queues() -> dict[str, dict[str, float]]:
    """Return the metrics of each queue, aggregated over its job classes, in queue name order."""
    metrics_by_queue = defaultdict(list)
    for job_class in get_job_classes():
        metrics_by_queue[job_class.queue].append(_measure_job_class(job_class))
    return {
        queue: {
            name: (max if name == _OLDEST_AGE_METRIC else sum)(
                metrics[name] for metrics in metrics_by_queue[queue]
            )
            for name in metrics_by_queue[queue][0]
        }
        for queue in sorted(metrics_by_queue)
    }


def _measure_job_class(job_class: type[Job]) -> dict[str, float]:
    # Listing the states lets the query use their index and skip completed jobs.
    jobs = job_class._default_manager.filter(state__in=set(Job.State) - {Job.State.DONE})
    metrics = jobs.aggregate(
        age=Max(Now() - F("created_at"), filter=_IS_QUEUED | _IS_RUNNING, default=timedelta()),
        **{name: Count("pk", filter=condition) for name, (_, condition) in _COUNT_METRICS.items()},
    )
    return {_OLDEST_AGE_METRIC: metrics.pop("age").total_seconds(), **metrics}
