"""The tool's configuration, and LTI Dynamic Registration."""

import json
import secrets
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import urlsplit

import pydantic
from django.db import IntegrityError, transaction
from django.http import HttpRequest
from django.templatetags.static import static
from django.utils import timezone
from pydantic import Field

from grading.core.absolute_urls import build_public_url, get_public_origin
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.strings import hash_text
from grading.jobs.outbox import http_client
from grading.jobs.outbox.exceptions import DeliveryError
from grading.lti import claims
from grading.lti.claims import CUSTOM_PARAMETERS, ClaimModel, Id, Url
from grading.lti.models import Registration, RegistrationToken
from grading.lti.vendors import VENDORS, Product, detect_product

REGISTRATION_TOKEN_TTL = timedelta(days=7)
SCOPES = [
    claims.SCORE_SCOPE,
    claims.RESULT_SCOPE,
    claims.LINE_ITEM_SCOPE,
    claims.LINE_ITEM_READ_SCOPE,
    claims.ROSTER_SCOPE,
]
DESCRIPTION = "Essay grading: Traitmark suggests scores, and the teacher decides."
TOOL_CONFIGURATION_CLAIM = "https://purl.imsglobal.org/spec/lti-tool-configuration"
PLATFORM_CONFIGURATION_CLAIM = "https://purl.imsglobal.org/spec/lti-platform-configuration"


class _SupportedMessage(ClaimModel):
    type: str = ""


class _PlatformDetails(ClaimModel):
    product_family_code: str = ""
    messages_supported: list[_SupportedMessage | str] = []


class _OpenIdConfiguration(ClaimModel):
    issuer: Id
    authorization_endpoint: Url
    token_endpoint: Url
    jwks_uri: Url
    registration_endpoint: Url
    authorization_server: str = Field("", max_length=2000)
    scopes_supported: list[str] = SCOPES
    about: Annotated[_PlatformDetails, Field(alias=PLATFORM_CONFIGURATION_CLAIM)] = (
        _PlatformDetails()
    )

    @property
    def product(self) -> Product:
        return detect_product(self.about.product_family_code)


class _DeploymentClaim(ClaimModel):
    deployment_id: Id = ""


class _RegistrationResponse(_DeploymentClaim):
    client_id: Id
    tool: Annotated[_DeploymentClaim, Field(alias=TOOL_CONFIGURATION_CLAIM)] = _DeploymentClaim()


def get_tool_urls(request: HttpRequest) -> dict[str, str]:
    urls = {
        name: build_public_url(request, f"lti:{name}")
        for name in ("login", "launch", "jwks", "canvas")
    }
    origin = get_public_origin(request)
    return {**urls, "domain": urlsplit(origin).netloc, "icon": origin + static("core/icon.svg")}


def create_registration_token(name: str, *, allow_private: bool) -> str:
    """Create a `RegistrationToken` and return its secret. Only the digest is stored."""
    token = secrets.token_urlsafe(32)
    RegistrationToken.objects.create(
        digest=hash_text(token),
        name=name,
        allow_private=allow_private,
        expires_at=timezone.now() + REGISTRATION_TOKEN_TTL,
    )
    return token


def register_platform(
    registration_token: RegistrationToken,
    tool_urls: dict[str, str],
    *,
    url: str,
    token: str,
    site_url: str,
) -> Registration:
    """Register the platform configured at `url`. A failure leaves `registration_token` unused."""
    token_query = RegistrationToken.objects.filter(pk=registration_token.pk)
    if not token_query.filter(used=False, expires_at__gt=timezone.now()).update(used=True):
        raise ConflictError(
            "This link was used already, or has expired. Make a new one.", code="used"
        )
    registration = None
    try:
        registration = _create_registration(registration_token, tool_urls, url, token, site_url)
    except DeliveryError as error:
        raise ServiceError(str(error), code="unreachable") from error
    except pydantic.ValidationError as error:
        location = error.errors()[0]["loc"]
        message = f"The LMS's answer has no valid {location[-1] if location else 'JSON object'}."
        raise ServiceError(message, code="incomplete") from error
    except IntegrityError as error:
        raise ConflictError("This LMS is connected already.", code="registered") from error
    finally:
        token_query.update(used=registration is not None)
    return registration


