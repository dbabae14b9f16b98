import socket
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import OperationalError, connections

from grading.accounts.services import get_setup_path
from grading.jobs.services import get_job_classes
from grading.operations import gunicorn_command
from grading.operations.demo.services import install_demo
from grading.operations.supervisor import ChildProcess, Supervisor


class Command(BaseCommand):
    help = "Migrate, then run the web server, the workers and the sweep until interrupted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add a sample course")
        gunicorn_command.add_address_arguments(parser)

    def handle(self, *args: Any, demo: bool, host: str, port: int, **options: Any) -> None:
        with gunicorn_command.open_listener(host, port) as listener:
            try:
                call_command("migrate", interactive=False, verbosity=0)
            except OperationalError as error:
                raise CommandError(f"Can't use the database: {error}") from error
            base_url = settings.PUBLIC_URL or f"http://127.0.0.1:{listener.getsockname()[1]}"
            self._print_startup_message(base_url, install_demo() if demo else {})
            connections.close_all()
            Supervisor(_build_child_processes(listener)).run()

    def _print_startup_message(self, base_url: str, credentials: dict[str, dict[str, str]]) -> None:
        lines = [f"Traitmark is at {base_url}/", f"Its data is in {settings.HOME}", ""]
        for role, account in credentials.items():
            lines.append(f"  {role:8} {account['username']:13} password {account['password']}")
        if credentials:
            lines += ["", f"API tokens are in {settings.HOME / 'demo.json'}"]
        if path := get_setup_path():
            lines += ["Create the admin with this link. It works once:", f"  {base_url}{path}"]
        self.stdout.write("\n".join(["", *lines, "Stop with Ctrl+C.", "", ""]))
        self.stdout.flush()


def _build_child_processes(listener: socket.socket) -> list[ChildProcess]:
    queues = sorted({job_class.queue for job_class in get_job_classes()})
    return [
        ChildProcess(
            "web server", gunicorn_command.build_command(listener), pass_fds=[listener.fileno()]
        ),
        ChildProcess("sweep", [*gunicorn_command.PYTHON_MODULE_COMMAND, "grading.cli", "sweep"]),
        *(
            ChildProcess(
                f"{queue} worker", [*gunicorn_command.PYTHON_MODULE_COMMAND, "worker", queue]
            )
            for queue in queues
        ),
    ]
