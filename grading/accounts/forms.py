from typing import Any

from django import forms
from django.conf import settings
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth import forms as auth_forms

from grading.accounts import services
from grading.accounts.models import Invitation, User
from grading.core.exceptions import RateLimitError, ServiceError
from grading.core.models import SiteSettings

PASSWORD_HINT = "At least 10 characters. A few unrelated words work well."


def _add_recovery_email_field(form: forms.BaseForm, initial_email: str = "") -> None:
    if settings.SENDS_MAIL:
        form.fields["recovery_email"] = forms.EmailField(
            label="Your email",
            required=False,
            initial=initial_email,
            max_length=254,
            help_text="Optional. If you forget your password, a link is sent here.",
            widget=forms.EmailInput({"autocomplete": "email"}),
        )


def _configure_password_fields(form: forms.BaseForm, prefix: str) -> None:
    form.fields[f"{prefix}password1"].help_text = PASSWORD_HINT
    confirmation_field = form.fields[f"{prefix}password2"]
    confirmation_field.label, confirmation_field.help_text = "Type it again", ""


class PasswordErrorMixin(auth_forms.SetPasswordMixin[User]):
    """Reports password validator errors on the password field, not on its confirmation."""

    def validate_password_for_user(
        self, user: User, password_field_name: str = "password2"
    ) -> None:
        field_name = password_field_name.replace("2", "1")
        super().validate_password_for_user(user, password_field_name=field_name)


class SignInForm(auth_forms.AuthenticationForm):
    """Rate-limits attempts by username, because a whole school may share one IP address."""

    error_messages = {
        **auth_forms.AuthenticationForm.error_messages,
        "invalid_login": "That username and password don't match.",
    }

    def clean_username(self) -> str:
        username = self.cleaned_data["username"]
        user = services.find_account(username)
        return user.username if user else username

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        try:
            with services.limit_password_attempts(self.cleaned_data["username"]):
                return super().clean()
        except RateLimitError as error:
            raise forms.ValidationError(str(error), code=error.code) from error


class AdminSignInForm(AdminAuthenticationForm, SignInForm):
    pass


class NewAccountForm(PasswordErrorMixin, auth_forms.UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["name", "username"]
        labels = {"name": "Your name"}
        help_texts = {"username": "You sign in with this. Letters, digits and @ . + - _"}
        widgets = {"name": forms.TextInput({"autocomplete": "name"})}
        field_classes = {"username": auth_forms.UsernameField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].required = True
        self.fields["name"].help_text = "In full, as your school knows you."
        self.fields["username"].widget.attrs.pop("autofocus", None)
        _configure_password_fields(self, "")
        _add_recovery_email_field(self)

    @property
    def account_fields(self) -> dict[str, Any]:
        """The keyword arguments for `services.create_account`."""
        data = self.cleaned_data
        return {
            "username": data["username"],
            "name": data["name"],
            "password": data["password1"],
            "recovery_email": data.get("recovery_email", ""),
        }


class SetupForm(NewAccountForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["name"].required = False
        self.fields["name"].help_text = "Optional."


class ResetForm(PasswordErrorMixin, auth_forms.SetPasswordForm):
    def __init__(self, *args: Any, recovery_email: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _configure_password_fields(self, "new_")
        _add_recovery_email_field(self, recovery_email)


class PasswordChangeForm(PasswordErrorMixin, auth_forms.PasswordChangeForm):
    user: User

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _configure_password_fields(self, "new_")

    def clean_old_password(self) -> str:
        password = self.cleaned_data["old_password"]
        try:
            services.confirm_password(self.user, password)
        except ServiceError as error:
            raise forms.ValidationError(str(error), code=error.code) from error
        return password

    def save(self, commit: bool = True) -> User:
        services.set_password(self.user, self.cleaned_data["new_password1"])
        return self.user


class AdminPasswordForm(PasswordErrorMixin, auth_forms.AdminPasswordChangeForm):
    user: User

    def save(self, commit: bool = True) -> User:
        is_usable = self.cleaned_data["set_usable_password"]
        services.set_password(self.user, self.cleaned_data["password1"] if is_usable else None)
        return self.user


class RecoveryForm(forms.Form):
    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _add_recovery_email_field(self, user.recovery_email)
        self.order_fields(["recovery_email"])


class UsernameForm(forms.Form):
    username = auth_forms.UsernameField(max_length=150)


class InvitationForm(forms.ModelForm[Invitation]):
    class Meta:
        model = Invitation
        fields = ["name", "email"]
        labels = {"name": "Teacher's name"}
        help_texts = {"name": "", "email": "Optional. The link is mailed there."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not settings.SENDS_MAIL:
            del self.fields["email"]


class NoticeForm(forms.Form):
    notice = forms.CharField(
        label="Wording",
        required=False,
        max_length=SiteSettings._meta.get_field("notice").max_length,
        help_text="Empty it to go back to Traitmark's own wording.",
        widget=forms.Textarea({"rows": 4}),
    )
