"""Serialization of AGS scores, and parsing of AGS results."""

import html
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.utils.html import strip_tags

from grading.jobs.outbox.exceptions import RetryableDeliveryError
from grading.lti import client
from grading.lti.claims import RESULT_SCOPE, parse_time
from grading.lti.models import Registration
from grading.lti.vendors import Vendor

ROUNDING_TOLERANCE = 0.005
"""The largest rounding error of a platform's grade, as a fraction of the maximum."""
_RESULTS_MEDIA_TYPE = "application/vnd.ims.lis.v2.resultcontainer+json"


@dataclass(frozen=True)
class ScoreValue:
    out_of: float = 1
    points: float | None = None

    @property
    def fraction(self) -> float | None:
        return None if self.points is None else self.points / self.out_of

    def __str__(self) -> str:
        return "no grade" if self.points is None else f"{self.points:g} / {self.out_of:g}"


@dataclass(frozen=True)
class AgsScore(ScoreValue):
    """A score to post. Without `points` it clears the grade, unless it reports an `attempt`."""

    comment: str = ""
    submitted_at: str = ""
    attempt: int = 0

    @classmethod
    def from_dict(cls, fields: dict[str, Any] | None) -> AgsScore:
        """Load a score from a `GradeSyncState` JSON field. None gives an empty score."""
        return cls(**(fields or {}))


@dataclass(frozen=True)
class AgsResult(ScoreValue):
    exists: bool = False
    comment: str = ""
    changed_at: datetime | None = None

    def matches_fraction(self, fraction: float | None) -> bool:
        """Return whether the result equals `fraction`, allowing for two-decimal rounding."""
        if fraction is None or self.points is None:
            return fraction is None and self.points is None
        return abs(self.points - fraction * self.out_of) <= min(0.0051, self.out_of / 1000)

    def matches_comment(self, comment: str) -> bool:
        """Return whether the result has `comment`, as plain text or HTML, ignoring whitespace."""
        remote_comments = (self.comment, html.unescape(strip_tags(self.comment)))
        return any(
            "".join(remote_comment.split()) == "".join(comment.split())
            for remote_comment in remote_comments
        )


def serialize_score(
    score: AgsScore,
    vendor: Vendor,
    subject: str,
    timestamp: datetime,
    attempt_fields: dict[str, Any],
) -> dict[str, Any]:
    is_graded = score.points is not None
    body: dict[str, Any] = {
        "userId": subject,
        "timestamp": format_timestamp(timestamp),
        "activityProgress": "Completed" if is_graded else "Submitted",
        "gradingProgress": "FullyGraded" if is_graded else "PendingManual",
        "scoreMaximum": score.out_of,  # Moodle requires it even without a score.
    }
    if is_graded:
        body["scoreGiven"] = score.points
    if score.submitted_at:
        body["submission"] = {"submittedAt": score.submitted_at}
    if score.comment:
        html_comment = "<br>".join(html.escape(score.comment).splitlines())
        body["comment"] = html_comment if vendor.has_html_comments else score.comment
    return body | vendor.build_score_extension(
        score.submitted_at, bool(score.attempt), attempt_fields
    )


def format_timestamp(timestamp: datetime) -> str:
    return timestamp.astimezone(UTC).isoformat(timespec="milliseconds")


def fetch_result(registration: Registration, line_item_url: str, subject: str) -> AgsResult:
    url = client.build_subresource_url(line_item_url, "results", user_id=subject)
    may_be_absent = not registration.vendor.has_404_only_for_deleted_line_items
    try:
        # Open edX ignores the `user_id` filter and lists every user.
        for page in client.iter_pages(
            registration, RESULT_SCOPE, url, _RESULTS_MEDIA_TYPE, may_be_absent=may_be_absent
        ):
            for result in page:
                if str(result["userId"]) == subject:
                    points = result.get("resultScore")
                    return AgsResult(
                        exists=True,
                        points=None if points is None else float(points),
                        out_of=float(result.get("resultMaximum") or 1),
                        comment=str(result.get("comment") or ""),
                        changed_at=parse_time(str(result.get("timestamp"))),
                    )
    except (KeyError, TypeError, ValueError) as error:
        raise RetryableDeliveryError("The gradebook's reply couldn't be understood.") from error
    return AgsResult()
