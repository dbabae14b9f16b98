"""Simulates students who submit essays, and a partner that receives webhooks."""

import json
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.seed_course import SeededCourse, generate_essay
from grading.accounts.models import User
from tests.support.installation import Installation

ESSAYS_PER_SECOND = 4
MAX_BURST_SIZE = 6
MAX_BACKLOG = 20
"""Above this many essays without a webhook, submissions slow down for a slow CPU."""


@dataclass
class SubmissionAttempt:
    student: User
    key: str
    text: str
    submission_id: int | None = None
    """Set when the server acknowledges the request."""


class StudentSimulator:
    """Submits in bursts, and retries each request with its idempotency key until it gets a 201."""

    def __init__(
        self, installation: Installation, course: SeededCourse, receiver: WebhookReceiver, seed: int
    ) -> None:
        self._webhook_ids = receiver.webhook_ids
        self.installation, self.course, self.rng = installation, course, random.Random(seed)
        self.path = f"/api/v1/assignments/{course.create_assignment().pk}/submissions/"
        self.attempts: list[SubmissionAttempt] = []
        self.failed_request_count = 0
        self.submission_lock = threading.RLock()
        """While it is held, no new essay is submitted."""
        self._stop_event = threading.Event()
        self._pool = ThreadPoolExecutor(MAX_BURST_SIZE)

    @property
    def acknowledged_attempts(self) -> list[SubmissionAttempt]:
        return [attempt for attempt in self.attempts if attempt.submission_id]

    def start(self) -> None:
        threading.Thread(target=self._submit_bursts, daemon=True).start()

    def stop(self) -> None:
        self._stop_event.set()
        self._pool.shutdown(wait=False)

    def submit_essay(self, text: str = "") -> SubmissionAttempt:
        with self.submission_lock:
            text = text or generate_essay(self.rng, self.rng.randint(5, 15))
            attempt = SubmissionAttempt(
                self.rng.choice(self.course.students), f"key-{len(self.attempts)}", text
            )
            self.attempts.append(attempt)
            self._pool.submit(self._retry_until_acknowledged, attempt)
        return attempt

    def _submit_bursts(self) -> None:
        seconds = 0.0
        while not self._stop_event.wait(seconds):
            with self.submission_lock, suppress(RuntimeError):  # The pool has been shut down.
                for _ in range(burst_size := self.rng.randint(1, MAX_BURST_SIZE)):
                    self.submit_essay()
                has_backlog = len(self.attempts) - len(self._webhook_ids) > MAX_BACKLOG
                seconds = burst_size / ESSAYS_PER_SECOND * (8 if has_backlog else 1)

    def _retry_until_acknowledged(self, attempt: SubmissionAttempt) -> None:
        headers = self.course.build_api_headers(attempt.student) | {"Idempotency-Key": attempt.key}
        body = json.dumps({"text": attempt.text})
        while not self._stop_event.is_set():
            with suppress(OSError, HTTPException):
                status, response = self.installation.request("POST", self.path, body, headers)
                if status == 201:
                    attempt.submission_id = json.loads(response)["id"]
                    return
            self.failed_request_count += 1
            time.sleep(0.3)


class WebhookReceiver(ThreadingHTTPServer):
    """While `response_lock` is held, webhooks are received but get no response."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.webhook_ids: defaultdict[int, list[str]] = defaultdict(list)
        """The received webhook ids, by submission id."""
        self.pending_webhook_ids: set[str] = set()
        self.response_lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: WebhookReceiver

    def do_POST(self) -> None:
        key = self.headers["Webhook-Id"]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.webhook_ids[body["submission"]["id"]].append(key)
        self.server.pending_webhook_ids.add(key)
        with self.server.response_lock:
            self.server.pending_webhook_ids.discard(key)
        with suppress(OSError):  # Its sender has been killed.
            self.send_response_only(204)
            self.end_headers()
