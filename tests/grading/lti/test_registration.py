"""Platform registration and signing key rotation."""

from datetime import timedelta

import jwt
import pytest
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from grading.lti import keys
from grading.lti.models import Registration, RegistrationToken, ToolKey
from tests.support.lms.fixtures import drain_outbox
from tests.support.lms.platform import TOOL_CONFIGURATION_CLAIM
from tests.support.lms.server import Response
from tests.support.lms.vendors import VENDORS


@pytest.fixture
def register_platform(admin_client, client):
    fields = {"invite": "", "name": "Our LMS", "allow_private": "on"}
    registration_url = admin_client.post("/lti/setup/", fields).context["registration_url"]

    def open_link(lms, token="once"):
        query = {"openid_configuration": f"{lms.url}/configuration", "registration_token": token}
        return client.get(registration_url, query, headers={"Referer": "https://school.example/"})

    open_link.link = registration_url
    return open_link


def assert_grade_delivered(lms):
    lms.registration = Registration.objects.get()
    lms.link_assignment()
    lms.release_grade(lms.submit_essay())
    drain_outbox()
    assert lms.get_gradebook_entry().score == 75


@pytest.mark.parametrize("product", VENDORS)
def test_registration_token_is_single_use(start_platform, register_platform, client, product):
    lms = start_platform(product, should_register=False)
    assert "This link is for your LMS" in client.get(register_platform.link).text
    page = register_platform(lms)
    assert "is connected" in page.text and page["Cross-Origin-Opener-Policy"] == "unsafe-none"
    assert lms.registration_request["initiate_login_uri"] == "http://testserver/lti/login/"
    assert lms.registration_request["jwks_uri"] == "http://testserver/lti/jwks/"
    assert (
        lms.registration_request[TOOL_CONFIGURATION_CLAIM]["messages"][0]["type"]
        == "LtiDeepLinkingRequest"
    )
    assert_grade_delivered(lms)
    assert lms.registration.product == product and lms.registration.deployment_ids == ["1"]
    assert "https://school.example" in lms.registration.origins
    assert register_platform(start_platform(product, should_register=False)).status_code == 409


def test_failed_registration_leaves_token_unused(start_platform, register_platform, admin_client):
    lms = start_platform("moodle", should_register=False)
    assert "HTTP 401" in register_platform(lms, token="wrong").text
    assert "HTTP 401" in admin_client.get("/lti/setup/").text
    foreign_config = {**lms.on_configuration(None).body, "issuer": "https://elsewhere.example"}
    for body, reason in (
        ([], "no valid"),
        ({}, "no valid issuer"),
        (foreign_config, "another site"),
    ):
        lms.queue_faults("/configuration", Response(body))
        assert reason in register_platform(lms).text
    RegistrationToken.objects.update(allow_private=False)
    assert "private network" in register_platform(lms).text
    assert not Registration.objects.exists()
    RegistrationToken.objects.update(allow_private=True)
    assert register_platform(lms).status_code == 200


def test_duplicate_or_expired_registration_is_rejected(start_platform, register_platform):
    lms = start_platform("canvas")
    assert "connected already" in register_platform(lms).text
    RegistrationToken.objects.update(expires_at=timezone.now())
    assert "has expired" in register_platform(start_platform("canvas", should_register=False)).text
    assert Registration.objects.get().name == lms.registration.name


def test_manual_registration_delivers_grades(start_platform, admin_client):
    lms = start_platform("brightspace", should_register=False)
    fields = {"name": "Ours", "product": "brightspace", "is_active": "on", "allow_private": "on"}
    fields |= {"issuer": lms.issuer, "client_id": lms.client_id}
    fields |= {f"{name}_url": f"{lms.url}/{name}" for name in ("auth", "token", "keys")}
    add_url = reverse("admin:lti_registration_add")
    assert "must look like" in admin_client.post(add_url, fields | {"sites": "* 'unsafe'"}).text
    admin_client.post(add_url, fields)
    assert_grade_delivered(lms)
    lms.deployment = "2"
    assert lms.launch_tool("student", lms.link).status_code == 403


def test_canvas_configuration_is_public(client, settings):
    settings.PUBLIC_URL = "https://essays.example.edu"
    configuration = client.get("/lti/canvas.json").json()
    assert configuration["oidc_initiation_url"] == "https://essays.example.edu/lti/login/"
    assert configuration["public_jwk_url"] == "https://essays.example.edu/lti/jwks/"
    placements = configuration["extensions"][0]["settings"]["placements"]
    assert (
        placements[0]["placement"] == "assignment_selection" and len(configuration["scopes"]) == 5
    )


def test_key_rotation_overlaps_publication(client, admin_client):
    def get_published_kids():
        jwks = client.get("/lti/jwks/").json()["keys"]
        assert all(key.keys() == {"kty", "n", "e", "kid", "alg", "use"} for key in jwks)
        return [key["kid"] for key in jwks]

    def get_signing_kid():
        return jwt.get_unverified_header(keys.sign_jwt({}))["kid"]

    def advance_one_day():
        ToolKey.objects.update(signs_from=F("signs_from") - timedelta(days=1))

    (old_kid,) = get_published_kids()
    assert "at once?" in admin_client.post("/lti/setup/", {"rotate": "now"}).text
    assert get_published_kids() == [old_kid]
    admin_client.post("/lti/setup/", {"rotate": "later", "confirm": ""})
    new_kid, _ = get_published_kids()
    assert get_signing_kid() == old_kid
    advance_one_day()
    assert (get_signing_kid(), get_published_kids()) == (new_kid, [new_kid, old_kid])
    advance_one_day()
    assert get_published_kids() == [new_kid]
    admin_client.post("/lti/setup/", {"rotate": "now", "confirm": ""})
    assert get_published_kids() == [get_signing_kid()] != [new_kid]
