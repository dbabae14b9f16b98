"""The service's steps from an import to an export, with synthetic results."""

import json
import random
from functools import partial

from django.db import connection
from django.test.client import MULTIPART_CONTENT
from django.urls import reverse

from benchmarks.scaling import Steps
from benchmarks.seed_course import (
    SeededCourse,
    build_import_body,
    build_session_header,
    generate_essay,
)
from benchmarks.seed_database import build_synthetic_result
from grading.scoring.services import claim_batch, store_results
from grading.submissions.similarity import compare_with_classmates
from tests.support.installation import Installation


def iter_service_steps(installation: Installation, essay_count: int) -> Steps:
    course, rng = SeededCourse(essay_count), random.Random(essay_count)
    assignment, responses = course.create_assignment(), []
    token, cookie = course.build_api_headers(course.teacher), build_session_header(course.teacher)
    assignment_path = f"/api/v1/assignments/{assignment.pk}/"

    def send_request(
        method: str, path: str, body: bytes | None = None, headers: dict = token
    ) -> None:
        status, response = installation.request(method, path, body, headers)
        assert status < 300, response
        responses.append(response)

    words = generate_essay(rng, 200).split()
    texts = [" ".join(rng.sample(words, 400)) for _ in range(essay_count)]
    texts[::10] = texts[1::10]  # Every tenth is a duplicate: both are excluded from release.
    table = build_import_body(course.students, texts)
    form_headers = token | {"Content-Type": MULTIPART_CONTENT}
    yield (
        "API: reading an import",
        partial(send_request, "POST", f"{assignment_path}imports/", table, form_headers),
    )
    import_path = f"/api/v1/imports/{json.loads(responses[-1])['id']}/"
    yield "API: submitting it", partial(send_request, "POST", f"{import_path}submit/")

    while batch := claim_batch("ellipse"):
        store_results(batch, [build_synthetic_result(job.submission) for job in batch], "benchmark")
    connection.cursor().execute("ANALYZE")
    yield (
        "API: a bulk release's summary",
        partial(send_request, "GET", f"{assignment_path}release/"),
    )
    ready_submissions = json.loads(responses[-1])["ready"]
    assert len(ready_submissions) == 0.8 * essay_count, "The wrong essays are ready."
    yield (
        "API: releasing",
        partial(
            send_request,
            "POST",
            f"{assignment_path}release/",
            json.dumps({"ready": ready_submissions}),
        ),
    )
    yield "API: the dashboard", partial(send_request, "GET", f"{assignment_path}dashboard/")
    yield "API: the export as CSV", partial(send_request, "GET", f"{assignment_path}export.csv")
    url_arguments = {"course_id": course.course.pk, "assignment_id": assignment.pk}
    for name, route in (("the dashboard", "assignment"), ("the export as XLSX", "xlsx")):
        url = reverse(f"dashboard:{route}", kwargs=url_arguments)
        yield f"Page: {name}", partial(send_request, "GET", url, None, cookie)
    essays = assignment.submissions.select_related("assignment")
    yield "The search for near-duplicates", partial(compare_with_classmates, *essays)
