"""How each vendor's LMS differs from the specification."""

from dataclasses import dataclass, field
from typing import Any

from django.db import models

NOT_A_STUDENT_MESSAGE = (
    "This person can't be graded there. Check that they are enrolled as a student."
)
CANVAS_PREFIX = "https://canvas.instructure.com/lti/"
CANVAS_PLACEMENTS = ("assignment_selection", "link_selection")
CANVAS_DATE_PREFIX = "canvas_"
CANVAS_DATE_VARIABLES = {
    f"{CANVAS_DATE_PREFIX}due_at": "$Canvas.assignment.dueAt.iso8601",
    f"{CANVAS_DATE_PREFIX}lock_at": "$Canvas.assignment.lockAt.iso8601",
}
MISSING_LINK_LINE_ITEM_STATUS = 412
"""Canvas's status for a new line item whose link has none yet. It accepts a standalone one."""


class Product(models.TextChoices):
    CANVAS = "canvas", "Canvas"
    MOODLE = "moodle", "Moodle"
    BLACKBOARD = "blackboard", "Blackboard"
    BRIGHTSPACE = "brightspace", "Brightspace"
    OPEN_EDX = "openedx", "Open edX"
    OTHER = "other", "Another LMS"


@dataclass(frozen=True, kw_only=True)
class Vendor:
    # Registration
    family_codes: tuple[str, ...] = ()
    """Substrings of its `product_family_code`."""
    has_shared_issuer: bool = False
    has_tenant_per_deployment: bool = False
    """Whether its schools share one client id, so their user and context ids may collide."""
    grants_unlisted_scopes: bool = False
    uses_canvas_placements: bool = False
    token_audience: str = ""

    # Courses
    requires_integer_maximum: bool = False
    """Deep Linking accepts only an integer `scoreMaximum`."""
    lists_assistants_as_students: bool = False

    # Grades
    counts_attempts: bool = False
    """Whether it has Canvas's submission extension, with its own attempts and late policy."""
    appends_comments: bool = False
    has_html_comments: bool = False
    shows_submitted: bool = True
    can_clear_grades: bool = True
    override_hint: str = ""
    """Instructions for teachers. Set if the platform ignores scores after a manual edit."""
    locked_grade_status: int | None = None
    has_404_only_for_deleted_line_items: bool = False
    """If false, HTTP 404 can also mean that the student has no result."""
    errors_by_status: dict[int, str] = field(default_factory=dict)

    @property
    def deep_linking_extension(self) -> dict[str, Any]:
        """Extra fields of the Deep Linking message in a Dynamic Registration request."""
        placements = [CANVAS_PREFIX + name for name in CANVAS_PLACEMENTS]
        return {"placements": placements} if self.uses_canvas_placements else {}

    @property
    def tool_extension(self) -> dict[str, Any]:
        """Extra fields of the tool configuration in a Dynamic Registration request."""
        return {f"{CANVAS_PREFIX}privacy_level": "public"} if self.uses_canvas_placements else {}

    def build_score_extension(
        self, submitted_at: str, is_attempt_report: bool, attempt_fields: dict[str, Any]
    ) -> dict[str, Any]:
        """Return the extra fields of a score: Canvas's submission extension, or none."""
        if not self.counts_attempts:
            return {}
        fields: dict[str, Any] = {"new_submission": False, "preserve_score": is_attempt_report}
        if submitted_at:
            fields["submitted_at"] = submitted_at
        return {f"{CANVAS_PREFIX}submission": fields | attempt_fields}


VENDORS: dict[str, Vendor] = {
    Product.CANVAS: Vendor(
        family_codes=("canvas",),
        has_shared_issuer=True,
        uses_canvas_placements=True,
        counts_attempts=True,
        appends_comments=True,
    ),
    Product.MOODLE: Vendor(
        family_codes=("moodle",),
        requires_integer_maximum=True,
        lists_assistants_as_students=True,
        shows_submitted=False,
        override_hint=(
            "Any edit in Moodle, even of the feedback alone, marks a grade as overridden. "
            "For yours to count, edit that grade in Moodle and untick Overridden."
        ),
        locked_grade_status=500,
        has_404_only_for_deleted_line_items=True,
        errors_by_status={400: NOT_A_STUDENT_MESSAGE},
    ),
    Product.BLACKBOARD: Vendor(
        family_codes=("blackboard",),
        has_shared_issuer=True,
        has_tenant_per_deployment=True,
        grants_unlisted_scopes=True,
        has_html_comments=True,
    ),
    Product.BRIGHTSPACE: Vendor(
        family_codes=("desire2learn", "brightspace"),
        token_audience="https://api.brightspace.com/auth/token",
        errors_by_status={403: "This person isn't enrolled in the course there."},
    ),
    Product.OPEN_EDX: Vendor(requires_integer_maximum=True, can_clear_grades=False),
    Product.OTHER: Vendor(),
}

ERRORS_BY_PHRASE = {
    "unpublished": "The assignment is unpublished there. Publish it, then try again.",
    "course has concluded": "The course has concluded there. Reopen it, then try again.",
    "attempts": "The student has no attempts left there. Give them another, then try again.",
}
"""Messages keyed by a phrase in Canvas's response body. All have HTTP status 422."""


def build_canvas_configuration(
    tool_urls: dict[str, str],
    description: str,
    scopes: list[str],
    custom_parameters: dict[str, str],
) -> dict[str, Any]:
    """Return the JSON that configures a Canvas developer key."""
    placement = {
        "message_type": "LtiDeepLinkingRequest",
        "target_link_uri": tool_urls["launch"],
        "selection_width": 900,
        "selection_height": 700,
    }
    extension = {
        "platform": "canvas.instructure.com",
        "domain": tool_urls["domain"],
        "privacy_level": "public",
        "settings": {
            "text": "Traitmark",
            "icon_url": tool_urls["icon"],
            "placements": [{"placement": name, **placement} for name in CANVAS_PLACEMENTS],
        },
    }
    return {
        "title": "Traitmark",
        "description": description,
        "oidc_initiation_url": tool_urls["login"],
        "target_link_uri": tool_urls["launch"],
        "public_jwk_url": tool_urls["jwks"],
        "scopes": scopes,
        "custom_fields": custom_parameters,
        "extensions": [extension],
    }


def build_attempt_fields(launch_url: str, *, is_new: bool) -> dict[str, Any]:
    """Return the `attempt_fields` that report an attempt. `launch_url` may be empty."""
    fields: dict[str, Any] = {"new_submission": is_new}
    if launch_url:
        fields.update(submission_type="basic_lti_launch", submission_data=launch_url)
    return fields


def detect_product(family_code: str) -> Product:
    for product, vendor in VENDORS.items():
        if any(code in family_code.lower() for code in vendor.family_codes):
            return Product(product)
    return Product.OTHER
