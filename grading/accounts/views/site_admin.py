"""The admin's page: inviting teachers, resetting passwords, and the notice to students."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from grading.accounts import forms, one_time_links, services
from grading.accounts.models import Invitation
from grading.accounts.permissions import get_authenticated_admin
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.models import SiteSettings
from grading.core.services import set_notice
from grading.core.views import paginate_objects


def school_view(request: HttpRequest) -> HttpResponse:
    admin = get_authenticated_admin(request)
    invitation_form = forms.InvitationForm(get_post_data(request, "invite"))
    reset_form = forms.UsernameForm(get_post_data(request, "reset"))
    notice_form = forms.NoticeForm(
        get_post_data(request, "reword"), initial={"notice": SiteSettings.get_current().notice}
    )
    context: dict[str, Any] = {
        "invitation_form": invitation_form,
        "reset_form": reset_form,
        "notice_form": notice_form,
    }
    if invitation_form.is_valid():
        context["new_invitation"] = one_time_links.invite_teacher(**invitation_form.cleaned_data)
        context["invitation_form"] = forms.InvitationForm()
    if reset_form.is_valid():
        with add_errors_to_form(reset_form):
            user = services.get_active_account(reset_form.cleaned_data["username"])
            context["link"] = one_time_links.issue_reset_link(user, admin)
    if notice_form.is_valid():
        set_notice(notice_form.cleaned_data["notice"])
        messages.success(request, "The notice is saved.")
        return redirect("accounts:school")
    context["page"] = paginate_objects(request, one_time_links.get_open_invitations())
    return render(request, "accounts/school.html", context)


@require_POST
def withdraw_invitation_view(request: HttpRequest, invitation_id: int) -> HttpResponse:
    get_authenticated_admin(request)
    one_time_links.withdraw_invitation(get_object_or_404(Invitation, pk=invitation_id))
    messages.success(request, "The invitation is withdrawn.")
    return redirect("accounts:school")
