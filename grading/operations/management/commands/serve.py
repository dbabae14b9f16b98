import os
from typing import Any

from django.core.management import BaseCommand, CommandParser

from grading.operations import gunicorn_command


class Command(BaseCommand):
    help = "Run the web server alone."

    def add_arguments(self, parser: CommandParser) -> None:
        gunicorn_command.add_address_arguments(parser)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        listener = gunicorn_command.open_listener(host, port)
        listener.set_inheritable(True)
        command = gunicorn_command.build_command(listener)
        os.execv(command[0], command)
