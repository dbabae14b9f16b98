"""Finds import items that have no student, and identify their author only by name."""

import re
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import F

from grading.accounts.models import Role, User
from grading.courses.models import Membership
from grading.imports.author_identifiers import extract_author_identifiers
from grading.imports.matcher import AuthorIdentifiers, StudentIndex
from grading.imports.models import ImportItem

AMBIGUOUS_AUTHOR_NOTE = (
    "It may be by a student who has been erased. Choose a student only if you are sure."
)
_LEFT_COURSE_SUFFIX = " has left the course."
_NAMED_ROW_PATTERN = re.compile(r", row \d+ \((.+)\)$")


def find_matching_items(students: Sequence[User]) -> tuple[list[int], list[int]]:
    """Return the ids of unmatched items that match only `students`, and of the ambiguous ones."""
    student_ids = {student.pk for student in students}
    courses = Membership.objects.filter(user__in=student_ids).values("course")
    items_by_course = defaultdict(list)
    unmatched_items = ImportItem.objects.filter(student=None, batch__assignment__course__in=courses)
    annotated_items = unmatched_items.only("clues", "place", "note").annotate(
        course=F("batch__assignment__course")
    )
    for import_item in annotated_items.iterator():
        items_by_course[import_item.course].append(
            (import_item.pk, _get_author_identifiers(import_item))
        )
    matched_ids: list[int] = []
    ambiguous_ids: list[int] = []
    for course, course_items in items_by_course.items():
        members = User.objects.filter(memberships__course=course, memberships__role=Role.STUDENT)
        roster = StudentIndex(members.only("name", "username", "email"))
        for pk, identifiers in course_items:
            if (candidate_ids := roster.find_candidates(identifiers)) & student_ids:
                (matched_ids if candidate_ids <= student_ids else ambiguous_ids).append(pk)
    return matched_ids, ambiguous_ids


def exclude_from_matching(ambiguous_ids: Sequence[int]) -> None:
    """Replace the items' notes, which name both students, and prevent automatic rematching.

    Rematching would assign them to the remaining student.
    """
    ImportItem.objects.filter(pk__in=ambiguous_ids, student=None).exclude(
        state=ImportItem.State.UNREADABLE
    ).update(note=AMBIGUOUS_AUTHOR_NOTE, chosen=True)


def _get_author_identifiers(import_item: ImportItem) -> AuthorIdentifiers:
    """Return the author identifiers of `import_item`.

    An unreadable item stores none, so they are parsed from its location.
    """
    if import_item.note.endswith(_LEFT_COURSE_SUFFIX):
        return AuthorIdentifiers(name=import_item.note.removesuffix(_LEFT_COURSE_SUFFIX))
    if import_item.clues:
        return AuthorIdentifiers(**import_item.clues)
    if (identifiers := extract_author_identifiers(import_item.place)).from_lms:
        return identifiers
    row_match = _NAMED_ROW_PATTERN.search(import_item.place)
    return (
        AuthorIdentifiers(name=row_match[1])
        if row_match
        else AuthorIdentifiers(path=import_item.place)
    )
