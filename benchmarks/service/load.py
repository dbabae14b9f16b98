"""Measures a submission spike, and the latency of live essays behind a large import."""

import asyncio
import html
import json
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import Count
from django.test import Client
from django.test.client import MULTIPART_CONTENT
from django.urls import reverse
from django.utils import timezone

from benchmarks.installation import print_progress
from benchmarks.reporting import Measurement
from benchmarks.seed_course import CSRF_TOKEN, build_import_body, build_session_header
from benchmarks.service import client
from benchmarks.service.client import compute_percentile
from benchmarks.service.harness import ServiceHarness
from grading.accounts.models import User
from grading.accounts.services import MAX_PASSWORD_ATTEMPTS, set_password
from grading.assignments.models import Assignment
from grading.submissions.models import ScoringJob
from scorer import Essay

STUDENT_COUNT, SPIKE_SECONDS, IMPORTED_ESSAY_COUNT = 2000, 60, 5000
_POLL_PATTERN = re.compile(r'hx-get="([^"]+)" hx-trigger="every (\d+)s"')


def measure_api_spike(harness: ServiceHarness) -> Iterator[Measurement]:
    """Measure the latency to the 201 when `STUDENT_COUNT` students each call the API once.

    Requests come from one IP address at random times within `SPIKE_SECONDS`, while the worker is
    busy with an import.
    """
    assignment, port = harness.course.create_assignment(), harness.installation.port
    requests = [
        harness.build_submit_request(assignment, essay)
        for essay in harness.sample_essays(harness.scale_count(STUDENT_COUNT))
    ]

    async def submit_essay(index: int) -> bool:
        return (await client.send_request(port, requests[index])).status == 201

    yield from _measure_spike(harness, "the API", assignment, submit_essay)


def measure_page_spike(harness: ServiceHarness) -> Iterator[Measurement]:
    """Measure the same submission spike through the editor's form.

    Each signed-in student posts it and follows the redirect. That page polls at the server's
    interval until the spike ends. The editor's own page and autosaves are excluded.
    """
    assignment, port = harness.course.create_assignment(), harness.installation.port
    essays = harness.sample_essays(harness.scale_count(STUDENT_COUNT))
    cookies = [build_session_header(student) for student in harness.course.students[: len(essays)]]
    forms = [
        client.build_request(
            assignment.get_absolute_url(),
            cookie | {"Content-Type": "application/x-www-form-urlencoded"},
            urlencode({"text": essay.text, "csrfmiddlewaretoken": CSRF_TOKEN}),
        )
        for cookie, essay in zip(cookies, essays, strict=True)
    ]
    poll_tasks, poll_status_counts = [], Counter[int]()

    async def poll_page(page: bytes, cookie: dict[str, str]) -> None:
        while match := _POLL_PATTERN.search(page.decode()):
            await asyncio.sleep(int(match[2]))
            poll_request = client.build_request(
                html.unescape(match[1]), cookie | {"HX-Request": "true"}
            )
            response = await client.send_request(port, poll_request)
            poll_status_counts[response.status] += 1
            page = response.body if response.status == 200 else page

    async def submit_essay(index: int) -> bool:
        post_response = await client.send_request(port, forms[index])
        if post_response.status != 302:
            return False
        page = await client.send_request(
            port, client.build_request(post_response.get_header("Location"), cookies[index])
        )
        poll_tasks.append(asyncio.create_task(poll_page(page.body, cookies[index])))
        return page.status == 200 and b"Your essay is submitted" in page.body

    yield from _measure_spike(harness, "the pages", assignment, submit_essay)
    error_count = poll_status_counts.total() - poll_status_counts[200] - poll_status_counts[204]
    value_text = f"{poll_status_counts.total():,} requests, {error_count} errors"
    yield Measurement(
        "Open pages asking for news",
        value_text,
        "no errors",
        bool(poll_status_counts) and not error_count,
    )


