"""Defines the rows that a privacy request covers. Preview, export and deletion share the scope."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

from grading.accounts.models import Role, User
from grading.assignments.models import Assignment
from grading.courses.models import Course, Membership
from grading.imports.models import ImportItem
from grading.lti.models import GradeSyncJob
from grading.partners.models import WebhookDelivery
from grading.privacy import unmatched_imports
from grading.privacy.ownership_graph import (
    ForeignKeyPath,
    ModelClass,
    build_lookup,
    get_actor_keys,
    get_owner_lookup,
    get_ownership_paths,
)
from grading.reviews.models import Review
from grading.submissions.models import Draft, PendingUpload, Result, Submission
from grading.training import erasure as training
from grading.training.models import Table, TableRow

COUNT_LABELS: dict[ModelClass, str] = {
    User: "Accounts",
    Course: "Courses",
    Assignment: "Assignments",
    Membership: "Enrolments",
    Submission: "Essays",
    Draft: "Drafts",
    PendingUpload: "Files not handed in",
    ImportItem: "Lines in teachers' imports",
    Result: "Model results and their vectors",
    Review: "Reviews",
    GradeSyncJob: "Grade posts",
    WebhookDelivery: "Webhooks",
    Table: "Training tables",
    TableRow: "Rows in training tables",
}
"""The models that previews and the audit log count. The labels are stored in the log."""
FILE_COUNT_LABEL = "Original files"

IS_STAFF_OR_TEACHER = (
    Q(is_staff=True)
    | Q(is_superuser=True)
    | Exists(Membership.objects.filter(user=OuterRef("pk"), role=Role.TEACHER, is_active=True))
)


@dataclass(frozen=True)
class DataScope:
    roots: Sequence[QuerySet[Any]]
    """The root querysets, in a valid deletion order. The scope includes every row that they own."""
    users: Sequence[User] = ()
    """The users all of whose essays are in the scope."""
    ambiguous_item_ids: Sequence[int] = ()
    """Ids of import items that also match another student. They are outside the scope."""

    @property
    def model_classes(self) -> list[ModelClass]:
        return list(
            dict.fromkeys(
                model_class
                for root_queryset in self.roots
                for model_class in _get_paths(root_queryset)
            )
        )

    def get_queryset(self, model_class: ModelClass) -> QuerySet[Any]:
        all_rows = model_class._base_manager.order_by()
        querysets = [
            all_rows.filter(**{f"{build_lookup(path)}__in": root_queryset.values("pk")})
            if path
            else root_queryset
            for root_queryset in self.roots
            for path in _get_paths(root_queryset).get(model_class, ())
        ]
        if len(querysets) < 2:
            return querysets[0].order_by() if querysets else all_rows.none()
        first_id_query, *other_id_queries = (
            queryset.order_by().values("pk") for queryset in querysets
        )
        return all_rows.filter(pk__in=first_id_query.union(*other_id_queries))

    def iter_file_names(self) -> Iterator[QuerySet[Any]]:
        """Yield a queryset of stored file names for each `FileField` in the scope."""
        for model_class in self.model_classes:
            for field in model_class._meta.fields:
                if isinstance(field, models.FileField):
                    queryset = self.get_queryset(model_class).exclude(**{field.name: ""})
                    yield queryset.values_list(field.name, flat=True)

    def count_records(self) -> dict[str, int]:
        counts = {
            label: self.get_queryset(model_class).count()
            for model_class, label in COUNT_LABELS.items()
        }
        counts[FILE_COUNT_LABEL] = sum(names.count() for names in self.iter_file_names())
        return {label: count for label, count in counts.items() if count}


def _get_paths(root_queryset: QuerySet[models.Model]) -> dict[ModelClass, list[ForeignKeyPath]]:
    return get_ownership_paths(root_queryset.model)


def filter_student_only_users(users: QuerySet[User]) -> QuerySet[User]:
    """Return the `users` who aren't staff or teachers, and whom no record names as an actor."""
    actor_conditions = (
        Exists(key.model._base_manager.filter(**{key.name: OuterRef("pk")}))
        for key in get_actor_keys()
    )
    return users.filter(~IS_STAFF_OR_TEACHER, *(~condition for condition in actor_conditions))


def must_keep_account(user: User) -> bool:
    return not filter_student_only_users(User.objects.filter(pk=user.pk)).exists()


def build_student_scope(students: Sequence[User], *, include_accounts: bool = True) -> DataScope:
    """Return the scope of all data about `students`.

    If not `include_accounts`, the scope has only their work as students.
    """
    users = User.objects.filter(pk__in=[student.pk for student in students])
    item_ids, ambiguous_ids = unmatched_imports.find_matching_items(students)
    unlinked_roots = [
        ImportItem.objects.filter(pk__in=item_ids),
        *map(training.get_student_rows, students),
    ]
    work_roots = (
        [users]
        if include_accounts
        else build_work_scope(Membership.objects.filter(user__in=users)).roots
    )
    return DataScope([*unlinked_roots, *work_roots], students, ambiguous_ids)


def build_work_scope(memberships: QuerySet[Membership]) -> DataScope:
    """Return the scope of the work under `memberships`, including the student memberships."""
    course_paths, root_querysets = get_ownership_paths(Course), []
    for model_class, paths in get_ownership_paths(User).items():
        for path in paths:
            if path and model_class in course_paths and path[0].related_model not in course_paths:
                user_lookup, course_lookup = (
                    build_lookup(path),
                    get_owner_lookup(Course, model_class),
                )
                selected_memberships = (
                    memberships.filter(role=Role.STUDENT) if user_lookup == "user" else memberships
                )
                queryset = model_class._base_manager.filter(
                    Exists(
                        selected_memberships.filter(
                            user=OuterRef(user_lookup), course=OuterRef(course_lookup)
                        )
                    ),
                    **{f"{user_lookup}__in": selected_memberships.values("user")},
                )
                root_querysets.append(queryset)
    return DataScope(sorted(root_querysets, key=lambda queryset: queryset.model is Membership))


def build_course_scope(course: Course) -> DataScope:
    return DataScope([Course.objects.filter(pk=course.pk)])


def get_exclusive_students(course: Course) -> QuerySet[User]:
    """Return the student-only users whose only membership is in `course`."""
    other_memberships = Membership.objects.filter(user=OuterRef("pk")).exclude(course=course)
    members = User.objects.filter(memberships__course=course, memberships__role=Role.STUDENT)
    return filter_student_only_users(members.filter(~Exists(other_memberships), can_teach=False))
