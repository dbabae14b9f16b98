"""Each test raises an error that contains private text, and checks the formatted log."""

import logging
import subprocess
import sys

import psycopg
import pytest
from celery import Celery
from django.core.exceptions import SuspiciousOperation
from django.db import IntegrityError, connection, transaction
from django.test import Client

from grading.accounts import services
from grading.accounts.models import User
from tests.support.servers import find_free_port

PRIVATE_TEXT = "my-mother-is-ill"
logger = logging.getLogger("grading.test")


@pytest.fixture
def redacted_log(caplog):
    (handler,) = (
        root_handler for root_handler in logging.root.handlers if root_handler.name == "stderr"
    )
    caplog.handler.setFormatter(handler.formatter)
    yield caplog
    assert PRIVATE_TEXT not in "".join(map(handler.format, caplog.get_records("call")))


def raise_private_error(*args, exception_type=ValueError):
    raise exception_type(f"Can't read /{PRIVATE_TEXT}/ at all")


@pytest.mark.parametrize("exception_type", [ValueError, SuspiciousOperation])
def test_request_error_log_omits_url_and_message(db, redacted_log, monkeypatch, exception_type):
    monkeypatch.setattr(
        services,
        "is_setup_token_valid",
        lambda token: raise_private_error(exception_type=exception_type),
    )
    Client(raise_request_exception=False).get(f"/setup/{PRIVATE_TEXT}/?q={PRIVATE_TEXT}")
    assert (
        exception_type.__name__ in redacted_log.text
        and "in raise_private_error" in redacted_log.text
    )
    assert (
        exception_type is not ValueError
        or "Internal Server Error: /setup/<token>/" in redacted_log.text
    )


def test_lti_request_error_log_omits_session_secret(db, redacted_log):
    with connection.execute_wrapper(raise_private_error):
        Client(raise_request_exception=False).get(f"/in/{PRIVATE_TEXT * 2}/courses/")
    assert "Internal Server Error: (an address)" in redacted_log.text


def test_integrity_error_log_has_code_and_omits_row(db, redacted_log):
    User.objects.create_user(PRIVATE_TEXT)
    try:
        with transaction.atomic():
            User.objects.create_user(PRIVATE_TEXT)
    except IntegrityError as error:
        logger.exception("It failed: %s", error)
    assert (
        "UniqueViolation: 23505 " in redacted_log.text
        or "SQLITE_CONSTRAINT_UNIQUE" in redacted_log.text
    )


def test_connection_error_log_has_reason_and_omits_password(redacted_log):
    database_url = f"postgres://traitmark:{PRIVATE_TEXT}@127.0.0.1:{find_free_port()}/traitmark"
    with pytest.raises(psycopg.OperationalError) as exc_info:
        psycopg.connect(database_url)
    logger.warning("%s: %s", database_url, exc_info.value)
    assert "Connection refused" in redacted_log.text


def test_celery_task_error_log_has_only_exception_type(redacted_log):
    Celery(set_as_current=False, fixups=[]).task(raise_private_error, shared=False).apply()
    assert "raised unexpected" in redacted_log.text and "ValueError" in redacted_log.text


def test_gunicorn_error_log_is_redacted(redacted_log):
    try:
        raise_private_error()
    except ValueError:
        logging.getLogger("gunicorn.error").exception(
            "Error handling %s %s", "GET", f"/{PRIVATE_TEXT}"
        )
    assert "Error handling GET (an address)" in redacted_log.text


def test_uncaught_exception_log_is_redacted():
    code = (
        "import sys, threading, grading.core.log_redaction as logs, grading.wsgi\n"
        "logs.install_exception_hooks()\n"
        "thread = threading.Thread(target=int, args=sys.argv[1:]); thread.start(); thread.join()\n"
        "int(sys.argv[1])"
    )
    process = subprocess.run(
        [sys.executable, "-c", code, PRIVATE_TEXT], capture_output=True, text=True
    )
    assert (
        process.returncode == 1
        and process.stderr.count("ValueError") == 2
        and PRIVATE_TEXT not in process.stderr
    )
