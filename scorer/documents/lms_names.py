"""Parses the file names that an LMS generates for a download of submissions."""

import re
from dataclasses import dataclass

MAX_PATH_LENGTH = 1024
"""Longer paths are not parsed, since no LMS generates them."""

# Blackboard translates the word "attempt".
_ATTEMPT_PATTERN = r"[^\W\d_]+_\d{4}(?:-\d\d){5}"
_DATE_PATTERN = r"(?:(?:19|20)\d\d_\d\d?_\d\d?|\d\d?_\d\d?_(?:19|20)\d\d)(?![^\W_])"
_CANVAS_SUFFIX_PATTERN = rf"(?:(?:0|[1-9]\d*)_(?!{_ATTEMPT_PATTERN})(?=.)|(?:text|link)\.html$)"

_PATTERNS = [
    ("canvas", rf"(?P<late>LATE_|late_)?anon_[A-Za-z\d]+_{_CANVAS_SUFFIX_PATTERN}"),
    # Canvas converts the student's name to lower case and removes its spaces and punctuation.
    (
        "canvas",
        rf"(?P<name>[^\W\dA-Z][^\WA-Z]*?)(?P<late>_LATE|_late)?"
        rf"_(?!{_DATE_PATTERN})(?P<id>0|[1-9]\d*)_{_CANVAS_SUFFIX_PATTERN}",
    ),
    ("moodle", r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_"),
    # The name is followed by a localized date with a year, and a time without its colon.
    ("brightspace", r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- .{0,24}?\d{4}\b.{0,12}?\b\d\d?_?\d\d\b"),
    ("openedx", r"\[(?:\d+|x)\] - (?P<username>\S+?)(?: - |\.\w+$)"),
    ("blackboard", rf"[^_]*_(?P<username>.+?)_{_ATTEMPT_PATTERN}(?=[_.]|$)"),
]
_COMPILED_PATTERNS = [(lms, re.compile(pattern)) for lms, pattern in _PATTERNS]


@dataclass(frozen=True)
class Owner:
    """The author of a file, parsed from its LMS-generated name."""

    name: str
    """As displayed ("First Last"), or from Canvas concatenated ("lastfirst"). May be empty."""
    lms_id: str
    """The user id on Canvas and Brightspace, or Moodle's per-assignment participant id."""
    lms: str
    """`canvas`, `moodle`, `blackboard`, `brightspace` or `openedx`."""
    late: bool = False
    username: str = ""
    """From Blackboard and Open edX, which give no name. Blackboard doesn't delimit it: if the
    assignment's title contains an underscore, the rest of the title precedes the username."""


@dataclass(frozen=True)
class LmsPath:
    owner: Owner
    """The author. `name` and `username` are empty in Canvas's anonymous download."""
    prefix: str
    """The path up to the end of what the LMS generated. The student chose the remainder."""


def parse_lms_path(path: str) -> LmsPath | None:
    """Parse the outermost component of `path` that an LMS generated, if there is one."""
    if len(path) > MAX_PATH_LENGTH:
        return None
    offset = 0
    for component in path.split("/"):
        matches = [
            (lms, match)
            for lms, pattern in _COMPILED_PATTERNS
            if (match := pattern.match(component))
        ]
        if matches:
            # A longer match extends into the student's own file name, which may imitate an LMS's.
            lms, match = min(matches, key=lambda pair: pair[1].end())
            groups = match.groupdict("")
            name, lms_id, username = (groups.get(key, "") for key in ("name", "id", "username"))
            owner = Owner(name, lms_id, lms, bool(groups.get("late")), username)
            return LmsPath(owner, path[: offset + match.end()])
        offset += len(component) + 1
    return None


def owner_hint(member_name: str) -> Owner | None:
    """Return the student that `member_name` identifies; `None` if anonymous or not an LMS name."""
    lms_path = parse_lms_path(member_name)
    return lms_path.owner if lms_path and (lms_path.owner.name or lms_path.owner.username) else None


def is_receipt_path(path: str) -> bool:
    """Return whether `path` is named like the text file that Blackboard adds for each attempt."""
    lms_path = parse_lms_path(path) if path.endswith(".txt") else None
    return bool(
        lms_path and lms_path.owner.lms == "blackboard" and path == f"{lms_path.prefix}.txt"
    )
