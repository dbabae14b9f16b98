from django import template

from grading.accounts.models import User
from grading.assignments.models import Assignment
from grading.fits.presenters import FitStatusPresenter
from scorer.bundles import get_base_license_terms

register = template.Library()
register.simple_tag(get_base_license_terms, name="fit_terms")


@register.simple_tag
def get_fit_status(assignment: Assignment, viewer: User) -> FitStatusPresenter:
    return FitStatusPresenter(assignment, viewer)
