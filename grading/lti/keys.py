"""The tool's signing keys, and the platforms' cached public keys."""

import uuid
from datetime import timedelta
from functools import lru_cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.db import transaction
from django.utils import timezone

from grading.jobs.outbox.exceptions import DeliveryError, PermanentDeliveryError
from grading.lti.exceptions import LaunchError
from grading.lti.models import Registration, ToolKey

ALGORITHM = "RS256"
PUBLICATION_OVERLAP = timedelta(days=1)
"""How long a new key is published before it signs, and an old one after it has stopped."""
CACHE_TTL = timedelta(hours=1)
MIN_REFETCH_INTERVAL = timedelta(seconds=10)
_RSA = jwt.algorithms.RSAAlgorithm(jwt.algorithms.RSAAlgorithm.SHA256)


@transaction.atomic
def rotate_key(*, revoke_existing: bool = False) -> ToolKey:
    """Create a signing key. `revoke_existing` deletes all others now, for use after a leak."""
    now = timezone.now()
    if revoke_existing:
        ToolKey.objects.all().delete()
    ToolKey.objects.filter(signs_from__gt=now).delete()
    pem = rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    signs_from = now + PUBLICATION_OVERLAP if ToolKey.objects.exists() else now
    return ToolKey.objects.create(private_pem=pem.decode(), signs_from=signs_from)


def get_published_keys() -> list[ToolKey]:
    """Return the keys to publish, newest first. Creates one if none exists."""
    keys = list(ToolKey.objects.order_by("-signs_from")) or [rotate_key()]
    cutoff = timezone.now() - PUBLICATION_OVERLAP
    last_index = next(
        (index for index, key in enumerate(keys) if key.signs_from <= cutoff), len(keys)
    )
    return keys[: last_index + 1]


def build_jwks() -> dict[str, Any]:
    return {"keys": [_build_public_jwk(key) for key in get_published_keys()]}


def sign_jwt(claims: dict[str, Any]) -> str:
    """Return `claims` as a JWT valid for five minutes, backdated to allow for clock skew."""
    keys, now = get_published_keys(), timezone.now()
    key = next((key for key in keys if key.signs_from <= now), keys[-1])
    time_claims = {"iat": now - timedelta(seconds=5), "exp": now + timedelta(minutes=5)}
    payload = {**time_claims, "jti": uuid.uuid4().hex, **claims}
    return jwt.encode(payload, _load_private_key(key.private_pem), ALGORITHM, {"kid": str(key.kid)})


@lru_cache(maxsize=8)
def _load_private_key(pem: str) -> jwt.Key:
    return jwt.Key.load(pem, ALGORITHM)


def _build_public_jwk(key: ToolKey) -> dict[str, Any]:
    private_key: Any = _load_private_key(key.private_pem).prepared
    public_jwk = _RSA.to_jwk(private_key.public_key(), as_dict=True)
    key_fields = {name: public_jwk[name] for name in ("kty", "n", "e")}
    return {**key_fields, "kid": str(key.kid), "alg": ALGORITHM, "use": "sig"}


def get_platform_key(registration: Registration, kid: Any) -> jwt.Key:
    """Return the platform's key `kid`. An unknown `kid` causes a refetch, in case of rotation."""
    now, registration_query = timezone.now(), Registration.objects.filter(pk=registration.pk)
    is_fresh = registration.keys_fetched_at and registration.keys_fetched_at > now - CACHE_TTL
    cached_jwk = _find_jwk(registration, kid)
    # Rate-limit refetches, so that forged `kid` values can't flood the platform.
    refetch_query = registration_query.exclude(keys_missed_at__gt=now - MIN_REFETCH_INTERVAL)
    if not is_fresh or (not cached_jwk and refetch_query.update(keys_missed_at=now)):
        try:
            registration.keys = fetch_keys(registration)
            registration_query.update(keys=registration.keys, keys_fetched_at=now)
        except DeliveryError as error:
            if not cached_jwk:
                raise LaunchError("keys", str(error)) from error
    try:
        return jwt.Key.load(_RSA.from_jwk(_find_jwk(registration, kid)), ALGORITHM)
    except (jwt.PyJWTError, ValueError, TypeError) as error:
        raise LaunchError("signature", "Its key isn't in the LMS's key set.") from error


def _find_jwk(registration: Registration, kid: Any) -> dict[str, Any]:
    matches = [key for key in registration.keys if kid is None or key.get("kid") == kid]
    return matches[0] if len(matches) == 1 else {}


def fetch_keys(registration: Registration) -> list[dict[str, Any]]:
    response = registration.send_request(
        "GET", registration.keys_url, headers={"Accept": "application/json"}
    )
    jwks = response.parse_json() if response.ok else None
    if not isinstance(jwks, dict) or not isinstance(jwks.get("keys"), list):
        raise PermanentDeliveryError(f"The key set URL gave no keys (HTTP {response.status}).")
    rsa_keys = [key for key in jwks["keys"] if isinstance(key, dict) and key.get("kty") == "RSA"]
    return [{name: key.get(name) for name in ("kid", "kty", "n", "e")} for key in rsa_keys]
