"""Issues partner credentials, and submits essays on a student's behalf."""

import secrets

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from grading.accounts.models import Role, User
from grading.assignments.models import Assignment
from grading.core.strings import hash_text
from grading.courses.services import enroll_user
from grading.partners.models import Partner, new_secret
from grading.submissions.models import Submission
from grading.submissions.services import submit_essay
from grading.submissions.uploads import read_essay_file


def issue_secrets(partner: Partner) -> tuple[str, str]:
    """Return a new service token and webhook secret. Only the token's digest is stored."""
    token = secrets.token_urlsafe(32)
    partner.token_digest, partner.webhook_secret = hash_text(token), new_secret()
    partner.save(update_fields=["token_digest", "webhook_secret"])
    return token, partner.webhook_secret


def submit_partner_essay(
    partner: Partner,
    assignment: Assignment,
    *,
    student_id: str,
    student_name: str = "",
    text: str = "",
    file: UploadedFile | None = None,
    key: str = "",
) -> Submission:
    """Submit an essay for the partner's `student_id`, under that student's deadlines and limits.

    A rejected essay rolls back any new account.
    """
    text, original_file = read_essay_file(file) if file else (text, None)
    with transaction.atomic():
        student = _get_or_create_student(partner, student_id, student_name)
        # Don't reactivate a membership that a teacher has deactivated.
        if not student.memberships.filter(course=assignment.course_id).exists():
            enroll_user(assignment.course, student, Role.STUDENT)
        return submit_essay(assignment, student, text, key=key, original=original_file)


def _get_or_create_student(partner: Partner, external_id: str, name: str) -> User:
    Partner.objects.select_for_update(no_key=True).get(pk=partner.pk)
    user = User.objects.filter(
        outside_student__partner=partner, outside_student__outside_id=external_id
    ).first()
    if user is None:
        username = f"outside-{secrets.token_hex(10)}"
        user = User.objects.create_user(username, name=name or external_id[:200])
        partner.students.create(outside_id=external_id, user=user)
    elif name and name != user.name:
        user.name = name
        user.save(update_fields=["name"])
    return user
