"""Maps platform users to accounts, by subject only and never by email."""

import secrets
from collections.abc import Iterable
from contextlib import suppress

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.crypto import salted_hmac

from grading.accounts.models import User
from grading.core.strings import hash_text
from grading.lti.claims import UserClaims
from grading.lti.models import Identity, Registration


def lock_registration(registration: Registration) -> None:
    """Lock `registration`'s row, to serialize its launches and roster syncs."""
    Registration.objects.select_for_update(no_key=True).only("pk").get(pk=registration.pk)


def provision_users(
    registration: Registration, user_claims: Iterable[UserClaims]
) -> dict[str, User]:
    """Create or update a user for each of `user_claims`, and return them by subject.

    The caller must hold the lock on `registration`.
    """
    claims_by_subject = {claims.subject: claims for claims in user_claims}
    identities = registration.identities.filter(subject__in=claims_by_subject).select_related(
        "user"
    )
    users = {identity.subject: identity.user for identity in identities}
    changed_users = [
        user for subject, user in users.items() if _update_profile(user, claims_by_subject[subject])
    ]
    User.objects.bulk_update(changed_users, ["name", "email"])
    new_users = {
        subject: _build_user(registration, claims)
        for subject, claims in claims_by_subject.items()
        if subject not in users
    }
    User.objects.bulk_create(new_users.values())
    Identity.objects.bulk_create(
        Identity(registration=registration, subject=subject, user=user)
        for subject, user in new_users.items()
    )
    return users | new_users


def get_preview_subject(teacher_id: int) -> str:
    return f"preview {salted_hmac('preview', str(teacher_id), algorithm='sha256').hexdigest()}"


def get_preview_account(registration: Registration, teacher: User) -> User:
    """Return the test student account that `teacher` uses after a role switch on the platform."""
    subject = get_preview_subject(teacher.pk)
    claims = UserClaims(user_id=subject, name="Test student")
    account = provision_users(registration, [claims])[subject]
    registration.identities.filter(user=account).update(is_preview=True)
    return account


def _build_user(registration: Registration, claims: UserClaims) -> User:
    name_suffix = hash_text(f"{registration.pk} {claims.subject}")[:8].upper()
    user = User(username=f"lti-{secrets.token_hex(10)}", name=f"Unnamed {name_suffix}")
    user.set_unusable_password()
    _update_profile(user, claims)
    return user


def _update_profile(user: User, claims: UserClaims) -> bool:
    """Copy the name and email in `claims`, if present, to `user`. Return whether either changed."""
    old_profile = user.name, user.email
    user.name = claims.full_name or user.name
    with suppress(ValidationError):
        validate_email(claims.email)
        user.email = claims.email if len(claims.email) <= 254 else user.email
    return old_profile != (user.name, user.email)
