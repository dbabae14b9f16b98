"""Secrets for the encrypted browser storage of unsaved text (static/core/draft_store.js)."""

from typing import Any

from django.utils.crypto import salted_hmac


def get_device_secrets(scope: object, user: Any) -> dict[str, str]:
    """Return the storage `slot` and the encryption `key` for the text of `user` in `scope`.

    They are rendered only for `user`, so another user of the device cannot decrypt the text.
    """
    owner = f"{scope}.{user.pk}.{user.date_joined.timestamp()}"
    return {
        purpose: salted_hmac(f"draft {purpose}", owner, algorithm="sha256").hexdigest()
        for purpose in ("slot", "key")
    }
