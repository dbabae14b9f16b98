import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from scorer.documents import isolation, read_document
from scorer.errors import DocumentError


def list_parser_processes():
    return [
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE and "serve_requests" in " ".join(child.cmdline())
    ]


@pytest.fixture(autouse=True)
def empty_pool(monkeypatch):
    monkeypatch.setattr(isolation, "_SPARE_DELAY_SECONDS", 60)
    isolation.close_idle_processes()


@pytest.fixture
def idle_process():
    read_document(b"<p>a", "essay.html")
    [process] = list_parser_processes()
    return process


def test_read_document_over_memory_limit_is_refused(file_loader, essay_text):
    with pytest.raises(DocumentError, match="too complex"):
        read_document(file_loader("large-drawing.pdf"), "essay.pdf")
    assert not list_parser_processes()
    assert read_document(file_loader("spaced.pdf"), "essay.pdf") == essay_text


def test_read_document_over_timeout_is_refused(monkeypatch):
    monkeypatch.setattr(isolation, "_SPARE_DELAY_SECONDS", 0)
    monkeypatch.setattr(isolation, "TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(isolation, "MIN_CPU_SECONDS", 0.1)
    with pytest.raises(DocumentError, match="too complex"):
        read_document(b"{\\rtf1 " + b"{a}" * 2_000_000 + b"}", "essay.rtf")


def test_read_document_over_timeout_with_little_cpu_time_is_read(
    monkeypatch, file_loader, essay_text
):
    monkeypatch.setattr(isolation, "_SPARE_DELAY_SECONDS", 0)
    monkeypatch.setattr(isolation, "TIMEOUT_SECONDS", 0)
    assert read_document(file_loader("tracked.docx"), "essay.docx") == essay_text


def test_read_document_while_another_parse_is_stalled_returns(idle_process):
    acquired_process = isolation._acquire_process()
    idle_process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as executor:
        stalled_future = executor.submit(acquired_process.send_request, b"<p>slow", ".html")
        try:
            assert read_document(b"<p>fast", "essay.html") == "fast"
            assert not stalled_future.done()
        finally:
            idle_process.send_signal(signal.SIGCONT)
    assert stalled_future.result() == {"text": "slow"}
    acquired_process.close()


def test_read_document_from_threads_returns_each_text():
    texts = [f"essay {index}" for index in range(60)]
    with ThreadPoolExecutor(4) as executor:
        actual_texts = executor.map(lambda text: read_document(text.encode(), "essay.html"), texts)
    assert list(actual_texts) == texts


def test_read_document_after_error_reuses_lightweight_process(idle_process, file_loader):
    with pytest.raises(DocumentError, match="password"):
        read_document(file_loader("locked.pdf"), "essay.pdf")
    assert list_parser_processes() == [idle_process]
    assert not any("numpy" in mapping.path for mapping in idle_process.memory_maps())


def test_read_document_idle_process_killed_starts_another(idle_process):
    idle_process.kill()
    idle_process.wait()
    assert read_document(b"<p>a", "essay.html") == "a"


def test_read_document_script_without_main_guard_runs_once_and_forks(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os\n"
        "from scorer.documents import read_document\n"
        "print(read_document(b'<p>first', 'a.html'), flush=True)\n"
        "if pid := os.fork():\n"
        "    os.waitpid(pid, 0)\n"
        "print(read_document(b'<p>parent' if pid else b'<p>child', 'a.html'))\n"
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (result.stdout.split(), result.stderr) == (["first", "child", "parent"], "")