def _create_registration(
    registration_token: RegistrationToken,
    tool_urls: dict[str, str],
    url: str,
    token: str,
    site_url: str,
) -> Registration:
    if not (token.isascii() and token.isprintable()):
        raise ServiceError("The LMS's registration token is damaged.", code="incomplete")
    headers = {"Accept": "application/json"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )

    def fetch_json(endpoint_url: str, body: dict[str, Any] | None = None) -> Any:
        response = http_client.send_request(
            "POST" if body else "GET",
            endpoint_url,
            allow_private=registration_token.allow_private,
            headers={**headers, "Content-Type": "application/json"} if body else headers,
            body=json.dumps(body).encode() if body else None,
        )
        if not response.ok:
            message = f"The LMS refused (HTTP {response.status}). Start again from the LMS."
            raise ServiceError(message, code="refused")
        return response.parse_json()

    platform_config = _OpenIdConfiguration.model_validate(fetch_json(url))
    # An issuer shared by all of a vendor's schools has a different origin from each school.
    has_shared_issuer = VENDORS[platform_config.product].has_shared_issuer
    if not has_shared_issuer and http_client.get_origin(
        platform_config.issuer
    ) != http_client.get_origin(url):
        raise ServiceError("The configuration names an issuer on another site.", code="issuer")
    client_config = _RegistrationResponse.model_validate(
        fetch_json(
            platform_config.registration_endpoint,
            _build_registration_request(platform_config, tool_urls),
        )
    )
    with transaction.atomic():
        return Registration.objects.create(
            name=registration_token.name,
            product=platform_config.product,
            issuer=platform_config.issuer,
            client_id=client_config.client_id,
            auth_url=platform_config.authorization_endpoint,
            token_url=platform_config.token_endpoint,
            keys_url=platform_config.jwks_uri,
            # Canvas gives a bare host name here, which it doesn't accept as an audience.
            audience=platform_config.authorization_server
            if http_client.get_origin(platform_config.authorization_server)
            else "",
            sites=http_client.get_origin(site_url),
            deployments=client_config.tool.deployment_id or client_config.deployment_id,
            allow_private=registration_token.allow_private,
        )


def _build_registration_request(
    platform_config: _OpenIdConfiguration, tool_urls: dict[str, str]
) -> dict[str, Any]:
    vendor = VENDORS[platform_config.product]
    common_fields = {"target_link_uri": tool_urls["launch"], "label": "Traitmark"}
    messages = [{"type": "LtiDeepLinkingRequest", **common_fields, **vendor.deep_linking_extension}]
    supported_types = {
        getattr(message, "type", message) for message in platform_config.about.messages_supported
    }
    if not vendor.uses_canvas_placements:
        optional_types = ("LtiResourceLinkRequest", "LtiSubmissionReviewRequest")
        messages += [
            {"type": message_type, **common_fields}
            for message_type in optional_types
            if message_type in supported_types
        ]
    supported_scopes = SCOPES if vendor.grants_unlisted_scopes else platform_config.scopes_supported
    return {
        "application_type": "web",
        "grant_types": ["client_credentials", "implicit"],
        "response_types": ["id_token"],
        "token_endpoint_auth_method": "private_key_jwt",
        "client_name": "Traitmark",
        "logo_uri": tool_urls["icon"],
        "initiate_login_uri": tool_urls["login"],
        "redirect_uris": [tool_urls["launch"]],
        "jwks_uri": tool_urls["jwks"],
        "scope": " ".join(scope for scope in SCOPES if scope in supported_scopes),
        TOOL_CONFIGURATION_CLAIM: {
            "domain": tool_urls["domain"],
            "description": DESCRIPTION,
            "target_link_uri": tool_urls["launch"],
            "custom_parameters": CUSTOM_PARAMETERS,
            "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
            "messages": messages,
            **vendor.tool_extension,
        },
    }
