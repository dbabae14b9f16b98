import hashlib
import re

_INVALID_CHARACTER_PATTERN = re.compile("[\x00\ud800-\udfff]")


def sanitize_text(text: str) -> str:
    """Replace each NUL and lone surrogate in `text` with U+FFFD, which preserves offsets."""
    return _INVALID_CHARACTER_PATTERN.sub("\ufffd", text)


def hash_text(text: str) -> str:
    """Return the SHA-256 hex digest of `text`, to store instead of a secret or raw user input."""
    return hashlib.sha256(sanitize_text(text).encode()).hexdigest()


def parse_id(text: str) -> int | None:
    """Return `text` as a primary key, or None if it is not decimal or has over 18 digits."""
    return int(text) if text.isdecimal() and len(text) <= 18 else None