def _measure_spike(
    harness: ServiceHarness,
    interface: str,
    assignment: Assignment,
    submit_essay: Callable[[int], Awaitable[bool]],
) -> Iterator[Measurement]:
    """Run an open-loop load: each latency is measured from the request's scheduled time."""
    count, duration = harness.scale_count(STUDENT_COUNT), SPIKE_SECONDS * harness.scale
    backlog = ScoringJob.objects.filter(state="queued")
    if backlog.count() < count:
        _import_table(
            harness, harness.course.create_assignment(), _build_import_body(harness, count)
        )
    offsets = sorted(harness.rng.uniform(0, duration) for _ in range(count))

    async def run_students() -> Sequence[tuple[float, bool]]:
        start, students = time.perf_counter(), []

        async def time_student(index: int) -> tuple[float, bool]:
            is_acknowledged = await submit_essay(index)
            return time.perf_counter() - start - offsets[index], is_acknowledged

        for index, offset in enumerate(offsets):
            await asyncio.sleep(start + offset - time.perf_counter())
            students.append(asyncio.create_task(time_student(index)))
        return await asyncio.gather(*students)

    print_progress(f"  {count:,} students submit through {interface}")
    initial_finished_count, cpu_times, start_time = (
        harness.count_finished_jobs(),
        harness.measure_cpu_seconds(),
        time.perf_counter(),
    )
    seconds, is_acknowledged = zip(*asyncio.run(run_students()), strict=True)
    scored_count, error_count = (
        harness.count_finished_jobs() - initial_finished_count,
        is_acknowledged.count(False),
    )
    cpu_times = {
        name: 1000 * (cpu_seconds - cpu_times[name]) / count
        for name, cpu_seconds in harness.measure_cpu_seconds().items()
    }
    print_progress(
        f"  CPU for each: {', '.join(f'{name} {ms:.1f} ms' for name, ms in cpu_times.items())}"
    )
    assert backlog.exists(), "The worker wasn't busy throughout."
    p50, p95, max_ms = (
        1000 * compute_percentile(seconds, percentile) for percentile in (50, 95, 100)
    )
    yield Measurement(
        f"{count:,} receipts in {duration:.0f} s, through {interface}",
        f"p50 {p50:.0f} ms, p95 {p95:.0f} ms, slowest {max_ms:.0f} ms, {error_count} errors",
        "p95 ≤ 250 ms, no errors",
        p95 <= 250 and not error_count,
    )
    harness.wait_until_scored(submission__assignment=assignment)
    essays = assignment.submissions.annotate(times=Count("results"))
    scored_once_count = essays.filter(times=1, job__state="done").count()
    yield Measurement(
        "Their results",
        f"{scored_once_count:,} of {essays.count():,} scored once, the last "
        f"{time.perf_counter() - start_time:.0f} "
        f"s after the rush began. The worker scored {scored_count:,} essays during it",
        "each scored once",
        scored_once_count == essays.count() == count,
    )


def measure_import_interference(harness: ServiceHarness) -> Iterator[Measurement]:
    """Import 5,000 essays through the API while students submit one at a time.

    The delay is the number of imported essays scored between a student's 201 and their result.
    """
    assignment, live_assignment, count = (
        harness.course.create_assignment(),
        harness.course.create_assignment(),
        harness.scale_count(IMPORTED_ESSAY_COUNT),
    )
    table, acknowledgment_ms, latencies, preceding_counts = (
        _build_import_body(harness, count),
        [],
        [],
        [],
    )
    import_jobs = ScoringJob.objects.filter(submission__assignment=assignment)

    def submit_live_essay() -> None:
        request = harness.build_submit_request(live_assignment, *harness.sample_essays(1))
        time.sleep(harness.rng.random())  # So that it may come at any point in a batch.
        sent_at = timezone.now()
        (pk,) = harness.send_requests([request])
        acknowledged_at = timezone.now()
        harness.wait_until_scored(0.05, submission=pk)
        scored_at = ScoringJob.objects.get(submission=pk, state="done").finished_at
        acknowledgment_ms.append((acknowledged_at - sent_at) / timedelta(milliseconds=1))
        latencies.append((scored_at - sent_at).total_seconds())
        preceding_counts.append(
            import_jobs.filter(finished_at__range=(acknowledged_at, scored_at)).count()
        )

    with ThreadPoolExecutor(1) as executor:
        import_future = executor.submit(_import_table, harness, assignment, table)
        while not import_future.done():
            submit_live_essay()
    read_seconds, submit_seconds = import_future.result()
    assert import_jobs.count() == count, "The import lost essays."
    for _ in range(harness.scale_count(15)):
        submit_live_essay()
    assert import_jobs.filter(state="queued").exists(), (
        "The import ran out before the students did."
    )
    value_text = f"{read_seconds:.1f} s to read and match, {submit_seconds:.1f} s to submit"
    yield Measurement(f"Importing {count:,} essays", value_text)
    yield Measurement(
        f"A live result behind it, for {len(latencies)} students",
        f"after at most {max(preceding_counts)} imported essays: p50 "
        f"{compute_percentile(latencies, 50):.2f} s, slowest "
        f"{max(latencies):.2f} s. The slowest receipt took {max(acknowledgment_ms):.0f} ms",
        f"one batch of {settings.SCORING_BATCH_SIZE}",
        max(preceding_counts) <= settings.SCORING_BATCH_SIZE,
    )


