"""Builds the previous, next and queue URLs of a review page."""

from django.http import QueryDict
from django.urls import reverse

from grading.accounts.models import User
from grading.reviews.queue import QueueFilter, ReviewQueue
from grading.submissions.models import Submission


def extract_queue_filters(query: QueryDict) -> dict[str, str]:
    return {name: str(query[name]) for name in QueueFilter.base_filters if query.get(name)}


class QueueNavigation:
    """Navigation URLs that preserve the queue filters. The default filter is the assignment."""

    def __init__(self, teacher: User, submission: Submission, query: QueryDict) -> None:
        assignment = submission.assignment
        filters = extract_queue_filters(query) or {"assignment": str(assignment.pk)}
        self.position = position = ReviewQueue(teacher, filters).get_position(submission.pk)
        ids = list(filter(None, (submission.pk, position.previous_id, position.next_id)))
        submissions = Submission.objects.filter(pk__in=ids)
        urls: dict[int | None, str] = {
            pk: reverse("reviews:review", args=[course_id, pk], query=filters)
            for pk, course_id in submissions.values_list("pk", "assignment__course")
        }
        self.current_url = urls[submission.pk]
        self.previous_url, self.next_url = (
            urls.get(position.previous_id),
            urls.get(position.next_id),
        )
        if filters.get("assignment") == str(assignment.pk):
            del filters["assignment"]
            ids = [assignment.course_id, assignment.pk]
            self.queue_url = reverse("reviews:queue", args=ids, query=filters)
        else:
            self.queue_url = reverse("reviews:all", query=filters)
