"""Handles a verified launch: provisions the user and the course, and selects the target page."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import Role, User
from grading.assignments.deadlines import set_lms_dates
from grading.core.strings import parse_id
from grading.courses.models import Course, Membership
from grading.courses.services import create_course, enroll_user
from grading.jobs.models import Job
from grading.lti import deep_linking, identities
from grading.lti.claims import TEST_USER_ROLE, LaunchMessage
from grading.lti.exceptions import LaunchError
from grading.lti.models import Context, ContextMembership, Registration, ResourceLink
from grading.lti.nrps import refresh_roster_if_stale, request_sync
from grading.lti.oidc import check_deployment
from grading.lti.tenants import get_tenant
from grading.reviews.gradebook import get_gradebook_entry
from grading.submissions.models import Submission
from grading.submissions.selectors import get_submissions

PENDING_LAUNCH_KEY = "lti_choosing"
"""Session key of a launch that is waiting for the teacher to select an assignment."""


@dataclass(frozen=True)
class LaunchResult:
    user: User
    context: Context
    path: str
    assignment_id: int | None = None
    session_data: dict[str, Any] = field(default_factory=dict)


def handle_launch(registration: Registration, message: LaunchMessage) -> LaunchResult:
    user, context = _provision_user(registration, message)
    if user is None or context is None:
        raise LaunchError("role", f"Roles: {', '.join(message.roles)[:500] or 'none'}.")
    is_teacher = message.role == Role.TEACHER
    if message.kind == "LtiDeepLinkingRequest":
        return _start_assignment_selection(user, context, message, "not_teacher")
    if submission := _get_target_submission(user, context, message):
        # The student controls this URL, so it grants no access to the assignment.
        return LaunchResult(user, context, _get_submission_path(submission, is_teacher))
    link = deep_linking.resolve_link(context, message)
    if link is None:
        if message.kind == "LtiSubmissionReviewRequest":
            raise LaunchError("unlinked")
        return _start_assignment_selection(user, context, message, "unlinked")
    if message.kind == "LtiSubmissionReviewRequest":
        if submission := _get_reviewed_submission(user, link, message):
            return LaunchResult(
                user, context, _get_submission_path(submission, is_teacher), link.assignment_id
            )
    elif not is_teacher:
        set_lms_dates(
            link.assignment, user, message.get_date("due_at"), message.get_date("lock_at")
        )
    view_name = "reviews:queue" if is_teacher else "submissions:write"
    path = reverse(view_name, args=[context.course_id, link.assignment_id])
    return LaunchResult(user, context, path, link.assignment_id)


@transaction.atomic
def _provision_user(
    registration: Registration, message: LaunchMessage
) -> tuple[User | None, Context | None]:
    """Provision and return the user and context of `message`.

    If it has no course role, deactivates any existing membership and returns `(None, None)`.
    """
    identities.lock_registration(registration)
    check_deployment(registration, message.deployment_id)
    registration = get_tenant(registration, message.deployment_id)
    identities.lock_registration(registration)
    if message.role is None:
        Membership.objects.filter(
            user__lti_identity__registration=registration,
            user__lti_identity__subject=message.subject,
            course__lti_context__in=registration.contexts.filter(lms_id=message.context.id),
        ).update(is_active=False)
        return None, None
    user = identities.provision_users(registration, [message])[message.subject]
    if not user.is_active:
        raise LaunchError("disabled")
    context = _get_or_create_context(registration, message)
    if is_preview := _is_role_switch(context, user, message):
        context.seats.filter(user=user).update(is_previewing=True)
        request_sync(context)  # The roster may confirm that the user is now a student.
        user = identities.get_preview_account(registration, user)
    is_new = not user.memberships.filter(course=context.course_id).exists()
    enroll_user(context.course, user, message.role)
    launch_fields = {"launched_at": timezone.now(), "is_previewing": False}
    may_be_unlisted = is_new and (
        message.role == Role.TEACHER or TEST_USER_ROLE in message.roles or is_preview
    )
    ContextMembership.objects.update_or_create(
        context=context,
        user=user,
        defaults=launch_fields,
        create_defaults={**launch_fields, "may_be_unlisted": may_be_unlisted},
    )
    refresh_roster_if_stale(context)
    return user, context


def _is_role_switch(context: Context, user: User, message: LaunchMessage) -> bool:
    """Return whether a teacher is previewing as a student. Only the roster can rule that out."""
    if message.role != Role.STUDENT or not context.roster_url:
        return False
    if context.syncs.filter(state=Job.State.FAILED).exists():
        return False
    teacher_memberships = context.course.memberships.filter(
        user=user, role=Role.TEACHER, is_active=True
    )
    student_listings = context.seats.filter(user=user, is_listed_as_student=True)
    return teacher_memberships.exists() and not student_listings.exists()


def _get_or_create_context(registration: Registration, message: LaunchMessage) -> Context:
    title = message.context.title or message.context.label
    context = registration.contexts.filter(lms_id=message.context.id).first()
    if context is None:
        course = create_course(title=title or f"Course {message.context.id}"[:200])
        context = registration.contexts.create(lms_id=message.context.id, course=course)
    elif title:
        Course.objects.filter(pk=context.course_id).exclude(title=title).update(title=title)
    if message.roster.context_memberships_url not in ("", context.roster_url):
        context.roster_url = message.roster.context_memberships_url
        context.save(update_fields=["roster_url"])
    return context


def _start_assignment_selection(
    user: User, context: Context, message: LaunchMessage, error_code: str
) -> LaunchResult:
    if message.role != Role.TEACHER:
        raise LaunchError(error_code)
    settings = message.deep_linking
    if settings and "ltiResourceLink" not in settings.accept_types:
        raise LaunchError("incomplete", "This place in the LMS doesn't accept LTI links.")
    session_data = {
        PENDING_LAUNCH_KEY: {
            "course": context.course_id,
            "message": message.model_dump(by_alias=True),
        }
    }
    return LaunchResult(
        user, context, reverse("lti:choose", args=[context.course_id]), session_data=session_data
    )


def _get_target_submission(
    user: User, context: Context, message: LaunchMessage
) -> Submission | None:
    """Return the submission in the target URL, if any.

    Canvas has no Submission Review: its SpeedGrader launches the URL that was posted with the
    score.
    """
    submission_id = parse_qs(urlsplit(message.target).query).get("submission", [""])[0]
    if parse_id(submission_id) is None:
        return None
    return (
        get_submissions(user).filter(pk=submission_id, assignment__course=context.course_id).first()
    )


def _get_reviewed_submission(
    user: User, link: ResourceLink, message: LaunchMessage
) -> Submission | None:
    subject = message.for_user.subject if message.for_user else ""
    identity = link.context.registration.identities.filter(subject=subject).first()
    counted_submission = identity and get_gradebook_entry(link.assignment, identity.user).submission
    return (
        get_submissions(user).filter(pk=counted_submission.pk).first()
        if counted_submission
        else None
    )


def _get_submission_path(submission: Submission, is_teacher: bool) -> str:
    course_id = submission.assignment.course_id
    if is_teacher and submission.is_anonymous:  # The gradebook has just shown the author.
        return reverse("reviews:queue", args=[course_id, submission.assignment_id])
    view_name = "reviews:review" if is_teacher else "submissions:detail"
    return reverse(view_name, args=[course_id, submission.pk])
