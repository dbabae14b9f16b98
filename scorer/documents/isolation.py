"""Runs `formats.parse_document` in reusable child processes with time and memory limits.

Each concurrent call gets its own child, so a slow document blocks no other. Requests and responses
are `marshal` and JSON values on the child's standard input and output.
"""

import atexit
import json
import marshal
import os
import select
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
lazy import resource

lazy import psutil

from scorer.errors import DocumentError

TIMEOUT_SECONDS = 4.0
MIN_CPU_SECONDS = 2.0
"""The timeout is deferred until the child has had this much CPU time, in case of system load."""
MAX_MEMORY_BYTES = 350 * 1024 * 1024
"""The child's address space. Enforced on Linux."""

_HARD_TIMEOUT_SECONDS = 60
_SPARE_DELAY_SECONDS = 0.2
"""After a parse has run this long, a spare child is started for the next call."""
_MAX_IDLE_PROCESSES = 2
_MAX_IDLE_RSS_BYTES = 120 * 1024 * 1024
_LIMIT_MESSAGE = (
    "This file is too complex to read within the limits on time and memory. "
    "Remove its drawings, or copy the text into a new document."
)
_CRASH_MESSAGE = "This file could not be read. Copy the text into a new document."

# `multiprocessing` would re-import the caller's `__main__`. Making only this package's imports lazy
# keeps NumPy and the model code out of the child.
_BOOTSTRAP_CODE = """
import sys
mode, *sys.path[:] = sys.argv[1:]
sys.set_lazy_imports_filter(lambda importer, *_: importer.partition(".")[0] == "scorer")
sys.set_lazy_imports("all")
from scorer.documents.formats import parse_document
from scorer.documents.isolation import serve_requests
if mode == "preload":
    import lxml.etree, pypdfium2, scorer.documents.pdf_layout
    scorer.documents.pdf_layout.load_english_words()
serve_requests(parse_document)
"""


class _ParserProcess:
    def __init__(self, *, preload: bool = False) -> None:
        mode = "preload" if preload else "lazy"
        command = [sys.executable, "-P", "-c", _BOOTSTRAP_CODE, mode, *map(os.fspath, sys.path)]
        # In its own session the child gets no SIGINT from the terminal. It exits at end of input.
        self.process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True)
        self.statistics = psutil.Process(self.process.pid)

    def send_request(self, data: bytes, suffix: str) -> dict[str, str]:
        """Return the child's response, or raise `DocumentError` if it times out or exits."""
        assert self.process.stdin and self.process.stdout
        initial_cpu_seconds = self._get_cpu_seconds()
        with suppress(BrokenPipeError):
            marshal.dump((data, suffix), self.process.stdin)
            self.process.stdin.flush()
        if sys.platform != "win32":  # Windows can't poll a pipe.
            self._wait_for_response(self.process.stdout.fileno(), initial_cpu_seconds)
        response = self.process.stdout.readline()
        if not response.endswith(b"\n"):
            # PDFium aborts when an allocation fails. Status 1 is an uncaught Python exception.
            raise DocumentError(_CRASH_MESSAGE if self.process.wait() == 1 else _LIMIT_MESSAGE)
        return json.loads(response)

    def is_reusable(self) -> bool:
        return self.process.poll() is None and (
            self.statistics.memory_info().rss < _MAX_IDLE_RSS_BYTES
        )

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError), self.process:  # Closes the pipes and reaps the child.
            pass

    def _get_cpu_seconds(self) -> float:
        cpu_times = self.statistics.cpu_times()
        return cpu_times.user + cpu_times.system

    def _wait_for_response(self, file_descriptor: int, initial_cpu_seconds: float) -> None:
        start_time = time.monotonic()
        poller = select.poll()
        poller.register(file_descriptor, select.POLLIN)
        if not poller.poll(_SPARE_DELAY_SECONDS * 1000) and not _idle_processes:
            _idle_processes.append(_ParserProcess(preload=True))
        while not poller.poll(50):
            elapsed_seconds = time.monotonic() - start_time
            cpu_seconds = self._get_cpu_seconds() - initial_cpu_seconds
            if elapsed_seconds > _HARD_TIMEOUT_SECONDS or (
                elapsed_seconds > TIMEOUT_SECONDS and cpu_seconds > MIN_CPU_SECONDS
            ):
                raise DocumentError(_LIMIT_MESSAGE)


_idle_processes: deque[_ParserProcess] = deque()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle_processes.clear)


def parse_in_subprocess(data: bytes, suffix: str) -> str:
    """Return `parse_document(data, suffix)`. Raise `DocumentError` if it exceeds a limit."""
    parser = _acquire_process()
    try:
        response = parser.send_request(data, suffix)
    except BaseException:
        parser.close()
        raise
    if len(_idle_processes) < _MAX_IDLE_PROCESSES and parser.is_reusable():
        _idle_processes.append(parser)
    else:
        parser.close()
    if "error" in response:
        raise DocumentError(response["error"])
    return response["text"]


def _acquire_process() -> _ParserProcess:
    with suppress(IndexError):
        while (parser := _idle_processes.pop()).process.poll() is not None:
            parser.close()
        return parser
    return _ParserProcess()


@atexit.register
def close_idle_processes() -> None:
    with suppress(IndexError):
        while True:
            _idle_processes.pop().close()


def serve_requests(parse_function: Callable[[bytes, str], str]) -> None:
    """Run the child's main loop: read each request from stdin, and write the response to stdout."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with suppress(EOFError, BrokenPipeError):
        while True:
            data, suffix = marshal.load(sys.stdin.buffer)
            if sys.platform != "win32":
                signal.alarm(_HARD_TIMEOUT_SECONDS)  # Ends a parse whose parent was killed.
            try:
                response = {"text": parse_function(data, suffix)}
            except DocumentError as error:
                response = {"error": str(error)}
            except MemoryError:
                response = {"error": _LIMIT_MESSAGE}
            if sys.platform != "win32":
                signal.alarm(0)
            print(json.dumps(response), flush=True)
