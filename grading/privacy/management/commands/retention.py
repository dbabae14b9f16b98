from typing import Any

from django.core.management import CommandParser
from django.utils import timezone

from grading.privacy import retention
from grading.privacy.management.base import COMMAND_LINE_ACTOR, DeletingCommand
from grading.privacy.messages import describe_outcome
from grading.privacy.models import RetentionPolicy


class Command(DeletingCommand):
    help = "Show or set how long idle work is kept. The sweep deletes what has expired each hour."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        action_group = parser.add_mutually_exclusive_group()
        action_group.add_argument("--days", type=int, help="set the period")
        action_group.add_argument("--off", action="store_true", help="keep everything")
        action_group.add_argument(
            "--apply", action="store_true", help="delete what has expired, now"
        )

    def handle(self, *args: Any, days: int | None, off: bool, apply: bool, **options: Any) -> None:
        if off:
            retention.set_retention_period(None, COMMAND_LINE_ACTOR)
        if (
            policy := retention.get_policy() if days is None else retention.build_policy(days)
        ) is None:
            self.stdout.write("There is no retention period, so everything is kept.")
            return
        self.print_counts(_format_heading(policy), retention.preview_policy(policy).counts)
        if days is not None:
            self.require_confirmation(options["yes"])
            retention.set_retention_period(days, COMMAND_LINE_ACTOR)
            self.stdout.write("The retention period is saved.")
        elif apply:
            self.stdout.write(
                describe_outcome(retention.delete_expired_records(actor=COMMAND_LINE_ACTOR))
            )


def _format_heading(policy: RetentionPolicy) -> str:
    start = timezone.localtime(policy.applies_from)
    start_text = f"{start.day} {start:%b %Y, %H:%M %Z}"
    return f"A period of {policy}, which applies from {start_text}, next deletes:"
