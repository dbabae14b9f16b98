"""Signals for other apps. Each is sent inside the transaction that caused it."""

from django.dispatch import Signal

grade_changed = Signal()
"""Sent with `assignment` and the ids of the `students` whose gradebook entry may have changed."""

reviews_released = Signal()
"""Sent with the `submissions` that have a new release."""

review_labeled = Signal()
"""Sent with a `review` whose scores or kind changed, and the previous review or None as `before`.
"""
