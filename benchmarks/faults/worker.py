"""The real worker, patched to write a journal and to be killed by `POISON_TEXT`."""

import os
import signal
from pathlib import Path
from typing import Any

from celery import signals

POISON_TEXT = "Whichever worker reads this essay is killed at once, as if it had run out of memory."
JOURNAL_FILE = "journal"
"""A file in the working directory, with a line per message received and per poison kill."""


def _append_to_journal(line: str) -> None:
    with Path(JOURNAL_FILE).open("a") as journal:
        journal.write(f"{line}\n")


def main() -> None:
    from worker.__main__ import main as run_worker  # This sets Django up.

    from grading.submissions.models import Submission  # isort: skip

    def build_essay_or_crash(
        submission: Submission, original_method: Any = Submission.to_essay
    ) -> Any:
        if submission.text == POISON_TEXT:
            _append_to_journal(f"poisoned by {submission.pk}")
            os.kill(os.getpid(), signal.SIGKILL)
        return original_method(submission)

    Submission.to_essay = build_essay_or_crash
    signals.task_prerun.connect(lambda task_id, **_: _append_to_journal(task_id), weak=False)
    run_worker()


if __name__ == "__main__":
    main()
