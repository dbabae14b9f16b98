from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from grading.accounts.permissions import get_authenticated_teacher, get_authenticated_user
from grading.assignments.models import Rubric
from grading.assignments.rubrics import services
from grading.assignments.rubrics.forms import RubricEditor
from grading.assignments.selectors import get_rubric, get_selectable_rubrics
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.views import paginate_objects


@require_safe
def rubric_list_view(request: HttpRequest) -> HttpResponse:
    page = paginate_objects(request, get_selectable_rubrics(get_authenticated_teacher(request)))
    return render(request, "assignments/rubrics.html", {"page": page})


@require_safe
def rubric_detail_view(request: HttpRequest, rubric_id: int) -> HttpResponse:
    rubric = get_rubric(get_authenticated_user(request), rubric_id)
    return render(request, "assignments/rubric.html", {"rubric": rubric})


def create_rubric_view(request: HttpRequest, rubric_id: int | None = None) -> HttpResponse:
    """Create a rubric, starting from a copy of `rubric_id` if given."""
    initial_spec = None
    if rubric_id is not None:
        source_rubric = get_rubric(get_authenticated_user(request), rubric_id).spec
        initial_spec = source_rubric.model_copy(
            update={"label": f"{source_rubric.label[:93]} (copy)"}
        )
    save_rubric = partial(services.create_rubric, get_authenticated_teacher(request))
    return _handle_editor(request, RubricEditor(get_post_data(request), initial_spec), save_rubric)


def edit_rubric_view(request: HttpRequest, rubric_id: int) -> HttpResponse:
    rubric = get_rubric(get_authenticated_user(request), rubric_id, require_owner=True)
    save_rubric = partial(services.revise_rubric, rubric)
    return _handle_editor(
        request, RubricEditor(get_post_data(request), rubric.spec), save_rubric, rubric
    )


def _handle_editor(
    request: HttpRequest,
    editor: RubricEditor,
    save_rubric: Callable[[Any], Rubric],
    original_rubric: Rubric | None = None,
) -> HttpResponse:
    if editor.is_valid():
        with add_errors_to_form(editor.metadata_form):
            saved_rubric = save_rubric(editor.definition)
            if original_rubric and saved_rubric.pk != original_rubric.pk:
                messages.success(request, "Saved as a new version. Earlier work keeps the old one.")
            else:
                messages.success(request, "The rubric is saved.")
            return redirect(saved_rubric)
    context = {
        "editor": editor,
        "rubric": original_rubric,
        "is_in_use": original_rubric and original_rubric.assignments.exists(),
    }
    return render(request, "assignments/rubric_editor.html", context)


@require_POST
def retire_rubric_view(request: HttpRequest, rubric_id: int) -> HttpResponse:
    services.retire_rubric(
        get_rubric(get_authenticated_user(request), rubric_id, require_owner=True)
    )
    messages.success(request, "The rubric is off your list. Assignments that use it keep it.")
    return redirect("assignments:rubrics")
