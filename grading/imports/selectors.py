"""Authorized queries for imports, which only a course's teachers can access."""

from django.db.models import Case, Count, Q, QuerySet, Value, When
from django.db.models.functions import Left
from django.shortcuts import get_object_or_404

from grading.accounts.models import Role, User
from grading.assignments.models import Assignment
from grading.courses.selectors import filter_by_membership, get_authorized_or_404
from grading.imports.models import ImportBatch, ImportItem

OPENING_LENGTH = 200
_STATE_COUNTS = {
    state: Count("items", filter=Q(items__state=state)) for state in ImportItem.State.values
}


def get_import(user: User, pk: int, *, course_id: int | None = None) -> ImportBatch:
    """Return the import with `pk`, annotated with its item count under the name of each state."""
    batches = ImportBatch.objects.select_related("assignment__course", "assignment__rubric")
    batches = filter_by_membership(batches.annotate(**_STATE_COUNTS), user, "assignment__course")
    return get_authorized_or_404(batches, Role.TEACHER, pk=pk, assignment__course=course_id)


def get_assignment_imports(assignment: Assignment) -> QuerySet[ImportBatch]:
    """Return the imports of `assignment` with their item counts.

    The caller authorizes `assignment`.
    """
    return assignment.imports.annotate(**_STATE_COUNTS).order_by("-pk")


def get_import_items(batch: ImportBatch) -> QuerySet[ImportItem]:
    """Return the items of `batch` annotated with `opening`, unmatched items first.

    Items identify their students, so `opening` is empty on an anonymous assignment.
    """
    state_order = Case(
        *(When(state=state, then=index) for index, state in enumerate(ImportItem.State.values))
    )
    import_items = batch.items.select_related("student").defer("text", "data")
    is_anonymous = batch.assignment.anonymous
    opening_text = Value("") if is_anonymous else Left("text", OPENING_LENGTH)
    return import_items.annotate(opening=opening_text, hides_text=Value(is_anonymous)).order_by(
        state_order, "pk"
    )


def get_import_item(batch: ImportBatch, pk: int) -> ImportItem:
    return get_object_or_404(get_import_items(batch), pk=pk)
