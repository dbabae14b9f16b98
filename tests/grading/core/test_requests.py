import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command
from django.test import Client

import grading
from grading.core.strings import sanitize_text


def test_healthz_without_database_returns_ok(client):
    assert client.get("/healthz").json() == {"status": "ok"}


def test_openapi_schema_validates_without_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=io.StringIO())


def test_web_process_does_not_import_torch():
    code = (
        "import sys, grading.wsgi, grading.urls, grading.assignments.rubrics.services as services;"
        "[services.read_manifest(name) for name in services.list_bundled_names()];"
        "print([name for name in ('torch', 'transformers', 'openvino') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_templates_have_no_inline_code_or_external_sources():
    forbidden_pattern = re.compile(
        r'<style|\sstyle=|\son[a-z]+=|<script(?![^>]*\ssrc=)|src="(https?:)?//'
    )
    template_paths = list(Path(grading.__file__).parent.glob("*/templates/**/*.html"))
    assert template_paths
    assert [
        path.name for path in template_paths if forbidden_pattern.search(path.read_text())
    ] == []


def test_page_response_sets_csp_and_no_store(web_client, student):
    response = web_client(student).get("/")
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert "frame-ancestors 'self'" in response["Content-Security-Policy"]
    assert "no-store" in response["Cache-Control"]


def test_session_cookie_is_partitioned_and_cross_site(db, client, settings):
    settings.SESSION_COOKIE_SECURE, settings.SESSION_COOKIE_SAMESITE = True, "None"
    (cookie,) = client.get("/sign-in/", secure=True).cookies.values()
    assert {"SameSite=None", "Secure", "Partitioned", "HttpOnly"} <= set(
        cookie.output().split("; ")
    )


def test_csrf_failure_returns_403_with_submitted_text(assignment, student):
    client = Client(enforce_csrf_checks=True)
    client.force_login(student)
    response = client.post(assignment.get_absolute_url(), {"text": "Some words"})
    assert response.status_code == 403 and b"nothing was saved" in response.content
    assert b"Some words</textarea>" in response.content
    assert not assignment.submissions.exists()


@pytest.mark.parametrize(
    "url", ["/admin/accounts/user/?q=%00", "/setup/%00/", "/api/v1/courses/?a=%00"]
)
def test_url_with_nul_returns_400(admin_client, url):
    assert admin_client.get(url).status_code == 400


def test_oversized_form_returns_413(web_client, assignment, student):
    url, size = assignment.get_absolute_url(), str(10**9)
    response = web_client(student).post(url, {"text": "a"}, CONTENT_LENGTH=size)
    assert response.status_code == 413 and "too large" in response.text


def test_oversized_api_body_returns_413(api_client, assignment, student):
    url = f"/api/v1/assignments/{assignment.pk}/submissions/"
    response = api_client(student).post(
        url, {"text": "a"}, format="json", CONTENT_LENGTH=str(10**9)
    )
    assert (response.status_code, response.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize("path", ["nothing/", f"submissions/{10**30}/", "courses/?page=9"])
def test_api_not_found_returns_json_404(api_client, student, path):
    response = api_client(student).get(f"/api/v1/{path}")
    assert (response.status_code, response.json()["code"]) == (404, "not_found")


def test_sanitize_text_preserves_offsets():
    assert sanitize_text("a\x00b\ud800c😀") == "a\ufffdb\ufffdc😀"


def test_utf7_charset_returns_415(db, client):
    body = b'--b\r\nContent-Disposition: form-data; name="username"\r\n\r\n+2AA-\r\n--b--\r\n'
    content_type = "multipart/form-data; boundary=b; charset=utf-7"
    assert client.generic("POST", "/sign-in/", body, content_type).status_code == 415
