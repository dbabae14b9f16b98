from django.contrib.auth.views import LogoutView
from django.urls import path

from grading.accounts.views import auth, site_admin

app_name = "accounts"
urlpatterns = [
    path("sign-in/", auth.SignInView.as_view(), name="sign-in"),
    path("sign-in/forgot/", auth.forgot_password_view, name="forgot"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("setup/<token>/", auth.setup_view, name="setup"),
    path("invitation/<token>/", auth.invitation_view, name="invitation"),
    path("start/<token>/", auth.reset_password_view, name="reset"),
    path("account/", auth.account_view, name="account"),
    path("account/email/", auth.recovery_email_view, name="recovery"),
    path("account/password/", auth.PasswordChangeView.as_view(), name="password"),
    path("school/", site_admin.school_view, name="school"),
    path(
        "school/invitations/<int:invitation_id>/withdraw/",
        site_admin.withdraw_invitation_view,
        name="withdraw",
    ),
]
