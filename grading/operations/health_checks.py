"""Health, readiness and metrics endpoints.

Load balancers and monitors use any host name over plain HTTP, so these run before host validation
and the HTTPS redirect.
"""

import errno
import logging
import tempfile
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.files.storage import FileSystemStorage, storages
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.deprecation import MiddlewareMixin
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from grading.operations.disk import get_disk_space
from grading.operations.heartbeat import record_status
from grading.operations.metrics import QueueMetricsCollector

logger = logging.getLogger(__name__)


def health_view(request: HttpRequest) -> HttpResponse:
    return _build_status_response("ok", 200)


def readiness_view(request: HttpRequest) -> HttpResponse:
    """Check the database and the disk. Submissions are accepted without Redis and workers."""
    if _get_known_migrations() - MigrationRecorder(connection).applied_migrations().keys():
        return _build_status_response("needs_migration", 503)
    try:
        record_status("web")
        _check_local_disk()
    except (DatabaseError, OSError) as error:
        logger.warning("Readiness check failed to write: %s", error)
        return _build_status_response("cannot_store", 503)
    return _build_status_response("ok", 200)


def _check_local_disk() -> None:
    """Raise `OSError` if the local disk with the database or the uploads is full or read-only."""
    has_local_files = isinstance(storages["default"], FileSystemStorage)
    if (has_local_files or connection.vendor == "sqlite") and get_disk_space().is_full:
        raise OSError(errno.ENOSPC, "The data directory's disk is full")
    if has_local_files:
        Path(settings.MEDIA_ROOT).mkdir(exist_ok=True)
        tempfile.TemporaryFile(dir=settings.MEDIA_ROOT).close()


def metrics_view(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _build_status_response("metrics_off", 404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings.METRICS_TOKEN):
        return JsonResponse(
            {"status": "needs_token"}, status=401, headers={"WWW-Authenticate": "Bearer"}
        )
    return HttpResponse(
        generate_latest(QueueMetricsCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4
    )


_PROBES = {"/healthz": health_view, "/readyz": readiness_view, "/metrics": metrics_view}


class HealthCheckMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if not (probe := _PROBES.get(request.path_info)):
            return None
        try:
            return probe(request)
        except DatabaseError as error:
            logger.warning("Database unavailable: %s", error)
            return _build_status_response("no_database", 503)


@cache
def _get_known_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def _build_status_response(status: str, status_code: int) -> HttpResponse:
    return JsonResponse({"status": status}, status=status_code)
