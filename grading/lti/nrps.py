"""Names and Role Provisioning Services: synchronizes a course's memberships with its roster."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, When
from django.utils import timezone

from grading.accounts.models import Role
from grading.core.exceptions import ConflictError
from grading.courses.models import Membership
from grading.jobs.outbox.exceptions import RetryableDeliveryError
from grading.jobs.outbox.services import retry_jobs_now
from grading.jobs.services import enqueue_job
from grading.lti import client, identities
from grading.lti.claims import ROSTER_SCOPE, UserClaims
from grading.lti.models import Context, ContextMembership, RosterSyncJob
from grading.lti.sessions import SESSION_TTL
from grading.submissions.models import Submission

ROSTER_TTL = timedelta(minutes=15)
_MEMBERSHIP_MEDIA_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"


def refresh_roster_if_stale(context: Context) -> None:
    recent_jobs = context.syncs.filter(created_at__gt=timezone.now() - ROSTER_TTL)
    if context.roster_url and not recent_jobs.exists():
        request_sync(context)


@transaction.atomic
def request_sync(context: Context | None) -> None:
    if not (context and context.roster_url):
        raise ConflictError("The LMS doesn't share this course's roster.", code="no_roster")
    identities.lock_registration(context.registration)
    context.syncs.exclude(finished_at=None).delete()
    if context.syncs.exists():
        retry_jobs_now(context.syncs.all())
    else:
        enqueue_job(RosterSyncJob(context=context))


def sync_roster(context: Context) -> None:
    started_at = timezone.now()
    pages = client.iter_pages(
        context.registration, ROSTER_SCOPE, context.roster_url, _MEMBERSHIP_MEDIA_TYPE
    )
    try:
        roster = [UserClaims.model_validate(member) for page in pages for member in page["members"]]
    except (KeyError, TypeError, ValueError) as error:
        raise RetryableDeliveryError(
            "The roster couldn't be understood, so nothing was changed."
        ) from error
    if not roster:
        raise RetryableDeliveryError("The roster came back empty, so nothing was changed.")
    _apply_roster(context, roster, started_at)


@transaction.atomic
def _apply_roster(context: Context, roster: list[UserClaims], started_at: datetime) -> None:
    registration, memberships = context.registration, context.course.memberships
    identities.lock_registration(registration)
    active_members = [member for member in roster if member.role and member.status == "Active"]
    users = identities.provision_users(registration, active_members)
    roles = {users[member.subject].pk: member.role for member in active_members if member.role}
    student_ids = [pk for pk, role in roles.items() if role == Role.STUDENT]
    context.seats.update(
        is_listed_as_student=Case(When(user__in=student_ids, then=True), default=False)
    )
    # A launch's role takes precedence, unless a teacher's last launch and the roster both say
    # student.
    demoted_memberships = context.seats.filter(is_previewing=True, is_listed_as_student=True)
    preview_subjects = map(
        identities.get_preview_subject, demoted_memberships.values_list("user", flat=True)
    )
    memberships.filter(user__lti_identity__subject__in=list(preview_subjects)).update(
        is_active=False
    )
    non_demoted_memberships = context.seats.exclude(is_previewing=True, is_listed_as_student=True)
    launch_roles = dict(
        memberships.filter(user__in=non_demoted_memberships.values("user")).values_list(
            "user", "role"
        )
    )
    if registration.vendor.lists_assistants_as_students:
        for pk in _find_likely_assistants(context, student_ids):
            del roles[pk]
    Membership.objects.bulk_create(
        [
            Membership(course=context.course, user_id=pk, role=launch_roles.get(pk, role))
            for pk, role in roles.items()
        ],
        update_conflicts=True,
        unique_fields=["course", "user"],
        update_fields=["role", "is_active"],
    )
    listed_identities = registration.identities.filter(
        subject__in=[member.subject for member in roster]
    )
    context.seats.filter(user__in=listed_identities.values("user")).update(may_be_unlisted=False)
    is_recent_launch = Q(launched_at__gte=started_at) | Q(
        may_be_unlisted=True, launched_at__gt=started_at - SESSION_TTL
    )
    unlisted_memberships = memberships.filter(
        user__lti_identity__registration=registration
    ).exclude(user__in=roles)
    unlisted_memberships.exclude(
        user__in=context.seats.filter(is_recent_launch).values("user")
    ).update(is_active=False)


def _find_likely_assistants(context: Context, student_ids: list[int]) -> set[int]:
    """Return the `student_ids` that have launched only in other courses, and only as teachers.

    They aren't enrolled until a launch in `context` gives their actual role.
    """
    context_memberships = ContextMembership.objects.filter(
        user__in=student_ids, context__registration=context.registration
    )
    teacher_memberships = Membership.objects.filter(
        user=OuterRef("user"), course=OuterRef("context__course"), role=Role.TEACHER
    )
    launch_roles = list(
        context_memberships.annotate(teaches=Exists(teacher_memberships)).values_list(
            "user", "context", "teaches"
        )
    )
    excluded_ids = {
        user_id
        for user_id, context_id, is_teacher in launch_roles
        if context_id == context.pk or not is_teacher
    }
    submissions = Submission.objects.filter(assignment__course=context.course_id)
    candidate_ids = {user_id for user_id, _, _ in launch_roles} - excluded_ids
    return candidate_ids - set(
        submissions.filter(student__in=candidate_ids).values_list("student", flat=True)
    )


def process_roster_job(job: RosterSyncJob) -> None:
    sync_roster(job.context)
