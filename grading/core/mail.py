"""Optional, best-effort email. Every mailed link can also be shared manually."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings
from django.core.mail import EmailMessage, mailers
from django.db import transaction

logger = logging.getLogger(__name__)

MAIL_EXECUTOR = ThreadPoolExecutor(1, thread_name_prefix="mail")
"""Sends in the background, so that response times neither depend on nor reveal sent mail."""


def send_on_commit(messages: list[EmailMessage]) -> None:
    """Send each of `messages` after the current transaction commits, without retries."""
    if settings.SENDS_MAIL and messages:
        transaction.on_commit(partial(MAIL_EXECUTOR.submit, _deliver_messages, messages))


def _deliver_messages(messages: list[EmailMessage]) -> None:
    try:
        with mailers.default as connection:
            for message in messages:
                try:
                    connection.send_messages([message])
                except (OSError, ValueError) as error:
                    logger.warning("Failed to send an email: %s", error)
    except Exception as error:  # No caller reads the future's exception.
        logger.warning("Mail server connection failed: %s", error)
