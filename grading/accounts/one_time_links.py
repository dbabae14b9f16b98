"""Issuing, mailing and consuming invitations and password reset links."""

import secrets
import textwrap
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404
from django.template.loader import render_to_string
from django.utils import timezone

from grading.accounts import services
from grading.accounts.models import Invitation, OneTimeLink, ResetLink, User
from grading.accounts.permissions import get_resettable_users
from grading.core import mail, rate_limits
from grading.core.absolute_urls import get_public_path
from grading.core.exceptions import ConflictError
from grading.core.rate_limits import RateLimitedAction
from grading.core.strings import hash_text
from grading.core.validation import validate_fields

WELCOME_LINK_TTL = timedelta(days=14)
RESET_LINK_TTL = timedelta(days=2)
MAILED_RESET_LINK_TTL = timedelta(hours=1)
MAX_MAILED_RESETS_PER_HOUR = 3
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def generate_link_code() -> str:
    """Return a code with 79 random bits, without the ambiguous characters i, l, o, 0 and 1."""
    return "-".join(textwrap.wrap("".join(secrets.choice(_ALPHABET) for _ in range(16)), 4))


def _build_link[L: OneTimeLink](
    link_class: type[L], url_name: str, ttl: timedelta, **fields: Any
) -> L:
    code = generate_link_code()
    link = link_class(digest=hash_text(code), expires_at=timezone.now() + ttl, **fields)
    link.path = get_public_path(url_name, code)
    return link


def _get_link_or_404[L: OneTimeLink](link_class: type[L], code: str) -> L:
    unexpired_links = link_class._default_manager.filter(expires_at__gt=timezone.now())
    link = unexpired_links.filter(digest=hash_text(code.lower())).first()
    if link is None:
        raise Http404
    return link


def _consume_link(link: OneTimeLink) -> None:
    deleted_count, _ = link.delete()
    if not deleted_count:
        raise ConflictError("This link has just been used. Ask for a new one.", code="link_used")


def _build_email(
    link: OneTimeLink, recipient: str, subject: str, template_name: str
) -> EmailMessage:
    link.mailed = settings.SENDS_MAIL
    body = render_to_string(
        f"accounts/mail/{template_name}.txt", {"link": link, "url": settings.PUBLIC_URL + link.path}
    )
    return EmailMessage(subject, body, to=[recipient])


def invite_teacher(*, name: str, email: str = "") -> Invitation:
    invitation = _build_link(
        Invitation, "accounts:invitation", WELCOME_LINK_TTL, name=name, email=email
    )
    validate_fields(invitation)
    invitation.save()
    if email:
        mail.send_on_commit(
            [_build_email(invitation, email, "Your invitation to Traitmark", "invitation")]
        )
    return invitation


def get_open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def withdraw_invitation(invitation: Invitation) -> None:
    invitation.delete()


def get_invitation(code: str) -> Invitation:
    return _get_link_or_404(Invitation, code)


@transaction.atomic
def accept_invitation(invitation: Invitation, **account_fields: Any) -> User:
    """Consume `invitation`, and create a teacher account from `account_fields`."""
    _consume_link(invitation)
    return services.create_account(**account_fields, email=invitation.email, can_teach=True)


@transaction.atomic
def issue_reset_links(
    users: Sequence[User], issuer: User, *, by_mail: bool = False
) -> list[ResetLink]:
    """Create links for those `users` that `issuer` can reset, and delete their earlier links."""
    resettable_users = get_resettable_users(issuer).filter(pk__in=[user.pk for user in users])
    resettable_ids = set(resettable_users.values_list("pk", flat=True))
    links = [
        _build_link(
            ResetLink,
            "accounts:reset",
            WELCOME_LINK_TTL if user.awaits_password else RESET_LINK_TTL,
            user=user,
            issuer=issuer,
        )
        for user in users
        if user.pk in resettable_ids
    ]
    ResetLink.objects.filter(user__in=resettable_ids).delete()
    ResetLink.objects.bulk_create(links)
    links_to_mail = [link for link in links if by_mail and link.user.email]
    mail.send_on_commit([_build_reset_email(link, link.user.email) for link in links_to_mail])
    return links


def issue_reset_link(user: User, issuer: User) -> ResetLink:
    if links := issue_reset_links([user], issuer):
        return links[0]
    raise ConflictError(
        "Only an admin can reset this account. You can reset a student who signs in with a "
        "password and is in no course but yours.",
        code="not_resettable",
    )


def send_reset_email(username: str) -> None:
    """Mail a reset link to the `recovery_email` of `username`, if the account has one."""
    rate_limits.consume_rate_limit(
        RateLimitedAction.RESET.build_key(services.normalize_username(username)),
        MAX_MAILED_RESETS_PER_HOUR,
        timedelta(hours=1),
    )
    user = services.find_account(username)
    if user and user.is_active and user.recovery_email and user.has_usable_password():
        link = _build_link(ResetLink, "accounts:reset", MAILED_RESET_LINK_TTL, user=user)
        link.save()
        mail.send_on_commit([_build_reset_email(link, user.recovery_email)])


def _build_reset_email(link: ResetLink, recipient: str) -> EmailMessage:
    return _build_email(link, recipient, "Choose your Traitmark password", "reset")


def get_reset_link(code: str) -> ResetLink:
    """Return the link for `code`. Raises `Http404` if its issuer can no longer reset the user."""
    link = _get_link_or_404(ResetLink, code)
    if link.issuer and not get_resettable_users(link.issuer).filter(pk=link.user_id).exists():
        raise Http404
    if not link.user.is_active:
        raise Http404
    return link


@transaction.atomic
def reset_password(link: ResetLink, *, password: str, recovery_email: str = "") -> User:
    """Consume `link`, set the password, and revoke the user's other sessions and credentials."""
    _consume_link(link)
    services.set_password(link.user, password)
    services.set_recovery_email(link.user, recovery_email)
    return link.user
