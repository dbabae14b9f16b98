"""Rejected launches. Each renders an error page with a recovery hint, and is logged."""

import time

import jwt
import pytest
from django.test import Client
from django.utils import timezone

from grading.accounts.models import User
from grading.lti.exceptions import LAUNCH_ERROR_MESSAGES
from grading.lti.models import LaunchLogEntry, LaunchSession, OidcLoginState, Registration
from tests.support.lms.platform import LTI_PREFIX, sign_claims
from tests.support.lms.server import Response

HMAC_KEY = jwt.Key.load("s" * 32, "HS256")


@pytest.fixture
def browser_client():
    return Client(headers={"Sec-Fetch-Dest": "document"})


@pytest.fixture
def assert_rejected(lms):
    session_count = LaunchSession.objects.count()

    def assert_launch_rejected(page, code, accepted_count=0):
        assert page.status_code == (400 if code == "incomplete" else 403)
        assert page.context["launch_error"].code == code
        assert LAUNCH_ERROR_MESSAGES[code][1].split("'")[0] in page.text
        assert LaunchLogEntry.objects.latest("pk").code == code
        assert LaunchSession.objects.count() == session_count + accepted_count

    return assert_launch_rejected


@pytest.mark.parametrize(
    ("claims", "code"),
    [
        ({"iss": "https://elsewhere.example"}, "issuer"),
        ({"iss": "https://canvas"}, "issuer"),
        ({"aud": "another-tool"}, "audience"),
        ({"aud": ["client-1", "another-tool"]}, "audience"),
        ({"azp": "another-tool"}, "audience"),
        ({f"{LTI_PREFIX}deployment_id": "unknown"}, "deployment"),
        ({"exp": 1_000_000_000}, "expired"),
        ({"nbf": 9_000_000_000}, "expired"),
        ({"nonce": "another"}, "nonce"),
        ({f"{LTI_PREFIX}target_link_uri": "https://elsewhere.example/"}, "redirect"),
        ({"nonce": None}, "incomplete"),
        ({"sub": None}, "incomplete"),
        ({"sub": "x" * 300}, "incomplete"),
        ({f"{LTI_PREFIX}version": "1.1"}, "incomplete"),
        ({f"{LTI_PREFIX}message_type": "LtiStartProctoring"}, "incomplete"),
        ({f"{LTI_PREFIX}context": None}, "incomplete"),
        ({f"{LTI_PREFIX}resource_link": None}, "incomplete"),
        ({f"{LTI_PREFIX}roles": "Instructor"}, "incomplete"),
    ],
)
def test_launch_invalid_claim_is_rejected(lms, assert_rejected, claims, code):
    assert_rejected(lms.launch_tool("student", lms.link, claims=claims), code)
    assert User.objects.count() == 1


@pytest.mark.parametrize(
    ("encode_token", "code"),
    [
        (lambda claims: sign_claims(claims, "second", "first"), "signature"),
        (lambda claims: sign_claims(claims, "second", "second"), "signature"),
        (lambda claims: jwt.encode(claims, None, "none", {"kid": "first"}), "algorithm"),
        (lambda claims: jwt.encode(claims, HMAC_KEY, "HS256", {"kid": "first"}), "algorithm"),
        (lambda claims: "not.a.token", "incomplete"),
    ],
)
def test_launch_invalid_signature_is_rejected(
    lms, assert_rejected, browser_client, encode_token, code
):
    claims, state = lms.start_login(browser_client, "student", lms.link)
    assert_rejected(
        browser_client.post("/lti/launch/", {"id_token": encode_token(claims), "state": state}),
        code,
    )


def test_launch_small_clock_skew_is_accepted(lms):
    assert (
        lms.launch_tool("student", lms.link, claims={"exp": int(time.time()) - 20}).status_code
        == 200
    )


def test_launch_replayed_state_or_nonce_is_rejected(lms, assert_rejected, browser_client):
    claims, state = lms.start_login(browser_client, "student", lms.link)
    fields = {"id_token": lms.sign_id_token(claims), "state": state}
    assert browser_client.post("/lti/launch/", fields).status_code == 302
    assert_rejected(browser_client.post("/lti/launch/", fields), "state", accepted_count=1)
    _, state = lms.start_login(browser_client, "student", lms.link)
    assert_rejected(
        browser_client.post("/lti/launch/", fields | {"state": state}), "nonce", accepted_count=1
    )


def test_launch_expired_login_is_rejected(lms, assert_rejected, browser_client):
    claims, state = lms.start_login(browser_client, "student", lms.link)
    OidcLoginState.objects.update(expires_at=timezone.now())
    fields = {"id_token": lms.sign_id_token(claims), "state": state}
    assert_rejected(browser_client.post("/lti/launch/", fields), "state")


def test_launch_from_other_browser_is_rejected(lms, assert_rejected, browser_client):
    claims, state = lms.start_login(browser_client, "student", lms.link)
    fields = {"id_token": lms.sign_id_token(claims), "state": state}
    assert_rejected(Client().post("/lti/launch/", fields), "browser")
    assert browser_client.post("/lti/launch/", fields).status_code == 302


def test_launch_token_for_other_client_is_rejected(
    lms, start_platform, assert_rejected, browser_client
):
    other_platform = start_platform("canvas")
    claims, state = other_platform.start_login(browser_client, "student", other_platform.add_link())
    fields = {"id_token": lms.sign_id_token(claims | {"aud": lms.client_id}), "state": state}
    assert_rejected(browser_client.post("/lti/launch/", fields), "audience")


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"iss": "https://elsewhere.example"}, "unregistered"),
        ({"client_id": "another\x00"}, "unregistered"),
        ({"login_hint": ""}, "incomplete"),
        ({"target_link_uri": "https://elsewhere.example/"}, "redirect"),
        ({"target_link_uri": "//elsewhere.example/"}, "redirect"),
        ({"target_link_uri": "http://testserver@elsewhere.example/"}, "redirect"),
        ({"target_link_uri": "javascript:alert(1)"}, "redirect"),
    ],
)
def test_login_invalid_parameters_are_rejected(lms, assert_rejected, client, changes, code):
    assert_rejected(client.post("/lti/login/", lms.build_login_fields("student") | changes), code)


def test_launch_inactive_user_or_registration_is_rejected(lms, assert_rejected, client):
    User.objects.update(is_active=False)
    assert_rejected(lms.launch_tool("teacher", lms.link), "disabled")
    Registration.objects.update(is_active=False)
    assert_rejected(client.post("/lti/login/", lms.build_login_fields("student")), "unregistered")


def test_launch_unreachable_jwks_is_rejected(lms, assert_rejected):
    Registration.objects.update(keys=[], keys_fetched_at=None)
    lms.queue_faults("/keys", Response("", 503))
    assert_rejected(lms.launch_tool("student", lms.link), "keys")
    Registration.objects.update(allow_private=False)
    assert_rejected(lms.launch_tool("student", lms.link), "keys")
    assert "private network" in LaunchLogEntry.objects.latest("pk").summary


def test_deep_linking_by_student_is_rejected(lms, assert_rejected):
    assert_rejected(lms.launch_tool("student"), "not_teacher")
