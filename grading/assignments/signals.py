from django.dispatch import Signal

grading_policy_changed = Signal()
"""Sent inside the transaction when released grades may be outdated.

Arguments: `assignment`, and `student` (`None` for all students).
"""

settings_changed = Signal()
"""Sent inside the transaction when an existing `assignment` is saved, archived or restored."""
