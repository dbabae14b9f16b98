"""The production settings, isolated from the environment's installation variables."""

import atexit
import os
import shutil
import tempfile

from tests.support import servers

for _name in (
    "DATABASE_URL",
    "REDIS_URL",
    "TRAITMARK_URL",
    "TRAITMARK_DEBUG",
    "TRAITMARK_MAIL_URL",
    "TRAITMARK_TIME_ZONE",
    "TRAITMARK_S3_URL",
    "TRAITMARK_SECRET_KEY",
    "TRAITMARK_METRICS_TOKEN",
):
    os.environ.pop(_name, None)
os.environ["TRAITMARK_HOME"] = tempfile.mkdtemp(prefix="traitmark-home-")
atexit.register(shutil.rmtree, os.environ["TRAITMARK_HOME"], ignore_errors=True)

from grading.settings import *  # noqa: E402, F403
from grading.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Avoids indexing all static files for each test client.

if servers.IS_EMBEDDED:
    # On disk, as in an installation, so that threads lock it the same way.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
else:
    # conftest.py starts the server when a test first needs it, and fills in its address.
    DATABASES["default"] = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "traitmark",
        "USER": "postgres",
        "HOST": str(HOME),
    }
