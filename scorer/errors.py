"""The errors that `scorer` raises. Each message names the cause and can be shown to a user."""

from pydantic import ValidationError


class ScorerError(Exception):
    """The base class of all errors in this package."""


class RubricError(ScorerError):
    """A rubric is malformed."""


class DocumentError(ScorerError):
    """A file can't be read as an essay or as a table."""


class DataError(ScorerError):
    """Scored essays can't be used for training or evaluation."""


class RecipeError(ScorerError):
    """A training recipe is unknown or malformed."""


class BundleError(ScorerError):
    """A model is unknown, damaged, too new, or its encoder can't be fetched."""


class DeviceError(ScorerError):
    """The GPU that this process was assigned can't be used."""


def format_validation_error(error: ValidationError) -> str:
    """Return the messages of `error` on one line, each prefixed with its field's location."""
    messages = []
    for detail in error.errors():
        location = ".".join(str(component) for component in detail["loc"])
        message = detail["msg"].removeprefix("Value error, ")
        messages.append(f"{location}: {message}" if location else message)
    return "; ".join(messages)
