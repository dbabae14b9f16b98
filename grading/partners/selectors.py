"""Authorized queries for a partner: its courses' assignments, and its students' submissions."""

from django.db.models import QuerySet

from grading.assignments.models import Assignment
from grading.courses.selectors import get_authorized_or_404
from grading.partners.models import Partner
from grading.submissions.models import Submission


def get_partner_assignments(partner: Partner) -> QuerySet[Assignment]:
    return Assignment.objects.filter(course__in=partner.courses.all()).select_related("rubric")


def get_assignment(partner: Partner, pk: int) -> Assignment:
    return get_authorized_or_404(get_partner_assignments(partner), None, pk=pk)


def get_submission(partner: Partner, pk: int) -> Submission:
    submissions = Submission.objects.filter(
        student__outside_student__partner=partner, assignment__course__in=partner.courses.all()
    )
    return get_authorized_or_404(submissions.with_status(), None, pk=pk)
