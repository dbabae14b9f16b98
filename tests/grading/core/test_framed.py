"""Page behavior inside an LMS frame."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from lxml import html
from rest_framework.authtoken.models import Token

from grading.accounts.models import User
from grading.imports.services import start_import
from tests.support.fixtures import ESSAY


@pytest.fixture
def launch_session(lms):
    """A teacher's client after an LTI launch, and the session's URL prefix."""
    page = lms.launch_tool("teacher", lms.link)
    return page.client, page.current_url[: page.current_url.index("/courses/")]


def test_account_page_in_lti_session_issues_no_token(launch_session):
    client, prefix = launch_session
    url = prefix + reverse("accounts:account")
    page = client.get(url)
    assert page.status_code == 200 and "Make a new" not in page.text
    assert client.post(url).status_code == 403
    assert not Token.objects.exists()


def test_assignment_form_in_lti_session_embeds_rubric_editor(lms, launch_session):
    client, prefix = launch_session
    page = client.get(prefix + reverse("assignments:create", args=[lms.assignment.course_id]))
    (source,) = html.fromstring(page.text).xpath("//form//iframe/@src")
    editor = client.get(source)
    assert "_blank" not in page.text and "New rubric" in editor.text
    assert "frame-ancestors 'self'" in editor["Content-Security-Policy"]
    assert editor.get("X-Frame-Options") != "DENY"


def test_import_preview_in_lti_session_loads_essay_inline(lms, launch_session):
    client, prefix = launch_session
    file = SimpleUploadedFile("essay.txt", ESSAY.encode())
    batch = start_import(lms.assignment, User.objects.get(), [file])
    page = client.get(prefix + batch.get_absolute_url())
    (source,) = html.fromstring(page.text).xpath("//form//details/@hx-get")
    (text,) = html.fromstring(client.get(source).text).xpath("//main//*[@class='prose']/text()")
    assert "_blank" not in page.text and text == ESSAY
