from collections.abc import Sequence

from django.db import IntegrityError, transaction

from grading.accounts.models import ResetLink, Role, User
from grading.accounts.one_time_links import issue_reset_links
from grading.core.exceptions import ConflictError
from grading.courses.models import Course, Membership, Section
from grading.courses.roster.matcher import RosterMatch, RosterMatchStatus, match_roster
from grading.courses.roster.parser import RosterRow
from grading.courses.services import lock_course


@transaction.atomic
def apply_roster(
    course: Course, teacher: User, entries: Sequence[RosterRow], *, by_mail: bool = False
) -> tuple[list[RosterMatch], list[ResetLink]]:
    """Enroll the valid `entries` and return `(matches, reset_links)`, with a link for each new
    account.

    No membership is deactivated.
    """
    lock_course(course)
    matches = match_roster(course, teacher, entries)
    enrollments = [(match.user, match.entry.section) for match in matches if match.user]
    new_users = [
        match.user for match in matches if match.user and match.outcome == RosterMatchStatus.NEW
    ]
    for user in new_users:
        user.set_unusable_password()
    try:
        User.objects.bulk_create(new_users)
    except IntegrityError as error:
        message = "Someone has just taken one of these usernames. Nothing was added: try again."
        raise ConflictError(message, code="taken") from error

    sections = _get_or_create_sections(course, [name for _, name in enrollments if name])
    current_section_ids = dict(course.memberships.values_list("user", "section"))
    Membership.objects.bulk_create(
        [
            Membership(
                course=course,
                user=user,
                role=Role.STUDENT,
                section_id=sections[name.casefold()].pk
                if name
                else current_section_ids.get(user.pk),
            )
            for user, name in enrollments
        ],
        update_conflicts=True,
        unique_fields=["course", "user"],
        update_fields=["section", "is_active"],
    )
    return matches, issue_reset_links(new_users, teacher, by_mail=by_mail)


def _get_or_create_sections(course: Course, names: list[str]) -> dict[str, Section]:
    """Return the sections of `course` by casefolded name, creating any missing from `names`."""
    sections = {section.name.casefold(): section for section in course.sections.all()}
    for name in names:
        sections.setdefault(name.casefold(), Section(course=course, name=name))
    Section.objects.bulk_create(section for section in sections.values() if not section.pk)
    return sections
