"""Teacher views: selecting a link's assignment, and grade sync status."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from grading.accounts.models import Role
from grading.accounts.permissions import get_authenticated_user
from grading.assignments import views as assignment_views
from grading.assignments.models import Assignment
from grading.assignments.selectors import get_assignment, get_user_assignments
from grading.core.absolute_urls import build_public_url
from grading.core.forms import add_errors_to_messages, get_post_data
from grading.core.views import build_error_response, paginate_objects
from grading.courses.models import Course
from grading.courses.selectors import get_course
from grading.lti import deep_linking, nrps
from grading.lti.ags import services, sync_status
from grading.lti.claims import LaunchMessage
from grading.lti.forms import AssignmentChoiceForm
from grading.lti.launch import PENDING_LAUNCH_KEY
from grading.lti.models import Context
from grading.lti.selectors import get_sync_state, get_sync_states


@require_http_methods(["GET", "HEAD", "POST"])
def select_assignment_view(request: HttpRequest, course_id: int) -> HttpResponse:
    user = get_authenticated_user(request)
    course = get_course(user, course_id, role=Role.TEACHER)
    pending_launch = request.session.get(PENDING_LAUNCH_KEY, {})
    if pending_launch.get("course") != course.pk:
        return build_error_response(
            request, 400, "invalid", "To link an assignment, start in your LMS."
        )
    message = LaunchMessage.model_validate(pending_launch["message"])
    assignments = get_user_assignments(user).filter(course=course, archived=False)
    form = AssignmentChoiceForm(get_post_data(request), assignments=assignments)
    if message.deep_linking and "cancel" in request.POST:
        return _complete_selection(request, course, message, None)
    if form.is_valid():
        return _complete_selection(request, course, message, form.cleaned_data["assignment"])
    context = {
        "form": form,
        "message": message,
        "lti_context": course.lti_context,
        "is_selection_page": True,
    }
    return render(
        request, "lti/select_assignment.html", {**context, "has_assignments": assignments.exists()}
    )


def _complete_selection(
    request: HttpRequest, course: Course, message: LaunchMessage, assignment: Assignment | None
) -> HttpResponse:
    del request.session[PENDING_LAUNCH_KEY]
    if assignment and not message.deep_linking:
        deep_linking.bind_link(course.lti_context, message, assignment)
        messages.success(request, "The link now leads to this assignment.")
        return redirect("reviews:queue", course.pk, assignment.pk)
    registration, launch_url = (
        course.lti_context.registration,
        build_public_url(request, "lti:launch"),
    )
    token = deep_linking.build_deep_link_response(registration, message, assignment, launch_url)
    context = {"message": message, "token": token, "platform_name": registration.platform_name}
    return render(request, "lti/deep_link_response.html", context)


def create_linked_assignment_view(request: HttpRequest, course_id: int) -> HttpResponse:
    """Serve the standard assignment form, and redirect to the selection page on success."""
    response = assignment_views.create_assignment_view(request, course_id)
    return redirect("lti:choose", course_id) if response.status_code == 302 else response


@require_http_methods(["GET", "HEAD", "POST"])
def grade_sync_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    user = get_authenticated_user(request)
    assignment = get_assignment(user, assignment_id, course_id=course_id, role=Role.TEACHER)
    sync_states = get_sync_states(user).filter(link__assignment=assignment)
    if request.method == "POST":
        services.retry_syncs(sync_states)
        messages.success(request, "Traitmark is trying again.")
        return redirect("lti:grades", course_id, assignment_id)
    page, lti_context = (
        paginate_objects(request, sync_status.order_syncs_by_status(sync_states)),
        _get_lti_context(assignment.course),
    )
    context = {
        "course": assignment.course,
        "assignment": assignment,
        "lti_context": lti_context,
        "roster_job": lti_context and lti_context.syncs.order_by("pk").last(),
        "page": page,
        "sync_summaries": [sync_status.summarize_sync_state(sync_state) for sync_state in page],
        "counts": sync_status.count_syncs_by_status(sync_states),
    }
    return render(request, "lti/grades.html", context)


@require_POST
def update_sync_state_view(request: HttpRequest, course_id: int, cell_id: int) -> HttpResponse:
    sync_state = get_sync_state(get_authenticated_user(request), cell_id, course_id=course_id)
    decision = request.POST.get("answer")
    with add_errors_to_messages(request):
        if decision in ("replace", "keep"):
            services.resolve_conflict(
                sync_state,
                remote_grade=request.POST.get("edit", ""),
                should_overwrite=decision == "replace",
            )
        else:
            services.retry_syncs(sync_state.link.cells.filter(pk=sync_state.pk))
    return redirect("lti:grades", course_id, sync_state.link.assignment_id)


@require_POST
def sync_roster_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    user = get_authenticated_user(request)
    assignment = get_assignment(user, assignment_id, course_id=course_id, role=Role.TEACHER)
    with add_errors_to_messages(request):
        nrps.request_sync(_get_lti_context(assignment.course))
    return redirect("lti:grades", course_id, assignment_id)


def _get_lti_context(course: Course) -> Context | None:
    return Context.objects.select_related("registration").filter(course=course).first()
