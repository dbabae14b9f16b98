"""Launch, Deep Linking and grade sync against Open edX's own LTI implementation."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from django.test import Client

from grading.assignments.models import Assignment, Rubric
from grading.jobs.outbox import http_client
from grading.lti.models import Context, Registration
from grading.reviews.releases import release_review
from tests.support.fixtures import ESSAY, score_queued_submissions
from tests.support.lms.fixtures import drain_outbox, get_form_value
from tests.support.lms.server import Response, run_server
from tests.support.servers import skip_or_fail

REPOSITORY_ROOT = Path(__file__).parents[2]


def fetch_json(url, form=None):
    body = form and urlencode(form).encode()
    response = http_client.send_request(
        "POST" if form else "GET", url, allow_private=True, body=body
    )
    assert response.ok, response.body.decode()
    return json.loads(response.body)


@pytest.fixture
def open_edx(db, client, settings):
    """The URL of a running platform. The tool's JWKS is served on a port for it to fetch."""
    if not (REPOSITORY_ROOT / ".venv-edx/installed").exists():
        skip_or_fail("Needs Open edX's LTI code: make .venv-edx/installed.")
    keys = Response(client.get("/lti/jwks/").json())
    with run_server(lambda request: keys) as port:
        settings.PUBLIC_URL = f"http://127.0.0.1:{port}"
        command = [REPOSITORY_ROOT / ".venv-edx/bin/python", "-m", "tests.open_edx.platform"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*command, settings.PUBLIC_URL], cwd=REPOSITORY_ROOT, **pipes
        ) as process:
            url = process.stdout.readline().strip()
            assert url, "The platform didn't start."
            endpoint_urls = {f"{name}_url": f"{url}/{name}" for name in ("auth", "token", "keys")}
            Registration.objects.create(
                product="openedx",
                issuer=url,
                client_id="block",
                allow_private=True,
                **endpoint_urls,
            )
            yield url


def launch_tool(url, role, message_type="LtiResourceLinkRequest"):
    browser = Client()
    login_url = urlsplit(
        fetch_json(f"{url}/start?{urlencode({'role': role, 'kind': message_type})}")["login"]
    )
    fields = fetch_json(browser.get(f"{login_url.path}?{login_url.query}").url)
    response = browser.post("/lti/launch/", fields)
    assert response.status_code == 302, response.context["launch_error"]
    return browser, response.url


def test_open_edx_link_receives_grade_and_correction(open_edx):
    teacher_client, selection_url = launch_tool(open_edx, "instructor", "LtiDeepLinkingRequest")
    course = Context.objects.get().course
    assignment = Assignment.objects.create(
        course=course, title="A later bell", rubric=Rubric.objects.get(name="ellipse"), points=20
    )
    response = teacher_client.post(selection_url, {"assignment": assignment.pk})
    content_item = fetch_json(f"{open_edx}/linked", {"JWT": get_form_value(response, "JWT")})
    assert (content_item["title"], content_item["lineItem"]["scoreMaximum"]) == ("A later bell", 20)

    student_client, page_url = launch_tool(open_edx, "student")
    assert student_client.post(page_url, {"text": ESSAY}).status_code == 302
    score_queued_submissions()
    drain_outbox()
    entry = fetch_json(f"{open_edx}/gradebook")["student"]
    assert (entry["activityProgress"], entry["scoreGiven"]) == ("Submitted", None)

    assert launch_tool(open_edx, "instructor")[1].endswith("/queue/")
    instructor = course.memberships.get(role="teacher").user
    for score, points in ((3, 15), (5, 20)):
        scores = {trait.name: score for trait in assignment.spec.traits}
        release_review(
            assignment.submissions.get(), instructor, scores=scores, comment="Well argued."
        )
        drain_outbox()
        entry = fetch_json(f"{open_edx}/gradebook")["student"]
        assert (entry["scoreGiven"], entry["scoreMaximum"]) == (points, 20)
        assert (entry["gradingProgress"], entry["comment"]) == ("FullyGraded", "Well argued.")

    # Open edX forum moderators are students who also have the teaching assistant role.
    assert launch_tool(open_edx, "Community TA")[1].endswith(assignment.get_absolute_url())
