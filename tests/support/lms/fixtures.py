"""Fixtures for a simulated platform that is registered with the in-process tool.

Django's models are imported inside functions, since this plugin loads before Django does.
"""

import itertools
import re
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.fixtures import ESSAY
from tests.support.lms.platform import Platform, get_private_key
from tests.support.lms.server import run_server
from tests.support.lms.vendors import VENDORS

for_each_vendor = pytest.mark.parametrize("lms", VENDORS, indirect=True)


def parametrize_vendors(*products):
    return pytest.mark.parametrize("lms", products, indirect=True)


def get_form_value(response, name):
    return re.search(rf'name="{name}" value="([^"]*)"', response.text)[1]


def drain_outbox(rounds=8):
    """Run the outbox jobs as a worker would, for up to `rounds` attempts without backoff."""
    from django.db.models.functions import Now

    from grading.jobs.outbox.services import (
        deliver_due_jobs,
        get_outbox_job_classes,
        retry_jobs_now,
    )
    from grading.lti.models import Registration
    from grading.partners.models import Partner

    for _ in range(rounds):
        for destination in (Registration, Partner):
            destination.objects.update(quiet_until=Now())
        for job_class in get_outbox_job_classes():
            retry_jobs_now(job_class.objects.all())
        if not deliver_due_jobs():
            return
        while deliver_due_jobs():
            pass


class PlatformDriver(Platform):
    """A simulated platform, with shortcuts for its users' browser actions."""

    def create_registration(self):
        from grading.lti.models import Registration

        self.registration = Registration.objects.create(
            name=f"School {self.client_id}",
            product=self.vendor.product,
            issuer=self.issuer,
            client_id=self.client_id,
            auth_url=f"{self.url}/auth",
            token_url=f"{self.url}/token",
            keys_url=f"{self.url}/keys",
            deployments=self.deployment,
            allow_private=True,
        )

    def start_login(self, browser, subject, link=None, course="1"):
        """Start an OIDC login, and return the claims and state that the platform would post."""
        response = browser.post("/lti/login/", self.build_login_fields(subject, link, course))
        assert response.url.startswith(f"{self.url}/auth?")
        auth_params = dict(parse_qsl(urlsplit(response.url).query))
        return self.build_claims(auth_params), auth_params["state"]

    def launch_tool(self, subject, link=None, course="1", claims=None, browser=None):
        """Launch as `subject` and return the final response, with its URL in `current_url`."""
        from django.test import Client

        browser = browser or Client(headers={"Sec-Fetch-Dest": "document"})
        default_claims, state = self.start_login(browser, subject, link, course)
        fields = {"id_token": self.sign_id_token(default_claims | (claims or {})), "state": state}
        page = browser.post("/lti/launch/", fields, follow=True)
        page.current_url = page.redirect_chain[-1][0] if page.redirect_chain else ""
        return page

    def link_assignment(self, course="1", **settings):
        """Create, deep-link and launch an assignment as a teacher. Sets `link` and `assignment`."""
        from grading.assignments.models import Assignment, Rubric
        from grading.assignments.services import save_assignment

        self.enroll_user("teacher", "Instructor", course)
        page = self.launch_tool("teacher", course=course)
        settings = {"title": "A later bell", "prompt": "Start at nine?", **settings}
        tool_course = self.registration.contexts.get(lms_id=course).course
        rubric = Rubric.objects.get(name="ellipse")
        self.assignment = save_assignment(Assignment(course=tool_course, rubric=rubric, **settings))
        response = page.client.post(page.current_url, {"assignment": self.assignment.pk})
        self.link = self.receive_deep_link(get_form_value(response, "JWT"))
        self.launch_tool("teacher", self.link)
        self.teacher = self.get_user("teacher")
        return self.link

    def get_user(self, subject):
        return self.registration.identities.get(subject=subject).user

    def submit_essay(self, subject="student"):
        from grading.submissions.services import submit_essay

        self.enroll_user(subject, course=self.link.course)
        self.launch_tool(subject, self.link)
        return submit_essay(self.assignment, self.get_user(subject), ESSAY)

    def release_grade(self, submission, score=3, comment="Well argued."):
        """Release `score` for every trait. A 3 gives 75 of 100 points, and a 5 gives 100."""
        from grading.reviews.releases import release_review

        scores = {trait.name: score for trait in submission.assignment.spec.traits}
        release_review(submission, self.teacher, scores=scores, comment=comment)

    def get_gradebook_entry(self, subject="student"):
        return self.link.line_item[subject]

    def get_sync_summary(self, subject="student"):
        from grading.lti.ags import sync_status
        from grading.lti.models import GradeSyncState

        sync_states = GradeSyncState.objects.filter(
            student=self.get_user(subject), link__lms_id=self.link.id
        )
        return sync_status.summarize_sync_state(
            sync_status.order_syncs_by_status(sync_states).get()
        )


@pytest.fixture
def start_platform(db):
    """A factory: `start_platform("canvas")` returns a running, registered platform."""
    from cryptography.hazmat.primitives import serialization
    from django.utils import timezone

    from grading.lti.keys import build_jwks
    from grading.lti.models import ToolKey

    # Making a key for each test would be slow.
    pem = get_private_key("tool").private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    ToolKey.objects.create(private_pem=pem.decode(), signs_from=timezone.now())
    jwks, client_numbers = build_jwks(), itertools.count(1)

    def start_server(product, should_register=True):
        platform = PlatformDriver(VENDORS[product], f"client-{next(client_numbers)}", lambda: jwks)
        platform.url = (
            f"http://127.0.0.1:{servers.enter_context(run_server(platform.handle_request))}"
        )
        platform.tool_url = "http://testserver"
        if should_register:
            platform.create_registration()
        return platform

    with ExitStack() as servers:
        yield start_server


@pytest.fixture
def lms(request, start_platform):
    """A platform with one linked assignment: Canvas, unless `parametrize_vendors` names another."""
    platform = start_platform(getattr(request, "param", "canvas"))
    platform.link_assignment()
    return platform
