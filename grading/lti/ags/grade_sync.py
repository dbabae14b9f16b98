"""Synchronizes one student's grade with a line item.

Each score is saved as `GradeSyncState.in_doubt` before it is posted. If the response or the worker
is lost, the next attempt reads the result to determine whether the score was delivered.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from grading.assignments.deadlines import get_submission_policy
from grading.core.absolute_urls import get_public_path
from grading.jobs.outbox.exceptions import (
    DeliveryError,
    PermanentDeliveryError,
    RetryableDeliveryError,
)
from grading.jobs.services import WORKER_LOST_MESSAGE, renew_lease
from grading.lti import client
from grading.lti.ags.line_items import resolve_line_item_url
from grading.lti.ags.payloads import (
    ROUNDING_TOLERANCE,
    AgsResult,
    AgsScore,
    fetch_result,
    format_timestamp,
    serialize_score,
)
from grading.lti.claims import RESULT_SCOPE, SCORE_SCOPE
from grading.lti.models import UNCHECKED_GRADE, GradeSyncJob, GradeSyncState, ResourceLink
from grading.lti.vendors import build_attempt_fields
from grading.reviews.gradebook import GradebookEntry, GradeStatus, get_gradebook_entry
from grading.submissions.models import Submission

UNREADABLE_GRADE = "a grade that Traitmark may not read"
WITHDRAWN_COMMENT = "The grade was withdrawn."
EXCUSED_COMMENT = "You are excused from this assignment."
_SCORE_MEDIA_TYPE = "application/vnd.ims.lis.v1.score+json"
_TIMESTAMP_RESOLUTION = timedelta(seconds=1)


def sync_grade(job: GradeSyncJob) -> None:
    synchronizer = _GradeSynchronizer(job)
    try:
        synchronizer.run()
    except PermanentDeliveryError as error:
        if error.status != 404 or not synchronizer.vendor.has_404_only_for_deleted_line_items:
            raise
        _mark_link_deleted(synchronizer.link)


def _mark_link_deleted(link: ResourceLink) -> None:
    """Mark `link` as deleted and drop its sync states.

    Raises `PermanentDeliveryError` unless the assignment has another link.
    """
    if not link.assignment.lti_links.filter(is_deleted=False).exclude(pk=link.pk).exists():
        raise PermanentDeliveryError(
            f"This activity has been deleted in {link.context.registration.platform_name}. "
            "Link the assignment there again, and its grades follow."
        )
    with transaction.atomic():
        ResourceLink.objects.filter(pk=link.pk).update(is_deleted=True)
        link.cells.all().delete()


class _GradeSynchronizer:
    def __init__(self, job: GradeSyncJob) -> None:
        self.job, self.sync_state, self.link = job, job.cell, job.cell.link
        self.registration = self.link.context.registration
        self.assignment, self.student = self.link.assignment, self.sync_state.student
        self.subject = self.student.lti_identity.subject
        self.vendor = self.registration.vendor
        self.line_item_url = ""
        self.may_have_consumed_attempt = False

    @property
    def posted_score(self) -> AgsScore:
        return AgsScore.from_dict(self.sync_state.posted)

    @property
    def has_grade(self) -> bool:
        return self.posted_score.points is not None

    def run(self) -> None:
        entry = get_gradebook_entry(self.assignment, self.student)
        unreported_submission = self._find_unreported_submission(entry)
        may_be_replaced = self.assignment.lti_links.filter(pk__gt=self.link.pk).exists()
        if not (
            self.sync_state.in_doubt
            or self._get_changed_score(entry)
            or unreported_submission
            or may_be_replaced
        ):
            self._check_remote_conflict(None, None)
            return
        if not self._resolve_line_item(is_required=entry.grade is not None):
            return
        result = self._fetch_result()
        self._reconcile_unconfirmed_post(result, self._get_changed_score(entry))
        remote_result, new_score = self._add_preserved_grade(result), self._get_changed_score(entry)
        if unreported_submission and self._can_report_submission(
            unreported_submission, remote_result, new_score
        ):
            self._report_submission(unreported_submission, remote_result)
        self._check_remote_conflict(new_score, remote_result)
        if new_score:
            self._post_grade(new_score, remote_result)

    def _get_changed_score(self, entry: GradebookEntry) -> AgsScore | None:
        """Return the score to post for `entry`, or None if the last posted score is current."""
        if entry.grade and entry.submission:
            submitted_at = self._get_submitted_at(entry.submission)
            expected_score = AgsScore(
                entry.grade.out_of, entry.grade.points, entry.comment, submitted_at
            )
            return expected_score if expected_score != self.posted_score else None
        if self.has_grade:
            comment = EXCUSED_COMMENT if entry.state == GradeStatus.EXCUSED else WITHDRAWN_COMMENT
            return AgsScore(self.assignment.points, comment=comment)
        return None

    def _find_unreported_submission(self, entry: GradebookEntry) -> Submission | None:
        """Return the latest submission if it is unreported.

        Once a grade is posted, only platforms that count attempts get reports.
        """
        if entry.state == GradeStatus.EXCUSED or (
            self.has_grade and not self.vendor.counts_attempts
        ):
            return None
        attempts = self.assignment.submissions.filter(student=self.student).defer("text")
        return attempts.filter(attempt__gt=self.sync_state.announced).order_by("attempt").last()

    def _can_report_submission(
        self, submission: Submission, remote_result: AgsResult | None, new_score: AgsScore | None
    ) -> bool:
        """Return whether a report is safe: on most platforms it erases an existing grade."""
        if self.vendor.counts_attempts or new_score:
            return self.vendor.counts_attempts
        if remote_result:
            return remote_result.points is None
        # A grade rarely precedes the first submission, and an unreported one may get a zero.
        is_first_report = submission.attempt == 1 and self.vendor.shows_submitted
        return is_first_report or self.link.allows_unchecked_posts

    def _get_submitted_at(self, submission: Submission) -> str:
        policy = get_submission_policy(self.assignment, self.student)
        submitted_at = submission.get_effective_submitted_at(policy.due_at)
        if self.vendor.counts_attempts and policy.applies_penalty:
            # Traitmark applies the late penalty, so Canvas's late policy must not apply it again.
            lms_dates = self.assignment.lms_dates.filter(student=self.student).first()
            submitted_at = min(
                submitted_at,
                (lms_dates and lms_dates.due_at) or self.assignment.due_at or submitted_at,
            )
        return format_timestamp(submitted_at)

    def _resolve_line_item(self, *, is_required: bool) -> bool:
        if SCORE_SCOPE in self.link.scopes:
            self.line_item_url = resolve_line_item_url(self.link, may_create=is_required)
        if is_required and not self.line_item_url:
            raise PermanentDeliveryError(
                f"This assignment has no gradebook column that Traitmark may use in "
                f"{self.registration.platform_name}. Let it take grades, then open it from "
                f"there once."
            )
        return bool(self.line_item_url)

    def _fetch_result(self) -> AgsResult | None:
        """Return the student's result, or None if the link lacks the result scope."""
        if RESULT_SCOPE not in self.link.scopes:
            return None
        return fetch_result(self.registration, self.line_item_url, self.subject)

    def _add_preserved_grade(self, result: AgsResult | None) -> AgsResult | None:
        """Return `result`, with the preserved grade restored if an attempt report emptied it."""
        if result and result.points is None and self.sync_state.preserved:
            return replace(result, **self.sync_state.preserved)
        return result

    def _reconcile_unconfirmed_post(
        self, remote_result: AgsResult | None, new_score: AgsScore | None
    ) -> None:
        if not self.sync_state.in_doubt:
            return
        unconfirmed_score = AgsScore.from_dict(self.sync_state.in_doubt)
        if unconfirmed_score.attempt:
            # A delivered attempt report leaves a result without points.
            self.may_have_consumed_attempt = remote_result is None or (
                remote_result.exists and remote_result.points is None
            )
        elif remote_result and _was_score_delivered(
            unconfirmed_score,
            self.posted_score,
            self._add_preserved_grade(remote_result) or remote_result,
        ):
            self._record_delivery(unconfirmed_score, remote_result)
        elif remote_result:
            self._save_sync_state(in_doubt=None)
        elif new_score != unconfirmed_score:  # Unverifiable, so a withdrawal must assume delivery.
            self._record_delivery(unconfirmed_score, None)

    def _report_submission(self, submission: Submission, remote_result: AgsResult | None) -> None:
        """Post a score without points for `submission`. Only this consumes a Canvas attempt."""
        submitted_at = self._get_submitted_at(submission)
        score = AgsScore(
            self.assignment.points, submitted_at=submitted_at, attempt=submission.attempt
        )
        url = ""
        if settings.PUBLIC_URL:
            url = f"{settings.PUBLIC_URL}{get_public_path('lti:launch')}?submission={submission.pk}"
        attempt_fields = build_attempt_fields(url, is_new=not self.may_have_consumed_attempt)
        if remote_result and remote_result.points is not None:
            self._save_sync_state(
                preserved={"points": remote_result.points, "out_of": remote_result.out_of}
            )
        try:
            self._post_score(score, remote_result, attempt_fields)
        except PermanentDeliveryError:
            if not self.vendor.counts_attempts:
                raise
            self._post_score(
                score, remote_result
            )  # No attempts remain: post without a new attempt.
        self._save_sync_state(announced=submission.attempt, in_doubt=None)

    def _check_remote_conflict(
        self, new_score: AgsScore | None, remote_result: AgsResult | None
    ) -> None:
        """Raise `PermanentDeliveryError` if `new_score` would overwrite a platform grade.

        A teacher's approval applies only to the exact pair of grades that they saw.
        """
        conflict = self._describe_conflict(new_score, remote_result) if new_score else ""
        withheld_score = asdict(new_score) if new_score and conflict else None
        if (conflict, withheld_score) != (self.sync_state.edit, self.sync_state.withheld):
            self._save_sync_state(edit=conflict, withheld=withheld_score, overrule=None)
        if conflict and not self.sync_state.overrule:
            if conflict == UNCHECKED_GRADE:
                raise PermanentDeliveryError(
                    f"Traitmark may not read grades in {self.registration.platform_name}, so "
                    f"sending this "
                    "assignment's grades replaces any that were entered there."
                )
            message = f"The gradebook has {conflict}, which Traitmark didn't put there."
            raise PermanentDeliveryError(f"{message} {self.vendor.override_hint}".strip())

    def _post_grade(self, score: AgsScore, remote_result: AgsResult | None) -> None:
        posted_comments = [
            post["comment"] for post in (self.sync_state.posted, self.sync_state.in_doubt) if post
        ]
        # Canvas appends each comment. Other platforms erase the comment if it is omitted.
        self._post_score(
            score,
            remote_result,
            omit_comment=self.vendor.appends_comments and score.comment in posted_comments,
        )
        updated_result = None
        with suppress(DeliveryError):
            updated_result = self._fetch_result()
        if (
            remote_result
            and updated_result
            and self._was_score_ignored(score, remote_result, updated_result)
        ):
            self._save_sync_state(in_doubt=None)
            recovery_hint = self.vendor.override_hint or "It may be locked or overridden there."
            raise PermanentDeliveryError(
                f"The gradebook still has {updated_result}, as it was. "
                f"{recovery_hint} Then try again."
            )
        self._record_delivery(score, updated_result)

    def _was_score_ignored(
        self, score: AgsScore, old_result: AgsResult, new_result: AgsResult
    ) -> bool:
        """Return whether the platform ignored `score`, given its results around the post."""
        if new_result.matches_fraction(score.fraction) and self.vendor.override_hint:
            is_new_comment = score.comment not in ("", self.posted_score.comment)
            is_unchanged = (new_result.points, new_result.comment) == (
                old_result.points,
                old_result.comment,
            )
            return is_new_comment and is_unchanged and not new_result.matches_comment(score.comment)
        if new_result.matches_fraction(score.fraction) or not new_result.matches_fraction(
            old_result.fraction
        ):
            return False
        if self.sync_state.edit:
            return True
        if score.fraction == self.posted_score.fraction:
            return False
        if self.vendor.override_hint:
            return True
        # Other platforms may round a grade, or be unable to clear one.
        if score.fraction is None or new_result.fraction is None:
            return new_result.fraction is None
        return abs(new_result.fraction - score.fraction) >= ROUNDING_TOLERANCE

    def _describe_conflict(self, score: AgsScore, remote_result: AgsResult | None) -> str:
        """Return the externally entered grade that `score` would overwrite, or "" if none."""
        if remote_result is None:
            if self.has_grade:
                return UNREADABLE_GRADE
            is_kept = self.sync_state.edit == UNCHECKED_GRADE and self.sync_state.overrule is False
            return "" if self.link.allows_unchecked_posts and not is_kept else UNCHECKED_GRADE
        expected_fractions = [score.fraction, self.posted_score.fraction]
        expected_fractions += [] if self.sync_state.shown is None else [self.sync_state.shown]
        return (
            ""
            if any(remote_result.matches_fraction(fraction) for fraction in expected_fractions)
            else str(remote_result)
        )

    def _post_score(
        self,
        score: AgsScore,
        remote_result: AgsResult | None,
        attempt_fields: dict[str, Any] | None = None,
        *,
        omit_comment: bool = False,
    ) -> None:
        # Moodle compares timestamps in whole seconds, including those of manual edits.
        previous_timestamps = [
            previous_timestamp
            for previous_timestamp in (
                self.sync_state.stamp,
                remote_result and remote_result.changed_at,
            )
            if previous_timestamp
        ]
        timestamp = max(
            [
                timezone.now(),
                *(
                    previous_timestamp + _TIMESTAMP_RESOLUTION
                    for previous_timestamp in previous_timestamps
                ),
            ]
        )
        outgoing_score = replace(score, comment="") if omit_comment else score
        body = serialize_score(
            outgoing_score, self.vendor, self.subject, timestamp, attempt_fields or {}
        )
        previous_unconfirmed_score = self.sync_state.in_doubt
        self._save_sync_state(in_doubt=asdict(score), stamp=timestamp)
        try:
            url = client.build_subresource_url(self.line_item_url, "scores")
            response = client.call_service(
                self.registration, SCORE_SCOPE, url, _SCORE_MEDIA_TYPE, body
            )
            if response.status == 409 or (
                response.status == 400 and response.contains_phrase("timestamp")
            ):
                raise RetryableDeliveryError(
                    "The gradebook has a newer entry.", is_possibly_delivered=True
                )
            if not response.ok:
                raise client.build_delivery_error(self.registration, response)
        except DeliveryError as error:
            if not error.is_possibly_delivered:
                self._save_sync_state(in_doubt=previous_unconfirmed_score)
            if (
                error.status
                and error.status == self.vendor.locked_grade_status
                and self._fetch_result()
            ):
                raise PermanentDeliveryError(
                    f"{self.registration.platform_name} is running, but refused this grade, as "
                    f"it does when "
                    "the grade or its column is locked. Unlock it there, then try again."
                ) from error
            raise

    def _record_delivery(self, score: AgsScore, remote_result: AgsResult | None) -> None:
        """Save `score` and the platform's value, which may be rescaled, clamped or penalized."""
        remote_fraction = remote_result.fraction if remote_result else None
        cleared_fields = {"in_doubt": None, "edit": "", "withheld": None, "overrule": None}
        self._save_sync_state(
            posted=asdict(score), shown=remote_fraction, preserved=None, **cleared_fields
        )

    @transaction.atomic
    def _save_sync_state(self, **fields: Any) -> None:
        if not renew_lease([self.job]):  # Another worker holds the lease, so this one must stop.
            raise RetryableDeliveryError(WORKER_LOST_MESSAGE)
        GradeSyncState.objects.filter(pk=self.sync_state.pk).update(**fields)
        for name, value in fields.items():
            setattr(self.sync_state, name, value)


def _was_score_delivered(
    unconfirmed_score: AgsScore, previous_score: AgsScore, remote_result: AgsResult
) -> bool:
    """Return whether `remote_result` has the unconfirmed score's new comment or else its points."""
    if (
        unconfirmed_score.comment
        and unconfirmed_score.comment != previous_score.comment
        and remote_result.comment
    ):
        return remote_result.matches_comment(unconfirmed_score.comment)
    return unconfirmed_score.fraction != previous_score.fraction and remote_result.matches_fraction(
        unconfirmed_score.fraction
    )
