"""Signals sent with `submissions`, inside the transaction that caused them."""

from django.dispatch import Signal

submissions_created = Signal()
"""Sent when `submissions` are created, all for one assignment."""
submissions_scored = Signal()
"""Sent when each of `submissions` has a new result, which may have no scores."""
