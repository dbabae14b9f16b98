"""Views for a teacher's saved comments."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from grading.accounts.permissions import get_authenticated_user
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.views import paginate_objects
from grading.reviews.forms import SavedCommentForm
from grading.reviews.saved_comments import (
    create_saved_comment,
    delete_saved_comment,
    update_saved_comment,
)
from grading.reviews.selectors import get_saved_comment


def saved_comments_view(request: HttpRequest) -> HttpResponse:
    """List or add saved comments. Returns JSON to the review page's script."""
    teacher, form = get_authenticated_user(request), SavedCommentForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            create_saved_comment(teacher, form.cleaned_data["text"])
    if form.is_bound and not request.accepts("text/html"):
        error_messages = [str(error) for errors in form.errors.values() for error in errors]
        return JsonResponse({"problem": " ".join(error_messages)})
    if form.is_valid():
        messages.success(request, "Added to your bank.")
        return redirect("reviews:bank")
    page = paginate_objects(request, teacher.bank.all())
    return render(request, "reviews/saved_comments.html", {"form": form, "page": page})


def edit_saved_comment_view(request: HttpRequest, comment_id: int) -> HttpResponse:
    comment = get_saved_comment(get_authenticated_user(request), comment_id)
    if "remove" in request.POST:
        delete_saved_comment(comment)
        messages.success(request, f"Removed from your bank: “{comment}”")
        return redirect("reviews:bank")
    form = SavedCommentForm(get_post_data(request), initial={"text": comment.text})
    if form.is_valid():
        update_saved_comment(comment, form.cleaned_data["text"])
        return redirect("reviews:bank")
    return render(request, "reviews/saved_comment_form.html", {"form": form})
