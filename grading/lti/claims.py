"""Validated models of the claims in a launch message or an NRPS membership."""

import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from grading.accounts.models import Role
from grading.core.strings import sanitize_text
from grading.jobs.outbox.http_client import get_origin
from grading.lti.models import MAX_ID_LENGTH, MAX_URL_LENGTH
from grading.lti.vendors import CANVAS_DATE_PREFIX, CANVAS_DATE_VARIABLES

LTI_CLAIM_PREFIX = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING_CLAIM_PREFIX = "https://purl.imsglobal.org/spec/lti-dl/claim/"
_AGS_PREFIX = "https://purl.imsglobal.org/spec/lti-ags/"
_NRPS_PREFIX = "https://purl.imsglobal.org/spec/lti-nrps/"
_CONTEXT_ROLE_PREFIX = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
TEST_USER_ROLE = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"

SCORE_SCOPE = f"{_AGS_PREFIX}scope/score"
RESULT_SCOPE = f"{_AGS_PREFIX}scope/result.readonly"
LINE_ITEM_SCOPE = f"{_AGS_PREFIX}scope/lineitem"
LINE_ITEM_READ_SCOPE = f"{_AGS_PREFIX}scope/lineitem.readonly"
ROSTER_SCOPE = f"{_NRPS_PREFIX}scope/contextmembership.readonly"

CUSTOM_PARAMETERS = {
    "due_at": "$ResourceLink.submission.endDateTime",
    "lock_at": "$ResourceLink.available.endDateTime",
    **CANVAS_DATE_VARIABLES,
    "course_history": "$Context.id.history",
    "link_history": "$ResourceLink.id.history",
}
"""The custom parameters requested from every platform."""
SELECTION_PARAMETER = "traitmark_pick"


def _validate_url(url: str) -> str:
    if not get_origin(url):
        raise ValueError("must be a web address")
    return url


MessageType = Literal[
    "LtiResourceLinkRequest", "LtiDeepLinkingRequest", "LtiSubmissionReviewRequest"
]
Id = Annotated[str, Field(max_length=MAX_ID_LENGTH)]
Url = Annotated[str, Field(max_length=MAX_URL_LENGTH), AfterValidator(_validate_url)]
Label = Annotated[str, AfterValidator(lambda text: " ".join(text.split())[:200])]


