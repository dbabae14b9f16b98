"""Builds POST data for the assignment form."""

from lxml import html

DEFAULT_FORM_DATA = {
    "title": "Zoos",
    "time_zone": "UTC",
    "feedback": "after_review",
    "grading": "points",
    "late_policy": "accept",
    "late_percent": 10,
    "late_limit": 50,
    "counts": "latest",
    "is_open": "on",
}


def build_assignment_form_data(**overrides):
    return DEFAULT_FORM_DATA | overrides


def extract_form_data(response, **overrides):
    """Return the values of the form in `response`, updated with `overrides`."""
    (form,) = html.fromstring(response.text).xpath("//main//form[not(@action)]")
    return dict(form.form_values()) | overrides