def measure_rate_limits(harness: ServiceHarness) -> Iterator[Measurement]:
    """Check that one student's rate limits don't affect a classmate at the same IP address.

    The essay is one word, so the worker refuses to score it.
    """
    assignment, (limited_student, classmate) = (
        harness.course.create_assignment(),
        harness.course.students[-2:],
    )
    submission_limit = settings.SUBMISSIONS_PER_HOUR
    students = [limited_student] * (submission_limit + 5) + [classmate]
    requests = [
        harness.build_submit_request(assignment, Essay("Hello"), student) for student in students
    ]
    *statuses, classmate_status = (
        response.status for response in client.send_requests(harness.installation.port, requests, 4)
    )
    yield Measurement(
        "One student's submissions in an hour",
        f"{statuses.count(201)} taken, {statuses.count(429)} refused. A classmate then got "
        f"{classmate_status}",
        "only they are refused",
        (statuses.count(201), statuses.count(429), classmate_status) == (submission_limit, 5, 201),
    )
    harness.wait_until_scored(submission__assignment=assignment)

    def sign_in(student: User, password: str) -> bool:
        form = {"username": student.username, "password": password}
        browser = Client(headers={"Host": "localhost"})
        return browser.post(reverse("accounts:sign-in"), form).status_code == 302

    password = harness.rng.randbytes(12).hex()
    for student in (limited_student, classmate):
        set_password(student, password)
    is_guess_accepted = any(
        sign_in(limited_student, "a guess") for _ in range(MAX_PASSWORD_ATTEMPTS)
    )
    is_locked_out, can_classmate_sign_in = (
        not (is_guess_accepted or sign_in(limited_student, password)),
        sign_in(classmate, password),
    )
    yield Measurement(
        f"Signing in after {MAX_PASSWORD_ATTEMPTS} wrong passwords",
        f"that student is stopped: {is_locked_out}. A classmate signs in: {can_classmate_sign_in}",
        "only they are refused",
        is_locked_out and can_classmate_sign_in,
    )


def _build_import_body(harness: ServiceHarness, count: int) -> bytes:
    return build_import_body(
        harness.course.students[:count], [essay.text for essay in harness.sample_essays(count)]
    )


def _import_table(
    harness: ServiceHarness, assignment: Assignment, table: bytes
) -> tuple[float, float]:
    """Return the seconds taken by the upload request and by the submit request."""
    headers = harness.course.build_api_headers(harness.course.teacher) | {
        "Content-Type": MULTIPART_CONTENT
    }
    start_time = time.perf_counter()
    path = f"/api/v1/assignments/{assignment.pk}/imports/"
    status, response = harness.installation.request("POST", path, table, headers)
    assert status == 201, response
    read_end = time.perf_counter()
    path = f"/api/v1/imports/{json.loads(response)['id']}/submit/"
    status, response = harness.installation.request(
        "POST", path, None, harness.course.build_api_headers(harness.course.teacher)
    )
    assert status == 200, response
    return read_end - start_time, time.perf_counter() - read_end
