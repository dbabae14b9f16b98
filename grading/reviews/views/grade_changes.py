"""The page that asks a teacher about outdated grades."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from grading.accounts.permissions import get_authenticated_user
from grading.core.forms import add_errors_to_messages
from grading.core.views import paginate_objects
from grading.reviews import grade_changes
from grading.reviews.models import GradeCheck
from grading.reviews.selectors import get_teacher_assignment
from grading.submissions.selectors import annotate_duplicate_names


def grade_changes_view(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    teacher = get_authenticated_user(request)
    assignment = get_teacher_assignment(teacher, assignment_id, course_id)
    if request.method == "POST":
        revision = request.POST.get("revision", "")
        with add_errors_to_messages(request):
            if "update" in request.POST:
                count = len(grade_changes.apply_grade_changes(assignment, teacher, revision))
                messages.success(request, f"Updated {count:,} grade{pluralize(count)}.")
            else:
                grade_changes.keep_released_grades(assignment, revision)
                messages.success(request, "The released grades stay as they are.")
            return redirect("reviews:students", course_id, assignment_id)
        return redirect("reviews:grade-changes", course_id, assignment_id)
    changes = grade_changes.find_grade_changes(assignment)
    page = paginate_objects(request, changes)
    annotate_duplicate_names([change.submission for change in page])
    context = {
        "course": assignment.course,
        "assignment": assignment,
        "page": page,
        "revision": grade_changes.get_revision(changes),
        "check": GradeCheck.objects.filter(assignment=assignment).first(),
    }
    return render(request, "reviews/grade_changes.html", context)
