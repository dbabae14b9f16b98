"""API tokens. Only a hash is stored, in the `key` column of DRF's table."""

import secrets
from typing import Any

from django.db import transaction
from rest_framework import authentication
from rest_framework.authtoken.models import Token

from grading.accounts.models import User
from grading.core.strings import hash_text

KEY_LENGTH = 40


def hash_token(token: str) -> str:
    return hash_text(token)[:KEY_LENGTH]


def revoke_token(user: User) -> None:
    Token.objects.filter(user=user).delete()


@transaction.atomic
def issue_token(user: User) -> str:
    """Return a new API token for `user`, and revoke the previous one."""
    User.objects.select_for_update().get(pk=user.pk)
    revoke_token(user)
    token = secrets.token_hex(20)
    Token.objects.create(user=user, key=hash_token(token))
    return token


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[Any, Any]:
        return super().authenticate_credentials(hash_token(key))
