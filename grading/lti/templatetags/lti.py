from typing import Any

from django import template

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.lti.ags import sync_status
from grading.lti.models import Context
from grading.lti.selectors import get_sync_states
from grading.submissions.models import Submission

register = template.Library()


@register.simple_tag
def get_gradebook_summary(
    user: User, assignment: Assignment, submission: Submission | str = ""
) -> dict[str, Any] | None:
    """Return the context for `lti/delivery.html`, or None if the course has no LTI context."""
    contexts = Context.objects.select_related("registration").defer("registration__keys")
    context = contexts.filter(course=assignment.course_id).first()
    if context is None:
        return None
    common_context = {
        "platform_name": context.registration.platform_name,
        "is_linked": assignment.lti_links.exists(),
    }
    sync_states = get_sync_states(user).filter(link__assignment=assignment)
    if isinstance(submission, Submission):
        student_states = sync_status.order_syncs_by_status(
            sync_states.filter(student=submission.student_id)
        )
        return {
            **common_context,
            "sync_summaries": [
                sync_status.summarize_sync_state(sync_state) for sync_state in student_states
            ],
        }
    return {**common_context, "counts": sync_status.count_syncs_by_status(sync_states)}
