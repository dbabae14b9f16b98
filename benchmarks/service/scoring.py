"""Measures the service's scoring latency, throughput and memory."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from django.db.models import Max
from django.utils import timezone

import scorer
from benchmarks import corpora
from benchmarks.installation import print_progress
from benchmarks.reporting import Measurement
from benchmarks.service.client import compute_percentile
from benchmarks.service.harness import ServiceHarness
from grading.submissions.models import ScoringJob
from scorer.text import count_words

ROUND_COUNT = 3
ESSAYS_PER_RUBRIC = 250
"""The essays submitted for one rubric in each round of the memory run."""
MAX_GROWTH_BYTES = 50e6


def measure_latency(harness: ServiceHarness) -> Iterator[Measurement]:
    """Time single essays on an idle worker, from the request until a 10 ms poll sees the result."""
    assignment, seconds = harness.course.create_assignment(), []
    for essay in harness.sample_essays(harness.scale_count(100)):
        request = harness.build_submit_request(assignment, essay)
        time.sleep(0.05)
        start_time = time.perf_counter()
        (pk,) = harness.send_requests([request])
        harness.wait_until_scored(0.01, submission=pk)
        seconds.append(time.perf_counter() - start_time)
    p50, p95 = compute_percentile(seconds, 50), compute_percentile(seconds, 95)
    value_text = f"p50 {p50:.2f} s, p95 {p95:.2f} s, of {len(seconds)} essays"
    yield Measurement("Submit to scored, warm and idle", value_text, "p95 ≤ 0.5 s", p95 <= 0.5)


def measure_throughput(harness: ServiceHarness) -> Iterator[Measurement]:
    """Compare the throughput of `Model.score` and of the service, in alternating rounds.

    The service is timed from the first request to the last stored result, with one request per
    essay and a concurrency of 2. Its CPU time also includes the work after that.
    """
    model, count = scorer.load("ellipse"), harness.scale_count(200)
    model.score(harness.sample_essays(16))
    rounds, cpu_seconds, library_cpu = [], Counter[str](), 0.0
    for _ in range(ROUND_COUNT):
        assignment = harness.course.create_assignment()
        essays = [
            replace(essay, prompt=assignment.prompt) for essay in harness.sample_essays(count)
        ]
        requests = [harness.build_submit_request(assignment, essay) for essay in essays]
        harness.wait_until_idle()
        start_time, start_cpu = time.perf_counter(), time.process_time()
        model.score(essays)
        library_rate = count / (time.perf_counter() - start_time)
        library_cpu += time.process_time() - start_cpu

        cpu_seconds.subtract(harness.measure_cpu_seconds())
        started_at = timezone.now()
        harness.send_requests(requests)
        harness.wait_until_idle()
        cpu_seconds.update(harness.measure_cpu_seconds())
        jobs = ScoringJob.objects.filter(submission__assignment=assignment, state="done")
        assert jobs.count() == count, "An essay wasn't scored."
        service_rate = (
            count / (jobs.aggregate(end=Max("finished_at"))["end"] - started_at).total_seconds()
        )
        rounds.append((service_rate / library_rate, service_rate, library_rate))
        print_progress(f"  The library {library_rate:.1f} essays/s, the service {service_rate:.1f}")
    ratio, service_rate, library_rate = sorted(rounds)[ROUND_COUNT // 2]
    value_text = (
        f"{ratio:.0%}: {service_rate:.1f} essays/s against {library_rate:.1f}, in the median round"
    )
    yield Measurement(
        "The service's share of the library's rate", value_text, "≥ 85%", ratio >= 0.85
    )
    cpu_by_component = {"the library": library_cpu, **cpu_seconds}.items()
    costs = (
        f"{name} {1000 * seconds / count / ROUND_COUNT:.1f} ms"
        for name, seconds in cpu_by_component
    )
    yield Measurement("CPU time for an essay", ", ".join(costs))


def measure_memory(harness: ServiceHarness) -> Iterator[Measurement]:
    """Measure the worker's RSS, sampled every two seconds since it loaded all bundled models.

    After the other parts, it scores ELLIPSE and ASAP essays for each rubric in turn, up to 5,000 in
    total and some for every rubric. One in 50 is a concatenation of ten essays. The goal is a
    median in the last quintile within `MAX_GROWTH_BYTES` of the second quintile's.
    """
    target_count, essay_pool = harness.scale_count(5000), [*harness.essays]
    essay_pool += (
        corpora.load_asap("argumentative").essays + corpora.load_asap("source-dependent").essays
    )
    word_counts: list[int] = []
    for round_index, rubric in enumerate(itertools.cycle(harness.rubrics)):
        remaining_count = target_count - harness.count_finished_jobs()
        if remaining_count <= 0 and round_index >= len(harness.rubrics):
            break
        size = min(
            harness.scale_count(ESSAYS_PER_RUBRIC),
            max(harness.scale_count(50), remaining_count // len(harness.rubrics)),
        )
        essays = harness.rng.choices(essay_pool, k=size)
        for index in range(0, size, 50):
            long_text = "\n\n".join(essay.text for essay in harness.rng.choices(essay_pool, k=10))
            essays[index] = scorer.Essay(long_text)
        word_counts += (count_words(essay.text) for essay in essays)
        harness.submit_essays(assignment := harness.course.create_assignment(rubric), essays)
        harness.wait_until_scored(submission__assignment=assignment)
        harness.record_memory()
    assert harness.worker.is_running(), "The worker was restarted."
    scored_count, peak_bytes = (
        harness.memory_samples[-1][0],
        max(rss_bytes for _, rss_bytes in harness.memory_samples),
    )
    value_text = f"at most {peak_bytes / 1e9:.2f} GB, with {len(harness.rubrics)} rubrics"
    yield Measurement("The worker's memory", value_text, "≤ 1.5 GB", peak_bytes <= 1.5e9)
    quintile_medians = [
        median(rss_bytes for _, rss_bytes in samples)
        for _, samples in itertools.groupby(
            harness.memory_samples, lambda sample: 5 * sample[0] // (scored_count + 1)
        )
    ]
    yield Measurement(
        f"Its median in each fifth of {scored_count:,} essays, of {min(word_counts)} to "
        f"{max(word_counts):,} words",
        f"{', '.join(f'{rss_bytes / 1e6:,.0f}' for rss_bytes in quintile_medians)} MB",
        "flat",
        quintile_medians[-1] - quintile_medians[:2][-1] <= MAX_GROWTH_BYTES,
    )