class ClaimModel(BaseModel):
    """Base model that treats null, "", [] and {} as an absent field, as platforms use all four."""

    model_config = ConfigDict(coerce_numbers_to_str=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_values(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        nonblank_fields = {
            key: value for key, value in data.items() if value not in (None, "", [], {})
        }
        return {
            key: sanitize_text(value) if isinstance(value, str) else value
            for key, value in nonblank_fields.items()
        }


class UserClaims(ClaimModel):
    subject: Id = Field(alias="user_id")
    roles: list[str] = []
    name: Label = ""
    given_name: Label = ""
    family_name: Label = ""
    email: str = ""
    status: str = "Active"

    @property
    def full_name(self) -> str:
        return self.name or f"{self.given_name} {self.family_name}".strip()[:200]

    @property
    def role(self) -> Role | None:
        """The course role, from context roles only.

        Sub-roles are ignored: Open edX gives the teaching assistant sub-role to students who
        moderate its forums.
        """
        context_roles = {role.removeprefix(_CONTEXT_ROLE_PREFIX) for role in self.roles}
        if "Instructor" in context_roles:
            return Role.TEACHER
        return Role.STUDENT if "Learner" in context_roles else None


class ResourceClaim(ClaimModel):
    id: Id
    title: Label = ""
    label: Label = ""


class AgsEndpointClaim(ClaimModel):
    scope: list[str] = []
    lineitems: Url = ""
    lineitem: Url = ""


class NrpsClaim(ClaimModel):
    context_memberships_url: Url = ""


class LaunchPresentationClaim(ClaimModel):
    return_url: str = ""


class DeepLinkingSettingsClaim(ClaimModel):
    deep_link_return_url: Url
    accept_types: list[str] = []
    accept_lineitem: bool = True
    data: Any = None


class LaunchMessage(UserClaims):
    """The claims of a launch. The inherited user claims describe the launching user."""

    subject: Id = Field(alias="sub")
    roles: Annotated[list[str], Field(alias=f"{LTI_CLAIM_PREFIX}roles")] = []
    version: Annotated[Literal["1.3.0"], Field(alias=f"{LTI_CLAIM_PREFIX}version")]
    kind: Annotated[MessageType, Field(alias=f"{LTI_CLAIM_PREFIX}message_type")]
    deployment_id: Annotated[Id, Field(alias=f"{LTI_CLAIM_PREFIX}deployment_id")]
    target: Annotated[str, Field(alias=f"{LTI_CLAIM_PREFIX}target_link_uri")] = ""
    context: Annotated[ResourceClaim, Field(alias=f"{LTI_CLAIM_PREFIX}context")]
    link: Annotated[ResourceClaim | None, Field(alias=f"{LTI_CLAIM_PREFIX}resource_link")] = None
    for_user: Annotated[UserClaims | None, Field(alias=f"{LTI_CLAIM_PREFIX}for_user")] = None
    custom: Annotated[dict[str, Any], Field(alias=f"{LTI_CLAIM_PREFIX}custom")] = {}
    presentation: Annotated[
        LaunchPresentationClaim, Field(alias=f"{LTI_CLAIM_PREFIX}launch_presentation")
    ] = LaunchPresentationClaim()
    grades: Annotated[AgsEndpointClaim, Field(alias=f"{_AGS_PREFIX}claim/endpoint")] = (
        AgsEndpointClaim()
    )
    roster: Annotated[NrpsClaim, Field(alias=f"{_NRPS_PREFIX}claim/namesroleservice")] = NrpsClaim()
    deep_linking: Annotated[
        DeepLinkingSettingsClaim | None,
        Field(alias=f"{DEEP_LINKING_CLAIM_PREFIX}deep_linking_settings"),
    ] = None

    @model_validator(mode="after")
    def _validate_required_claim(self) -> LaunchMessage:
        name, claim = {
            "LtiResourceLinkRequest": ("resource_link", self.link),
            "LtiDeepLinkingRequest": ("deep_linking_settings", self.deep_linking),
            "LtiSubmissionReviewRequest": ("for_user", self.for_user),
        }[self.kind]
        if claim is None:
            raise ValueError(f"{self.kind} needs {name}")
        return self

    def get_custom_parameter(self, name: str) -> str:
        """Return custom parameter `name`, or "" if it is missing or an unsubstituted variable."""
        value = self.custom.get(name)
        return sanitize_text(value) if isinstance(value, str) and not value.startswith("$") else ""

    def get_date(self, name: str) -> datetime | None:
        for text in (
            self.get_custom_parameter(CANVAS_DATE_PREFIX + name),
            self.get_custom_parameter(name),
        ):
            if timestamp := parse_time(text):
                return timestamp
        return None

    @property
    def selection_key(self) -> uuid.UUID | None:
        with suppress(ValueError):
            return uuid.UUID(self.get_custom_parameter(SELECTION_PARAMETER))
        return None

    def get_history(self, name: str) -> list[str]:
        """Return the ancestor link or context ids in custom parameter `name`, newest first."""
        return [lms_id.strip() for lms_id in self.get_custom_parameter(name).split(",")[:50]]

    @property
    def origins(self) -> set[str]:
        """The origins of the message's platform URLs. A hosted site's differs from its issuer."""
        return_url = self.deep_linking.deep_link_return_url if self.deep_linking else ""
        urls = (
            return_url,
            self.presentation.return_url,
            self.grades.lineitems,
            self.grades.lineitem,
        )
        return {get_origin(url) for url in urls} - {""}


def parse_time(text: str) -> datetime | None:
    with suppress(ValueError):
        timestamp = datetime.fromisoformat(text)
        if 1971 < timestamp.year < 9000:
            return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    return None
