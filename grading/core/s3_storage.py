"""File storage in an S3-compatible bucket, using only explicitly configured credentials."""

import logging
from typing import IO, Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends.s3 import S3Storage

from grading.core.exceptions import ServiceUnavailableError

logger = logging.getLogger(__name__)

S3_ERRORS = (Boto3Error, BotoCoreError, ClientError)


class S3FileStorage(S3Storage):
    def get_default_settings(self) -> dict[str, Any]:
        config = Config(
            s3={"addressing_style": "path"},
            connect_timeout=3,
            read_timeout=20,
            retries={"mode": "standard", "total_max_attempts": 2},
            # The mode "auto", which the environment can set, queries the instance metadata service.
            defaults_mode="legacy",
            # Some S3-compatible servers do not support the default checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        return {
            **super().get_default_settings(),
            "client_config": config,
            "security_token": None,
            "session_profile": None,
            "file_overwrite": False,  # As in `FileSystemStorage`.
            "max_memory_size": 2**24,
        }

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        try:
            return super().save(name, content, max_length)
        except S3_ERRORS as error:
            logger.error("S3 upload failed: %s", error)
            raise ServiceUnavailableError(
                "Files can't be stored just now, so nothing was saved."
            ) from error
