"""Runs child processes, and restarts them until this process receives a stop signal."""

import logging
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass

logger = logging.getLogger(__name__)

RESTART_DELAY_SECONDS = 3
STOP_TIMEOUT_SECONDS = 8


@dataclass
class ChildProcess:
    name: str
    command: Sequence[str]
    pass_fds: Sequence[int] = ()

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.command, pass_fds=self.pass_fds, stdin=subprocess.DEVNULL
        )
        self.started_at = time.monotonic()


class Supervisor:
    def __init__(self, children: Sequence[ChildProcess]) -> None:
        self.children = children
        self.is_stopping = False

    def run(self) -> None:
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(signal_number) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(signal_number, self._request_stop)
        for child in self.children:
            child.start()
        try:
            while not self.is_stopping:
                self._restart_exited_children()
                time.sleep(0.2)
        finally:
            self._stop_children()

    def _request_stop(self, *args: object) -> None:
        self.is_stopping = True

    def _restart_exited_children(self) -> None:
        for child in self.children:
            exit_code = child.process.poll()
            if (
                exit_code is not None
                and time.monotonic() > child.started_at + RESTART_DELAY_SECONDS
            ):
                logger.warning(
                    "The %s stopped with status %d. Restarting it.", child.name, exit_code
                )
                child.start()

    def _stop_children(self) -> None:
        for child in self.children:
            child.process.terminate()
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        for child in self.children:
            try:
                child.process.wait(max(deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                # Safe: its claimed jobs are requeued when their lease expires.
                child.process.kill()
                child.process.wait()
