from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseStopPolling, trigger_client_event

from grading.accounts.permissions import get_authenticated_user
from grading.core.forms import add_errors_to_form, add_errors_to_messages, get_post_data
from grading.fits import services
from grading.fits.forms import BlindSampleForm
from grading.fits.presenters import FitStatusPresenter
from grading.fits.status import FitStatus
from grading.reviews import blind_marking
from grading.reviews.selectors import get_teacher_assignment
from grading.reviews.views.assignments import build_assignment_context


def fit_status_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_teacher_assignment(teacher, assignment_id, course_id)
    form = BlindSampleForm(
        get_post_data(request), percent=blind_marking.get_sample_percent(assignment)
    )
    if form.is_valid():
        with add_errors_to_form(form):
            blind_marking.set_sample_percent(assignment, form.cleaned_data["blind_percent"])
            messages.success(request, "The number of essays with scores hidden is saved.")
            return redirect(request.path)
    context = {
        "form": form,
        "fit": FitStatusPresenter(assignment, teacher),
        "masked_count": blind_marking.count_masked_submissions(assignment),
    }
    return render(request, "fits/model.html", build_assignment_context(assignment) | context)


@require_POST
def set_fitting_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_teacher_assignment(teacher, assignment_id, course_id)
    with add_errors_to_messages(request):
        services.set_fitting_enabled(assignment, teacher, is_enabled="learn" in request.POST)
    return redirect("fits:model", course_id, assignment_id)


@require_safe
def poll_fit_status_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Return 204 while the fit is updating, then stop polling and trigger the `settled` event."""
    teacher = get_authenticated_user(request)
    if FitStatus(get_teacher_assignment(teacher, assignment_id, course_id), teacher).is_busy:
        return HttpResponse(status=204)
    return trigger_client_event(HttpResponseStopPolling(), "settled")
