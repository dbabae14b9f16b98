"""Runs the service with a seeded course, and samples its scoring worker's memory."""

import itertools
import json
import random
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import psutil
from django.db import connection

from benchmarks import corpora
from benchmarks.installation import BenchmarkEnvironment, print_progress
from benchmarks.seed_course import SeededCourse
from benchmarks.service import client
from grading.accounts.models import User
from grading.assignments.models import Assignment, Rubric
from grading.submissions.models import ScoringJob
from scorer import Essay
from tests.support.servers import wait_until

TIMEOUT_SECONDS = 3600
SAMPLE_SECONDS = 2


class ServiceHarness:
    def __init__(self, environment: BenchmarkEnvironment, scale: float) -> None:
        self.environment, self.installation, self.scale = (
            environment,
            environment.installation,
            scale,
        )
        self.essays = corpora.load_ellipse("train", "extra").essays
        self.rng = random.Random(1)
        self.course = SeededCourse(self.scale_count(5000))
        self._student_cycle = itertools.cycle(self.course.students)
        self.rubrics = list(Rubric.objects.filter(owner=None).values_list("name", flat=True))
        self.memory_samples: list[tuple[int, int]] = []
        """The worker's `(scored_count, rss_bytes)` samples."""
        self._stop_event = threading.Event()

    def __enter__(self) -> Self:
        self.service = psutil.Process(self.installation.start_services().pid)
        for rubric in self.rubrics:
            self.submit_essays(self.course.create_assignment(rubric), self.sample_essays(2))
        self.wait_until_scored()
        (self.worker,) = (
            process for process in self.service.children() if process.cmdline()[-1:] == ["scoring"]
        )
        self._sampler_thread = threading.Thread(target=self._sample_memory)
        self._sampler_thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop_event.set()
        self._sampler_thread.join()

    def _sample_memory(self) -> None:
        for sample_number in itertools.count(1):
            if self._stop_event.wait(SAMPLE_SECONDS):
                break
            self.record_memory()
            if sample_number % 15 == 0:
                scored_count, rss_bytes = self.memory_samples[-1]
                print_progress(
                    f"  {scored_count:,} essays scored, and the worker holds "
                    f"{rss_bytes / 1e6:.0f} MB"
                )
        connection.close()

    def record_memory(self) -> None:
        self.memory_samples.append((self.count_finished_jobs(), self.worker.memory_info().rss))

    def count_finished_jobs(self) -> int:
        return ScoringJob.objects.filter(state="done").count()

    def scale_count(self, count: int) -> int:
        return max(3, round(count * self.scale))

    def sample_essays(self, count: int) -> list[Essay]:
        """Sample ELLIPSE essays, without replacement unless there are too few."""
        return self.rng.sample(self.essays * -(-count // len(self.essays)), count)

    def build_submit_request(
        self, assignment: Assignment, essay: Essay, student: User | None = None
    ) -> bytes:
        """Build the API request that submits `essay`, by default as the next student."""
        headers = self.course.build_api_headers(student or next(self._student_cycle))
        headers["Idempotency-Key"] = self.rng.randbytes(16).hex()
        path = f"/api/v1/assignments/{assignment.pk}/submissions/"
        return client.build_request(path, headers, json.dumps({"text": essay.text}))

    def submit_essays(self, assignment: Assignment, essays: Sequence[Essay]) -> list[int]:
        return self.send_requests(
            [self.build_submit_request(assignment, essay) for essay in essays]
        )

    def send_requests(self, requests: Sequence[bytes]) -> list[int]:
        responses = client.send_requests(self.installation.port, requests)
        assert {response.status for response in responses} == {201}, "An essay was refused."
        return [json.loads(response.body)["id"] for response in responses]

    def wait_until_scored(self, interval: float = 0.5, **filters: object) -> None:
        pending_jobs = ScoringJob.objects.filter(state__in=["queued", "running"], **filters)
        wait_until(lambda: not pending_jobs.exists(), "scoring", TIMEOUT_SECONDS, interval)

    def wait_until_idle(self) -> None:
        """Wait until all jobs are scored and the worker has consumed their messages."""
        self.wait_until_scored()
        wait_until(
            lambda: not self.environment.redis.client.llen("scoring"), "messages", interval=0.2
        )
        time.sleep(0.2)

    def measure_cpu_seconds(self) -> dict[str, float]:
        """Return the CPU seconds used so far, by component."""
        pid_file = Path(self.environment.postgres.directory, "data/postmaster.pid")
        postgres = psutil.Process(int(pid_file.read_text().split()[0]))
        worker = _sum_cpu_seconds(self.worker)
        return {
            "the worker": worker,
            "the web server and the rest": _sum_cpu_seconds(self.service) - worker,
            "PostgreSQL": _sum_cpu_seconds(postgres),
            "Redis": _sum_cpu_seconds(psutil.Process(self.environment.redis.process.pid)),
        }


def _sum_cpu_seconds(root_process: psutil.Process) -> float:
    """Return the CPU seconds of `root_process` and its running and exited children."""
    processes = [root_process, *root_process.children(recursive=True)]
    times = (process.as_dict(["cpu_times"])["cpu_times"] for process in processes)
    try:
        return sum(sum(cpu_times[:4]) for cpu_times in times if cpu_times)
    except psutil.NoSuchProcess:  # It has ended, and its parent now has its time.
        return _sum_cpu_seconds(root_process)
