"""Base classes and helpers for the privacy commands."""

from collections.abc import Mapping
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db.models import Q

from grading.accounts.models import User
from grading.accounts.services import find_account
from grading.core.command_errors import convert_to_command_error
from grading.core.exceptions import ServiceError

COMMAND_LINE_ACTOR = "The command line"
_MAX_SUGGESTIONS = 10


def get_user_by_username(username: str) -> User:
    """Return the user with `username`.

    Otherwise raises `CommandError`, listing users whose name, email or external id matches.
    """
    if user := find_account(username):
        return user
    candidates = User.objects.filter(
        Q(name__icontains=username)
        | Q(email__iexact=username)
        | Q(lti_identity__subject=username)
        | Q(outside_student__outside_id=username)
    )
    lines = [
        f"  {describe_user(candidate)}"
        for candidate in candidates.order_by("username")[:_MAX_SUGGESTIONS]
    ]
    hint = " Give the username of one of these:" if lines else ""
    raise CommandError("\n".join([f"No account has the username {username!r}.{hint}", *lines]))


def describe_user(user: User) -> str:
    return f"{user.username} (account {user.pk}, {user.name!r})"


class PrivacyCommand(BaseCommand):
    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            with convert_to_command_error():
                return super().execute(*args, **options)
        except ServiceError as error:
            raise CommandError(error) from error


class DeletingCommand(PrivacyCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--yes", action="store_true", help="don't ask before going ahead")

    def print_counts(self, heading: str, counts: Mapping[str, int]) -> None:
        self.stdout.write(heading)
        for line in [f"{label}: {count:,}" for label, count in counts.items()] or ["Nothing"]:
            self.stdout.write(f"  {line}")

    def require_confirmation(self, skip_prompt: bool) -> None:
        try:
            is_confirmed = (
                skip_prompt or input("What is deleted can't be brought back. Type yes: ") == "yes"
            )
        except EOFError:
            is_confirmed = False
        if not is_confirmed:
            raise CommandError("Nothing was changed. Type yes, or pass --yes, to go ahead.")
