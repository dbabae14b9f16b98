from typing import Any

from django.core.management import CommandParser

from grading.privacy import scopes, services
from grading.privacy.management.base import (
    COMMAND_LINE_ACTOR,
    DeletingCommand,
    describe_user,
    get_user_by_username,
)
from grading.privacy.messages import describe_ambiguous_imports, describe_outcome


class Command(DeletingCommand):
    help = "Erase one student: their account, all their work and every copy of it."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, yes: bool, **options: Any) -> None:
        student = get_user_by_username(username)
        scope = services.build_erasure_scope(student)
        self.print_counts(f"Erasing {describe_user(student)} deletes:", scope.count_records())
        if scopes.must_keep_account(student):
            self.stdout.write("The account stays, since it is also a teacher's or an admin's.")
        if warning := describe_ambiguous_imports(scope):
            self.stdout.write(warning)
        self.require_confirmation(yes)
        self.stdout.write(describe_outcome(services.erase_student(student, COMMAND_LINE_ACTOR)))
