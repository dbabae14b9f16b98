"""Reads settings from the environment, strictly. An empty variable counts as unset."""

import os
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured


def get_string(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def get_positive_integer(name: str, default: int) -> int:
    value = get_string(name, str(default))
    if not value.isdecimal() or int(value) == 0:
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def get_boolean(name: str) -> bool:
    return environ.Env.parse_value(get_string(name, "false"), bool)


def get_mailer() -> dict[str, Any]:
    """Return the `MAILERS` entry for `TRAITMARK_MAIL_URL`. If that is unset, no mail is sent."""
    config = environ.Env.email_url_config(get_string("TRAITMARK_MAIL_URL", "smtp://localhost"))
    options = {}
    if config["EMAIL_BACKEND"].endswith(".smtp.EmailBackend"):
        options = {
            "host": config["EMAIL_HOST"],
            "port": config["EMAIL_PORT"],
            "username": config["EMAIL_HOST_USER"],
            "password": config["EMAIL_HOST_PASSWORD"],
            "use_tls": config.get("EMAIL_USE_TLS", False),
            "use_ssl": config.get("EMAIL_USE_SSL", False),
            "timeout": 15,
        }
    elif config["EMAIL_FILE_PATH"]:
        options = {"file_path": config["EMAIL_FILE_PATH"]}
    return {"BACKEND": config["EMAIL_BACKEND"], "OPTIONS": options}


def get_token(name: str) -> str:
    value = get_string(name)
    if 0 < len(value) < 16:
        raise ImproperlyConfigured(f"{name} must have at least 16 characters.")
    return value


def get_storage_settings() -> dict[str, Any]:
    """Return the default `STORAGES` entry, which holds uploads and model bundles."""
    if not get_string("TRAITMARK_S3_URL"):
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    url = urlsplit(get_string("TRAITMARK_S3_URL"))
    bucket, _, key_prefix = url.path.strip("/").partition("/")
    if url.scheme not in ("http", "https") or not url.hostname or not bucket or "@" in url.netloc:
        raise ImproperlyConfigured("TRAITMARK_S3_URL must look like https://s3.example.edu/bucket.")
    key_id, secret_key = get_string("TRAITMARK_S3_KEY_ID"), get_string("TRAITMARK_S3_SECRET")
    # Without both, boto3 would search for credentials, including the instance metadata service.
    if not (key_id and secret_key):
        raise ImproperlyConfigured("S3 needs TRAITMARK_S3_KEY_ID and TRAITMARK_S3_SECRET.")
    options = {
        "endpoint_url": f"{url.scheme}://{url.netloc}",
        "bucket_name": bucket,
        "location": key_prefix,
        "region_name": get_string("TRAITMARK_S3_REGION", "us-east-1"),
        "access_key": key_id,
        "secret_key": secret_key,
    }
    return {"BACKEND": "grading.core.s3_storage.S3FileStorage", "OPTIONS": options}
