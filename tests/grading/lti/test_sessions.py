"""Launch sessions, with and without cookies."""

import copy
import logging
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from grading.core.log_redaction import RedactingFormatter
from grading.lti.models import LaunchSession, Registration
from grading.lti.sessions import IDLE_TIMEOUT
from tests.support.fixtures import ESSAY
from tests.support.lms.fixtures import get_form_value
from tests.support.lms.platform import LTI_PREFIX

SAME_ORIGIN_HEADERS = {"Origin": "http://testserver"}


class CookielessClient(Client):
    def request(self, **request):
        self.cookies.clear()
        return super().request(**request)


def get_frame_ancestors(response):
    return set(response["Content-Security-Policy"].partition("frame-ancestors ")[2].split())


@pytest.fixture
def cookieless_launch(lms):
    return begin_cookieless_launch(lms, "student", lms.link)


def begin_cookieless_launch(lms, subject, link):
    """Return a cookieless client and its launch fields, with the secret from platform storage."""
    headers = {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Site": "same-origin"}
    browser = CookielessClient(enforce_csrf_checks=True, headers=headers)
    page = browser.post("/lti/login/", lms.build_login_fields(subject, link), follow=True)
    auth_params = dict(parse_qsl(urlsplit(page.context["authentication_url"]).query))
    fields = {
        "id_token": lms.sign_id_token(lms.build_claims(auth_params)),
        "state": auth_params["state"],
    }
    storage_page = browser.post("/lti/launch/", fields)
    assert page.context["secret"] not in storage_page.text and lms.url in get_frame_ancestors(
        storage_page
    )
    return browser, fields | {"secret": page.context["secret"]}


def test_cookieless_student_can_submit(lms, cookieless_launch):
    browser, fields = cookieless_launch
    session_url = browser.post("/lti/launch/", fields, headers=SAME_ORIGIN_HEADERS).url
    page = browser.get(session_url)
    assert browser.post(session_url, {"text": ESSAY}).status_code == 403
    token = get_form_value(page, "csrfmiddlewaretoken")
    confirmation = browser.post(
        session_url, {"text": ESSAY, "csrfmiddlewaretoken": token}, follow=True
    )
    assert confirmation.status_code == 200 and lms.assignment.submissions.get().text == ESSAY
    assert not page.cookies and not confirmation.cookies


@pytest.mark.parametrize(
    ("changes", "headers"),
    [
        ({"secret": ""}, SAME_ORIGIN_HEADERS),
        ({}, {"Origin": "https://elsewhere.example"}),
        ({}, {}),
    ],
)
def test_storage_launch_requires_secret_and_same_origin(cookieless_launch, changes, headers):
    browser, fields = cookieless_launch
    page = browser.post("/lti/launch/", fields | changes, headers=headers)
    assert page.context["launch_error"].code == "browser"


def test_shared_session_url_is_rejected(lms, cookieless_launch):
    browser, fields = cookieless_launch
    session_url = browser.post("/lti/launch/", fields, headers=SAME_ORIGIN_HEADERS).url
    assert browser.get(session_url, headers={"Sec-Fetch-Site": "same-origin"}).status_code == 200
    for headers in (
        {"Sec-Fetch-Site": "none"},
        {"Sec-Fetch-Site": "cross-site"},
        {"User-Agent": "B"},
    ):
        assert browser.get(session_url, headers=headers).status_code == 403
    assert Client().get(session_url).status_code == 403
    assert Client().get(lms.launch_tool("teacher", lms.link).current_url).status_code == 403


def test_framed_login_with_partitioned_cookie_skips_storage(lms):
    browser = Client(headers={"Sec-Fetch-Dest": "iframe"})
    fields = lms.build_login_fields("student", lms.link) | {
        "target_link_uri": "https://testserver/"
    }
    auth_redirect = browser.get(browser.post("/lti/login/", fields, secure=True).url, secure=True)
    (cookie,) = auth_redirect.cookies.values()
    assert auth_redirect.url.startswith(f"{lms.url}/auth?")
    assert {"Secure", "Partitioned", "HttpOnly"} <= set(cookie.output().split("; "))


def test_launch_preserves_direct_login_session(lms, admin_client):
    admin_client.defaults["HTTP_SEC_FETCH_DEST"] = "document"
    claims, state = lms.start_login(admin_client, "student", lms.link)
    fields = {"id_token": lms.sign_id_token(claims), "state": state}
    launch_page = admin_client.post("/lti/launch/", fields, follow=True)
    assert launch_page.context["user"] == lms.get_user("student")
    assert admin_client.get("/").context["user"].is_superuser


@pytest.mark.parametrize(
    "end_session",
    [
        lambda: LaunchSession.objects.update(expires_at=timezone.now()),
        lambda: LaunchSession.objects.update(last_seen_at=timezone.now() - IDLE_TIMEOUT),
        lambda: Registration.objects.update(is_active=False),
    ],
)
def test_expired_session_returns_unsaved_text(lms, end_session):
    page = lms.launch_tool("student", lms.link)
    end_session()
    response = page.client.post(page.current_url, {"text": "My only copy."})
    assert response.status_code == 403 and "My only copy.</textarea>" in response.text
    assert "open the assignment again" in response.text and not lms.assignment.submissions.exists()


def test_session_frame_ancestors_are_limited_to_platform(lms, start_platform, client):
    other_platform = start_platform("moodle")
    presentation_claims = {
        f"{LTI_PREFIX}launch_presentation": {"return_url": "https://school.example/back?a;b"}
    }
    page = lms.launch_tool("student", lms.link, claims=presentation_claims)
    assert get_frame_ancestors(page) == {"'self'", lms.issuer, lms.url, "https://school.example"}
    assert get_frame_ancestors(client.get("/sign-in/")) == {"'self'"}
    assert get_frame_ancestors(client.get("/lti/login/")) == {
        "'self'",
        lms.issuer,
        lms.url,
        other_platform.url,
    }


def test_session_links_keep_prefix_without_leaking_token(lms):
    """Crawl every link that a teacher and a student can reach."""
    lms.release_grade(lms.submit_essay())
    for subject in ("teacher", "student"):
        start_page = lms.launch_tool(subject, lms.link)
        prefix = start_page.current_url.partition("/courses/")[0]
        pending_urls, visited_urls = [start_page.current_url], {start_page.current_url}
        while pending_urls:
            page = start_page.client.get(url := pending_urls.pop(), follow=True)
            assert page.status_code in (200, 405), url
            body = page.getvalue().decode(errors="replace")
            assert f"testserver{prefix}" not in body, url
            if "html" not in page["Content-Type"]:
                assert prefix not in body, url
            for link_url in re.findall(r'(?:href|action|hx-\w+|data-[\w-]+)="(/[^"#?]*)', body):
                assert link_url.startswith((prefix, "/static/")), (url, link_url)
                if link_url not in visited_urls and link_url.startswith(prefix):
                    visited_urls.add(link_url)
                    pending_urls.append(link_url)
        assert len(visited_urls) > 4
    assert reverse("dashboard:home") == "/"


def test_request_log_redacts_session_token(lms, caplog):
    page = lms.launch_tool("student", lms.link)
    caplog.handler.setFormatter(RedactingFormatter())
    with caplog.at_level(logging.WARNING, "django.request"):
        page.client.get(f"{page.current_url}nothing/")
    assert "Not Found: (an address)" in caplog.text and page.current_url not in caplog.text


def test_cookieless_session_covers_one_course(lms, cookieless_launch):
    browser, fields = cookieless_launch
    lms.launch_tool("student", lms.copy_link(lms.link, "2"))
    prefix = browser.post("/lti/launch/", fields, headers=SAME_ORIGIN_HEADERS).url.partition(
        "/courses/"
    )[0]
    home_html = browser.get(f"{prefix}/").text
    assert "Writing 1" in home_html and "Writing 2" not in home_html
    assert browser.get(prefix + reverse("privacy:own-data")).status_code == 403


def test_cookieless_teacher_ticket_is_single_use(lms):
    browser, fields = begin_cookieless_launch(lms, "teacher", lms.link)
    new_tab_page = browser.post("/lti/launch/", fields, headers=SAME_ORIGIN_HEADERS)
    assert "/in/" not in new_tab_page.text
    ticket, new_tab_client = {"ticket": get_form_value(new_tab_page, "ticket")}, Client()
    assert new_tab_client.post("/lti/new-tab/", ticket).status_code == 404
    session_url = new_tab_client.post("/lti/new-tab/", ticket, headers=SAME_ORIGIN_HEADERS).url
    assert (
        new_tab_client.get(session_url).context["user"] == lms.teacher
        and browser.get(session_url).status_code == 403
    )
    assert (
        new_tab_client.post("/lti/new-tab/", ticket, headers=SAME_ORIGIN_HEADERS).status_code == 404
    )


def test_cookieless_deep_linking_blocks_student_work(lms):
    browser, fields = begin_cookieless_launch(lms, "teacher", None)
    session_url = browser.post("/lti/launch/", fields, headers=SAME_ORIGIN_HEADERS).url
    assert browser.get(session_url).status_code == 200
    assert browser.get(f"{session_url.partition('/courses/')[0]}/queue/").status_code == 403


def test_session_ends_on_browser_close_sign_out_or_user_change(lms):
    teacher_page = lms.launch_tool("teacher", lms.link)
    browser = teacher_page.client
    assert browser.cookies["traitmark-visit"]["max-age"] == ""
    assert browser.get(teacher_page.current_url).status_code == 200
    cookies = copy.deepcopy(browser.cookies)
    student_page = lms.launch_tool("student", lms.link, browser=browser)
    prefix = student_page.current_url.partition("/courses/")[0]
    assert "You are signed out" in browser.post(prefix + reverse("accounts:sign-out")).text
    assert browser.get(student_page.current_url).status_code == 403
    browser.cookies = cookies
    assert browser.get(teacher_page.current_url).status_code == 403


@pytest.mark.parametrize(("is_same_activity", "expected"), [(True, 200), (False, 403)])
def test_new_launch_resumes_idle_session_of_same_assignment(lms, is_same_activity, expected):
    page = lms.launch_tool("student", lms.link)
    cookies = copy.deepcopy(page.client.cookies)
    LaunchSession.objects.update(last_seen_at=timezone.now() - IDLE_TIMEOUT)
    link = lms.link if is_same_activity else lms.link_assignment()
    lms.launch_tool("student", link, browser=page.client)
    page.client.cookies = cookies  # The test client ignores a cookie's path.
    assert page.client.get(page.current_url).status_code == expected
