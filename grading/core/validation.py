"""Model field validation for services, so that it applies to every caller."""

import math
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import Model

from grading.core.exceptions import ServiceError

VALID_YEARS = range(2000, 2101)


def validate_fields(instance: Model, *excluded_fields: str) -> None:
    """Raise `ServiceError` for the first invalid field of `instance`."""
    for name, value in vars(instance).items():
        if isinstance(value, float) and not math.isfinite(value):
            raise ServiceError("Enter a number.", code="invalid", field=name)
        if isinstance(value, datetime) and value.year not in VALID_YEARS:
            message = f"Give a year from {VALID_YEARS[0]} to {VALID_YEARS[-1]}."
            raise ServiceError(message, code="invalid", field=name)
    try:
        instance.clean_fields(exclude=excluded_fields)
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise ServiceError(messages[0], code="invalid", field=name) from error
