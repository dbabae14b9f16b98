"""Parses the receipt that a Blackboard download contains for each attempt."""

import re
from dataclasses import dataclass

_AUTHOR = re.compile(r"[^:\n]{1,20}: *(?P<name>.*?)(?: \((?P<username>[^()\n]+)\))?")
_SUBMISSION_LABEL = "\nSubmission Field:\n"
_COMMENTS_LABEL = "\nComments:\n"
_FILES_LABEL = "\nFiles:\n"
_NO_SUBMISSION = "There is no student submission text data for this assignment."
_MAX_AUTHOR_LINE_LENGTH = 255


@dataclass(frozen=True)
class Receipt:
    name: str
    username: str
    """Empty for a group's attempt."""
    submission: str
    """The inline submission text, usually HTML. Empty if the attempt has only attachments."""


def parse_receipt(text: str) -> Receipt | None:
    """Return None if `text` doesn't start with a receipt's author line."""
    text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    first_line = text.partition("\n")[0]
    author = _AUTHOR.fullmatch(first_line) if len(first_line) <= _MAX_AUTHOR_LINE_LENGTH else None
    if not author or not (author["username"] or first_line.startswith("Name:")):
        return None
    submission = text.partition(_SUBMISSION_LABEL)[2]
    # The last label is Blackboard's. An earlier one is part of the submission.
    for label in (_COMMENTS_LABEL, _FILES_LABEL):
        if label in submission:
            submission = submission.rpartition(label)[0]
            break
    submission = "" if submission.startswith(_NO_SUBMISSION) else submission.strip()
    return Receipt(author["name"], author["username"] or "", submission)
