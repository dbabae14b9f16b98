"""Simulates each vendor's LMS, based on its source code and documentation."""

import math
import time
from dataclasses import dataclass, field
from datetime import datetime

from tests.support.lms.server import Response

CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"


@dataclass
class GradebookEntry:
    """One student's grade in a line item."""

    score: float | None = None
    comments: list = field(default_factory=list)
    timestamp: float = 0
    submitted_at: str | None = None
    attempts: int = 0
    is_overridden: bool = False
    is_locked: bool = False
    is_result_empty: bool = False
    url: str | None = None
    posts: list = field(default_factory=list)

    def override_score(self, score):
        """Simulate a teacher's manual edit on the platform."""
        self.score, self.timestamp = score, max(self.timestamp, time.time())
        self.is_overridden, self.is_result_empty = True, False


@dataclass
class LineItem:
    maximum: float
    link: str = ""
    resource_id: str = ""
    is_published: bool = True
    is_concluded: bool = False
    is_deleted: bool = False
    allowed_attempts: float = math.inf
    due_at: datetime | None = None
    late_deduction: float = 0
    entries: dict = field(default_factory=dict)

    def __getitem__(self, subject):
        return self.entries.get(subject) or GradebookEntry()

    def scale_score(self, score):
        score_given = score.get("scoreGiven")
        return None if score_given is None else score_given * self.maximum / score["scoreMaximum"]


def _parse_timestamp(score):
    return datetime.fromisoformat(score["timestamp"]).timestamp()


class Vendor:
    """A platform that follows the specification exactly."""

    product = family = "other"
    issuer = None
    audience = None
    deployment_parameter = "lti_deployment_id"
    line_item_query = ""
    clock_skew_seconds = 0
    roster_page_size = line_items_page_size = 1000
    has_unprefixed_roster_roles = False
    sends_line_item_url = True
    supports_link_history = supports_date_variables = True
    requires_integer_maximum = requires_link_line_item = False
    storage_frame = None
    sends_storage_target = False

    def check_role(self, role):
        return None if role == "Learner" else Response({"error": "not a student"}, 422)

    def store_score(self, line_item, entry, score):
        """Store `score` in `entry` and return None, or return an error response."""
        if _parse_timestamp(score) <= entry.timestamp:
            return Response({"error": "conflict"}, 409)
        entry.score, entry.timestamp = line_item.scale_score(score), _parse_timestamp(score)
        entry.comments = [score["comment"]] if score.get("comment") else []
        entry.submitted_at = score.get("submission", {}).get("submittedAt", entry.submitted_at)
        return None


class Moodle(Vendor):
    product = family = "moodle"
    line_item_query = "?type_id=3"
    has_unprefixed_roster_roles = True
    supports_link_history = supports_date_variables = False
    requires_integer_maximum = True

    def check_role(self, role):
        return None if role == "Learner" else Response("", 400)

    def store_score(self, line_item, entry, score):
        if "scoreMaximum" not in score:
            return Response("", 400)
        if int(_parse_timestamp(score)) <= int(entry.timestamp):
            return Response("", 409)
        if entry.is_locked:
            return Response("", 500)
        previous_values = entry.score, entry.comments
        super().store_score(line_item, entry, score)
        if entry.is_overridden:
            entry.score, entry.comments = previous_values
        elif score["gradingProgress"] != "FullyGraded":
            entry.score = None
        elif entry.score is not None:
            entry.score = min(entry.score, line_item.maximum)
        return None


class Canvas(Vendor):
    product = family = "canvas"
    issuer = "https://canvas.instructure.com"
    deployment_parameter = "deployment_id"
    roster_page_size = 50
    supports_link_history = False
    requires_link_line_item = True
    storage_frame = "post_message_forwarding"
    sends_storage_target = True

    def store_score(self, line_item, entry, score):
        extension = score.get(CANVAS_SUBMISSION, {})
        is_new = extension.get("new_submission", True)
        if line_item.is_concluded:
            return Response({"errors": {"message": "This course has concluded"}}, 422)
        if not line_item.is_published:
            return Response({"errors": {"message": "This assignment is still unpublished"}}, 422)
        if _parse_timestamp(score) < entry.timestamp:
            return Response({"errors": {"message": "Provided timestamp is too early"}}, 400)
        if is_new and entry.attempts >= line_item.allowed_attempts:
            return Response({"errors": {"message": "No allowed attempts are left"}}, 422)
        if is_new:
            entry.attempts += 1
            entry.submitted_at = score.get("submission", {}).get("submittedAt", score["timestamp"])
            entry.url = extension.get("submission_data")
        entry.is_result_empty = "scoreGiven" not in score
        if not extension.get("preserve_score"):
            entry.score = line_item.scale_score(score)
            submitted_at = entry.submitted_at and datetime.fromisoformat(entry.submitted_at)
            if (
                entry.score
                and line_item.due_at
                and submitted_at
                and submitted_at > line_item.due_at
            ):
                entry.score -= line_item.late_deduction
        entry.comments += [score["comment"]] if score.get("comment") else []
        entry.timestamp = _parse_timestamp(score)
        return None


class Blackboard(Vendor):
    product, family = "blackboard", "BlackboardLearn"
    issuer = "https://blackboard.com"
    storage_frame = "lti_storage_frame"


class Brightspace(Vendor):
    product, family = "brightspace", "desire2learn"
    audience = "https://api.brightspace.com/auth/token"
    clock_skew_seconds = 45
    line_items_page_size = 200
    sends_line_item_url = False

    def check_role(self, role):
        status = {"Learner": None, None: 404, "left": 403}.get(role, 422)
        return status and Response("", status)


VENDORS = {vendor.product: vendor for vendor in (Canvas(), Moodle(), Blackboard(), Brightspace())}
