"""Free space in the data directory."""

import shutil
from dataclasses import dataclass

from django.conf import settings

MIN_FREE_BYTES = 100 * 10**6
LOW_FREE_BYTES = 10**9


@dataclass(frozen=True)
class DiskSpace:
    free_bytes: int
    total_bytes: int

    @property
    def is_low(self) -> bool:
        return self.free_bytes < LOW_FREE_BYTES

    @property
    def is_full(self) -> bool:
        return self.free_bytes < MIN_FREE_BYTES


def get_disk_space() -> DiskSpace:
    usage = shutil.disk_usage(settings.HOME)
    return DiskSpace(usage.free, usage.total)
