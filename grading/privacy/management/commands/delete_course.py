from typing import Any

from django.core.management import CommandError, CommandParser

from grading.courses.models import Course
from grading.privacy import scopes, services
from grading.privacy.management.base import COMMAND_LINE_ACTOR, DeletingCommand
from grading.privacy.messages import describe_outcome


class Command(DeletingCommand):
    help = "Delete a course with all the work in it."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("number", type=int, help="as in the course's address, /courses/NUMBER/")
        parser.add_argument(
            "--accounts", action="store_true", help="also erase students who have no other course"
        )

    def handle(self, *args: Any, number: int, accounts: bool, yes: bool, **options: Any) -> None:
        if (course := Course.objects.filter(pk=number).first()) is None:
            raise CommandError(f"There is no course {number}.")
        counts = scopes.build_course_scope(course).count_records()
        if accounts:
            counts["Accounts"] = scopes.get_exclusive_students(course).count()
        self.print_counts(f"Deleting course {number}, {course.title!r}, deletes:", counts)
        self.require_confirmation(yes)
        self.stdout.write(
            describe_outcome(
                services.delete_course(course, COMMAND_LINE_ACTOR, erase_accounts=accounts)
            )
        )
