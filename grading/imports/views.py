"""Teacher views for importing essays."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments.selectors import get_assignment
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.strings import parse_id
from grading.core.views import paginate_objects
from grading.courses.selectors import get_active_students
from grading.courses.tables.forms import TableOptionsForm
from grading.imports import services
from grading.imports.forms import ForStudentForm, ImportForm, MatchesForm
from grading.imports.models import ImportBatch, ImportItem
from grading.imports.parser import MAX_ITEMS, ROLES
from grading.imports.selectors import (
    get_assignment_imports,
    get_import,
    get_import_item,
    get_import_items,
)
from grading.submissions.services import check_stays_anonymous, submit_essay
from scorer.documents import MAX_ARCHIVE_BYTES


def allow_large_uploads(view: Any) -> Callable[..., HttpResponse]:
    """Raise the request body limit of `view` to `MAX_ARCHIVE_BYTES`, plus 1 MiB for other form
    fields.
    """
    view.max_body_bytes = MAX_ARCHIVE_BYTES + 2**20
    return view


def start_import_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_assignment(teacher, assignment_id, course_id=course_id, role=Role.TEACHER)
    form = ImportForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        with add_errors_to_form(form):
            files = form.cleaned_data["file"]
            return redirect(services.start_import(assignment, teacher, files, is_interactive=True))
    context = {
        "course": assignment.course,
        "assignment": assignment,
        "form": form,
        "max_items": MAX_ITEMS,
        "page": paginate_objects(request, get_assignment_imports(assignment)),
    }
    return render(request, "imports/start.html", context)


def submit_for_student_view(
    request: HttpRequest, course_id: int, assignment_id: int, student_id: int
) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_assignment(teacher, assignment_id, course_id=course_id, role=Role.TEACHER)
    student = get_object_or_404(get_active_students(assignment.course), pk=student_id)
    form = ForStudentForm(get_post_data(request), request.FILES or None)
    if form.is_valid():
        with add_errors_to_form(form):
            check_stays_anonymous(assignment, student)
            if file := form.cleaned_data["file"]:
                batch = services.start_import(
                    assignment, teacher, [file], student=student, is_interactive=True
                )
                return redirect(batch)
            submit_essay(assignment, student, form.cleaned_data["text"], submitted_by=teacher)
            messages.success(request, f"Submitted for {student}.")
            return redirect(assignment)
    context = {"course": assignment.course, "assignment": assignment, "student": student}
    return render(request, "imports/for_student.html", {**context, "form": form})


def import_preview_view(request: HttpRequest, course_id: int, import_id: int) -> HttpResponse:
    batch = get_import(get_authenticated_user(request), import_id, course_id=course_id)
    student_index, page = (
        services.build_student_index(batch.assignment),
        paginate_objects(request, get_import_items(batch)),
    )
    import_items = list(page)
    if request.method == "POST":
        # Items are ordered by state, so the displayed items may have moved to another page.
        item_ids = [pk for pk in request.POST.getlist("item") if parse_id(pk) is not None]
        import_items = list(get_import_items(batch).filter(pk__in=item_ids))
    form = MatchesForm(get_post_data(request), import_items, student_index)
    # A sample essay beside a sample name would identify an anonymous student.
    table_forms = [
        TableOptionsForm(
            get_post_data(request), staged_table, ROLES, show_samples=not batch.assignment.anonymous
        )
        for staged_table in services.get_tables(batch)
    ]
    if form.is_valid() and not any(table_form.errors for table_form in table_forms):
        with add_errors_to_form(form):
            services.assign_students(batch, choices := form.get_changed_choices())
            if changed_forms := [
                table_form for table_form in table_forms if table_form.needs_reread()
            ]:
                return _reread_tables(request, batch, changed_forms)
            if "submit" in request.POST and choices.keys() & services.get_duplicate_warnings(batch):
                message = "Nothing was submitted yet. A student whom you chose has another essay."
                messages.warning(request, f"{message} Check the note below, then submit again.")
                return redirect(request.get_full_path())
            return _handle_action(request, batch)
    warnings = services.get_duplicate_warnings(batch)
    context = {
        "course": batch.assignment.course,
        "assignment": batch.assignment,
        "batch": batch,
        "rows": [
            (import_item, field, warnings.get(import_item.pk))
            for import_item, field in form.get_rows()
        ],
        "second_essay_count": len(warnings),
        "counts": [(state, getattr(batch, state)) for state in ImportItem.State],
        "labels": student_index.labels.values(),
        "form": form,
        "tables": table_forms,
        "page": page,
    }
    return render(request, "imports/preview.html", context)


def _reread_tables(
    request: HttpRequest, batch: ImportBatch, table_forms: list[TableOptionsForm]
) -> HttpResponse:
    for table_form in table_forms:
        table_form.apply_options()
        services.reread_table(batch, table_form.staged_table)
    if "submit" in request.POST:
        message = "Nothing was submitted yet. The columns changed, so check the essays again."
        messages.warning(request, message)
    return redirect(batch)


def _handle_action(request: HttpRequest, batch: ImportBatch) -> HttpResponse:
    if "submit" in request.POST:
        count = services.submit_import(batch, get_authenticated_user(request))
        messages.success(request, f"Submitted {count:,} new essay{pluralize(count)}.")
        return redirect(batch)
    if "match" in request.POST:
        services.rematch_import(batch)
    messages.success(request, "Saved. Check the names, then submit the essays.")
    return redirect(request.get_full_path())


@require_safe
def import_item_view(
    request: HttpRequest, course_id: int, import_id: int, item_id: int
) -> HttpResponse:
    batch = get_import(get_authenticated_user(request), import_id, course_id=course_id)
    context = {"course": batch.assignment.course, "assignment": batch.assignment, "batch": batch}
    return render(
        request, "imports/item.html", {**context, "item": get_import_item(batch, item_id)}
    )


@require_POST
def discard_import_view(request: HttpRequest, course_id: int, import_id: int) -> HttpResponse:
    batch = get_import(get_authenticated_user(request), import_id, course_id=course_id)
    services.discard_import(batch)
    messages.success(request, "The upload is deleted. Essays that were submitted from it stay.")
    return redirect("imports:start", course_id, batch.assignment_id)
