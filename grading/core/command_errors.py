"""Error reporting for the backup and restore commands."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import SuspiciousFileOperation
from django.core.management import CommandError
from django.db import Error as DatabaseError

from grading.core import s3_storage
from grading.core.exceptions import BackupError, ServiceUnavailableError
from grading.core.log_redaction import describe_error


@contextmanager
def convert_to_command_error() -> Iterator[None]:
    """Re-raise backup, file, database and S3 errors as `CommandError`."""
    try:
        yield
    except (BackupError, OSError, SuspiciousFileOperation) as error:
        raise CommandError(error) from error
    except DatabaseError as error:
        raise CommandError(f"Can't use the database ({describe_error(error)}).") from error
    except (ServiceUnavailableError, *s3_storage.S3_ERRORS) as error:
        raise CommandError(f"Can't use the bucket ({describe_error(error)}).") from error
