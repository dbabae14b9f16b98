"""Idempotent form submissions: a duplicate POST gets the first request's stored response.

Django masks the CSRF token on each render, so an identical token with identical fields means a
double click or a reload, and no form needs an idempotency key. The stored response may contain a
one-time link. It is encrypted with a key that is derived from the request and never stored.
"""

import base64
import hashlib
import json
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin

from grading.core.models import FormSubmission
from grading.core.strings import hash_text
from grading.core.views import build_error_response

MAX_AGE = timedelta(days=1)
CLAIM_TIMEOUT = timedelta(minutes=10)
"""After this, a claim without a response is assumed to belong to a crashed process."""
WAIT_SECONDS = 60
POLL_SECONDS = 0.05
SESSION_CHANGE_SECONDS = 30
"""How long a duplicate may carry the session cookie that the first request replaced."""


def exempt_from_idempotency[V: Callable[..., Any]](view: V) -> V:
    """Exempt `view` from `IdempotencyMiddleware`: for frequent calls with revision checks."""
    vars(view)["is_repeatable"] = True
    return view


def delete_expired_form_submissions() -> None:
    FormSubmission.objects.filter(created_at__lt=timezone.now() - MAX_AGE).delete()


class _Claim:
    """A request's claim on its `FormSubmission` row."""

    def __init__(self, request: HttpRequest) -> None:
        files = [
            (name, file.name, _hash_file(file))
            for name, uploads in request.FILES.lists()
            for file in uploads
        ]
        content = json.dumps([request.get_full_path(), list(request.POST.lists()), files])
        key = salted_hmac("form submission", content, algorithm="sha256").digest()
        self.cipher = Fernet(base64.urlsafe_b64encode(key))
        self.digest = hashlib.sha256(key).hexdigest()
        self.queryset = FormSubmission.objects.filter(pk=self.digest)
        self.session_digest = hash_text(request.COOKIES.get(settings.SESSION_COOKIE_NAME, ""))

    def acquire_lock(self) -> bool:
        try:
            with transaction.atomic():
                FormSubmission.objects.create(digest=self.digest)
        except IntegrityError:
            abandoned_claims = self.queryset.filter(
                response=None, created_at__lt=timezone.now() - CLAIM_TIMEOUT
            )
            return bool(abandoned_claims.update(created_at=timezone.now()))
        return True

    def store_response(self, request: HttpRequest, response: HttpResponse) -> None:
        response_record = {
            "user": request.user.pk,
            "session": self.session_digest,
            "time": time.time(),
            "status": response.status_code,
            "headers": dict(response.headers),
            "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
            "content": base64.b64encode(response.content).decode(),
        }
        self.queryset.update(
            response=self.cipher.encrypt(zlib.compress(json.dumps(response_record).encode()))
        )

    def load_record(self) -> dict[str, Any] | None:
        ciphertext = self.queryset.values_list("response", flat=True).first()
        return (
            json.loads(zlib.decompress(self.cipher.decrypt(bytes(ciphertext))))
            if ciphertext
            else None
        )

    def replay_response(
        self, request: HttpRequest, response_record: dict[str, Any]
    ) -> HttpResponse | None:
        """Return the stored response, or None if `request` is not from the original sender."""
        follows_session_change = (
            response_record["cookies"]
            and response_record["session"] == self.session_digest
            and time.time() - response_record["time"] < SESSION_CHANGE_SECONDS
        )
        if response_record["user"] != request.user.pk and not follows_session_change:
            return None
        content = base64.b64decode(response_record["content"])
        response = HttpResponse(
            content, status=response_record["status"], headers=response_record["headers"]
        )
        for cookie in response_record["cookies"] if follows_session_change else ():
            response.cookies.load(cookie)
        return response


def _hash_file(file: Any) -> str:
    checksum = hashlib.file_digest(file.file, "sha256").hexdigest()
    file.seek(0)
    return checksum


class IdempotencyMiddleware(MiddlewareMixin):
    """Must precede the session middleware, so that it stores and replays the session cookie."""

    def process_view(self, request: Any, view: Any, *args: Any) -> HttpResponse | None:
        if not _is_form_submission(request, view):
            return None
        claim, deadline = _Claim(request), time.monotonic() + WAIT_SECONDS
        while not claim.acquire_lock():
            if response_record := claim.load_record():
                request.replayed_response = claim.replay_response(request, response_record)
                return None if request.replayed_response is None else HttpResponse()
            if time.monotonic() > deadline:
                message = "This was sent twice, and the first is still running. Check in a moment."
                return build_error_response(request, 409, "in_progress", message)
            time.sleep(POLL_SECONDS)
        request.form_claim = claim
        return None

    def process_response(self, request: Any, response: HttpResponse) -> HttpResponse:
        if (replayed_response := getattr(request, "replayed_response", None)) is not None:
            return replayed_response
        if claim := getattr(request, "form_claim", None):
            if response.status_code < 400 and not response.streaming:
                claim.store_response(request, response)
            else:
                claim.queryset.delete()  # Allow a retry.
        return response


def _is_form_submission(request: Any, view: Any) -> bool:
    if (
        request.method != "POST"
        or hasattr(view, "is_repeatable")
        or "HX-Request" in request.headers
    ):
        return False
    # The API and LTI launches are CSRF-exempt. So are large admin uploads, until the user is
    # authenticated as an admin.
    is_admin_page = request.path_info.startswith("/admin/") and request.user.is_staff
    if getattr(view, "csrf_exempt", False) and not is_admin_page:
        return False
    return bool(request.POST.get("csrfmiddlewaretoken"))
