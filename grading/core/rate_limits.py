"""Fixed-window rate limits, stored in the database so that servers share them without Redis."""

import math
from datetime import timedelta
from enum import StrEnum

from django.db import connection
from django.template.defaultfilters import pluralize
from django.utils import timezone

from grading.core.exceptions import RateLimitError
from grading.core.models import RateLimitCounter
from grading.core.strings import hash_text

_INCREMENT_SQL = """
    INSERT INTO core_allowance AS counter (digest, spent, renews_at)
    VALUES (%(digest)s, 1, %(renews)s)
    ON CONFLICT (digest) DO UPDATE SET
        spent = CASE WHEN counter.renews_at <= %(now)s THEN 1 ELSE counter.spent + 1 END,
        renews_at = CASE WHEN counter.renews_at <= %(now)s THEN %(renews)s
            ELSE counter.renews_at END
    WHERE counter.renews_at <= %(now)s OR counter.spent < %(limit)s
"""
"""A single upsert, which the ORM cannot express, because it runs for every submission."""


class RateLimitedAction(StrEnum):
    """A rate-limited action. Its value is part of the stored keys."""

    SUBMIT = "submit"
    EXPORT = "export"
    SIGN_IN = "sign-in"
    RESET = "reset"
    SIGN_UP = "sign-up"

    def build_key(self, subject: int | str) -> str:
        return f"{self}:{subject}"


def consume_rate_limit(key: str, limit: int, window: timedelta) -> None:
    """Increment the count for `key`, or raise `RateLimitError` at `limit` uses per `window`.

    The increment is rolled back with the caller's transaction.
    """
    now, adapt_datetime = timezone.now(), connection.ops.adapt_datetimefield_value
    params: dict[str, str | int | None] = {
        "digest": hash_text(key),
        "limit": limit,
        "now": adapt_datetime(now),
        "renews": adapt_datetime(now + window),
    }
    with connection.cursor() as cursor:
        cursor.execute(_INCREMENT_SQL, params)
        if cursor.rowcount:
            return
    reset_times = RateLimitCounter.objects.filter(digest=hash_text(key)).values_list(
        "renews_at", flat=True
    )
    wait_seconds = max(1, math.ceil(((reset_times.first() or now) - now).total_seconds()))
    minutes = math.ceil(wait_seconds / 60)
    message = f"That was tried too often. Try again in {minutes} minute{pluralize(minutes)}."
    raise RateLimitError(message, retry_after_seconds=wait_seconds)


def reset_rate_limit(key: str) -> None:
    RateLimitCounter.objects.filter(digest=hash_text(key)).delete()
