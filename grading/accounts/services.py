from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core import signing
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import Invitation, ResetLink, User
from grading.accounts.tokens import revoke_token
from grading.core import rate_limits
from grading.core.exceptions import ConflictError, ServiceError
from grading.core.idempotency import delete_expired_form_submissions
from grading.core.models import ProcessStatus, RateLimitCounter
from grading.core.rate_limits import RateLimitedAction

MAX_PASSWORD_ATTEMPTS = 10
PASSWORD_ATTEMPT_WINDOW = timedelta(minutes=10)
SETUP_LINK_TTL = timedelta(days=1)
_SETUP_SALT = "traitmark.setup"


def _has_admin() -> bool:
    return User.objects.filter(is_superuser=True).exists()


def get_setup_path() -> str | None:
    """Return the signed path that creates the first admin, or None if an admin exists."""
    if _has_admin():
        return None
    return reverse("accounts:setup", args=[signing.dumps(1, salt=_SETUP_SALT)])


def is_setup_token_valid(token: str) -> bool:
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=SETUP_LINK_TTL)
    except signing.BadSignature:
        return False
    return not _has_admin()


def is_last_admin(user: User) -> bool:
    """Return whether `user` is the only active staff superuser.

    Inside a transaction it locks the admins' rows, so that two cannot concurrently remove each
    other.
    """
    admins = User.objects.filter(is_superuser=True, is_staff=True, is_active=True).order_by("pk")
    if transaction.get_connection().in_atomic_block:
        admins = admins.select_for_update(no_key=True)
    return list(admins.values_list("pk", flat=True)) == [user.pk]


def create_admin(**account_fields: Any) -> User:
    return create_account(**account_fields, is_staff=True, is_superuser=True)


def create_account(*, username: str, password: str, **fields: Any) -> User:
    try:
        with transaction.atomic():
            return User.objects.create_user(username, password=password, **fields)
    except IntegrityError as error:
        raise ConflictError("This username is taken.", code="taken", field="username") from error


def normalize_username(username: str) -> str:
    return User.normalize_username(username).strip().casefold()


def find_account(username: str) -> User | None:
    """Return the user with `username`: an exact or a unique case-insensitive match, else None."""
    matches = list(User.objects.filter(username__iexact=username))
    return next((user for user in matches if user.username == username or len(matches) == 1), None)


def get_active_account(username: str) -> User:
    user = find_account(username)
    if not (user and user.is_active):
        raise ServiceError("No active account has this username.", code="invalid", field="username")
    return user


def _build_sign_in_key(username: str) -> str:
    return RateLimitedAction.SIGN_IN.build_key(normalize_username(username))


@contextmanager
def limit_password_attempts(username: str) -> Iterator[None]:
    """Count an attempt against the rate limit of `username`, and reset it if the block succeeds."""
    rate_limits.consume_rate_limit(
        _build_sign_in_key(username), MAX_PASSWORD_ATTEMPTS, PASSWORD_ATTEMPT_WINDOW
    )
    yield
    rate_limits.reset_rate_limit(_build_sign_in_key(username))


def confirm_password(user: User, password: str) -> None:
    with limit_password_attempts(user.username):
        if not user.check_password(password):
            raise ServiceError("That isn't your password.", code="invalid", field="password")


@transaction.atomic
def set_password(user: User, password: str | None) -> None:
    """Set `password`, and invalidate the sessions, API token, reset links and lockout of `user`."""
    user.set_password(password)
    user.awaits_password = False
    user.save(update_fields=["password", "awaits_password"])
    user.reset_links.all().delete()
    revoke_token(user)
    rate_limits.reset_rate_limit(_build_sign_in_key(user.username))


@transaction.atomic
def set_recovery_email(user: User, email: str) -> None:
    """Save `email`, and delete the reset links that were mailed to the previous address."""
    user.recovery_email = email
    user.save(update_fields=["recovery_email"])
    user.reset_links.filter(issuer=None).delete()


def delete_expired_records() -> None:
    """Delete expired sessions, links, rate-limit counts, form responses and process statuses."""
    now = timezone.now()
    call_command("clearsessions")
    delete_expired_form_submissions()
    ProcessStatus.objects.filter(last_seen_at__lt=now - timedelta(days=30)).delete()
    Invitation.objects.filter(expires_at__lte=now).delete()
    ResetLink.objects.filter(expires_at__lte=now).delete()
    RateLimitCounter.objects.filter(renews_at__lte=now).delete()
