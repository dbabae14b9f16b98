"""Kombu's filesystem transport with atomic writes, for use across processes.

The base transport creates a message file before it writes the payload. A worker that polls in
between reads an empty file, and exits with a JSON error.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps

from grading.files import write_private_file


class AtomicFilesystemChannel(filesystem.Channel):
    # Without fan-out there are no exchange files, which have the same race.
    supports_fanout = False

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg"
        write_private_file(Path(self.data_folder_out, name), dumps(payload))


class AtomicFilesystemTransport(filesystem.Transport):
    Channel = AtomicFilesystemChannel
