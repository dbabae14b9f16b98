"""Views for signing in and for the user's account settings."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.http import require_http_methods

from grading.accounts import forms, one_time_links, services
from grading.accounts.models import User
from grading.accounts.permissions import get_authenticated_user, is_teacher
from grading.accounts.tokens import issue_token
from grading.core.exceptions import RateLimitError
from grading.core.forms import add_errors_to_form, get_post_data
from grading.core.views import require_link_token


def log_in_and_redirect(
    request: HttpRequest, user: User, message: str, redirect_to: Any = "dashboard:home"
) -> HttpResponse:
    """Log in `user`, who was authenticated by a one-time link, and redirect with `message`."""
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    messages.success(request, message)
    return redirect(redirect_to)


class SignInView(auth_views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = forms.SignInForm

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "too_many"):
            response.status_code = RateLimitError.status
        return response


@require_link_token
def setup_view(request: HttpRequest, token: str) -> HttpResponse:
    if not services.is_setup_token_valid(token):
        raise Http404
    form = forms.SetupForm(get_post_data(request))
    if form.is_valid():
        with add_errors_to_form(form):
            admin = services.create_admin(**form.account_fields)
            return log_in_and_redirect(request, admin, "You are the admin of this installation.")
    return render(request, "accounts/setup.html", {"form": form})


@require_link_token
def invitation_view(request: HttpRequest, token: str) -> HttpResponse:
    link = one_time_links.get_invitation(token)
    initial_data = {"name": link.name, "recovery_email": link.email}
    form = forms.NewAccountForm(get_post_data(request), initial=initial_data)
    if form.is_valid():
        with add_errors_to_form(form):
            teacher = one_time_links.accept_invitation(link, **form.account_fields)
            return log_in_and_redirect(
                request, teacher, f"Welcome. You sign in as {teacher.username}."
            )
    return render(request, "accounts/invitation.html", {"form": form})


@require_link_token
def reset_password_view(request: HttpRequest, token: str) -> HttpResponse:
    link = one_time_links.get_reset_link(token)
    # Keep `recovery_email` only if this link was mailed to it: another user may have set it.
    verified_email = "" if link.issuer_id else link.user.recovery_email
    form = forms.ResetForm(link.user, get_post_data(request), recovery_email=verified_email)
    if form.is_valid():
        with add_errors_to_form(form):
            user = one_time_links.reset_password(
                link,
                password=form.cleaned_data["new_password1"],
                recovery_email=form.cleaned_data.get("recovery_email", ""),
            )
            return log_in_and_redirect(
                request, user, f"Your password is set. You sign in as {user.username}."
            )
    return render(request, "accounts/reset_password.html", {"form": form, "account": link.user})


@login_not_required
def forgot_password_view(request: HttpRequest) -> HttpResponse:
    form = forms.UsernameForm(get_post_data(request)) if settings.SENDS_MAIL else None
    if form and form.is_valid():
        with add_errors_to_form(form):
            one_time_links.send_reset_email(form.cleaned_data["username"])
            messages.info(request, "If that account has an email, a link is on its way there.")
            return redirect("accounts:sign-in")
    return render(request, "accounts/forgot_password.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
def account_view(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and hasattr(request, "launch_session"):
        raise PermissionDenied(
            "A key can't be made here. Sign in to Traitmark with a password first."
        )
    token = issue_token(get_authenticated_user(request)) if request.method == "POST" else None
    context = {
        "token": token,
        "sends_mail": settings.SENDS_MAIL,
        "is_teacher": is_teacher(get_authenticated_user(request)),
    }
    return render(request, "accounts/account.html", context)


def recovery_email_view(request: HttpRequest) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return redirect("accounts:account")
    user = get_authenticated_user(request)
    form = forms.RecoveryForm(get_post_data(request), user=user)
    if form.is_valid():
        with add_errors_to_form(form):
            services.confirm_password(user, form.cleaned_data["password"])
            services.set_recovery_email(user, form.cleaned_data["recovery_email"])
            messages.success(request, "Your email is saved.")
            return redirect("accounts:account")
    return render(request, "accounts/recovery_email.html", {"form": form})


class PasswordChangeView(SuccessMessageMixin, auth_views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    form_class = forms.PasswordChangeForm
    success_url = reverse_lazy("accounts:account")
    success_message = (
        "Your password is changed. Any key that you made for other programs has stopped working."
    )
