"""Time zone names and datetime formatting."""

from datetime import datetime, tzinfo
from functools import cache
from zoneinfo import available_timezones

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import dateformat, timezone

_REGIONS = {"Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific"}


def default_zone() -> str:
    return settings.TIME_ZONE


@cache
def get_time_zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def get_time_zone_choices(current_zone: str) -> list[tuple[str, str]]:
    """Return choices for the region/city time zones, UTC and `current_zone`, without aliases."""
    regional_names = {name for name in get_time_zone_names() if name.partition("/")[0] in _REGIONS}
    return [
        (name, name.replace("_", " ")) for name in sorted(regional_names | {"UTC", current_zone})
    ]


def validate_zone(name: str) -> None:
    if name not in get_time_zone_names():
        raise ValidationError("Give a time zone by its name, such as Europe/Dublin.")


def format_local_datetime(value: datetime, zone: tzinfo | None = None) -> str:
    """Format `value` in `zone` with the zone's abbreviation: `8 Jan 2027, 14:30 UTC`."""
    return dateformat.format(timezone.localtime(value, zone), "j M Y, H:i T")
