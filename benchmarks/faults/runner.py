"""Runs the processes under test, and blocks one inside a transaction on demand."""

import os
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psycopg
from django.db import connection

from benchmarks.faults.clients import StudentSimulator, WebhookReceiver
from benchmarks.faults.worker import JOURNAL_FILE
from benchmarks.installation import BenchmarkEnvironment
from benchmarks.seed_course import SeededCourse
from grading.partners.models import ExternalStudent, Partner, WebhookDelivery
from grading.submissions.models import ScoringJob
from tests.support.servers import wait_until


@dataclass(frozen=True)
class BlockedProcess:
    """A process that is blocked inside a transaction."""

    name: str
    transaction_id: str


class FaultRunner:
    """Restarts any process that exits. A process's name is its PostgreSQL `application_name`."""

    scoring_worker_names = ("scoring-1", "scoring-2")

    def __init__(self, environment: BenchmarkEnvironment, seed: int, timeout: int) -> None:
        self.installation, self.postgres, self.redis = (
            environment.installation,
            environment.postgres,
            environment.redis,
        )
        self.timeout, self.course, self.receiver = timeout, SeededCourse(40), WebhookReceiver()
        self.students = StudentSimulator(self.installation, self.course, self.receiver, seed)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._restart_lock, self._stop_event = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        partner = Partner.objects.create(
            name="Sample partner", webhook_url=self.receiver.url, allow_private=True
        )
        partner.courses.add(self.course.course)
        ExternalStudent.objects.bulk_create(
            ExternalStudent(partner=partner, outside_id=user.username, user=user)
            for user in self.course.students
        )
        with connection.cursor() as cursor:
            cursor.execute(Path(__file__).with_name("traps.sql").read_text())
        worker = ("python", "-m", "benchmarks.faults.worker")
        commands = {
            "web": ("traitmark", "serve", f"--port={self.installation.port}"),
            "sweep": ("traitmark", "sweep"),
            **dict.fromkeys(self.scoring_worker_names, (*worker, "scoring")),
            **dict.fromkeys(("outbox-1", "outbox-2"), (*worker, "outbox")),
        }
        self._supervisor = threading.Thread(target=self._supervise_processes, args=[commands])
        self._supervisor.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop_event.set()
        self._supervisor.join()
        self.students.stop()

    def _supervise_processes(self, commands: dict[str, Sequence[str]]) -> None:
        while not self._stop_event.wait(0.2):
            with self._restart_lock:
                for name, command in commands.items():
                    if name not in self._processes or self._processes[name].poll() is not None:
                        self._processes[name] = self.installation.spawn_command(
                            *command, PGAPPNAME=name
                        )

    def start_load(self) -> None:
        first_attempt = self.students.submit_essay()
        wait_until(
            lambda: first_attempt.submission_id and self.is_idle(), "the model to load", 1800, 0.2
        )
        self.students.start()
        holders_query = "SELECT DISTINCT holder FROM fault_claims"
        self.wait_until(
            lambda: len(self.query_column(holders_query)) == 4,
            "all four workers to have done some work",
        )

    def stop_load(self) -> None:
        self.students.submission_lock.acquire()
        self.wait_until_drained()

    def wait_until_drained(self) -> None:
        self.wait_until(
            lambda: all(attempt.submission_id for attempt in self.students.attempts),
            "every receipt",
        )
        self.wait_until(self.is_idle, "the queues to empty")

    def is_idle(self) -> bool:
        job_classes = (ScoringJob, WebhookDelivery)
        return not any(
            job_class.objects.filter(finished_at=None).exists() for job_class in job_classes
        )

    def wait_until[T](self, condition: Callable[[], T], description: str) -> T:
        return wait_until(condition, description, self.timeout)

    def query_column(self, query: str, *values: Any) -> list[Any]:
        """Return the first column of the rows of `query`."""
        with connection.cursor() as cursor:
            cursor.execute(query, values)
            return [row[0] for row in cursor.fetchall()]

    def read_journal(self) -> Counter[str]:
        return Counter((self.installation.directory / JOURNAL_FILE).read_text().splitlines())

    def send_signal(self, name: str, signal_number: int) -> None:
        os.killpg(self._processes[name].pid, signal_number)

    def kill_process(self, name: str) -> None:
        with self._restart_lock:
            self.send_signal(name, signal.SIGKILL)
            assert self._processes[name].wait() == -signal.SIGKILL, f"{name} wasn't killed."

    @contextmanager
    def freeze_processes(self, *names: str) -> Iterator[None]:
        for name in names:
            self.send_signal(name, signal.SIGSTOP)
        try:
            yield
        finally:
            for name in names:
                self.send_signal(name, signal.SIGCONT)

    @contextmanager
    def block_at_trap(self, trap_name: str) -> Iterator[BlockedProcess]:
        """Block the next process that reaches the trap `trap_name` in traps.sql."""
        query = """SELECT ARRAY[application_name, backend_xid::text] FROM pg_stat_activity
            WHERE %s = ANY(pg_blocking_pids(pid))"""
        url = self.installation.environment["DATABASE_URL"]
        with closing(psycopg.connect(url, autocommit=True)) as trap_connection:
            trap_connection.execute("SELECT pg_advisory_lock(hashtext(%s))", [trap_name])
            blocked_rows = self.wait_until(
                lambda: self.query_column(query, trap_connection.info.backend_pid),
                f"anyone {trap_name}",
            )
            yield BlockedProcess(*blocked_rows[0])

    def get_transaction_status(self, blocked_process: BlockedProcess) -> str:
        """Wait for the transaction to end, and return `committed` or `aborted`."""
        query = "SELECT nullif(pg_xact_status(%s::xid8), 'in progress')"
        return self.wait_until(
            lambda: self.query_column(query, blocked_process.transaction_id)[0],
            "a transaction to end",
        )

    def get_claimed_job_ids(self, name: str) -> list[int]:
        """Return the scoring jobs that the worker `name` has claimed and not finished."""
        query = """SELECT job.id FROM submissions_scoringjob AS job
            JOIN fault_claims AS claim ON (claim.job, claim.token) = (job.id, job.token)
            WHERE claim.token = (
                SELECT token FROM fault_claims WHERE holder = %s ORDER BY id DESC LIMIT 1
            )"""
        return self.query_column(query, name)

    def count_claims(self, name: str) -> int:
        return self.query_column("SELECT count(*) FROM fault_claims WHERE holder = %s", name)[0]

    def is_in_transaction(self, name: str) -> bool:
        query = "SELECT 1 FROM pg_stat_activity WHERE application_name = %s AND state != 'idle'"
        return bool(self.query_column(query, name))

    def assert_jobs_reclaimed(self, batch: Sequence[int]) -> None:
        """Wait until the jobs in `batch` finish, and assert that each needed another attempt."""
        jobs = ScoringJob.objects.filter(pk__in=batch)
        self.wait_until(lambda: not jobs.filter(finished_at=None), f"jobs {batch} to be taken over")
        assert batch and not jobs.filter(attempts=1), f"Jobs {batch} were never interrupted."
