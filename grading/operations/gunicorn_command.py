"""The web server's command line, which `traitmark up` and `traitmark serve` share."""

import socket
import sys

from django.conf import settings
from django.core.management import CommandError, CommandParser

# -P keeps the working directory off `sys.path`, where it could shadow a Traitmark package.
PYTHON_MODULE_COMMAND = [sys.executable, "-P", "-m"]


def add_address_arguments(parser: CommandParser) -> None:
    parser.add_argument("--port", type=int, default=8000, help="default: 8000")
    parser.add_argument("--host", default="127.0.0.1", help="default: this machine only")


def open_listener(host: str, port: int) -> socket.socket:
    """Return a listening socket. Call it first, so that a busy `port` is reported early."""
    try:
        return socket.create_server((host, port), backlog=2048)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Can't listen on {host}:{port} ({error}). Try --port.") from error


def build_command(listener: socket.socket) -> list[str]:
    return [
        *(*PYTHON_MODULE_COMMAND, "gunicorn", "grading.wsgi", f"--bind=fd://{listener.fileno()}"),
        *(f"--workers={settings.WEB_PROCESSES}", "--threads=8"),
        *("--graceful-timeout=5", "--timeout=120", "--log-level=warning", "--no-control-socket"),
    ]
